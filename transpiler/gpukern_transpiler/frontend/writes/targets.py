"""The cells of an argument that the target of an assignment stands for."""

from __future__ import annotations

from collections.abc import Iterator

from ...classes.records import Fields
from .. import columns, fields, indexing
from ..arrays import core, views, writing
from ..context import Context
from ..descriptions import describe, is_argument
from ..values import Array, Host, Input, Items, NDArray, Number, Record, Text, Value
from . import cells, regions


def whole_region(ctx: Context, value: Value) -> NDArray:
    host = regions.host_of(value)
    assert host is not None
    cells.claim(ctx, host)
    return core.as_array(ctx, value, "this assignment")


def region_of(ctx: Context, owner: Value, key: Value) -> NDArray | None:
    """`owner[key]`, if that is a view of an array of the host's. The name of a field is a key too."""
    if isinstance(owner, Record) and isinstance(key, Text) and key.value in owner.cells:
        return whole_region(ctx, owner.cells[key.value])
    if isinstance(owner, Input) and is_argument(owner) and not isinstance(key, Text):
        hint = "a number, or an array with no axes, cannot be written: pass an array of shape (1,)"
        raise ctx.error(f"{describe(owner)} cannot be indexed", hint, owner)
    if (host := regions.host_of(owner)) is None or isinstance(key, Text):
        return None
    cells.claim(ctx, host)
    if isinstance(owner, Array) and (part := indexing.located(ctx, owner, key)):
        return whole_region(ctx, part)
    parts = views.parts_of(key)
    return None if any(map(core.is_array_like, parts)) else views.view(ctx, whole_region(ctx, owner), parts)


def assign(ctx: Context, owner: Value, key: Value, value: Value) -> bool:
    """`owner[key] = value`. Says whether that was a write to an array of the host's."""
    if (region := region_of(ctx, owner, key)) is not None:
        regions.write(ctx, region, value)
    elif regions.host_of(owner) and not isinstance(key, Text):
        writing.assign(ctx, whole_region(ctx, owner), key, value)
    elif (
        isinstance(owner, Record) and owner.kind is Fields and owner.axes and isinstance(key, Number | Items)
    ):
        record = columns.subscript(ctx, owner, key)
        if not isinstance(record, Record) or record.axes:
            raise ctx.error("a row of records cannot be assigned at once", "index every axis")
        for cell, part in list(_paired(ctx, record, value)):
            regions.write(ctx, whole_region(ctx, cell), part)
    else:
        return False
    return True


def _paired(ctx: Context, record: Record, value: Value) -> Iterator[tuple[Array, Value]]:
    """Each field of a structured array's record with its new value."""
    names = list(record.entries)
    if isinstance(value, Items) and value.identity is None and len(value.items) == len(names):
        parts = list(value.items)
    elif isinstance(value, Record) and not value.axes and list(value.entries) == names:
        parts = [fields.read(ctx, value, name) for name in names]
    else:
        hint = f"give a tuple or a record of {', '.join(names)}, in that order, or assign each field"
        raise ctx.error(f"{describe(value)} does not fit this record", hint)
    for name, part in zip(names, parts, strict=True):
        inner = record.entries[name]
        if isinstance(inner, Record):
            yield from _paired(ctx, inner, part)
        else:
            fields.read(ctx, record, name)  # which refuses a field that holds no numbers
            yield record.cells[name], part


def is_container(owner: Value) -> bool:
    """Whether it is the host's own holder of arrays, whose entries the kernel cannot replace."""
    return isinstance(owner, Host) or (isinstance(owner, Record) and bool(owner.axes))
