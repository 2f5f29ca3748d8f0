"""Uploading, reading back and pickling each type that a texture can store, and pictures as their bytes."""

import asyncio
import math
import pickle
import tracemalloc
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from gpukern import ArgumentError, KernelIndexError, KernelOverflowError, KernelValueError, thread

DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
]


def any_bits(dtype, shape):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    bits = np.random.default_rng(3).integers(0, 2 if dtype == "bool" else 256, size, np.uint8)
    return bits.view(dtype).reshape(shape)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_survives_storing_pickling_and_moving(gpu, worker, dtype):
    values = any_bits(dtype, (3, 7))
    texture = gpu.upload(values, dtype=values.dtype)
    assert (texture.dtype, texture.nbytes) == (values.dtype, values.nbytes) and dtype in repr(texture)
    for copy in (texture, pickle.loads(pickle.dumps(texture)), worker.upload(texture)):
        assert_same_bits(copy.to_array(), values)
    texture.clear()
    assert_same_bits(np.asarray(texture), np.zeros_like(values))


def test_each_type_takes_its_own_bytes(new_gpu):
    gpu = new_gpu()
    for dtype in DTYPES:
        with gpu.upload(np.zeros((64, 64)), dtype) as texture:
            assert gpu.memory().bytes_in_use == texture.nbytes == 4096 * np.dtype(dtype).itemsize


def test_without_a_dtype_an_upload_has_32_bit_numbers(gpu):
    stored = {"b": "bool", "i": "int32", "u": "int32", "f": "float32", "c": "complex64"}
    for dtype in DTYPES:
        expected = "uint32" if dtype == "uint32" else stored[np.dtype(dtype).kind]
        assert_array_equal(gpu.upload(np.ones(3, dtype)).to_array(), np.ones(3, expected), strict=True)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0.0, 255.0], "uint8"),
        ([2**64 - 1, 1], "uint64"),
        ([2**63 - 1, -(2**63)], "int64"),
        ([10**30, 1], "float64"),
        ([0, 1], "bool"),
        ([0.1, math.inf], "float64"),
        ([65504, -math.inf], "float16"),
        ([3 + 0j], "int8"),
        (range(3), "complex128"),
    ],
)
def test_values_that_fit_are_converted(gpu, values, dtype):
    stored = gpu.upload(values, dtype).to_array()
    assert stored.dtype == dtype and stored.tolist() == [float(x) if x == 10**30 else x for x in values]


@pytest.mark.parametrize(
    ("values", "dtype", "error", "cause"),
    [
        ([256], "uint8", KernelOverflowError, "256, which does not fit in uint8"),
        (np.int8([-1]), "uint64", KernelOverflowError, "-1"),
        ([2**63, -1], "int64", KernelOverflowError, str(2**63)),
        ([2.0**63], "int64", KernelOverflowError, str(2**63)),
        ([2**64], "uint64", KernelOverflowError, str(2**64)),
        ([2], "bool", KernelOverflowError, "does not fit in bool"),
        ([70000], "float16", KernelOverflowError, "too large for float16"),
        ([complex(math.inf, 1e39)], "complex64", KernelOverflowError, "too large for complex64"),
        ([0.5], "int32", KernelValueError, "0.5.*whole numbers"),
        ([math.nan], "int64", KernelValueError, "nan"),
        ([math.inf], "uint8", KernelValueError, "inf"),
        ([1j], "float64", KernelValueError, "complex numbers"),
        ([1], "U3", ArgumentError, "numbers or bools"),
        (Image.new("L", (2, 2)), "uint8", ArgumentError, r"np.asarray\(picture\)"),
    ],
)
def test_values_that_do_not_fit_are_refused(gpu, values, dtype, error, cause):
    before = gpu.memory().bytes_in_use
    with pytest.raises(error, match=cause):
        gpu.upload(values, dtype)
    assert gpu.memory().bytes_in_use <= before


def test_any_order_and_any_source_keeps_its_type(gpu):
    class Foreign:
        def __init__(self, values):
            self.__class__.__dlpack__ = lambda self, **options: values.__dlpack__(**options)
            self.__class__.__dlpack_device__ = lambda self: values.__dlpack_device__()

    for dtype in ("int8", "uint64", "float16", "float64", "complex128"):
        values = any_bits(dtype, (4, 3))
        swapped = values.byteswap().view(values.dtype.newbyteorder())
        assert_same_bits(np.from_dlpack(gpu.upload(values, dtype)), values)
        for given in (np.asfortranarray(values), Foreign(values), gpu.upload(swapped, swapped.dtype)):
            assert_same_bits(gpu.upload(given, dtype).to_array(), values)
    assert gpu.upload(gpu.upload([1, 2]), np.uint8).dtype == np.uint8


class Body(NamedTuple):
    mass: float
    number: int


def test_named_fields_keep_their_digits_in_a_wide_texture(gpu):
    bodies = gpu.upload([Body(2e300, 2**40 + 1), Body(0.1, 7)], np.float64)
    if gpu._engine.backend.has_doubles:
        assert gpu.kernel(lambda a: a[thread.x].number)(bodies).tolist() == [2**40 + 1, 7]
    for given, dtype in [
        ([Body(1.0, 4097)], "float16"),
        ([Body(1, 2**24 + 1)], "float32"),
        (bodies, "float32"),
    ]:
        with pytest.raises(ArgumentError, match="fields that are ints"):
            gpu.upload(given, dtype)


