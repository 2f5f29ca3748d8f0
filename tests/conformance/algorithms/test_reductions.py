"""A texture's reductions against NumPy. Most of the time goes on compiling, so few tests vary everything."""

import gc
import inspect
import math
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import thread
from gpukern.testing import assert_no_leaks

NAMES = ("sum", "mean", "min", "max", "argmin", "argmax", "any", "all")
DTYPES = (np.float32, np.int32, np.uint32, np.bool_)


def sample(shape, dtype=np.float32):
    """Small whole numbers: sums are exact, and there are ties."""
    low = -4 if np.dtype(dtype).kind in "fi" else 0
    return np.random.default_rng(0).integers(low, 5, shape).astype(dtype)


def check(texture, values, name, **options):
    if name == "sum" and values.dtype.kind != "f":  # Windows' NumPy 1 would add them up in 32 bits
        values = values.astype(np.uint64 if values.dtype.kind == "u" else np.int64)
    result, expected = getattr(texture, name)(**options), getattr(values, name)(**options)
    assert type(result) is type(expected)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    if name == "mean":
        assert_allclose(result, expected, rtol=2e-7)
    else:
        assert_array_equal(result, expected)


def faulted(gpu):
    return gpu.kernel(lambda a: a[thread.x + 1], shape=5, pipeline=True)(np.ones(5, np.int32))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_every_reduction_of_every_dtype(gpu, name, dtype):
    values = sample(27, dtype)
    check(gpu.upload(values), values, name)


@pytest.mark.parametrize("shape", [(1,), (33,), (5001,), (1, 1), (67, 131), (1031, 3), (3, 1031), (35, 6, 3)])
def test_sum_along_each_axis(gpu, shape):
    values = sample(shape)
    texture = gpu.upload(values)
    for axis in (None, *range(-1, len(shape))):
        check(texture, values, "sum", axis=axis)


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape", [(3, 37, 2, 133), (2, 3, 5, 4, 3), (2, 1, 3, 2, 5, 7), (2, 3, 2, 1, 3, 5, 2)]
)
@pytest.mark.parametrize("name", ["sum", "argmin"])
def test_high_ranks(gpu, shape, name):
    values = sample(shape)
    texture = gpu.upload(values)
    for axis in (None, *range(len(shape))):
        check(texture, values, name, axis=axis)
        check(texture, values, name, axis=axis, keepdims=True)


@pytest.mark.parametrize("axis", [(0, 1), (0, 2), (-1, 1), (2, 0, 1), ()])
def test_several_axes(gpu, axis):
    values = sample((35, 6, 3))
    check(gpu.upload(values), values, "sum", axis=axis)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_first_of_equals_wins(gpu, axis):
    values = sample((67, 131))
    values[0, :40] = values[:40, 0] = 0
    check(gpu.upload(values), values, "argmax", axis=axis)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("odd", [[np.nan, np.nan], [np.inf, np.nan], [np.inf, np.inf], [-np.inf, np.inf]])
def test_nan_and_infinity(gpu, name, odd):
    for places in ([7, 20], [0, 26]):
        values = sample(27)
        values[places] = odd
        with np.errstate(invalid="ignore"):
            check(gpu.upload(values), values, name)


def test_any_and_all_see_a_lone_element(gpu):
    values = np.eye(27, dtype=np.float32)[-1]
    assert gpu.upload(values).any() and not gpu.upload(0 * values).any()
    assert not gpu.upload(1 - values).all() and gpu.upload(1 + values).all()


def test_ten_million_tenths(gpu):
    with gpu.upload(np.full(10**7, 0.1, np.float32)) as texture:
        assert texture.sum() == pytest.approx(1e6, rel=1e-7)


