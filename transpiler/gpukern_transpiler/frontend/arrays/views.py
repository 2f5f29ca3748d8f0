"""Subscripts, transposes and reshapes: other ways to the same elements."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from math import prod

from ... import ir
from ...building.algebra import is_op
from ...interface import DirectIndex, Guard
from ...types import I32, Type
from .. import bounds
from ..context import MAX_ITEMS, Context
from ..descriptions import describe, shape_name
from ..numbers import (
    array_index,
    as_index,
    constant,
    fits,
    fixed_int,
    integer,
    is_bool,
    known,
    type_of,
    widened,
)
from ..values import (
    ELLIPSIS,
    NONE,
    ArrayKind,
    Extent,
    Index,
    Items,
    Known,
    Length,
    Literal,
    NDArray,
    Number,
    Numeric,
    Origin,
    Scalar,
    Shape,
    Slice,
    Value,
)
from .core import as_array, is_array_like
from .elementwise import common_shape, reader
from .sharing import Given, Made
from .storage import (
    count,
    element,
    generate,
    is_live,
    length_number,
    raveled,
    shared,
    size_if_fixed,
    unraveled,
)

MASK = "write `np.where(mask, a, 0)`, which keeps the shape; `mask.sum()` counts what it picks"


def parts_of(index: Value) -> Sequence[Value]:
    return index.items if isinstance(index, Items) and index.identity is None else [index]


def is_basic(index: Value) -> bool:
    """Whether it has only numbers."""
    return not any(isinstance(x, Slice) or x in (NONE, ELLIPSIS) or is_array_like(x) for x in parts_of(index))


def _rule(ctx: Context, origin: Origin) -> str:
    return "raise" if origin is None else bounds.rule_of(ctx, *origin)


def _as_position(ctx: Context, index: Number, rule: str) -> ir.Value:
    """An int32. One beyond that may stand for any other only where the array does not repeat."""
    if rule not in ("raise", "clamp", "zero"):
        holds = fits(ctx, widened(ctx, index, type_of(ctx, index)), I32)
        hint = "take it modulo the length first"
        ctx.check(holds, ir.FaultKind.OVERFLOW, "this position does not fit in int32", hint)
    return as_index(ctx, index)


def position_on(ctx: Context, array: NDArray, axis: int, value: Value) -> ir.Value:
    index, origin = array_index(ctx, value), array.origin(axis)
    if origin is None:
        cause = f"index out of range for axis {axis} of an array of shape {shape_name(array.shape)}"
        return bounds.checked(ctx, as_index(ctx, index), count(array.shape[axis]), cause)
    rule = _rule(ctx, origin)
    if rule == "raise":
        return bounds.locate(ctx, *origin, index)[0]
    if rule != "wrap" and isinstance(index, Literal) and index.value < 0:
        cause = f'under bounds="{rule}", a negative index is outside the array'
        raise ctx.error(cause, "to count from the end, write `len(a) - 1` and so on")
    return _as_position(ctx, index, rule)  # the rule is applied as each element is read


def _terms(value: ir.Value, factor: int, into: Counter[ir.Value | None]) -> None:
    """Add an integer to a sum of multiples of values. None stands for 1."""
    name, args = (value.name, value.args) if type(value) is ir.Op else ("", ())
    if type(value) is ir.Const:
        into[None] += factor * value.value
    elif name in ("add", "sub") and value.type.is_signed:
        _terms(args[0], factor, into)
        _terms(args[1], factor if name == "add" else -factor, into)
    elif name == "mul" and value.type.is_signed and type(args[1]) is ir.Const:
        _terms(args[0], factor * args[1].value, into)
    elif name == "to_int64" and args[0].type.is_signed:
        _terms(args[0], factor, into)
    else:
        into[value] += factor


def distance_between(ctx: Context, start: Number, stop: Number) -> Known | None:
    """`stop - start`, if it is the same for every element, as in `y - r : y + r + 1`."""
    terms: Counter[ir.Value | None] = Counter()
    for end, sign in ((stop, 1), (start, -1)):
        if isinstance(end, Literal):
            terms[None] += sign * end.value
            continue
        value = widened(ctx, end, type_of(ctx, end))
        if (present := known(end)) is not None:
            ctx.knowns.setdefault(value, present)
        _terms(value, sign, terms)
    total = terms.pop(None, 0)
    guards: frozenset[Guard] = frozenset()
    for term, factor in terms.items():
        if factor and term is not None:
            present = ctx.knowns.get(term) or ctx.knowns.get(next(iter(is_op(term, "to_int64")), term))
            if present is None:
                return None
            total, guards = total + factor * present.value, guards | present.guards
    return Known(total, guards)


def _steps(ctx: Context, distance: ir.Value, step: int) -> ir.Value:
    op = ctx.build.op
    distance = op("max", distance, ir.ZERO)
    return op("add", op("floordiv", op("sub", distance, ir.ONE), ir.const(I32, abs(step))), ir.ONE)


def _cut(ctx: Context, length: Length, origin: Origin, cut: Slice) -> tuple[ir.Value, int, Length]:
    """The first position of a slice, its step and its length."""
    op, rule, n = ctx.build.op, _rule(ctx, origin), count(length)
    step = 1 if cut.step is NONE else fixed_int(ctx, cut.step, "the step of a slice")
    if step == 0 or not I32.holds(abs(step)):
        raise ctx.error(f"the step of a slice cannot be {step}")
    start, stop = (None if end is NONE else integer(ctx, end, "a slice") for end in (cut.start, cut.stop))
    if start is None and stop is None and abs(step) == 1:
        return ir.ZERO if step > 0 else op("sub", n, ir.ONE), step, length
    last = op("sub", n, ir.ONE)
    low, high = (ir.ZERO, n) if step > 0 else (ir.const(I32, -1), last)

    def end(given: Number | None, omitted: ir.Value) -> ir.Value:
        if given is None:
            return omitted
        position = _as_position(ctx, given, rule)
        if rule != "raise":
            return position
        if type(position) is not ir.Const or position.value < 0:
            position = op("max", op("from_end", position, n), low)
        return position if position is ir.ZERO and step > 0 else op("min", position, high)

    first, beyond = (end(start, low), end(stop, high)) if step > 0 else (end(start, high), end(stop, low))
    difference = (beyond, first) if step > 0 else (first, beyond)
    distance = None
    if stop is not None and (start is not None or step > 0):
        distance = distance_between(ctx, start or Literal(0), stop)
    size = distance and Known(len(range(0, distance.value, step)), distance.guards)

    ends = [None if x is None else known(x) for x in (start, stop)]
    whole = known(length_number(ctx, length))
    if whole and all(fact or x is None for fact, x in zip(ends, (start, stop), strict=True)):
        values = [fact and fact.value for fact in ends]
        guards = whole.guards.union(*[fact.guards for fact in ends if fact])
        if rule == "raise":
            exact = Known(len(range(whole.value)[values[0] : values[1] : step]), guards)
            value = _steps(ctx, op("sub", *difference), step)
            return first, step, exact.value if not guards else Extent(value, exact)
        if size is None:
            omitted = (0, whole.value) if step > 0 else (whole.value - 1, -1)
            span = [given if given is not None else own for given, own in zip(values, omitted, strict=True)]
            size = Known(len(range(span[0], span[1], step)), guards)
    if isinstance(length, Extent) and length.may_be_clipped and length.known and size is None:
        size = _part_of_window(length.known, start, stop, step)
    if rule == "raise":
        # A negative end counts from the other side, so `a[i - 3 : i - 5]` need not be empty.
        stop_is_back = size is not None and size.value == 0
        value = _steps(ctx, op("sub", *difference), step)
        return first, step, Extent(value, None if stop_is_back else size, may_be_clipped=True)
    _refuse_ends_from_the_back(ctx, rule, start, stop, op("sub", *difference))
    _note_window(ctx, origin, start, stop)
    if size is not None and not size.guards and I32.holds(size.value):
        return first, step, size.value
    ctx.check(op("sub_fits", *difference), ir.FaultKind.OVERFLOW, "the ends of this slice are too far apart")
    return first, step, Extent(_steps(ctx, op("sub", *difference), step), size)


def _part_of_window(window: Known, start: Number | None, stop: Number | None, step: int) -> Known | None:
    """The length of a slice of a window that may be clipped, if clipping cannot make it longer."""
    ends = [None if end is None else constant(end) for end in (start, stop)]
    if ends.count(None) > (start, stop).count(None) or window.value > MAX_ITEMS:
        return None
    lengths = [len(range(n)[ends[0] : ends[1] : step]) for n in range(window.value + 1)]
    return Known(lengths[-1], window.guards) if lengths[-1] == max(lengths) else None


def _refuse_ends_from_the_back(
    ctx: Context, rule: str, start: Number | None, stop: Number | None, length: ir.Value
) -> None:
    """`a[1:-1]` looks as if it counted from the end. `a[-1:2]` does not, and is a window like any other."""
    op = ctx.build.op
    cause = f'under bounds="{rule}", a negative end of a slice is outside the array'
    hint = "to count from the end, write `len(a) - 1` and so on"
    for end in (start, stop):
        if end is not None and known(end) is not None:
            holds = op("ge", as_index(ctx, end), ir.ZERO)
            if start is not None and stop is not None:
                holds = op("or", holds, op("gt", length, ir.ZERO))
            if holds is ir.FALSE:
                raise ctx.error(cause, hint)
            ctx.check(holds, ir.FaultKind.INDEX, cause, hint)


def _note_window(ctx: Context, origin: Origin, start: Number | None, stop: Number | None) -> None:
    """A window that moves with a coordinate gives the output its length, as an index does."""
    if origin is None or not (isinstance(start, Scalar) and isinstance(stop, Scalar)):
        return
    terms: Counter[ir.Value | None] = Counter()
    _terms(start.value, 1, terms)
    moving = [term for term, factor in terms.items() if factor and term and term not in ctx.knowns]
    if len(moving) == 1 and type(moving[0]) is ir.Coord and terms[moving[0]] == 1:
        ctx.bindings.direct[DirectIndex(moving[0].axis, origin[0].slot, origin[1])] = None


def _spelled_out(ctx: Context, array: NDArray, parts: Sequence[Value]) -> list[Value]:
    """With a part for every axis."""
    used = sum(part not in (NONE, ELLIPSIS) for part in parts)
    if used > array.ndim:
        raise ctx.error(f"{describe(array)} is given {used} indexes", "drop an index")
    if parts.count(ELLIPSIS) > 1:
        raise ctx.error("an index can have only one `...`")
    at = parts.index(ELLIPSIS) if ELLIPSIS in parts else len(parts)
    return [*parts[:at], *[Slice(NONE, NONE, NONE)] * (array.ndim - used), *parts[at + 1 :]]


def view(ctx: Context, array: NDArray, parts: Sequence[Value]) -> NDArray:
    """Basic indexing. The result has no axes if it is one element."""
    op = ctx.build.op
    shape: list[Length] = []
    origins: list[Origin] = []
    routes: list[tuple[ir.Value, int, int]] = []  # a position, plus a step times the index of a new axis
    in_order, is_cut = array.in_order, False
    for part in _spelled_out(ctx, array, parts):
        axis = len(routes)
        if part is NONE:
            shape.append(1)
            origins.append(None)
        elif isinstance(part, Slice):
            first, step, length = _cut(ctx, array.shape[axis], array.origin(axis), part)
            is_whole = length is array.shape[axis] and step == 1 and first is ir.ZERO
            in_order, is_cut = in_order and step == 1 and (is_whole or not is_cut), True
            routes.append((first, step, len(shape)))
            shape.append(length)
            origins.append(array.origin(axis) if is_whole and part.stop is NONE else None)
        else:
            in_order = in_order and not is_cut
            routes.append((position_on(ctx, array, axis, part), 0, 0))

    def place(index: Index) -> Index:
        return array.place(
            tuple(
                [
                    op("add", first, op("mul", index[axis], ir.const(I32, step))) if step else first
                    for first, step, axis in routes
                ]
            )
        )

    return NDArray(
        tuple(shape), array.dtype, array.storage, place, ctx.journal.depth, tuple(origins), in_order
    )


def subscript(ctx: Context, array: NDArray, index: Value) -> Value:
    parts = parts_of(index)
    if any(is_array_like(part) or (isinstance(part, Scalar) and part.each) for part in parts):
        return _gathered(ctx, array, _spelled_out(ctx, array, parts))
    result = view(ctx, array, parts)
    return result if result.shape else element(ctx, result, ())


def _gathered(ctx: Context, array: NDArray, parts: Sequence[Value]) -> Value:
    """Indexing by arrays of integers, which makes a copy."""
    picked = [k for k, part in enumerate(parts) if not isinstance(part, Slice) and part is not NONE]
    keys = [
        x if isinstance(x := parts[k], Number) and not is_bool(x) else as_array(ctx, x, "an index")
        for k in picked
    ]
    arrays = [key for key in keys if isinstance(key, NDArray)]
    if any(key.dtype.is_bool for key in arrays):
        raise ctx.error("a mask would give an array whose length varies", MASK)
    rest = view(ctx, array, [Slice(NONE, NONE, NONE) if k in picked else x for k, x in enumerate(parts)])
    shape = common_shape(ctx, "this index", [key.shape for key in arrays])
    readers = [reader(ctx, key, shape, "an index") for key in keys]
    others = [length for k, length in enumerate(rest.shape) if k not in picked]
    at = picked[0] if picked[-1] - picked[0] < len(picked) else 0

    def compute(index: Index) -> Numeric:
        own, positions = index[at : at + len(shape)], [*index[:at], *index[at + len(shape) :]]
        for axis, read in zip(picked, readers, strict=True):
            positions.insert(axis, position_on(ctx, rest, axis, read(own)))
        return element(ctx, rest, positions)

    return generate(ctx, (*others[:at], *shape, *others[at:]), compute, array.dtype, [array, *arrays])


def _rearranged(ctx: Context, array: NDArray, shape: Shape, source: Callable[[Index], Index]) -> NDArray:
    return NDArray(shape, array.dtype, array.storage, lambda i: array.place(source(i)), ctx.journal.depth)


def transposed(ctx: Context, array: NDArray, axes: Sequence[int]) -> NDArray:
    back = [axes.index(axis) for axis in range(array.ndim)]
    result = _rearranged(
        ctx, array, tuple([array.shape[axis] for axis in axes]), lambda index: tuple([index[k] for k in back])
    )
    in_order = array.in_order and list(axes) == sorted(axes)
    return replace(result, origins=tuple([array.origin(axis) for axis in axes]), in_order=in_order)


def size_of(ctx: Context, shape: Shape) -> Length:
    if (size := size_if_fixed(shape)) is not None:
        return size
    if len(shape) == 1:
        return shape[0]
    op = ctx.build.op

    def times(a: ir.Value, b: ir.Value) -> ir.Value:
        ctx.check(op("mul_fits", a, b), ir.FaultKind.OVERFLOW, "the size of this array does not fit in int32")
        return op("mul", a, b)

    facts = [Known(n, frozenset()) if isinstance(n, int) else n.known for n in shape]
    present = [fact for fact in facts if fact is not None]
    total = Known(prod(fact.value for fact in present), frozenset().union(*[f.guards for f in present]))
    is_clipped = any(isinstance(n, Extent) and n.may_be_clipped for n in shape)
    return Extent(reduce(times, map(count, shape)), total if len(present) == len(shape) else None, is_clipped)


def reshaped(ctx: Context, array: NDArray, shape: Shape) -> NDArray:
    """`shape` has as many elements."""
    result = _rearranged(ctx, array, shape, lambda i: unraveled(ctx, array.shape, raveled(ctx, shape, i)))
    if array.in_order or (array.storage.read_only and not is_live(ctx, array)):
        return result
    return in_place_of(ctx, array, copied(ctx, result))  # NumPy may or may not make a copy here


def in_place_of(ctx: Context, array: NDArray, copy: NDArray) -> NDArray:
    """A copy where NumPy may have a view of `array`. The kernel must not be able to tell."""
    kind = ArrayKind((), array.dtype, "")
    ctx.sharing += [Given(kind, shared(ctx, array.storage)), Made(copy.storage, kind)]
    copy.storage.read_only = array.storage.read_only
    return copy


def copied(ctx: Context, array: NDArray, dtype: Type | None = None) -> NDArray:
    result = generate(ctx, array.shape, lambda i: element(ctx, array, i), dtype or array.dtype, [array])
    assert isinstance(result, NDArray)
    return result