class Mode(NamedTuple):
    amplitude: complex
    weight: float
    number: int


def test_real_fields_beside_complex_ones_stay_real(gpu):
    modes = [Mode(1j * n, 0.5, n) for n in range(200)]
    fields = gpu.kernel(lambda modes: modes[thread.x]._asdict(), precision="single")
    for given in (modes, gpu.upload(modes), gpu.upload(modes, np.complex128)):
        result = fields(given)
        assert [values.dtype.kind for values in result.values()] == ["c", "f", "i"]
        assert list(zip(*result.values(), strict=True)) == modes


def test_a_texture_answers_as_its_array_does(gpu):
    large = gpu.upload([2**53 + 1, 5], np.int64)
    assert (large == 2**53 + 1).tolist() == [True, False] and 2**53 not in large
    assert large.tolist() == [2**53 + 1, 5]
    number = gpu.upload(np.array(0.1 + 2j), np.complex128)
    assert complex(number) == 0.1 + 2j and f"{number:.1f}" == "0.1+2.0j"


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(), (0, 3), (301, 1001), (300, 400, 3)])
def test_reading_into_an_array_allocates_nothing(gpu, dtype, shape):
    values = any_bits(dtype, shape)
    assert_fills(gpu.upload(values, dtype), values)


def assert_fills(texture, expected):
    out = np.empty(texture.shape, texture.dtype)
    texture.to_array(out)
    out[...] = 1
    tracemalloc.start()
    try:
        assert texture.to_array(out=out) is out
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_same_bits(out, expected)
    assert peak < 200_000


def test_reading_into_an_array_from_a_coroutine(gpu):
    frames = np.zeros((2, 3), np.uint8)
    asyncio.run(gpu.upload([1, 2, 3], np.uint8).to_array_async(out=frames[1]))
    assert frames.tolist() == [[0, 0, 0], [1, 2, 3]]


@pytest.mark.parametrize(
    ("out", "error", "cause"),
    [
        ([0.0] * 3, ArgumentError, "not list"),
        (np.ma.zeros(3, np.float32), ArgumentError, "not MaskedArray"),
        (np.zeros(3), ArgumentError, "dtype float64, but the texture has float32"),
        (np.zeros((1, 3), np.float32), KernelValueError, r"shape \(1, 3\)"),
        (np.zeros(6, np.float32)[::2], KernelValueError, "C-contiguous"),
        (np.frombuffer(bytes(12), np.float32), KernelValueError, "read-only"),
    ],
)
def test_a_wrong_array_to_fill_is_refused(gpu, out, error, cause):
    with pytest.raises(error, match=cause):
        gpu.upload([1.0, 2.0, 3.0]).to_array(out=out)


def test_a_fault_leaves_the_array_to_fill_as_it_was(gpu):
    spoiled, out = gpu.kernel(lambda a: a[thread.x + 1], pipeline=True)([1, 2]), np.int32([7, 7])
    with pytest.raises(KernelIndexError):
        spoiled.to_array(out=out)
    assert out.tolist() == [7, 7]


def picture_and_colours(bits, shape):
    if bits == 8:
        pixels = any_bits("uint8", (*shape, 4))
        return Image.fromarray(pixels), pixels / np.float32(255)
    grey = any_bits("uint16", shape)
    return Image.fromarray(grey), np.dstack([grey, grey, grey, np.full_like(grey, 65535)]) / np.float32(65535)


@pytest.mark.parametrize("bits", [8, 16])
def test_a_picture_is_stored_as_its_bytes_and_seen_as_colours(worker, bits):
    image, colours = picture_and_colours(bits, (512, 512))
    texture = worker.upload(image)
    assert worker.memory().bytes_in_use == colours.size * bits // 8
    assert (texture.dtype, texture.nbytes) == (np.float32, colours.nbytes)
    assert_fills(texture, colours)
    pickled = pickle.dumps(texture)
    assert len(pickled) < colours.size * bits // 8 + 1000
    for copy in (texture, pickle.loads(pickled), worker.upload(texture, texture.dtype)):
        assert_same_bits(copy.to_array(), colours)
        assert_same_bits(np.asarray(copy), np.rint(colours * 255).astype(np.uint8))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "CMYK"])
def test_a_large_picture_goes_in_strips_as_a_whole_one_would(gpu, mode):
    image = Image.fromarray(any_bits("uint8", (401, 503, 3))).convert(mode)
    if mode in ("L", "P"):
        image.info["transparency"] = image.getpixel((500, 400))
    expected = np.asarray(image.convert("RGBA"))
    assert_same_bits(gpu.upload(image).get_pixels(), expected)
    assert_same_bits(np.asarray(gpu.upload([image])), expected[None])


def test_frames_may_differ_in_depth(gpu):
    (shallow, first), (deep, second) = picture_and_colours(8, (2, 3)), picture_and_colours(16, (2, 3))
    frames = [shallow, gpu.upload(shallow), deep, shallow]
    assert_same_bits(gpu.upload(frames).to_array(), np.stack([first, first, second, first]))
