"""The breadth of the names that come from other libraries, and the hints for those that are refused."""

import itertools
import math
import pickle
import random
import sys
import types

import numpy as np
import pytest

from gpukern import (
    ArgumentError,
    CompileError,
    KernelOverflowError,
    KernelValueError,
    clamp,
    ivec2,
    normal,
    sample,
    thread,
)
from gpukern_transpiler.frontend.library.registry import FOREIGN

stats, special = pytest.importorskip("scipy.stats"), pytest.importorskip("scipy.special")
GRID = np.arange(30, dtype=np.float32).reshape(5, 6)


DRAWS = [
    (lambda: normal(), stats.norm()),
    (lambda: np.random.randn(), stats.norm()),
    (lambda: np.random.standard_normal(), stats.norm()),
    (lambda: np.random.normal(2, 3), stats.norm(2, 3)),
    (lambda: np.random.rand(), stats.uniform()),
    (lambda: np.random.random(), stats.uniform()),
    (lambda: np.random.random_sample(), stats.uniform()),
    (lambda: np.random.uniform(-1, high=4), stats.uniform(-1, 5)),
    (lambda: np.random.exponential(3), stats.expon(0, 3)),
    (lambda: np.random.standard_exponential(), stats.expon()),
    (lambda: np.random.lognormal(1, 0.5), stats.lognorm(0.5, 0, math.e)),
    (lambda: np.random.rayleigh(2), stats.rayleigh(0, 2)),
    (lambda: np.random.randint(2**31 - 1), stats.uniform(0, 2**31)),
    (lambda: random.random(), stats.uniform()),
    (lambda: random.uniform(4, -1), stats.uniform(-1, 5)),
    (lambda: random.gauss(2, 3), stats.norm(2, 3)),
    (lambda: random.normalvariate(mu=2, sigma=3), stats.norm(2, 3)),
    (lambda: random.lognormvariate(1, 0.5), stats.lognorm(0.5, 0, math.e)),
    (lambda: random.expovariate(4), stats.expon(0, 0.25)),
]


@pytest.mark.parametrize("precision", ["single", "double"])
def test_each_draw_has_its_distribution(cpu, precision):
    for draw, distribution in DRAWS:
        values = cpu.kernel(draw, shape=20_000, seed=3, precision=precision)()
        assert stats.kstest(values, distribution.cdf).pvalue > 1e-3, distribution.dist.name


def test_whole_draws_cover_their_ranges_evenly(cpu):
    def draws():
        return np.random.randint(-2, 3), random.randint(1, 6), random.randrange(9, 0, -4), random.randrange(2)

    values = cpu.kernel(draws, shape=20_000, seed=3)()
    for column, expected in zip(values.T, [range(-2, 3), range(1, 7), (1, 5, 9), (0, 1)], strict=True):
        found, counts = np.unique(column, return_counts=True)
        assert found.tolist() == list(expected) and stats.chisquare(counts).pvalue > 1e-3
    large = cpu.kernel(lambda: np.random.randint(2**62), shape=999, seed=3, precision="double")()
    assert large.max() > 2**61 and len(np.unique(large % 8)) == 8


def test_a_draw_refuses_what_numpy_does(cpu):
    with pytest.raises(KernelValueError, match="`scale` of this draw is negative"):
        cpu.kernel(lambda s: np.random.normal(0, s), shape=1)(-1.0)
    with pytest.raises(KernelValueError, match="empty"):
        cpu.kernel(lambda n: np.random.randint(n), shape=1)(0)


@pytest.mark.parametrize(("precision", "rtol"), [("single", 1e-5), ("double", 1e-13)])
def test_special_functions_are_scipys(cpu, precision, rtol):
    x = np.float32(
        [-math.inf, -25.5, -4.5, -0.75, 0, 1e-6, 0.4, 0.5, 0.5001, 0.9, 1, 7, 30, math.inf, math.nan]
    )
    for name in FOREIGN["scipy.special"]:
        function = getattr(special, name)
        args = [x, x[::-1].copy()] if function.nin == 2 else [x[1:] if "gamma" in name else x]
        kernel = cpu.kernel(
            lambda f, *, a, b=None: f(a[thread.x]) if b is None else f(a[thread.x], b[thread.x])
        )
        got = kernel.set_precision(precision)(function, **dict(zip("ab", args, strict=False)))
        expected = function(*[arg.astype(float) for arg in args])
        np.testing.assert_allclose(got, expected, rtol, 1e-37, err_msg=name)


def test_limits_of_types_are_literals(cpu):
    def limits():
        info = np.iinfo(np.int16)
        return (
            info.min,
            info.max,
            np.finfo("float16").max,
            np.finfo(float).nmant + np.finfo(np.float32).eps * 2**23,
        )

    assert cpu.kernel(limits, shape=1)().tolist() == [[-32768, 32767, 65504, 53]]


def test_a_product_reads_its_lists_first_and_its_variables_outlive_it(cpu):
    def loop(n):
        xs, total = [1, 2, 3], 0
        for x, k in itertools.product(xs, range(n)):
            xs[2] = 100
            total += x * k
        return total, x, k

    assert cpu.kernel(loop, shape=1)(3).tolist() == [list(loop(3))]


