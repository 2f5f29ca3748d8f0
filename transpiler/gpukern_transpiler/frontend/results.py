"""What a kernel returns, as the outputs of a program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import ir
from ..classes.schema import PLAIN, Schema
from ..types import BOOL, C64, F32, I32, U32, Type, computed
from . import complexes, lists
from .context import Context
from .elements import load
from .merging import as_record
from .numbers import (
    as_float,
    astype,
    cast,
    convert,
    fits,
    is_float,
    number,
    rounded,
    to_int,
    truncates_into,
    type_of,
    widened,
)
from .values import (
    NONE,
    UNSET,
    Array,
    Complex,
    Items,
    Literal,
    MaybeSet,
    Number,
    Numeric,
    Record,
    Scalar,
    StoredList,
    Unusable,
    Value,
    Vector,
    describe,
)
from .vectors import float_vector, settled, vector

_ALLOWED = "return a number, a vector, a tuple of 2 to 4 numbers, or a dict of those"
# With one of these as `dtype`, the textures of the functions in a kernel map keep their own types.
_LEFT_TO_THE_HOST = (BOOL, I32, U32, F32)


def as_output(ctx: Context, value: Value, dtype: Type | None, is_result: bool = False) -> Value:
    """The kernel's own result must also fit the integer dtype that the caller will get."""

    def converted(part: Numeric) -> Numeric:
        if is_result:
            _check_fits(ctx, part)
        return _converted(ctx, part, dtype)

    def labelled(source: Items | StoredList | Vector | Array, parts: Sequence[Numeric]) -> Vector | Items:
        """A named tuple keeps its class, and unless `dtype` converts them, the types of its fields."""
        reals = [part for part in parts if not isinstance(part, Complex)]
        result: Vector | Items
        if len(reals) == len(parts):
            result = vector(ctx, reals)
        else:
            result = Items(tuple([complexes.as_complex(ctx, part) for part in parts]))
        if isinstance(source, StoredList) or not source.schema.classes:
            return result
        fields = [PLAIN] * len(parts)
        if dtype is None:
            is_read = isinstance(source, Vector | Array)
            fields = [source.schema.at(k) if is_read else _schema_of(ctx, x) for k, x in enumerate(parts)]
            if isinstance(result, Items):  # its floats are stored as complex numbers too
                fields = [
                    Schema(number=float) if field == PLAIN and part in reals else field
                    for field, part in zip(fields, parts, strict=True)
                ]
        return replace(result, schema=Schema(source.schema.classes, tuple(fields)))

    whole = settled(ctx, value)
    if isinstance(whole, Items | StoredList):
        items = lists.contents(ctx, whole)
        if 2 <= len(items) <= 4:
            parts = [complexes.numeric(ctx, item, "an item of the result") for item in items]
            return labelled(whole, [converted(part) for part in parts])
    elif isinstance(whole, Vector):
        return labelled(whole, [converted(part) for part in whole.items])
    elif isinstance(whole, Numeric):
        return converted(whole)
    elif isinstance(whole, Array) and whole.type.element.is_complex and whole.rank == 1 and whole.type.width:
        row = [load(ctx, whole, ir.const(I32, k)) for k in range(whole.type.width)]
        return labelled(whole, [converted(part) for part in row])
    hint = _ALLOWED
    if isinstance(value, Array):
        hint = "a kernel returns one element, so index every axis, as in `a[thread.y][thread.x]`"
    raise ctx.error(f"a kernel cannot return {describe(value)}", hint, value)


def _schema_of(ctx: Context, field: Numeric) -> Schema:
    if isinstance(field, Complex):
        return PLAIN
    type = type_of(ctx, field)
    return Schema(number=field.enum or (bool if type.is_bool else int if type.is_signed else None))


def misfit(dtype: np.dtype[Any], double: bool = False) -> tuple[str, str]:
    """The cause and the hint for a float result that an integer dtype cannot hold."""
    limits = np.iinfo(dtype)
    high = limits.max - (limits.max >> (53 if double else 24))  # the largest that is also a float
    hint = f"clamp it, as in `clamp(x, {limits.min}, {high})`, and test for NaN with `math.isnan(x)`"
    if double or dtype.itemsize < 8:
        hint += f"; or write `saturate(x, np.{dtype})`, which does both, and rounds"
    return f"the result is NaN or does not fit in dtype={dtype}", hint


def _check_fits(ctx: Context, value: Numeric) -> None:
    stored = ctx.options.dtype
    dtype = stored.dtype if stored and stored.is_integer else ctx.options.integer_result
    if isinstance(value, Complex):
        if (real := dtype if stored is None or stored.is_complex else stored.dtype) is not None:
            hint = "return `z.real`, `z.imag` or `abs(z)`, or set a complex `dtype`"
            raise ctx.error(f"the result is complex, and dtype={real} has no imaginary part", hint)
        return
    if dtype is None:
        return
    if is_float(value):
        holds = truncates_into(ctx, as_float(ctx, value), dtype)
        ctx.check(holds, ir.FaultKind.OVERFLOW, *misfit(dtype, ctx.double))
    elif isinstance(value, Literal) and dtype == ctx.int_type.dtype:
        convert(ctx, value, ctx.int_type)  # 3_000_000_000 must not wrap
    elif (
        dtype == np.int32 and ctx.double and type_of(ctx, value).is_signed and ctx.options.overflow == "raise"
    ):
        # In single precision it would have overflowed, so it must not wrap here either.
        hint = 'remove the `dtype`, write `saturate(x, np.int32)`, or set overflow="wrap"'
        holds = fits(ctx, to_int(ctx, value), I32)
        ctx.check(holds, ir.FaultKind.OVERFLOW, "the result does not fit in dtype=int32", hint)


