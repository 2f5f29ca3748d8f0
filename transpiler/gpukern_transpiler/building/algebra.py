"""Identities that the builder applies to each new operation. None of them changes a float's bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from .. import ir
from ..intrinsics import Intrinsic
from ..types import F32, I32

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_WIDENINGS = {"to_int64": I32, "to_float64": F32}


class Operations(Protocol):
    """Where an identity gets the operations that it puts in the place of another."""

    def op(self, name: str, *args: ir.Value) -> ir.Value: ...


Identities: TypeAlias = Callable[[Operations, Intrinsic, tuple[ir.Value, ...]], ir.Value | None]


def simplify(build: Operations, intrinsic: Intrinsic, args: tuple[ir.Value, ...]) -> ir.Value | None:
    """A simpler value equal to the operation, or None if it has to be computed as it stands."""
    name = intrinsic.name
    if name == "select":
        return _select(build, *args)
    constants = [arg for arg in args if type(arg) is ir.Const] if type(args[0]) is ir.Const else ()
    if len(constants) == len(args):
        with np.errstate(all="ignore"):
            result = intrinsic.numpy(*[arg.type.dtype.type(arg.value) for arg in constants])
        return ir.const(intrinsic.result, result)
    if args[0].type.is_bool:
        return _logic(name, args)
    if args[0].type.bits == 64 and (narrower := _narrower(build, intrinsic, args)):
        return narrower
    if len(args) == 2 and args[0].type.is_integer:
        return _integer(build, name, *args)
    return None


def split_offset(value: ir.Value) -> tuple[ir.Value | None, int]:
    """An integer as `base + offset`; the base is None for a constant."""
    if type(value) is ir.Const:
        return None, value.value
    if type(value) is ir.Op and value.name == "add" and type(offset := value.args[1]) is ir.Const:
        return value.args[0], offset.value
    return value, 0


def is_op(value: ir.Value | None, name: str) -> tuple[ir.Value, ...]:
    """The operands of `value` if it is that operation, else nothing."""
    return value.args if type(value) is ir.Op and value.name == name else ()


def _before_widening(value: ir.Value) -> ir.Value | None:
    """The int32 or float32 that a 64-bit value is known to equal."""
    if type(value) is ir.Const:
        return ir.const(I32, value.value) if value.type.is_signed and I32.holds(value.value) else None
    if type(value) is ir.Op and _WIDENINGS.get(value.name) is value.args[0].type:
        return value.args[0]
    return None


def _narrower(build: Operations, intrinsic: Intrinsic, args: tuple[ir.Value, ...]) -> ir.Value | None:
    """An operation on 64-bit values, done instead on the narrower ones that they were made from."""
    name, result = intrinsic.name, intrinsic.result
    is_conversion = name in (f"to_{result.name}", "clamp_to_index")
    if is_conversion and type(args[0]) is ir.Undefined:
        return ir.undefined(result)
    if (
        name in ("to_int32", "to_uint32")
        and (source := is_op(args[0], "to_int64"))
        and not source[0].type.is_float
    ):
        return source[0] if source[0].type is result else build.op(name, *source)
    narrow = [value for arg in args if (value := _before_widening(arg))]
    if len(narrow) < len(args) or (is_conversion and result is args[0].type):  # a mark: see `precompute`
        return None
    if is_conversion:
        return narrow[0] if narrow[0].type is result else build.op(f"to_{result.name}", *narrow)
    if name in ("add_fits", "sub_fits", "mul_fits"):
        return ir.TRUE
    if name in ("min", "max"):
        return build.op("to_int64", build.op(name, *narrow))
    # Not floats' comparisons, since a target may take the smallest float32 for zero.
    if name == "round_to_half" or (name in _COMPARISONS and args[0].type.is_signed):
        return build.op(name, *narrow)
    return None


def _select(build: Operations, condition: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value | None:
    if condition is ir.TRUE or a is b or type(b) is ir.Undefined:
        return a
    if condition is ir.FALSE or type(a) is ir.Undefined:
        return b
    if a.type.is_bool:
        if b is ir.FALSE or b is condition:
            return build.op("and", condition, a)
        if a is ir.TRUE or a is condition:
            return build.op("or", condition, b)
        if a is ir.FALSE:
            return build.op("and", build.op("not", condition), b)
        if b is ir.TRUE:
            return build.op("or", build.op("not", condition), a)
    return None


def _logic(name: str, args: tuple[ir.Value, ...]) -> ir.Value | None:
    if name == "not":
        return next(iter(is_op(args[0], "not")), None)
    if name in ("and", "or"):
        neutral, decisive = (ir.TRUE, ir.FALSE) if name == "and" else (ir.FALSE, ir.TRUE)
        a, b = args
        if a is neutral or b is decisive or a is b:
            return b
        if b is neutral or a is decisive:
            return a
    return None


def _integer(build: Operations, name: str, a: ir.Value, b: ir.Value) -> ir.Value | None:
    if name in ("add", "sub"):
        return _sum(build, name, a, b)
    if name == "mul" and type(a) is ir.Const:
        return build.op(name, b, a)
    if type(b) is not ir.Const:
        return None
    if b.value == 1 and name in ("mul", "floordiv"):
        return a
    if b.value == 0 and name in ("mul", "and"):
        return b
    if name in ("floordiv", "mod") and b.value > 0 and b.value & (b.value - 1) == 0:
        if name == "mod":
            return build.op("and", a, ir.const(a.type, b.value - 1))
        return build.op("shr", a, ir.const(a.type, b.value.bit_length() - 1))
    return None


def _sum(build: Operations, name: str, a: ir.Value, b: ir.Value) -> ir.Value | None:
    """Move constants outwards, so that `(x + 1) + (y - 3)` and `x + y - 2` are one value."""
    (left, first), (right, second) = split_offset(a), split_offset(b)
    offset = ir.const(a.type, first + second if name == "add" else first - second)
    base: ir.Value
    if right is None:
        assert left is not None
        if name == "add" and left is a and offset.value != 0:
            return None
        base = left
    elif left is None:
        if name == "sub":
            return None if right is b else build.op("sub", offset, right)
        base = right
    elif name == "sub" and left is right:
        return offset
    elif left is a and right is b:
        return None
    else:
        base = build.op(name, left, right)
    return build.op("add", base, offset) if offset.value else base
