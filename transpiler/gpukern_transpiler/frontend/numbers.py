"""The types of numbers, and conversions between them."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from enum import Enum
from typing import Any

import numpy as np

from .. import ir
from ..classes.enums import code_of
from ..interface import Guard, Path
from ..types import BOOL, F32, I32, INT_MAX, U32, Type, promoted
from .context import Context
from .values import Array, Input, Known, Literal, Member, Number, Scalar, Value, Vector, describe

_NO_GUARDS: frozenset[Guard] = frozenset()
MIXED_SIGNS = "convert one of them, with `np.uint32(...)` or `int(...)`"


def number(ctx: Context, value: Value, role: str = "this") -> Number:
    """`value`, which has to be a number."""
    if isinstance(value, Number):
        return value
    hint = None
    if isinstance(value, Array):
        hint = f"index it down to one element, as in `{value.name}{_example_index(value)}`"
    elif isinstance(value, Vector):
        hint = "take one component, such as `.x`"
    elif isinstance(value, Member):
        hint = "write `.value` after it"
    raise ctx.error(f"{role} needs a number, not {describe(value)}", hint, value)


def _example_index(array: Array) -> str:
    rank = array.type.rank - array.type.picture
    return "".join(f"[thread.{axis}]" for axis in "zyx"[-rank:]) if rank <= 3 else "[thread.index]"


def type_of(value: Number) -> Type:
    if isinstance(value, Scalar):
        return value.value.type
    if isinstance(value, Input):
        return value.type
    if type(value.value) is int:
        return U32 if value.value > INT_MAX and U32.holds(value.value) else I32
    return BOOL if type(value.value) is bool else F32


def is_weak(value: Number) -> bool:
    return isinstance(value, Literal) or value.weak or type_of(value).is_bool


def bool_ceiling(value: Number) -> int:
    """Zero unless NumPy may hold it as a bool: see `Scalar`."""
    return 1 if type_of(value).is_bool else value.bool_ceiling if isinstance(value, Scalar) else 0


def either_bool(type: Type, *values: Number) -> int:
    """The `bool_ceiling` of a number of that type that is one of these."""
    return max(map(bool_ceiling, values)) if type.is_signed else 0


def common_type(values: Iterable[Number]) -> tuple[Type, bool] | None:
    """The type in which numbers meet and whether it is weak; None for an int32 with a uint32."""
    types, strong = set(), set()
    for value in values:
        types.add(type := type_of(value))
        if not is_weak(value):
            strong.add(type)
    # A weak int, such as a literal, adapts to an unsigned type.
    common = promoted(types) or promoted(type for type in types if type in strong or not type.is_signed)
    return None if common is None else (common, not strong and not common.is_float)


def promote(ctx: Context, *values: Number) -> tuple[Type, bool]:
    common = common_type(values)
    if common is None:
        for value in values:
            if isinstance(value, Literal):
                convert(ctx, value, I32)  # a large literal is the better thing to report
        raise ctx.error("this mixes an int32 with a uint32", MIXED_SIGNS)
    return common


def widened(ctx: Context, value: Number, type: Type) -> ir.Value:
    """`value` in a type that `common_type` chose, with no check at run time."""
    if isinstance(value, Literal):
        return _float_literal(ctx, value.value) if type.is_float else _integer_literal(ctx, value.value, type)
    if isinstance(value, Input):
        bound = type if value.weak and value.type.is_signed else value.type
        result = ctx.bindings.scalar(value.path, value.name, bound)
    else:
        result = value.value
    return result if result.type is type else ctx.build.op(f"to_{type.name}", result)


def _integer_literal(ctx: Context, value: Any, type: Type) -> ir.Value:
    if not type.holds(value):
        hint = "integers have 32 bits: compute in `np.uint32(...)`, which wraps, or in floats"
        raise ctx.error(f"{_shown(value)} does not fit in {type}", hint)
    return ir.const(type, value)


def _float_literal(ctx: Context, value: Any) -> ir.Value:
    """One that float32 cannot hold stays with the host, whose arithmetic may yet bring it within range."""
    if F32.holds(value):
        if not 0 < abs(value) < F32.underflow:
            return ir.const(F32, value)
        return ctx.bindings.scalar(Path(None, "literal", value), repr(value), F32)
    error = ctx.error(
        f"{_shown(value)} does not fit in {F32}", "use `math.inf` for a value beyond all others"
    )
    if abs(value) > sys.float_info.max:
        raise error
    path = Path(None, "literal", float(value))
    ctx.too_large.setdefault(path, error)
    return ctx.bindings.scalar(path, repr(path.key), F32)


def _shown(value: Any) -> str:
    return repr(value) if isinstance(value, float) or abs(value) < 10**30 else "this number"


def convert(ctx: Context, value: Number, type: Type) -> ir.Value:
    """`value` as an operand of that type."""
    if isinstance(value, Scalar):
        if value.value.type is type:
            return value.value
        if type.is_unsigned and value.value.type.is_signed:
            holds = ctx.build.op("ge", value.value, ir.const(value.value.type, 0))
            ctx.check(holds, ir.FaultKind.OVERFLOW, f"a negative int is used as a {type}", MIXED_SIGNS)
    return widened(ctx, value, type)


def as_float(ctx: Context, value: Number) -> ir.Value:
    return widened(ctx, value, F32)


def as_float32(ctx: Context, value: Number) -> ir.Value:
    """As `as_float`, where the user has asked for float32, so that the host does not carry on in float64."""
    result = as_float(ctx, value)
    return result if type(result) is ir.Const else ctx.build.op(f"to_{F32}", result)


def nonzero(ctx: Context, value: Number) -> ir.Value:
    if isinstance(value, Literal):
        return ir.const(BOOL, bool(value.value))
    type = type_of(value)
    operand = widened(ctx, value, type)
    return operand if type.is_bool else ctx.build.op("ne", operand, ir.const(type, 0))


def integer(ctx: Context, value: Value, role: str) -> Number:
    """`value`, which has to be an integer."""
    value = number(ctx, value, role)
    if type_of(value).is_float:
        hint = "divide with `//` instead of `/`, or convert it with `int(...)`"
        raise ctx.error(f"{role} needs an integer, not {describe(value)}", hint, value)
    return value


def truncates_into(ctx: Context, value: ir.Value, dtype: np.dtype[Any]) -> ir.Value:
    """Whether the whole part of a float is a number of that integer dtype."""
    op, limits = ctx.build.op, np.iinfo(dtype)
    if limits.min < -value.type.exact_to:  # one less would round back to it
        above = op("ge", value, ir.const(value.type, limits.min))
    else:
        above = op("gt", value, ir.const(value.type, limits.min - 1))
    return op("and", above, op("lt", value, ir.const(value.type, limits.max + 1)))


def to_int(ctx: Context, value: Number, type: Type = I32) -> ir.Value:
    """Python's `int`: it truncates, and it is a fault if the result does not fit."""
    source, op = type_of(value), ctx.build.op
    if isinstance(value, Literal) and not source.is_float:
        return widened(ctx, value, type)
    if source.is_float:
        operand = as_float(ctx, value)
        holds = truncates_into(ctx, operand, type.dtype)
        ctx.check(holds, ir.FaultKind.OVERFLOW, f"this float is NaN or does not fit in {type}")
        return op(f"to_{type.name}", operand)
    if source.is_unsigned and type.is_signed:
        holds = op("le", widened(ctx, value, source), ir.const(source, type.limits[1]))
        hint = f"`np.{type}(...)` keeps the bits instead"
        ctx.check(holds, ir.FaultKind.OVERFLOW, f"this {source} does not fit in {type}", hint)
    return convert(ctx, value, type)


