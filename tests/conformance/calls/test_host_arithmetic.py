"""Float arithmetic on captured numbers and scalar arguments is done on the host, in float64."""

import math
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

from gpukern import (
    CompileError,
    KernelOverflowError,
    KernelWarning,
    KernelZeroDivisionError,
    combine,
    constants,
    length,
    thread,
    vec3,
)

pytestmark = pytest.mark.filterwarnings("error")

H, K, C = 6.626e-34, 1.381e-23, 299_792_458
MASSES = (9.109e-31, 1.673e-27)
T = np.array([1.0, 2.0, -3.5])


@dataclass
class Star:
    mass: float = 1.989e30
    luminosity: float = 3.828e46


SUN = Star()


def energy(mass, width):
    if mass > 1e-28:
        return H * H / (8 * mass * width * width)
    return H**2 / (8 * mass * width**2) / 2


def stepped(t, n):
    width = 1e-9 * (n - 1) / len(t)
    return energy(MASSES[n % 2], width) / 1.602e-19 * t[thread.x]


def plainly(function, *args):
    """The function's own results, element by element."""
    names = {**function.__globals__}
    copy = type(function)(function.__code__, names, closure=function.__closure__)
    results = []
    for x in range(len(T)):
        names["thread"] = type("thread", (), {"x": x})
        results.append(copy(*args))
    return results


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (lambda t: 2 * H * H / (K * K * K) * t[thread.x], ()),
        (lambda t: t[thread.x] * (2 * math.pi**5 * K**4 / (15 * H**3 * C**2.0)), ()),
        (lambda t: math.sqrt(H * H * H) * 1e50 * t[thread.x], ()),
        (lambda t: SUN.luminosity / (SUN.mass * SUN.mass) * t[thread.x], ()),
        (lambda t: sum(m * m for m in MASSES) / max(MASSES[0] ** 2, H * H) * t[thread.x], ()),
        (lambda t, a, b: (a - b) * t[thread.x], (1.7e9 + 0.25, 1.7e9)),
        (lambda t, now: (now - 1700000000.5) * t[thread.x], (1.7e9 + 2,)),
        (lambda t, now: math.sin(2 * math.pi * 50 * now) * t[thread.x], (1.7e9 + 0.001,)),
        (lambda t, now: int(now) % 60 * t[thread.x], (1.7e9 + 13.5,)),
        (lambda t, now: now % 60 * t[thread.x], (np.float64(1.7e9 + 13.5),)),
        (lambda t, n: n / 3**30 * t[thread.x], (3**31,)),
        (lambda t, x: t[thread.x] if x * x > 0 else 0.0, (1e-30,)),
        (lambda t, x: t[thread.x] if x else 0.0, (1e-60,)),
        (lambda t, x: t[thread.x] if math.isclose(x, 1.0) else 0.0, (1 + 1e-8,)),
        (lambda t, x: length(vec3(x, x, 0.1 * x)) / x * t[thread.x], (1e-30,)),
        (lambda t, light: (H if light else K) ** 2 / H / H * t[thread.x], (True,)),
        (stepped, (4,)),
        (stepped, (5,)),
    ],
)
def test_results_are_those_of_python(gpu, function, args):
    expected = plainly(function, T, *args)
    np.testing.assert_allclose(gpu.kernel(function)(T, *args), expected, rtol=1e-6)


def test_a_float32_scalar_computes_in_float32_as_in_numpy_2(compiled_gpu):
    assert compiled_gpu.kernel(lambda x: x == 0.1, shape=1)(np.float32(0.1)).tolist() == [True]


def test_new_values_compile_nothing(gpu):
    scale = 1e-30
    kernel = gpu.kernel(lambda t, x: t[thread.x] * (x * x / (scale * constants.c)) + int(x / scale))
    kernel.set_constants(c=2e-30)(T, 1e-30)
    compiles = kernel.stats.compiles
    for step in range(1, 30):
        scale, x = step * 1e-31, step * step * 1.37e-30
        np.testing.assert_allclose(kernel(T, x), T * (x * x / (scale * 2e-30)) + int(x / scale), rtol=1e-5)
    assert kernel.stats.compiles == compiles


