"""The functions that make iterables, and those that reduce them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ... import ir
from ...building.algebra import is_op
from .. import arithmetic, flow, instances, lists, operators
from ..context import Context
from ..descriptions import describe
from ..iteration import collect, each, indexed
from ..merging import as_record, choose
from ..numbers import as_float, constant, integer, known, number, python_int, widened
from ..operators import boolean, truth
from ..values import (
    FALSE,
    NONE,
    TRUE,
    UNSET,
    Array,
    Generator,
    Indexed,
    Items,
    Known,
    Literal,
    MaybeSet,
    NDArray,
    Number,
    Numeric,
    Range,
    Record,
    Scalar,
    Unusable,
    Value,
    Vector,
)
from ..vectors import componentwise
from . import symbols
from .registry import implements

_ZERO, _ONE, _NOTHING = Literal(0), Literal(1), Items(())


@implements(range)
def _range(ctx: Context, start: Value, stop: Value = NONE, step: Value = _ONE, /) -> Value:
    bounds = (_ZERO, start, step) if stop is NONE else (start, stop, step)
    return Range(*[integer(ctx, bound, "`range`") for bound in bounds])


def _size(ctx: Context, sequence: Indexed) -> Number:
    """Its count, which for an empty range may be negative, as a length."""
    if (size := constant(sequence.count)) is not None:
        return Literal(max(size, 0))
    count = widened(ctx, sequence.count, ctx.int_type)
    source = next(iter(is_op(count, "to_int64")), count)
    if type(source) is not ir.Uniform or source.source.kind == "scalar":
        count = ctx.build.op("max", count, ir.const(count.type, 0))
    return Scalar(count, True, known(sequence.count))


@implements(len)
def _len(ctx: Context, sequence: Value, /) -> Value:
    if (method := instances.special_method(ctx, sequence, "__len__")) is not None:
        return ctx.apply(ctx, method, [], {})
    record = as_record(ctx, sequence)
    if isinstance(record, Record) and record.kind is dict and not record.axes:
        return Literal(len(record.entries))
    if isinstance(sequence, Numeric | Indexed | Generator):
        raise ctx.error(f"{describe(sequence)} has no length", None, sequence)
    return _size(ctx, indexed(ctx, sequence))


@implements(enumerate)
def _enumerate(ctx: Context, iterable: Value, start: Value = _ZERO) -> Value:
    inner, first = indexed(ctx, iterable), integer(ctx, start, "`enumerate`")

    def item(k: Number) -> Value:
        counter = Literal(constant(k)) if constant(k) is not None else k
        if ctx.double and isinstance(counter, Scalar):
            counter = python_int(ctx, counter.value)
        return Items((arithmetic.binary(ctx, "+", counter, first), inner.item(k)))

    return Indexed(inner.count, item, inner.unroll, inner.lists)


@implements(zip)
def _zip(ctx: Context, first: Value, *others: Value, strict: Value = FALSE) -> Value:
    parts = [indexed(ctx, iterable) for iterable in (first, *others)]
    sizes = [_size(ctx, part) for part in parts]
    count = sizes[0]
    for size in sizes[1:]:
        agree = arithmetic.compare(ctx, "==", sizes[0], size)
        holds = ctx.build.op("or", ctx.build.op("not", truth(ctx, strict)), agree)
        ctx.check(holds, ir.FaultKind.VALUE, "the arguments of `zip` differ in length")
        a, b = known(count), known(size)
        count = arithmetic.extreme(ctx, "min", count, size)
        if a and b and isinstance(count, Scalar):
            count.known = Known(min(a.value, b.value), a.guards | b.guards)
    unroll, stored = any(p.unroll for p in parts), tuple([x for p in parts for x in p.lists])
    return Indexed(count, lambda k: Items(tuple([p.item(k) for p in parts])), unroll, stored)


@implements(reversed)
def _reversed(ctx: Context, sequence: Value, /) -> Value:
    if isinstance(sequence, Indexed):
        raise ctx.error("an iterator cannot be reversed", "reverse the sequences that it is made from")
    inner = indexed(ctx, sequence)

    def item(k: Number) -> Value:
        present = known(inner.count)
        if isinstance(k, Literal) and present:  # unrolled, so the count is guarded
            return inner.item(Literal(present.value - 1 - k.value))
        last = ctx.build.op("sub", widened(ctx, inner.count, ctx.int_type), ir.const(ctx.int_type, 1))
        return inner.item(Scalar(ctx.build.op("sub", last, widened(ctx, k, ctx.int_type))))

    return Indexed(inner.count, item, inner.unroll, inner.lists)


@implements(list)
def _list(ctx: Context, iterable: Value = _NOTHING, /) -> Value:
    return lists.make_list(ctx, collect(ctx, iterable))


@implements(tuple)
def _tuple(ctx: Context, iterable: Value = _NOTHING, /) -> Value:
    return lists.make_tuple(ctx, collect(ctx, iterable))


def _usable(ctx: Context, value: Value) -> Value:
    if isinstance(value, Unusable):
        raise ctx.error(f"the running result {value.cause}", value.hint)
    return value


def _accumulate(ctx: Context, symbol: str, iterable: Value, start: Value) -> Value:
    total, node = ctx.journal.cell("total", start), ctx.node

    def add(item: Value) -> None:
        ctx.node = node
        ctx.journal.set(total, symbols.binary(ctx, symbol, _usable(ctx, total.value), item))

    each(ctx, iterable, add, [total])
    return _usable(ctx, total.value)


@implements(sum)
def _sum(ctx: Context, iterable: Value, /, start: Value = _ZERO) -> Value:
    return _accumulate(ctx, "+", iterable, start)


@implements(math.prod)
def _prod(ctx: Context, iterable: Value, /, *, start: Value = _ONE) -> Value:
    return _accumulate(ctx, "*", iterable, start)


@implements(math.fsum)
def _fsum(ctx: Context, iterable: Value, /) -> Value:
    """Neumaier's compensated sum."""
    op, node = ctx.build.op, ctx.node
    cells = [ctx.journal.cell(name, Literal(0.0)) for name in ("total", "lost")]

    def state() -> list[ir.Value]:
        return [as_float(ctx, number(ctx, cell.value)) for cell in cells]

    def add(item: Value) -> None:
        ctx.node = node
        (total, lost), x = state(), as_float(ctx, number(ctx, item, "`fsum`"))
        new, total_is_larger = op("add", total, x), op("ge", op("abs", total), op("abs", x))
        large, small = op("select", total_is_larger, total, x), op("select", total_is_larger, x, total)
        ctx.journal.set(cells[0], Scalar(new))
        ctx.journal.set(cells[1], Scalar(op("add", lost, op("add", op("sub", large, new), small))))

    each(ctx, iterable, add, cells)
    total, lost = state()
    return Scalar(op("select", op("isfinite", total), op("add", total, lost), total))


