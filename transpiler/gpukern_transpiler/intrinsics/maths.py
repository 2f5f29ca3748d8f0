"""The real functions of `math` and NumPy. Their accuracy is stated in docs/accuracy.md."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..types import BOOL, FLOATS, I32, INTEGERS, SIGNED, Type
from . import special
from .record import Intrinsic

_LEAST_SERIES = 15  # the cost from which a function takes more steps for more bits


def _function(
    name: str,
    parameters: tuple[Type, ...],
    numpy: Callable[..., Any],
    cost: int,
    *aliases: Callable[..., Any],
    result: Type | None = None,
) -> Intrinsic:
    """A function that a kernel calls as `math.<name>`, as the ufunc or by an alias."""
    python = (getattr(math, name, None), numpy if isinstance(numpy, np.ufunc) else None, *aliases)
    if parameters[0].is_wide and cost >= _LEAST_SERIES:
        cost *= 2
    return Intrinsic(name, parameters, result or parameters[0], numpy, tuple(filter(None, python)), cost)


def _trigonometry(t: Type) -> Iterator[Intrinsic]:
    yield _function("sin", (t,), np.sin, 20)
    yield _function("cos", (t,), np.cos, 20)
    yield _function("tan", (t,), np.tan, 40)
    yield _function("asin", (t,), np.arcsin, 30)
    yield _function("acos", (t,), np.arccos, 30)
    yield _function("atan", (t,), np.arctan, 30)
    yield _function("atan2", (t, t), np.arctan2, 45)
    yield _function("sinh", (t,), np.sinh, 40)
    yield _function("cosh", (t,), np.cosh, 30)
    yield _function("tanh", (t,), np.tanh, 35)
    yield _function("asinh", (t,), np.arcsinh, 50)
    yield _function("acosh", (t,), np.arccosh, 50)
    yield _function("atanh", (t,), np.arctanh, 45)
    yield _function("degrees", (t,), special.degrees, 1, np.degrees, np.rad2deg)
    yield _function("radians", (t,), special.radians, 1, np.radians, np.deg2rad)
    yield _function("hypot", (t, t), np.hypot, 20)


def _powers(t: Type) -> Iterator[Intrinsic]:
    yield _function("exp", (t,), np.exp, 15)
    yield _function("exp2", (t,), special.through_float64(np.exp2), 15, np.exp2)
    yield _function("expm1", (t,), np.expm1, 30)
    yield _function("log", (t,), np.log, 20)
    yield _function("log2", (t,), special.through_float64(np.log2), 20, np.log2)
    yield _function("log10", (t,), special.through_float64(np.log10), 45, np.log10)
    yield _function("log1p", (t,), np.log1p, 40)
    yield _function("sqrt", (t,), np.sqrt, 4)
    yield _function("rsqrt", (t,), special.rsqrt, 4)
    yield _function("cbrt", (t,), special.cbrt, 50, np.cbrt)
    yield _function("pow", (t, t), special.through_float64(np.power), 110, np.power, np.float_power)
    yield _function("powi", (t, I32), special.powi, 110)
    yield _function("ldexp", (t, I32), np.ldexp, 12)
    yield _function("erf", (t,), special.erf, 50)
    yield _function("erfc", (t,), special.erfc, 50)
    yield _function("gamma", (t,), special.gamma, 150)
    yield _function("lgamma", (t,), special.lgamma, 150)


def _exact(t: Type) -> Iterator[Intrinsic]:
    """Functions whose result needs no rounding."""
    # `math.floor` and its kin give ints, so the front end builds those from these.
    yield Intrinsic("floor", (t,), t, np.floor, (np.floor,))
    yield Intrinsic("ceil", (t,), t, np.ceil, (np.ceil,))
    yield Intrinsic("trunc", (t,), t, np.trunc, (np.trunc,))
    yield _function("rint", (t,), np.rint, 1)
    yield Intrinsic("fabs", (t,), t, np.abs, (math.fabs, np.fabs))
    yield _function("copysign", (t, t), np.copysign, 3)
    yield _function("fmod", (t, t), np.fmod, 90)
    yield _function("remainder", (t, t), special.remainder, 100)  # `np.remainder` is `%`, not this
    yield _function("minimum", (t, t), np.minimum, 4)
    yield _function("maximum", (t, t), np.maximum, 4)
    yield _function("fmin", (t, t), np.fmin, 4)
    yield _function("fmax", (t, t), np.fmax, 4)
    yield _function("isnan", (t,), np.isnan, 2, result=BOOL)
    yield _function("isinf", (t,), np.isinf, 2, result=BOOL)
    yield _function("isfinite", (t,), np.isfinite, 2, result=BOOL)
    yield _function("signbit", (t,), np.signbit, 1, result=BOOL)


def _integers() -> Iterator[Intrinsic]:
    """Results wrap. A negative exponent, or the root of a negative number, gives any value."""
    for t in INTEGERS:
        yield _function("ipow", (t, t), special.ipow, 90)
        yield _function("gcd", (t, t), np.gcd, 250)
        yield _function("isqrt", (t,), special.isqrt, 15)
    for t in SIGNED:
        yield _function("ipow_fits", (t, t), special.ipow_fits, 40, result=BOOL)
        yield _function("shl_fits", (t, t), special.shl_fits, 6, result=BOOL)


MATHS = (
    *(record for t in FLOATS for group in (_trigonometry, _powers, _exact) for record in group(t)),
    *_integers(),
)
