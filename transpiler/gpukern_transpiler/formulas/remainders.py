"""Remainders and floor division of doubles, exact for every quotient.

There is no loop, since some drivers ration the passes of a shader's loops.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..types import I32
from .expressions import (
    Value,
    branch,
    copysign,
    floor,
    isfinite,
    multiply_add,
    negated_if,
    rint,
    shared,
    signbit,
    where,
)
from .floats import decompose, scaled, two_product, two_to

# The remainder by a tiny divisor may be a denormal that a driver would lose, though `%` is then a normal
# number. So such operands are lifted: both are multiplied by a power of two.
_LOW, _LIFT = 2.0**-900, 128
_SQUARINGS = 5


def _lifted(x: Value, divisor: Value, power: int = _LIFT) -> Value:
    return where(abs(divisor) < _LOW, x * 2.0**power, x)


def _lowered(x: Value, divisor: Value) -> Value:
    return _lifted(x, divisor, -_LIFT)


def _less_multiple(a: Value, b: Value, quotient: Value) -> Value:
    """Exact, where the quotient is about the nearest."""
    product, lost = two_product(quotient, b)
    return (a - product) - lost


def _long_rest(a: Value, b: Value, lift: Value) -> Value:
    """With mantissas n and m, the remainder is that of n * 2**gap. The power is found by squaring."""
    (n, a_exponent), (m, b_exponent) = decompose(a), decompose(b)
    gap = a_exponent - b_exponent
    n, m = n * 2.0**52, m * 2.0**52
    inverse = 1 / m

    def short(x: Value) -> Value:
        """A whole number within m / 2 of zero that has the same remainder. The quotient is small."""
        return _less_multiple(x, m, rint(x * inverse))

    def product(x: Value, y: Value) -> Value:
        """The same for a product of two such numbers, whose first quotient may be off by two."""
        high, low = two_product(x, y)
        multiple, lost = two_product(rint(high * inverse), m)
        high, low = high - multiple, low - lost
        return multiply_add(rint((high + low) * inverse), -m, high) + low

    power = short(two_to(gap >> _SQUARINGS))
    for _ in range(_SQUARINGS):
        power = product(power, power)
    rest = product(power, short(n * two_to(gap & 2**_SQUARINGS - 1)))
    return scaled(where(rest < 0, rest + m, rest) * 2.0**-52, b_exponent + lift)


def _rest(a: Value, b: Value, divisor: Value) -> Sequence[Value]:
    """`a % b`, lifted as the divisor needs, for numbers that are not negative. It may be -0.0."""
    if b.known is not None and 1 <= b.known < 2.0**1000 and math.frexp(b.known)[0] == 0.5:
        return [a - floor(a * (1 / b.known)) * b]
    quotient = rint(a / b)
    rest = _less_multiple(a, b, quotient)
    usual = where(rest < 0, rest + b, rest)
    possible, low = isfinite(a) & (b > 0), abs(divisor) < _LOW
    long = possible & (a >= b) & ((quotient > 2.0**48) | (a > 2.0**990) | low)
    lift = where(low, _LIFT, 0, I32)
    (rest,) = branch(long, lambda: [_long_rest(a, b, lift)], lambda: [usual])
    return [where(possible, where(a < b, _lifted(a, divisor), rest), math.nan)]


def _lifted_fmod(a: Value, b: Value) -> Value:
    return copysign(shared(_rest, abs(a), abs(b), b)[0], a)


def fmod(a: Value, b: Value) -> Value:
    return _lowered(_lifted_fmod(a, b), b)


def remainder(a: Value, b: Value) -> Value:
    step = _lifted(abs(b), b)
    rest = abs(_rest(abs(a), 2 * abs(b), b)[0])
    once = rest - step
    nearest = where(rest + rest > step, where(once + once >= step, once - step, once), rest)
    return _lowered(negated_if(signbit(a), nearest), b)


def _has_other_sign(rest: Value, b: Value) -> Value:
    return (rest != 0) & ((rest < 0) ^ (b < 0))


def mod(a: Value, b: Value) -> Value:
    rest = _lifted_fmod(a, b)
    return _lowered(copysign(where(_has_other_sign(rest, b), rest + _lifted(b, b), rest), b), b)


def floordiv(a: Value, b: Value) -> Value:
    """As Python defines it, from the remainder: 6 // 0.1 is 59, although 6 / 0.1 rounds to 60."""
    rest = where(b == 0, 0, _lifted_fmod(a, b))
    quotient = (_lifted(a, b) - rest) / _lifted(b, b)
    quotient = where(_has_other_sign(rest, b), quotient - 1, quotient)
    whole = floor(quotient)
    return negated_if(signbit(a) ^ signbit(b), abs(where(quotient - whole > 0.5, whole + 1, whole)))


FORMULAS = (fmod, remainder, mod, floordiv)
