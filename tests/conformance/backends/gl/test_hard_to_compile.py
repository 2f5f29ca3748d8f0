"""Kernels that are hard on a compiler: their values, and bounds on what a driver is given."""

import math
import random
import re
from itertools import accumulate
from types import SimpleNamespace

import numpy as np
import pytest

import gpukern
from bench.compiles import CASES, Case
from gpukern import thread, vec2

pytestmark = pytest.mark.lengthy

DATA = np.random.default_rng(0).uniform(0, 1, 40).astype(np.float32)
H, K = 6.626e-34, 1.381e-23


@pytest.fixture(autouse=True)
def _every_optimisation(monkeypatch):
    monkeypatch.delenv("GPUKERN_DISABLE", raising=False)


def main_of(name, size):
    case = CASES[name]
    return case.kernel(gpukern.GPU("cpu"), size).glsl(*case.inputs(size)).partition("void main()")[2]


def assert_as_in_python(gpu, function, monkeypatch):
    result = gpu.kernel(function, shape=6)(DATA)
    for x, value in enumerate(result):
        monkeypatch.setitem(globals(), "thread", SimpleNamespace(x=x))
        assert math.isclose(value, function(DATA.tolist()), rel_tol=1e-5)


def depth_of(text):
    return max(accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", text)))


@pytest.mark.parametrize("name", CASES)
def test_values(compiled_gpu, name):
    case = CASES[name]
    result = case.kernel(compiled_gpu, case.size)(*case.inputs(case.size))
    np.testing.assert_allclose(result, case.expected(case.size), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("insertion", 33),
        ("selection", 50),
        ("median", 7),
        ("dense-zip", 47),
        ("edit-distance", 40),
        ("elimination", 7),
        ("whole-table", 27),
    ],
)
def test_values_with_lists_too_long_for_registers(compiled_gpu, name, size):
    case = CASES[name]
    result = case.kernel(compiled_gpu, size)(*case.inputs(size))
    np.testing.assert_allclose(result, case.expected(size), rtol=1e-3, atol=1e-3)
    assert len(re.findall(r"list_\d+\[\d+\] = ", main_of(name, size))) < 16


def scribbles(a):
    v = [a[k % 7] + k for k in range(40)]
    v[3] = v[5] + v[39]
    v[thread.x] = v[3] * 2
    v[4] = 1.0
    if a[thread.x] > 0.5:
        v[4] = v[4] + v[1]
        v[20] = v[thread.x + 1]
    v[21] = v[20]
    v[21] += v[4]
    for k in range(thread.x):
        v[0] += v[21] + v[k]
        v[21] = 0.5
    return sum(v[k] * k for k in range(40)) + v[0]


def test_writes_to_a_long_list_keep_their_order(compiled_gpu, monkeypatch):
    assert_as_in_python(compiled_gpu, scribbles, monkeypatch)


@pytest.mark.parametrize("name", CASES)
def test_the_shader_is_small_and_shallow(name):
    text = main_of(name, CASES[name].size)
    assert text.count(";") < 3500
    assert text.count("texelFetch(") < 400
    assert text.count("for (") < (50 if name == "loops-in-a-row" else 20)
    assert depth_of(text) < 16


@pytest.mark.parametrize("name", ["insertion", "selection", "dense-sums", "dense-zip", "edit-distance"])
def test_longer_lists_add_no_loops(name):
    assert main_of(name, 200).count("for (") < 14


def test_no_more_than_five_loops_follow_each_other():
    runs = main_of("loops-in-a-row", 30).split("for (int once")
    assert max(run.count("for (int k_") for run in runs) == 5


def test_a_short_list_is_never_indexed_in_memory():
    assert not re.search(r"list_\d+\[\D", main_of("insertion", 16))


def test_a_sort_of_constant_indexes_is_written_out():
    assert "for (int j" not in main_of("median", 5)


def test_an_arm_far_down_a_chain_runs_only_for_its_own_elements(compiled_gpu):
    """Its loop, its write to a list and its check would each show if the other elements ran them."""
    arms = "".join(f"    elif k == {n}: v[{n % 2}] = {n}\n" for n in range(1, 100))
    source = f"""
def f(a):
    k, v = thread.x * 7, [0, 0]
    if k == 0: v[0] = -1
{arms}
    elif k == 105:
        while k != 100: k -= 1
        v[1] = k
    else:
        v[0] = 1000 // (k - 7)
    return v[0] + 1000 * v[1]
"""
    case = Case(lambda size: source, 1, lambda size: [(1,)])
    np.testing.assert_array_equal(case.kernel(compiled_gpu, 1)(*case.inputs(1)), case.expected(1))


