"""Interval arithmetic for the integer operations."""

from __future__ import annotations

from math import isqrt
from typing import TypeAlias

from .. import ir
from ..types import INDEX, INT_MAX, INT_MIN, TYPES, Type

Interval: TypeAlias = tuple[int, int]  # both ends included; a bool is 0 or 1

# Floats are not followed.
WHOLE: dict[Type, Interval] = {type: (0, 0) if type.is_float else type.limits for type in TYPES}


def hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def within(a: Interval, b: Interval) -> bool:
    return b[0] <= a[0] and a[1] <= b[1]


def is_long(type: Type) -> bool:
    """Whether it is the type of a kernel's ints in double precision, which narrowing makes int32."""
    return type.is_signed and type is not INDEX


def is_narrow(a: Interval) -> bool:
    """Whether an int32 holds all of it."""
    return within(a, INDEX.limits)


def result_of(op: ir.Op, operands: list[Interval]) -> Interval:
    """The values that an operation on integers or bools can give."""
    name, type, whole = op.name, op.type, WHOLE[op.type]
    exact = _test(name, op.args[0].type, *operands) if type.is_bool else _exact(name, type, *operands)
    return exact if exact is not None and within(exact, whole) else whole


def _exact(name: str, type: Type, a: Interval, b: Interval = (0, 0), *_: Interval) -> Interval | None:
    """The result before it wraps, where that is known."""
    (low, high), (least, most) = a, b
    match name:
        case "add":
            return low + least, high + most
        case "sub":
            return low - most, high - least
        case "mul":
            corners = low * least, low * most, high * least, high * most
            return min(corners), max(corners)
        case "neg":
            return -high, -low
        case "abs":
            return max(low, -high, 0), max(high, -low)
        case "min":
            return min(low, least), min(high, most)
        case "max":
            return max(low, least), max(high, most)
        case "floordiv" if least > 0:
            return min(low // least, low // most), max(high // least, high // most)
        case "mod" if least > 0:
            return 0, min(high, most - 1) if low >= 0 else most - 1
        case "floordiv":
            return -max(-low, high), max(-low, high)
        case "mod":
            return min(least + 1, 0), max(most - 1, 0)
        case "gcd":
            return 0, max(-low, high, -least, most)
        case "isqrt" if low >= 0:
            return isqrt(low), isqrt(high)
        case "ipow" if least >= 0 and most < type.bits:
            size = max(-low, high, 1) ** most
            return -size if low < 0 else 0, size
        case "not" if type.is_signed:
            return ~high, ~low
        case "clamp_to_index":
            return min(max(low, INT_MIN), INT_MAX), min(max(high, INT_MIN), INT_MAX)
        case "from_end":
            if low >= 0:
                return a
            wrapped = low + least, min(high, -1) + most
            return wrapped if high < 0 else hull(wrapped, (0, high))
        case "and" if low >= 0 or least >= 0:
            return 0, min(end for start, end in (a, b) if start >= 0)
        case "or" | "xor" if low >= 0 and least >= 0:
            return 0, (1 << max(high, most).bit_length()) - 1
        case "and" | "or" | "xor":
            size = 1 << max(~low, high, ~least, most).bit_length()
            return -size, size - 1
        case "shr" if least >= 0:
            return min(low >> least, low >> most), max(high >> least, high >> most)
        case "shl" if least >= 0 and most < type.bits:
            return _exact("mul", type, a, (1 << least, 1 << most))
        case _ if name == f"to_{type.name}":
            return a
    return None


def _test(name: str, type: Type, a: Interval, b: Interval = (0, 0), *_: Interval) -> Interval | None:
    if name.endswith("_fits"):
        exact = _exact(name.removesuffix("_fits"), type, a, b)
        return (1, 1) if exact is not None and within(exact, WHOLE[type]) else None
    match name:
        case "not":
            return 1 - a[1], 1 - a[0]
        case "and":
            return a[0] & b[0], a[1] & b[1]
        case "or":
            return a[0] | b[0], a[1] | b[1]
        case "lt":
            return int(a[1] < b[0]), int(a[0] < b[1])
        case "le":
            return int(a[1] <= b[0]), int(a[0] <= b[1])
        case "gt":
            return _test("lt", type, b, a)
        case "ge":
            return _test("le", type, b, a)
        case "eq" | "ne" if a[1] < b[0] or b[1] < a[0]:
            return (1, 1) if name == "ne" else (0, 0)
        case "in_range" if a[0] >= 0 and a[1] < b[0]:
            return 1, 1
    return None
