"""Tuples and local lists.

A list starts out as its items alone. The first write to it is noted in the hints, and the next attempt
makes it a table from the start.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from .. import ir
from ..types import I32
from .choices import is_option
from .context import MAX_ITEMS, Context
from .descriptions import describe
from .journal import other_names, with_parts
from .kinds import SHARED_RECORD, item_kind, widen
from .merging import as_list, flatten, rebuild, stored_item, stored_offset
from .values import (
    DONT_CARE,
    Array,
    Choice,
    Items,
    ListIdentity,
    Literal,
    Record,
    Scalar,
    Scope,
    StoredList,
    Unusable,
    Value,
    size_of,
)

FIXED_SIZE = "a list has a fixed size: make it with `[0.0] * n` or `np.zeros(n)`, and assign its items"
COPY = "copy it with `list(...)`, or use its first name"


def check_size(ctx: Context, size: int) -> None:
    if size > MAX_ITEMS:
        hint = "pass it as an array, or compute the items in a loop as they are needed"
        raise ctx.error(f"a list or tuple in a kernel holds at most {MAX_ITEMS:,} items", hint)


def make_tuple(ctx: Context, items: Sequence[Value]) -> Items:
    result = Items(tuple(items))
    check_size(ctx, max(len(items), (result.size - 1) // 2))
    ctx.spend(len(items) // 4)
    _refuse_repeats(ctx, result)
    return result


def checked_record(ctx: Context, result: Record) -> Record:
    check_size(ctx, result.size // 2)
    _refuse_repeats(ctx, result)
    return result


def _refuse_repeats(ctx: Context, holder: Value) -> None:
    """Where paths meet, each place would get its own copy of a written list."""
    stored = [part for part in with_parts(holder) if isinstance(part, StoredList)] if ctx.hints.lists else []
    places = Counter(id(part.tables) for part in stored)
    if any(not part.is_row and places[id(part.tables)] > 1 for part in stored):
        raise ctx.error("this holds a list that is written in two places", COPY)


def make_list(ctx: Context, items: Sequence[Value]) -> Value:
    check_size(ctx, max(len(items), sum(map(size_of, items)) // 2))
    identity = ListIdentity(frozenset([ctx.site_of(ctx.node)]))
    rows = [item for item in items if isinstance(item, Items | StoredList) and item.identity]
    for row in rows:
        assert row.identity is not None
        shared = bool(other_names(row, None)) or row.is_row
        if shared and isinstance(row, StoredList):
            raise ctx.error("this puts a list that is written inside another list", COPY)
        identity.repeats |= shared or row.identity.repeats
    identity.repeats |= len({id(row) for row in rows}) < len(rows)
    adopted = make_tuple(ctx, [_as_row(ctx, item, identity) for item in items]).items
    if identity.repeats and not identity.sites.isdisjoint(ctx.hints.lists):
        raise ctx.error(
            "this list is written, but a row of it is also another row or has a name of its own",
            "make each row afresh, as in `[[0.0] * 3 for _ in range(3)]`",
        )
    return as_list(ctx, Items(adopted, identity))


def _as_row(ctx: Context, item: Value, identity: ListIdentity) -> Value:
    if isinstance(item, Items | StoredList) and item.identity:
        return Items(tuple([_as_row(ctx, part, identity) for part in contents(ctx, item)]), identity, True)
    return item


def contents(ctx: Context, sequence: Items | StoredList) -> Sequence[Value]:
    """Its items, as they are now."""
    if isinstance(sequence, Items):
        return sequence.items
    return [stored_item(ctx, sequence, ir.const(I32, k)) for k in range(sequence.shape[0])]


def pick(ctx: Context, items: Sequence[Value], index: ir.Value) -> Value:
    """One of some values, by an index that is in range."""
    if not items:  # no index is in range, so no element gets here
        return Literal(0)
    if type(index) is ir.Const:
        return items[index.value if 0 <= index.value < len(items) else 0]
    if all(is_option(ctx, item) for item in items):
        return Choice(tuple(items), Scalar(index))
    kind: Value = DONT_CARE
    for item in items:
        kind = widen(ctx, kind, item)
    if isinstance(kind, Unusable):
        hint = kind.hint if kind is SHARED_RECORD else "give it items of one kind, or index it with a literal"
        if all(isinstance(item, Array) for item in items):
            hint = (
                "index each array, as in `p.x[i]`; a dataclass or a dict of arrays can be indexed by record"
            )
        raise ctx.error(f"the item at an index that varies {kind.cause}".replace("path", "index"), hint)
    ctx.spend(sum(map(size_of, items)) // 4)
    build = ctx.build
    columns = zip(*[flatten(ctx, item, kind, []) for item in items], strict=True)
    tables = [build.table(column[0].type, column, written=False) for column in columns]
    return rebuild(ctx, kind, iter([build.read(table, index) for table in tables]))


def of_choice(ctx: Context, choice: Choice, read: Callable[[Value], Value]) -> Value:
    """What `read`, which has no effects, gives for the option that is picked."""
    return pick(ctx, [read(option) for option in choice.options], choice.position.value)


def write(ctx: Context, target: Items | StoredList, index: ir.Value, value: Value) -> None:
    """`target[index] = value`, where the index is in range."""
    identity, hints = target.identity, ctx.hints.lists
    assert identity is not None
    if isinstance(value, Items | StoredList) and value.identity:
        raise ctx.error("a whole row of a list cannot be replaced", "assign its items one by one, in a loop")
    if isinstance(target, StoredList) and len(target.shape) > 1:
        raise ctx.error(
            f"this replaces a row of a list with {describe(value)}", "give an index for each axis"
        )
    if isinstance(target, StoredList):
        kind = item_kind(ctx, target.item, value)
        if kind is target.item and all(site in hints for site in identity.sites):
            offset = stored_offset(ctx, target, index)
            for table, number in zip(target.tables, flatten(ctx, value, kind, []), strict=True):
                ctx.build.store(table, offset, number)
            return
    else:
        kind = item_kind(ctx, DONT_CARE, value)
    for site in identity.sites:
        hints[site] = item_kind(ctx, hints.get(site, DONT_CARE), kind)
    ctx.stale = True


def released(value: Value, scope: Scope) -> Value:
    """A returned value, whose lists no longer go by the names that they had in `scope`."""
    if isinstance(value, StoredList):
        holders = {cell: whole for cell, whole in value.identity.holders.items() if cell.scope is not scope}
        return replace(value, identity=replace(value.identity, holders=holders))
    if isinstance(value, Items) and value.identity is None:
        return replace(value, items=tuple([released(item, scope) for item in value.items]))
    if isinstance(value, Record) and not value.axes:
        return replace(value, entries={name: released(part, scope) for name, part in value.entries.items()})
    return value
