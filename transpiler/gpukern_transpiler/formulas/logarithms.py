"""Logarithms and inverse hyperbolic functions of doubles.

All take x to be m * 2**n with m near 1, and use log(m) = 2 * atanh(s), where s = (m - 1) / (m + 1).
"""

from __future__ import annotations

import math

from ..types import F64
from . import constants
from .constants import LN2, LN2_HIGH, LN2_LOW, LOG2_E, LOG10_2_HIGH, LOG10_2_LOW, LOG10_E
from .expressions import Operand, Value, copysign, multiply_add, polynomial, sqrt, where
from .floats import Pair, decompose, head

_LARGE = 2.0**28  # from here on, x * x + 1 is x * x


def around_one(x: Value) -> tuple[Value, Value]:
    """(m, n) with x = m * 2**n, where m is from sqrt(1 / 2) to sqrt(2)."""
    return decompose(x, math.sqrt(0.5), F64)


def _near_one(m: Value) -> Value:
    """2 * s is f - s * f, which keeps the division's error out of the leading term."""
    f = m - 1
    s = f / (m + 1)
    square = s * s
    return multiply_add(s, multiply_add(square, polynomial(square, constants.LOG), -f), f)


def _in_domain(x: Value, logarithm: Value) -> Value:
    return where(x > 0, where(x < math.inf, logarithm, x), where(x == 0, -math.inf, math.nan))


def log(x: Value) -> Value:
    m, n = around_one(x)
    return _in_domain(x, multiply_add(n, LN2, _near_one(m)))


def log2(x: Value) -> Value:
    m, n = around_one(x)
    return _in_domain(x, multiply_add(_near_one(m), LOG2_E, n))


def log10(x: Value) -> Value:
    m, n = around_one(x)
    return _in_domain(x, multiply_add(n, LOG10_2_HIGH, multiply_add(_near_one(m), LOG10_E, n * LOG10_2_LOW)))


def _log1p(x: Value, octaves: Operand | None = None) -> Value:
    """log((1 + x) * 2**octaves). It does not keep the sign of a zero."""
    total = 1 + x
    m, n = around_one(total)
    n = n if octaves is None else n + octaves
    lost = (x - (total - 1)) / total
    return _in_domain(total, multiply_add(n, LN2_HIGH, _near_one(m) + multiply_add(n, LN2_LOW, lost)))


def log1p(x: Value) -> Value:
    return copysign(_log1p(x), x)


def log_as_pair(x: Value) -> Pair:
    """log(x) to about 64 bits, of which the first part has 26. x is finite and above zero."""
    m, n = around_one(x)
    f, inverse = m - 1, 1 / (m + 1)
    # s is 3 * u + rest, where u is so short that the series' first terms, 6 * u and 18 * u**3, are exact.
    u = head(f * inverse * (1 / 3), 16)
    short, f_high = 3 * u, head(f)
    rest = multiply_add(-short, f - f_high, multiply_add(-short, f_high, f - 2 * short)) * inverse
    s = short + rest
    square = s * s
    first, third, octaves = 2 * short, 18 * (u * u * u), n * LN2_HIGH
    from_rest = rest * multiply_add(multiply_add(short, s + short, square), 2 / 3, 2)
    later = square * square * s * polynomial(square, constants.LOG_TAIL)
    small = multiply_add(n, LN2_LOW, from_rest) + later
    high = head(octaves + first + third + small)
    return high, octaves - high + first + third + small


def asinh(x: Value) -> Value:
    size, square = abs(x), x * x
    large = size > _LARGE
    excess = size + square / (1 + sqrt(1 + square))
    return copysign(_log1p(where(large, size - 1, excess), where(large, 1, 0)), x)


def acosh(x: Value) -> Value:
    t, large = x - 1, x > _LARGE
    excess = t + sqrt(multiply_add(t, t, t + t))
    return where(x < 1, math.nan, _log1p(where(large, t, excess), where(large, 1, 0)))


def atanh(x: Value) -> Value:
    size = abs(x)
    excess = 2 * (size + size * size / (1 - size))
    return copysign(where(size > 1, math.nan, 0.5 * _log1p(excess)), x)


FORMULAS = (log, log2, log10, log1p, asinh, acosh, atanh)
