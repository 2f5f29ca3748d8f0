"""Loops that only serve to shorten compiling must not use up an old llvmpipe's 65,535 passes."""

from types import SimpleNamespace

import numpy as np
import pytest

import gpukern
from gpukern import thread

pytestmark = pytest.mark.lengthy

DATA = np.random.default_rng(0).integers(0, 9, 64)


def in_python(function, monkeypatch, *args):
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "thread", place := SimpleNamespace())
        return [function(DATA.tolist(), *args) for place.x in range(8)]


def fills_a_list(a, n):
    s = 0
    for i in range(n):
        u = [0] * 34
        u[(a[i % 64] + thread.x) % 34] = i
        s += u[a[3]]
    return s


def fills_a_long_list(a, n):
    s = i = 0
    while i < n:
        u = [3] * 100 + [i]
        u[(a[i % 64] + thread.x) % 101] = i
        s += u[a[3]] + u[100 - i % 7]
        i += 1
    return s


def scramble(x):
    for k in (3, 5, 7):
        x = (x * k + 1) % 101
    return x


def has_a_heavy_comprehension(a, n):
    s = thread.x
    for i in range(n):
        h = [scramble(scramble(s + j) + a[i % 64]) for j in range(33)]
        s = h[s % 20] + h[3]
    return s


def leaves_a_tuple_early(a, n):
    s = thread.x
    for i in range(n):
        for j in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16):
            s = scramble(s + j + a[i % 64])
            if s < 5:
                break
        s += j
    return s


def has_a_heavy_short_loop(a, n):
    s = thread.x
    for i in range(n):
        for j in range(32):
            s = scramble(scramble(s + j) + a[i % 64])
    return s


def copies_a_row(a, n):
    prev, cur = [a[0]] * 33, [a[1]] * 33
    for i in range(n):
        cur[(a[i % 64] + thread.x) % 33] = (prev[i % 33] + i) % 1000
        prev[i % 7] = a[2]
        prev = cur.copy()
    return sum(prev)


def copies_a_long_row(a, n):
    prev, cur = [a[0]] * 132, [a[1]] * 132
    for i in range(n):
        cur[(a[i % 64] * 24 + thread.x) % 132] = (prev[i % 132] + i) % 1000
        prev[i % 7] = a[2]
        prev = cur.copy()
    return sum(prev)


def nests_deeply(a, n):
    s, one = thread.x, len(a) // 64
    for i in range(n):
        for _ in range(one):
            for _ in range(one):
                for _ in range(one):
                    for _ in range(one):
                        for _ in range(one):
                            for _ in range(one):
                                for _ in range(one):
                                    for _ in range(one):
                                        s = (s * 3 + i) % 1001
    return s


@pytest.mark.parametrize(
    ("function", "n"),
    [
        (fills_a_list, 25_600),
        (fills_a_long_list, 600),
        (has_a_heavy_comprehension, 2500),
        (leaves_a_tuple_early, 10_000),
        (has_a_heavy_short_loop, 10_000),
        (copies_a_row, 5000),
        (copies_a_long_row, 500),
        (nests_deeply, 3800),
    ],
)
def test_only_the_kernels_own_long_loops_count(gl_gpu, function, n, monkeypatch):
    if not gl_gpu._engine.backend.optimisations.unroll:
        pytest.skip("with unrolling switched off, short loops count too")
    kernel = gl_gpu.kernel(function, shape=8)
    expected = in_python(function, monkeypatch, n)
    for _ in range(2):
        assert kernel(DATA, n).tolist() == expected


def test_a_pipelined_call_is_repeated_before_its_input_is_recycled(gl_gpu, monkeypatch):
    copy = gl_gpu.kernel(lambda a: a[thread.x], pipeline=True, immutable=True)
    result = gl_gpu.kernel(fills_a_long_list, shape=8, pipeline=True)(copy(DATA), 600)
    copy(DATA + 1)
    assert np.asarray(result).tolist() == in_python(fills_a_long_list, monkeypatch, 600)


def test_a_mistake_beyond_the_limit_is_reported_as_itself(gl_gpu):
    def reads_too_far(a, n):
        s = 0
        for i in range(n):
            u = [0] * 100
            u[a[i // 10] + thread.x] = i
            s += u[a[3]]
        return s

    with pytest.raises(gpukern.KernelIndexError):
        gl_gpu.kernel(reads_too_far, shape=8)(DATA, 700)
