"""Where the elements of an array are, and how they are read and written.

An array starts out as its items alone or, if it is large or its length is open, as a way to compute each.
The first write to it is noted in the hints, and the next attempt gives it tables from the start.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from math import prod

from ... import ir
from ...types import C128, I32, Type, computed
from .. import complexes
from ..context import MAX_ITEMS, Context
from ..numbers import (
    as_computed,
    as_float,
    astype,
    cast,
    fixed_int,
    is_float,
    is_weak,
    nonzero,
    number,
    promote,
    python_int,
    rounded,
    to_int,
    type_of,
    wrapped,
)
from ..values import (
    Array,
    Complex,
    Index,
    Length,
    Literal,
    NDArray,
    Number,
    Numeric,
    Record,
    Scalar,
    Shape,
    Storage,
    Value,
)
from .sharing import Made, Used

MOST_UNROLLED = 64  # an array of more elements than this is gone through in loops


def count(length: Length) -> ir.Value:
    return ir.const(I32, length) if isinstance(length, int) else length.value


def length_number(ctx: Context, length: Length) -> Number:
    if isinstance(length, int):
        return Literal(length)
    return python_int(ctx, length.value, True, None if length.may_be_clipped else length.known)


def size_if_fixed(shape: Shape) -> int | None:
    lengths = [length for length in shape if isinstance(length, int)]
    return prod(lengths) if len(lengths) == len(shape) else None


def is_small(shape: Shape) -> bool:
    size = size_if_fixed(shape)
    return size is not None and size <= MOST_UNROLLED


def present_length(length: Length) -> int | None:
    """What it is in this call, or for a window that may be clipped, the most that it is."""
    return length if isinstance(length, int) else length.known.value if length.known else None


def fixed_length(ctx: Context, length: Length, role: str) -> int:
    """The kernel is compiled for each value of it."""
    if isinstance(length, int):
        return length
    if length.known is None:
        hint = "cut a slice of one length, as in `a[i : i + 3]`, or loop over the elements"
        raise ctx.error(f"{role} needs an array whose shape is known when the kernel is compiled", hint)
    size = fixed_int(ctx, Scalar(length.value, known=length.known), role)
    if length.may_be_clipped:
        cause = f"this slice is cut short by the end of its array, and {role} needs all {size} of it"
        hint = 'leave out the border with an `if`, or keep its length with a rule such as bounds="clamp"'
        ctx.check(ctx.build.op("eq", length.value, count(size)), ir.FaultKind.VALUE, cause, hint)
    return size


def fixed_shape(ctx: Context, array: NDArray, role: str) -> tuple[int, ...]:
    check_size(ctx, prod([present_length(length) or 1 for length in array.shape]))
    return tuple([fixed_length(ctx, length, role) for length in array.shape])


def check_size(ctx: Context, size: int) -> None:
    if size > MAX_ITEMS:
        hint = "a slice that is only read or reduced may be of any length; or use a loop over its elements"
        raise ctx.error(f"an array that a kernel keeps holds at most {MAX_ITEMS:,} elements", hint)


def indexes(shape: Sequence[int]) -> Iterator[Index]:
    return product(*[[ir.const(I32, k) for k in range(length)] for length in shape])


def raveled(ctx: Context, shape: Shape, index: Index) -> ir.Value:
    op = ctx.build.op
    offset = index[0] if index else ir.ZERO
    for length, position in zip(shape[1:], index[1:], strict=True):
        offset = op("add", op("mul", offset, count(length)), position)
    return offset


def unraveled(ctx: Context, shape: Shape, offset: ir.Value) -> Index:
    index = []
    for length in reversed(shape[1:]):
        index.append(ctx.build.op("mod", offset, count(length)))
        offset = ctx.build.op("floordiv", offset, count(length))
    return (offset, *reversed(index))


def dtype_of(ctx: Context, items: Iterable[Numeric]) -> Type:
    """The type of an array of these."""
    numbers = list(items)
    if Complex in map(type, numbers):
        return computed(C128, ctx.double)
    return promote(ctx, *[number(ctx, item) for item in numbers])[0] if numbers else ctx.float_type


def converted(ctx: Context, value: Numeric, dtype: Type) -> Scalar | Complex:
    """A number as an array of that type holds it, in the type in which the kernel computes with that."""
    if dtype.is_complex:
        z = complexes.as_complex64(ctx, value) if ctx.double and not dtype.is_wide else value
        return Complex(*map(Scalar, complexes.parts(ctx, z)))
    if dtype.is_bool and isinstance(value, Complex):
        return Scalar(complexes.truth(ctx, value))
    x, type = number(ctx, value, f"an array of {dtype}"), computed(dtype, ctx.double)
    if dtype.is_bool:
        return Scalar(nonzero(ctx, x))
    if dtype.is_float:
        is_narrow = dtype.bits < type.bits
        return as_computed(ctx, rounded(ctx, x, dtype)) if is_narrow else Scalar(as_float(ctx, x))
    carrier = dtype.carrier if ctx.double else type
    if is_float(x) or dtype.bits > carrier.bits or (not isinstance(x, Scalar) and is_weak(x)):
        whole = to_int(ctx, x, carrier)
    else:
        whole = astype(ctx, x, carrier)
    return Scalar(cast(ctx, wrapped(ctx, whole, dtype) if dtype.bits < 32 else whole, type))


def leaves(item: Numeric) -> list[ir.Value]:
    """The one or two values of the IR in an element."""
    parts = (item.real, item.imag) if isinstance(item, Complex) else (item,)
    return [part.value for part in parts]


def from_leaves(parts: Sequence[ir.Value]) -> Scalar | Complex:
    return Complex(*map(Scalar, parts)) if len(parts) == 2 else Scalar(parts[0])


def blank(ctx: Context, dtype: Type) -> Scalar | Complex:
    return from_leaves([ir.undefined(computed(dtype, ctx.double).carrier)] * dtype.parts)


def note_use(ctx: Context, storage: Storage, writes: bool = False) -> None:
    last = ctx.sharing[-1] if ctx.sharing else None
    if writes or not (isinstance(last, Used) and last.storage is storage):
        ctx.sharing.append(Used(storage, ctx.span(), writes))


def element(ctx: Context, array: NDArray, index: Sequence[ir.Value]) -> Numeric:
    """The element at an index that needs no further care."""
    storage = array.storage
    if storage.compute is None or storage.operands:
        note_use(ctx, storage)
    return peek(ctx, array, tuple(index))


def peek(ctx: Context, array: NDArray, index: Index) -> Numeric:
    """`element`, for the compiler's own copies, which the kernel may never read."""
    storage, build = array.storage, ctx.build
    index = array.place(index)
    ctx.spend(1)
    if storage.compute is not None:
        return storage.compute(index)
    offset = raveled(ctx, storage.shape, index)
    if storage.tables:
        return from_leaves([build.read(table, offset) for table in storage.tables])
    if type(offset) is ir.Const or not storage.items:
        is_inside = type(offset) is ir.Const and 0 <= offset.value < len(storage.items)
        return storage.items[offset.value] if is_inside else blank(ctx, array.dtype)  # type: ignore[attr-defined]
    columns = zip(*map(leaves, storage.items), strict=True)
    return from_leaves([build.read(build.table(c[0].type, c, written=False), offset) for c in columns])


