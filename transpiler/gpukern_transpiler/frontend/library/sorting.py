"""`np.sort` and `np.median`: networks for a few numbers, and loops for more."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import numpy as np

from ... import ir
from ...types import I32, Type
from ..arrays import core, reductions, storage, writing
from ..arrays.reductions import Read
from ..arrays.storage import State, fold
from ..context import Context
from ..numbers import as_float, fixed_int, number
from ..values import FALSE, NONE, Index, Literal, NDArray, Numeric, Scalar, Shape, Text, Value
from .array_making import flag
from .registry import implements

_LONGEST_NETWORK = 49
_LONGEST_MEDIAN_NETWORK = 121  # much of it leads to no middle item, and is pruned
_LAST = Literal(-1)


def _rounds(size: int) -> Iterator[tuple[int, int, int]]:
    """Batcher's merge exchange. A round compares `i` with `i + gap` wherever `i & bit == wanted`."""
    top = bit = 1 << (size - 1).bit_length() >> 1
    while bit:
        yield bit, 0, bit
        reach = top
        while reach > bit:
            yield bit, bit, reach - bit
            reach >>= 1
        bit >>= 1


def _network(ctx: Context, items: list[ir.Value]) -> list[ir.Value]:
    """Sort them in place. If there is a NaN, any order may come of it."""
    op = ctx.build.op
    for bit, wanted, gap in _rounds(len(items)):
        for i in (i for i in range(len(items) - gap) if i & bit == wanted):
            a, b = items[i], items[i + gap]
            if a.type.is_float:
                swap = op("lt", b, a)
                items[i], items[i + gap] = op("select", swap, b, a), op("select", swap, a, b)
            else:
                items[i], items[i + gap] = _ordered(ctx, a, b)
    return items


def _sorted(ctx: Context, items: list[ir.Value]) -> list[ir.Value]:
    """NaNs go through as infinities and are put back at the end, which is less work than comparing them."""
    if not items[0].type.is_float:
        return _network(ctx, items)
    op, (inf, nan) = ctx.build.op, (ir.const(items[0].type, x) for x in (math.inf, math.nan))
    tests = [op("isnan", item) for item in items]
    nans = reduce(lambda a, b: op("add", a, b), [op("to_int32", test) for test in tests])
    ranked = _network(ctx, [op("select", test, inf, item) for test, item in zip(tests, items, strict=True)])
    return [op("select", op("ge", nans, core.count(len(items) - k)), nan, x) for k, x in enumerate(ranked)]


def _ordered(ctx: Context, a: ir.Value, b: ir.Value) -> State:
    """NaN goes last."""
    names = ("and", "or") if a.type.is_bool else ("fmin", "maximum") if a.type.is_float else ("min", "max")
    return [ctx.build.op(name, a, b) for name in names]


