"""`bincount` against NumPy. A few bins are searched and many are scattered, so most tests try both."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import bincount, thread
from gpukern.testing import assert_no_leaks

both_ways = pytest.mark.parametrize("bins", [7, 1001])


def sample(bins, size=5003):
    return np.random.default_rng(0).integers(0, bins, size).astype(np.int32)


@pytest.mark.parametrize("bins", [1, 7, 33, 1001, 300_007])
def test_counts(gpu, bins):
    indices = sample(bins)
    assert_array_equal(bincount(gpu.upload(indices)), np.bincount(indices), strict=True)


@pytest.mark.parametrize("pipeline", [False, True])
@pytest.mark.parametrize("weights", [None, np.float32, np.int32])
def test_a_back_end_that_cannot_scatter_searches_many_bins_too(gl_gpu, monkeypatch, weights, pipeline):
    backend = gl_gpu._engine.backend
    monkeypatch.setattr(backend, "can_scatter", False)
    monkeypatch.setattr(backend, "scatter", lambda *_: pytest.fail("it was asked to scatter"))
    indices = sample(101, 1003)
    weights = weights and np.arange(-500, 503).astype(weights)
    result = bincount(gl_gpu.upload(indices), weights, 120, pipeline=pipeline)
    assert_array_equal(result, np.bincount(indices, weights, 120))


@pytest.mark.parametrize("dtype", [np.uint32, np.bool_])
def test_other_dtypes_and_minlength(gpu, dtype):
    indices = sample(3, 27).astype(dtype)
    assert_array_equal(bincount(gpu.upload(indices), minlength=50), np.bincount(indices, minlength=50))


@both_ways
def test_weights(gpu, bins):
    indices, rng = sample(bins), np.random.default_rng(1)
    scales = 10.0 ** rng.integers(-15, 15, bins)  # each bin is accurate on its own scale
    weights = (rng.normal(size=len(indices)) * scales[indices]).astype(np.float32)
    result = bincount(gpu.upload(indices), weights)
    assert result.dtype == np.float64
    assert (abs(result - np.bincount(indices, weights)) <= 1e-10 * np.bincount(indices, abs(weights))).all()


@both_ways
@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.bool_])
def test_integer_weights_keep_their_digits(gpu, bins, dtype):
    indices = sample(bins)
    weights = np.random.default_rng(1).integers(-(2**31), 2**31, len(indices))
    weights[:4] = -1, 2**31 - 1, -(2**31), 0
    weights = weights.astype(dtype)
    assert_array_equal(bincount(gpu.upload(indices), weights), np.bincount(indices, weights))


@both_ways
def test_many_equal_weights_do_not_drift(gpu, bins):
    size, tenth = 300_000, np.float32(0.1)
    indices, weights = gpu.upload(np.zeros(size, np.int32)), gpu.upload(np.full(size, tenth))
    first, second = (bincount(indices, weights, bins) for _ in range(2))
    assert first[0] == second[0] == pytest.approx(size * float(tenth), rel=1e-10)


@both_ways
def test_nan_and_infinity_stay_in_their_bins(gpu, bins):
    indices, weights = sample(5), np.ones(5003, np.float32)
    indices[:5], weights[:5] = (0, 1, 3, 3, 6), (np.nan, np.inf, np.inf, -np.inf, np.finfo(np.float32).max)
    assert_array_equal(bincount(gpu.upload(indices), weights, bins), np.bincount(indices, weights, bins))


@pytest.mark.slow
@pytest.mark.parametrize("bins", [2, 100])
def test_a_count_past_what_floats_can_count(gpu, bins):
    with gpu.upload(np.ones(2**24 + 3, np.int32)) as indices:
        assert bincount(indices, minlength=bins).tolist() == [0, 2**24 + 3] + [0] * (bins - 2)


def test_chunks_add_up(gl_gpu, monkeypatch):
    monkeypatch.setattr("gpukern.algorithms.bincount._CHUNK", 1001)
    indices = sample(1001)
    weights = np.arange(len(indices), dtype=np.float32)
    assert_array_equal(bincount(gl_gpu.upload(indices)), np.bincount(indices))
    assert_array_equal(bincount(gl_gpu.upload(indices), weights), np.bincount(indices, weights))


@both_ways
def test_pipeline_keeps_one_texture(gpu, bins):
    indices = sample(bins)
    texture, weights = gpu.upload(indices), np.random.default_rng(1).random(len(indices), np.float32)
    before = gpu.memory().bytes_in_use
    with assert_no_leaks(gpu), gpukern.scope():
        counts, sums = bincount(texture, pipeline=True), bincount(texture, weights, pipeline=True)
        assert (counts.dtype, sums.dtype) == (np.int32, np.float32)
        assert_array_equal(counts, np.bincount(indices))
        assert_allclose(sums, np.bincount(indices, weights), rtol=1e-7)
        assert_array_equal(gpu.kernel(lambda a: a[thread.x] + 1)(counts), np.bincount(indices) + 1)
    assert gpu.memory().bytes_in_use <= before


@both_ways
def test_a_fault_in_either_input_is_raised(gpu, bins):
    faulted = gpu.kernel(lambda a: a[thread.x + 1], shape=5003, pipeline=True)(sample(bins))
    with pytest.raises(gpukern.KernelIndexError):
        bincount(faulted)
    sums = bincount(sample(bins), faulted, pipeline=True)
    with pytest.raises(gpukern.KernelIndexError):
        sums.to_array()


def test_no_indices(gpu, monkeypatch):
    monkeypatch.setattr(gpukern.api.default, "_default", gpu)
    assert_array_equal(bincount([]), np.zeros(0, np.intp), strict=True)
    assert_array_equal(bincount([], [], minlength=3), np.zeros(3), strict=True)
    assert_array_equal(bincount([], minlength=3, pipeline=True), [0, 0, 0])


def test_mistakes(gpu):
    indices, negative = gpu.upload(sample(7)), sample(7)
    negative[-1] = -3
    with assert_no_leaks(gpu):
        with pytest.raises(ValueError, match="-3.*negative"):
            bincount(negative, indices)
        with pytest.raises(gpukern.ArgumentError, match="floats"):
            bincount(np.zeros(5003), indices)
        with pytest.raises(ValueError, match="one axis"):
            bincount([[1]], indices)
        with pytest.raises(ValueError, match="`weights`"):
            bincount(indices, [1.0])
        with pytest.raises(ValueError, match="minlength"):
            bincount(indices, minlength=-1)
    with gpukern.GPU("cpu") as other, pytest.raises(gpukern.ArgumentError, match="another GPU"):
        bincount(indices, other.upload(sample(7)))


def test_the_bins_count_against_the_memory_limit(new_gpu):
    gpu = new_gpu(memory_limit=2**20)
    indices = gpu.upload(np.uint32([0, 2**20]))
    before = gpu.memory().bytes_in_use
    with pytest.raises(gpukern.OutOfMemoryError):
        bincount(indices)
    assert gpu.memory().bytes_in_use == before
