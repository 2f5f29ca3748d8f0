"""Solve Poisson's equation on a square by Jacobi's method, until the residual is small.

The grids stay on the device. Each convergence test reads back one number.
"""

from gpukern import xp


def neighbours(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def solve(source, tolerance=1e-3, test_every=50, most_steps=100_000):
    """The u with -Δu = source inside the unit square and u = 0 on its edge, and the steps that it took.

    `source` holds the inner points of the grid. `tolerance` is relative to its largest value.
    """
    load = xp.asarray(source, dtype=xp.float32) / (len(source) + 1) ** 2
    u = xp.pad(xp.zeros_like(load), 1)
    inner, small = u[1:-1, 1:-1], tolerance * abs(load).max()
    for steps in range(0, most_steps + 1, test_every):
        if abs(neighbours(u) - 4 * inner + load).max() <= small:
            return inner, steps
        for _ in range(test_every):
            inner[:] = (neighbours(u) + load) / 4
    raise RuntimeError(f"the residual is still too large after {most_steps} steps")


if __name__ == "__main__":
    wave = xp.sin(xp.pi * xp.arange(1.0, 64) / 64)
    exact = xp.outer(wave, wave)
    u, steps = solve(2 * xp.pi**2 * exact)
    print(f"{steps} steps; the largest error is {abs(u - exact).max():.1e}")
