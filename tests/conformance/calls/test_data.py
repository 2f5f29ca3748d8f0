"""What can be passed to a kernel, and that it arrives whole."""

import array

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread


def identity(data):
    return data[thread.index]


@pytest.mark.parametrize(
    ("dtype", "values", "result"),
    [
        ("bool", [True, False], "bool"),
        ("int8", [-128, 127], "int32"),
        ("uint8", [0, 255], "int32"),
        ("int16", [-32768, 32767], "int32"),
        (">u2", [0, 65535], "int32"),
        ("int32", [-(2**31), 2**31 - 1], "int32"),
        (">i4", [-(2**31), 2**31 - 1], "int32"),
        ("uint32", [0, 2**32 - 1], "uint32"),
        (">u4", [1, 2**32 - 1], "uint32"),
        ("int64", [-(2**31), 2**31 - 1], "int32"),
        ("uint64", [0, 2**31 - 1], "int32"),
        ("float16", [-65504, 6e-8, np.inf, np.nan], "float32"),
        ("float32", [-3.4028235e38, 1.1754944e-38, -0.0, -np.inf, np.nan], "float32"),
        (">f8", [3.4028235e38, 0.1, np.inf, np.nan], "float32"),
        ("longdouble", [-3.4e38, 0.1, np.inf], "float32"),
    ],
)
def test_every_real_dtype_at_its_extremes(gpu, dtype, values, result):
    data = np.array(values * 3, dtype)
    assert_array_equal(gpu.kernel(identity)(data), data.astype(result), strict=True)
    assert_array_equal(gpu.upload(data).to_array(), data.astype(result), strict=True)


def test_narrow_integers_compute_as_int32(gpu):
    assert gpu.kernel(lambda a, b: a[thread.x] + b)(np.uint8([200]), np.uint8(100)).tolist() == [300]


@pytest.mark.parametrize(
    "shape",
    [
        *[(1,), (5,), (4099,), (1, 1), (3, 7), (100, 1), (70, 2), (69, 5), (2, 301), (5, 6, 3), (3, 70, 9)],
        *[(90, 2, 4), (2, 5, 7, 3), (2, 3, 2, 3, 5), (2, 1, 3, 2, 2, 3)],
    ],
    ids=str,
)
def test_any_shape_keeps_its_order(gpu, shape):
    data = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    assert_array_equal(gpu.kernel(identity)(data), data, strict=True)
    assert_array_equal(gpu.kernel(identity, pipeline=True)(gpu.upload(data)), data)


@pytest.mark.parametrize("shape", [(3_000_001,), (40_000, 9), (3, 70_001), (17_000, 5, 2)], ids=str)
def test_shapes_beyond_a_texture_side_fold(compiled_gpu, shape):
    data = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    assert_array_equal(compiled_gpu.kernel(identity)(data), data)


def test_strides_and_order_do_not_matter(gpu):
    data = np.arange(60.0, dtype=np.float32).reshape(6, 10)
    frozen = data.copy()
    frozen.flags.writeable = False
    views = data.T, data[::-1, ::-2], np.asfortranarray(data), frozen, np.broadcast_to(data[0], (3, 10))
    kernel = gpu.kernel(identity)
    for view in views:
        assert_array_equal(kernel(view), view)


class WithArray:
    def __array__(self, dtype=None, copy=None):
        return np.array([1, 2, 3, 4, 5])


class WithDlpack:
    values = np.array([1, 2, 3, 4, 5])

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


@pytest.mark.parametrize(
    "data",
    [[1, 2, 3, 4, 5], (1, 2, 3, 4, 5), range(1, 6), array.array("h", range(1, 6)), WithArray(), WithDlpack()],
)
def test_array_likes(gpu, data):
    assert gpu.kernel(identity)(data).tolist() == [1, 2, 3, 4, 5]


def test_nested_lists_take_the_widest_type(gpu):
    assert gpu.kernel(identity)([[1, 2.5], [True, 10**20]]).tolist() == [
        [1, 2.5],
        [1, float(np.float32(1e20))],
    ]


def test_scalars_of_every_kind(gpu):
    kernel = gpu.kernel(lambda value: value + value, shape=1)
    for value in (3, 2.5, True, np.int8(100), np.float16(0.5), np.int64(7), np.array(1.5), np.uint32(9)):
        assert kernel(value)[0] == 2 * np.array(value).item()


