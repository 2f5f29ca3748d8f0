"""Where dev mode's own classes of integers have to give what the other modes do."""

import numpy as np
import pytest

import gpukern
from gpukern import KernelOverflowError, KernelValueError, saturate, thread


@pytest.fixture(params=["cpu", "dev"])
def double(request):
    with gpukern.GPU(request.param) as gpu:
        yield lambda function, **settings: gpu.kernel(function, precision="double", **settings)


def test_numpys_functions_keep_a_uint64_exact(double):
    def mixed(u):
        return (
            np.minimum(u[0], u[1]),
            np.maximum(u[0], 3),
            np.add(u[0], u[1]),
            saturate(-1.5, np.uint64) - u[1],
        )

    got = double(mixed, shape=1)(np.uint64([2**64 - 3, 5]))
    assert got.tolist() == [[5, 2**64 - 3, 2, 2**64 - 5]]


def test_a_hash_may_start_as_a_python_int(double):
    def hashed(u):
        h = 0
        for word in u:
            h = h - 1 + word
        return h

    assert double(hashed, shape=1)(np.uint32([0, 0])).tolist() == [2**32 - 2]


def test_an_int64_stays_one_until_it_meets_a_uint32(double):
    kernel = double(lambda u, n: u[thread.x] - abs(n[thread.x] * 2 >> 1) - np.int8(1))
    assert kernel(np.uint32([1]), [-3]).tolist() == [-3]


def test_an_int32_annotation_does_not_wrap(double):
    def narrow(a):
        n: np.int32 = a[thread.x]
        return n

    assert double(narrow)([-(2**31)]).tolist() == [-(2**31)]
    with pytest.raises(KernelOverflowError):
        double(narrow)([2**31])


def test_a_power_that_python_makes_complex_is_reported():
    with gpukern.GPU("dev") as gpu, pytest.raises(KernelValueError, match="should be real"):
        gpu.kernel(lambda a: a[thread.x] ** 0.25)([-16.0])
