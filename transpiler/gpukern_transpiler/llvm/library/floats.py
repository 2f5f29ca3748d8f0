"""Rounding floats, comparing them and taking them apart. Everything here is exact or correctly rounded."""

from __future__ import annotations

import math

from ...types import F32, F64, I32, I64, Type
from .control import Formula
from .expressions import Value, at_least, at_most, clamp, multiply_add, where


def sqrt(x: Value) -> Value:
    return x.code.builtin("sqrt", x)


def copysign(size: Value, sign: Value) -> Value:
    return size.code.builtin("copysign", size, sign)


def times_sign(x: Value, sign: Value) -> Value:
    """x, negated if `sign` is negative."""
    return (x.view(I32) ^ (sign.view(I32) & 1 << 31)).view(F32)


def isnan(x: Value) -> Value:
    return x != x


def isinf(x: Value) -> Value:
    return abs(x) == math.inf


def isfinite(x: Value) -> Value:
    return abs(x) < math.inf


def signbit(x: Value) -> Value:
    return x.view(I32 if x.type.bits == 32 else I64) < 0


def rounder(type: Type) -> float:
    """Added to a far smaller number, it leaves no bit for a fraction, and the whole part in the low bits."""
    return 0.75 * type.exact_to


def nearest_whole(x: Value, factor: float) -> tuple[Value, Value]:
    """x * factor rounded, as a float and as an integer, if it is below a quarter of `x.type.exact_to`."""
    shifted, integer = multiply_add(x, factor, rounder(x.type)), I32 if x.type.bits == 32 else I64
    return shifted - rounder(x.type), shifted.view(integer) - x.like(rounder(x.type)).view(integer)


def _can_round(x: Value) -> bool:
    """Without SSE4.1, LLVM would call the C library for each lane."""
    target = x.code.target
    return not target.is_x86 or not target.features.isdisjoint(("sse4.1", "avx", "avx2", "avx512f"))


def rint(x: Value) -> Value:
    if _can_round(x):
        return x.code.builtin("roundeven", x)
    whole_from = x.type.exact_to / 2
    return where(abs(x) < whole_from, copysign(abs(x) + whole_from - whole_from, x), x)


def floor(x: Value) -> Value:
    if _can_round(x):
        return x.code.builtin("floor", x)
    nearest = rint(x)
    return where(nearest > x, nearest - 1, nearest)


def ceil(x: Value) -> Value:
    return x.code.builtin("ceil", x) if _can_round(x) else -floor(-x)


def trunc(x: Value) -> Value:
    return x.code.builtin("trunc", x) if _can_round(x) else copysign(floor(abs(x)), x)


def two_to(n: Value) -> Value:
    """2**n, for the exponent of a normal number: a float32 from an int32, and a double from an int64."""
    return (n + 127 << 23).view(F32) if n.type.bits == 32 else (n + 1023 << 52).view(F64)


def ldexp(x: Value, n: Value) -> Value:
    return (x.to(F64) * two_to(clamp(n, -300, 300).to(I64))).to(F32)


def hypot(x: Value, y: Value) -> Value:
    a, b = x.to(F64), y.to(F64)
    return where(isinf(x) | isinf(y), math.inf, sqrt(a * a + b * b).to(F32))


def _term(*operands: Value) -> Value:
    """A step of a formula for doubles. AVX2 takes its coefficient straight from memory, if that is a vector.

    LLVM would rather broadcast it to a register, and then copy that for each vector of the tile.
    """
    code, given = operands[0].code, list(operands)
    constants = [number for number in (2, 1) if given[number].text.startswith("splat (double 0x")]
    if constants and "fma" in code.target.features and "avx512f" not in code.target.features:
        given[constants[0]] = code.from_memory(given[constants[0]])
    return multiply_add(*given)


SPELLINGS: dict[str, Formula] = {
    **{f.__name__: f for f in (sqrt, copysign, isnan, isinf, isfinite, signbit, ldexp, hypot)},
    **{f.__name__: f for f in (rint, floor, ceil, trunc)},
    "multiply_add": _term,
    "fabs": abs,
    "rsqrt": lambda x: 1 / sqrt(x),
    "minimum": lambda a, b: where(isnan(b), b, at_most(a, b)),
    "maximum": lambda a, b: where(isnan(b), b, at_least(a, b)),
    "fmin": lambda a, b: where(isnan(a), b, at_most(a, b)),
    "fmax": lambda a, b: where(isnan(a), b, at_least(a, b)),
}
