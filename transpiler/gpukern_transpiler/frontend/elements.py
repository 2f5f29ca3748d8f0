"""The elements of arrays, between the types in which they are stored and those in which a kernel computes."""

from __future__ import annotations

from dataclasses import replace

from .. import ir
from ..types import Type, computed
from .context import Context
from .numbers import astype, cast, fits, is_float, rounded, type_of, widened
from .values import Array, Complex, Number, Scalar

_TOO_WIDE = 'remove precision="single", so that the kernel computes in 64 bits'


def element_type(ctx: Context, array: Array) -> Type:
    """The type in which the kernel reads an element."""
    return ctx.float_type if array.type.picture else computed(array.type.element, ctx.double)


def load(ctx: Context, array: Array, last: ir.Value, checked: bool = True) -> Scalar | Complex:
    """An element of an array that has one axis left. Unless it is `checked`, it need not fit its type."""
    if array.type.element.is_complex:
        return Complex(*[Scalar(_part(ctx, array, last, ctx.float_type, part, checked)) for part in (0, 1)])
    return load_real(ctx, array, last, checked)


def load_real(ctx: Context, array: Array, last: ir.Value, checked: bool = True) -> Scalar:
    type = element_type(ctx, array)
    weak, was_unsigned = array.is_tuple and type.is_signed, array.type.element.is_unsigned and type.is_signed
    return Scalar(_part(ctx, array, last, type, 0, checked), weak, was_unsigned=was_unsigned)


def load_cell(ctx: Context, cell: Array) -> Scalar | Complex:
    """The element of an array that has every axis indexed."""
    return load(ctx, replace(cell, indices=cell.indices[:-1]), cell.indices[-1])


def _recall(ctx: Context, array: Array, last: ir.Value, part: int) -> ir.Value:
    value = ir.Recall(array.type.element.carrier, array.slot, (*array.indices, last), ctx.span(), part)
    if array.inside is ir.TRUE:
        ctx.build.add(value)
        return value
    outside = ir.Block((), (ir.const(value.type, 0),))
    return ctx.build.branch(array.inside, ir.Block((value,), (value,)), outside)[0]


def _part(ctx: Context, array: Array, last: ir.Value, type: Type, part: int, checked: bool) -> ir.Value:
    stored, op = array.type.element, ctx.build.op
    if ctx.is_written(array):
        value = _recall(ctx, array, last, part)
    else:
        value = ctx.build.load(stored.carrier, array.slot, (*array.indices, last), part)
        if array.inside is not ir.TRUE:
            value = op("select", array.inside, value, ir.const(value.type, 0))
    result = cast(ctx, value, type)
    if stored.is_integer and type.is_float:
        return _fraction(ctx, result, stored.limits[1])
    if checked and value.type.bits > type.bits:
        if type.is_float:
            holds = op("or", op("isfinite", result), op("not", op("isfinite", value)))
        else:
            holds = fits(ctx, value, type)
        cause = f"`{array.name}` holds a number that does not fit in {type}"
        ctx.check(holds, ir.FaultKind.OVERFLOW, cause, _TOO_WIDE)
    return result


def as_stored(ctx: Context, value: Number, dtype: Type) -> ir.Value:
    """`value` as the carrier of a type, which holds the result exactly."""
    if not dtype.is_float or dtype is ctx.float_type:
        return astype(ctx, value, dtype)
    if is_float(value) or not dtype.is_wide:
        return rounded(ctx, value, dtype)
    return cast(ctx, widened(ctx, value, type_of(ctx, value)), dtype)  # not by way of float32


def _fraction(ctx: Context, level: ir.Value, white: int) -> ir.Value:
    """`level / white` with no division, to the last bit for each of a picture's levels, at both widths.

    The first product is exact, and the second is too small for its rounding to matter.
    """
    op = ctx.build.op
    most, rest = (ir.const(level.type, factor) for factor in (1 / (white + 1), 1 / (white * (white + 1))))
    return op("add", op("mul", level, most), op("mul", level, rest))
