"""Identities that the builder applies to each new operation. None of them changes a float's bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from .. import ir
from ..intrinsics import Intrinsic


class Operations(Protocol):
    """Where an identity gets the operations that it puts in the place of another."""

    def op(self, name: str, *args: ir.Value) -> ir.Value: ...


Identities: TypeAlias = Callable[[Operations, Intrinsic, tuple[ir.Value, ...]], ir.Value | None]


def simplify(build: Operations, intrinsic: Intrinsic, args: tuple[ir.Value, ...]) -> ir.Value | None:
    """A simpler value equal to the operation, or None if it has to be computed as it stands."""
    name = intrinsic.name
    if name == "select":
        return _select(build, *args)
    constants = [arg for arg in args if type(arg) is ir.Const]
    if len(constants) == len(args):
        with np.errstate(all="ignore"):
            result = intrinsic.numpy(*[arg.type.dtype.type(arg.value) for arg in constants])
        return ir.const(intrinsic.result, result)
    if args[0].type.is_bool:
        return _logic(name, args)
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