def _search(ctx: Context, iterable: Value, wanted: bool) -> ir.Value:
    """Whether an item's truth is `wanted`. Items after the first such one are not evaluated."""
    found, node = ctx.journal.cell("found", FALSE), ctx.node
    with flow.region(ctx, "found", [found]) as exit:

        def stop() -> None:
            ctx.journal.set(found, TRUE)
            flow.jump(ctx, exit)

        def test(item: Value) -> None:
            ctx.node = node
            holds = truth(ctx, item)
            flow.branch(ctx, holds if wanted else ctx.build.op("not", holds), stop, lambda: None)

        each(ctx, iterable, test)
    return truth(ctx, found.value)


@implements(any)
def _any(ctx: Context, iterable: Value, /) -> Value:
    return boolean(_search(ctx, iterable, True))


@implements(all)
def _all(ctx: Context, iterable: Value, /) -> Value:
    return boolean(ctx.build.op("not", _search(ctx, iterable, False)))


def _keyed(ctx: Context, item: Value, key: Value) -> Value:
    """The item, or with a key function the pair of its key and the item."""
    return item if key is NONE else Items((ctx.apply(ctx, key, [item], {}), item))


def _part(pair: Value, key: Value, position: int) -> Value:
    return pair.items[position] if key is not NONE and isinstance(pair, Items) else pair