def _sort_table(ctx: Context, table: ir.Table, start: ir.Value, stride: int, size: int) -> None:
    """The same network, as a loop over its rounds around a loop over the pairs of one."""
    build, op, rounds = ctx.build, ctx.build.op, list(_rounds(size))
    columns = [[ir.const(I32, n) for n in column] for column in zip(*rounds, strict=True)]
    tables = [build.table(I32, column, written=False) for column in columns]

    def one_round(k: ir.Value, state: State) -> tuple[State, ir.Value]:
        bit, wanted, gap = (build.read(column, k) for column in tables)

        def one_pair(n: ir.Value, state: State) -> tuple[State, ir.Value]:
            below = op("and", n, op("sub", bit, ir.ONE))  # `i` is `n` with the wanted bit put in
            i = op("add", op("add", n, op("sub", n, below)), wanted)
            j = op("add", i, gap)
            exists = op("lt", j, ir.const(I32, size))
            build.begin()
            places = [op("add", start, op("mul", at, ir.const(I32, stride))) for at in (i, j)]
            pair = _ordered(ctx, *[build.read(table, place) for place in places])
            for place, value in zip(places, pair, strict=True):
                build.store(table, place, value)
            build.branch(exists, build.end(), ir.Block((), ()))
            return state, ir.FALSE

        return repeated(ctx, ir.const(I32, size // 2), state, one_pair), ir.FALSE

    repeated(ctx, ir.const(I32, len(rounds)), (), one_round)


def repeated(
    ctx: Context, count: ir.Value, start: State, step: Callable[[ir.Value, State], tuple[State, ir.Value]]
) -> State:
    """A loop. `step` gives the next state, and whether to stop."""
    index, carried = ir.Variable(I32), [ir.Variable(value.type) for value in start]
    ctx.build.begin()
    state, stop = step(index, carried)
    return ctx.build.loop(count, index, carried, start, ctx.build.end([*state, stop]))


def real_array(ctx: Context, value: Value, role: str) -> NDArray:
    array = core.as_array(ctx, value, role)
    if array.dtype.is_complex:
        raise ctx.error(f"{role} needs real numbers, which have an order", "take `abs(z)` or `z.real`", value)
    return array


@implements(np.sort)
def _sort(ctx: Context, a: Value, axis: Value = _LAST, kind: Value = NONE) -> Value:
    role, array = "`np.sort`", real_array(ctx, a, "`np.sort`")
    if kind is not NONE and not isinstance(kind, Text):
        raise ctx.error("the `kind` of a sort is a string", "leave it out: it makes no difference to numbers")
    given = core.fixed_shape(ctx, array, role)
    shape = (math.prod(given),) if axis is NONE else given
    along = 0 if axis is NONE else reductions.axis_of(ctx, axis, len(shape))
    size, stride, total = shape[along], math.prod(shape[along + 1 :]), math.prod(shape)
    if total <= storage.MOST_UNROLLED and size <= _LONGEST_NETWORK:
        items = [storage.leaves(item)[0] for item in core.items_of(ctx, array, role)]
        for start in (k for k in range(total) if k // stride % size == 0):
            line = slice(start, start + size * stride, stride)
            items[line] = _sorted(ctx, items[line])
        return core.from_items(ctx, shape, [*map(Scalar, items)], array.dtype)

    result = storage.stored(ctx, array, ctx.site_of(ctx.node))
    result.storage.shape = result.shape = shape
    others = tuple([1 if k == along else length for k, length in enumerate(shape)])

    def one_line(k: ir.Value, state: State) -> tuple[State, ir.Value]:
        start = storage.raveled(ctx, shape, storage.unraveled(ctx, others, k))
        _sort_table(ctx, result.storage.tables[0], start, stride, size)
        return state, ir.FALSE

    if size > 1 and total:
        repeated(ctx, ir.const(I32, total // size), (), one_line)
    return result


@implements(np.ndarray.sort)
def _sort_in_place(ctx: Context, a: Value, axis: Value = _LAST, kind: Value = NONE) -> Value:
    array = real_array(ctx, a, "`sort`")
    writing.refuse_read_only(ctx, array)
    if axis is NONE:
        raise ctx.error("an array is sorted in place along one axis", "write `np.sort(a, axis=None)`")
    writing.fill(ctx, array, _sort(ctx, array, axis, kind))
    return NONE


def _mean(ctx: Context, low: ir.Value, high: ir.Value, has_nan: ir.Value) -> ir.Value:
    op, half = ctx.build.op, ir.const(low.type, 0.5)
    middle = (
        low if low is high else op("select", op("eq", low, high), low, op("mul", op("add", low, high), half))
    )
    return op("select", has_nan, ir.const(low.type, math.nan), middle)


def _by_network(ctx: Context, shape: Sequence[int], read: Read) -> ir.Value:
    op = ctx.build.op
    items = [storage.leaves(read(index))[0] for index in storage.indexes(shape)]
    if not items:
        return ir.const(ctx.float_type, math.nan)
    tests = [op("isnan", item) for item in items if item.type.is_float]
    has_nan = reduce(lambda a, b: op("or", a, b), tests) if tests else ir.FALSE
    _network(ctx, items)
    low, high = (as_float(ctx, Scalar(items[k])) for k in ((len(items) - 1) // 2, len(items) // 2))
    return _mean(ctx, low, high, has_nan)


def _by_halving(ctx: Context, shape: Shape, read: Read) -> ir.Value:
    """Halve the range of values that holds the median, and shrink it to the nearest elements each time.

    That needs no copy, and about as many passes over the elements as their number has bits.
    """
    op = ctx.build.op
    inf, minus_inf, half = (ir.const(ctx.float_type, n) for n in (math.inf, -math.inf, 0.5))

    def either(better: str, a: ir.Value, b: ir.Value, counts: ir.Value = ir.TRUE) -> ir.Value:
        return op("select", op("and", counts, op(better, a, b)), a, b)

    def survey(index: Index, state: State) -> State:
        (least, most, size, has_nan), x = state, as_float(ctx, number(ctx, read(index)))
        return (
            either("lt", x, least),
            either("gt", x, most),
            op("add", size, ir.ONE),
            op("or", has_nan, op("isnan", x)),
        )

    def split(at: ir.Value) -> State:
        """How many are at most `at`, the largest of those, and the least of the others."""

        def step(index: Index, state: State) -> State:
            (count, below, above), x = state, as_float(ctx, number(ctx, read(index)))
            is_below = op("le", x, at)
            count = op("add", count, op("to_int32", is_below))
            return count, either("gt", x, below, is_below), either("lt", x, above, op("not", is_below))

        return fold(ctx, shape, (ir.ZERO, minus_inf, inf), step)

    least, most, size, has_nan = fold(ctx, shape, (inf, minus_inf, ir.ZERO, ir.FALSE), survey)
    lower, upper = op("shr", op("sub", size, ir.ONE), ir.ONE), op("shr", size, ir.ONE)

    def narrow(_: ir.Value, state: State) -> tuple[State, ir.Value]:
        """The two middle elements lie from `low` to `high`. They are found once those meet, or are parted."""
        low, high = state
        guess = op("add", op("mul", low, half), op("mul", high, half))
        count, below, above = split(
            op("select", op("and", op("le", low, guess), op("lt", guess, high)), guess, low)
        )
        both_below, both_above = op("gt", count, upper), op("le", count, lower)
        low = op("select", both_below, low, op("select", both_above, above, below))
        high = op("select", both_below, below, op("select", both_above, high, above))
        is_open = op("and", op("or", both_below, both_above), op("lt", low, high))
        return (low, high), op("or", has_nan, op("not", is_open))

    low, high = repeated(ctx, size, (least, most), narrow)
    return _mean(ctx, low, high, op("or", has_nan, op("eq", size, ir.ZERO)))


def _median_of(ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    present = [storage.present_length(length) for length in shape]
    if None in present or math.prod(filter(None, present)) > _LONGEST_MEDIAN_NETWORK:
        return Scalar(_by_halving(ctx, shape, read))
    build = ctx.build
    lengths: list[int] = []
    is_whole: ir.Value = ir.TRUE
    for length in shape:
        if isinstance(length, int):
            lengths.append(length)
            continue
        lengths.append(fixed_int(ctx, Scalar(length.value, known=length.known), "a window"))
        if length.may_be_clipped:
            is_whole = build.op("and", is_whole, build.op("eq", length.value, core.count(lengths[-1])))
    if is_whole is ir.TRUE:
        return Scalar(_by_network(ctx, lengths, read))
    build.begin()
    inside = build.end([_by_network(ctx, lengths, read)])
    build.begin()
    return Scalar(build.branch(is_whole, inside, build.end([_by_halving(ctx, shape, read)]))[0])


@implements(np.median)
def _median(ctx: Context, a: Value, axis: Value = NONE, *, keepdims: Value = FALSE) -> Value:
    array, keeps = real_array(ctx, a, "`np.median`"), flag(ctx, keepdims, "keepdims")
    return reductions.reduced(ctx, array, _median_of, reductions.axes_of(ctx, axis, array.ndim), keeps)
