"""Written lists that change names, as in `prev, cur = cur, prev`.

Such a list has one name in a function at a time, so that it can be copied where paths meet. Giving it
another takes it from the first, which is an error only if that name is read again.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from math import prod
from typing import TypeAlias

from .. import ir
from ..passes.swaps import LONGEST_MOVED
from ..types import I32
from . import flow, lists
from .context import Context, Restart
from .journal import other_names
from .kinds import item_kind, widen
from .merging import stored_item
from .values import (
    DONT_CARE,
    Cell,
    Items,
    ListIdentity,
    MaybeSet,
    Numeric,
    StoredList,
    Unusable,
    Value,
    Vector,
)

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
    moving = {cell: item for cell, item in cells.items() if not isinstance(item, Numeric | Vector)}
    if _store_swapped(ctx, moving):
        raise Restart
    moves = [move for cell, item in moving.items() if (move := _move(ctx, cell, item))]
    is_needless = all(destination.depth == ctx.journal.depth for destination, _ in moves)
    if is_needless or len(moves) < len(moving) or len(cells) < len(pairs):
        return [(target, value)]
    for cell, (_, source) in zip(moving, moves, strict=True):
        if all(source.tables is not destination.tables for destination, _ in moves):
            take(ctx, cell, source)
    for size in dict.fromkeys(prod(source.shape) for _, source in moves):
        _refill(ctx, [move for move in moves if prod(move[1].shape) == size], size)
    return [(part, item) for part, item in pairs if isinstance(item, Numeric | Vector)]


def _store_swapped(ctx: Context, moving: Mapping[Cell, Value]) -> bool:
    """Note that long lists which change places in a loop or a branch need tables, for items of one kind.

    Says whether that is news.
    """
    hints = ctx.hints
    if not hints.may_store_swapped or all(cell.depth == ctx.journal.depth for cell in moving):
        return False
    if len(moving) < 2 or {id(cell.value) for cell in moving} != {id(value) for value in moving.values()}:
        return False
    wanted: list[tuple[ListIdentity, Value]] = []
    stored = [whole for value in moving.values() if (whole := _whole(value))]
    for value in moving.values():
        if isinstance(value, Items) and value.identity and not value.is_row and value.size > LONGEST_MOVED:
            wanted.append((value.identity, _first_item(value)))
    for one, other in permutations(stored, 2):
        same_types = [table.type for table in one.tables] == [table.type for table in other.tables]
        if (
            same_types
            and prod(one.shape) > LONGEST_MOVED
            and widen(ctx, one.item, other.item) is not one.item
        ):
            wanted.append((one.identity, other.item))
    before = dict(hints.lists)
    for identity, item in wanted:
        hints.stored_swapped = True
        for site in identity.sites:
            hints.lists[site] = item_kind(ctx, hints.lists.get(site, DONT_CARE), item)
    return any(kind is not before.get(site) for site, kind in hints.lists.items())


def _first_item(value: Value) -> Value:
    while isinstance(value, Items) and value.identity and value.items:
        value = value.items[0]
    return value


def as_one_swap(ctx: Context, nodes: Sequence[ast.stmt]) -> list[ast.stmt] | None:
    """`t = u; u = v; v = t` as `u, v = v, u; t = v; v = t`, in which no list takes the tables of another."""
    match nodes:
        case [
            ast.Assign([ast.Name() as t], ast.Name() as old_u),
            ast.Assign([ast.Name() as u], ast.Name() as old_v) as middle,
            ast.Assign([ast.Name() as v], ast.Name() as old_t) as last,
        ] if (t.id, u.id, v.id) == (old_t.id, old_u.id, old_v.id) and len({t.id, u.id, v.id}) == 3:
            held = [ctx.scope.cells[name.id].value for name in (u, v)]
            if not all(isinstance(value, Items | StoredList) and value.identity for value in held):
                return None
            swap = ast.Assign([ast.Tuple([u, v], ast.Store())], ast.Tuple([old_v, old_u], ast.Load()))
            for made in swap, swap.value, *swap.targets:
                ast.copy_location(made, middle)
            return [swap, ast.copy_location(ast.Assign([t], old_v), nodes[0]), last]
    return None


def _move(ctx: Context, cell: Cell, source: Value) -> Move | None:
    """The list that `cell` has and the one that it is given, if the first can take the second's items."""
    destination = cell.value
    if not (isinstance(destination, StoredList) and isinstance(source, StoredList)):
        return None
    if destination.shape != source.shape:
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
