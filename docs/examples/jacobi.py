"""Solve Poisson's equation on a square by Jacobi's method, until the residual is small.

The grids stay on the device. Each convergence test reads back one number.
"""

import numpy as np

import gpukern
from gpukern import kernel, thread


def neighbours(u):
    y, x = thread.y, thread.x
    return u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]


@kernel(bounds="zero")  # which is also the boundary condition
def relax(u, load):
    return (neighbours(u) + load[thread.y][thread.x]) / 4


@kernel(bounds="zero")
def residual(u, load):
    return abs(neighbours(u) - 4 * u[thread.y][thread.x] + load[thread.y][thread.x])


@gpukern.combine
def solve(source, tolerance=1e-3, test_every=50, most_steps=100_000):
    """The u with -Δu = source inside the unit square and u = 0 on its edge, and the steps that it took.

    `source` holds the inner points of the grid. `tolerance` is relative to its largest value.
    """
    load = gpukern.upload(source / (len(source) + 1) ** 2)
    u = gpukern.upload(np.zeros(source.shape))
    small = tolerance * residual(u, load).max()
    for steps in range(0, most_steps + 1, test_every):
        if residual(u, load).max() <= small:
            return u, steps
        for _ in range(test_every):
            u = relax(u, load)
    raise RuntimeError(f"the residual is still too large after {most_steps} steps")


if __name__ == "__main__":
    wave = np.sin(np.pi * np.arange(1, 64) / 64)
    exact = np.outer(wave, wave)
    u, steps = solve(2 * np.pi**2 * exact)
    print(f"{steps} steps; the largest error is {np.abs(u - exact).max():.1e}")
