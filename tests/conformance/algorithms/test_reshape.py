"""`reshape` and `ravel`, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread
from gpukern.testing import assert_no_leaks


@pytest.mark.parametrize(
    "before, after, dtype",
    [
        ((5, 7), (-1,), np.float32),
        ((30,), (3, -1), np.int32),
        ((2, 3, 5), (5, 2, 1, 3), np.uint32),
        ((3, 5), (5, 3), np.bool_),
        ((1, 1), (), np.float32),
        ((20_000, 2), (-1,), np.float32),
        ((0, 3), (3, 0), np.int32),
    ],
)
def test_the_values_are_numpys(gpu, before, after, dtype):
    values = np.random.default_rng(0).integers(0, 3 if dtype is np.bool_ else 2**31, before).astype(dtype)
    with assert_no_leaks(gpu), gpu.upload(values) as texture, texture.reshape(after) as result:
        assert_array_equal(result.to_array(), values.reshape(after), strict=True)


@pytest.mark.parametrize("shape", [(4,), (-1, 4), (-1, -1), (-1, 0), (-2, -3), (1,) * 7 + (6,)])
def test_a_shape_that_does_not_fit_is_refused(gpu, shape):
    with pytest.raises(gpukern.KernelValueError, match="shape"):
        gpu.upload(np.zeros(6)).reshape(*shape)


def test_a_histogram_of_a_result_with_two_axes(gpu):
    values = np.arange(35).reshape(5, 7)
    halve = gpu.kernel(lambda a: a[thread.y][thread.x] // 2)
    histogram = gpukern.combine(lambda: gpukern.bincount(halve(values).ravel()))
    assert_array_equal(histogram(), np.bincount(values.ravel() // 2))


def test_a_fault_passes_through(gpu):
    spoiled = gpu.kernel(lambda a: a[a[thread.x]], pipeline=True)([0, 5]).reshape(2, 1)
    with pytest.raises(IndexError):
        spoiled.to_array()
