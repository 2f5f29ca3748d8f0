"""Exponentials and hyperbolic functions of doubles."""

from __future__ import annotations

from . import constants
from .constants import LN2, LN2_HIGH, LN2_LOW, LOG2_E
from .expressions import (
    Operand,
    Value,
    at_most,
    clamp,
    copysign,
    from_words,
    low_word,
    multiply_add,
    polynomial,
    where,
)
from .floats import BIAS, ROUNDER, Pair, ordered_sum

_REACH = 750.0  # beyond this, exp is zero or infinite


class Octaves:
    """The whole number k nearest to x * rate, and the means to scale by 2**k."""

    def __init__(self, x: Value, rate: float) -> None:
        # 2**k may be beyond the range of doubles, so a fixed part of it is kept for a second factor.
        self._down = x < 0
        rounder = where(self._down, ROUNDER + BIAS + 128, ROUNDER + BIAS - 128)
        self._biased = multiply_add(x, rate, rounder)
        self.count = self._biased - rounder

    def scale(self, y: Value, factor: float = 1.0) -> Value:
        """y * 2**k * factor, where the factor is a power of two."""
        rest = where(self._down, factor * 2.0**-128, factor * 2.0**128)
        return y * from_words(low_word(self._biased) << 20) * rest


def _less_octaves(x: Value, k: Value) -> Value:
    return multiply_add(k, -LN2_LOW, multiply_add(k, -LN2_HIGH, x))


def _near_zero(r: Value) -> Value:
    return polynomial(r, (1.0, 1.0, *constants.EXP))


def plus_curve(r: Value, addend: Operand) -> Value:
    """exp(r) - 1 - r + addend, for r within half an octave of zero."""
    return multiply_add(r * r, polynomial(r, constants.EXP), addend)


def exp(x: Value, factor: float = 1.0) -> Value:
    x = clamp(x, -_REACH, _REACH)
    k = Octaves(x, LOG2_E)
    return k.scale(_near_zero(_less_octaves(x, k.count)), factor)


def exp2(x: Value) -> Value:
    x = clamp(x, -1100, 1100)
    k = Octaves(x, 1.0)
    return k.scale(_near_zero((x - k.count) * LN2))


def reduced_pair(x: Pair) -> tuple[Octaves, Value, Value]:
    """(k, r, tail), with exp(x) = 2**k * (1 + r + tail). r is exact, and the tail is small."""
    high = clamp(x[0], -_REACH, _REACH)
    k = Octaves(high, LOG2_E)
    r = multiply_add(k.count, -LN2_HIGH, high)
    low = multiply_add(k.count, -LN2_LOW, where(abs(x[0]) < _REACH, x[1], 0))
    return k, r, plus_curve(r + low, low)


def exp_of_pair(x: Pair) -> Value:
    """Only the last rounding is of any size, so a result that a double can hold is exact."""
    k, r, tail = reduced_pair(x)
    high, low = ordered_sum(1, r)
    return k.scale(high + (low + tail))


def _expm1(x: Value) -> Value:
    """For x from -40 to 710. The sum is of halves, since 2**1024 is no double."""
    biased = multiply_add(x, LOG2_E, ROUNDER + BIAS - 1)
    half = from_words(low_word(biased) << 20)
    k = biased - (ROUNDER + BIAS - 1)
    r, low = multiply_add(k, -LN2_HIGH, x), k * -LN2_LOW
    return 2 * multiply_add(half, plus_curve(r + low, low), multiply_add(half, r, half - 0.5))


def expm1(x: Value) -> Value:
    return where(abs(x) < 2.0**-54, x, _expm1(clamp(x, -40, 710)))


def sinh(x: Value) -> Value:
    half, square = exp(abs(x), 0.5), x * x
    near = multiply_add(x, square * polynomial(square, constants.SINH), x)
    return where(square < 1, near, copysign(half - 0.25 / half, x))


def cosh(x: Value) -> Value:
    half = exp(abs(x), 0.5)
    return half + 0.25 / half


def tanh(x: Value) -> Value:
    square = x * x
    near = multiply_add(x, square * polynomial(square, constants.TANH), x)
    far = 1 - 2 / (exp(2 * at_most(abs(x), 20)) + 1)
    return copysign(where(square < constants.TANH_END**2, near, far), x)


FORMULAS = (exp, exp2, expm1, sinh, cosh, tanh)
