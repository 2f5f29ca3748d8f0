"""Times the first result of kernels that are hard on a compiler, each in a fresh process with a cold cache.

python bench/compiles.py [--mode cpu] [NAME[:SIZE] ...]
"""

from __future__ import annotations

import argparse
import linecache
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

import gpukern

COUNT = 18  # elements along each axis of a result
PATIENCE = 60  # seconds


@dataclass(frozen=True)
class Case:
    """A kernel `f` of any size. It can read that size as `N`, which is written into its source."""

    source: str | Callable[[int], str]
    size: int
    shapes: Callable[[int], list[tuple[int, ...]]]  # of the arguments
    bounds: str = "raise"
    rank: int = 1
    integers: bool = False

    def function(self, size: int, thread: Any) -> Callable[..., Any]:
        text = self.source.replace("N", str(size)) if isinstance(self.source, str) else self.source(size)
        name = f"<compiles {hash(text)}>"
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
        w1, w2 = np.random.default_rng(1).uniform(-1, 1, (2, size, size)).astype(np.float32)
        namespace = {"thread": thread, "math": math, "W1": w1, "W2": w2, "L1": w1.tolist(), "L2": w2.tolist()}
        exec(compile(text, name, "exec"), namespace)
        function: Callable[..., Any] = namespace["f"]
        return function

    def kernel(self, gpu: gpukern.GPU, size: int) -> Any:
        settings: dict[str, Any] = {"shape": (COUNT,) * self.rank, "bounds": self.bounds}
        return gpu.kernel(self.function(size, gpukern.thread), **settings)

    def inputs(self, size: int) -> list[np.ndarray]:
        rng = np.random.default_rng(0)
        if self.integers:
            return [rng.integers(0, 4, shape, np.int32) for shape in self.shapes(size)]
        return [rng.uniform(-1, 1, shape).astype(np.float32) for shape in self.shapes(size)]

    def expected(self, size: int) -> np.ndarray:
        """What the same source gives as plain Python."""
        thread, result = SimpleNamespace(), np.empty((COUNT,) * self.rank)
        function = self.function(size, thread)
        inputs = [_extended(array.tolist(), self.bounds) for array in self.inputs(size)]
        for index in np.ndindex(result.shape):
            thread.y, thread.x = (0, *index)[-2:]
            result[index] = function(*inputs)
        return result


def _extended(values: Any, bounds: str) -> Any:
    """Nested lists that treat an index past either end as `bounds` says."""

    class Extended(list[Any]):
        def __getitem__(self, k: Any) -> Any:
            return super().__getitem__(k % len(self) if bounds == "wrap" else min(max(k, 0), len(self) - 1))

    if bounds == "raise" or not isinstance(values, list):
        return values
    return Extended(_extended(value, bounds) for value in values)


