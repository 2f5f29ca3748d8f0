"""Going through ranges, arrays, sequences and generators: as a loop, or unrolled."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from .. import ir
from ..building.algebra import is_op
from ..classes.enums import is_enum
from ..errors import CompileError
from ..types import I32, INDEX, INT_MAX
from . import columns, fields, flow, lists, rolling
from .arithmetic import binary, extreme
from .arrays import core
from .context import Context, Restart
from .descriptions import describe
from .indexing import array_item, axis_length
from .members import literal
from .merging import stored_item
from .numbers import (
    USE_DOUBLE,
    as_index,
    constant,
    fixed_int,
    is_weak,
    known,
    python_int,
    to_int,
    type_of,
    widened,
)
from .values import (
    Array,
    Cell,
    Complex,
    Generator,
    Host,
    Indexed,
    Items,
    Known,
    Literal,
    Matrix,
    NDArray,
    Number,
    Range,
    Record,
    Scalar,
    StoredList,
    Value,
    Vector,
    Visit,
)

_LONGEST_UNROLLED = 16


@dataclass(eq=False, repr=False, slots=True)
class _Product(Generator):
    parts: Sequence[Indexed]


def product(ctx: Context, parts: Sequence[Indexed]) -> Generator:
    """Every combination of items, with a loop for each part."""
    return _Product(lambda visit, written, fixed: _nest(ctx, parts, (), visit, written, fixed, ()), parts)


def _nest(
    ctx: Context,
    parts: Sequence[Indexed],
    chosen: tuple[Value, ...],
    visit: Visit,
    written: Sequence[Cell],
    fixed: bool,
    targets: Sequence[Cell],
) -> None:
    if len(chosen) == len(parts):
        visit(lists.make_tuple(ctx, chosen))
        return

    def enter(item: Value) -> None:
        _nest(ctx, parts, (*chosen, item), visit, written, fixed, targets)

    site, node = ctx.site, ctx.node
    ctx.site = ctx.site_of(node, -1)  # the loops share a node
    each(ctx, parts[len(chosen)], enter, written, fixed, targets)
    ctx.site, ctx.node = site, node


def _flattened(ctx: Context, parts: Sequence[Indexed]) -> Indexed:
    """A product as one loop, for `enumerate` and `zip`."""
    sizes: list[Number] = []
    for part in parts:
        present, size = known(part.count), extreme(ctx, "max", part.count, Literal(0))
        sizes.append(replace(size, known=present) if isinstance(size, Scalar) else size)

    def item(k: Number) -> Value:
        chosen: list[Value] = []
        for part, size in zip(reversed(parts), reversed(sizes), strict=True):
            size = Literal(fixed_int(ctx, size, "the size of a list")) if isinstance(k, Literal) else size
            chosen.insert(0, part.item(binary(ctx, "%", k, size)))
            k = binary(ctx, "//", k, size)
        return lists.make_tuple(ctx, chosen)

    count = reduce(lambda a, b: binary(ctx, "*", a, b), sizes or [Literal(1)])
    return Indexed(count, item, any(part.unroll for part in parts))


def indexed(ctx: Context, value: Value) -> Indexed:
    """`value`, as something whose items can be had by position."""
    match value:
        case Indexed():
            return value
        case Range():
            return _range(ctx, value)
        case Array():
            return Indexed(axis_length(ctx, value, 0), lambda k: array_item(ctx, value, as_index(ctx, k)))
        case NDArray():
            return Indexed(
                core.length_number(ctx, value.shape[0]), lambda k: core.row(ctx, value, as_index(ctx, k))
            )
        case StoredList():
            size = Literal(value.shape[0])
            return Indexed(size, lambda k: stored_item(ctx, value, as_index(ctx, k)), lists=(value,))
        case Items() | Vector() | Matrix():
            items = value.items
            unroll = len(items) <= _LONGEST_UNROLLED or len({_layout(ctx, item) for item in items}) > 1
            unroll = unroll or _layout(ctx, items[0]) is None
            return Indexed(Literal(len(items)), lambda k: lists.pick(ctx, items, as_index(ctx, k)), unroll)
        case Host() if is_enum(value.value):
            return indexed(ctx, Items(tuple(map(literal, value.value))))
        case _Product():
            return _flattened(ctx, value.parts)
        case Record() | Host() if records := columns.as_array(ctx, value):
            count = axis_length(ctx, columns.columns_in(records)[0], 0)
            return Indexed(count, lambda k: columns.next_item(ctx, records, as_index(ctx, k)))
        case Generator():
            raise ctx.error("a generator cannot be used here", "make it a list, with square brackets")
    hint = "to count up to it, write `range(...)`" if isinstance(value, Number) else None
    if fields.is_record(value):
        hint = "go through a dict's `.values()` or `.items()`, or index its arrays with `for i in range(...)`"
    raise ctx.error(f"{describe(value)} cannot be iterated over", hint, value)


def _layout(ctx: Context, item: Value) -> object:
    """Equal for items that fit one table with no widening; None for one that fits no table."""
    if isinstance(item, Number):
        return type_of(ctx, item), is_weak(item)
    if isinstance(item, Complex):
        return Complex
    if isinstance(item, Items | Vector | Matrix):
        parts = tuple([_layout(ctx, part) for part in item.items])
        return None if None in parts else (type(item), parts)
    return None


def _range(ctx: Context, span: Range) -> Indexed:
    op = ctx.build.op
    bounds = span.start, span.stop, span.step
    start, stop, step = (to_int(ctx, bound) for bound in bounds)
    whole = ctx.int_type
    zero, one = ir.const(whole, 0), ir.const(whole, 1)
    ctx.check(op("ne", step, zero), ir.FaultKind.VALUE, "the step of this range is zero")
    if type(step) is ir.Const:
        low, high = (start, stop) if step.value > 0 else (stop, start)
    else:
        rising = op("gt", step, zero)
        low, high = op("select", rising, start, stop), op("select", rising, stop, start)
    cause = f"the ends of this range are too far apart for {whole}"
    hint = None if ctx.double else f"{USE_DOUBLE} for ints of 64 bits"
    if low is not zero:
        ctx.check(op("sub_fits", high, low), ir.FaultKind.OVERFLOW, cause, hint)
    count = op("sub", high, low)
    if (stride := op("abs", step)) is not one:
        ctx.check(op("ne", step, ir.const(whole, whole.limits[0])), ir.FaultKind.OVERFLOW, cause, hint)
        count = op("add", op("floordiv", op("sub", op("max", count, zero), one), stride), one)

    present = [fact for fact in map(known, bounds) if fact is not None]
    size = None
    if (
        len(present) == 3
        and present[2].value
        and all(abs(fact.value) <= 2 ** (61 if ctx.double else 31) for fact in present)
    ):
        guards = present[0].guards | present[1].guards | present[2].guards
        size = Known(len(range(*[fact.value for fact in present])), guards)

    def item(k: Number) -> Value:
        if isinstance(k, Literal):  # unrolled, so the bounds are guarded
            first, _, distance = (fixed_int(ctx, bound, "the size of a list") for bound in bounds)
            return Literal(first + k.value * distance)
        weak = isinstance(k, Scalar) and k.weak  # it stands in for a literal
        return python_int(ctx, op("add", start, op("mul", widened(ctx, k, whole), step)), weak)

    return Indexed(Scalar(count, weak=True, known=size), item)


def each(
    ctx: Context,
    iterable: Value,
    visit: Visit,
    written: Sequence[Cell] = (),
    fixed: bool = False,
    targets: Sequence[Cell] = (),
) -> None:
    """Visit each item. With `fixed` there is no loop, so every item is visited at compile time."""
    if isinstance(iterable, _Product):
        _nest(ctx, iterable.parts, (), visit, written, fixed, targets)
        return
    if isinstance(iterable, Generator):
        iterable.run(visit, written, fixed)
        return
    sequence = indexed(ctx, iterable)
    # The loop is one more name for a list that it reads, so that no copy silently takes the list's place.
    reader = ctx.new_scope(ctx.scope.host, None, ctx.journal.depth)
    for stored in sequence.lists:
        stored.identity.holders[Cell("", reader.depth, scope=reader)] = False
    _go_through(ctx, sequence, visit, written, fixed, targets)
    reader.live = False


def _go_through(
    ctx: Context,
    sequence: Indexed,
    visit: Visit,
    written: Sequence[Cell],
    fixed: bool,
    targets: Sequence[Cell],
) -> None:
    node, site = ctx.node, ctx.site
    size = fixed_int(ctx, sequence.count, "the size of a list") if fixed else constant(sequence.count)
    if not fixed and (size is None or not sequence.unroll):
        count = as_index(ctx, sequence.count)
        flow.loop(ctx, count, lambda index: visit(sequence.item(Scalar(index))), written, targets)
        if ctx.double and not ctx.dead:
            ctx.node = node
            _check_finished(ctx, sequence.count)
        return

    lists.check_size(ctx, size)
    hints, pending = ctx.hints, deque(range(size))
    items = ctx.collecting[-1] if fixed else []
    if hints.may_roll and hints.rolled.get((node, size)) and _alike(ctx, sequence, size):
        _roll(ctx, sequence, size, visit, written, fixed, targets)
        return

    def step(k: int) -> None:
        ctx.site, ctx.node = site, node
        ctx.site = ctx.site_of(node, k + 1)
        ctx.spend(1)
        mark, before = ctx.build.mark(), len(items)
        visit(sequence.item(Literal(k) if fixed else Scalar(ir.const(I32, k))))
        if k > 0 or not hints.may_roll or (node, size) in hints.rolled:
            return
        made = items[before:]
        if rolling.too_heavy(ctx.build.since(mark), size, len(made)) and _alike(ctx, sequence, size):
            hints.rolled[node, size] = ctx.stale = True
            lists.check_size(ctx, len(made) * size)
            items.extend(made * len(pending))  # stand-ins, as this attempt goes on only to learn more
            pending.clear()

    flow.in_turn(ctx, pending, step)
    ctx.site, ctx.node = site, node


def _check_finished(ctx: Context, count: Number) -> None:
    """A loop counts in int32. A longer range will do if the loop is left before that runs out."""
    wide = widened(ctx, count, ctx.int_type)
    if not any(source.type is INDEX for source in is_op(wide, "to_int64")):
        holds = ctx.build.op("or", ctx.build.op("le", wide, ir.const(wide.type, INT_MAX)), flow.jumped(ctx))
        cause = f"this loop makes over {INT_MAX:,} passes"
        ctx.check(
            holds, ir.FaultKind.LOOP_LIMIT, cause, "share the work among more elements, or nest two loops"
        )


def _alike(ctx: Context, sequence: Indexed, size: int) -> bool:
    """Whether one variable can hold each of the items as it is."""

    def layout(item: Value) -> object:
        if isinstance(item, Array | StoredList):  # a row
            return item.slot if isinstance(item, Array) else item.tables
        if isinstance(item, Items):
            parts = tuple(map(layout, item.items))
            return None if None in parts else parts
        return _layout(ctx, item)

    layouts = {layout(sequence.item(Scalar(ir.const(I32, k)))) for k in range(size)}
    return len(layouts) == 1 and None not in layouts


def _roll(
    ctx: Context,
    sequence: Indexed,
    size: int,
    visit: Visit,
    written: Sequence[Cell],
    fixed: bool,
    targets: Sequence[Cell],
) -> None:
    """Make a loop in place of `size` copies, or start again if that turns out not to work."""
    node, items = ctx.node, ctx.collecting[-1] if fixed else []

    def one_pass(index: ir.Value) -> None:
        ctx.rolled.add(index)
        visit(sequence.item(Scalar(index, weak=True)))

    def make(index: ir.Value) -> Sequence[Value]:
        before = len(items)
        one_pass(index)
        made, items[before:] = items[before:], []
        if any(_layout(ctx, item) is None for item in made):
            raise ctx.error("only numbers can be kept in a table")
        return made

    try:
        if fixed:
            items.extend(rolling.collect_in_loop(ctx, size, make, written))
            lists.check_size(ctx, len(items))
        else:
            flow.loop(ctx, ir.const(I32, size), one_pass, written, targets, rolled=True)
    except CompileError:
        if not ctx.stale:
            ctx.hints.rolled[node, size] = False
        raise Restart from None


def collect(ctx: Context, iterable: Value) -> Sequence[Value]:
    """Every item of something whose size is known at compile time."""
    if isinstance(iterable, Items):
        return iterable.items
    items: list[Value] = []

    def add(item: Value) -> None:
        items.append(item)
        lists.check_size(ctx, len(items))

    ctx.collecting.append(items)
    each(ctx, iterable, add, fixed=True)
    ctx.collecting.pop()
    return items


def storable(ctx: Context, value: Value) -> Value:
    """`value`, unless it is an iterator: those get used up, which a variable would have to track."""
    if isinstance(value, Generator | Indexed):
        hint = "use it where it is made, in a loop or in `sum` and the like, or put `list(...)` around it"
        raise ctx.error(f"{describe(value)} cannot be kept for later in a kernel", hint)
    return value