def astype(ctx: Context, value: Number, type: Type) -> ir.Value:
    """NumPy's conversion, which never fails."""
    if type.is_bool:
        return nonzero(ctx, value)
    source, op = type_of(value), ctx.build.op
    if source.is_float and type.is_unsigned:  # NumPy goes through a signed integer
        operand = as_float(ctx, value)
        wrapped = op("to_uint32", op("to_int32", operand))
        return op("select", op("lt", operand, ir.const(F32, 0)), wrapped, op("to_uint32", operand))
    if isinstance(value, Literal) and not type.is_float:
        value = Scalar(widened(ctx, value, source))
    return widened(ctx, value, type)


def known(value: Value) -> Known | None:
    if isinstance(value, Scalar):
        return Known(value.value.value, _NO_GUARDS) if type(value.value) is ir.Const else value.known
    if isinstance(value, Literal):
        return Known(value.value, _NO_GUARDS)
    if isinstance(value, Input):
        plain = value.value.item() if isinstance(value.value, np.generic) else value.value
        plain = code_of(plain) if isinstance(plain, Enum) else plain
        return Known(plain, frozenset([Guard(value.path, "equal", value.value)]))
    return None


def constant(value: Value) -> Any:
    """The value of a number that is the same in every call, else None."""
    if isinstance(value, Scalar) and type(value.value) is ir.Const:
        return value.value.value
    return value.value if isinstance(value, Literal) else None


def fixed_int(ctx: Context, value: Value, role: str) -> int:
    """An integer that shapes the program, which is then compiled for each value of it."""
    present = known(integer(ctx, value, role))
    if present is None:
        raise ctx.error(
            f"{role} must be known when the kernel is compiled",
            "use a literal, a length or a captured number, and loop over as much of the list as is needed",
        )
    for guard in sorted(present.guards, key=lambda guard: guard.test):  # "class" before "length"
        ctx.bindings.guard(*guard)
    return int(present.value)
