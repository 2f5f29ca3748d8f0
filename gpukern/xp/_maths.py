"""The rules of the functions of floats and complex numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpukern_transpiler.formulas.complex_numbers import Complex
from gpukern_transpiler.formulas.expressions import (
    Value,
    clamp,
    copysign,
    floor,
    intrinsic,
    isfinite,
    isinf,
    isnan,
    rint,
    signbit,
    trunc,
    where,
)
from gpukern_transpiler.intrinsics import special
from gpukern_transpiler.types import BOOL, C64, C128, I32, I64, Type

from ._arithmetic import by_parts, choose, has_nan, of_complex, same, to_bool
from ._promotion import Sort, level_of, real_type
from ._rules import Formula, Loop, Rule, common_loop, unsupported

exp, exp2, expm1, log, log2, log1p = map(intrinsic, ("exp", "exp2", "expm1", "log", "log2", "log1p"))
sin, cos, atan2, ldexp = map(intrinsic, ("sin", "cos", "atan2", "ldexp"))

_LN2 = math.log(2)
_FARTHEST_EXPONENT = 4096  # `ldexp` gives zero or infinity well before


def _joined(real: Any, imaginary: Any) -> Any:
    result = np.empty(np.broadcast(real, imaginary).shape, np.result_type(real.dtype, np.complex64))
    result.real, result.imag = real, imaginary
    return result


def _or_if_complex(real: Callable[..., Any], other: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: (other if x.dtype.kind == "c" else real)(x)


def _complex_expm1(z: Complex) -> Any:
    (x, y), (real, imaginary) = z, of_complex("exp")(z)
    half = sin(y * 0.5)
    real = where(abs(x) < 1, expm1(x) * cos(y) - 2 * half * half, real - 1)
    return where((x == 0) & (y == 0), 0, real), imaginary


def _numpy_complex_expm1(z: Any) -> Any:
    """NumPy's own has NaN where the standard has infinities and zeros."""
    return np.where(
        z == 0,
        _joined(abs(z.real), z.imag),
        np.where(abs(z.real) < 1, np.expm1(z), np.exp(z) - np.ones_like(z)),
    )


def _complex_log1p(z: Complex) -> Any:
    x, y = z
    real, imaginary = of_complex("log")((x + 1, y))
    return where((abs(x) < 0.5) & (abs(y) < 0.5), 0.5 * log1p(x * (x + 2) + y * y), real), imaginary


def _numpy_complex_log1p(z: Any) -> Any:
    """NumPy's own loses the digits of a small real part."""
    x, y = z.real, z.imag
    far = np.log(_joined(x + x.dtype.type(1), y))
    near = 0.5 * np.log1p(x * (x + 2) + y * y)
    return _joined(np.where((abs(x) < 0.5) & (abs(y) < 0.5), near, far.real), far.imag)


def _numpy_complex_tanh(z: Any) -> Any:
    """Some C libraries give the imaginary zero at an infinity the sign of sin(2y), and not the standard's."""
    result = np.tanh(z)
    zero = np.copysign(np.zeros_like(z.real), z.imag)
    return _joined(np.where(z.real == 0, z.real, result.real), np.where(np.isinf(z.real), zero, result.imag))


def _complex_tanh(z: Complex) -> Any:
    real, imaginary = of_complex("tanh")(z)
    return real, where(isinf(z[0]), copysign(real.like(0), z[1]), imaginary)


def _numpy_complex_acosh(z: Any) -> Any:
    result = np.arccosh(z)
    return _joined(result.real, np.where((z.real == 0) & np.isnan(z.imag), math.pi / 2, result.imag))


def _sum_of_powers(power: Formula, scale: float) -> Formula:
    def formula(a: Value, b: Value) -> Value:
        gap = where(a == b, 0, -abs(a - b))  # equal infinities have no difference
        return where(a > b, a, b) + log1p(power(gap)) * scale

    return formula


def _elementary() -> Iterator[Rule]:
    names = ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh")
    for name in (*names, "asin", "acos", "atan", "asinh", "atanh"):
        numpy = getattr(np, name if name in names else f"arc{name[1:]}")
        yield Rule(name, numpy, {"f": intrinsic(name), "c": of_complex(name)})
    of_pairs: dict[str, tuple[Any, Any, Formula]] = {
        "acosh": (np.arccosh, _numpy_complex_acosh, of_complex("acosh")),
        "tanh": (np.tanh, _numpy_complex_tanh, _complex_tanh),
        "expm1": (np.expm1, _numpy_complex_expm1, _complex_expm1),
        "log1p": (np.log1p, _numpy_complex_log1p, _complex_log1p),
        "log2": (np.log2, np.log2, lambda z: tuple(part / _LN2 for part in of_complex("log")(z))),
        "exp2": (np.exp2, np.exp2, lambda z: of_complex("exp")((z[0] * _LN2, z[1] * _LN2))),
    }
    for name, (real, other, formula) in of_pairs.items():
        yield Rule(name, _or_if_complex(real, other), {"f": intrinsic(name), "c": formula})
    yield Rule("cbrt", special.cbrt, {"f": intrinsic("cbrt")})
    yield Rule("atan2", np.arctan2, {"f": atan2})
    for name in ("hypot", "degrees", "radians"):
        yield Rule(name, getattr(np, name), {"f": intrinsic(name)})
    yield Rule("logaddexp", np.logaddexp, {"f": _sum_of_powers(exp, 1)})
    yield Rule("logaddexp2", np.logaddexp2, {"f": _sum_of_powers(exp2, 1 / _LN2)})
    phases: dict[str, Formula] = {"f": lambda x: atan2(x.like(0), x), "c": of_complex("phase")}
    yield Rule("angle", lambda z: np.arctan2(z.imag, z.real), phases, real_type)


