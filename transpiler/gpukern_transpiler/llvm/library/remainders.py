"""Remainders and floor division of floats, exact for every quotient."""

from __future__ import annotations

import math

from ...types import F32, F64
from .control import Formula, cold, inlined, rarely
from .expressions import Value, where
from .floats import copysign, floor, times_sign

# A quotient of this many bits, times a float32, is exact in a double; and its floor is the true one.
_BITS = 28


def _less_multiple(a: Value, b: Value) -> Value:
    return a - floor(a / b) * b


@cold
def _long_division(a: Value, b: Value) -> Value:
    """No quotient of two float32s has more than 277 bits."""
    for place in reversed(range(0, 277, _BITS)):
        a = _less_multiple(a, b * 2.0**place)
    return a


def _rest(a: Value, b: Value) -> Value:
    """`a % b` for doubles that are not negative, and that have no more bits than a float32."""
    long = (a / b >= 2**_BITS) & (a / b < math.inf)
    return where(a < b, a, rarely(long, lambda: _long_division(a, b), _less_multiple(a, b)))


@inlined
def fmod(a: Value, b: Value) -> Value:
    return copysign(_rest(abs(a).to(F64), abs(b).to(F64)).to(F32), a)


@inlined
def remainder(a: Value, b: Value) -> Value:
    step = abs(b).to(F64)
    rest = _rest(abs(a).to(F64), 2 * step)
    rest = where(rest >= 1.5 * step, rest - 2 * step, where(rest > 0.5 * step, rest - step, rest))
    return times_sign(rest.to(F32), a)


def _has_other_sign(rest: Value, b: Value) -> Value:
    return (rest != 0) & ((rest < 0) ^ (b < 0))


@inlined
def mod(a: Value, b: Value) -> Value:
    rest = fmod(a, b)
    return copysign(where(_has_other_sign(rest, b), rest + b, rest), b)


@inlined
def floordiv(a: Value, b: Value) -> Value:
    """As Python defines it, from the remainder: 6 // 0.1 is 59, although 6 / 0.1 rounds to 60."""
    rest = where(b == 0, 0, fmod(a, b))
    quotient = (a - rest) / b
    quotient = where(_has_other_sign(rest, b), quotient - 1, quotient)
    whole = floor(quotient)
    return copysign(where(quotient - whole > 0.5, whole + 1, whole), times_sign(a, b))


SPELLINGS: dict[str, Formula] = {f.__name__: f for f in (fmod, remainder, mod, floordiv)}
