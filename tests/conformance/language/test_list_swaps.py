"""Long lists that change places, and runs of writes to one item. Plain Python gives the expected values."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

import gpukern
from gpukern import thread

pytestmark = pytest.mark.lengthy

DATA = np.random.default_rng(0).integers(0, 9, 64)


def two_rows(a):
    u, v = [1] * 256, [2] * 256
    for i in range(1000):
        u[(a[i % 64] + thread.x) % 256] += v[i % 9] % 7
        u, v = v, u
    return u[thread.x] + 1000 * v[5]


def through_a_third_name(a):
    u, v = [1] * 256, [2] * 256
    for i in range(1001):
        u[(a[i % 64] + thread.x) % 256] += v[i % 9] % 7
        spare = u
        u = v
        v = spare
    return u[thread.x] + 1000 * v[5]


def three_rows(a):
    u = [k + thread.x for k in range(40)]
    v = [a[k] for k in range(40)]
    if a[thread.x] > 3:
        u, v = v, u
    w = [u[0]] * 40
    for i in range(1000):
        w[a[i % 64]] = (u[i % 40] + v[3]) % 100
        if (i + thread.x) % 3:
            u, v, w = v, w, u
    return sum(u) + 2 * sum(v) + 3 * sum(w)


def never_written(a):
    u, v, s = [1] * 700, [2] * 699 + [5], thread.x
    for i in range(1000):
        if (u[i % 700] + a[s % 64]) % 3 == 0:
            u, v = v, u
        s += u[s % 700]
    return s + sum(u) * 3 + sum(v)


def grids_of_pairs(a):
    u = [[(0, 0.5)] * 6 for _ in range(6)]
    v = [[(1, 0.25)] * 6 for _ in range(6)]
    for i in range(1000):
        count, weight = v[i % 6][a[i % 64] % 6]
        u[thread.x % 6][i % 5] = count + 1, weight + 0.5
        u, v = v, u
    return u[1][2][0] + v[thread.x % 6][3][1]


def one_row_made_in_an_outer_loop(a):
    u = [1] * 100
    for k in range(3 + thread.x % 2):
        v = [k] * 99 + [a[k]]
        for i in range(301):
            v[a[i % 64]] = (u[99 - i % 100] + i) % 50
            u, v = v, u
    return sum(u)


SWAPPING = [
    two_rows,
    through_a_third_name,
    three_rows,
    never_written,
    grids_of_pairs,
    one_row_made_in_an_outer_loop,
]


def a_row_made_for_each_swap(a):
    u = [1] * 40
    for i in range(5 + thread.x):
        v = [i] * 40
        v[a[i]] += u[i]
        u, v = v, u
    return sum(u)


def never_written_and_with_a_second_name(a):
    u, v = [1] * 33, [2] * 33
    first = u
    for _ in range(thread.x):
        u, v = v, u
    return u[a[0]] + 10 * first[a[1]] + 100 * v[3]


def never_written_and_of_two_types(a):
    u, v = [1] * 33, [2.5] * 33
    for _ in range(thread.x):
        u, v = v, u
    return u[a[0]] + 10 * v[3]


def the_third_name_is_read_again(a):
    u, v, spare = [1, 2], [3, 4], [0, 0]
    for _ in range(thread.x):
        spare = u
        u = v
        v = spare
    return u[0] + 10 * v[1] + 100 * spare[0]


def writes_one_item_again_and_again(a):
    h, j, k = [1] * 8, a[thread.x] % 8, a[thread.x + 1] % 2
    for i in range(4):
        h[j] += a[i]
    h[j] += h[k]  # which may be the same item
    h[j] *= 2
    if thread.x % 2:
        h[k] += h[j]
    h[j] += 1
    h[0] += 5
    h[j] += h[j]
    for i in range(thread.x):
        h[j] += i
    h[j] -= 3
    return sum(h[i] * (i + 1) for i in range(8))


@pytest.mark.parametrize(
    "function",
    [
        *SWAPPING,
        *(a_row_made_for_each_swap, never_written_and_with_a_second_name, never_written_and_of_two_types),
        *(the_third_name_is_read_again, writes_one_item_again_and_again),
    ],
)
def test_values(gpu, function, monkeypatch):
    result = gpu.kernel(function, shape=9)(DATA)
    monkeypatch.setitem(globals(), "thread", place := SimpleNamespace())
    assert result.tolist() == [function(DATA.tolist()) for place.x in range(9)]


@pytest.mark.parametrize("function", SWAPPING)
@pytest.mark.parametrize("disabled", ["", "all"])
def test_a_swap_moves_no_items(function, disabled, monkeypatch):
    monkeypatch.setenv("GPUKERN_DISABLE", disabled)
    text = gpukern.GPU("cpu").kernel(function, shape=9).glsl(DATA).partition("void main()")[2]
    swaps = re.findall(r"// \w+, line \d+: u(?:, v|, v, w)? = v.*\n((?:(?!.*//).*\n)*)", text)
    if disabled:
        assert swaps and not any("for (" in swap for swap in swaps)
    else:
        assert not swaps  # optimised, it leaves no code at all
    assert text.count(";") < 600


def test_a_row_made_in_a_loop_is_not_carried_item_by_item():
    text = gpukern.GPU("cpu").kernel(a_row_made_for_each_swap, shape=9).glsl(DATA)
    assert len(re.findall(r"int u_\d+ = ", text)) < 5


def test_a_run_of_writes_to_one_item_makes_one(monkeypatch):
    def accumulates(a):
        h = [0] * 40
        for i in range(16):
            h[thread.x] += a[i]
        return h[a[0]]

    monkeypatch.delenv("GPUKERN_DISABLE", raising=False)
    text = gpukern.GPU("cpu").kernel(accumulates, shape=9).glsl(DATA)
    assert len(re.findall(r"list_\d+\[min.*\] = ", text)) <= 4  # once for each element of a texel
