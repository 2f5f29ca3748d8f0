"""Functions, dicts and other objects as values: bound, wrapped, picked by an index, and where paths meet."""

import math
import operator
import pickle
from collections import namedtuple
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpukern import ArgumentError, CompileError, KernelIndexError, thread, vec2, vec3

TABLE = np.float32([3, 1, 4, 1, 5, 9])
DEFAULTS = {"gain": 2.5, "offset": (1, 2), "inner": {"n": 3}}
LOUD = {"offset": (5, 6), "gain": 10.0, "inner": {"n": 4}}
LISTS = {"few": [1.0, 2.0], "many": [5, 4, 3, 2, 1]}
FLAT = {"low": 1.5, "high": 7}


def affine(x, scale=1, *, shift=0):
    return x * scale + shift


def double(x):
    return 2 * x


def looked_up(table, i):
    return table[i]


def counted(n):
    counts = [0] * 3
    for k in range(n):
        counts[k % 3] += k
    return counts[n % 3]


@dataclass
class Body:
    y: float
    x: float

    def moment(self, by):
        return self.x * by - self.y


Rule = namedtuple("Rule", "apply weight")
TRIPLE = partial(affine, scale=3)
NESTED = partial(partial(affine, shift=0.5), scale=4)
FROM_TABLE = partial(looked_up, TABLE)
FUNCTIONS = [double, math.sin, TRIPLE, lambda x: x - 7, counted, Body(1, 2).moment]
OPERATORS = (operator.add, operator.sub, operator.mul, operator.lt, max, operator.truediv)
BODIES = [Body(y=k, x=10.0 - k) for k in range(6)]
SPACES = tuple(SimpleNamespace(w=k, r=-k) for k in range(6))
RULES = [Rule(double, 0.5), Rule(abs, 3.0)]
ROWS = [{"n": k, "f": f} for k, f in enumerate(FUNCTIONS)]


def branched(i):
    if i < 2:
        f = double
    elif i < 4:
        f = lambda x: x + i
    else:
        f = FUNCTIONS[i]
    return f(5)


def carried(i):
    f, total = double, 0.0
    for k in range(i):
        total += f(k + 1)
        f = FUNCTIONS[k] if k % 2 else partial(affine, shift=3)
    return total + f(2)


def chosen(i):
    if i % 2:
        return double
    return FUNCTIONS[i]


def nearest(i):
    best = BODIES[0]
    for k in range(6):
        if abs(BODIES[k].y - i) < abs(best.y - i):
            best = BODIES[k]
    return best.x


def filled(i):
    def first(xs):
        xs[0] = i

    def second(xs):
        xs[1] = 2 * i

    xs = [7, 8]
    (first, second)[i % 2](xs)
    return xs[0] * 100 + xs[1]


def settings_in_a_loop(i):
    settings = DEFAULTS
    for k in range(i):
        settings = {"gain": settings["gain"] + k, "offset": vec2(k, 1), "inner": {"n": k}}
    return settings["gain"] + settings["offset"][0] + settings["inner"]["n"]


def settings_returned(i):
    if i == 1:
        return DEFAULTS
    if i == 2:
        return LOUD
    if i == 3:
        return {"gain": i, "offset": (i, i), "inner": LOUD["inner"]}
    return DEFAULTS if i % 2 else LOUD


def walked(i):
    p = (0, 1)
    for k in range(i):
        p = vec2(p[1], p[0] + k)
    return p[0] * 10 + p[1]


def point(i):
    if i > 3:
        return vec3(i)
    if i > 1:
        return 1, 2.5, i
    return vec3(0, 1, 2)


