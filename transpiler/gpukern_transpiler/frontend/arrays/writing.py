"""Assignment to elements and slices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

from ... import ir
from ...types import Kind
from ..context import Context
from ..descriptions import describe
from ..merging import choose
from ..numbers import nonzero, number
from ..values import NONE, Index, Items, NDArray, Numeric, Slice, Storage, Value
from ..writes import cells, regions
from . import views
from .core import as_array, is_array_like, items_of
from .elementwise import broadcast, fitted, reader, require
from .storage import (
    blank,
    converted,
    count,
    each_index,
    element,
    fixed_length,
    indexes,
    is_small,
    note_use,
    put,
    raveled,
    sources,
    tables_for,
    whole,
)

_RANKS = {Kind.BOOL: 0, Kind.UNSIGNED: 1, Kind.SIGNED: 1, Kind.FLOAT: 2, Kind.COMPLEX: 3}


def refuse_read_only(ctx: Context, array: NDArray) -> None:
    if array.storage.host is not None:
        cells.claim(ctx, array.storage.host)
    elif array.storage.read_only:
        raise ctx.error(f"{describe(array)} is read-only here", array.storage.read_only)


def assign(ctx: Context, array: NDArray, index: Value, value: Value) -> None:
    """`array[index] = value`."""
    refuse_read_only(ctx, array)
    parts = views.parts_of(index)
    if not any(map(is_array_like, parts)):
        fill(ctx, views.view(ctx, array, parts), value)
        return
    if (picked_rows := _picked(ctx, array, parts)) is not None:
        fill(ctx, picked_rows, value)
        return
    mask = as_array(ctx, parts[0], "an index") if len(parts) == 1 else None
    if mask is None or not mask.dtype.is_bool or mask.ndim != array.ndim or not isinstance(value, Numeric):
        hint = "assign one element at a time in a loop; for a mask, write `a[:] = np.where(mask, new, a)`"
        cause = "through an array as an index, only `a[mask] = number` and a few listed rows can be assigned"
        raise ctx.error(cause, hint)
    for own, other in zip(array.shape, mask.shape, strict=True):
        require(ctx, ctx.build.op("eq", count(own), count(other)), "this mask", own, other)
    new = value if array.storage.host else converted(ctx, value, array.dtype)

    def picked(holds: Value, old: Value) -> Value:
        return choose(ctx, nonzero(ctx, number(ctx, holds)), new, old)

    fill(ctx, array, broadcast(ctx, "this mask", picked, mask, array))


def _picked(ctx: Context, array: NDArray, parts: Sequence[Value]) -> NDArray | None:
    """The few elements that one list of integers picks beside slices, as in `a[[k, p]]` or `a[:, [0, 2]]`."""
    axes = [k for k, part in enumerate(parts) if not isinstance(part, Slice)]
    if len(axes) != 1 or len(parts) > array.ndim:
        return None
    axis, given = axes[0], parts[axes[0]]
    picks = as_array(ctx, given, "an index")
    if picks.ndim != 1 or picks.dtype.kind not in (Kind.SIGNED, Kind.UNSIGNED):
        return None
    if len(parts) == 1 < array.ndim and not (isinstance(given, Items) and given.identity is not None):
        return None  # it may be meant as one position
    every = views.view(ctx, array, [Slice(NONE, NONE, NONE) if part is given else part for part in parts])
    items = items_of(ctx, picks, "an index")
    shape = tuple(
        [len(items) if k == axis else fixed_length(ctx, n, "this") for k, n in enumerate(every.shape)]
    )
    if not is_small(shape):
        return None
    positions = [views.position_on(ctx, array, axis, item) for item in items]

    def place(index: Index) -> Index:
        pick = index[axis]
        assert isinstance(pick, ir.Const)
        return every.place((*index[:axis], positions[pick.value], *index[axis + 1 :]))

    return replace(every, shape=shape, place=place, in_order=False)


def update(ctx: Context, array: NDArray, symbol: str, result: Value) -> None:
    """The end of `array += ...`, where `result` is the sum."""
    refuse_read_only(ctx, array)
    check_update(ctx, array, symbol, result)
    fill(ctx, array, result)


def check_update(ctx: Context, array: NDArray, symbol: str, result: Value) -> None:
    dtype = as_array(ctx, result, f"`{symbol}=`").dtype
    if _RANKS[dtype.kind] > _RANKS[array.dtype.kind]:
        cause = f"`{symbol}=` cannot put {dtype} into an array of {array.dtype}"
        raise ctx.error(cause, f"make the array with `dtype=np.{dtype}`, or write `a = a {symbol} b`")


def fill(ctx: Context, target: NDArray, value: Value) -> None:
    storage, shape = target.storage, target.shape
    if storage.host is not None:
        regions.write(ctx, target, value)
        return
    source = fitted(ctx, value, shape)
    fetch = reader(ctx, source, shape, "this assignment")

    def read(index: Index) -> Numeric:
        return converted(ctx, fetch(index), target.dtype)

    if is_small(shape):
        lengths = [fixed_length(ctx, length, "this") for length in shape]
        _write_out(ctx, storage, [(target.place(index), read(index)) for index in indexes(lengths)])
    elif _has_tables(ctx, storage):
        overlaps = isinstance(source, NDArray) and storage in sources(source)
        new = _set_aside(ctx, target, read) if overlaps else read
        each_index(ctx, shape, lambda index: put(ctx, storage, target.place(index), new(index)))
    note_use(ctx, storage, writes=True)


def _has_tables(ctx: Context, storage: Storage) -> bool:
    if not storage.tables and storage.site not in ctx.hints.written_arrays:
        ctx.hints.written_arrays.add(storage.site)
        ctx.stale = True
    return bool(storage.tables)


def _write_out(ctx: Context, storage: Storage, changes: list[tuple[Index, Numeric]]) -> None:
    if storage.items and not storage.tables and storage.depth == ctx.journal.depth and not storage.is_awaited:
        # In the block that made the array, a write to a known place needs no table.
        offsets = [raveled(ctx, storage.shape, index) for index, _ in changes]
        places = [offset.value for offset in offsets if type(offset) is ir.Const]
        if len(places) == len(changes):
            new = dict(zip(places, [item for _, item in changes], strict=True))
            storage.items = tuple([new.get(k, old) for k, old in enumerate(storage.items)])
            return
    if _has_tables(ctx, storage):
        for index, item in changes:
            put(ctx, storage, index, item)


def _set_aside(ctx: Context, target: NDArray, read: Callable[[Index], Numeric]) -> Callable[[Index], Numeric]:
    """All of the right side is computed before any of it is stored, since it reads what is written."""
    size = prod([fixed_length(ctx, length, "this") for length in target.storage.shape])
    spare = Storage(target.shape, 0, ctx.journal.depth, tables_for(ctx, [blank(ctx, target.dtype)] * size))
    each_index(ctx, target.shape, lambda index: put(ctx, spare, index, read(index)))
    return lambda index: element(ctx, whole(ctx, spare, target.dtype), index)
