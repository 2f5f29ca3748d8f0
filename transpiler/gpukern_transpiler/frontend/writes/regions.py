"""Writing to an element, a row or a slice of an argument: an `NDArray` whose storage has a `host`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import prod

from ... import ir
from ...types import I32
from .. import bounds
from ..arrays.elementwise import fitted, reader
from ..arrays.storage import (
    blank,
    each_index,
    element,
    fixed_shape,
    indexes,
    is_small,
    note_use,
    present_length,
    put,
    sources,
    tables_for,
    whole,
)
from ..context import Context
from ..values import Array, Extent, Index, Length, NDArray, Numeric, Scalar, Shape, Storage, Value
from . import cells

_ROLE = "this assignment"


def host_of(value: Value) -> Array | None:
    """The array of the host's that `value` is, or is a view of."""
    return value if isinstance(value, Array) else value.storage.host if isinstance(value, NDArray) else None


def cell_at(ctx: Context, region: NDArray, index: Index) -> Array:
    cell = region.storage.host
    assert cell is not None
    for position in region.place(index):
        if bounds.rule_of(ctx, cell, len(cell.indices)) != "raise":
            cell, position = bounds.step_into(ctx, cell, Scalar(position))
        cell = replace(cell, indices=(*cell.indices, position))
    return cell


def _any_index(shape: Shape) -> Index:
    return tuple([ir.Variable(I32) for _ in shape])


def are_same(ctx: Context, a: NDArray, b: NDArray) -> bool:
    """Whether two regions are sure to be the same cells."""
    lengths = [[n if isinstance(n, int) else n.value for n in region.shape] for region in (a, b)]
    if lengths[0] != lengths[1]:
        return False
    mark, index = ctx.build.mark(), _any_index(a.shape)
    x, y = cell_at(ctx, a, index), cell_at(ctx, b, index)
    ctx.build.rewind(mark)
    return (x.slot, x.indices) == (y.slot, y.indices)


def _moving_axes(ctx: Context, region: NDArray) -> list[int]:
    """The axes of its storage along which its elements differ."""
    mark = ctx.build.mark()
    one, other = (region.place(_any_index(region.shape)) for _ in range(2))
    ctx.build.rewind(mark)
    return [axis for axis in range(len(one)) if one[axis] is not other[axis]]


def _folding_axes(ctx: Context, region: NDArray) -> list[int]:
    """The axes of its storage on which `bounds` may lead two of its elements to one cell."""
    host = region.storage.host
    assert host is not None
    rules = bounds.rules_of(ctx, host)[len(host.indices) :]
    entire = {origin[1] - len(host.indices) for origin in region.origins if origin}
    moving = _moving_axes(ctx, region)
    return [axis for axis in moving if axis not in entire and rules[axis] not in ("raise", "zero")]


def check_distinct(ctx: Context, region: NDArray) -> None:
    """An update in place reads all its cells first, so it would lose one of two changes to the same cell."""
    host = region.storage.host
    assert host is not None
    if not region.shape or not (axes := _folding_axes(ctx, region)):
        return

    def visit(index: Index) -> None:
        for axis in axes:
            length = ir.length(host.slot, len(host.indices) + axis)
            holds = ctx.build.op("in_range", region.place(index)[axis], length)
            cause = f"this slice reaches outside `{host.name}`, so it may update one element twice"
            ctx.check(holds, ir.FaultKind.INDEX, cause, "update one element at a time, in a loop")

    each_index(ctx, region.shape, visit)


def _reads_others(ctx: Context, region: NDArray, read: Callable[[Index], Numeric]) -> bool:
    """Whether the new value of a cell may depend on another cell, or on one that is written twice."""
    mark, index = ctx.build.mark(), _any_index(region.shape)
    cell = cell_at(ctx, region, index)
    read(index)
    statements = ir.walk(ir.Block(tuple(ctx.build.since(mark)), ()))
    places = {s.indices for s in statements if type(s) is ir.Recall and s.array == cell.slot}
    ctx.build.rewind(mark)
    if places and _folding_axes(ctx, region):
        return True
    # A cell that is level with this one on every such axis is either this one, or outside the region.
    axes = [axis - len(region.storage.shape) for axis in _moving_axes(ctx, region)]
    return any(place[axis] is not cell.indices[axis] for place in places for axis in axes)


def _exact_length(length: Length) -> int | None:
    return None if isinstance(length, Extent) and length.may_be_clipped else present_length(length)


def _set_aside(ctx: Context, region: NDArray, source: NDArray) -> Callable[[Index], Numeric]:
    role = "an assignment that reads other elements of what it writes"
    room, host = region, region.storage.host
    assert host is not None
    if set(bounds.rules_of(ctx, host)) == {"raise"} and None in map(_exact_length, region.shape):
        # Its length may vary, but it is never longer than the axes that it is cut from.
        room = replace(region, shape=tuple([region.storage.shape[k] for k in _moving_axes(ctx, region)]))
    size = prod(fixed_shape(ctx, room, role))
    spare = Storage(region.shape, 0, ctx.journal.depth, tables_for(ctx, [blank(ctx, source.dtype)] * size))
    read = reader(ctx, source, region.shape, _ROLE)
    each_index(ctx, region.shape, lambda index: put(ctx, spare, index, read(index)))
    return lambda index: element(ctx, whole(ctx, spare, source.dtype), index)


def write(
    ctx: Context,
    region: NDArray,
    value: Value,
    change: Callable[[Context, Array, Numeric], None] = cells.store,
) -> None:
    """Give `change` each cell with its part of `value`, all of which is as it was before the first."""
    host, shape = region.storage.host, region.shape
    assert host is not None
    source = fitted(ctx, value, shape)
    read, contents = reader(ctx, source, shape, _ROLE), ctx.contents(host)
    if is_small(shape):
        changes = [(index, read(index)) for index in indexes(fixed_shape(ctx, region, _ROLE))]
        for index, item in changes:
            change(ctx, cell_at(ctx, region, index), item)
    else:
        is_read = isinstance(source, NDArray) and contents in sources(source)
        if is_read and isinstance(source, NDArray) and _reads_others(ctx, region, read):
            read = _set_aside(ctx, region, source)
        each_index(ctx, shape, lambda index: change(ctx, cell_at(ctx, region, index), read(index)))
    note_use(ctx, contents, writes=True)
