"""Whole array programs, each written once for any namespace `np`: NumPy, gpukern.xp or jax.numpy.

A program is a step, which takes arrays and gives back those for the next step. The first is the result.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy
from numpy import s_


@dataclass(frozen=True)
class Program:
    step: Callable[..., tuple[Any, ...]]
    inputs: Callable[[int], list[numpy.ndarray]]  # for about so many elements
    steps: int
    elements: int  # in its largest array
    reads: bool  # after each step it reads its last array, a scalar, as a test for convergence does
    formula: str | None  # the step for numexpr, if it is one expression of `a`, `b`, `c` and `d`
    tolerance: float  # of the result's mean error, over its mean size


PROGRAMS: dict[str, Program] = {}


def program(inputs, steps=1, elements=2**20, reads=False, formula=None, tolerance=1e-5):
    def register(step):
        PROGRAMS[step.__name__] = Program(step, inputs, steps, elements, reads, formula, tolerance)
        return step

    return register


def put(array, index, value):
    """`array[index] = value`, which JAX has to spell otherwise."""
    if hasattr(array, "at"):
        return array.at[index].set(value)
    array[index] = value
    return array


def noise(*shape: int, count: int = 1) -> list[numpy.ndarray]:
    return list(numpy.random.default_rng(0).random((count, *shape), numpy.float32))


def squares(count: int) -> Callable[[int], list[numpy.ndarray]]:
    return lambda n: noise(isqrt(n), isqrt(n), count=count)


@program(squares(1), steps=20)
def jacobi(np, u):
    return (put(u, s_[1:-1, 1:-1], 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])),)


@program(lambda n: noise(*[round(n ** (1 / 3))] * 3), steps=10)
def heat_3d(np, u):
    centre = u[1:-1, 1:-1, 1:-1]
    change = u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1]
    change = change + u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1]
    change = change + u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2]
    return (put(u, s_[1:-1, 1:-1, 1:-1], centre + 0.125 * change),)


@program(squares(3), steps=10)
def fdtd(np, hz, ex, ey):
    ey = put(ey, s_[0, :], 0.5)
    ey = put(ey, s_[1:, :], ey[1:, :] - 0.5 * (hz[1:, :] - hz[:-1, :]))
    ex = put(ex, s_[:, 1:], ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
    curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
    return put(hz, s_[:-1, :-1], hz[:-1, :-1] - 0.7 * curl), ex, ey


def laplacian(np, a):
    return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


@program(squares(2), steps=10)
def gray_scott(np, u, v):
    reaction = u * v * v
    new_u = u + 0.16 * laplacian(np, u) - reaction + 0.035 * (1 - u)
    return new_u, v + 0.08 * laplacian(np, v) + reaction - 0.1 * v


@program(lambda n: [(squares(1)(n)[0] < 0.3).astype(numpy.int32)], steps=10)
def life(np, cells):
    around = sum(np.roll(cells, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j)
    return (((around == 3) | ((cells == 1) & (around == 2))).astype(np.int32),)


@program(
    lambda n: noise(n, count=4),
    formula="12742 * arcsin(sqrt(sin((c - a) / 2) ** 2 + cos(a) * cos(c) * sin((d - b) / 2) ** 2))",
)
def haversine(np, a, b, c, d):
    half = np.sin((c - a) / 2) ** 2 + np.cos(a) * np.cos(c) * np.sin((d - b) / 2) ** 2
    return (12742 * np.arcsin(np.sqrt(half)),)


def normal_cdf(np, x):
    k = 1 / (1 + 0.2316419 * np.abs(x))
    series = k * (0.3193815 + k * (-0.3565638 + k * (1.781478 + k * (-1.821256 + k * 1.330274))))
    tail = 0.3989423 * np.exp(-0.5 * x * x) * series
    return np.where(x > 0, 1 - tail, tail)


@program(lambda n: [a + 0.5 for a in noise(n, count=3)])
def black_scholes(np, price, strike, years):
    spread = 0.3 * np.sqrt(years)
    d = (np.log(price / strike) + 0.065 * years) / spread
    return (price * normal_cdf(np, d) - strike * np.exp(-0.02 * years) * normal_cdf(np, d - spread),)


@program(lambda n: noise(n // 512, 512), elements=2**21)
def softmax(np, x):
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    return (weights / weights.sum(axis=1, keepdims=True),)


@program(lambda n: noise(n // 768, 768) + noise(768, count=2), elements=2**21)
def layer_norm(np, x, gain, bias):
    mean, variance = x.mean(axis=1, keepdims=True), x.var(axis=1, keepdims=True)
    return (gain * (x - mean) / np.sqrt(variance + 1e-5) + bias,)


@program(lambda n: noise(16, 3) + noise(n // 48, 3), steps=3, elements=2**21, tolerance=1e-3)
def k_means(np, centres, points):
    nearest = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
    members = (nearest[:, None] == np.arange(len(centres))).astype(np.float32)
    return (members[:, :, None] * points[:, None, :]).sum(axis=0) / members.sum(axis=0)[:, None], points


@program(lambda n: noise(isqrt(n // 3), 3, count=2), steps=2, elements=3 * 2**20)
def gravity(np, position, velocity):
    apart = position[None, :, :] - position[:, None, :]
    pull = ((apart * apart).sum(axis=2) + 0.01) ** -1.5
    velocity = velocity + 1e-5 * (apart * pull[:, :, None]).sum(axis=1)
    return position + 0.01 * velocity, velocity


def poisson_problem(n: int) -> list[numpy.ndarray]:
    (right,) = squares(1)(n)
    return [numpy.zeros_like(right), right, right.copy(), numpy.asarray((right * right).sum())]


@program(poisson_problem, steps=20, reads=True, tolerance=1e-4)
def conjugate_gradients(np, x, residual, direction, norm):
    product = 0.01 * direction - laplacian(np, direction)
    distance = norm / np.sum(direction * product)
    x, residual = x + distance * direction, residual - distance * product
    new_norm = np.sum(residual * residual)
    return x, residual, residual + (new_norm / norm) * direction, new_norm


@program(lambda n: noise(n, count=2), steps=500, elements=4096, tolerance=1e-4)
def pendulums(np, angle, speed):
    coupling = np.roll(angle, 1) - 2 * angle + np.roll(angle, -1)
    speed = speed + 0.01 * (coupling - np.sin(angle) - 0.1 * speed)
    return angle + 0.01 * speed, speed


@program(lambda n: noise(n))
def ranked_gaps(np, x):
    ranked = np.sort(x * x + x)
    return (np.cumsum(ranked[1:] - ranked[:-1]),)


@program(squares(1))
def spectral_blur(np, image):
    rows = np.fft.fftfreq(image.shape[0]).astype(np.float32)[:, None]
    columns = np.fft.rfftfreq(image.shape[1]).astype(np.float32)
    gain = np.exp(-200 * (rows**2 + columns**2))
    return (np.fft.irfftn(np.fft.rfftn(image) * gain, s=image.shape, axes=(0, 1)),)


@program(lambda n: noise(n, count=2), steps=10)
def bouncing(np, height, speed):
    speed = speed - 0.05
    height = height + speed
    below = height < 0
    if hasattr(height, "at"):  # JAX cannot compile the selection of a number of elements that may vary
        return np.where(below, 0.0, height), np.where(below, speed * -0.9, speed)
    height[below] = 0.0
    speed[below] *= -0.9
    return height, speed
