"""The real functions of `math` and NumPy. Their accuracy is stated in docs/accuracy.md."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..types import BOOL, F32, I32, INTEGERS, Type
from . import special
from .record import Intrinsic

_ONE, _TWO = (F32,), (F32, F32)


def _function(
    name: str,
    parameters: tuple[Type, ...],
    numpy: Callable[..., Any],
    cost: int,
    *aliases: Callable[..., Any],
    result: Type = F32,
) -> Intrinsic:
    """A function that a kernel calls as `math.<name>`, as the ufunc or by an alias."""
    python = (getattr(math, name, None), numpy if isinstance(numpy, np.ufunc) else None, *aliases)
    return Intrinsic(name, parameters, result, numpy, tuple(filter(None, python)), cost)


def _trigonometry() -> Iterator[Intrinsic]:
    yield _function("sin", _ONE, np.sin, 20)
    yield _function("cos", _ONE, np.cos, 20)
    yield _function("tan", _ONE, np.tan, 40)
    yield _function("asin", _ONE, np.arcsin, 30)
    yield _function("acos", _ONE, np.arccos, 30)
    yield _function("atan", _ONE, np.arctan, 30)
    yield _function("atan2", _TWO, np.arctan2, 45)
    yield _function("sinh", _ONE, np.sinh, 40)
    yield _function("cosh", _ONE, np.cosh, 30)
    yield _function("tanh", _ONE, np.tanh, 35)
    yield _function("asinh", _ONE, np.arcsinh, 50)
    yield _function("acosh", _ONE, np.arccosh, 50)
    yield _function("atanh", _ONE, np.arctanh, 45)
    yield _function("degrees", _ONE, special.degrees, 1, np.degrees, np.rad2deg)
    yield _function("radians", _ONE, special.radians, 1, np.radians, np.deg2rad)
    yield _function("hypot", _TWO, np.hypot, 20)


def _powers() -> Iterator[Intrinsic]:
    yield _function("exp", _ONE, np.exp, 15)
    yield _function("exp2", _ONE, special.through_float64(np.exp2), 15, np.exp2)
    yield _function("expm1", _ONE, np.expm1, 30)
    yield _function("log", _ONE, np.log, 20)
    yield _function("log2", _ONE, special.through_float64(np.log2), 20, np.log2)
    yield _function("log10", _ONE, special.through_float64(np.log10), 45, np.log10)
    yield _function("log1p", _ONE, np.log1p, 40)
    yield _function("sqrt", _ONE, np.sqrt, 4)
    yield _function("rsqrt", _ONE, special.rsqrt, 4)
    yield _function("cbrt", _ONE, special.through_float64(np.cbrt), 50, np.cbrt)
    yield _function("pow", _TWO, special.through_float64(np.power), 110, np.power, np.float_power)
    yield _function("powi", (F32, I32), special.powi, 110)
    yield _function("ldexp", (F32, I32), np.ldexp, 12)
    yield _function("erf", _ONE, special.erf, 50)
    yield _function("erfc", _ONE, special.erfc, 50)
    yield _function("gamma", _ONE, special.gamma, 150)
    yield _function("lgamma", _ONE, special.lgamma, 150)


def _exact() -> Iterator[Intrinsic]:
    """Functions whose result needs no rounding."""
    # `math.floor` and its kin give ints, so the front end builds those from these.
    yield Intrinsic("floor", _ONE, F32, np.floor, (np.floor,))
    yield Intrinsic("ceil", _ONE, F32, np.ceil, (np.ceil,))
    yield Intrinsic("trunc", _ONE, F32, np.trunc, (np.trunc,))
    yield _function("rint", _ONE, np.rint, 1)
    yield Intrinsic("fabs", _ONE, F32, np.abs, (math.fabs, np.fabs))
    yield _function("copysign", _TWO, np.copysign, 3)
    yield _function("fmod", _TWO, np.fmod, 90)
    yield _function("remainder", _TWO, special.remainder, 100)  # `np.remainder` is `%`, not this
    yield _function("minimum", _TWO, np.minimum, 4)
    yield _function("maximum", _TWO, np.maximum, 4)
    yield _function("fmin", _TWO, np.fmin, 4)
    yield _function("fmax", _TWO, np.fmax, 4)
    yield _function("isnan", _ONE, np.isnan, 2, result=BOOL)
    yield _function("isinf", _ONE, np.isinf, 2, result=BOOL)
    yield _function("isfinite", _ONE, np.isfinite, 2, result=BOOL)
    yield _function("signbit", _ONE, np.signbit, 1, result=BOOL)


def _integers() -> Iterator[Intrinsic]:
    """Results wrap. A negative exponent, or the root of a negative number, gives any value."""
    for t in INTEGERS:
        yield _function("ipow", (t, t), special.ipow, 90, result=t)
        yield _function("gcd", (t, t), np.gcd, 250, result=t)
        yield _function("isqrt", (t,), special.isqrt, 15, result=t)
    yield _function("ipow_fits", (I32, I32), special.ipow_fits, 40, result=BOOL)
    yield _function("shl_fits", (I32, I32), special.shl_fits, 6, result=BOOL)


MATHS = (*_trigonometry(), *_powers(), *_exact(), *_integers())