INSERTION = """
def f(a):
    v = [a[thread.x][k] for k in range(N)]
    for i in range(1, N):
        key = v[i]
        j = i - 1
        while j >= 0 and v[j] > key:
            v[j + 1] = v[j]
            j -= 1
        v[j + 1] = key
    return v[N // 2] + v[thread.x % N]
"""
INSERTION_BY_SWAPS = """
def f(a):
    v = [a[thread.x][k] for k in range(N)]
    for i in range(1, N):
        for j in range(i, 0, -1):
            if v[j - 1] <= v[j]:
                break
            v[j - 1], v[j] = v[j], v[j - 1]
    return v[N // 2]
"""
BUBBLE = """
def f(a):
    v = [a[thread.x][k] for k in range(N)]
    for i in range(N):
        for j in range(N - 1 - i):
            if v[j] > v[j + 1]:
                v[j], v[j + 1] = v[j + 1], v[j]
    return v[N // 2]
"""
SELECTION = """
def f(a):
    v = [0.0] * N
    for k in range(N):
        v[k] = a[thread.x][k]
    for i in range(N):
        least = i
        for j in range(i + 1, N):
            if v[j] < v[least]:
                least = j
        v[i], v[least] = v[least], v[i]
    return v[N // 2]
"""
MEDIAN = """
def f(a):
    v = [0.0] * (N * N)
    for i in range(N):
        for j in range(N):
            v[i * N + j] = a[thread.y + i - N // 2][thread.x + j - N // 2]
    for i in range(N * N):
        for j in range(N * N - 1 - i):
            if v[j] > v[j + 1]:
                v[j], v[j + 1] = v[j + 1], v[j]
    return v[N * N // 2]
"""
MEDIAN_SORTED = """
def f(a):
    v = [a[thread.y + i - N // 2][thread.x + j - N // 2] for i in range(N) for j in range(N)]
    return sorted(v)[N * N // 2]
"""
NEIGHBOUR_CELLS = """
def f(p):
    total = 0.0
    for a in (-1, 0, 1):
        for b in (-1, 0, 1):
            for c in (-1, 0, 1):
                for k in range(len(p)):
                    dx = p[k][0] + a - p[thread.x][0]
                    dy = p[k][1] + b - p[thread.x][1]
                    dz = p[k][2] + c - p[thread.x][2]
                    r2 = dx * dx + dy * dy + dz * dz
                    if r2 < 1.5:
                        total += math.exp(-r2)
    return total
"""
DENSE_LOOPS = """
def f(x, w1, w2):
    hidden = [0.0] * N
    for i in range(N):
        s = 0.0
        for j in range(N):
            s += w1[i][j] * x[thread.x][j]
        hidden[i] = max(s, 0.0)
    out = [0.0] * N
    for i in range(N):
        for j in range(N):
            out[i] += w2[i][j] * hidden[j]
    return max(out)
"""
DENSE_SUMS = """
def f(x, w1, w2):
    hidden = [math.tanh(sum(w1[i][j] * x[thread.x][j] for j in range(N))) for i in range(N)]
    out = [sum(w2[i][j] * hidden[j] for j in range(N)) for i in range(N)]
    return max(out)
"""
DENSE_ZIP = """
def layer(weights, v):
    return [max(0.0, sum(w * u for w, u in zip(row, v))) for row in weights]

def f(x):
    v = [x[thread.x][j] for j in range(N)]
    return sum(layer(W2, layer(W1, v)))
"""
DENSE_THREE = """
def layer(w, v):
    return [math.tanh(sum([w[i][j] * v[j] for j in range(N)])) for i in range(N)]

def f(x):
    v = [x[thread.x][j] for j in range(N)]
    return sum(layer(W1, layer(W2, layer(W1, v))))
"""
DENSE_IN_PLACE = """
def f(x, w1, w2):
    hidden, out = [0.0] * N, [0.0] * N
    for i in range(N):
        for j in range(N):
            hidden[i] += w1[i][j] * x[thread.x][j]
    for i in range(N):
        for j in range(N):
            out[i] += w2[i][j] * hidden[j]
    return max(out)
"""
SWAPS = """
def f(a):
    u, v, s = [1] * N, [2] * N, thread.x
    if a[thread.x] % 3 == 0:
        u, v = v, u
    for i in range(len(a)):
        if (u[i % N] + a[i]) % 3 == 0:
            u, v = v, u
        s += u[s % N]
    return s + sum(u) * 3 + sum(v)
"""
DILATION = """
def f(a):
    return max([a[thread.y + i - N // 2][thread.x + j - N // 2] for i in range(N) for j in range(N)])
"""
EDIT_DISTANCE = """
def f(a, b):
    prev = [j for j in range(N + 1)]
    cur = [0] * (N + 1)
    for i in range(1, N + 1):
        cur[0] = i
        for j in range(1, N + 1):
            cost = 0 if a[thread.x][i - 1] == b[thread.x][j - 1] else 1
            cur[j] = min(prev[j] + 1, cur[j - 1] + 1, prev[j - 1] + cost)
        prev = cur.copy()
    return prev[N]
"""
CONVOLUTION = """
def f(a, w):
    total = 0.0
    for i in range(N):
        for j in range(N):
            total += a[thread.y + i - N // 2][thread.x + j - N // 2] * w[i][j]
    return total
"""
BOX = """
def f(a):
    total = 0.0
    for i in range(-(N // 2), N // 2 + 1):
        for j in range(-(N // 2), N // 2 + 1):
            total += a[thread.y + i][thread.x + j]
    return total
"""
SCATTERED = """
def f(a):
    return sum(a[thread.x + i][thread.y + j] for i in range(N) for j in range(N))
"""
ELIMINATION = """
def f(a):
    m = [[a[thread.x][i][j] for j in range(N + 1)] for i in range(N)]
    for c in range(N):
        p = c
        for r in range(c + 1, N):
            if abs(m[r][c]) > abs(m[p][c]):
                p = r
        for j in range(N + 1):
            m[c][j], m[p][j] = m[p][j], m[c][j]
        for r in range(c + 1, N):
            ratio = m[r][c] / m[c][c]
            for j in range(c, N + 1):
                m[r][j] -= ratio * m[c][j]
    x = [0.0] * N
    for i in range(N - 1, -1, -1):
        s = m[i][N]
        for j in range(i + 1, N):
            s -= m[i][j] * x[j]
        x[i] = s / m[i][i]
    return x[0]
"""
MATRIX_POWER = """
def f(a):
    m = [[a[thread.x][i][j] for j in range(N)] for i in range(N)]
    p = [[sum(m[i][k] * m[k][j] for k in range(N)) for j in range(N)] for i in range(N)]
    return sum(p[i][k] * m[k][i] for i in range(N) for k in range(N))
"""
HEAP_SORT = """
def sift(v, root, end):
    while 2 * root + 1 < end:
        child = 2 * root + 1
        if child + 1 < end and v[child] < v[child + 1]:
            child += 1
        if v[root] >= v[child]:
            return
        v[root], v[child] = v[child], v[root]
        root = child

def f(a):
    v = [a[thread.x][k] for k in range(N)]
    for start in range(N // 2 - 1, -1, -1):
        sift(v, start, N)
    for end in range(N - 1, 0, -1):
        v[0], v[end] = v[end], v[0]
        sift(v, 0, end)
    return v[N // 3]
"""
WHOLE_TABLE = """
def f(a, b):
    d = [[0] * (N + 1) for _ in range(N + 1)]
    for i in range(1, N + 1):
        for j in range(1, N + 1):
            if a[thread.x][i - 1] == b[thread.x][j - 1]:
                d[i][j] = d[i - 1][j - 1] + 1
            else:
                d[i][j] = max(d[i - 1][j], d[i][j - 1])
    return d[N][N]
"""
KNAPSACK = """
def f(a, b):
    best = [0] * (N + 1)
    for k in range(N):
        w = a[thread.x][k] + 1
        for room in range(N, -1, -1):
            if room >= w:
                best[room] = max(best[room], best[room - w] + b[thread.x][k])
    return best[N]
"""
CHOLESKY = """
def f(a):
    low = [[0.0] * N for _ in range(N)]
    for i in range(N):
        for j in range(i + 1):
            s = a[thread.x][i][j] - sum(low[i][k] * low[j][k] for k in range(j))
            low[i][j] = math.sqrt(s + 2 * N) if i == j else s / low[j][j]
    return sum(low[N - 1])
"""
ROOTS = """
def root(x):
    r = 2.0
    while abs(r * r - x) > 1e-5 * x:
        r = (r + x / r) / 2
    return r

def f(a):
    v = [root(a[thread.x][k] + 2) for k in range(N)]
    for shift in (1, 2, 3, 4):
        v = [root(u + shift) for u in v]
    return sum(v)
"""
WAVES = """
def wave(x, k):
    return math.sin(x * k) * math.exp(-x * x) + math.atan2(x, k + 1) + (x * k) % 0.7 + abs(x) ** 1.3

def f(a):
    return sum(wave(a[thread.x] + i / 8, j) for i in range(N) for j in range(N))
"""