def test_fused_kernels_keep_their_own_values(gpu):
    kernel = gpu.kernel(lambda t, x: t[thread.x] * (x * x / (H * H)))
    np.testing.assert_allclose(combine(lambda t: kernel(kernel(t, 2 * H), 3 * H))(T), 36 * T, rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: 1 / x, 0.0, math.inf),
        (lambda x: x % 0.0, 1.0, math.nan),
        (lambda x: x**-1, 0.0, math.inf),
        (lambda x: x ** (1 / 3), -8.0, math.nan),
        (lambda x: x**-0.5, 0.0, math.inf),
        (lambda x: math.sqrt(x), -1.0, math.nan),
        (lambda x: math.log(x), 0.0, -math.inf),
        (lambda x: math.exp(x), 1000.0, math.inf),
        (lambda x: math.sin(x), math.inf, math.nan),
        (lambda x: math.gamma(x), -1.0, math.nan),
        (lambda x: np.floor(x), -math.inf, -math.inf),
        (lambda x: np.maximum(x, 1.0), math.nan, math.nan),
    ],
)
def test_where_python_raises_the_answer_is_numpys(compiled_gpu, function, x, expected):
    np.testing.assert_equal(compiled_gpu.kernel(function, shape=1)(x), [expected])


def test_faults_are_still_those_of_the_elements_that_get_there(gpu):
    kernel = gpu.kernel(lambda t, x, n: int(x * 2) + 1.5 * (7 // n) if t[thread.x] > 0 else 0.0)
    assert kernel([-1.0], math.nan, 0).tolist() == [0]
    with pytest.raises(KernelOverflowError):
        kernel([1.0], math.nan, 1)
    with pytest.raises(KernelZeroDivisionError):
        kernel([1.0], 2.0, 0)


@pytest.mark.parametrize(
    ("function", "args", "named"),
    [
        (lambda t: t[thread.x] * 1e-50 * 1e30, (), "`1e-50`.* too small"),
        (lambda t: (vec3(1e-50) * 1e-3).x * t[thread.x], (), "`1e-50`.* too small"),
        (lambda t, x: t[thread.x] * x * 1e30, (-1e-50,), "`x` is -1e-50"),
        (lambda t: H * H * t[thread.x] / K, (), "`H` is 4.39039e-67.* too small"),
        (lambda t: SUN.mass**2 * t[thread.x], (), "`SUN.mass` is 3.95612e\\+60.* too large"),
    ],
)
def test_a_number_that_float32_cannot_hold_is_named_once(gpu, function, args, named):
    for _ in range(2):  # the second kernel shares the first one's program
        kernel = gpu.kernel(function)
        with pytest.warns(KernelWarning, match=named) as caught:
            kernel(T, *args)
            kernel(T, *args)
            kernel(T[1:], *args)
        assert [(w.category, w.filename) for w in caught] == [(KernelWarning, __file__)]


def test_a_value_that_leaves_the_range_later_is_noticed(gpu):
    kernel = gpu.kernel(lambda t, x: t[thread.x] * (x * x))
    kernel(T, 0.0)
    kernel(T, 1e-15)
    with pytest.warns(KernelWarning, match="`x`"):
        kernel(T, 1e-25)


def test_a_number_that_is_too_large_as_it_is_given_is_refused(gpu):
    with pytest.raises(CompileError, match="1e\\+50 does not fit"):
        gpu.kernel(lambda t: t[thread.x] * 1e50)(T)
    with pytest.raises(KernelOverflowError, match="`x`"):
        gpu.kernel(lambda t, x: t[thread.x] * x)(T, 1e50)
    with pytest.raises(KernelOverflowError, match="`x`"):
        gpu.kernel(lambda t, x: t[thread.x] * (x * 0.5))(T, 10**400)


Constants = namedtuple("Constants", "h k")
LISTED = [H, K]


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda t, p: 2 * p.h**2 / p.k**3 * t[thread.x], [Constants(H, K)]),
        (lambda t, p: 2 * p[0] ** 2 / p[-1] ** 3 * t[thread.x], [(H, K)]),
        (lambda t, p, n: 2 * p[n][0] ** 2 / p[n][1] ** 3 * t[thread.x], [[[1.0, 1.0], [H, K]], 1]),
        (lambda t: 2 * LISTED[0] ** 2 / LISTED[1] ** 3 * t[thread.x], []),
        (lambda t, h, k: 2 * h * h / k**3 * t[thread.x], [np.array(H), np.array(K)]),
    ],
)
def test_constants_in_short_containers(gpu, function, arguments):
    kernel = gpu.kernel(function, shape=1)
    for _ in range(2):
        assert kernel(np.ones(1), *arguments)[0] == pytest.approx(2 * H * H / K**3, rel=1e-6)


