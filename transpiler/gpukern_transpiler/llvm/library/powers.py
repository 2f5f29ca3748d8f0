"""Powers, by way of a logarithm in double precision.

An error in y * log2(x) is a relative error of x**y. Here it stays below 1e-9, so a result that a float32
can hold comes out exactly.
"""

from __future__ import annotations

import math

from ...types import F32, F64, I32, I64
from .control import Formula, inlined
from .exponentials import LN2, with_log_edges
from .expressions import Value, clamp, multiply_add, where
from .floats import copysign, floor, isfinite, nearest_whole, times_sign, two_to
from .polynomials import fitted


@inlined
def double_log2(x: Value) -> Value:
    """Of a positive double, to 1e-14 of the result. log(m) is 2 atanh(s), where s = (m - 1) / (m + 1)."""
    bits = x.view(I64)
    e = bits - x.like(math.sqrt(0.5)).view(I64) >> 52
    m = (bits - (e << 52)).view(F64)
    s = (m - 1) / (m + 1)
    series = fitted(s * s, lambda z: 2 / LN2 * math.atanh(z**0.5) / z**0.5, 0, 0.0295, 6)
    return with_log_edges(x, multiply_add(s, series, e.to(I32).to(F64)))


@inlined
def double_exp2(x: Value) -> Value:
    """To 1e-10 of the result, where that is within the range of a float32."""
    x = clamp(x, -200, 200)
    whole, n = nearest_whole(x, 1)
    return fitted(x - whole, lambda t: 2**t, -0.5, 0.5, 8) * two_to(n)


def _power_of_size(x: Value, y: Value) -> Value:
    """|x|**y for a double y."""
    return double_exp2(y * double_log2(abs(x).to(F64))).to(F32)


@inlined
def pow(x: Value, y: Value) -> Value:
    size = where((y == 0) | (x == 1) | ((x == -1) & (y == y)), 1, _power_of_size(x, y.to(F64)))
    whole = floor(y) == y
    signed = where(whole & (2 * floor(0.5 * y) != y), times_sign(size, x), size)
    return where((x < 0) & isfinite(x) & ~whole, math.nan, signed)


@inlined
def powi(x: Value, n: Value) -> Value:
    size = where(n == 0, 1, _power_of_size(x, n.to(F64)))
    return where(n & 1 != 0, times_sign(size, x), size)


@inlined
def cbrt(x: Value) -> Value:
    return copysign(_power_of_size(x, x.code.constant(F64, 1 / 3)), x)


@inlined
def log10(x: Value) -> Value:
    return (double_log2(x.to(F64)) * math.log10(2)).to(F32)


SPELLINGS: dict[str, Formula] = {f.__name__: f for f in (pow, powi, cbrt, log10)}
