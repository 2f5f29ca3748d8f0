"""Local lists that change names, and lists whose size comes from an array."""

import random

import numpy as np
import pytest

from gpukern import GPU, CompileError, combine, thread

U, V = [3, 1, 4, 1, 5, 9], [1, 4, 2, 5, 9, 3, 3]


def swapped(u, v, i):
    prev, cur = list(range(len(u) + 1)), [0] * (len(u) + 1)
    for row in range(len(v) - i):
        cur[0] = row + 1
        for k in range(len(u)):
            cur[k + 1] = min(prev[k + 1] + 1, cur[k] + 1, prev[k] + (u[k] != v[row]))
        prev, cur = cur, prev
    return prev[-1] * 100 + cur[2]


def handed_on(u, v, i):
    prev = list(range(len(u) + 1))
    for row in range(len(v) - i):
        cur = [row + 1] * (len(u) + 1)
        for k in range(len(u)):
            cur[k + 1] = min(prev[k + 1] + 1, cur[k] + 1, prev[k] + (u[k] != v[row]))
        prev = cur
    return prev[-1]


def through_a_third_name(u, v, i):
    a, b = [1, 2, 3], [0.5, 0, 0]
    for k in range(i):
        b[k % 3] = a[k % 3] + b[0]
        spare = a
        a = b
        b = spare
    return a[0] + 10 * a[1] + 100 * b[0]


def rotated(u, v, i):
    a, b, c, n = [1, 0], [2, 0], [3, 0], 0
    while n < i:
        c[1] = a[0] + b[1] + n
        a, b, n, c = b, c, n + 1, a
        if a[1] > 2:
            break
    return a[1] * 100 + b[1] * 10 + c[0]


def grids(u, v, i):
    old, new = [[u[y + x] for x in range(3)] for y in range(2)], [[0] * 3 for _ in range(2)]
    for _ in range(i):
        for y in range(2):
            for x in range(3):
                new[y][x] = old[1 - y][x] + old[y][x - 1]
        old, new = new, old
    return old[1][2] - new[0][1]


def sometimes(u, v, i):
    a, b = list(u), sorted(u)
    a[0] = b[1] = i
    if i % 2:
        a, b = b, a
    a[2] = 7
    b, a = a, b
    return a[2] * 100 + b[1] * 10 + a[0]


def long_rows(u, v, i):
    prev, cur = [1] * 1000, [1] * 1000
    for _ in range(i):
        for k in range(1, 1000):
            cur[k] = (prev[k] + cur[k - 1]) % 1009
        prev, cur = cur, prev
    return prev[999]


@pytest.mark.parametrize(
    "function", [swapped, handed_on, through_a_third_name, rotated, grids, sometimes, long_rows]
)
def test_as_in_plain_python(gpu, function):
    result = gpu.kernel(lambda u, v: function(u, v, thread.x), shape=6)(U, V)
    assert result.tolist() == [function(U, V, i) for i in range(6)]


def test_each_length_gets_a_list_of_its_own_size(gpu):
    k = gpu.kernel(lambda u, v: swapped(u, v, thread.x), shape=1)
    last = gpu.kernel(lambda m: sum([m[0][x] for x in range(m.shape[1])]) + len([0] * len(m)), shape=1)
    doubled = gpu.kernel(lambda a: 2 * a[thread.x])
    for n in (5, 6, 2, 5):
        assert k(U[:n], V).tolist() == [swapped(U[:n], V, 0)]
        assert combine(lambda u: k(doubled(u), V))(U[:n]).tolist() == [swapped([2 * x for x in U[:n]], V, 0)]
        for rows in (1, 7):
            with gpu.upload(np.ones((rows, n))) as ones:
                assert last(ones).tolist() == [n + rows]


def test_an_array_too_long_for_a_list_is_refused(gpu):
    with pytest.raises(CompileError, match="at most 4,096"):
        gpu.kernel(lambda a: list(range(len(a)))[thread.x])(np.zeros(10**6, np.float32))


def _statements(rng, depth, in_loop):
    for _ in range(rng.randint(2, 4)):
        x, y, z = rng.sample("abc", 3)
        k = rng.randrange(2)
        simple = [
            f"{x}, {y} = {y}, {x}",
            f"{x}, {y} = {y}, {x}",
            f"{x}, {y}, {z} = {y}, {z}, {x}",
            f"{x} = {y}; {y} = [n, {k}]",
            f"{x} = {y}",
            f"t = {x}; {x} = {y}; {y} = t",
            f"{x} = {y}.copy()",
            f"{x} = same({y})",
            f"bump({x}, {y})",
            f"held = ({x}, 1)",
            "held[0][0] += 1",
            *[f"{x}[{k}] += {y}[{1 - k}] + 1"] * 5,
            *["if n == 2: break", "if n == 1: continue"] * in_loop,
        ]
        if depth and rng.random() < 0.4:
            head = rng.choice(["if n % 2:", "for _ in range(n):", f"for _ in {x}:"])
            yield head
            yield from ("    " + line for line in _statements(rng, depth - 1, in_loop or "for" in head))
        else:
            yield rng.choice(simple)


def test_any_mix_of_names_means_what_it_does_in_python_or_is_refused():
    gpu, rng, compiled = GPU(mode="cpu"), random.Random(0), 0
    for _ in range(150):
        lines = [
            "def same(p): return p",
            "def bump(p, q): p[0] += 1; q[1] += p[0]",
            "a, b, c, held = [1, 2], [3, 4], [5, 6], ([0, 0], 1)",
            *_statements(rng, 2, False),
            "a[0] += 1; b[0] += 2; c[0] += 3",
            "return a[0] + 3 * a[1], b[0] + 3 * b[1], c[0] + 3 * c[1], held[0][0]",
        ]
        body, namespace = "".join(f"    {line}\n" for line in lines), {}
        exec(f"def plain(n):\n{body}", namespace)
        try:
            result = gpu.kernel(f"def mixed():\n    n = thread.x\n{body}", shape=4)()
        except CompileError:
            continue
        compiled += 1
        assert result.tolist() == [list(namespace["plain"](n)) for n in range(4)], body
    assert compiled > 30
