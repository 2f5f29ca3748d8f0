"""The standard workloads in Numba, on every core."""

import math

import numpy as np
from numba import float32, njit, prange

parallel = njit(parallel=True)


@njit
def add_one(a, out):  # too small for threads to pay
    for i in range(a.size):
        out.flat[i] = a.flat[i] + float32(1)


@parallel
def axpb(a, out):
    for y in prange(a.shape[0]):
        for x in range(a.shape[1]):
            out[y, x] = a[y, x] * float32(0.5) + float32(1)


@parallel
def wave(a, out):
    for y in prange(a.shape[0]):
        for x in range(a.shape[1]):
            v = a[y, x]
            out[y, x] = math.exp(-v * v) * math.sin(float32(3) * v) + math.log(float32(1) + v) * math.cos(v)


@parallel
def heat(u, out):
    height, width = u.shape
    for y in prange(height):
        above, row, below = u[max(y - 1, 0)], u[y], u[min(y + 1, height - 1)]
        for x in range(width):
            out[y, x] = float32(0.2) * (
                row[x] + row[min(x + 1, width - 1)] + row[max(x - 1, 0)] + below[x] + above[x]
            )


@parallel
def matmul(a, b, out):
    for y in prange(a.shape[0]):
        for x in range(b.shape[1]):
            total = float32(0)
            for k in range(len(b)):
                total += a[y, k] * b[k, x]
            out[y, x] = total


@parallel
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


@parallel
def nbody(bodies, out):
    for i in prange(len(bodies)):
        x = y = z = float32(0)
        for k in range(len(bodies)):
            dx, dy, dz = bodies[k, 0] - bodies[i, 0], bodies[k, 1] - bodies[i, 1], bodies[k, 2] - bodies[i, 2]
            r = float32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + float32(0.01))
            x, y, z = x + dx * r * r * r, y + dy * r * r * r, z + dz * r * r * r
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x, y, z, 0


STEPS = {"chain": add_one, "pingpong": add_one} | {
    f.__name__: f for f in (axpb, wave, heat, matmul, mandelbrot, nbody)
}


def prepare(name, work, inputs):
    step, buffers = STEPS[name], [np.empty_like(inputs[0]) for _ in range(2)]

    def run():
        source = inputs[0]
        for number in range(work.steps):
            step(source, *inputs[1:], buffers[number & 1])
            source = buffers[number & 1]
        return source

    return run