@pytest.mark.parametrize("seed", range(4))
def test_a_deep_nest_of_every_kind_of_loop(compiled_gpu, seed):
    rng, head, tail = random.Random(seed), [], []
    for k in range(11):
        pad, count = "  " * (k + 1), "1 + (thread.x + s) % 2" if k % 3 == 0 else "len(a)"
        kinds = [f"for i{k} in range({count}):", f"for i{k} in a:", f"while w{k} < {count}:"]
        head += [
            f"{pad}w{k}, v{k} = 0, [s % 5, {k}] * {(1, 1, 20, 300)[seed] if k == 1 else 1}",
            pad + rng.choice(kinds),
            f"{pad} w{k} += 1; v{k}[s % 2] += w{k}; s = (s * 3 + v{k}[0]) % 1000",
            f"{pad} if s % 11 == {k}: {rng.choice(['break', 'continue', 's += 1'])}",
            f"{pad} if s % 13 or w{k} > 1:",
        ]
        tail.insert(0, f"{pad}s += v{k}[s % 2] * w{k}")
    source = "\n".join(["def f(a):", "  s = thread.x", *head, f"{pad}  s += a[0]", *tail, "  return s\n"])
    case = Case(lambda size: source, 1, lambda size: [(1,)], integers=True)
    np.testing.assert_array_equal(case.kernel(compiled_gpu, 1)(*case.inputs(1)), case.expected(1))


def total(a, weight):
    return sum(value * weight for value in a)


def sizes_a_list(a):
    return sum([total(a, sum([1] * n)) for n in range(1, 13)])


def counts_for_a_later_list(a):
    n, s = 0, 0.0
    for weight in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10):
        n, s = n + 1, s + total(a, weight)
    return s + sum([a[k] for k in range(n)])


def large_powers(a):
    return sum([total(a, 10**n * 1e-15) for n in range(16)])


def tiny_products(a):
    return sum(total(a, h * h / (K * K * K)) for h in (H, 2 * H, H, H, H, H, H, H, H, H))


def close_differences(a):
    times = (1.7e9 + 1, 1.7e9 + 2, 1.7e9, 1.7e9, 1.7e9, 1.7e9, 1.7e9, 1.7e9, 1.7e9, 1.7e9)
    return sum(total(a, t - 1.7e9) for t in times)


def grows_past_int32(a):
    scale, s = 1, 0.0
    for _ in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
        scale, s = scale * 100, s + total(a, scale * 1e-18)
    return s


def ints_and_floats(a):
    return sum(total(a, w - 16777216) for w in (16777217, 16777216.0) * 5)


def triangle(a):
    return sum([total(a, i - j) for i in range(10) for j in range(i)])


def filtered(a):
    return sum([total(a, i) for i in range(20) if i % 3])


def leaves_early(a):
    for weight in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10):
        if total(a, weight) > 30 * thread.x + 90:
            break
    else:
        return -1
    return weight


def rows_that_are_written(a):
    rows = [[total(a, i + j) for j in range(3)] for i in range(12)]
    rows[thread.x][1] = 0.0
    return sum(rows[0]) + sum(rows[2]) + rows[11][2]


def pairs_and_vectors(a):
    found = [(i, vec2(total(a, i), thread.x)) for i in range(12) for _ in range(2)]
    return found[5][0] + found[thread.x + 6][1].x + found[-1][1].y


def written_after_it_is_made(a):
    sums = [total(a, i) for i in range(12)]
    before = sums.copy()
    sums[thread.x] = 0.0
    return before[thread.x] + sums[2]


@pytest.mark.parametrize(
    "function",
    [
        *(sizes_a_list, counts_for_a_later_list, large_powers, tiny_products, close_differences),
        *(grows_past_int32, ints_and_floats, triangle, filtered, leaves_early, rows_that_are_written),
        *(pairs_and_vectors, written_after_it_is_made),
    ],
)
def test_heavy_copies_mean_the_same_whether_or_not_they_become_a_loop(compiled_gpu, function, monkeypatch):
    assert_as_in_python(compiled_gpu, function, monkeypatch)


def test_a_mistake_among_heavy_copies_is_reported(compiled_gpu):
    with pytest.raises(gpukern.CompileError, match="cannot be indexed"):
        compiled_gpu.kernel(lambda a: [total(a, i) for i in range(20)][1][0], shape=1)(DATA)
    with pytest.raises(IndexError):
        compiled_gpu.kernel(lambda a: [total(a, a[3 * i]) for i in range(20)][1], shape=1)(DATA)
