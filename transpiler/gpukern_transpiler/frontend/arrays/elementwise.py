"""Broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from ... import ir
from ..complexes import numeric
from ..context import Context
from ..descriptions import describe, shape_name
from ..numbers import nonzero
from ..values import Extent, Index, Length, NDArray, Numeric, Scalar, Shape, Value
from .core import as_array, is_array_like, row
from .storage import MOST_UNROLLED, count, element, fixed_length, generate, is_bool_array, present_length

_CLIPPED = (
    'under bounds="raise" a slice is cut short at the ends of its array: '
    'leave out the border with an `if`, or keep its length with a rule such as bounds="clamp"'
)


def is_same(a: Length, b: Length) -> bool:
    return count(a) is count(b)


def require(ctx: Context, holds: ir.Value, role: str, *lengths: Length) -> None:
    is_clipped = any(isinstance(length, Extent) and length.may_be_clipped for length in lengths)
    cause = f"the operands of {role} differ in length"
    ctx.check(holds, ir.FaultKind.VALUE, cause, _CLIPPED if is_clipped else None)


def _fixed_to_window(ctx: Context, length: Length, other: Length) -> Length:
    """The weights that a short window meets are as short, so the kernel is compiled for their length."""
    if isinstance(length, int) or isinstance(other, int) or length.may_be_clipped or not other.may_be_clipped:
        return length
    size = present_length(length)
    is_short = size is not None and size == present_length(other) and size <= MOST_UNROLLED
    return fixed_length(ctx, length, "this") if is_short else length


def _meet(ctx: Context, role: str, a: Length, b: Length) -> Length | None:
    a, b = _fixed_to_window(ctx, a, b), _fixed_to_window(ctx, b, a)
    if is_same(a, b) or b == 1:
        return a
    if a == 1:
        return b
    if isinstance(a, int) and isinstance(b, int):
        return None
    op, x, y = ctx.build.op, count(a), count(b)
    holds = op("or", op("eq", x, y), op("or", op("eq", x, ir.ONE), op("eq", y, ir.ONE)))
    require(ctx, holds, role, a, b)
    if isinstance(a, int) or isinstance(b, int):
        return a if isinstance(a, int) else b
    # It is written with `min` and `max` because the passes can prove those away.
    value = op("mul", op("max", x, y), op("min", op("min", x, y), ir.ONE))
    if not (a.known and b.known and a.known.value and b.known.value):
        return Extent(value)
    longer = max(a.known, b.known, key=lambda fact: (fact.value != 1, fact.value))
    known = longer._replace(guards=a.known.guards | b.known.guards)
    return Extent(value, known, a.may_be_clipped or b.may_be_clipped)


def common_shape(ctx: Context, role: str, shapes: Sequence[Shape]) -> Shape:
    def both(a: Shape, b: Shape) -> Shape:
        padded = [(1,) * (max(len(a), len(b)) - len(shape)) + shape for shape in (a, b)]
        lengths = [_meet(ctx, role, x, y) for x, y in zip(*padded, strict=True)]
        if None in lengths:
            cause = f"{role} cannot broadcast the shapes {shape_name(a)} and {shape_name(b)} together"
            raise ctx.error(cause, "from the last axis back, their lengths must agree or be 1")
        return tuple([length for length in lengths if length is not None])

    return reduce(both, shapes, ())


def reader(ctx: Context, value: Value, shape: Shape, role: str) -> Callable[[Index], Numeric]:
    """Gives the element of a number or an array that goes with each index of a shape that it fits."""
    if not isinstance(value, NDArray):
        number = numeric(ctx, value, role)
        return lambda index: number
    op, skipped = ctx.build.op, len(shape) - value.ndim

    def position(own: Length, common: Length, k: ir.Value) -> ir.Value:
        if is_same(own, common):
            return k
        return ir.ZERO if own == 1 else op("min", k, op("sub", count(own), ir.ONE))

    return lambda index: element(ctx, value, [*map(position, value.shape, shape[skipped:], index[skipped:])])


def operand(ctx: Context, value: Value, role: str) -> Value:
    is_several = is_array_like(value) or (isinstance(value, Scalar) and value.each is not None)
    return as_array(ctx, value, role) if is_several else numeric(ctx, value, role)


def broadcast(ctx: Context, role: str, function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function of numbers to the elements of arrays."""
    operands = [operand(ctx, value, role) for value in values]
    arrays = [x for x in operands if isinstance(x, NDArray)]
    shape = common_shape(ctx, role, [array.shape for array in arrays])
    readers = [reader(ctx, x, shape, role) for x in operands]
    of_bools = all(is_bool_array(ctx, x) for x in operands)

    def compute(index: Index) -> Numeric:
        result = numeric(ctx, function(*[read(index) for read in readers]), role)
        # A kernel counts with bools, but in an array their sums and products are bools.
        if of_bools and isinstance(result, Scalar) and result.bool_ceiling:
            return Scalar(nonzero(ctx, result))
        return result

    result = generate(ctx, shape, compute, None, arrays)
    if isinstance(result, NDArray) and any(array.ndim > 1 and not array.in_order for array in arrays):
        return replace(result, in_order=False)  # NumPy lays it out as its operands are
    return result


def fitted(ctx: Context, value: Value, shape: Shape) -> Value:
    source = given = operand(ctx, value, "this assignment")
    while isinstance(source, NDArray) and shape and source.ndim > len(shape) and source.shape[0] == 1:
        source = row(ctx, source, ir.ZERO)
    if not isinstance(source, NDArray):
        return source
    op, fits = ctx.build.op, source.ndim <= len(shape)
    for own, room in zip(reversed(source.shape), reversed(shape), strict=False):
        if not is_same(own, room):
            holds = op("or", op("eq", count(own), count(room)), op("eq", count(own), ir.ONE))
            fits &= holds is not ir.FALSE
            require(ctx, holds, "this assignment", own, room)
    if not fits:
        place = f"the shape {shape_name(shape)}" if shape else "one element"
        raise ctx.error(f"{describe(given)} does not fit {place}", "make their shapes agree")
    return source