def test_a_float_sum_survives_cancellation_and_repeats(gpu):
    rng = np.random.default_rng(1)
    large = rng.normal(size=2000) * 1e5
    values = rng.permutation(np.concatenate([large, -large, rng.random(1001)])).astype(np.float32)
    totals = {gpu.upload(values).sum() for _ in range(3)}
    assert len(totals) == 1
    assert totals.pop() == pytest.approx(math.fsum(values.tolist()), rel=2e-7)


@pytest.mark.parametrize("value", [np.int32(2**31 - 1), np.int32(-(2**31)), np.uint32(2**32 - 1)])
def test_integer_totals_pass_32_bits(gpu, value):
    texture = gpu.upload(np.full(1001, value))
    assert int(texture.sum()) == 1001 * int(value)
    assert texture.mean() == int(value)


@pytest.mark.parametrize(
    ("name", "dtype", "stored"),
    [
        ("sum", np.float32, np.float32),
        ("sum", np.int32, np.int32),
        ("sum", np.uint32, np.uint32),
        ("sum", np.bool_, np.int32),
        ("mean", np.int32, np.float32),
        ("argmin", np.float32, np.int32),
        ("all", np.int32, np.bool_),
    ],
)
def test_pipeline_keeps_a_texture(gpu, name, dtype, stored):
    values = (-np.arange(27)).astype(dtype) if dtype is np.int32 else sample(27, dtype)
    result = getattr(gpu.upload(values), name)(pipeline=True)
    assert (result.shape, result.dtype) == ((), stored)
    assert_allclose(result.to_array(), getattr(values, name)(), rtol=2e-7)


def test_kernels_read_a_pipelined_result(gpu):
    values = sample((67, 131))
    texture = gpu.upload(values)
    centre = gpu.kernel(lambda a, columns, total: a[thread.y][thread.x] * total - columns[0][thread.x])
    result = centre(texture, texture.sum(0, keepdims=True, pipeline=True), texture.sum(pipeline=True))
    assert_array_equal(result, values * values.sum() - values.sum(0))


@pytest.mark.parametrize(
    "values", [np.int32([2**31 - 1, 1]), np.int32([-(2**31), -1]), np.uint32([2**31, 2**31])]
)
def test_a_pipelined_total_never_wraps(gpu, values):
    total, line = gpu.upload(values).sum(pipeline=True), inspect.currentframe().f_lineno
    for _ in range(2):
        with pytest.raises(gpukern.KernelOverflowError, match="pipeline=True") as caught:
            total.to_array()
    assert (caught.value.filename, caught.value.lineno) == (__file__, line)
    gpu.finish()


def test_only_the_final_total_has_to_fit(gpu):
    values = np.int32([2**31 - 1, 2**31 - 1, -(2**31), 1])
    assert int(gpu.upload(values).sum(pipeline=True)) == 2**31 - 1


def test_a_fault_in_the_input_is_raised(gpu):
    with pytest.raises(gpukern.KernelIndexError):
        faulted(gpu).sum()
    total = faulted(gpu).sum(pipeline=True)
    with pytest.raises(gpukern.KernelIndexError):
        total.to_array()


def test_empty_textures(gpu):
    values = np.zeros((0, 3), np.int32)
    texture = gpu.upload(values)
    for name in ("sum", "any", "all"):
        for axis in (None, 0, 1):
            check(texture, values, name, axis=axis)
    for name in ("min", "max", "argmin", "argmax"):
        check(texture, values, name, axis=1)
        with pytest.raises(ValueError, match="no elements"):
            getattr(texture, name)(0)
    with pytest.warns(RuntimeWarning, match="empty"):
        assert np.isnan(texture.mean())
    assert_array_equal(texture.sum(0, pipeline=True).to_array(), [0, 0, 0])


def test_a_total_can_be_reduced_again(gpu):
    assert gpu.upload(np.ones(27, np.float32)).sum(pipeline=True).max() == 27


