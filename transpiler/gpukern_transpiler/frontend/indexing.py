"""Subscripts: of arrays under their `bounds`, and of everything else under Python's rule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .. import ir
from ..classes.enums import is_enum
from ..classes.records import is_keyed
from ..interface import Guard
from ..types import I32
from . import columns, coordinates, enums, fields, instances, lists
from .arrays import core, views, writing
from .bounds import checked, step_into
from .captures import host_item
from .context import Context
from .descriptions import describe, kind_name
from .elements import load
from .members import as_member
from .merging import stored_item
from .numbers import array_index, as_index, constant, integer, python_int
from .values import (
    NONE,
    Array,
    Choice,
    Host,
    Items,
    Known,
    Matrix,
    NDArray,
    Number,
    Record,
    Scalar,
    Slice,
    StoredList,
    Text,
    Value,
    Vector,
)
from .vectors import array_part, settled


def subscript(ctx: Context, target: Value, index: Value) -> Value:
    if isinstance(target, Array) and views.is_basic(index):
        return _array_subscript(ctx, target, index)
    if isinstance(target, Array) and (place := _as_coordinates(ctx, target, index)):
        return _array_subscript(ctx, target, place)
    is_numpy = isinstance(target, Array | Vector | Matrix) and not views.is_basic(index)
    if is_numpy or isinstance(target, NDArray):
        return views.subscript(ctx, core.as_array(ctx, target, "an index"), index)
    if (method := instances.special_method(ctx, target, "__getitem__")) is not None:
        return ctx.apply(ctx, method, [index], {})
    if (
        isinstance(index, Number | Items)
        and not as_member(index)
        and (array := columns.as_array(ctx, target, True))
    ):
        return columns.subscript(ctx, array, index)
    if isinstance(target, Matrix) and isinstance(index, Items) and len(index.items) == 2:
        return subscript(ctx, subscript(ctx, target, index.items[0]), index.items[1])
    if isinstance(target, Items | Vector | Matrix | StoredList):
        position = position_in(ctx, target, index)
        if isinstance(target, StoredList):
            return stored_item(ctx, target, position)
        return lists.pick(ctx, target.items, position)
    if isinstance(target, Host) and isinstance(target.value, Mapping) and (key := as_member(index)):
        return enums.entry(ctx, target, key)
    if isinstance(target, Host) and is_enum(target.value) and isinstance(index, Text):
        return enums.by_name(ctx, target, index.value)
    if isinstance(target, Choice) and (isinstance(index, Text) or as_member(index)):
        return lists.of_choice(ctx, target, lambda option: subscript(ctx, option, index))
    if isinstance(index, Text):
        if isinstance(target, Host) and isinstance(target.value, Mapping):
            return host_item(ctx, target, index.value)
        if isinstance(target, Record) and (target.axes or is_keyed(target.kind)):
            return fields.read(ctx, target, index.value)
    hint = "only arrays, lists, tuples, vectors and matrices can be indexed, and dicts by a literal string"
    if target is NONE:
        hint = "is an argument None, or does a helper lack its `return`?"
    raise ctx.error(f"{describe(target)} cannot be indexed", hint, target)


def position_in(ctx: Context, target: Items | Vector | Matrix | StoredList, index: Value) -> ir.Value:
    """Where an index falls in a sequence of fixed size."""
    if isinstance(index, Items):
        raise ctx.error(
            f"{kind_name(target)} takes one index at a time", "write `x[i][j]`, or use `np.array`"
        )
    index = integer(ctx, index, "an index")
    if isinstance(target, Items) and target.per_axis and (axis := constant(index)) is not None:
        coordinates.note_axis(ctx, axis)
    size = target.shape[0] if isinstance(target, StoredList) else len(target.items)
    if size == 0:
        raise ctx.error("this list or tuple is empty", "make a list at its full size, as in `[0.0] * 9`")
    return checked(
        ctx, as_index(ctx, index), ir.const(I32, size), f"index out of range for {kind_name(target)}"
    )


def _indices(ctx: Context, array: Array, index: Value) -> Sequence[Value]:
    indices: Sequence[Value] = [index]
    if isinstance(index, Items) and index.identity is None:
        if index.per_axis:
            coordinates.note_indexing(ctx, array.rank - array.type.picture)
        indices = index.items
    if len(indices) > array.rank:
        raise too_many_indexes(ctx, array, len(indices))
    return indices


def located(ctx: Context, array: Array, index: Value) -> Array | None:
    """The part or the element that an index of numbers leads to, unread. None for any other index."""
    place = index if views.is_basic(index) else _as_coordinates(ctx, array, index)
    if place is None:
        return None
    for part in _indices(ctx, array, place):
        array, position = step_into(ctx, array, array_index(ctx, part))
        array = replace(array, indices=(*array.indices, position))
    return array


def _array_subscript(ctx: Context, array: Array, index: Value) -> Value:
    result: Value = array
    for part in _indices(ctx, array, index):
        # A picture's pixel is a vector before its channel is indexed.
        result = _array_item(ctx, result, part) if isinstance(result, Array) else subscript(ctx, result, part)
    return result


def _as_coordinates(ctx: Context, array: Array, index: Value) -> Items | None:
    """A row with an integer for each axis, as a tuple. To NumPy it would be a list of places on the first."""
    rank = array.rank - array.type.picture
    if rank < 2 or not isinstance(index, NDArray | Array | Vector):
        return None
    row = core.as_array(ctx, index, "an index")
    if row.ndim > 1 or row.dtype.is_bool or not isinstance(size := row.shape[0], int) or size > rank:
        return None
    if size < rank or isinstance(index, NDArray):
        hint = "write `a[tuple(p)]` for one position, or `a[p, :]` for NumPy's list of rows"
        raise ctx.error("this index may be one position, or a list of rows", hint)
    if isinstance(index, Vector):
        coordinates.note_vector_index(ctx)
    return Items(tuple(core.items_of(ctx, row, "an index")))


def too_many_indexes(ctx: Context, array: Array, count: int) -> Exception:
    whole = replace(array, indices=(), schema=array.type.schema)
    cause = f"{describe(whole)} is given {len(array.indices) + count} indexes"
    return ctx.error(cause, "pass an array with more axes, or drop an index", array)


def _array_item(ctx: Context, array: Array, value: Value) -> Value:
    return array_item(ctx, *step_into(ctx, array, array_index(ctx, value)))


def array_item(ctx: Context, array: Array, position: ir.Value) -> Value:
    """An element or a part of an array, at a position that needs no further care."""
    part = array_part(ctx, array, position)
    if not isinstance(part, Array):
        return part
    if array.is_tuple and part.rank == 1 and (width := part.type.width) and not part.schema.holds_members:
        return Items(tuple([load(ctx, part, ir.const(I32, k)) for k in range(width)]))
    return settled(ctx, part) if array.type.picture else part


def axis_length(ctx: Context, array: Array, axis: int) -> Scalar:
    """The length of one of the axes that are left."""
    axis += len(array.indices)
    present = Known(array.shape[axis], frozenset([Guard(array.path, "axis", (axis, array.shape[axis]))]))
    if axis == array.type.rank - 1 and array.type.width:
        present = Known(array.type.width, frozenset())
    elif axis == len(array.indices) and array.schema.classes:
        present = Known(len(array.schema.parts), frozenset())
    return python_int(ctx, ir.length(array.slot, axis), weak=True, known=present)


def sliced(ctx: Context, target: Value, cut: Slice) -> Value:
    bounds = cut.start, cut.stop, cut.step
    columns.keep_sequences(ctx, ":", target, cut)
    if isinstance(target, Array) and target.schema.classes:
        target = Items(
            tuple([array_item(ctx, target, ir.const(I32, k)) for k in range(len(target.schema.parts))])
        )
    if not isinstance(target, Items | StoredList):
        if columns.as_array(ctx, target):
            hint = "loop over the indexes, as in `p[k] for k in range(i, j)`, or slice one field: `p.x[i:j]`"
            raise ctx.error("an array of records cannot be sliced", hint)
        if not core.is_array_like(target):
            raise ctx.error(
                f"{describe(target)} cannot be sliced", "slice an array, a list or a tuple", target
            )
        return subscript(ctx, target, cut)
    start, stop, step = (None if b is NONE else constant(integer(ctx, b, "a slice")) for b in bounds)
    if step == 0 or any(b is not NONE and constant(b) is None for b in bounds):
        hint = "make it an array with `np.array(...)`, whose slices may have any bounds"
        raise ctx.error("a slice needs literal bounds, and a step other than 0", hint)
    items = lists.contents(ctx, target)[start:stop:step]
    return lists.make_list(ctx, items) if target.identity else lists.make_tuple(ctx, items)


def assign_item(ctx: Context, target: Value, index: Value, value: Value) -> None:
    if isinstance(target, NDArray):
        writing.assign(ctx, target, index, value)
        return
    if isinstance(index, Slice) and isinstance(target, Items | StoredList):
        raise ctx.error("a slice of a list cannot be assigned", "make it an array, with `np.array(...)`")
    if isinstance(target, StoredList) or (isinstance(target, Items) and target.identity):
        lists.write(ctx, target, position_in(ctx, target, index), value)
        return
    if isinstance(index, Text) and fields.is_record(target) and not instances.class_of(target):
        fields.assign(ctx, target, index.value, value)
        return
    hint = "only the items of a local list or dict, and the elements of an array, can be assigned"
    if columns.as_array(ctx, target, True):
        hint = "`return` it; or assign each field, as in `p.x[i] = v`; or pass a structured array"
    elif isinstance(target, Number):
        hint = "a number has no items: drop an index, or pass an array with more axes"
    elif isinstance(target, Vector | Matrix):
        hint = "make a new one, as in `v = vec3(v.x, 0.0, v.z)`, or take `v.copy()`, which can be written"
    raise ctx.error(f"{describe(target)} is read-only", hint)
