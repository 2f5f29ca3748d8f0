"""What a kernel returns, as the outputs of a program."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import ir
from ..classes.named_tuples import fields_of
from ..classes.records import Step, declared_fields, is_keyed
from ..classes.schema import PLAIN, Schema
from ..types import BOOL, C64, F32, I32, MAX_RANK, U32, Type, computed
from . import complexes, fields, lists, named
from .arrays import core
from .context import MAX_ITEMS, Context
from .coordinates import reads_thread
from .descriptions import describe, is_argument
from .elements import as_stored
from .iteration import collect
from .members import as_member
from .merging import as_record
from .numbers import (
    as_float,
    convert,
    fits,
    is_float,
    number,
    promote,
    to_int,
    truncates_into,
    type_of,
)
from .values import (
    NONE,
    UNSET,
    Array,
    Complex,
    Items,
    Literal,
    Matrix,
    MaybeSet,
    NDArray,
    Number,
    Numeric,
    Record,
    Scalar,
    StoredList,
    Unusable,
    Value,
    Vector,
)
from .vectors import float_vector, settled, vector

_ALLOWED = "return a number, a vector, a tuple, list or small array of numbers, or a record or dict of those"
# With one of these as `dtype`, the textures of the functions in a kernel map keep their own types.
_LEFT_TO_THE_HOST = (BOOL, I32, U32, F32)


def as_numbers(ctx: Context, value: Value, dtype: Type | None, is_result: bool = False) -> Value:
    """One output: a number, a short row, or nested tuples of numbers.

    The kernel's own result must also fit the integer dtype that the caller will get.
    """

    def converted(part: Numeric) -> Numeric:
        if is_result:
            _check_fits(ctx, part)
        return _converted(ctx, part, dtype)

    def labelled(source: Value, parts: Sequence[Numeric]) -> Vector | Items:
        """A named tuple keeps its class, and unless `dtype` converts them, the types of its fields."""
        reals = [part for part in parts if not isinstance(part, Complex)]
        result: Vector | Items
        if len(reals) == len(parts):
            result = vector(ctx, reals)
        else:
            result = Items(tuple([complexes.as_complex(ctx, part) for part in parts]))
        if not isinstance(source, Items | Vector | Array) or not source.schema.classes:
            return result
        kinds = [PLAIN] * len(parts)
        if dtype is None:
            is_read = isinstance(source, Vector | Array)
            kinds = [source.schema.at(k) if is_read else _schema_of(ctx, x) for k, x in enumerate(parts)]
            if isinstance(result, Items):  # its floats are stored as complex numbers too
                kinds = [
                    Schema(number=float) if field == PLAIN and part in reals else field
                    for field, part in zip(kinds, parts, strict=True)
                ]
        return replace(result, schema=Schema(source.schema.classes, tuple(kinds)))

    whole = settled(ctx, value)
    if isinstance(whole, Numeric):
        return converted(whole)
    if isinstance(whole, Vector):
        return labelled(whole, [converted(part) for part in whole.items])
    shape, numbers = _spread(ctx, whole, is_whole=True)
    parts = [converted(part) for part in numbers]
    if len(shape) == 1 and 2 <= len(parts) <= 4:
        return labelled(whole, parts)
    return fields.as_tuples(shape, parts)


def _items_of(ctx: Context, value: Value) -> Sequence[Value] | None:
    """Those along its first axis, if it has one."""
    if isinstance(value, Items | StoredList):
        return lists.contents(ctx, value)
    if isinstance(value, Vector | Matrix):
        return value.items
    return collect(ctx, value) if isinstance(value, Array) else None


def _spread(ctx: Context, value: Value, is_whole: bool = False) -> tuple[tuple[int, ...], list[Numeric]]:
    """Its shape, and its numbers in C order."""
    if isinstance(value, NDArray):
        if not all(isinstance(length, int) for length in value.shape) and not reads_thread(ctx):
            hint = "a kernel returns one element: index every axis, as in `a[thread.x]`, or take one row"
            raise ctx.error("a kernel cannot return an expression of whole arrays", hint)
        if elements := core.items_of(ctx, value, "a result"):
            return core.fixed_shape(ctx, value, "a result"), elements
        raise ctx.error("a kernel cannot return an empty array", _ALLOWED)
    value = settled(ctx, value)
    if is_whole and isinstance(value, Array) and not value.indices and not value.type.width:
        hint = (
            "a kernel returns one element: index every axis, as in `a[thread.y][thread.x]`, or take one row"
        )
        raise ctx.error(f"a kernel cannot return {describe(value)}", hint, value)
    if isinstance(value, Array) and math.prod(value.shape[len(value.indices) :]) > MAX_ITEMS:
        hint = "give the output those axes too, and index every axis, as in `a[thread.y][thread.x]`"
        raise ctx.error(f"a result holds at most {MAX_ITEMS:,} numbers for each element", hint, value)
    items = _items_of(ctx, value)
    if items is None and not is_whole:
        return (), [complexes.numeric(ctx, value, "an item of the result")]
    if not items:
        hint = "return its `.value`" if as_member(value) else _ALLOWED
        raise ctx.error(f"a kernel cannot return {describe(value)}", hint, value)
    rows = [_spread(ctx, item) for item in items]
    if len({shape for shape, _ in rows}) > 1:
        hint = 'return a record or a dict, as in `{"position": p, "mass": m}`, which gives an array for each'
        raise ctx.error("the items of this result differ in shape, so they do not make one array", hint)
    numbers = [number for _, row in rows for number in row]
    lists.check_size(ctx, len(numbers))
    return (len(rows), *rows[0][0]), numbers


def _as_fields(ctx: Context, value: Value, packs: bool) -> Record | None:
    """A record, or a list of records as a record of lists. With `packs`, a short named tuple is a row."""
    value = as_record(ctx, value)
    if isinstance(value, Record):
        if value.axes:
            ctx.may_take_lists_apart = False  # or each element would return the whole list
            hint = "a kernel returns one record, so index the array, as in `p[thread.x]`"
            raise ctx.error(f"a kernel cannot return {describe(value)}", hint)
        names = value.entries if is_keyed(value.kind) else declared_fields(value.kind)
        return Record({name: fields.read(ctx, value, name) for name in names}, value.kind)
    if isinstance(value, Items | Array | Vector) and len(value.schema.classes) == 1:
        [kind] = value.schema.classes
        if not hasattr(kind, "_make") or (packs and isinstance(settled(ctx, value), Vector)):
            return None
        items = value.items if isinstance(value, Items) else named.field_values(ctx, value, kind)
        if packs and 2 <= len(items) <= 4 and all(isinstance(item, Numeric) for item in items):
            return None
        return Record(dict(zip(fields_of(kind), items, strict=True)), kind)
    if not isinstance(value, Items | StoredList):
        return None
    items = lists.contents(ctx, value)
    if not items or (first := _as_fields(ctx, items[0], False)) is None:
        return None
    rows = [first, *[_as_fields(ctx, item, False) for item in items[1:]]]
    alike = [row for row in rows if row and (row.kind, row.axes) == (first.kind, first.axes)]
    if len(alike) < len(rows) or any(row.entries.keys() != first.entries.keys() for row in alike):
        hint = 'return a record or a dict of them, as in `{"a": a, "b": b}`'
        raise ctx.error("the items of this result are not all records of one kind", hint)
    columns: dict[str, Value] = {
        key: Items(tuple([row.entries[key] for row in alike])) for key in first.entries
    }
    return Record(columns, first.kind, first.axes + 1)


def _as_result(ctx: Context, value: Value, depth: int = 0, packs: bool = True) -> Value:
    """What `as_numbers` gives, or a record of such results."""
    record = _as_fields(ctx, value, packs)
    if record is None:
        if isinstance(value, Array) and not (packs or value.indices or is_argument(value)):  # a default, say
            value = Items(tuple(collect(ctx, value)))
        return as_numbers(ctx, value, ctx.options.dtype, True)
    if ctx.mapped:
        raise ctx.error(
            "a kernel map cannot return a dict or a record", "return a number, a vector or a list"
        )
    if not record.entries:
        raise ctx.error(f"the returned {'dict' if record.kind is dict else 'record'} is empty", _ALLOWED)
    packs = not depth and record.kind is dict and not record.axes
    entries = {name: _as_result(ctx, part, depth + 1, packs) for name, part in record.entries.items()}
    return Record(entries, record.kind, record.axes)


def _leaves(value: Value, steps: tuple[Step, ...] = ()) -> Iterator[tuple[tuple[Step, ...], Value]]:
    if not isinstance(value, Record):
        yield steps, value
        return
    for name, part in value.entries.items():
        yield from _leaves(part, (*steps, Step(value.kind, name, value.axes)))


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
        return Complex(*[Scalar(as_stored(ctx, part, dtype.carrier)) for part in pair])
    if isinstance(value, Complex):
        return value
    if dtype is not None:
        return Scalar(as_stored(ctx, value, dtype))
    if isinstance(value, Literal) and not type_of(ctx, value).is_unsigned:
        convert(ctx, value, type_of(ctx, value))  # one that does not fit is reported at its `return`
    return value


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
    return _as_result(ctx, value)


def outputs(ctx: Context, result: Value) -> tuple[list[ir.Output], list[ir.Value]]:
    entries: Iterable[tuple[str | None, tuple[Step, ...], Value]]
    if ctx.options.graphical:
        if not isinstance(ctx.color.value, Vector):
            hint = "call `color(r, g, b)` or return a colour on every path, for instance by starting with one"
            raise ctx.error("this graphical kernel may finish without setting a colour", hint)
        entries = [(None, (), ctx.color.value)]
    elif result is NONE and ctx.hints.written and not ctx.mapped:
        entries = []
    elif result is NONE:
        hint = "end it with `return`, and the value of the element, or have it write to an array argument"
        raise ctx.unclear or ctx.error("this kernel returns nothing", hint)
    elif ctx.mapped:
        entries = [("result", (), result), *[(name, (), cell.value) for name, cell in ctx.mapped.items()]]
    else:
        entries = [
            (".".join(step.name for step in steps) if steps else None, steps, value)
            for steps, value in _leaves(result)
        ]

    declared, values = [], []
    for key, steps, value in entries:
        if value is UNSET or isinstance(value, Unusable | MaybeSet):
            hint = "call it on every path, with one kind of result"
            raise ctx.error(f"the kernel map's function `{key}` may have no last value", hint)
        shape, parts = _spread(ctx, value)
        if len(shape) > MAX_RANK:
            raise ctx.error(f"the result has {len(shape)} axes of its own, and the limit is {MAX_RANK}")
        dtype = F32 if ctx.options.graphical else ctx.options.dtype
        if key in ctx.mapped:
            for part in parts:
                _check_fits(ctx, part)
            dtype = None if dtype in _LEFT_TO_THE_HOST else dtype
            parts = [_converted(ctx, part, dtype) for part in parts]
        reals = [part for part in parts if not isinstance(part, Complex)]
        if len(reals) < len(parts):
            parts = [complexes.as_complex(ctx, part) for part in parts]
            type = dtype or computed(C64, ctx.double)
        else:
            type = dtype or (promote(ctx, *reals)[0] if shape else type_of(ctx, reals[0]))
        schema = value.schema if isinstance(value, Vector | Items) else PLAIN
        declared.append(ir.Output(key, type, shape, ctx.options.graphical, schema, steps))
        for part in parts:
            pair = (part.real, part.imag) if isinstance(part, Complex) else (part,)
            values += [convert(ctx, real, type.carrier) for real in pair]
    return declared, values