def test_mistakes(gpu):
    texture = gpu.upload(sample((2, 3)))
    for axis in (2, -3, (0, 2)):
        with pytest.raises(np.exceptions.AxisError, match="out of bounds") as caught:
            texture.sum(axis)
        assert isinstance(caught.value, gpukern.GpuKernError)
    with pytest.raises(ValueError, match="twice"):
        texture.sum((1, -1))
    for axis in (0.0, True, (0, 1)):
        with pytest.raises(gpukern.ArgumentError, match="whole number"):
            texture.argmin(axis)
    with pytest.raises(gpukern.ArgumentError, match="`pipelined`"):
        texture.sum(pipelined=True)
    with pytest.raises(gpukern.ArgumentError, match="`dtype`"):
        texture.sum(dtype=np.float64, pipeline=True)
    texture.delete()
    with pytest.raises(gpukern.DeletedTextureError):
        texture.sum()


def test_numpy_functions_read_back_only_the_result(gl_gpu, monkeypatch):
    values = sample((67, 131))
    texture, backend, sizes = gl_gpu.upload(values), gl_gpu._engine.backend, []
    read = backend.read
    monkeypatch.setattr(
        backend, "read", lambda b, footprint: sizes.append(footprint.form.size) or read(b, footprint)
    )
    assert np.sum(texture) == values.sum()
    assert np.argmax(texture) == values.argmax()
    assert_array_equal(np.sum(texture, axis=0, keepdims=True), values.sum(0, keepdims=True))
    assert sizes == [1, 1, 131]


def test_options_that_are_left_to_numpy(gpu):
    values = sample((3, 5))
    texture, out = gpu.upload(values), np.empty(5, np.float32)
    check(texture, values, "mean", dtype=np.float64)
    assert np.max(texture, initial=9) == 9
    assert np.sum(texture, where=values > 0) == values[values > 0].sum()
    assert np.sum(texture, axis=0, out=out) is out
    assert_array_equal(out, values.sum(0))


def test_inside_combine(gpu):
    double = gpu.kernel(lambda a: 2 * a[thread.x])

    @gpukern.combine
    def totals(a):
        return double(double(a)).sum(), double(a).sum(pipeline=True)

    with assert_no_leaks(gpu):
        assert totals(np.arange(27.0)) == (4 * 351, 2 * 351)


def test_nothing_stays_behind(new_gpu):
    gpu = new_gpu()
    texture = gpu.upload(sample(5001))
    before = gpu.memory()
    with gpukern.scope():
        first, second = texture.sum(pipeline=True), texture.sum(pipeline=True)
        assert float(first) == float(second) == texture.sum()
        assert gpu.memory().textures == 3
    assert first.deleted and texture.ref_count == 1
    after = gpu.memory()
    assert (after.textures, after.bytes_in_use, after.clones) == (1, before.bytes_in_use, 0)


def test_memory_limit_holds_and_nothing_leaks(new_gpu):
    gpu = new_gpu(memory_limit=4 * 64 * 64 + 64)
    texture = gpu.upload(sample((64, 64)))
    with pytest.raises(gpukern.OutOfMemoryError) as caught:  # which keeps the frames, and their variables
        texture.sum(0)
    assert caught.tb is not None
    assert (gpu.memory().textures, gpu.memory().bytes_in_use) == (1, texture.nbytes)


def test_a_forgotten_gpu_is_not_kept_alive():
    gpu = gpukern.GPU("gpu" if gpukern.is_gpu_supported() else "cpu")
    assert gpu.upload(np.ones(27, np.float32)).sum() == 27
    engine = weakref.ref(gpu._engine)
    del gpu
    gc.collect()
    assert engine() is None


def test_new_sizes_compile_nothing(gl_gpu):
    programs = gl_gpu._engine.backend.programs
    for sizes in ((20, 100, 200, 1000, 2000, 9000, 70_000), range(5, 200_000, 7919)):
        before = programs.compiles
        for size in sizes:
            assert gl_gpu.upload(np.ones(size, np.float32)).sum() == size
    assert programs.compiles == before
