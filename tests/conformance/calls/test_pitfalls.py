"""Calls whose results would mislead: each is refused, or warned of once."""

import collections
import math
import tracemalloc

import numpy as np
import pytest

from gpukern import (
    ArgumentError,
    CompileError,
    KernelOverflowError,
    KernelWarning,
    OutOfMemoryError,
    clamp,
    color,
    combine,
    random,
    thread,
    vec2,
    vec3,
)

pytestmark = pytest.mark.filterwarnings("error")

P, Q = np.array([True, True, False]), np.array([True, False, False])


def warned_once(call, match):
    with pytest.warns(KernelWarning, match=match) as caught:
        call()
        result = call()
    assert [warning.filename for warning in caught] == [__file__]
    return result


def product_in_a_loop(p, q):
    both = p[thread.x]
    for k in range(len(q)):
        both = both * q[k]
    return ~both


def product_in_a_list(p, q):
    kept = [p[0] * q[0]] * 2
    kept[thread.x % 2] = p[thread.x] * q[thread.x]
    return ~kept[0]


@pytest.mark.parametrize(
    "function",
    [
        lambda p, q: ~(p[thread.x] * q[thread.x]),
        lambda p, q: ~(p[thread.x] + q[thread.x]),
        lambda p, q: np.invert(np.multiply(p[thread.x], q[thread.x] > 0)),
        lambda p, q: ~abs(p[thread.x]),
        lambda p, q: ~((p[thread.x] * q[thread.x]) | q[0]),
        lambda p, q: ~(p[thread.x] * q[0] if q[thread.x] else p[1]),
        lambda p, q: ~max(p[thread.x] * q[0], p[1]),
        lambda p, q: (~(p * q))[thread.x],
        lambda p, q: (p[thread.x] + q[thread.x]) & p[0],
        product_in_a_loop,
        product_in_a_list,
    ],
)
def test_bools_used_in_a_way_that_python_and_numpy_read_differently_are_refused(gpu, function):
    with pytest.raises(CompileError, match="one thing in Python and another in NumPy"):
        gpu.kernel(function)(P, Q)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda p, q: not p[thread.x] * q[thread.x], ~(P * Q)),
        (lambda p, q: ~int(p[thread.x] * q[thread.x]), ~(P * Q).astype(int)),
        (lambda p, q: ~(int(p[thread.x]) + q[thread.x]), ~(P.astype(int) + Q)),
        (lambda p, q: (p[thread.x] * q[thread.x]) ^ p[0], (P * Q) ^ P[0]),
        (lambda p, q: (p[thread.x] + q[thread.x]) & 1, (P.astype(int) + Q) & 1),
    ],
)
def test_bools_used_in_a_way_with_one_meaning_work(gpu, function, expected):
    np.testing.assert_array_equal(gpu.kernel(function)(P, Q), expected)


MASKED = np.ma.array([1.0, 99.0], mask=[0, 1])


