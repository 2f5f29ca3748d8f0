"""The types of numbers, and conversions between them.

A kernel's ints and floats have the context's `int_type` and `float_type`. Positions and counts are int32 at
either precision: `python_int` makes one a number of the kernel, and `as_index` goes back.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from enum import Enum
from typing import Any

import numpy as np

from .. import ir
from ..building.algebra import is_op
from ..classes.enums import code_of
from ..interface import Guard, Path
from ..types import BOOL, F32, I32, INT_MAX, INT_MIN, U32, U64, Type, computed, promoted
from .context import Context
from .descriptions import describe
from .values import (
    Array,
    Complex,
    Input,
    Known,
    Literal,
    Member,
    NDArray,
    Number,
    Record,
    Scalar,
    Value,
    Vector,
)

_NO_GUARDS: frozenset[Guard] = frozenset()
USE_DOUBLE = 'set precision="double"'


def unsigned_type(ctx: Context) -> Type:
    """The widest one."""
    return U64 if ctx.double else U32


def mixed_signs(unsigned: Type) -> str:
    return f"convert one of them, with `np.{unsigned}(...)` or `int(...)`"


def number(ctx: Context, value: Value, role: str = "this") -> Number:
    """`value`, which has to be a number."""
    if isinstance(value, Number):
        return value
    hint = None
    if isinstance(value, Complex):
        hint = "take `z.real`, `z.imag` or `abs(z)`; for a complex result, use `cmath` or NumPy"
        raise ctx.error(f"{role} needs a real number, not {describe(value)}", hint, value)
    if isinstance(value, Array):
        hint = f"index it down to one element, as in `{value.name}{_example_index(value)}`"
    elif isinstance(value, NDArray):
        hint = "index it or reduce it, as with `.sum()`; convert a whole array with `.astype(...)`"
    elif isinstance(value, Vector):
        hint = "take one component, such as `.x`"
    elif isinstance(value, Member):
        hint = "write `.value` after it"
    elif isinstance(value, Record):
        hint = "take one of its fields; a dataclass may also define operators, with `__add__` and the like"
    raise ctx.error(f"{role} needs a number, not {describe(value)}", hint, value)


def _example_index(array: Array) -> str:
    rank = array.type.rank - array.type.picture
    return "".join(f"[thread.{axis}]" for axis in "zyx"[-rank:]) if rank <= 3 else "[thread.index]"


def type_of(ctx: Context, value: Number) -> Type:
    if isinstance(value, Scalar):
        return value.value.type
    if isinstance(value, Input):
        return value.type
    if type(value.value) is int:
        is_large = value.value > ctx.int_type.limits[1] and unsigned_type(ctx).holds(value.value)
        return unsigned_type(ctx) if is_large else ctx.int_type
    return BOOL if type(value.value) is bool else ctx.float_type


def is_float(value: Number) -> bool:
    if isinstance(value, Scalar):
        return value.value.type.is_float
    return value.type.is_float if isinstance(value, Input) else not isinstance(value.value, int)


def is_bool(value: Number) -> bool:
    if isinstance(value, Scalar):
        return value.value.type.is_bool
    return value.type.is_bool if isinstance(value, Input) else type(value.value) is bool


def is_weak(value: Number) -> bool:
    if isinstance(value, Scalar):
        return value.weak or value.value.type.is_bool
    return isinstance(value, Literal) or value.weak or value.type.is_bool


def bool_ceiling(value: Number) -> int:
    """Zero unless NumPy may hold it as a bool: see `Scalar`."""
    if isinstance(value, Scalar):
        return 1 if value.value.type.is_bool else value.bool_ceiling
    return int(is_bool(value))


def either_bool(type: Type, *values: Number) -> int:
    """The `bool_ceiling` of a number of that type that is one of these."""
    return max(map(bool_ceiling, values)) if type.is_signed else 0


def common_type(ctx: Context, values: Iterable[Number]) -> tuple[Type, bool] | None:
    """The type in which numbers meet and whether it is weak; None if signed and unsigned may not."""
    types, strong = set(), set()
    for value in values:
        types.add(type := type_of(ctx, value))
        if not is_weak(value):
            strong.add(type)
    common = next(iter(types)) if len(types) == 1 else promoted(types)
    if common is None or (ctx.double and common.is_signed and any(type.is_unsigned for type in strong)):
        # A weak int, such as a literal, adapts to an unsigned type.
        common = promoted(type for type in types if type in strong or not type.is_signed)
    return None if common is None else (common, not strong and not common.is_float)


def promote(ctx: Context, *values: Number) -> tuple[Type, bool]:
    common = common_type(ctx, values)
    if common is None:
        for value in values:
            if isinstance(value, Literal):
                convert(ctx, value, ctx.int_type)  # a large literal is the better thing to report
        unsigned = unsigned_type(ctx)
        raise ctx.error(f"this mixes an {ctx.int_type} with a {unsigned}", mixed_signs(unsigned))
    return common


def widened(ctx: Context, value: Number, type: Type) -> ir.Value:
    """`value` in a type that `common_type` chose, with no check at run time."""
    if isinstance(value, Literal):
        if not type.is_float:
            return _integer_literal(ctx, value.value, type)
        result = _float_literal(ctx, value.value)
    elif isinstance(value, Input):
        bound = type if value.weak and value.type.is_signed else value.type
        result = ctx.bindings.scalar(value.path, value.name, bound)
    else:
        result = value.value
    return result if result.type is type else cast(ctx, result, type)


def cast(ctx: Context, value: ir.Value, type: Type) -> ir.Value:
    """An unchecked conversion."""
    if value.type is type:
        return value
    return _before_widening(value, type) or ctx.build.op(f"to_{type.name}", value)


def _before_widening(value: ir.Value, type: Type) -> ir.Value | None:
    """The number of that type, if `value` is only one made wider."""
    if value.type.bits > type.bits and value.type.is_float == type.is_float:
        for source in is_op(value, f"to_{value.type.name}"):
            if source.type is type:
                return source
    return None


def python_int(ctx: Context, value: ir.Value, weak: bool = False, known: Known | None = None) -> Scalar:
    """What Python has as an `int`. In double precision it is always weak, as it is to NumPy.

    In single precision that is not needed, because a strong int32 with a uint32 is refused.
    """
    return Scalar(cast(ctx, value, ctx.int_type), weak or ctx.double, known)


def as_index(ctx: Context, index: Number) -> ir.Value:
    """An integer as an int32. One that is too large for that stays out of range."""
    if isinstance(index, Literal):
        return ir.const(I32, min(max(index.value, INT_MIN), INT_MAX))
    type, op = type_of(ctx, index), ctx.build.op
    if type.is_unsigned:
        return op("to_int32", op("min", widened(ctx, index, type), ir.const(type, INT_MAX)))
    if not type.is_wide:
        return widened(ctx, index, I32)
    wide = widened(ctx, index, type)
    return _before_widening(wide, I32) or op("clamp_to_index", wide)


def _integer_literal(ctx: Context, value: Any, type: Type) -> ir.Value:
    if not type.holds(value):
        hint = f"compute in `np.{unsigned_type(ctx)}(...)`, which wraps, or in floats"
        if not ctx.double:
            hint = f"integers have 32 bits: {USE_DOUBLE} for 64, or {hint}"
        elif type is not ctx.int_type:
            hint = f"keep only the low bits, as `n % 2**{type.bits}` does, or compute in a type that holds it"
        raise ctx.error(f"{_shown(value)} does not fit in {type}", hint)
    return ir.const(type, value)


def _float_literal(ctx: Context, value: Any) -> ir.Value:
    """One that float32 cannot hold stays with the host, whose arithmetic may yet bring it within range."""
    type = ctx.float_type
    is_float64 = isinstance(value, float) or abs(value) <= sys.float_info.max
    if is_float64 and type.holds(value):
        if ctx.double or not 0 < abs(value) < type.underflow:
            return ir.const(type, value)
        return ctx.bindings.scalar(Path(None, "literal", value), repr(value), type)
    hint = f"{f'{USE_DOUBLE}, or ' * is_float64}use `math.inf` for a value beyond all others"
    error = ctx.error(f"{_shown(value)} does not fit in {type}", hint)
    if not is_float64:
        raise error
    path = Path(None, "literal", float(value))
    ctx.too_large.setdefault(path, error)
    return ctx.bindings.scalar(path, repr(path.key), type)


def _shown(value: Any) -> str:
    return repr(value) if isinstance(value, float) or abs(value) < 10**30 else "this number"


def convert(ctx: Context, value: Number, type: Type) -> ir.Value:
    """`value` as an operand of that type."""
    if isinstance(value, Scalar):
        if value.value.type is type:
            return value.value
        if type.is_unsigned and value.value.type.is_signed:
            what = "an int that is negative or too large" if ctx.double else "a negative int"
            holds = fits(ctx, value.value, type)
            ctx.check(holds, ir.FaultKind.OVERFLOW, f"{what} is used as a {type}", mixed_signs(type))
    return widened(ctx, value, type)


def fits(ctx: Context, value: ir.Value, type: Type) -> ir.Value:
    """Whether an integer is within the range of another integer type."""
    value = _before_widening(value, I32) or _before_widening(value, U32) or value
    op, source, (low, high) = ctx.build.op, value.type, type.limits
    above = op("ge", value, ir.const(source, low)) if source.limits[0] < low else ir.TRUE
    below = op("le", value, ir.const(source, high)) if source.limits[1] > high else ir.TRUE
    return op("and", above, below)


def as_float(ctx: Context, value: Number) -> ir.Value:
    return widened(ctx, value, ctx.float_type)


def rounded(ctx: Context, value: Number, type: Type) -> ir.Value:
    """`value` rounded to a float type, as that type's carrier."""
    result = as_float(ctx, value)
    if type.carrier is not type:
        exact = result.exact if isinstance(result, ir.Const) else None
        with np.errstate(over="ignore"):
            return (
                ctx.build.op("round_to_half", result) if exact is None else ir.const(F32, np.float16(exact))
            )
    if not ctx.double and not isinstance(result, ir.Const):
        result = ctx.build.op(f"to_{F32}", result)  # so that the host does not carry on in float64
    return cast(ctx, result, type)


