"""Reductions, running totals, histograms and reshaping, for each type that a texture can store."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern

pytestmark = pytest.mark.lengthy

INTEGERS = ["int8", "int16", "int64", "uint8", "uint16", "uint64"]
INEXACT = ["float16", "float64", "complex64", "complex128"]


def sample(dtype, shape):
    rng, dtype = np.random.default_rng(7), np.dtype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low, high = max(limits.min, -(2**53)), min(limits.max, 2**53)
        return rng.integers(low, high, shape, dtype, endpoint=True)
    values = rng.normal(size=shape)
    return (values + 1j * rng.normal(size=shape) if dtype.kind == "c" else values).astype(dtype)


def kept(gpu, values):
    return gpu.upload(values, dtype=values.dtype)


def needs_doubles(request, wanted=True):
    if wanted:
        request.getfixturevalue("doubles")


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


def assert_rounded_once(actual, exact, dtype):
    assert actual.dtype == dtype
    assert_allclose(actual, exact, rtol=np.finfo(dtype).eps, atol=1e-14 if np.finfo(dtype).bits == 64 else 0)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_totals_are_numpys(gpu, dtype):
    values = sample(dtype, (40, 5))
    texture = kept(gpu, values)
    wide = np.uint64 if values.dtype.kind == "u" else np.int64
    assert_same(texture.sum(), values.sum(dtype=wide))
    assert_same(texture.sum(0, pipeline=True).to_array(), values.sum(0, wide))
    assert texture.mean() == pytest.approx(int(values.sum(dtype=wide)) / values.size, rel=3e-16)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64"])
def test_integer_running_totals_are_numpys(gpu, dtype):
    values = sample(dtype, 14)
    expected = values.cumsum(dtype=np.uint64 if values.dtype.kind == "u" else np.int64)
    assert_same(gpukern.cumsum(kept(gpu, values)), expected)
    assert_same(gpukern.cumsum(kept(gpu, values), pipeline=True).to_array(), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_a_mean_of_new_integers_stays_on_the_device_as_float64(gpu, doubles, dtype):
    values = sample(dtype, 20)
    mean = kept(gpu, values).mean(pipeline=True)
    assert_rounded_once(mean.to_array(), sum(values.tolist()) / 20, np.float64)


def test_bytes_add_up_past_32_bits(gpu):
    texture = kept(gpu, np.full(70_000, 65535, np.uint16))
    assert texture.sum() == int(texture.sum(pipeline=True)) == 70_000 * 65535


def test_a_64_bit_total_may_pass_the_limit_on_its_way(gpu):
    values = [2**63 - 1] * 20 + [-(2**63)] * 20 + [15]
    texture = gpu.upload(values, np.int64)
    assert texture.sum() == -5 and texture.mean() == -5 / 41
    assert gpu.upload([2**63, 2**63 - 1], np.uint64).sum() == np.uint64(2**64 - 1)
    assert gpukern.cumsum(gpu.upload([2**63 - 1, -(2**63), 3], np.int64)).tolist() == [2**63 - 1, -1, 2]


@pytest.mark.parametrize("dtype", INEXACT)
def test_inexact_totals_are_rounded_once(gpu, request, dtype):
    needs_doubles(request, dtype in ("float64", "complex128"))
    values = sample(dtype, (40, 5))
    texture, exact = kept(gpu, values), values.astype(np.result_type(dtype, np.float64))
    assert_rounded_once(texture.sum(0), exact.sum(0), dtype)
    assert_rounded_once(texture.mean(0, pipeline=True).to_array(), exact.mean(0), dtype)
    assert_rounded_once(gpukern.cumsum(kept(gpu, values[:14, 0])), exact[:14, 0].cumsum(), dtype)


def test_float16_is_not_added_in_float16(gpu):
    ones = gpu.upload(np.ones(5000), np.float16)
    assert ones.sum() == gpukern.cumsum(ones)[-1] == 5000
    large = gpu.upload(np.full(5000, 60000), np.float16)
    assert large.mean() == 60000 and large.sum() == math.inf


def test_float64_totals_keep_what_cancellation_would_lose(gpu, doubles):
    values = np.array([1e17, *[0.1] * 12, -1e17])
    assert kept(gpu, values).sum() == pytest.approx(math.fsum(values), rel=1e-13)
    assert gpukern.cumsum(kept(gpu, values))[-1] == pytest.approx(math.fsum(values), rel=1e-13)
    columns = np.full((4000, 5), 0.1)
    assert kept(gpu, columns).sum(0).tolist() == [float(Fraction(0.1) * 4000)] * 5


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64", *INEXACT])
def test_extremes_and_truths_are_numpys(gpu, dtype):
    values = sample(dtype, (6, 5))
    values[1] = values[2, 2] = 0
    if values.dtype.kind in "iu":
        values[3, :2] = np.iinfo(dtype).max, np.iinfo(dtype).min
    else:
        values[4, 1:3] = np.nan
    if values.dtype.kind == "c":
        values[0] = [1 + 1j, 1 - 1j, 1 + 2j, 1 - 1j, 1 + 2j]
        values[5, 3] = complex(0, math.nan)
    texture = kept(gpu, values)
    for name in ("min", "argmax", "all") if values.dtype.kind != "c" else ("min", "max", "argmax", "any"):
        with np.errstate(invalid="ignore"):
            assert_same(getattr(texture, name)(1), getattr(values, name)(1))
    assert texture.argmax(1, pipeline=True).dtype == np.int32


@pytest.mark.parametrize("dtype", INTEGERS + INEXACT)
def test_reshaping_keeps_the_bits(gpu, dtype):
    values = sample(dtype, (6, 5))
    reshaped = kept(gpu, values).reshape(2, 15)
    assert reshaped.dtype == dtype and reshaped.to_array().tobytes() == values.tobytes()


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float64", "complex64"])
def test_empty_textures(gpu, dtype):
    values = np.zeros((0, 3), dtype)
    wide = {"u": np.uint64, "i": np.int64}.get(values.dtype.kind)
    assert_same(kept(gpu, values).sum(0), values.sum(0, wide))
    assert_same(gpukern.cumsum(kept(gpu, values), 0), values.cumsum(0, wide))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "int64", "uint64"])
@pytest.mark.parametrize("bins", [5, 100])
def test_indices_of_any_integer_type(gpu, dtype, bins):
    indices = np.random.default_rng(1).integers(0, bins, 300)
    assert_same(gpukern.bincount(gpu.upload(indices, dtype)), np.bincount(indices))


@pytest.mark.parametrize(
    ("dtype", "bins"),
    [("float64", 5), ("complex64", 5), *[(one, 100) for one in ("int8", "uint16", "int64", *INEXACT)]],
)
def test_weights_of_any_type(gpu, doubles, dtype, bins):
    indices, weights = np.random.default_rng(1).integers(0, bins, 300), sample(dtype, 300)
    expected = np.bincount(indices, weights.real)
    if weights.dtype.kind == "c":
        expected = expected + 1j * np.bincount(indices, weights.imag)
    error = (1e-11 if dtype == "complex64" else 1e-14) * abs(expected).max()
    for pipeline in (False, True):
        totals = np.asarray(gpukern.bincount(indices, kept(gpu, weights), pipeline=pipeline))
        assert totals.dtype == expected.dtype
        assert_allclose(totals, expected, rtol=0, atol=error)


@pytest.mark.parametrize(
    ("dtype", "stored"), [("uint8", "int32"), ("float16", "float32"), ("float64", "float32")]
)
def test_arrays_of_the_host_are_converted_as_by_upload(worker, dtype, stored):
    assert gpukern.cumsum(np.ones(3, dtype), pipeline=True).dtype == stored


@pytest.mark.parametrize("shape", [(3, 5), (40, 64)])
def test_a_picture_of_bytes_is_reduced_as_its_colours(gpu, shape):
    pixels = sample("uint8", (*shape, 4))
    picture, colours = gpu.upload(Image.fromarray(pixels)), pixels / np.float32(255)
    assert_same(picture.max((0, 1)), colours.max((0, 1)))
    assert_rounded_once(picture.sum(), colours.sum(dtype=float), np.float32)
    assert_rounded_once(gpukern.cumsum(picture, 2), colours.cumsum(2, float), np.float32)
    assert_same(picture.ravel().to_array(), colours.ravel())
