"""`bincount` against NumPy. Below OpenGL 4.3 a few bins are searched, so most tests try few and many."""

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


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64"])
def test_a_long_array(gpu, monkeypatch, dtype):
    monkeypatch.setattr(gpukern.api.default, "_default", gpu)
    indices = sample(200, 2**16 + 5).astype(dtype)
    assert_array_equal(bincount(indices, minlength=203), np.bincount(indices, minlength=203), strict=True)
    if dtype == "int16":
        assert_array_equal(bincount(gpu.upload(indices), pipeline=True), np.bincount(indices))
        indices[-1] = -3
        with pytest.raises(ValueError, match="-3.*negative"):
            bincount(indices)


def test_more_bins_than_weights(gpu):
    indices, weights = np.int32([900, 2, 900]), np.float32([1, 0.5, 2**-30])
    assert_array_equal(bincount(gpu.upload(indices), weights), np.bincount(indices, weights))


def test_the_algorithms_appear_in_a_profile(gpu):
    texture = gpu.upload(sample(100))
    with gpukern.profile() as profile:
        bincount(texture), gpukern.cumsum(texture), texture.sum(), texture.reshape(1, -1)
    for name in ("bincount", "cumsum", "sum", "reshape"):
        assert profile.kernels[name].calls > 0 and profile.kernels[name].run > 0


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
    size, tenth = 20_000 if "softpipe" in gpu.info.renderer else 300_000, np.float32(0.1)  # it is slow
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
