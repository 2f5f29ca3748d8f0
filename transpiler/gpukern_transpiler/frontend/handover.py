"""Written lists that change names, as in `prev, cur = cur, prev`.

Such a list has one name in a function at a time, so that it can be copied where paths meet. Giving it
another takes it from the first, which is an error only if that name is read again.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import TypeAlias

from .. import ir
from ..types import I32
from . import flow, lists
from .context import Context
from .journal import other_names
from .kinds import widen
from .merging import stored_item
from .values import Cell, Items, MaybeSet, Number, StoredList, Unusable, Value, Vector

Move: TypeAlias = tuple[StoredList, StoredList]  # where the items go, and where they come from


def _whole(value: Value) -> StoredList | None:
    value = value.value if isinstance(value, MaybeSet) else value
    return value if isinstance(value, StoredList) and not value.is_row else None


def take(ctx: Context, variable: Cell, value: Value) -> None:
    """`variable` is about to be given `value`. If that is a written list, its present name loses it."""
    if not isinstance(value, StoredList) or value.is_row:
        return
    for other in list(value.identity.holders):
        held = _whole(other.value) if other is not variable and other.scope is variable.scope else None
        if held is None or held.tables is not value.tables:
            continue
        cause = f"`{variable.name}` would be a second name for the list `{other.name}`, which is written"
        error = ctx.error(cause, lists.COPY)
        # A `break` keeps only the variables that its loop assigns, so it would forget the loss.
        if any(other not in exit.saved for exit in ctx.frame.exits[1:]):
            raise error
        ctx.journal.set(other, Unusable(cause, lists.COPY, error=error))


def in_place(ctx: Context, target: ast.expr, value: Value) -> Sequence[tuple[ast.expr, Value]]:
    """Carry out as much of an assignment as can be done by moving items; gives the rest.

    In a loop or a branch, each name then keeps its tables, and no item has to be merged by itself.
    """
    pairs = [(target, value)]
    if isinstance(target, ast.Tuple) and isinstance(value, Items) and len(target.elts) == len(value.items):
        pairs = list(zip(target.elts, value.items, strict=True))
    cells = {ctx.scope.cells[part.id]: item for part, item in pairs if isinstance(part, ast.Name)}
    moving = {cell: item for cell, item in cells.items() if not isinstance(item, Number | Vector)}
    moves = [move for cell, item in moving.items() if (move := _move(ctx, cell, item))]
    if not moves or len(moves) < len(moving) or len(cells) < len(pairs):
        return [(target, value)]
    for cell, (_, source) in zip(moving, moves, strict=True):
        if all(source.tables is not destination.tables for destination, _ in moves):
            take(ctx, cell, source)
    for size in dict.fromkeys(prod(source.shape) for _, source in moves):
        _refill(ctx, [move for move in moves if prod(move[1].shape) == size], size)
    return [(part, item) for part, item in pairs if isinstance(item, Number | Vector)]


def _move(ctx: Context, cell: Cell, source: Value) -> Move | None:
    """The list that `cell` has and the one that it is given, if the first can take the second's items."""
    destination = cell.value
    if not (isinstance(destination, StoredList) and isinstance(source, StoredList)):
        return None
    if destination.depth == ctx.journal.depth or destination.shape != source.shape:
        return None
    for one, other in ((destination, source), (source, destination)):
        if one.is_row or other_names(one, cell) or widen(ctx, one.item, other.item) is not one.item:
            return None
    return destination, source


def _refill(ctx: Context, moves: Sequence[Move], size: int) -> None:
    def step(index: ir.Value) -> None:
        items = [stored_item(ctx, replace(source, shape=(size,)), index) for _, source in moves]
        for (destination, _), item in zip(moves, items, strict=True):
            lists.write(ctx, replace(destination, shape=(size,)), index, item)

    flow.loop(ctx, ir.const(I32, size), step, [], rolled=True)
