"""The error function and the gamma function of doubles."""

from __future__ import annotations

import math

from . import constants
from .constants import ERFC_CENTRE, ERFC_END, ERFC_START, STIRLING_HIGH, STIRLING_LOW, STIRLING_START
from .exponentials import exp_of_pair, reduced_pair
from .expressions import (
    Value,
    at_most,
    copysign,
    floor,
    isnan,
    multiply_add,
    negated_if,
    polynomial,
    rint,
    signbit,
    where,
)
from .floats import Pair, head, ordered_sum, times_short, two_product, two_sum
from .logarithms import log_as_pair


def _erfc_of_size(x: Value) -> Value:
    """exp(-x * x) * (1 + h) / (1 + 2 * x), where h is small and smooth all the way to infinity."""
    x = at_most(abs(x), ERFC_END)
    short = head(x)
    k, r, tail = reduced_pair((-(short * short), (short - x) * (short + x)))
    h = polynomial((x - ERFC_CENTRE) / (x + ERFC_CENTRE), constants.ERFC)
    below, lost = ordered_sum(1, x + x)
    h = h - lost / below
    high, low = ordered_sum(1, r)
    return k.scale((high + multiply_add(high + tail, h, low + tail)) / below)


def _erf_near_zero(x: Value) -> Value:
    return x * (1 + polynomial(x * x, constants.ERF))


def erf(x: Value) -> Value:
    return where(abs(x) < 1, _erf_near_zero(x), copysign(1 - _erfc_of_size(x), x))


def erfc(x: Value) -> Value:
    tail = _erfc_of_size(x)
    return where(abs(x) < ERFC_START, 1 - _erf_near_zero(x), where(x < 0, 2 - tail, tail))


def _plus(a: Pair, b: Pair) -> Pair:
    high, lost = two_sum(a[0], b[0])
    return high, lost + (a[1] + b[1])


def _stirling(x: Value) -> Pair:
    """log(gamma(x)), as (x - 1 / 2) * (log(x) - 1), a constant, and a correction near 1 / (12 * x)."""
    high, low = log_as_pair(x)
    inverse = 1 / x
    correction = multiply_add(inverse, polynomial(inverse * inverse, constants.STIRLING), STIRLING_LOW)
    product = times_short(x - 0.5, (high - 1, low))
    return _plus(product, ordered_sum(STIRLING_HIGH, correction))


def _near_two(t: Value) -> Pair:
    """log(gamma(2 + t)). The polynomial's first terms nearly cancel, so they are summed with more bits."""
    short = head(t), t - head(t)
    slope, lost = times_short(polynomial(t, constants.LOG_GAMMA[1:]), short)
    slope, rounding = two_sum(slope, constants.LOG_GAMMA[0])
    high, low = times_short(slope, short)
    return high, multiply_add(t, lost + rounding, low)


def _log_gamma(x: Value) -> Pair:
    """log|gamma(x)|, away from the poles and from overflow.

    gamma(x) is a gamma from 1.25 up, divided by at most two factors. On the left, it is the reflection
    1 / (gamma(a) * a * r * sinc(r)), where a is -x and r is its distance from a whole number.
    """
    left = x < -0.75
    a = negated_if(left, x)
    t = a - where(a < 0.25, 0, where(a < 1.25, 1, 2))
    high, low = (where(a >= STIRLING_START, *parts) for parts in zip(_stirling(a), _near_two(t), strict=True))

    r = a - rint(a)
    log_sinc = r * r * polynomial(r * r, constants.LOG_SINC)
    high, lost = two_sum(negated_if(left, high), where(left, -log_sinc, 0))
    low = negated_if(left, low) + lost

    # On the left, the reflection's factor `a` cancels the one by which gamma(a) was divided.
    first = where(left ^ (a < 1.25), a, 1)
    next_up, rounding = ordered_sum(1, a)
    second = where(left, r, where(a < 0.25, next_up, 1))
    divisor, lost = two_product(first, second)
    lost = where(a < 0.25, multiply_add(a, rounding, lost), lost)
    logarithm = log_as_pair(abs(divisor))
    return _plus((high, low), (-logarithm[0], -(logarithm[1] + lost / divisor)))


def _is_pole(x: Value) -> Value:
    return (x <= 0) & (floor(x) == x)


def lgamma(x: Value) -> Value:
    high, low = _log_gamma(x)
    return where(_is_pole(x) | (x > 2.0**1015) | (high == math.inf), math.inf, high + low)


def gamma(x: Value) -> Value:
    size = where(x > 172, math.inf, exp_of_pair(ordered_sum(*_log_gamma(x))))
    half = floor(x) * 0.5
    signed = negated_if(signbit(x) & (floor(half) != half), size)
    return where(x == 0, copysign(x.like(math.inf), x), where(_is_pole(x) | isnan(x), math.nan, signed))


FORMULAS = (erf, erfc, gamma, lgamma)