def test_prange_is_range(cpu):
    numba = pytest.importorskip("numba")
    assert cpu.kernel(lambda: sum(k for k in numba.prange(1, thread.x)), shape=5)().tolist() == [
        0,
        0,
        1,
        3,
        6,
    ]


def test_sample_keeps_whole_coordinates_exact_and_passes_nan_on(cpu):
    a, where = np.float32([1, math.inf, math.nan, 4]), np.float32([0, 1, 3, -math.inf, 1e30, math.nan])
    kernel = cpu.kernel(lambda a, where: sample(a, where[thread.x]), bounds="clamp")
    np.testing.assert_array_equal(kernel(a, where), [1, math.inf, 4, 1, 4, math.nan])
    assert kernel([1j, 3], [0.5]).tolist() == [1.5 + 0.5j]
    with pytest.raises(KernelOverflowError, match="too far"):
        kernel.set_bounds("wrap")(a, where)


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("function", "hint"),
    [
        (lambda a: RNG.normal(), r"write `np.random.normal\(...\)`.*`seed`"),
        (lambda a: RNG.integers(3), "np.random.randint"),
        (lambda a: np.random.default_rng(1), "`seed`"),
        (lambda a: np.random.gamma(2.0), "pass them as an array"),
        (lambda a: np.random.normal(mean=1), r"\(loc, scale, size\)"),
        (lambda a: special.expit(a[0] * 1j), "needs a real number"),
        (lambda a: clamp(a[0] * 1j, 0, 1), "needs a real number"),
        (lambda a: special.j0(1.0), "call it outside"),
        (lambda a: np.finfo(np.int32).eps, "needs a float dtype"),
        (lambda a: sample(a, thread.xy), r"sample\(a, p.y, p.x\)"),
        (lambda a: sample(a, 1, 2, 3), "takes 1 to 2 coordinates, not 3"),
        (lambda a: a[thread.xy], r"a\[p.y, p.x\]"),
        (lambda a: a[ivec2(1, 2) + 1], r"a\[p.y, p.x\]"),
        (lambda a: cuda.grid(1), "`thread.x`"),  # noqa: F821
    ],
)
def test_a_refusal_leads_to_the_right_program(cpu, function, hint):
    with pytest.raises(CompileError, match=hint):
        cpu.kernel(function)(GRID)


@pytest.mark.parametrize(("name", "call"), [("numba.cuda", "grid"), ("taichi", "ndrange"), ("warp", "tid")])
def test_other_libraries_places_are_sent_to_thread(cpu, monkeypatch, name, call):
    module = types.ModuleType(name)
    setattr(module, call, lambda *args: 0)
    monkeypatch.setitem(sys.modules, name, module)
    for source, given in [(f"lambda m: m.{call}(1)", module), ("lambda f: f(1)", getattr(module, call))]:
        with pytest.raises(CompileError, match=r"`thread\.x`"):
            cpu.kernel(source, shape=1)(given)


def test_an_index_past_the_end_suggests_a_shape(cpu):
    for precision in ("single", "double"):
        with pytest.raises(IndexError, match="Hint: if the output should be shorter.*`shape=`"):
            cpu.kernel(lambda indptr: indptr[thread.x + 1] - indptr[thread.x], precision=precision)([0, 2, 5])


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ("mirror", 'is "reflect" here'),
        ((), "1 to 6 rules"),
        (("wrap", 1), "not 1"),
        (("wrap",), "`a` has 2 axes, but `bounds` has 1 rule"),
        (("wrap",) * 3, "no array has more than 2 axes"),
        ({"b": "wrap"}, r"names `b`, which is no parameter \(it has `a`\)"),
        ({"a": ("wrap",) * 3}, "`a` has 2 axes, but `bounds` has 3 rules"),
        ({"a": "warp"}, r"bounds\['a'\]` is one of"),
    ],
)
def test_wrong_bounds_are_named(cpu, bounds, message):
    with pytest.raises((ArgumentError, KernelValueError), match=message):
        cpu.kernel(lambda a: a[thread.index], bounds=bounds)(GRID)


def test_a_negative_literal_goes_by_the_rule_of_its_axis(cpu):
    assert cpu.kernel(lambda a: a[-1, 7], bounds=("wrap", "reflect"), shape=1)(GRID).tolist() == [GRID[-1, 3]]
    with pytest.raises(CompileError, match='under bounds="reflect", a negative index'):
        cpu.kernel(lambda a: a[0][-1], bounds={"a": ("wrap", "reflect")}, shape=1)(GRID)


def test_an_imported_draw_survives_pickling(cpu):
    uniform, gauss, plain = np.random.uniform, random.gauss, random.random
    kernel = cpu.kernel(lambda: uniform(3, 3) + gauss(4, 0) + int(plain()), shape=1)
    assert pickle.loads(pickle.dumps(kernel))().tolist() == [7]


def test_a_string_is_sought_in_a_list_or_a_set_and_equals_no_number(cpu):
    names = ["a", "b"]
    kernel = cpu.kernel(lambda s: (s in names, s in {"b", "c"}, s != "auto"), shape=1)
    for given in ("a", "c", "auto", 3):
        assert kernel(given).tolist() == [[given in names, given in {"b", "c"}, given != "auto"]]
    names[0] = "c"
    assert kernel("c").all()