def as_computed(ctx: Context, value: ir.Value) -> Scalar:
    """A number of 32 bits, as the kernel computes with it."""
    return Scalar(cast(ctx, value, computed(value.type, ctx.double)))


def nonzero(ctx: Context, value: Number) -> ir.Value:
    if isinstance(value, Literal):
        return ir.const(BOOL, bool(value.value))
    type = type_of(ctx, value)
    operand = widened(ctx, value, type)
    return operand if type.is_bool else ctx.build.op("ne", operand, ir.const(type, 0))


def integer(ctx: Context, value: Value, role: str) -> Number:
    """`value`, which has to be an integer."""
    value = number(ctx, value, role)
    if is_float(value):
        hint = "divide with `//` instead of `/`, or convert it with `int(...)`"
        hint += "; `sample(a, x)` reads between elements" * (role == "an index")
        raise ctx.error(f"{role} needs an integer, not {describe(value)}", hint, value)
    return value


def array_index(ctx: Context, value: Value) -> Number:
    """`value`, which has to be an integer and not a bool."""
    index = integer(ctx, value, "an index")
    if is_bool(index):
        raise ctx.error("NumPy takes a bool index for a mask", "convert it with `int(...)`", index)
    return index


def truncates_into(ctx: Context, value: ir.Value, dtype: np.dtype[Any]) -> ir.Value:
    """Whether the whole part of a float is a number of that integer dtype."""
    op, limits = ctx.build.op, np.iinfo(dtype)
    if limits.min < -value.type.exact_to:  # one less would round back to it
        above = op("ge", value, ir.const(value.type, limits.min))
    else:
        above = op("gt", value, ir.const(value.type, limits.min - 1))
    return op("and", above, op("lt", value, ir.const(value.type, limits.max + 1)))


