"""The `precision` and `dtype` settings: what a call is given, what it returns, and what it feeds back."""

import copy
import pickle
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import ArgumentError, KernelOverflowError, KernelWarning, constants, thread


def same(a):
    return a[thread.x]


def third(a):
    return a[thread.x] / 3


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


def test_data_keeps_its_bits_in_double(gpu, doubles):
    double = gpu.kernel(same, precision="double")
    for given, expected in [
        ([0.1, 1e300], np.float64([0.1, 1e300])),
        ([10**30, 0.5], np.float64([1e30, 0.5])),
        (np.array([0.1, 5], ">f8")[::-1], np.float64([5, 0.1])),
        (np.longdouble([0.1]), np.float64([0.1])),
        (np.float32([0.1]), np.float64([np.float32(0.1)])),
        ([2**63 - 1, -(2**63)], np.int64([2**63 - 1, -(2**63)])),
        (range(2**40, 2**40 + 2), np.int64([2**40, 2**40 + 1])),
        (np.uint64([2**64 - 1]), np.uint64([2**64 - 1])),
        ([0.1 + 1e300j], np.complex128([0.1 + 1e300j])),
        ([1j, 10**30], np.complex128([1j, 1e30])),
    ]:
        assert_same(double(given), expected)
        assert_same(double(given), expected)  # a warm call converts it in another place


def test_numbers_keep_their_bits_in_double(gpu, doubles):
    number = gpu.kernel(lambda x: x, shape=1, precision="double")
    for given in (
        0.1,
        1e300,
        2**63 - 1,
        np.int64(2**40),
        np.array(2**40),
        np.uint64(2**64 - 1),
        0.1 + 1e300j,
    ):
        assert number(given).tolist() == [given]


@pytest.mark.parametrize("given", [[2**63], [2**63, 1], [2**63, -1], [10**30]])
def test_pythons_ints_must_fit_int64(gpu, given):
    with pytest.raises(KernelOverflowError, match=r"`a` holds \d+, which does not fit in int64"):
        gpu.kernel(same, precision="double")(given)
    with pytest.raises(KernelOverflowError, match="does not fit in int64"):
        gpu.kernel(lambda n: n, shape=1, precision="double")(given[0])


def test_an_integer_that_keeps_changing_may_leave_32_bits(gpu):
    square = gpu.kernel(lambda n: (n + thread.x) * n, shape=2, precision="double")
    for n in (*range(12), 2**20, 2**31, -(2**31) - 1):
        assert square(n).tolist() == [n * n, n * n + n]
    with pytest.raises(KernelOverflowError):
        square(2**32)


@pytest.mark.parametrize("given", [[2**31], np.int64([2**31]), [1e39], np.complex128([1e39j])])
def test_data_beyond_single_precision_names_the_setting(gpu, given):
    with pytest.raises(KernelOverflowError, match='precision="double"'):
        gpu.kernel(same)(given)


def test_a_number_beyond_single_precision_names_the_setting(gpu):
    scale = gpu.kernel(lambda a, x: a[thread.x] * x)
    for given in (2**31, 1e39, 1e39j):
        with pytest.raises(KernelOverflowError, match='precision="double"'):
            scale([1], given)
    with pytest.warns(KernelWarning, match='precision="double"'):
        scale([1.0], 1e-50)


def test_complex_data_is_narrowed_in_single(gpu):
    assert_same(gpu.kernel(same)(np.array([0.1 + 2j])), np.complex64([0.1 + 2j]))


def test_a_wide_texture_makes_a_call_double(gpu, doubles):
    table = wide = gpu.upload([1.0], np.float64)
    passed = gpu.kernel(lambda a, b: a[thread.x] * b[0])
    captured = gpu.kernel(lambda a: a[thread.x] * table[0])
    constant = gpu.kernel(lambda a: a[thread.x] * constants.b[0], constants={"b": wide})
    for given in ([0.1, 1e300], np.float64([0.1, 1e300]), [2**40 + 1, 10**18], [10**30, 0.5]):
        for result in (passed(given, wide), captured(given), constant(given)):
            assert_same(result, np.float64(given))
    table = gpu.upload([1.0])
    for result in (passed([0.1], table), captured([0.1]), constant.set_constants(b=table)([0.1])):
        assert_same(result, np.float32([0.1]))
    assert_same(passed.set_precision("single")([0.1], wide), np.float32([0.1]))


class Event(NamedTuple):
    time: int
    level: float


def test_named_tuples_keep_large_ints_in_double(gpu, doubles):
    events = [Event(1_700_000_000_000 + n, 1e300) for n in range(200)]
    times = gpu.kernel(lambda events: events[thread.x].time, precision="double")(events)
    assert times.tolist() == [event.time for event in events]


