"""Every built-in, called from a kernel with its operands as data, in each compiled mode."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import distance, length, normalize, random, thread, vec2, vec3
from gpukern_transpiler.intrinsics import INTRINSICS
from tests.maths_cases import CASES, WHOLE_RESULTS

OPERATORS = {"div": "/", "floordiv": "//", "mod": "%", "shl": "<<", "shr": ">>", "powi": "**", "ipow": "**"}


def spellings(name, parameters):
    """Each way to write the intrinsic, as a format of its operands."""
    if name in OPERATORS:
        return [f"{{}} {OPERATORS[name]} {{}}"]
    operands = ", ".join(["{}"] * len(parameters))
    functions = INTRINSICS[name, parameters].python
    return [f"{'np' if isinstance(f, np.ufunc) else 'math'}.{f.__name__}({operands})" for f in functions]


def apply(gpu, spelling, operands):
    names = "ab"[: len(operands)]
    source = f"def f({', '.join(names)}):\n    return {spelling.format(*[f'{n}[thread.x]' for n in names])}\n"
    return gpu.kernel(source, overflow="wrap")(*operands)


@pytest.mark.parametrize("case", [case for case in CASES if spellings(case.name, case.parameters)], ids=str)
def test_function_keeps_its_promise(compiled_gpu, case):
    operands = case.operands()
    forms = spellings(case.name, case.parameters)
    for spelling in forms[:1] if compiled_gpu.mode == "gpu" else forms:  # they all make the same shader
        case.check(operands, apply(compiled_gpu, spelling, operands))


def test_whole_results_are_exact(compiled_gpu):
    for name, operands, result in WHOLE_RESULTS:
        case = next(case for case in CASES if case.name == name)
        got = apply(compiled_gpu, spellings(name, case.parameters)[0], [np.float32(x) for x in operands])
        assert_array_equal(got, np.float32(result), err_msg=name)


@pytest.mark.parametrize(("spelling", "first"), [("math.sin({})", np.pi / 2), ("math.cos({})", 0.0)])
def test_sines_reach_their_peaks_and_never_pass_them(compiled_gpu, spelling, first):
    turns = np.arange(-8, 9)
    got = apply(
        compiled_gpu, spelling, [(first + np.pi * turns[:, None] + np.arange(-999, 1000) * 1e-6).ravel()]
    )
    assert_array_equal(got.reshape(len(turns), -1)[:, 999], (-1.0) ** turns)
    assert abs(got).max() == 1


def test_large_angles_are_right_in_vectors_and_as_scalar_arguments(gpu):
    def circular(a, t):
        v = vec2(a[thread.x], t)
        return np.sin(v).x, np.cos(v).x, np.tan(v).x, math.sin(t)

    xs = np.float32([1e9, -1e9, 0.5, 1e6, 2.0**100, -3.4e38]).tolist()
    expected = [[math.sin(x), math.cos(x), math.tan(x), 0.5458434494] for x in xs]
    assert gpu.kernel(circular)(np.float32(xs), 1e9) == pytest.approx(np.array(expected), rel=1e-5)


@pytest.mark.parametrize("angle", [1e9, -3 * 2.0**60, 1.5 * 2.0**127])
def test_large_angles_are_right_as_constants(gpu, angle):
    literal = gpu.kernel(f"lambda: (math.sin({angle}), math.cos({angle}), math.tan({angle}))", shape=1)
    captured = gpu.kernel(lambda: (math.sin(angle), math.cos(angle), math.tan(angle)), shape=1)
    for kernel in (literal, captured):
        assert kernel()[0] == pytest.approx([math.sin(angle), math.cos(angle), math.tan(angle)], rel=1e-5)


def test_neighbouring_sines_keep_their_own_operands(gpu):
    def neighbours(a):
        p, q, r, s, t = a[thread.x]
        five = math.sin(p), math.sin(q), math.sin(r), math.sin(s), math.sin(t)
        kinds = math.cos(p), math.cos(q), math.cos(r), math.tan(s), math.tan(t)
        chain = math.sin(math.sin(math.cos(t)))
        return sum(k * v for k, v in enumerate(five, 1)), sum(k * v for k, v in enumerate(kinds, 1)), chain

    rows = np.random.default_rng(0).uniform(0, 1, (9, 5)).astype(np.float32)
    expected = [
        np.sin(rows) @ [1, 2, 3, 4, 5],
        np.cos(rows[:, :3]) @ [1, 2, 3] + np.tan(rows[:, 3:]) @ [4, 5],
        np.sin(np.sin(np.cos(rows[:, 4]))),
    ]
    assert gpu.kernel(neighbours, shape=9)(rows) == pytest.approx(np.transpose(expected), rel=1e-5)


def test_sine_and_cosine_never_pass_one(compiled_gpu):
    peaks = np.float32(np.arange(1, 200) * np.pi / 2).view(np.int32)
    xs = np.add.outer(peaks, np.arange(-200, 200, dtype=np.int32)).view(np.float32).ravel()
    got = compiled_gpu.kernel(lambda a: (math.sin(a[thread.x]), math.cos(a[thread.x])))(xs)
    assert (got.min(), got.max()) == (-1, 1)


def points_of_every_size(width):
    sizes = np.repeat(10.0 ** np.arange(-36, 37), 4)[:, None]
    points = np.random.default_rng(0).choice([-3, -1, 0.7, 2], (len(sizes), width)) * sizes
    points[::4, 0] = 1e-30  # beside much larger ones
    return points.astype(np.float32)


@pytest.mark.parametrize("width", [2, 3, 7, 100])
def test_distances_are_right_where_their_squares_are_beyond_float32(gpu, width):
    def sizes(p, q):
        i = thread.x
        return math.dist(p[i], q[i]), np.linalg.norm(p[i]), math.dist(p[i], p[i])

    p = points_of_every_size(width)
    norms = np.linalg.norm(np.float64(p), axis=1)
    assert_allclose(gpu.kernel(sizes, shape=len(p))(p, -p), np.outer(norms, [2, 1, 0]), rtol=1e-5)


def test_vectors_of_every_size_have_a_length_and_a_direction(gpu):
    def measure(points):
        v = vec3(points[thread.x])
        return {"lengths": (length(v), distance(v, -v)), "direction": normalize(v)}

    p = points_of_every_size(3)
    norms = np.linalg.norm(np.float64(p), axis=1)
    got = gpu.kernel(measure, shape=len(p))(p)
    assert_allclose(got["lengths"], np.outer(norms, [1, 2]), rtol=1e-5)
    assert_allclose(got["direction"], p / norms[:, None], rtol=1e-5, atol=1e-37)


def test_functions_are_not_cancelled_against_each_other(compiled_gpu):
    def round_trips(a):
        x = a[thread.x]
        return math.exp(math.log(x)), math.sqrt(x) * math.sqrt(x), x / x, 1 / (1 / x) - x

    got = compiled_gpu.kernel(round_trips)(np.float32([-1, 0, np.inf]))
    nan, inf = np.nan, np.inf
    assert_array_equal(got, [[nan, nan, 1, 0], [0, 0, nan, 0], [inf, inf, nan, nan]])


def test_division_by_a_literal_is_still_a_division(compiled_gpu):
    def by_literals(a):
        x = a[thread.x]
        return x / 3, x / 49, x // 0.1, x % 0.1

    xs = np.arange(-2000, 2000, dtype=np.float32)
    tenth = np.float32(0.1)
    expected = np.stack([xs / 3, xs / 49, xs // tenth, xs % tenth], -1)
    assert_array_equal(compiled_gpu.kernel(by_literals)(xs), expected)


def test_random_is_flat(compiled_gpu):
    xs = compiled_gpu.kernel(lambda: random(), shape=100_000, seed=1)()
    shares = np.bincount((xs.astype(np.float64) * 10).astype(int)) / xs.size
    assert shares == pytest.approx([0.1] * 10, abs=0.005)
