"""Polynomials that stand in for functions. They are fitted to `math`'s own values, so there are no tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .expressions import Value, multiply_add


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """By Horner's rule. The constant term comes first."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(total, x, coefficient)
    return total


def fitted(x: Value, function: Callable[[float], float], low: float, high: float, terms: int) -> Value:
    """`function(x)` for x from `low` to `high`. Interpolating at Chebyshev's nodes is nearly minimax."""
    nodes = [(high + low + (high - low) * math.cos(math.pi * (k + 0.5) / terms)) / 2 for k in range(terms)]
    c = [function(node) for node in nodes]
    # Newton's divided differences, which are then multiplied out.
    for order in range(1, terms):
        for k in reversed(range(order, terms)):
            c[k] = (c[k] - c[k - 1]) / (nodes[k] - nodes[k - order])
    for order in reversed(range(terms - 1)):
        for k in range(order, terms - 1):
            c[k] -= nodes[order] * c[k + 1]
    return polynomial(x, c)


def fitted_odd(x: Value, function: Callable[[float], float], reach: float, terms: int) -> Value:
    """An odd function with slope 1 at zero, for |x| up to `reach`. It does not keep the sign of a zero."""
    square = x * x
    rest = fitted(square, lambda z: (function(z**0.5) / z**0.5 - 1) / z, 0, reach**2, terms)
    return multiply_add(x * square, rest, x)