@pytest.mark.parametrize("order", [1, -1])
def test_a_parameter_may_be_a_list_in_one_call_and_an_array_in_the_next(gpu, order):
    kernel = gpu.kernel(lambda p: p[0] * p[0] / (p[1] * p[1]), shape=1)
    for given in [[3e-30, 1e-30], np.float32([3, 1]), gpu.upload([6.0, 2.0]), (9e30, 3e30)][::order]:
        assert kernel(given)[0] == pytest.approx(9)
    with pytest.raises(IndexError):
        kernel([1.0])


def test_np_float32_of_a_scalar_rounds(compiled_gpu):
    def annotated(x: np.float32):
        return (x + 1) - x

    gpu, big = compiled_gpu, np.float32(1e8)
    assert (
        gpu.kernel(lambda x: (np.float32(x) + 1) - np.float32(x), shape=1)(1e8)[0]
        == (big + np.float32(1)) - big
    )
    assert gpu.kernel(annotated, shape=1)(1e8)[0] == (big + np.float32(1)) - big


@pytest.mark.parametrize(
    "function",
    [
        lambda c: H * c**2,
        lambda c: H * (c * c * c - c),
        lambda c: c**2 / (c + 1) ** 2,
        lambda c: H * 10 ** (c // 10**7),
    ],
)
def test_a_product_of_integers_may_pass_int32_on_its_way_to_a_float(gpu, function):
    assert gpu.kernel(function, shape=1)(299_792_458)[0] == pytest.approx(function(299_792_458), rel=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda c: H * (c * c // 7),
        lambda c: {"n": c * c, "x": H * (c * c)},
        lambda c: H * (c * c + thread.x),
        lambda c: H * (c * c) if c * c > 0 else 0.0,
    ],
)
def test_one_that_is_also_used_as_an_integer_must_fit(compiled_gpu, function):
    with pytest.raises(OverflowError):
        compiled_gpu.kernel(function, shape=1)(299_792_458)


@pytest.mark.parametrize(
    "function",
    [
        lambda t: t[thread.x] * 1e-30 * 1e-30 * 1e30 * 1e30,
        lambda t: t[thread.x] * H * H / K / K / K,
        lambda t: 1e30 * (1e30 * t[thread.x]) / len(t) / 1e30 / 1e30,
    ],
)
def test_a_run_of_factors_that_leaves_float32_is_warned_of(compiled_gpu, function):
    with pytest.warns(KernelWarning, match="product of the factors") as caught:
        compiled_gpu.kernel(function)(np.ones(1))
    assert len(caught) == 1


def test_an_exponential_may_fade_away_with_no_warning(gpu):
    kernel = gpu.kernel(lambda a, z: a[thread.x] * math.exp(-z) + a[thread.x] / len(a) * 2.0)
    assert kernel(np.ones(2), 100.0).tolist() == [1, 1]


def test_a_literal_result_must_fit_int32(gpu):
    with pytest.raises(CompileError, match="3000000000 does not fit"):
        gpu.kernel(lambda: 3_000_000_000, shape=1, dtype=np.int32)()
