"""Values of 64 bits in shaders, with the driver's doubles and without them."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import BackendError, thread

RNG = np.random.default_rng(0)
LONG = RNG.integers(-(2**62), 2**62, 203) >> RNG.integers(0, 62, 203)
DOUBLES = np.concatenate([RNG.normal(size=90) * 1e20, [0.0, -0.0, np.inf, -np.inf, np.nan, 1 + 2**-24]])


@pytest.fixture(scope="module")
def _without_doubles():
    with gpukern.GPU("gpu") as gpu:
        backend = gpu._engine.backend
        backend.dialect = replace(backend.dialect, doubles=False)
        yield gpu


@pytest.fixture
def without_doubles(gl_gpu, request):
    return request.getfixturevalue("_without_doubles") if gl_gpu._engine.backend.has_doubles else gl_gpu


def test_the_back_end_knows_whether_the_driver_has_doubles(gl_gpu):
    backend = gl_gpu._engine.backend
    offered = backend.batch(lambda: "GL_ARB_gpu_shader_fp64" in backend.context.gl.extensions)
    assert backend.has_doubles == offered
    assert any("no doubles" in quirk for quirk in gl_gpu.info.quirks) != offered


@pytest.mark.parametrize("expression", ["x + 1", "x * x", "1 / x", "math.sin(x)", "np.floor(x)"])
def test_without_doubles_arithmetic_is_refused(without_doubles, expression):
    source = f"def sums(a):\n    x = a[thread.x]\n    return {expression}"
    with pytest.raises(BackendError, match=r'(?s)float64, in line 3 of sums.*no doubles.*mode="cpu"'):
        without_doubles.kernel(source, precision="double")(DOUBLES)


def test_without_doubles_they_are_still_moved_compared_and_converted(without_doubles):
    def exact(a, n, limit):
        x = a[thread.x]
        chosen = -abs(x) if x > limit else 0.1
        return {"chosen": chosen, "single": np.float32(x), "whole": float(n[thread.x]), "nan": math.isnan(x)}

    results = without_doubles.kernel(exact, precision="double", shape=len(DOUBLES))(DOUBLES, LONG, -1e19)
    assert_array_equal(results["chosen"], np.where(DOUBLES > -1e19, -abs(DOUBLES), 0.1), strict=True)
    assert_array_equal(results["single"], DOUBLES.astype(np.float32))
    assert_array_equal(results["whole"], LONG[: len(DOUBLES)].astype(np.float64), strict=True)
    assert_array_equal(results["nan"], np.isnan(DOUBLES))


def test_integers_need_no_doubles(without_doubles):
    def integers(a, small, modulus):
        x, y = a[thread.x], a[thread.x - 1]
        return {
            "quotient": x // modulus,
            "rest": x % -modulus,
            "gcd": math.gcd(x, y),
            "root": math.isqrt(abs(x)),
            "power": (x % 7 - 3) ** (y % 39),
            "fifth": (x % 6000) ** 5 + small,
        }

    results = without_doubles.kernel(integers, precision="double")(LONG, -3, 2**33 + 17)
    for key, values in results.items():
        wanted = []
        for x, y in zip(LONG.tolist(), np.roll(LONG, 1).tolist(), strict=True):
            answers = x // (2**33 + 17), x % -(2**33 + 17), math.gcd(x, y), math.isqrt(abs(x))
            answers += (x % 7 - 3) ** (y % 39), (x % 6000) ** 5 - 3
            wanted.append(dict(zip(results, answers, strict=True))[key])
        assert values.tolist() == wanted, key


def test_euclid_has_passes_enough_for_the_largest_fibonacci_numbers(gl_gpu):
    fibonacci = [0, 1]
    while sum(fibonacci[-2:]) < 2**64:
        fibonacci.append(sum(fibonacci[-2:]))
    texture = gl_gpu.upload(np.array(fibonacci, np.uint64), dtype=np.uint64)
    kernel = gl_gpu.kernel(lambda a: math.gcd(a[thread.x], a[thread.x + 1]), shape=len(fibonacci) - 1)
    assert kernel(texture).tolist() == [1] * (len(fibonacci) - 1)


def test_the_loops_inside_an_operation_count_towards_the_drivers_limit(gl_gpu):
    def coprimes(a):
        count = 0
        for k in range(1000):
            count += math.gcd(a[0] + (k & thread.x), a[1]) == 1
        return count

    kernel = gl_gpu.kernel(coprimes, precision="double", shape=1)
    fibonacci = np.array([7540113804746346429, 4660046610375530309])  # 90 divisions each time
    if gl_gpu._engine.backend.loop_budget is None:
        pytest.skip("this driver has no such limit")
    with pytest.raises(gpukern.LoopLimitError):
        kernel(fibonacci)


@pytest.mark.parametrize("length", [5, 40])
@pytest.mark.parametrize("values", [LONG[:40], DOUBLES[:40]], ids=["int64", "float64"])
def test_local_lists_hold_64_bits(gl_gpu, values, length):
    source = f"""def shuffled(a):
        items = [a[k] for k in range({length})]
        items[thread.x % {length}] = -a[thread.x]
        return items[thread.x * 7 % {length}]"""
    wanted = [-values[x] if x * 6 % length == 0 else values[x * 7 % length] for x in range(40)]
    assert gl_gpu.kernel(source, precision="double")(values).tolist() == wanted


@pytest.mark.parametrize("values", [LONG[:40], DOUBLES[:40]], ids=["int64", "float64"])
def test_literals_and_arguments_keep_every_bit(gl_gpu, values):
    arguments = "(a, b, c)[thread.x] if flag else b"
    source = f"lambda flag, a, b, c: {values.tolist()}[thread.x] if thread.x > 2 else {arguments}"
    kernel = gl_gpu.kernel(source, precision="double", shape=40)
    assert kernel(True, *values[:3].tolist()).tolist() == values.tolist()
