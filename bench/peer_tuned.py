"""What an expert gets from Numba or SciPy by changing the program: other loop orders, borders apart from
the interior, `fastmath`, the loop over steps compiled too, or a better algorithm."""

import numpy as np
from numba import float32, njit, prange
from peer_numba import stepping
from scipy.spatial import KDTree

tuned = njit(parallel=True, fastmath=True)


@njit
def add_one_often(a, steps):
    numbers = a.flatten()
    for _ in range(steps):
        for x in range(len(numbers)):
            numbers[x] += float32(1)
    return numbers.reshape(a.shape)


@tuned
def heat(u, out):
    height = len(u)
    for y in prange(height):
        above, row, below, new = u[max(y - 1, 0)], u[y], u[min(y + 1, height - 1)], out[y]
        for x in range(len(row) - 2):  # from zero, or Numba allows for negative indexes
            new[x + 1] = float32(0.2) * (row[x + 1] + row[x + 2] + row[x] + below[x + 1] + above[x + 1])
        new[0] = float32(0.2) * (row[0] + row[1] + row[0] + below[0] + above[0])
        new[-1] = float32(0.2) * (row[-1] + row[-1] + row[-2] + below[-1] + above[-1])


@tuned
def matmul(a, b, out):
    for y in prange(len(a)):
        new = out[y]
        new[:] = 0
        for k in range(len(b)):
            factor, row = a[y, k], b[k]
            for x in range(len(row)):
                new[x] += factor * row[x]


@tuned
def nbody(bodies, out):
    xs, ys, zs = bodies[:, 0].copy(), bodies[:, 1].copy(), bodies[:, 2].copy()
    for i in prange(len(xs)):
        x = y = z = float32(0)
        for k in range(len(xs)):
            dx, dy, dz = xs[k] - xs[i], ys[k] - ys[i], zs[k] - zs[i]
            r = float32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + float32(0.01))
            x, y, z = x + dx * r * r * r, y + dy * r * r * r, z + dz * r * r * r
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x, y, z, 0


def prepare(work, inputs, like):
    """The run, or None if the workload has no tuned form."""
    name = work.kernel.__name__
    if name in ("add_one", "add_one_2d"):
        return lambda: add_one_often(inputs[0], work.steps)
    if name == "nearest":
        return lambda: KDTree(inputs[1]).query(inputs[0], workers=-1)[1]
    step = {"heat": heat, "matmul": matmul, "nbody": nbody}.get(name)
    return step and stepping(step, work, inputs, like)