def _converted(ctx: Context, value: Numeric, dtype: Type | None) -> Numeric:
    if dtype is not None and dtype.is_complex:
        pair = (value.real, value.imag) if isinstance(value, Complex) else (value, Literal(0.0))
        return Complex(*[Scalar(_stored(ctx, part, dtype.carrier)) for part in pair])
    if isinstance(value, Complex):
        return value
    if dtype is not None:
        return Scalar(_stored(ctx, value, dtype))
    if isinstance(value, Literal) and not type_of(ctx, value).is_unsigned:
        convert(ctx, value, type_of(ctx, value))  # one that does not fit is reported at its `return`
    return value


def _stored(ctx: Context, value: Number, dtype: Type) -> ir.Value:
    """`value` as the carrier of a type, which holds the result exactly."""
    if not dtype.is_float or dtype is ctx.float_type:
        return astype(ctx, value, dtype)
    if is_float(value) or not dtype.is_wide:
        return rounded(ctx, value, dtype)
    return cast(ctx, widened(ctx, value, type_of(ctx, value)), dtype)  # not by way of float32


def as_color(ctx: Context, parts: Sequence[Value]) -> Vector:
    channels = components(ctx, parts, "a colour")
    if len(channels) == 1:
        channels *= 3
    if len(channels) not in (3, 4):
        hint = "give a grey, or red, green, blue and optionally alpha, as numbers or as a vector"
        raise ctx.error(f"a colour has 1, 3 or 4 channels, not {len(channels)}", hint)
    return float_vector(ctx, [*channels, Literal(1.0)][:4])


def components(ctx: Context, parts: Sequence[Value], role: str) -> list[Number]:
    """The numbers in a mix of numbers, vectors and sequences."""
    found: list[Value] = []
    for part in parts:
        whole = settled(ctx, part)
        if isinstance(whole, Items | StoredList):
            found += lists.contents(ctx, whole)
        else:
            found += whole.items if isinstance(whole, Vector) else [whole]
    return [number(ctx, item, role) for item in found]


def returned(ctx: Context, value: Value) -> Value:
    """Applied at each `return` of the kernel itself, so that an error points there."""
    if value is NONE:
        return value
    if ctx.options.graphical:
        ctx.journal.set(ctx.color, as_color(ctx, [value]))
        return NONE
    value = as_record(ctx, value)
    if not isinstance(value, Record):
        return as_output(ctx, value, ctx.options.dtype, True)
    if not value.entries or ctx.mapped:
        cause = "a kernel map cannot return a dict" if ctx.mapped else "the returned dict is empty"
        raise ctx.error(cause, "return a number or a vector")
    return Record(
        {key: as_output(ctx, entry, ctx.options.dtype, True) for key, entry in value.entries.items()}
    )


def outputs(ctx: Context, result: Value) -> tuple[list[ir.Output], list[ir.Value]]:
    entries: dict[str | None, Value]
    if ctx.options.graphical:
        if not isinstance(ctx.color.value, Vector):
            hint = "call `color(r, g, b)` or return a colour on every path, for instance by starting with one"
            raise ctx.error("this graphical kernel may finish without setting a colour", hint)
        entries = {None: ctx.color.value}
    elif result is NONE:
        raise ctx.error("this kernel returns nothing", "end it with `return`, and the value of the element")
    elif ctx.mapped:
        entries = {"result": result, **{name: cell.value for name, cell in ctx.mapped.items()}}
    else:
        entries = {**result.entries} if isinstance(result, Record) else {None: result}  # type: ignore[dict-item]

    declared, values = [], []
    for key, value in entries.items():
        if value is UNSET or isinstance(value, Unusable | MaybeSet):
            hint = "call it on every path, with one kind of result"
            raise ctx.error(f"the kernel map's function `{key}` may have no last value", hint)
        items = value.items if isinstance(value, Vector | Items) else [value]
        parts = [complexes.numeric(ctx, part, "the result") for part in items]
        dtype = F32 if ctx.options.graphical else ctx.options.dtype
        if key in ctx.mapped:
            for part in parts:
                _check_fits(ctx, part)
            dtype = None if dtype in _LEFT_TO_THE_HOST else dtype
            parts = [_converted(ctx, part, dtype) for part in parts]
        first = parts[0]
        type = dtype or (computed(C64, ctx.double) if isinstance(first, Complex) else type_of(ctx, first))
        schema = value.schema if isinstance(value, Vector | Items) else PLAIN
        declared.append(ir.Output(key, type, (len(parts),) * (len(parts) > 1), ctx.options.graphical, schema))
        for part in parts:
            pair = (part.real, part.imag) if isinstance(part, Complex) else (part,)
            values += [convert(ctx, real, type.carrier) for real in pair]
    return declared, values
