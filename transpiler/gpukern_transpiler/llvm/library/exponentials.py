"""Exponentials, logarithms and the hyperbolic functions, in float32 arithmetic."""

from __future__ import annotations

import math

from ...types import F32, I32
from .control import Formula, inlined
from .expressions import Value, at_most, clamp, multiply_add, where
from .floats import copysign, nearest_whole, sqrt, two_to
from .polynomials import fitted, fitted_odd

LN2 = math.log(2)
_LN2_HEAD = round(LN2 * 2**15) / 2**15  # its product with any exponent is exact
_ROOT_HALF = math.sqrt(0.5)


def _expm1_near_zero(r: Value) -> Value:
    """For |r| <= 0.35."""
    return multiply_add(r * r, fitted(r, lambda t: (math.expm1(t) - t) / t**2, -0.35, 0.35, 6), r)


def _scaled(x: Value, n: Value) -> Value:
    """x * 2**n in two steps, so that the result may overflow or be a denormal."""
    half = n >> 1
    return x * two_to(half) * two_to(n - half)


def exp_scaled(x: Value, doublings: int = 0, extra: Value | None = None) -> Value:
    """exp(x + extra) * 2**doublings, where the sum would lose bits of a small `extra`."""
    x = clamp(x, -110, 110)
    whole, n = nearest_whole(x if extra is None else x + extra, 1 / LN2)
    r = multiply_add(whole, _LN2_HEAD - LN2, multiply_add(whole, -_LN2_HEAD, x))
    return _scaled(1 + _expm1_near_zero(r if extra is None else r + extra), n + doublings)


@inlined
def exp(x: Value) -> Value:
    return exp_scaled(x)


@inlined
def exp2(x: Value) -> Value:
    x = clamp(x, -160, 160)
    whole, n = nearest_whole(x, 1)
    return _scaled(1 + _expm1_near_zero((x - whole) * LN2), n)


@inlined
def expm1(x: Value) -> Value:
    return where(abs(x) < 0.35, copysign(_expm1_near_zero(x), x), exp(x) - 1)


def _split(x: Value) -> tuple[Value, Value]:
    """The e and f for which a positive x is 2**e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)."""
    denormal = x < 2.0**-126
    bits = where(denormal, x * 2**24, x).view(I32)
    e = bits - x.like(_ROOT_HALF).view(I32) >> 23
    return where(denormal, e - 24, e).to(F32), (bits - (e << 23)).view(F32) - 1


def _log1p_near_zero(f: Value) -> Value:
    rest = fitted(f, lambda t: (math.log1p(t) - t + t * t / 2) / t**3, _ROOT_HALF - 1, 2 * _ROOT_HALF - 1, 8)
    return multiply_add(f * f, multiply_add(f, rest, -0.5), f)


def with_log_edges(x: Value, logarithm: Value) -> Value:
    """`logarithm` where x is positive and finite; elsewhere what every logarithm gives."""
    return where(x > 0, where(x < math.inf, logarithm, x), where(x == 0, -math.inf, x.like(math.nan)))


@inlined
def log(x: Value) -> Value:
    e, f = _split(x)
    return with_log_edges(x, multiply_add(e, LN2, _log1p_near_zero(f)))


@inlined
def log2(x: Value) -> Value:
    e, f = _split(x)
    return with_log_edges(x, multiply_add(_log1p_near_zero(f), 1 / LN2, e))


@inlined
def log1p(x: Value) -> Value:
    e, f = _split(x + 1)
    return with_log_edges(x + 1, copysign(multiply_add(e, LN2, _log1p_near_zero(where(e == 0, x, f))), x))


@inlined
def sinh(x: Value) -> Value:
    half = exp_scaled(abs(x), -1)
    return copysign(where(abs(x) < 1, fitted_odd(x, math.sinh, 1, 4), half - 0.25 / half), x)


@inlined
def cosh(x: Value) -> Value:
    half = exp_scaled(abs(x), -1)
    return half + 0.25 / half


@inlined
def tanh(x: Value) -> Value:
    far = 1 - 2 / (exp(2 * at_most(abs(x), 10)) + 1)
    return copysign(where(abs(x) < 0.6, fitted_odd(x, math.tanh, 0.6, 5), far), x)


# From here on a square could overflow, and both `asinh` and `acosh` are log(2 * x).
_HUGE = 1e9


@inlined
def asinh(x: Value) -> Value:
    a, square = abs(x), x * x
    r = log1p(where(a > _HUGE, a, a + square / (1 + sqrt(1 + square))))
    return copysign(where(a > _HUGE, r + LN2, r), x)


@inlined
def acosh(x: Value) -> Value:
    t = x - 1
    r = log1p(where(x > _HUGE, x, t + sqrt(t * (t + 2))))
    return where(x < 1, math.nan, where(x > _HUGE, r + LN2, r))


@inlined
def atanh(x: Value) -> Value:
    a = abs(x)
    return where(a > 1, math.nan, copysign(0.5 * log1p((a + a) / (1 - a)), x))


SPELLINGS: dict[str, Formula] = {
    f.__name__: f for f in (exp, exp2, expm1, log, log2, log1p, sinh, cosh, tanh, asinh, acosh, atanh)
}
