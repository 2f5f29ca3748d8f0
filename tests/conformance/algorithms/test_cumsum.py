"""`cumsum` against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import cumsum, thread
from gpukern.testing import assert_no_leaks


def sample(shape, dtype=np.float32):
    low = -4 if np.dtype(dtype).kind in "fi" else 0
    return np.random.default_rng(0).integers(low, 5, shape).astype(dtype)


def check(gpu, values, axis=None):
    total_type = {"f": None, "u": np.uint64}.get(
        values.dtype.kind, np.int64
    )  # Windows' NumPy 1 takes 32 bits
    assert_array_equal(cumsum(gpu.upload(values), axis), np.cumsum(values, axis, total_type), strict=True)


@pytest.mark.parametrize("size", [4099, 257, 17, 16, 5, 1, 0])
def test_sizes(gpu, size):
    check(gpu, sample(size))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.bool_])
def test_integer_totals_are_64_bit(gpu, dtype):
    values = np.random.default_rng(0).integers(-(2**31), 2**31, 61).astype(dtype)
    check(gpu, values)


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_axes(gpu, axis):
    check(gpu, sample((19, 21)), axis)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(70, 3), (6, 9, 3), (2, 5, 3, 7), (2, 1, 2, 3, 2, 5, 2)])
def test_narrow_shapes_and_high_ranks(gpu, shape):
    for axis in (None, *range(len(shape))):
        check(gpu, sample(shape), axis)


def test_float_totals_do_not_drift(gpu):
    values = np.full(10**6, 0.1, np.float32)
    assert_allclose(cumsum(gpu.upload(values)), np.cumsum(values, dtype=np.float64), rtol=1e-7)


def test_nan_and_infinity_spread_only_forwards(gpu):
    values = sample(61)
    values[[22, 41]] = np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        check(gpu, values)


def test_pipeline_keeps_one_texture(gpu):
    texture = gpu.upload(sample(61, np.int32))
    with assert_no_leaks(gpu), cumsum(texture, pipeline=True) as totals:
        assert_array_equal(totals.to_array(), np.cumsum(texture.to_array(), dtype=np.int32), strict=True)


def test_every_pipelined_total_has_to_fit(gpu):
    values = np.zeros(61, np.int32)
    values[[3, 30, 31]] = 2**31 - 1, 1, -5
    totals = cumsum(gpu.upload(values), pipeline=True)
    with pytest.raises(gpukern.KernelOverflowError, match="cumsum"):
        totals.to_array()


def test_a_fault_in_the_input_is_raised(gpu):
    values = gpu.kernel(lambda a: a[thread.x + 1], shape=61, pipeline=True)(sample(61))
    totals = cumsum(values, pipeline=True)
    with pytest.raises(gpukern.KernelIndexError):
        totals.to_array()


def test_arrays_go_to_the_default_gpu(gpu, monkeypatch):
    monkeypatch.setattr(gpukern.api.default, "_default", gpu)
    with assert_no_leaks(gpu):
        assert_array_equal(cumsum([0.5] * 61), np.arange(1, 62) / 2)
        assert_array_equal(cumsum(2.5), [2.5])
    assert cumsum([0.5] * 61, pipeline=True)._handle.engine is gpu._engine
    with pytest.raises(np.exceptions.AxisError):
        cumsum([1, 2], axis=1)
    with pytest.raises(gpukern.ArgumentError, match="`values`"):
        cumsum(None)