def _lines(*lines: str) -> str:
    return "\n    ".join(["def f(a):", "x = a[thread.x]", *lines]) + "\n"


def elifs(size: int) -> str:
    arms = [f"elif x < {2 * k / size - 1:.5f}: y = x * {k} + {k % 7}" for k in range(1, size)]
    return _lines("if x < -1: y = 0.0", *arms, "else: y = 1.0", "return y")


def elifs_with_work(size: int) -> str:
    arms = [f"elif x < {2 * k / size - 1:.5f}: y = math.sin(x * {k}) + a[{k % 7}]" for k in range(1, size)]
    return _lines("if x < -1: y = 0.0", *arms, "else: y = 1.0", "return y")


def returns(size: int) -> str:
    return _lines(*[f"if x < {2 * k / size - 1:.5f}: return x * {k}" for k in range(size)], "return x")


def nested_loops(size: int) -> str:
    loops = [f"{' ' * k}for i{k} in range(2):" for k in range(size)]
    return _lines("s = 0.0", *loops, f"{' ' * size}s += x + i0 - i{size - 1}", "return s")


def nested_data_loops(size: int) -> str:
    loops = [f"{' ' * k}for i{k} in range(len(a) // {COUNT // 2 if k < 4 else COUNT}):" for k in range(size)]
    return _lines("s = 0.0", *loops, f"{' ' * size}s += x + a[i{size - 1}]", "return s")


def nested_tuples(size: int) -> str:
    loops = [f"{' ' * k}for i{k} in (-1, 0, 1):" for k in range(size)]
    offset = " + ".join(f"i{k}" for k in range(size))
    return _lines("s = 0.0", *loops, f"{' ' * size}s += a[(thread.x + {offset}) % len(a)] * x", "return s")


def loops_in_a_row(size: int) -> str:
    return _lines(*[f"for k in range(len(a)): x = x * 0.5 + a[k] * {k}" for k in range(size)], "return x")


def straight(size: int) -> str:
    return _lines("y = x", *[f"y = y * 0.5 + x * {k}" for k in range(size)], "return y")


def helpers(size: int) -> str:
    chain = [f"def g{k + 1}(x):\n    return g{k}(x * 0.9) + 1 if x > -0.9 else x\n" for k in range(size)]
    return "".join(["def g0(x):\n    return x\n", *chain, _lines(f"return g{size}(x)")])