class Variable:
    """As netCDF4's, whose values come with a mask."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    "given",
    [
        [[MASKED]],
        ([(MASKED,)],),
        [[[1.0, 2.0]], [MASKED]],
        [np.ones((1, 2)), collections.deque([MASKED])],
        list(MASKED),
        [[1.0, 2.0], [3.0, np.ma.masked]],
        Variable(),
    ],
)
def test_a_masked_array_is_refused_at_any_depth(gpu, given):
    for use in (gpu.kernel(lambda a: len(a), shape=1), gpu.upload):
        with pytest.raises(ArgumentError, match="masked array"):
            use(given)
    with pytest.raises(ArgumentError, match="masked array"):
        gpu.kernel(lambda: len(given), shape=1)()


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.broadcast_to(1.0, (100_000, 100_000)),
        lambda: np.broadcast_to(np.float32(1), (100_000, 100_000)),
        lambda: np.broadcast_to(np.arange(100_000), (100_000, 100_000)),
        lambda: [[0.0] * 100_000] * 100_000,
        lambda: [np.zeros(100_000)] * 100_000,
        lambda: range(10**10),
    ],
)
def test_an_array_over_the_limit_is_refused_before_it_is_converted(gpu, make):
    given = make()
    kernel = gpu.kernel((lambda a: a[0]) if isinstance(given, range) else (lambda a: a[0][0]), shape=1)
    tracemalloc.start()
    try:
        for use in (gpu.upload, kernel):
            with pytest.raises(OutOfMemoryError, match="too large"):
                use(given)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


def test_an_array_over_the_memory_limit_is_refused_before_it_is_converted(new_gpu):
    gpu, given = new_gpu(memory_limit=2**20), np.broadcast_to(1.0, (8000, 8000))
    tracemalloc.start()
    try:
        with pytest.raises(OutOfMemoryError):
            gpu.kernel(lambda a: a[thread.y][thread.x])(given)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_float_result_must_fit_an_integer_dtype(gpu, dtype):
    limits = np.iinfo(dtype)
    high = limits.max - (limits.max >> 24)
    kernel = gpu.kernel(lambda a: a[thread.x], dtype=dtype)
    fitting = np.float32([limits.min, -0.9, 0, 100.9, high])
    assert kernel(fitting).tolist() == [int(x) for x in fitting]
    for wrong in (limits.max + 1.0, 2.0 * limits.min - 1, math.nan, math.inf, -math.inf):
        with pytest.raises(
            KernelOverflowError, match=rf"(?s){limits.dtype}.*clamp\(x, {limits.min}, {high}\)"
        ):
            kernel([0.0, wrong])
    clamped = gpu.kernel(lambda a: clamp(a[thread.x], limits.min * 1.0, high * 1.0), dtype=dtype, shape=2)
    assert clamped([-1e30, 1e30]).tolist() == [limits.min, high]


def test_every_form_of_result_must_fit(gpu):
    def half(x):
        return x / 2

    kernels = [
        gpu.kernel(lambda a: vec2(0.0, a[thread.x]), dtype=np.int32),
        gpu.kernel(lambda a: (1, a[thread.x]), dtype=np.int32),
        gpu.kernel(lambda a: {"n": 1, "x": a[thread.x]}, dtype=np.int32),
        gpu.kernel(lambda a: a[thread.x], dtype=np.int32, pipeline=True),
        gpu.kernel(lambda a: a[thread.x], dtype=np.int32, overflow="wrap"),
        combine(gpu.kernel(lambda a: a[thread.x], dtype=np.int32)),
        gpu.create_kernel_map({"half": half}, lambda a: 0 * half(a[thread.x]), dtype=np.int32),
    ]
    for kernel in kernels:
        with pytest.raises(KernelOverflowError, match="int32"):
            np.asarray(kernel([6e9]))


def test_an_integer_result_still_wraps_into_a_narrow_dtype(gpu):
    values = np.array([300, -1])
    np.testing.assert_array_equal(gpu.kernel(lambda a: a[thread.x], dtype=np.uint8)(values), [44, 255])


def test_a_float64_result_says_that_the_arithmetic_was_float32(gpu):
    kernel, times = gpu.kernel(lambda t: t[thread.x], dtype=np.float64), 1.7e9 + np.arange(4.0)
    result = warned_once(lambda: kernel(times), "arithmetic was float32")
    assert result.dtype == np.float64 and result.tolist() == times.astype(np.float32).tolist()
    assert kernel(times[:2]).shape == (2,)
    exact = gpu.kernel(lambda t: t[thread.x] + 1, dtype=np.float64)
    assert exact([2**30]).tolist() == [2**30 + 1]


def test_a_kernel_that_never_reads_thread_says_that_its_result_is_constant(gpu):
    kernel = gpu.kernel(lambda a: a[0] + a[1])
    assert warned_once(lambda: kernel(np.arange(5)), "never reads `thread`").tolist() == [1] * 5
    assert kernel(np.arange(7)).tolist() == [1] * 7


def own(a):
    return a[thread.index]


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (lambda a: a[0], {"shape": 3}),
        (lambda a: a[0], {"shape": lambda a: a.shape}),
        (lambda a: a[0] * random(), {}),
        (lambda a: own(a), {}),
    ],
)
def test_a_result_that_varies_or_has_a_stated_size_is_no_mistake(gpu, function, settings):
    assert gpu.kernel(function, **settings)(np.ones(3)).shape == (3,)


PHOTO = np.random.default_rng(0).integers(2, 256, (5, 6, 3), np.uint8)


def grey(a):
    r, g, b = a[thread.y][thread.x]
    value = 0.3 * r + 0.59 * g + 0.11 * b
    color(value, value, value)


def blurred(a):
    total = vec3(0.0)
    for k in range(9):
        total += a[(thread.y + k // 3) % 5][(thread.x + k % 3) % 6]
    return total / 9


@pytest.mark.parametrize("function", [lambda a: a[thread.y][thread.x], grey, blurred])
@pytest.mark.parametrize("form", ["bytes", "floats", "texture"])
@pytest.mark.parametrize("pipeline", [False, True])
def test_bytes_drawn_as_colours_are_warned_of(gpu, function, form, pipeline):
    given = {"bytes": np.asarray, "floats": np.float64, "texture": gpu.upload}[form](PHOTO)
    kernel = gpu.kernel(function, graphical=True, pipeline=pipeline)
    assert (warned_once(lambda: kernel(given), "(?s)`a`.*from 0 to 1").get_pixels() == 255).all()


@pytest.mark.parametrize(
    ("function", "given"),
    [
        (lambda a: a[thread.y][thread.x] / 255, PHOTO),
        (lambda a: a[thread.y][thread.x] * (1 / 255), PHOTO),
        (lambda a: clamp(a[thread.y][thread.x], 0.0, 1.0), PHOTO),
        (lambda a: vec3(a[thread.y][thread.x][0] > 128), PHOTO),
        (lambda a: a[thread.y][thread.x], PHOTO // 128),
        (lambda a: a[thread.y][thread.x], PHOTO / 200),
    ],
)
def test_colours_that_are_meant_give_no_warning(gpu, function, given):
    assert gpu.kernel(function, graphical=True)(given).get_pixels().shape == (5, 6, 4)
