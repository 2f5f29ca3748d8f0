"""Values where paths meet.

`flatten` lists a value's numbers in a kind that covers it (see `kinds`), and `rebuild` puts the merged
numbers back together.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from .. import ir
from ..types import I32
from . import choices
from .arrays import joining
from .context import Context
from .kinds import boxed_like, item_kind, records_of, widen
from .members import as_member
from .numbers import convert, widened
from .structures import assemble, parts_of
from .values import (
    DONT_CARE,
    TRUE,
    Array,
    ArrayKind,
    Cell,
    Choice,
    Complex,
    Items,
    ListIdentity,
    Literal,
    MaybeSet,
    Member,
    Number,
    Record,
    Scalar,
    StoredList,
    Unusable,
    Value,
    Vector,
)
from .vectors import array_part, settled


def as_record(ctx: Context, value: Value) -> Value:
    """`value`, with a dict or a dataclass of the host, or a choice of them, read whole."""
    records = records_of(ctx, value)
    result = records[0] if records else value
    for k, record in enumerate(records[1:], 1):
        assert isinstance(value, Choice)
        result = choose(ctx, ctx.build.op("eq", value.position.value, ir.const(I32, k)), record, result)
        if isinstance(result, Unusable):
            raise ctx.error(f"a field of this record {result.cause}", result.hint)
    return result


def flatten(ctx: Context, value: Value, kind: Value, into: list[ir.Value]) -> list[ir.Value]:
    """Append the numbers of `value` that `kind` leaves open."""
    if isinstance(kind, Scalar):
        type = kind.value.type
        # In double precision any Python int may meet an unsigned one here, so it is checked.
        change = convert if ctx.double else widened
        into.append(change(ctx, value, type) if isinstance(value, Number) else ir.undefined(type))
        return into
    if isinstance(kind, ArrayKind):
        joining.flatten(ctx, value, kind, into)
        return into
    kinds = parts_of(kind)
    if not kinds:
        return into
    if value is DONT_CARE or (isinstance(kind, Vector) and isinstance(value, Number)):
        parts: Sequence[Value] = [value] * len(kinds)
    elif isinstance(kind, MaybeSet) and not isinstance(value, MaybeSet):
        parts = value, TRUE
    elif isinstance(kind, Complex) and isinstance(value, Number):
        parts = value, Literal(0.0)
    elif isinstance(kind, Choice):
        parts = [choices.position_among(ctx, value, kind)]
    elif isinstance(kind, Member):
        parts = parts_of(as_member(value) or value)
    elif isinstance(kind, Record):
        record = as_record(ctx, value)
        assert isinstance(record, Record)
        parts = parts_of(boxed_like(record, kind))
    elif isinstance(kind, Items) and isinstance(value, StoredList):
        parts = [stored_item(ctx, value, ir.const(I32, k)) for k in range(len(kinds))]
    elif isinstance(kind, Items) and isinstance(value, Array):
        parts = [array_part(ctx, value, ir.const(I32, k)) for k in range(len(kinds))]
    else:
        parts = parts_of(settled(ctx, value) if isinstance(kind, Vector) else value)
    for part, part_kind in zip(parts, kinds, strict=True):
        flatten(ctx, part, part_kind, into)
    return into


def rebuild(ctx: Context, kind: Value, numbers: Iterator[ir.Value]) -> Value:
    """The value of that kind which holds the next `numbers`."""
    if isinstance(kind, Scalar):
        return Scalar(next(numbers), kind.weak, None, kind.from_zero, kind.bool_ceiling, kind.enum)
    if isinstance(kind, ArrayKind):
        return joining.rebuild(ctx, kind, numbers)
    value = assemble(kind, [rebuild(ctx, part, numbers) for part in parts_of(kind)])
    return as_list(ctx, value) if isinstance(value, Items) and not value.is_row else value


def choose(ctx: Context, condition: ir.Value, a: Value, b: Value, variable: Cell | None = None) -> Value:
    """One of two values that are both at hand."""
    if condition is ir.TRUE or a is b or b is DONT_CARE:
        return a
    if condition is ir.FALSE or a is DONT_CARE:
        return b
    assert condition.type.is_bool
    kind = widen(ctx, a, b, variable)
    pairs = zip(flatten(ctx, a, kind, []), flatten(ctx, b, kind, []), strict=True)
    return rebuild(ctx, kind, iter([ctx.build.op("select", condition, x, y) for x, y in pairs]))


def stored_item(ctx: Context, stored: StoredList, index: ir.Value) -> Value:
    """An item or a row of a written list. The index is in range."""
    offset = stored_offset(ctx, stored, index)
    if len(stored.shape) > 1:
        return replace(stored, shape=stored.shape[1:], offset=offset, is_row=True)
    return rebuild(ctx, stored.item, iter([ctx.build.read(table, offset) for table in stored.tables]))


def stored_offset(ctx: Context, stored: StoredList, index: ir.Value) -> ir.Value:
    op = ctx.build.op
    start = stored.offset if stored.is_row else ir.ZERO  # which a loop's variable would hide
    return op("add", start, op("mul", index, ir.const(I32, prod(stored.shape[1:]))))


def as_list(ctx: Context, items: Items) -> Value:
    """Give a new list its tables, if an earlier attempt found that it is written."""
    identity = items.identity
    learned = [ctx.hints.lists[s] for s in identity.sites if s in ctx.hints.lists] if identity else []
    if identity is None or not learned:
        return items
    shape, level = [], [items]
    while True:
        shape.append(len(level[0].items))
        flat = [item for row in level for item in row.items]
        level = [item for item in flat if isinstance(item, Items) and item.identity]
        if not flat or len(level) < len(flat) or len({len(row.items) for row in level}) > 1:
            break
    kind: Value = DONT_CARE
    for item in (*flat, *learned):
        kind = item_kind(ctx, kind, item)
    columns = zip(*[flatten(ctx, item, kind, []) for item in flat], strict=True)
    tables = tuple([ctx.build.table(column[0].type, column, written=True) for column in columns])
    ctx.spend(len(flat) // 4)
    return StoredList(tables, kind, tuple(shape), ir.ZERO, ctx.journal.depth, ListIdentity(identity.sites))