@pytest.mark.parametrize("size", [1, 600 * 600 * 4])  # a vertex, then two triangles, on llvmpipe
def test_a_scalar_arrives_bit_for_bit(compiled_gpu, size):
    """Some drivers get their numbers by way of the rasteriser, which must not treat them as floats."""
    kernel = compiled_gpu.kernel(lambda value: value, shape=size)
    words = np.uint32([1, 0x007FFFFF, 0x7F800000, 0x7F800001, 0x80000000, 0xFFFFFFFF])
    for value in (*words, *np.float32([-0.0, np.inf, np.nan, 0.1])):
        assert (kernel(value).view(np.uint32) == value.view(np.uint32)).all()


@pytest.mark.parametrize("count", [59, 60, 61])  # the most that go that way is 60
def test_many_scalars_each_arrive_in_their_place(compiled_gpu, count):
    names = [f"v{number}" for number in range(count)]
    terms = " + ".join(f"{name} * {number + 1}" for number, name in enumerate(names))
    kernel = compiled_gpu.kernel(f"lambda {', '.join(names)}: {terms}", shape=(200, 200))
    values = np.random.default_rng(count).permutation(count).astype(np.float32)
    assert (kernel(*values) == values @ np.arange(1, count + 1)).all()


def test_a_texture_of_one_number_is_a_number(gpu):
    captured = gpu.upload(np.array(3))
    kernel = gpu.kernel(lambda a, scale: a[thread.x] * scale + (captured if thread.x else 6 - captured))
    assert kernel([1, 2, 3, 4, 5], gpu.upload(np.array(0.5))).tolist() == [3.5, 4, 4.5, 5, 5.5]


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0)], ids=str)
def test_an_empty_output_is_an_empty_array(gpu, shape):
    data = np.zeros(shape, np.float32)
    assert_array_equal(gpu.kernel(identity)(data), data, strict=True)
    assert_array_equal(gpu.kernel(identity, pipeline=True)(gpu.upload(data)).to_array(), data, strict=True)


def test_an_empty_array_can_be_looped_over_but_not_indexed(gpu):
    assert gpu.kernel(lambda a: sum(value for value in a), shape=2)(np.zeros(0)).tolist() == [0, 0]
    with pytest.raises(gpukern.KernelIndexError):
        gpu.kernel(lambda a: a[0], shape=2)(np.zeros(0))


@pytest.mark.parametrize(
    "data",
    [np.int64([1, 2**40]), np.int64([-(2**31) - 1]), np.uint64([2**63]), [2**70], np.float64([np.inf, 1e39])],
)
def test_data_that_does_not_fit_is_an_overflow(gpu, data):
    with pytest.raises(OverflowError, match="`data`") as raised:
        gpu.kernel(identity)(data)
    assert isinstance(raised.value, gpukern.GpuKernError)


@pytest.mark.parametrize("value", [2**31, -(2**31) - 1, np.int64(2**40), 1e39, np.float64(-1e300)])
def test_a_number_that_does_not_fit_is_an_overflow(gpu, value):
    kernel = gpu.kernel(lambda amount: amount, shape=1)
    kernel(type(value)(1))
    with pytest.raises(OverflowError, match="`amount`"):
        kernel(value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([[1, 2], [3]], "ragged"),
        (np.ma.array([1, 2], mask=[0, 1]), "masked"),
        ([np.ma.array([1, 2], mask=[0, 1])], "masked"),
        (np.array(["a"]), "strings"),
        ([1, None], "objects"),
        (np.array(["2026-01-01"], "datetime64[D]"), "datetime"),
        (np.zeros((1,) * 8), "8 axes"),
    ],
)
def test_other_data_is_refused_by_name(gpu, data, cause):
    with pytest.raises(gpukern.ArgumentError, match=f"`data`.*{cause}"):
        gpu.kernel(identity)(data)


def test_a_result_is_the_callers_own(gpu):
    kernel, data = gpu.kernel(identity), np.arange(7)
    first = kernel(data)
    first += 1
    kernel(data * 0)
    assert_array_equal(first, data + 1)