def _next_after(type: Type, x: Value, toward: Value) -> Value:
    """A little over half a unit in the last place is added, and rounding does the rest.

    Small numbers are scaled up for that, since the step itself would be denormal.
    """
    info = np.finfo(type.dtype)
    eps, tiny = float(info.eps), float(info.tiny)
    sign = where(toward > x, 1, x.like(-1))
    scale = where(abs(x) < tiny / eps**2, eps**-2, x.like(1))
    moved = (x * scale + sign * abs(x * scale) * (eps / 2 * (1 + eps))) / scale
    moved = where(abs(x) < 2 * tiny, x + sign * (tiny * eps), moved)
    moved = where(isinf(x), x.like(info.max), moved)
    moved = copysign(moved, where(x == 0, toward, x))
    return where(isnan(x) | isnan(toward), math.nan, where(x == toward, toward, moved))


def _numpy_next_after(x: Any, toward: Any) -> Any:
    return np.where(x == toward, toward, np.nextafter(x, toward))  # NumPy's float16 keeps the sign of `x`


def _exponent(x: Value) -> Value:
    """That of `frexp`. The logarithm may be rounded across a whole number."""
    is_plain = isfinite(x) & (x != 0)
    guess = floor(log2(where(is_plain, abs(x), 1))).to(I32) + 1
    fraction = abs(ldexp(x, -guess))
    return where(is_plain, guess + (fraction >= 1).to(I32) - (fraction < 0.5).to(I32), 0)


def _scaling_loop(rule: Rule, sorts: Sequence[Sort]) -> Loop:
    if level_of(sorts[1]) > level_of(I32):
        raise unsupported(rule, sorts, ": the exponent must be an integer")
    is_wide = isinstance(sorts[1], Type) and not np.can_cast(sorts[1].dtype, np.int32)
    return common_loop(_FABS, sorts[:1])[0], I64 if is_wide else I32


def _numpy_scaled(x: Any, n: Any) -> Any:
    return np.ldexp(x, np.clip(n, -_FARTHEST_EXPONENT, _FARTHEST_EXPONENT).astype(np.int32))


def _of_floats(ufunc: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: ufunc(x) if x.dtype.kind == "f" else x


_FABS = Rule("fabs", np.fabs, {"f": abs}, exact=True)


def _exact() -> Iterator[Rule]:
    for name in ("floor", "ceil", "trunc"):
        yield Rule(name, _of_floats(getattr(np, name)), {"biu": same, "f": intrinsic(name)}, exact=True)
    yield Rule("rint", np.rint, {"f": rint, "c": by_parts(rint)}, exact=True)
    yield _FABS
    yield Rule("copysign", np.copysign, {"f": copysign}, exact=True)
    yield Rule("nextafter", _numpy_next_after, {"f": _next_after}, typed=True)
    steps = {"f": lambda x, middle: choose(x == 0, middle, where(isnan(x), x, (x > 0).to(x.type)))}
    yield Rule("heaviside", np.heaviside, steps, exact=True)
    scalings = {"i": lambda x, n: ldexp(x, clamp(n, -_FARTHEST_EXPONENT, _FARTHEST_EXPONENT).to(I32))}
    yield Rule("ldexp", _numpy_scaled, scalings, same, loop=_scaling_loop)
    yield Rule("frexp_fraction", lambda x: np.frexp(x)[0], {"f": lambda x: ldexp(x, -_exponent(x))})
    yield Rule("frexp_exponent", lambda x: np.frexp(x)[1] * np.isfinite(x), {"f": _exponent}, lambda _: I32)
    fractions = {"f": lambda x: copysign(where(isinf(x), 0, x - trunc(x)), x)}
    yield Rule("modf_fraction", lambda x: np.modf(x)[0], fractions, exact=True)
    yield Rule("modf_whole", np.trunc, {"f": trunc}, exact=True)
    yield Rule("complex", _joined, {"f": lambda x, y: (x, y)}, lambda type: C128 if type.is_wide else C64)


def _classes() -> Iterator[Rule]:
    def always(truth: bool) -> Formula:
        return lambda x: x.constant(BOOL, truth)

    def of_parts(test: Formula, join: Formula) -> Formula:
        return lambda z: join(test(z[0]), test(z[1]))

    yield Rule("isnan", np.isnan, {"biu": always(False), "fc": has_nan}, to_bool)
    tests = {"biu": always(False), "f": isinf, "c": of_parts(isinf, operator.or_)}
    yield Rule("isinf", np.isinf, tests, to_bool)
    tests = {"biu": always(True), "f": isfinite, "c": of_parts(isfinite, operator.and_)}
    yield Rule("isfinite", np.isfinite, tests, to_bool)
    yield Rule("signbit", np.signbit, {"bu": always(False), "i": lambda x: x < 0, "f": signbit}, to_bool)


RULES = (*_elementary(), *_exact(), *_classes())