def test_the_setting_goes_wherever_settings_go(worker, doubles):
    kernel = worker.kernel(third)
    assert kernel([1]).dtype == np.float32 and "double" not in kernel.explain([1])
    kernel.setPrecision("double")
    assert "in double precision" in kernel.explain([1]) and kernel.glsl([1])
    for twin in (kernel, copy.copy(kernel), pickle.loads(pickle.dumps(kernel))):
        assert twin([1]).tolist() == [1 / 3]
    both = worker.create_kernel_map([third], lambda a: third(a) + 1, {"precision": "double"})([1])
    assert (both["third"][0], both["result"][0]) == (1 / 3, 1 / 3 + 1)
    assert kernel.set_precision(None)([1]).dtype == np.float32


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64", "float16", "complex64"])
def test_a_pipelined_result_is_stored_in_its_dtype(gpu, dtype):
    values = np.int32([-3, 300, 2049])
    assert_same(gpu.kernel(same, dtype=dtype, pipeline=True)(values).to_array(), values.astype(dtype))


@pytest.mark.parametrize("dtype", ["float64", "complex128", "longdouble", ">f8"])
def test_a_wide_result_of_single_arithmetic_warns_once(gpu, dtype):
    kernel = gpu.kernel(same, dtype=dtype)
    with pytest.warns(KernelWarning, match='precision="double"'):
        assert_same(kernel([0.1]), np.float32([0.1]).astype(dtype))
    kernel([0.1, 0.2])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("pipeline", [False, True])
def test_integers_become_wide_floats_exactly_and_without_a_warning(gpu, dtype, pipeline):
    result = gpu.kernel(same, dtype=dtype, pipeline=pipeline)([2**31 - 1])
    assert_same(np.asarray(result), np.array([2**31 - 1], dtype))


def test_a_wide_result_of_double_arithmetic_does_not_warn(gpu, doubles):
    for settings in ({"precision": "double"}, {"pipeline": True}, {}):
        result = gpu.kernel(third, dtype=float, **settings)(gpu.upload([1], np.int64))
        assert np.asarray(result).tolist() == [1 / 3]


def test_a_real_dtype_does_not_drop_an_imaginary_part(gpu):
    with pytest.raises(ArgumentError, match="complex number"):
        gpu.kernel(same, dtype=np.float64)([1j])


def test_repeat_stays_in_double(gpu, doubles):
    expected = [1 / 3 / 3 / 3 / 3]
    assert gpu.kernel(third, precision="double").repeat(4, [1]).tolist() == expected
    for first in (np.int64, np.float64):
        assert gpu.kernel(third).repeat(4, gpu.upload([1], first)).tolist() == expected
        assert gpu.kernel(third, dtype=float).repeat(4, gpu.upload([1], first)).tolist() == expected


def test_repeat_does_not_become_double_by_its_dtype(gpu):
    twice = gpu.kernel(lambda a: a[thread.x] * 2, dtype=np.int64)
    assert_same(twice.repeat(30, np.int64([1])), np.int64([2**30]))
    with pytest.raises(KernelOverflowError):
        twice.repeat(40, np.int64([1]))


def test_repeat_keeps_bytes_on_the_device(compiled_gpu):
    step = compiled_gpu.kernel(lambda a: a[thread.x] + 100, dtype=np.uint8)
    with gpukern.profile() as profile:
        assert_same(step.repeat(5, np.uint8([0, 1])), np.uint8([244, 245]))
    assert profile.total.bytes_read == 2


def test_in_combine_another_dtype_gives_an_array_unless_it_is_pipelined(gpu):
    @gpukern.combine
    def kinds():
        return [type(gpu.kernel(same, dtype=np.uint8, pipeline=flag)([1])) for flag in (False, True)]

    assert kinds() == [np.ndarray, gpukern.Texture]


def test_fusion_keeps_each_conversion_and_each_precision(gpu, doubles):
    to_bytes = gpu.kernel(lambda a: a[thread.x] + 200, dtype=np.uint8, pipeline=True)
    to_half = gpu.kernel(third, dtype=np.float16, pipeline=True)
    turn = gpu.kernel(lambda a: a[thread.x] * 1j)
    double, following = gpu.kernel(third, precision="double"), gpu.kernel(third)
    chain = gpukern.combine(lambda a: following(double(turn(to_half(to_bytes(a))))))
    halves = (np.float32([44, 1]) / 3).astype(np.float16).tolist()
    with gpukern.profile() as profile:
        assert_same(chain([100, 57]), np.complex128([complex(0, half / 3 / 3) for half in halves]))
    assert profile.total.bytes_read == 32


def test_a_chain_of_many_wide_arrays_stays_within_the_drivers_limits(gpu, doubles):
    add = gpu.kernel(lambda a, b, c: a[thread.x] + b[thread.x] + c[thread.x])
    t = [gpu.upload([n + 0.1j], np.complex128) for n in range(7)]
    total = gpukern.combine(lambda: add(add(add(t[0], t[1], t[2]), t[3], t[4]), t[5], t[6]))()
    assert total.tolist() == [sum(n + 0.1j for n in range(7))]