def _row(size: int) -> list[tuple[int, ...]]:
    return [(COUNT,)]


def _rows(size: int) -> list[tuple[int, ...]]:
    return [(COUNT, size)]


def _image(size: int) -> list[tuple[int, ...]]:
    return [(COUNT, COUNT)]


def _filter(size: int) -> list[tuple[int, ...]]:
    return [(COUNT, COUNT), (size, size)]


def _layers(size: int) -> list[tuple[int, ...]]:
    return [(COUNT, size), (size, size), (size, size)]


def _systems(size: int) -> list[tuple[int, ...]]:
    return [(COUNT, size, size + 1)]


CASES = {
    "insertion": Case(INSERTION, 16, _rows),
    "insertion-by-swaps": Case(INSERTION_BY_SWAPS, 16, _rows),
    "bubble": Case(BUBBLE, 24, _rows),
    "selection": Case(SELECTION, 32, _rows),
    "heap-sort": Case(HEAP_SORT, 16, _rows),
    "median": Case(MEDIAN, 5, _image, "clamp", 2),
    "median-sorted": Case(MEDIAN_SORTED, 7, _image, "clamp", 2),
    "neighbour-cells": Case(NEIGHBOUR_CELLS, 20, lambda size: [(size, 3)]),
    "dense-loops": Case(DENSE_LOOPS, 32, _layers),
    "dense-sums": Case(DENSE_SUMS, 32, _layers),
    "dense-zip": Case(DENSE_ZIP, 32, _rows),
    "dense-lists": Case(DENSE_ZIP.replace("W", "L"), 32, _rows),
    "dense-three": Case(DENSE_THREE, 32, _rows),
    "dense-in-place": Case(DENSE_IN_PLACE, 32, _layers),
    "swaps": Case(SWAPS, 700, _row, integers=True),
    "dilation": Case(DILATION, 15, _image, "wrap", 2),
    "edit-distance": Case(EDIT_DISTANCE, 30, lambda size: _rows(size) * 2, integers=True),
    "whole-table": Case(WHOLE_TABLE, 12, lambda size: _rows(size) * 2, integers=True),
    "knapsack": Case(KNAPSACK, 24, lambda size: _rows(size) * 2, integers=True),
    "convolution-wrap": Case(CONVOLUTION, 15, _filter, "wrap", 2),
    "convolution-clamp": Case(CONVOLUTION, 21, _filter, "clamp", 2),
    "box-wrap": Case(BOX, 15, _image, "wrap", 2),
    "box-clamp": Case(BOX, 11, _image, "clamp", 2),
    "scattered": Case(SCATTERED, 9, _image, "wrap", 2),
    "elimination": Case(ELIMINATION, 5, _systems),
    "cholesky": Case(CHOLESKY, 6, _systems),
    "matrix-power": Case(MATRIX_POWER, 8, _systems),
    "elifs": Case(elifs, 190, _row),
    "elifs-with-work": Case(elifs_with_work, 190, _row),
    "returns": Case(returns, 190, _row),
    "nested-loops": Case(nested_loops, 17, _row, integers=True),
    "nested-data-loops": Case(nested_data_loops, 17, _row),
    "nested-tuples": Case(nested_tuples, 6, _row),
    "loops-in-a-row": Case(loops_in_a_row, 30, _row),
    "straight": Case(straight, 1000, _row),
    "roots": Case(ROOTS, 6, _rows),
    "waves": Case(WAVES, 6, _row),
    "helpers": Case(helpers, 30, _row),
}


def first_result(name: str, size: int, mode: str) -> str:
    case = CASES[name]
    inputs, gpu = case.inputs(size), gpukern.GPU(mode)  # type: ignore[arg-type]
    kernel = case.kernel(gpu, size)
    start, work = time.perf_counter(), time.process_time()
    result = kernel(*inputs)
    elapsed, work = time.perf_counter() - start, time.process_time() - work
    np.testing.assert_allclose(result, case.expected(size), rtol=1e-3, atol=1e-3)
    return f"{elapsed:.2f} | {work:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--mode", default="gpu", choices=["gpu", "cpu"])
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.child:
        print("| Kernel | Size | Seconds | Processor seconds |\n|---|--:|--:|--:|")
    for wanted in options.cases:
        name, _, digits = wanted.partition(":")
        size = int(digits or CASES[name].size)
        if options.child:
            print(first_result(name, size, options.mode))
            continue
        command = [sys.executable, __file__, "--child", "--mode", options.mode, wanted]
        cold = {**os.environ, "MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}
        try:
            times = subprocess.check_output(command, env=cold, text=True, timeout=PATIENCE).strip()
        except subprocess.TimeoutExpired:
            times = f"over {PATIENCE} | "
        print(f"| {name} | {size} | {times} |", flush=True)


if __name__ == "__main__":
    main()
