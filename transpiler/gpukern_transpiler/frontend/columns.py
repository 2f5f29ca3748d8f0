"""Arrays of records. Each is a `Record` with `axes`, which holds an array in each field."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from .. import ir
from ..classes import records
from ..classes.named_tuples import is_named
from ..classes.records import Columns, Fields, Layout
from ..classes.schema import Schema
from ..errors import ArgumentError
from ..interface import Path
from . import coordinates
from .bounds import step_into
from .context import MAX_ITEMS, Context, Restart
from .descriptions import describe
from .elements import load
from .numbers import array_index, is_float
from .values import Array, Host, Items, Number, Record, Scalar, StoredList, Unusable, Value
from .vectors import array_part, settled

Reach: TypeAlias = Callable[[Context, Path, str, Any], Value]

_LONGEST_CAPTURED = 32  # up to this length, the numbers in a captured list of records are uniforms


def reached(ctx: Context, path: Path, name: str, value: Any, reach: Reach) -> Record | None:
    """A structured array, or a record of arrays that is known to stand for an array of records."""
    if records.axes_of(value) or (ctx.hints.record_arrays and path in ctx.hints.record_arrays):
        return _whole(ctx, path, path, name, value, reach)
    if not records.is_structured(value):
        return None
    _guard_class(ctx, path, value)
    entries = {key: _entry(ctx, path, name, value, key, reach) for key in value.dtype.names}
    return Record(entries, Fields)


def _entry(ctx: Context, path: Path, name: str, record: Any, key: str, reach: Reach) -> Value:
    if record.dtype[key].base.kind not in "biufc" and not record.dtype[key].base.names:
        return _no_numbers(name)
    return reach(ctx, Path(path, "item", key), f"{name}.{key}", record[key])


def of_list(ctx: Context, path: Path, name: str, items: Any, reach: Reach) -> Record | None:
    """A list of records that are alike. If the kernel is then refused, it is taken apart instead."""
    if ctx.request.takes_lists_apart:
        return None
    if path.step != "argument":  # taken apart, it follows Python's rule whatever `bounds` says
        longest = _LONGEST_CAPTURED if ctx.options.bounds in ("raise", "wrap") else MAX_ITEMS
        if len(items) <= longest:
            return None
    if (columns := records.columns_of(items)) is None:
        return None
    ctx.may_take_lists_apart |= len(items) <= MAX_ITEMS
    inner = Path(path, "columns")
    ctx.bindings.guard(Path(inner, "attribute", "signature"), "equal", columns.signature)
    return _whole(ctx, path, inner, name, columns, reach)


def _whole(ctx: Context, path: Path, inner: Path, name: str, value: Any, reach: Reach) -> Record:
    record = _fields(ctx, inner, name, value, 1, reach)
    if not columns_in(record):
        raise ctx.error(
            f"`{name}` has no field that holds an array of numbers", None, Host(value, path, name)
        )
    ctx.bindings.guard(path, "records", _layout(record))
    if path.step == "argument":
        ctx.argument_rank = max(ctx.argument_rank, rank_of(record))
    return record


def _guard_class(ctx: Context, path: Path, value: Any) -> None:
    guard = ctx.bindings.guard
    guard(path, "class", type(value))
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise ArgumentError("this is a masked array, and a kernel would ignore its mask; use .filled()")
    if records.is_structured(value):
        guard(Path(path, "attribute", "dtype"), "equal", value.dtype)
        guard(Path(path, "attribute", "ndim"), "equal", value.ndim)
    elif isinstance(value, dict):
        guard(path, "length", len(value))
        if type(value) is Fields:
            guard(Path(path, "attribute", "_axes"), "equal", value._axes)


def _fields(ctx: Context, path: Path, name: str, value: Any, axes: int, reach: Reach) -> Record:
    given: dict[str, Any]
    if isinstance(value, Columns):
        kind, axes, names, given = value.kind, value.axes, value.names, value.fields
    else:
        _guard_class(ctx, path, value)
        kind, axes, names = (
            records.kind_of(value) or dict,
            records.axes_of(value) or axes,
            records.names_of(value),
        )
        given = {
            key: records.field_of(value, key)
            for key in names
            if records.is_keyed(kind) or hasattr(value, key)
        }
    entries: dict[str, Value] = {}
    for key in names:
        is_item = isinstance(value, Columns) or records.is_keyed(kind)
        step, label = Path(path, "item" if is_item else "attribute", key), f"{name}.{key}"
        part = given.get(key)
        if isinstance(part, Columns) or records.kind_of(part):
            entries[key] = _fields(ctx, step, label, part, axes, reach)
        else:
            if isinstance(value, Columns) and key in value.sequences and ctx.may_take_lists_apart:
                ctx.sequence_fields.add(step)
            entries[key] = _column(ctx, step, label, part, axes, reach) or _no_numbers(name)
            if key in given and isinstance(entries[key], Unusable) and not isinstance(value, Columns):
                ctx.bindings.guard(step, "class", type(part))
    return Record(entries, kind, axes)


def _column(ctx: Context, path: Path, name: str, value: Any, axes: int, reach: Reach) -> Array | None:
    try:
        type = ctx.request.array_type(value, name, ctx.double)
    except ArgumentError:  # such as strings, which matter only if they are read
        return None
    if type is None or type.rank < axes:
        return None
    array = reach(ctx, path, name, value)
    return replace(array, is_list=False, is_tuple=False) if isinstance(array, Array) else None


def keep_sequences(ctx: Context, symbol: str, a: Value, b: Value) -> None:
    """Have a list taken apart if a tuple in its records is joined, repeated or, with ":", sliced."""
    if not ctx.sequence_fields:
        return
    for one, other in (a, b), (b, a):
        if isinstance(one, Array) and one.path in ctx.sequence_fields and one.indices:
            is_field = isinstance(other, Array) and other.path in ctx.sequence_fields
            joins = symbol == "+" and (is_field or isinstance(other, Items | StoredList))
            if (
                joins
                or symbol == ":"
                or (symbol == "*" and isinstance(other, Number) and not is_float(other))
            ):
                hint = "for arithmetic on each item, make the field a vector or an `np.array`"
                raise ctx.error(f"`{one.name}` is a tuple or a list in each record", hint)


def _no_numbers(name: str) -> Unusable:
    cause = f"does not hold numbers of one shape for all the records of `{name}`"
    return Unusable(cause, "give it a number, a vector or an array in each record, or pass it by itself")


def _layout(record: Record) -> Layout:
    parts = [(key, part) for key, part in record.entries.items() if isinstance(part, Array | Record)]
    fields = [(key, part.path if isinstance(part, Array) else _layout(part)) for key, part in parts]
    return Layout(record.kind, record.axes, tuple(fields))


def columns_in(record: Record) -> list[Array]:
    """Its arrays at any depth; none if it holds anything else that a kernel can read."""
    found: list[Array] = []
    for part in record.entries.values():
        inner = columns_in(part) if isinstance(part, Record) else [part] if isinstance(part, Array) else []
        if not inner and not isinstance(part, Unusable):
            return []
        found += inner
    return found


def rank_of(record: Record) -> int:
    """A dataclass or a dict of arrays does not say, so it has as many axes as all its fields have."""
    if record.axes and (record.kind is Fields or is_named(record.kind)):
        return record.axes
    columns = columns_in(record)
    if record.axes and _is_from_list(columns[0].path):
        return record.axes
    return min(column.rank - column.type.picture for column in columns)


def _is_from_list(path: Path | None) -> bool:
    return path is not None and (path.step == "columns" or _is_from_list(path.parent))


def as_array(ctx: Context, value: Value, is_indexed: bool = False) -> Record | None:
    """`value`, if it can be read as an array of records. A dict is one only if it `is_indexed` as such."""
    if isinstance(value, Record):
        is_meant = is_indexed or value.kind is not dict
        return value if value.axes or (is_meant and columns_in(value)) else None
    if not isinstance(value, Host) or (kind := records.kind_of(value.value)) is None:
        return None
    if (
        (kind is dict and not is_indexed)
        or value.path in ctx.hints.record_arrays
        or not _holds_arrays(ctx, value.value)
    ):
        return None
    ctx.hints.record_arrays.add(value.path)
    raise Restart


def _holds_arrays(ctx: Context, record: Any) -> bool:
    keyed = isinstance(record, dict)
    parts = [
        records.field_of(record, key) for key in records.names_of(record) if keyed or hasattr(record, key)
    ]
    return any(_holds_arrays(ctx, part) if records.kind_of(part) else _is_sized(part) for part in parts)


def _is_sized(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def subscript(ctx: Context, array: Record, index: Value) -> Value:
    indices: Sequence[Value] = [index]
    if isinstance(index, Items) and index.identity is None:
        if index.per_axis:
            coordinates.note_indexing(ctx, rank_of(array))
        indices = index.items
    result: Value = array
    for part in indices:
        if not isinstance(result, Record) or not (columns := columns_in(result)):
            raise ctx.error(f"{describe(array)} is given {len(indices)} indexes", "drop an index")
        number = array_index(ctx, part)
        if result.axes:  # its fields are known to be equally long, so one index serves them all
            first, position = step_into(ctx, columns[0], number)
            result = item(ctx, result, position, first.inside)
        else:
            result = _each(result, _indexing(ctx, number))
    return result


def _indexing(ctx: Context, index: Number) -> Callable[[Array], Value]:
    return lambda column: _part(ctx, *step_into(ctx, column, index))


def item(ctx: Context, array: Record, position: ir.Value, inside: ir.Value | None = None) -> Value:
    """One record, or a row of them, at a position that needs no further care."""

    def read(column: Array) -> Value:
        column = replace(column, inside=inside or column.inside)
        if array.kind is Fields and column.rank == 1 and ctx.is_written(column):
            # It is loaded again where it is used. A check here would make this a read, and perhaps a race.
            return load(ctx, column, position, checked=False)
        return _part(ctx, column, position)

    found = _each(array, read)
    _note_cells(array, found, position, inside)
    return found


def _note_cells(array: Record, record: Value, position: ir.Value, inside: ir.Value | None) -> None:
    """A record of a structured array is a view of it, as in NumPy."""
    if array.kind is not Fields or array.axes != 1 or not isinstance(record, Record):
        return
    for key, part in array.entries.items():
        if isinstance(part, Record):
            _note_cells(part, record.entries[key], position, inside)
        elif isinstance(part, Array):
            record.cells[key] = replace(part, indices=(*part.indices, position), inside=inside or part.inside)


def next_item(ctx: Context, array: Record, position: ir.Value) -> Value:
    """As `item`, for a position that is known to be in range of the first field."""
    return item(ctx, array, position) if array.axes else _each(array, _indexing(ctx, Scalar(position)))


def _part(ctx: Context, column: Array, position: ir.Value) -> Value:
    part = array_part(ctx, column, position)
    return settled(ctx, part) if column.type.picture else part


def _each(array: Record, read: Callable[[Array], Value]) -> Value:
    entries = {
        key: _each(part, read)
        if isinstance(part, Record)
        else read(part)
        if isinstance(part, Array)
        else part
        for key, part in array.entries.items()
    }
    if array.axes == 1 and is_named(array.kind):
        return Items(tuple(entries.values()), schema=Schema(frozenset([array.kind])))
    return Record(entries, array.kind, max(array.axes - 1, 0))
