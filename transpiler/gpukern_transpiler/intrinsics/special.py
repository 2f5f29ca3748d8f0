"""NumPy forms of the built-ins that NumPy lacks. Each takes arrays or NumPy scalars, and broadcasts."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

_HALF_LOG_TAU = math.log(math.tau) / 2
_ERFC_END = 11.0  # from here on, erfc is zero in float32

_Unary: TypeAlias = Callable[[Any], Any]


def through_float64(function: np.ufunc) -> Callable[..., Any]:
    """So that `log10(1000)` is exactly 3: NumPy does not promise to round its float32 results correctly."""
    return lambda *operands: function(*[x.astype(np.float64) for x in operands]).astype(operands[0].dtype)


def degrees(x: Any) -> Any:
    return x * x.dtype.type(180 / math.pi)


def radians(x: Any) -> Any:
    return x * x.dtype.type(math.pi / 180)


def rsqrt(x: Any) -> Any:
    return x.dtype.type(1) / np.sqrt(x)


def cbrt(x: Any) -> Any:
    """That of a whole cube is exact, which the C library's is not."""
    wide = x.astype(np.float64)
    root = np.cbrt(wide)
    whole = np.rint(root)
    return np.where(whole * whole * whole == wide, whole, root).astype(x.dtype)


def powi(x: Any, n: Any) -> Any:
    if n.ndim == 0 and 2 <= n <= 4:
        square = x * x
        return square if n == 2 else square * (x if n == 3 else square)
    return np.power(x.astype(np.float64), n.astype(np.float64)).astype(x.dtype)


def remainder(x: Any, y: Any) -> Any:
    """What is left of `x` after taking away the nearest multiple of `y`; ties go to the even multiple."""
    step = np.abs(y)
    rest = np.fmod(np.abs(x), step + step)  # if that sum is infinite, `x` is below it anyway
    odd = rest >= step
    rest = np.where(odd, rest - step, rest)
    short = step - rest
    rest = np.where((rest > short) | (odd & (rest == short)), -short, rest)
    return np.where(np.signbit(x), -rest, rest)


def ipow(x: Any, n: Any) -> Any:
    unsigned = f"u{x.dtype.itemsize}"
    return np.power(x.astype(unsigned), n.astype(unsigned)).astype(x.dtype)


def ipow_fits(x: Any, n: Any) -> Any:
    power = np.power(x.astype(np.float64), np.maximum(n.astype(np.float64), 0))
    # As for a product, a power that wrapped is off by the type's whole range or more.
    return np.abs(power - ipow(x, np.maximum(n, 0))) < float(np.iinfo(x.dtype).max)


def shl_fits(x: Any, n: Any) -> Any:
    return np.right_shift(np.left_shift(x, n), n) == x


def isqrt(n: Any) -> Any:
    root = np.sqrt(np.maximum(n.astype(np.float64), 0))
    if n.itemsize < 8:
        return root.astype(n.dtype)
    # Rounding can lift a number that is just below a square up to it.
    root = np.minimum(root, 2.0**32 - 1).astype(np.uint64)
    return (root - (root * root > n.astype(np.uint64)).astype(np.uint64)).astype(n.dtype)


def _each(function: Callable[[float], float], x: Any) -> Any:
    return np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def _total_lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (OverflowError, ValueError):
        return math.inf


def _total_gamma(x: float) -> float:
    try:
        return math.gamma(x)
    except (OverflowError, ValueError):
        return math.nan if x <= -1 else math.copysign(math.inf, x)


def _in_float64(exact: Callable[[float], float]) -> Callable[[_Unary], _Unary]:
    """Float64 gets `math`'s own function, one element at a time. The one decorated suits only float32."""
    return lambda rough: lambda x: _each(exact, x) if x.itemsize == 8 else rough(x)


@cache
def _error_function_fits() -> tuple[Any, Any]:
    """Interpolants of `math`'s own values: erf(x) / x in x**2, and erfc(x) * exp(x**2) in 2 / (2 + x)."""

    def head(squares: Any) -> list[float]:
        return [math.erf(x) / x for x in np.sqrt(squares)]

    def tail(ts: Any) -> list[float]:
        return [math.erfc(x) * math.exp(x * x) for x in 2 / ts - 2]

    interpolate: Any = np.polynomial.Chebyshev.interpolate
    return interpolate(head, 7, (0, 1)), interpolate(tail, 12, (2 / (2 + _ERFC_END), 1))


def _erfc_of_magnitude(x: Any) -> Any:
    size = np.minimum(np.abs(x), _ERFC_END)
    return np.exp(-size * size) * _error_function_fits()[1](2 / (2 + size))


@_in_float64(math.erf)
def erf(x: Any) -> Any:
    x = x.astype(np.float64)
    near = x * _error_function_fits()[0](x * x)
    return np.where(np.abs(x) < 1, near, np.copysign(1 - _erfc_of_magnitude(x), x)).astype(np.float32)


@_in_float64(math.erfc)
def erfc(x: Any) -> Any:
    tail = _erfc_of_magnitude(x.astype(np.float64))
    return np.where(x < 0, 2 - tail, tail).astype(np.float32)


def _log_gamma(x: Any) -> Any:
    """log|gamma(x)| in float64: Stirling's series, eight steps up, and reflected for negative numbers."""
    size = np.abs(x)
    z = size + 8
    w = 1 / (z * z)
    series = (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w * (1 / 1680 - w / 1188)))) / z
    steps = size
    for step in range(1, 8):
        steps = steps * (size + step)
    direct = (z - 0.5) * np.log(z) - z + _HALF_LOG_TAU + series - np.log(steps)
    reflected = -np.log(size * np.abs(np.sin(np.pi * (x - np.rint(x)))) / np.pi) - direct
    return np.where(np.isinf(x), np.inf, np.where(x < 0, reflected, direct))


@_in_float64(_total_lgamma)
def lgamma(x: Any) -> Any:
    return np.where((x == 1) | (x == 2), 0.0, _log_gamma(x.astype(np.float64))).astype(np.float32)


@_in_float64(_total_gamma)
def gamma(x: Any) -> Any:
    x = x.astype(np.float64)
    size, whole = np.exp(_log_gamma(x)), np.floor(x)
    signed = np.where(x < 0, np.where(whole % 2 == 0, size, -size), np.copysign(size, x))
    return np.where((x < 0) & (x == whole), np.nan, signed).astype(np.float32)
