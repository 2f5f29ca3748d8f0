"""The fields of dataclasses and dicts: reading them, and assigning them with Python's aliasing.

A field starts out as its value alone. An assignment notes, in the hints, each place where the record may have
been made. The next attempt gives that field a list of one item there, so that every name for the record sees
the change, and so that the rules for written lists refuse whatever would have to copy it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .. import ir
from ..classes.records import is_dataclass, is_keyed
from ..classes.schema import Schema
from ..errors import CompileError
from . import lists
from .arrays import core
from .arrays.storage import is_live
from .context import Context, did_you_mean
from .descriptions import describe
from .elements import load_cell
from .merging import as_list, as_record
from .values import (
    FOREIGN,
    Array,
    Host,
    Items,
    ListIdentity,
    NDArray,
    Record,
    StoredList,
    Unusable,
    Value,
    Vector,
)
from .vectors import settled

_AN_ARRAY = Schema(frozenset([np.ndarray]))  # marks the tuples that stand for an array in a list of one
_BY_VALUE = "an assigned field keeps the numbers of its array: give it a new one, as in `p.x = p.x + v`"


def as_tuples(shape: Sequence[int], numbers: Sequence[Value]) -> Value:
    """Nested tuples of that shape. The numbers are in C order."""
    for length in reversed(shape):
        numbers = [Items(tuple(numbers[k : k + length])) for k in range(0, len(numbers), length)]
    return numbers[0]


def _as_item(ctx: Context, value: Value, is_array: bool) -> Value:
    """An array as its numbers. Neither they nor the array may then be written, so the copy cannot show.

    Unless the field `is_array`, a short one is a vector, as the row that the field started with was.
    """
    if is_live(ctx, value):
        raise ctx.error("this array is written, so an assigned field cannot share it", "give it a `.copy()`")
    if not core.is_array(value) and not (is_array and isinstance(settled(ctx, value), Vector)):
        return value
    if isinstance(value, NDArray):
        storage = value.storage
        if storage.tables and storage.depth != ctx.journal.depth:  # a loop may come round to a write
            raise ctx.error(
                "this array is written, so an assigned field cannot share it", "give it a `.copy()`"
            )
        storage.read_only = storage.read_only or _BY_VALUE
    if not is_array and isinstance(short := settled(ctx, value), Vector):
        return short
    shape, numbers = core.nested(ctx, value, "a field")
    tuples = as_tuples(shape, numbers) if numbers else value
    return replace(tuples, schema=_AN_ARRAY) if isinstance(tuples, Items) else value


def _from_item(ctx: Context, item: Value) -> Value:
    if not isinstance(item, Items) or np.ndarray not in item.schema.classes:
        return item
    if item.schema != _AN_ARRAY:
        raise ctx.error("this field may be an array or a tuple", "give it one kind of value throughout")
    array = core.as_array(ctx, Items(item.items), "a field")
    array.storage.read_only = _BY_VALUE
    return array


def made(ctx: Context, kind: type, entries: dict[str, Value]) -> Record:
    """A new record, whose fields may be assigned."""
    record = Record({}, kind, sites=frozenset([ctx.site_of(ctx.node)]))
    for name, value in entries.items():
        _put(ctx, record, name, value)
    return lists.checked_record(ctx, replace(record))


def _put(ctx: Context, record: Record, name: str, value: Value) -> None:
    [site] = record.sites
    if (box := ctx.hints.assigned.get((site, name))) is not None:
        value = _as_item(ctx, value, isinstance(value, NDArray))
        value = _worded(
            ctx, name, value, lambda: as_list(ctx, Items((value,), ListIdentity(frozenset([box]))))
        )
        record.boxed |= {name}
    record.entries[name] = value


def _worded(ctx: Context, name: str, value: Value, store: Callable[[], Value | None]) -> Value:
    """What a list would say of an item that it cannot hold, in the terms of a field."""
    try:
        if not (isinstance(value, Items | StoredList) and value.identity):
            return store() or value
    except CompileError:
        pass
    hint = (
        "such a field holds numbers, arrays or unchanging records of one kind from the start; "
        "otherwise make a new record, with `dataclasses.replace` or `{**old, ...}`"
    )
    raise ctx.error(f"the field `{name}` is assigned, so it cannot hold {describe(value)} here", hint)


def read(ctx: Context, record: Record, name: str) -> Value:
    if name not in record.entries:
        hint = (
            did_you_mean(name, record.entries) or f"it has {', '.join(map(repr, record.entries)) or 'none'}"
        )
        owner = "this dict has no key" if record.kind is dict else f"{describe(record)} has no field"
        raise ctx.error(f"{owner} {name!r}", hint)
    value = record.entries[name]
    if isinstance(value, Unusable):
        raise ctx.error(f"the field `{name}` {value.cause}", value.hint)
    if (cell := record.cells.get(name)) and not cell.rank and ctx.is_written(cell):
        return load_cell(ctx, cell)
    if name in record.boxed:
        assert isinstance(value, Items | StoredList)
        return _from_item(ctx, lists.contents(ctx, value)[0])
    return value


def present(ctx: Context, record: Record) -> dict[str, Value]:
    """Its fields as they are now."""
    changing = record.boxed.union(record.cells)
    return {name: read(ctx, record, name) if name in changing else x for name, x in record.entries.items()}


def is_record(value: Value) -> bool:
    """Whether it is a dataclass or a dict, of the kernel's or of the host's."""
    if isinstance(value, Host):
        return isinstance(value.value, dict) or is_dataclass(type(value.value))
    return isinstance(value, Record)


def assign(ctx: Context, target: Value, name: str, value: Value) -> None:
    record = as_record(ctx, target) if is_record(target) else target
    if not isinstance(record, Record) or record.axes or record.sites >= FOREIGN:
        raise _read_only(ctx, target, record)
    is_being_made = ctx.constructing.get(id(record)) == ctx.journal.depth
    if is_being_made and name not in record.boxed:
        _put(ctx, record, name, value)
        record.__post_init__()
        return
    if name not in record.entries:
        hint = did_you_mean(name, record.entries) or "give it all its fields where it is made"
        raise ctx.error(f"a field `{name}` cannot be added to {describe(record)}", hint)
    if record.entries[name] is value:  # as after `p.array += x`
        return
    for site in record.sites:
        if (site, name) not in ctx.hints.assigned:
            ctx.hints.assigned[site, name] = -1 - len(ctx.hints.assigned)  # the site of its list
            ctx.stale = True
    box = record.entries[name]
    if name in record.boxed and isinstance(box, Items | StoredList):
        kind = box.item if isinstance(box, StoredList) else box.items[0]
        item = _as_item(ctx, value, isinstance(kind, Items) and kind.schema == _AN_ARRAY)
        _worded(ctx, name, value, lambda: lists.write(ctx, box, ir.ZERO, item))
    elif not ctx.stale:
        raise ctx.error(f"the field `{name}` of this record cannot be assigned", "make a new record instead")


def _read_only(ctx: Context, target: Value, record: Value) -> CompileError:
    if not isinstance(record, Record):
        hint = "vectors and captured objects are read-only: build a new vector, or use a local variable"
        if isinstance(target, Array | NDArray):
            hint = "assign by index, as in `a[i, 0] = v`"
        elif isinstance(target, Items) and target.schema.classes:
            hint = "a named tuple never changes: make a new one, as in `p = p._replace(x=...)`"
        return ctx.error("an attribute cannot be assigned in a kernel", hint)
    if record.axes:
        hint = "assign to one element of a field, as in `p.x[i] = v`, or `return` the new record"
        return ctx.error(f"{describe(record)} is read-only", hint)
    copy = "{**p}" if is_keyed(record.kind) else "dataclasses.replace(p)"
    cause = (
        f"this is {describe(record)} that may come from an argument or a captured value, so it is read-only"
    )
    return ctx.error(cause, f"change a copy, made with `q = {copy}`, and return that; or write `p.x[i] = v`")
