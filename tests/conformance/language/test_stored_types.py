"""Narrow elements on their way into a kernel and out of it, and `saturate`."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import CompileError, KernelOverflowError, saturate, thread, vec2

NARROW = [np.int8, np.uint8, np.int16, np.uint16]
ROUNDED = [-math.inf, -3e9, -128.5, -1.5, -0.5, 0.5, 1.5, 2.5, 254.5, 255.5, 65536, 2.0**31, 1e30, math.nan]


@pytest.fixture(params=["single", "double"])
def precision(request):
    if request.param == "double":
        request.getfixturevalue("doubles")
    return request.param


def copy(a):
    return a[thread.x]


def test_narrow_elements_compute_at_full_width(gpu, precision):
    def scaled(a, b, c):
        return {"ints": a[thread.x] * b[thread.x], "floats": c[thread.x] * 1024}

    result = gpu.kernel(scaled, precision=precision)(np.uint16([65535]), np.int8([-128]), np.float16([65504]))
    bits = 64 if precision == "double" else 32
    assert [array.dtype.name for array in result.values()] == [f"int{bits}", f"float{bits}"]
    assert [array.tolist() for array in result.values()] == [[65535 * -128], [65504 * 1024]]


@pytest.mark.parametrize("dtype", NARROW)
def test_ints_wrap_into_a_narrow_dtype_and_floats_must_fit(gpu, precision, dtype):
    run, limits = gpu.kernel(copy, dtype=dtype, precision=precision), np.iinfo(dtype)
    ints = np.int32([-1, 128, 256, 70000, -(2**31)])
    assert_array_equal(run(ints), ints.astype(dtype), strict=True)
    assert run([limits.min - 0.5, limits.max + 0.5]).tolist() == [limits.min, limits.max]
    hint = rf"(?s)clamp\(x, {limits.min}, {limits.max}\).*saturate\(x, np.{limits.dtype}\)"
    for misfit in (limits.min - 1.0, limits.max + 1.0, math.nan):
        with pytest.raises(KernelOverflowError, match=hint):
            run([misfit])


@pytest.mark.filterwarnings("ignore:.*its arithmetic was float32")
def test_a_wide_dtype_holds_a_single_precision_result_exactly(gpu):
    def stored(dtype, values):
        return gpu.kernel(copy, dtype=dtype, pipeline=True, precision="single")(values).to_array().tolist()

    assert stored(np.float64, [2**24 + 1]) == [2**24 + 1]
    assert stored(np.int64, np.float32([2.0**40, -2.5])) == [2**40, -2]
    assert stored(np.int64, np.uint32([2**32 - 1])) == [2**32 - 1]
    assert stored(np.uint64, [-1]) == [2**64 - 1]


def test_float16_is_rounded_once(gpu, precision):
    values = np.array([0.1, 65519.0, 65520.0, 6e-8, 1 + 2**-11 + 2**-40])
    with np.errstate(over="ignore"):
        wanted = values.astype(np.float64 if precision == "double" else np.float32).astype(np.float16)
    assert_array_equal(gpu.kernel(copy, dtype=np.float16, precision=precision)(values), wanted, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32, np.uint32])
def test_saturate(gpu, precision, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    floats = [0 if x != x else round(min(max(x, low), high)) for x in ROUNDED]
    ints = [-(2**31), -129, -1, 200, 256, 2**31 - 1]
    run = gpu.kernel(lambda a: saturate(a[thread.x], dtype), dtype=dtype, precision=precision)
    assert run(ROUNDED).tolist() == [saturate(x, dtype) for x in ROUNDED] == floats
    assert run(ints).tolist() == [min(max(n, low), high) for n in ints]


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_saturate_to_64_bits(gpu, doubles, dtype):
    def saturated(a):
        return saturate(a[thread.x], dtype)

    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    result = gpu.kernel(saturated, precision="double")([-1e30, 2.0**62, 2.0**63, 2.0**64, math.nan])
    assert result.tolist() == [low, 2**62, min(2**63, high), high, 0]
    with pytest.raises(CompileError, match='precision="double"'):
        gpu.kernel(saturated)([1.0])


def test_saturate_takes_vectors_and_gives_ints(gpu):
    def pixel(a):
        return {
            "vector": saturate(a[thread.x] * vec2(100, -1)) + 1,
            "others": (saturate(300), saturate(True)),
        }

    result = gpu.kernel(pixel)([2.995])
    assert (result["vector"].tolist(), result["others"].tolist()) == ([[256, 1]], [[255, 1]])
    assert result["vector"].dtype == np.int32


def test_saturate_follows_a_captured_dtype(gpu):
    dtype = None
    run = gpu.kernel(lambda a: saturate(a[thread.x], dtype))
    for dtype in (np.uint8, np.int8, np.dtype("i2"), np.dtype("u2"), "uint8", "int8"):
        assert run([1e6]).tolist() == [np.iinfo(dtype).max]


def test_saturate_needs_an_integer_dtype(gpu):
    with pytest.raises(CompileError, match="needs an integer dtype"):
        gpu.kernel(lambda a: saturate(a[thread.x], np.float32))([1.0])
    with pytest.raises(TypeError, match="takes an integer dtype"):
        saturate(1.0, float)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16])
def test_a_few_narrow_rows_of_a_short_last_axis(gpu, dtype):
    kernel = gpu.kernel(lambda a: a[thread.index] + 1, shape=lambda a: a.shape)
    for shape in ((2, 4), (5, 3), (41, 3), (2, 3, 2)):
        a = (np.arange(np.prod(shape)) % 200).astype(dtype).reshape(shape)
        assert kernel(a).tolist() == (a + 1).tolist()