def items_of(ctx: Context, array: NDArray, role: str) -> list[Numeric]:
    return [element(ctx, array, index) for index in indexes(fixed_shape(ctx, array, role))]


def whole(ctx: Context, storage: Storage, dtype: Type) -> NDArray:
    return NDArray(storage.shape, dtype, storage, lambda index: index, ctx.journal.depth)


def tables_for(ctx: Context, items: Sequence[Numeric]) -> tuple[ir.Table, ...]:
    ctx.spend(len(items) // 4)
    columns = zip(*map(leaves, items), strict=True)
    return tuple([ctx.build.table(column[0].type, column, written=True) for column in columns])


def holding(ctx: Context, shape: Shape, items: Sequence[Numeric], dtype: Type, site: int) -> NDArray:
    """A new array of items that have been `converted`."""
    check_size(ctx, len(items))
    storage = Storage(shape, site, ctx.journal.depth, items=tuple(items))
    if site in ctx.hints.written_arrays:
        storage.tables = tables_for(ctx, items)
    return whole(ctx, storage, dtype)


def from_items(ctx: Context, shape: Shape, items: Sequence[Numeric], dtype: Type | None = None) -> Value:
    """A new array of these, in C order. With no axes it is the number."""
    dtype = dtype or dtype_of(ctx, items)
    done = {id(item): converted(ctx, item, dtype) for item in dict.fromkeys(items)}
    elements = [done[id(item)] for item in items]
    if not shape:
        return elements[0]
    array = holding(ctx, shape, elements, dtype, ctx.site_of(ctx.node))
    ctx.sharing.append(Made(array.storage))
    return array


def generate(
    ctx: Context,
    shape: Shape,
    compute: Callable[[Index], Numeric],
    dtype: Type | None = None,
    operands: Iterable[NDArray] = (),
) -> Value:
    """A new array, from a function without effects. `operands` are the arrays that the function reads."""
    if is_small(shape) and size_if_fixed(shape):
        lengths = [fixed_length(ctx, length, "this") for length in shape]
        return from_items(ctx, shape, [compute(index) for index in indexes(lengths)], dtype)

    mark, site, origin = ctx.build.mark(), ctx.site_of(ctx.node), (ctx.frame, ctx.node)
    sample = compute(tuple([ir.Variable(I32) for _ in shape]))
    type = dtype or dtype_of(ctx, [sample])
    converted(ctx, sample, type)
    ctx.build.rewind(mark)

    def computed_here(index: Index) -> Numeric:
        outer, (ctx.frame, ctx.node) = (ctx.frame, ctx.node), origin
        item = converted(ctx, compute(index), type)
        ctx.frame, ctx.node = outer
        return item

    storage = Storage(shape, site, ctx.journal.depth, compute=computed_here)
    lazy = whole(ctx, storage, type)
    if site in ctx.hints.written_arrays:
        return stored(ctx, lazy, site)
    storage.operands = frozenset().union(*[sources(operand) for operand in operands])
    ctx.sharing.append(Made(storage))
    return lazy


def sources(array: NDArray) -> frozenset[Storage]:
    """What must not be written while `array` is still to be read."""
    storage = array.storage
    if storage.compute is not None:
        return storage.operands
    storage.is_awaited = True
    return frozenset([storage])


def shared(ctx: Context, storage: Storage) -> Storage:
    """What a copy must not be told apart from."""
    return ctx.contents(storage.host) if storage.host and ctx.is_written(storage.host) else storage


def is_live(ctx: Context, value: Value) -> bool:
    """Whether it is a view of an array that the kernel writes, so that a copy would miss later changes."""
    if isinstance(value, Record):
        parts: list[Value] = [
            *value.cells.values(),
            *[x for x in value.entries.values() if isinstance(x, Record)],
        ]
        return any(is_live(ctx, part) for part in parts)
    host = value.storage.host if isinstance(value, NDArray) else value
    return isinstance(host, Array) and ctx.is_written(host)


def stored(ctx: Context, array: NDArray, site: int) -> NDArray:
    """A copy in tables."""
    shape = fixed_shape(ctx, array, "writing")
    storage = Storage(shape, site, ctx.journal.depth)
    ctx.sharing.append(Made(storage))
    if is_small(shape):
        storage.tables = tables_for(ctx, [element(ctx, array, index) for index in indexes(shape)])
    else:
        storage.tables = tables_for(ctx, [blank(ctx, array.dtype)] * prod(shape))
        each_index(ctx, shape, lambda index: put(ctx, storage, index, element(ctx, array, index)))
    return whole(ctx, storage, array.dtype)


def put(ctx: Context, storage: Storage, index: Index, item: Numeric) -> None:
    offset = raveled(ctx, storage.shape, index)
    for table, part in zip(storage.tables, leaves(item), strict=False):  # an empty array has no tables
        ctx.build.store(table, offset, part)


State = Sequence[ir.Value]


def fold(ctx: Context, shape: Shape, start: State, step: Callable[[Index, State], State]) -> State:
    """Carry some values through `step`, for each index in C order."""
    build, unrolled = ctx.build, is_small(shape)

    def along(index: Index, state: State) -> State:
        if len(index) == len(shape):
            return step(index, state)
        length = shape[len(index)]
        if unrolled and isinstance(length, int):
            for k in range(length):
                state = along((*index, count(k)), state)
            return state
        position, carried = ir.Variable(I32), [ir.Variable(value.type) for value in state]
        # A count that is fixed lets the passes write a short window out, and then drop each test that holds.
        most = None if isinstance(length, int) or not length.known or length.known.guards else length.known
        build.begin()
        if most is None or most.value > MOST_UNROLLED:
            passes, after = count(length), along((*index, position), carried)
        else:
            passes, is_there = count(most.value), build.op("lt", position, count(length))
            build.begin()
            then = build.end(along((*index, position), carried))
            after = build.branch(is_there, then, ir.Block((), tuple(carried)))
        return build.loop(passes, position, carried, state, build.end([*after, ir.FALSE]))

    return along((), start)


def each_index(ctx: Context, shape: Shape, visit: Callable[[Index], None]) -> None:
    def step(index: Index, state: State) -> State:
        visit(index)
        return state

    fold(ctx, shape, (), step)


def short_row(ctx: Context, array: NDArray) -> tuple[Scalar, ...]:
    """Its elements, if it could be a vector."""
    if array.ndim > 1 or array.dtype.is_complex or present_length(array.shape[0]) not in (2, 3, 4):
        return ()
    return tuple([Scalar(leaves(item)[0]) for item in items_of(ctx, array, "a vector")])


def is_bool_array(ctx: Context, value: Value) -> bool:
    if isinstance(value, NDArray):
        return value.dtype.is_bool
    return isinstance(value, Number) and type_of(ctx, value).is_bool
