"""Each workload in Numba: the kernel's own algorithm, in float32, with `prange` over the first axis.

The functions are plain here, and `compiled` makes a serial or a parallel one, or its twin in float64.
Nothing checks bounds.
"""

import math
from functools import cache
from types import FunctionType

import numpy as np
from numba import float32, float64, int32, njit, prange
from workloads import TAPS, WORD


def add_one(v, out):
    for x in prange(len(v)):
        out[x] = v[x] + float32(1)


def add_one_2d(a, out):
    for y in prange(a.shape[0]):
        for x in range(a.shape[1]):
            out[y, x] = a[y, x] + float32(1)


def axpb(a, out):
    for y in prange(a.shape[0]):
        for x in range(a.shape[1]):
            out[y, x] = a[y, x] * float32(0.5) + float32(1)


def wave(a, out):
    for y in prange(a.shape[0]):
        for x in range(a.shape[1]):
            v = a[y, x]
            out[y, x] = math.exp(-v * v) * math.sin(float32(3) * v) + math.log(float32(1) + v) * math.cos(v)


def heat(u, out):
    height, width = u.shape
    for y in prange(height):
        above, row, below = u[max(y - 1, 0)], u[y], u[min(y + 1, height - 1)]
        for x in range(width):
            out[y, x] = float32(0.2) * (
                row[x] + row[min(x + 1, width - 1)] + row[max(x - 1, 0)] + below[x] + above[x]
            )


def matmul(a, b, out):
    for y in prange(a.shape[0]):
        for x in range(b.shape[1]):
            total = float32(0)
            for k in range(len(b)):
                total += a[y, k] * b[k, x]
            out[y, x] = total


def mandelbrot(like, out):
    for y in prange(1024):
        for x in range(1024):
            cx, cy = float32(x * 3 / 1024 - 2), float32(y * 3 / 1024 - 1.5)
            u = v = float32(0)
            n = 0
            while n < 256 and u * u + v * v < 4:
                u, v = u * u - v * v + cx, float32(2) * u * v + cy
                n += 1
            out[y, x] = n


def nbody(bodies, out):
    for i in prange(len(bodies)):
        x = y = z = float32(0)
        for k in range(len(bodies)):
            dx, dy, dz = bodies[k, 0] - bodies[i, 0], bodies[k, 1] - bodies[i, 1], bodies[k, 2] - bodies[i, 2]
            r = float32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + float32(0.01))
            x, y, z = x + dx * r * r * r, y + dy * r * r * r, z + dz * r * r * r
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x, y, z, 0


def guarded(u, out):
    height, width = u.shape
    for y in prange(height):
        for x in range(width):
            if x == 0 or y == 0 or x == width - 1 or y == height - 1:
                out[y, x] = u[y, x]
            else:
                out[y, x] = float32(0.25) * (u[y, x + 1] + u[y, x - 1] + u[y + 1, x] + u[y - 1, x])


def convolve(image, weights, out):
    height, width = image.shape
    for y in prange(height):
        for x in range(width):
            total = float32(0)
            for i in range(3):
                row = min(max(y + i - 1, 0), height - 1)
                for j in range(3):
                    total += image[row, min(max(x + j - 1, 0), width - 1)] * weights[i, j]
            out[y, x] = total


WEIGHTS = np.float32(TAPS)


def blur(image, out):
    last = image.shape[1] - 1
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            for channel in range(4):
                total = float32(0)
                for k in range(len(WEIGHTS)):
                    total += image[x, min(max(y + k - 3, 0), last), channel] * WEIGHTS[k]
                out[y, x, channel] = total


def life(cells, out):
    height, width = cells.shape
    for y in prange(height):
        above, row, below = cells[y - 1], cells[y], cells[(y + 1) % height]
        for x in range(width):
            west, east = x - 1, x + 1 if x + 1 < width else 0
            around = above[west] + above[x] + above[east] + row[west] + row[east]
            around += below[west] + below[x] + below[east]
            out[y, x] = around == 3 or (around == 2 and row[x] == 1)


def heat3d(u, out):
    depth, height, width = u.shape
    for z in prange(depth):
        for y in range(height):
            row, north, south = u[z, y], u[z, max(y - 1, 0)], u[z, min(y + 1, height - 1)]
            front, back = u[max(z - 1, 0), y], u[min(z + 1, depth - 1), y]
            for x in range(width):
                sides = (
                    row[min(x + 1, width - 1)] + row[max(x - 1, 0)] + south[x] + north[x] + back[x] + front[x]
                )
                out[z, y, x] = float32(0.25) * row[x] + float32(0.125) * sides


def transpose(a, out):
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = a[x, y]


def gather(values, places, out):
    for x in prange(len(places)):
        out[x] = values[places[x]]


def edit_distance(words, others, out):
    for block in prange((len(words) + 255) // 256):
        row = np.empty(WORD + 1, int32)  # one for many words, since it comes from the heap
        for n in range(256 * block, min(256 * block + 256, len(words))):
            for j in range(WORD + 1):
                row[j] = j
            for i in range(WORD):
                corner, row[0] = row[0], i + 1
                for j in range(WORD):
                    change = corner + (words[n, i] != others[n, j])
                    corner = row[j + 1]
                    row[j + 1] = min(change, corner + 1, row[j] + 1)
            out[n] = row[WORD]


def recurrence(series, out):
    for n in prange(len(series)):
        level = peak = float32(0)
        for k in range(series.shape[1]):
            level = float32(0.9) * level + float32(0.1) * series[n, k]
            peak = max(peak, level)
        out[n] = peak


def nearest(queries, points, out):
    for n in prange(len(queries)):
        x, y, z = queries[n, 0], queries[n, 1], queries[n, 2]
        best, least = 0, float32(np.inf)
        for k in range(len(points)):
            dx, dy, dz = points[k, 0] - x, points[k, 1] - y, points[k, 2] - z
            square = dx * dx + dy * dy + dz * dz
            if square < least:
                best, least = k, square
        out[n] = best


@cache
def compiled(kernel, parallel, double=False):
    function = globals()[kernel.__name__]
    if double:
        function = FunctionType(function.__code__, globals() | {"float32": float64})
    return njit(function, parallel=parallel, error_model="numpy")


def stepping(step, work, inputs, like):
    """Calls `step(*inputs, out)` from Python, between two buffers that are made beforehand."""
    buffers = [np.empty_like(like) for _ in range(2)]

    def run():
        source, *rest = inputs
        for number in range(work.steps):
            step(source, *rest, buffers[number & 1])
            source = buffers[number & 1]
        return source

    return run


def prepare(name, work, inputs):
    parallel = name not in ("chain", "pingpong")  # too small for threads
    return stepping(compiled(work.kernel, parallel), work, inputs, inputs[0])