CASES = {
    "partial": lambda i: TRIPLE(i) + TRIPLE(i, scale=5, shift=1),
    "nested partial": lambda i: NESTED(i),
    "partial with an array": lambda i: FROM_TABLE(i),
    "partial made in the kernel": lambda i: partial(affine, i + 1, shift=i)(3) + partial(max, 2)(i),
    "partial as a key": lambda i: max(range(i + 1), key=FROM_TABLE),
    "literal index": lambda i: FUNCTIONS[0](i) + FUNCTIONS[-3](i),
    "varying index": lambda i: FUNCTIONS[i](i + 1) + FUNCTIONS[-1 - i](4),
    "operators": lambda i: OPERATORS[i](i + 1, 4) + operator.neg(i),
    "local table": lambda i: [double, lambda x: x * i, partial(affine, shift=i * 2)][i % 3](5),
    "closures": lambda i: [lambda x, k=k: x * k for k in range(6)][i](3),
    "grid": lambda i: [[double, abs], [TRIPLE, NESTED]][i % 2][i // 3](-i),
    "iterated": lambda i: sum(f(i) for f in FUNCTIONS) + len(FUNCTIONS),
    "only the one picked runs": lambda i: (lambda k: 6 // k, double)[i == 0](i),
    "in named tuples": lambda i: RULES[i % 2].apply(-i) * RULES[i % 2].weight,
    "in dicts": lambda i: ROWS[i]["f"](ROWS[i]["n"]),
    "branched": branched,
    "carried": carried,
    "returned": lambda i: chosen(i)(3),
    "writing a list": filled,
    "objects": lambda i: BODIES[i].x * 10 + BODIES[i].moment(2),
    "namespaces": lambda i: SPACES[i].w * 10 + SPACES[i].r,
    "carried object": nearest,
    "dict or captured dict": lambda i: (FLAT if i % 2 else {"high": i, "low": 0})["high"],
    "two captured dicts": lambda i: (DEFAULTS if i % 2 else LOUD)["offset"][1],
    "dict in a loop": settings_in_a_loop,
    "dicts returned": lambda i: settings_returned(i)["gain"] + settings_returned(i)["inner"]["n"],
    "short list in a dict": lambda i: (LISTS if i % 2 else {"few": [i, 0.5], "many": [i] * 5})["few"][i // 3],
    "long list in a dict": lambda i: (LISTS if i % 2 else {"few": [i, 0.5], "many": [i] * 5})["many"][i - 1],
    "dict unpacked": lambda i: {**FLAT, "low": i}["high"] + len(FLAT),
    "tuple or vector": lambda i: (vec2(i, 2) if i % 2 else (3, 4))[0],
    "tuple in a loop": walked,
    "tuples returned": lambda i: point(i)[1] + point(i)[2],
}


@pytest.mark.parametrize("case", CASES)
def test_as_in_plain_python(gpu, case):
    function = CASES[case]
    result = gpu.kernel(lambda: function(thread.x), shape=6)()
    assert_allclose(result, [function(i) for i in range(6)], rtol=1e-5)


def test_a_kernel_returns_a_captured_dict_on_one_path(gpu):
    result = gpu.kernel(lambda: FLAT if thread.x else {"high": 0, "low": 0.5}, shape=2)()
    assert {key: values.tolist() for key, values in result.items()} == {"low": [0.5, 1.5], "high": [0, 7]}


def test_each_call_sees_the_present_functions_and_arguments(gpu):
    apply = gpu.kernel(lambda fs, k: fs[k](3), shape=1)
    for fs in ([double, TRIPLE], [double, partial(affine, scale=5)], [abs, partial(affine, 2, shift=1)]):
        for k in (0, 1):
            assert apply(fs, k).tolist() == [fs[k](3)]
    keywords = gpu.kernel(lambda f: f(3), shape=1)
    for f in (partial(affine), partial(affine, scale=2), partial(affine, shift=2), partial(affine, 5)):
        assert keywords(f).tolist() == [f(3)]


def test_the_index_of_a_function_is_checked(gpu):
    with pytest.raises(KernelIndexError):
        gpu.kernel(lambda: FUNCTIONS[thread.x](1), shape=7)()


def test_the_array_of_a_partial_follows_the_bounds_setting(gpu):
    assert gpu.kernel(lambda: FROM_TABLE(thread.x + 5), shape=2, bounds="wrap")().tolist() == [9, 3]


def test_a_table_of_functions_pickles(gpu):
    k = pickle.loads(pickle.dumps(gpu.kernel(lambda: FUNCTIONS[thread.x](2), shape=6)))
    assert_allclose(k(), [f(2) for f in FUNCTIONS], rtol=1e-5)


def test_a_function_that_holds_a_value_cannot_leave_its_branch(gpu):
    k = gpu.kernel(lambda a: (partial(affine, a[thread.x]) if thread.x else double)(2))
    with pytest.raises(CompileError, match="computed inside a branch"):
        k(TABLE)


def test_helpers_that_numba_compiles(gpu):
    numba = pytest.importorskip("numba")
    twice, typed = numba.njit(double), numba.njit("int64(int64)")(double)
    each = numba.vectorize(double)

    @numba.njit(parallel=True)
    def total(a, n=4):
        result = 0.0
        for k in numba.prange(n):
            result += twice(a[k])
        return result

    k = gpu.kernel(lambda a: total(a) + (twice, typed, each)[thread.x](thread.x) + twice.py_func(1), shape=3)
    assert k(TABLE).tolist() == [2 * TABLE[:4].sum() + 2 * i + 2 for i in range(3)]
    with pytest.raises(CompileError, match="signature of `typed` converts"):
        gpu.kernel(lambda a: typed(a[thread.x]))(TABLE)


def test_a_kernel_map_takes_partials_and_what_numba_compiles(gpu):
    twice, thrice = pytest.importorskip("numba").njit(double), partial(operator.mul, 3)
    k = gpu.create_kernel_map({"two": twice, "six": thrice}, lambda a: thrice(twice(a[thread.x])) + 1)
    assert {key: values.tolist() for key, values in k([5]).items()} == {
        "result": [31],
        "two": [10],
        "six": [30],
    }
    assert list(gpu.create_kernel_map([twice], lambda a: twice(a[thread.x]))([5])) == ["result", "double"]
    with pytest.raises(ArgumentError, match="has no name"):
        gpu.create_kernel_map([thrice], lambda a: thrice(a[thread.x]))
