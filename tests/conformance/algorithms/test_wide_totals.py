"""The totals of the other element types, where drivers are most likely to differ."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import gpukern
from gpukern import ArgumentError, BackendError, KernelOverflowError, OutOfMemoryError


def test_a_histogram_of_bytes(gpu):
    levels = np.random.default_rng(0).integers(0, 256, 1001, np.uint8)
    texture = gpu.upload(levels, np.uint8)
    assert_array_equal(gpukern.bincount(texture), np.bincount(levels))
    assert_array_equal(gpukern.bincount(texture, texture), np.bincount(levels, levels))


def test_a_picture_of_bytes_is_reshaped_as_its_colours(gpu):
    pixels = np.arange(256, dtype=np.uint8).reshape(8, 8, 4)
    assert_array_equal(
        gpu.upload(Image.fromarray(pixels)).ravel(), pixels.ravel() / np.float32(255), strict=True
    )


def test_a_float64_total_keeps_what_rounding_lost(gpu, doubles):
    assert gpu.upload([1e17, 1.0, 0.25, -1e17], np.float64).sum() == 1.25


@pytest.mark.parametrize(
    ("dtype", "values"),
    [("int64", [2**63 - 1, 1]), ("int64", [-(2**63), -1]), ("uint64", [2**63, 2**63 - 1, 1])],
)
def test_a_64_bit_total_that_does_not_fit_is_an_error(gpu, dtype, values):
    texture = gpu.upload(values, dtype)
    later = texture.sum(pipeline=True)
    for read in (texture.sum, later.to_array, lambda: gpukern.cumsum(texture)):
        with pytest.raises(KernelOverflowError, match=f"a total does not fit in {dtype}"):
            read()
    assert texture.mean() == sum(values) / len(values)


@pytest.mark.parametrize(
    ("values", "total"),
    [([1, math.inf], math.inf), ([math.inf, -math.inf], math.nan), ([1e308, -1e308, 5e307], 5e307)],
)
def test_float64_totals_at_the_ends_of_the_range(gpu, doubles, values, total):
    texture = gpu.upload(values, np.float64)
    assert_array_equal([texture.sum(), gpukern.cumsum(texture)[-1]], [total, total])


def test_an_infinite_part_leaves_the_other_alone(gpu):
    texture = gpu.upload([complex(math.inf, 1), 2j], np.complex64)
    assert texture.sum() == complex(math.inf, 3) and texture.mean() == complex(math.inf, 1.5)


def test_indices_that_cannot_be_bins(gpu):
    with pytest.raises(OutOfMemoryError):
        gpukern.bincount(gpu.upload([1, 2**32 + 1], np.int64))
    with pytest.raises(ArgumentError, match="complex"):
        gpukern.bincount(gpu.upload([1j]))


def test_without_doubles_adding_float64_is_refused(gl_gpu):
    if gl_gpu._engine.backend.has_doubles:
        pytest.skip("this driver has doubles")
    texture = gl_gpu.upload([1.0, 2.0], np.float64)
    for add in (texture.sum, lambda: gpukern.cumsum(texture)):
        with pytest.raises(BackendError, match='mode="cpu"'):
            add()
    assert texture.max() == 2
    weights = gl_gpu.upload([1.0, 2.0**-40], np.float64)  # this driver lists them, and the host adds them
    assert gpukern.bincount([99, 99], weights)[99] == 1 + 2.0**-40
