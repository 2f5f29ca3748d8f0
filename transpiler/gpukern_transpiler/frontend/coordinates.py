"""`thread`, and the rank of an output that follows from what the kernel addresses."""

from __future__ import annotations

from .. import ir
from ..errors import ArgumentError
from ..types import MAX_RANK
from .context import Context, Restart, did_you_mean
from .numbers import python_int
from .values import Items, Scalar, Value, Vector

_AXES = ("x", "y", "z")


def _likely_rank(ctx: Context) -> int:
    hints = ctx.hints
    return hints.rank or max(hints.least_rank, hints.indexed_rank or ctx.argument_rank, 1)


def whole_rank(ctx: Context) -> int:
    """The rank, for code that needs every axis. If that proves wrong, lowering starts again."""
    if ctx.assumed_rank is None:
        ctx.assumed_rank = _likely_rank(ctx)
    return ctx.assumed_rank


def _coordinate(ctx: Context, axis: int) -> Scalar:
    hints = ctx.hints
    hints.least_rank = max(hints.least_rank, axis + 1)
    return python_int(ctx, ir.ZERO if hints.rank is not None and axis >= hints.rank else ir.coord(axis))


def thread_attribute(ctx: Context, name: str) -> Value:
    if name in _AXES:
        return _coordinate(ctx, _AXES.index(name))
    if name in ("xy", "xyz"):
        ctx.has_xy_vectors = True
        return Vector(tuple([_coordinate(ctx, axis) for axis in range(len(name))]))
    if name not in ("index", "shape"):
        hint = (
            did_you_mean(name, ["index", "shape"]) or "it has `x`, `y`, `z`, `xy`, `xyz`, `index` and `shape`"
        )
        raise ctx.error(f"`thread` has no attribute `{name}`", hint)
    axes = reversed(range(whole_rank(ctx)))
    items = [
        python_int(ctx, ir.coord(axis)) if name == "index" else python_int(ctx, ir.extent(axis), weak=True)
        for axis in axes
    ]
    return Items(tuple(items), per_axis=True)


def reads_thread(ctx: Context) -> bool:
    return ctx.hints.least_rank > 0 or ctx.assumed_rank is not None


def note_unpacking(ctx: Context, count: int) -> None:
    """`thread.index` or `thread.shape` is being unpacked into `count` names, which settles the rank."""
    if ctx.hints.rank is None and 1 <= count <= MAX_RANK:
        ctx.hints.rank = count
        if count != ctx.assumed_rank or ctx.hints.least_rank > count:
            raise Restart


def note_indexing(ctx: Context, rank: int) -> None:
    """`thread.index` is indexing an array with this many axes."""
    if rank:
        ctx.hints.indexed_rank = min(ctx.hints.indexed_rank or rank, rank)
    _confirm(ctx)


def note_vector_index(ctx: Context) -> None:
    """A vector is taken for coordinates in index order, which would swap the x and y of a shader's."""
    hint = "write `a[p.y, p.x]` if x is the column, or `a[tuple(p)]` if it is in index order"
    cause = "in a kernel that has vectors such as `ivec2` and `thread.xy`, a vector cannot be an index"
    ctx.vector_index = ctx.vector_index or ctx.error(cause, hint)


def note_axis(ctx: Context, position: int) -> None:
    """One item of `thread.index` or `thread.shape` is being read."""
    needed = position + 1 if position >= 0 else -position
    if needed <= MAX_RANK:
        ctx.hints.least_rank = max(ctx.hints.least_rank, needed)
    _confirm(ctx)


def _confirm(ctx: Context) -> None:
    if ctx.assumed_rank not in (None, _likely_rank(ctx)):
        raise Restart


def flat_index(ctx: Context) -> ir.Value:
    """The element's position in the flattened output, as a uint32."""
    op = ctx.build.op
    flat: ir.Value = ir.ZERO
    for axis in reversed(range(ctx.hints.rank or 1)):
        flat = op("add", op("mul", ir.extent(axis), flat), ir.coord(axis))
    ctx.has_rankless_draw |= ctx.hints.rank is None
    return op("to_uint32", flat)


def final_rank(ctx: Context) -> int:
    hints = ctx.hints
    if not (hints.rank or hints.least_rank or hints.indexed_rank or ctx.argument_rank):
        raise ArgumentError(
            f"{ctx.options.name} has no array argument to take its size from: "
            "give the kernel a `shape` (or GPU.js's `output`)"
        )
    _confirm(ctx)
    rank = ctx.assumed_rank or hints.rank or hints.least_rank or ctx.argument_rank
    if ctx.has_rankless_draw and rank != 1:
        hints.rank = rank
        raise Restart
    return rank
