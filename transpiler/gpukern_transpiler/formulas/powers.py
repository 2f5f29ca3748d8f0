"""Powers and roots of doubles."""

from __future__ import annotations

import math

from ..types import F64, I32
from . import constants
from .exponentials import exp_of_pair
from .expressions import (
    Value,
    clamp,
    copysign,
    floor,
    isfinite,
    isinf,
    isnan,
    multiply_add,
    negated_if,
    polynomial,
    rint,
    signbit,
    sqrt,
    where,
)
from .floats import decompose, head, scaled, times_short, two_to
from .logarithms import around_one, log_as_pair


def _is_ordinary(size: Value) -> Value:
    return (size > 0) & (size < math.inf)


def pow(x: Value, y: Value) -> Value:
    size = abs(x)
    # An exponent this large takes every base but 1 out of range, and its products stay finite.
    power = exp_of_pair(times_short(clamp(y, -(2.0**70), 2.0**70), log_as_pair(size)))
    at_ends = where(isnan(x) | isnan(y), math.nan, where((size == 0) ^ (y < 0), 0, math.inf))
    power = where(_is_ordinary(size), power, at_ends)
    whole = floor(y) == y
    odd = whole & (floor(y * 0.5) != y * 0.5)
    power = where(~whole & (x < 0) & isfinite(x), math.nan, negated_if(odd & signbit(x), power))
    return where((y == 0) | (x == 1), 1, power)


def powi(x: Value, n: Value) -> Value:
    return pow(x, n.to(F64))


def ldexp(x: Value, n: Value) -> Value:
    mantissa, exponent = decompose(abs(x))
    result = scaled(mantissa, clamp(exponent + clamp(n, -4000, 4000), -1100, 1100))
    return where(_is_ordinary(abs(x)), copysign(result, x), x)


def rsqrt(x: Value) -> Value:
    return 1 / sqrt(x)


def cbrt(x: Value) -> Value:
    m, n = around_one(abs(x))
    third = rint(n * (1 / 3))
    left = multiply_add(third, -3, n)  # -1, 0 or 1
    factor = where(left < 0, 2 ** (-1 / 3), where(left > 0, 2 ** (1 / 3), 1))
    # The guess is so short that its cube is exact. The binomial series then corrects it.
    guess = head(polynomial(m, constants.CBRT) * factor, 17)
    cube = guess * guess * guess
    excess = (m * two_to(left.to(I32)) - cube) / cube
    root = multiply_add(guess * excess, polynomial(excess, (1 / 3, -1 / 9, 5 / 81, -10 / 243)), guess)
    return where(_is_ordinary(abs(x)), copysign(root * two_to(third.to(I32)), x), x)


def hypot(x: Value, y: Value) -> Value:
    total = abs(x) + abs(y)
    large, small = total > 2.0**400, total < 2.0**-400
    scale = where(large, 2.0**-600, where(small, 2.0**600, 1))
    a, b = x * scale, y * scale
    length = sqrt(multiply_add(a, a, b * b)) * where(large, 2.0**600, where(small, 2.0**-600, 1))
    return where(isinf(x) | isinf(y), math.inf, length)


FORMULAS = (pow, powi, ldexp, rsqrt, cbrt, hypot)
