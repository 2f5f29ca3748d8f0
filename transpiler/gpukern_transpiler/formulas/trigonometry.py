"""Circular functions of doubles, and their inverses."""

from __future__ import annotations

import math

from . import constants
from .angles import quarter_turns
from .constants import QUARTER_TURN_LOW
from .expressions import (
    Value,
    copysign,
    isinf,
    multiply_add,
    negated_if,
    polynomial,
    shared,
    signbit,
    sqrt,
    where,
)


def _odd(x: Value, square: Value, coefficients: tuple[float, ...]) -> Value:
    """x + x**3 * P(x**2). It does not keep the sign of a zero."""
    return multiply_add(x * square, polynomial(square, coefficients), x)


def _on_circle(x: Value) -> tuple[Value, Value, Value]:
    """The quarter turns in an angle, and the sine and cosine of the rest."""
    k, r = shared(quarter_turns, x)
    square = r * r
    sine = r * polynomial(square, (1.0, *constants.SIN))  # a product keeps the sign of a zero
    return k, sine, polynomial(square, (1.0, -0.5, *constants.COS))


def sin(x: Value) -> Value:
    k, sine, cosine = _on_circle(x)
    return negated_if((k & 2) != 0, where((k & 1) != 0, cosine, sine))


def cos(x: Value) -> Value:
    k, sine, cosine = _on_circle(x)
    return negated_if((k & 2) != 0, where((k & 1) != 0, -sine, cosine))


def tan(x: Value) -> Value:
    k, r = shared(quarter_turns, x)
    square, odd = r * r, (k & 1) != 0
    sine = _odd(r, square, constants.SIN)  # a little more accurate, since errors add up here
    cosine = polynomial(square, (1.0, -0.5, *constants.COS))
    return where(x == 0, x, where(odd, -cosine, sine) / where(odd, sine, cosine))


def _plus_quarter_turns(count: Value, angle: Value) -> Value:
    """`count` is 0, 1 / 2, 1, 3 / 2 or 2, each of which times the double nearest to pi / 2 is exact."""
    return multiply_add(count, math.pi / 2, multiply_add(count, QUARTER_TURN_LOW, angle))


def _arcsine(x: Value) -> tuple[Value, Value]:
    """Whether |x| is above 1 / 2, and then acos(|x|), or else asin(|x|)."""
    size = abs(x)
    steep = size > 0.5
    square = where(steep, multiply_add(size, -0.5, 0.5), x * x)
    return steep, _odd(where(steep, 2 * sqrt(square), size), square, constants.ASIN)


def asin(x: Value) -> Value:
    steep, angle = _arcsine(x)
    return copysign(where(steep, math.pi / 2 - (angle - QUARTER_TURN_LOW), angle), x)


def acos(x: Value) -> Value:
    steep, angle = _arcsine(x)
    count = where(steep, where(x < 0, 2, 0), 1)
    return _plus_quarter_turns(count, negated_if(steep ^ (x > 0), angle))


def _arctangent(rise: Value, run: Value) -> tuple[Value, Value]:
    """The angle of a slope, as quarter turns and the rest. The two sizes have a finite sum, or one is inf."""
    flat, steep = rise + rise < run, rise > run + run
    above = where(flat, rise, where(steep, -run, rise - run))
    t = above / where(flat, run, where(steep, rise, rise + run))
    return where(flat, 0, where(steep, 1, 0.5)), _odd(t, t * t, constants.ATAN)


def atan(x: Value) -> Value:
    return copysign(_plus_quarter_turns(*_arctangent(abs(x), x.like(1))), x)


def atan2(y: Value, x: Value) -> Value:
    rise, run = abs(y), abs(x)
    # Near the top of the range a sum would overflow, and near the bottom a difference may be flushed.
    total = rise + run
    scale = where(total > 2.0**1000, 0.25, where(total < 2.0**-900, 2.0**100, 1))
    diagonal = isinf(x) & isinf(y)
    run = where(diagonal | (total == 0), 1, run * scale)
    count, angle = _arctangent(where(diagonal, 1, rise * scale), run)
    left = signbit(x)
    return copysign(_plus_quarter_turns(where(left, 2 - count, count), negated_if(left, angle)), y)


def degrees(x: Value) -> Value:
    return x * (180 / math.pi)


def radians(x: Value) -> Value:
    return x * (math.pi / 180)


FORMULAS = (sin, cos, tan, asin, acos, atan, atan2, degrees, radians)