def _better(ctx: Context, which: str, best: Value, other: Value, key: Value) -> Value:
    if isinstance(best, NDArray) or isinstance(other, NDArray):
        raise ctx.error(
            f"`{which}` cannot compare arrays", f"write `np.{which}imum(a, b)`, or `a.{which}(axis=0)`"
        )
    if isinstance(best, Number | Vector | Array) or isinstance(other, Number | Vector | Array):

        def extreme(a: Number, b: Number) -> Number:
            result = arithmetic.extreme(ctx, which, a, b)
            return replace(result, enum=a.enum) if a.enum and a.enum is b.enum else result

        return componentwise(ctx, f"`{which}`", extreme, best, other)
    symbol = "<" if which == "min" else ">"
    beyond = operators.compare(ctx, symbol, _part(other, key, 0), _part(best, key, 0))
    return _usable(ctx, choose(ctx, beyond, other, best))


def _extreme(ctx: Context, which: str, values: Sequence[Value], key: Value, default: Value) -> Value:
    best, node = ctx.journal.cell("best", flow.NOT_YET_SET), ctx.node

    def state() -> tuple[Value, ir.Value]:
        value = _usable(ctx, best.value)
        return (value.value, value.is_set.value) if isinstance(value, MaybeSet) else (value, ir.TRUE)

    def consider(item: Value) -> None:
        ctx.node = node
        other = _keyed(ctx, item, key)
        value, is_set = state()
        if value is not flow.NOT_YET_SET.value:
            other = choose(ctx, is_set, _better(ctx, which, value, other, key), other)
        ctx.journal.set(best, other)

    if len(values) == 1:
        each(ctx, values[0], consider, [best])
    else:
        for value in values:
            consider(value)
    value, is_set = state()
    if default is not UNSET:
        return _usable(ctx, choose(ctx, is_set, _part(value, key, 1), default))
    ctx.check(is_set, ir.FaultKind.VALUE, f"`{which}` of nothing", "give it a `default=`")
    return _ZERO if value is flow.NOT_YET_SET.value else _part(value, key, 1)


@implements(min)
def _min(ctx: Context, first: Value, /, *others: Value, key: Value = NONE, default: Value = UNSET) -> Value:
    return _extreme(ctx, "min", [first, *others], key, default)


@implements(max)
def _max(ctx: Context, first: Value, /, *others: Value, key: Value = NONE, default: Value = UNSET) -> Value:
    return _extreme(ctx, "max", [first, *others], key, default)


def _merge_network(size: int) -> Iterator[tuple[int, int]]:
    """The pairs that Batcher's odd-even merge sort compares."""
    run = 1
    while run < size:
        gap = run
        while gap:
            for start in range(gap % run, size - gap, 2 * gap):
                for low in range(start, min(start + gap, size - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap
            gap //= 2
        run *= 2


def _neighbour_network(size: int) -> Iterator[tuple[int, int]]:
    """More comparisons, but only of neighbours, so that equal keys keep their order."""
    return ((low, low + 1) for sweep in range(size) for low in range(sweep % 2, size - 1, 2))


@implements(sorted)
def _sorted(ctx: Context, iterable: Value, /, *, key: Value = NONE, reverse: Value = FALSE) -> Value:
    items = [_keyed(ctx, item, key) for item in collect(ctx, iterable)]
    descending = truth(ctx, reverse)
    for low, high in (_merge_network if key is NONE else _neighbour_network)(len(items)):
        ctx.spend(1)
        a, b = items[low], items[high]
        x, y = _part(a, key, 0), _part(b, key, 0)
        if descending is not ir.FALSE:
            x, y = choose(ctx, descending, y, x), choose(ctx, descending, x, y)
        swap = operators.compare(ctx, "<", y, x)
        items[low], items[high] = _usable(ctx, choose(ctx, swap, b, a)), choose(ctx, swap, a, b)
    return lists.make_list(ctx, [_part(item, key, 1) for item in items])