def to_int(ctx: Context, value: Number, type: Type | None = None) -> ir.Value:
    """Python's `int`: it truncates, and it is a fault if the result does not fit."""
    type = type or ctx.int_type
    source, op = type_of(ctx, value), ctx.build.op
    if isinstance(value, Literal) and not source.is_float:
        return widened(ctx, value, type)
    if source.is_float:
        operand = as_float(ctx, value)
        holds = truncates_into(ctx, operand, type.dtype)
        hint = f"{USE_DOUBLE} for ints of 64 bits" if type is ctx.int_type and not ctx.double else None
        ctx.check(holds, ir.FaultKind.OVERFLOW, f"this float is NaN or does not fit in {type}", hint)
        return op(f"to_{type.name}", operand)
    if source.limits[1] > type.limits[1] and (type.is_signed or source.is_unsigned):
        holds = fits(ctx, widened(ctx, value, source), type)
        hint = f"`np.{type}(...)` keeps the bits instead" + f"; or {USE_DOUBLE}" * (not ctx.double)
        ctx.check(holds, ir.FaultKind.OVERFLOW, f"this {source} does not fit in {type}", hint)
    return convert(ctx, value, type)


def astype(ctx: Context, value: Number, type: Type) -> ir.Value:
    """NumPy's conversion, which never fails, as the type's carrier."""
    if type.is_bool:
        return nonzero(ctx, value)
    source, op = type_of(ctx, value), ctx.build.op
    if (
        source.is_float and type.carrier.is_unsigned and not type.is_wide
    ):  # NumPy goes through a signed integer
        operand = as_float(ctx, value)
        negative = op("to_uint32", op("to_int32", operand))
        return op("select", op("lt", operand, ir.const(source, 0)), negative, op("to_uint32", operand))
    is_plain = type in (ctx.int_type, unsigned_type(ctx))  # the host may send a Python int as one of these
    if not type.is_float and (isinstance(value, Literal) or not is_plain):
        value = Scalar(widened(ctx, value, source))
    result = widened(ctx, value, type.carrier)
    return result if type.carrier is type or source.is_float else wrapped(ctx, result, type)


def wrapped(ctx: Context, value: ir.Value, type: Type) -> ir.Value:
    """The low bits of an int32, as a number of a narrower type."""
    op, low = ctx.build.op, ir.const(I32, type.limits[0])
    return op("add", op("and", op("sub", value, low), ir.const(I32, 2**type.bits - 1)), low)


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
            "use a literal, a length or a captured number, and use as much of the list or array as is needed",
        )
    for guard in sorted(present.guards, key=lambda guard: guard.test):  # "class" before "length"
        ctx.bindings.guard(*guard)
    return int(present.value)
