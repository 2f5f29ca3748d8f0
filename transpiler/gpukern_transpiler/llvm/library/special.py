"""The error and gamma functions."""

from __future__ import annotations

import math

from ...types import F32, F64, I32
from .control import Formula, called, inlined
from .exponentials import LN2, exp_scaled
from .expressions import Value, at_most, where
from .floats import copysign, floor, isinf, rint
from .polynomials import fitted, polynomial
from .powers import double_exp2, double_log2

_ERFC_END = 10.1  # from here on, erfc is zero in float32
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)


def _erfc_of_size(x: Value) -> Value:
    """erfc(|x|), as exp(-x * x) * t * p(t - 1/2) with t = 2 / (2 + |x|)."""

    def p(u: float) -> float:
        size = 2 / (u + 0.5) - 2
        return math.erfc(size) * math.exp(size * size) / (u + 0.5)

    a = at_most(abs(x), _ERFC_END)
    head = (a.view(I32) & -1 << 12).view(F32)  # its square is exact
    t = 2 / (2 + a)
    factor = t * fitted(t - 0.5, p, 2 / (2 + _ERFC_END) - 0.5, 0.5, 10)
    return exp_scaled(-head * head, extra=(head - a) * (head + a)) * factor


def _erf_near_zero(x: Value) -> Value:
    """For |x| <= 1."""
    return x * fitted(x * x, lambda z: math.erf(z**0.5) / z**0.5, 0, 1, 7)


@inlined
def erf(x: Value) -> Value:
    return where(abs(x) < 1, _erf_near_zero(x), copysign(1 - _erfc_of_size(x), x))


@inlined
def erfc(x: Value) -> Value:
    tail = _erfc_of_size(x)
    return where(abs(x) < 0.5, 1 - _erf_near_zero(x), where(x < 0, 2 - tail, tail))


@called
def _log_gamma(x: Value) -> Value:
    """log|gamma(x)| of a finite double: Stirling's series, eight steps up, and reflected below zero."""
    size = abs(x)
    z = size + 8
    direct = (z - 0.5) * LN2 * double_log2(z) - z + math.log(math.tau) / 2
    direct = direct + polynomial(1 / (z * z), _STIRLING) / z
    steps = size + 1
    for step in range(2, 8):
        steps = steps * (size + step)
    f = abs(x - rint(x))
    sine = f * fitted(f * f, lambda t: math.sin(math.pi * t**0.5) / (math.pi * t**0.5), 0, 0.25, 7)
    correction = LN2 * double_log2(where(x < 0, sine / steps, size * steps))
    return where(x < 0, -direct, direct) - correction


@called
def lgamma(x: Value) -> Value:
    return where((x == 1) | (x == 2), 0, where(isinf(x), math.inf, _log_gamma(x.to(F64)).to(F32)))


@called
def gamma(x: Value) -> Value:
    size = double_exp2(_log_gamma(at_most(x, 40).to(F64)) * (1 / LN2)).to(F32)
    whole = floor(x)
    below_zero = where(whole == x, math.nan, where(2 * floor(0.5 * whole) == whole, size, -size))
    return where(x < 0, below_zero, copysign(size, x))


SPELLINGS: dict[str, Formula] = {f.__name__: f for f in (erf, erfc, gamma, lgamma)}
