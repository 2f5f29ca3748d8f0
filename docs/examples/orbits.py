"""Planets on orbits of many shapes, followed for a thousand years without losing their energy.

The integrator is the leapfrog, composed with itself to sixth order (Yoshida, 1990). Its own error in the
energy stays bounded for ever, so rounding is what decides: float32 loses the fourth digit, and float64 keeps
the eleventh.
"""

import argparse
import math

import numpy as np

import gpukern
from gpukern import kernel, thread

STEPS = 1500  # in a year, which lasts 2 pi: the star's mass and each orbit's long half-axis are 1


def composed(shares, order):
    """Three steps of a symmetric method, forward, back and forward, make one that is two orders better."""
    forward = 1 / (2 - 2 ** (1 / (order + 1)))
    return tuple(part * share for part in (forward, 1 - 2 * forward, forward) for share in shares)


SHARES = composed(composed((1.0,), 2), 4)


# No precision is set, so it follows the texture: float64 planets are computed in float64.
@kernel(pipeline=True)
def one_year(planets):
    x, y, u, v = planets[thread.x]
    for _ in range(STEPS):
        for share in SHARES:
            dt = share * (math.tau / STEPS)
            x, y = x + u * (dt / 2), y + v * (dt / 2)
            square = x * x + y * y
            pull = dt / (square * math.sqrt(square))
            u, v = u - x * pull, v - y * pull
            x, y = x + u * (dt / 2), y + v * (dt / 2)
    return x, y, u, v


def at_perihelion(eccentricity):
    zero = np.zeros_like(eccentricity)
    return np.stack([1 - eccentricity, zero, zero, np.sqrt((1 + eccentricity) / (1 - eccentricity))], axis=1)


def energy(planets):
    x, y, u, v = np.asarray(planets, np.float64).T
    return (u * u + v * v) / 2 - 1 / np.hypot(x, y)


def follow(planets, years, dtype=np.float64):
    return one_year.repeat(years, gpukern.upload(planets, dtype=dtype)).to_array()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1000)
    years, start = parser.parse_args().years, at_perihelion(np.linspace(0, 0.5, 16))
    for dtype in (np.float32, np.float64):
        drift = np.abs(energy(follow(start, years, dtype)) / energy(start) - 1).max()
        print(f"{dtype.__name__}: after {years:,} years the energy is off by at most {drift:.1e}")
