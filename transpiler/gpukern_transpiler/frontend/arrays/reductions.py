"""Sums, extremes and the like, over all axes or some, and the products of matrices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from ... import ir
from ...types import BOOL, U64, Type, computed
from .. import arithmetic, complexes
from ..context import Context
from ..descriptions import describe, shape_name
from ..numbers import as_float, fixed_int, nonzero, number, to_int, widened
from ..values import NONE, Complex, Index, Items, Length, Literal, NDArray, Numeric, Scalar, Shape, Value
from .elementwise import require
from .storage import (
    State,
    converted,
    count,
    dtype_of,
    element,
    fixed_length,
    fold,
    from_leaves,
    generate,
    is_small,
    leaves,
    present_length,
    raveled,
    size_if_fixed,
)

Read = Callable[[Index], Numeric]
Reducer = Callable[[Context, Shape, Read, Type], Numeric]  # the type is that of the elements
_LONGEST_MATRIX = 16  # a product is compiled for each length of a side up to this


def axis_of(ctx: Context, value: Value, rank: int) -> int:
    axis = fixed_int(ctx, value, "an axis")
    if not -rank <= axis < rank:
        raise ctx.error(f"an array with {rank} {'axis' if rank == 1 else 'axes'} has no axis {axis}")
    return axis % rank


def axes_of(ctx: Context, value: Value, rank: int) -> list[int]:
    if value is NONE:
        return list(range(rank))
    axes = [axis_of(ctx, x, rank) for x in (value.items if isinstance(value, Items) else [value])]
    if len(set(axes)) < len(axes):
        raise ctx.error("an axis is given twice")
    return axes


def reduced(ctx: Context, array: NDArray, reducer: Reducer, axes: Sequence[int], keepdims: bool) -> Value:
    inner = tuple([n for axis, n in enumerate(array.shape) if axis in axes])
    shape = [1 if axis in axes else n for axis, n in enumerate(array.shape) if keepdims or axis not in axes]

    def compute(index: Index) -> Numeric:
        kept = [k for axis, k in enumerate(index) if not keepdims or axis not in axes]

        def read(along: Index) -> Numeric:
            sides = iter(kept), iter(along)
            return element(ctx, array, [next(sides[axis in axes]) for axis in range(array.ndim)])

        return reducer(ctx, inner, read, computed(array.dtype, ctx.double))

    return generate(ctx, tuple(shape), compute, None, [array])


def _combined(
    ctx: Context, shape: Shape, read: Read, start: Numeric, step: Callable[[Numeric, Numeric], Numeric]
) -> Numeric:
    """`start` changes nothing, so code that is written out does without it."""

    def one(index: Index, state: State) -> State:
        return leaves(step(from_leaves(state), read(index)) if state else read(index))

    return from_leaves(
        fold(ctx, shape, [] if is_small(shape) and size_if_fixed(shape) else leaves(start), one)
    )


def widest(ctx: Context, type: Type) -> Type:
    """The type of a sum. NumPy's has 64 bits, so one of uint32 must not wrap at 32."""
    if type.is_float or type.is_complex:
        return type
    return U64 if type.is_unsigned and ctx.double else ctx.int_type


def as_term(ctx: Context, item: Numeric, type: Type) -> Numeric:
    return Scalar(to_int(ctx, number(ctx, item), type)) if type.is_integer else converted(ctx, item, type)


def _total(symbol: str, ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    type = widest(ctx, type)
    start = converted(ctx, Literal(int(symbol == "*")), type)
    step = partial(complexes.binary, ctx, symbol)
    return _combined(ctx, shape, lambda index: as_term(ctx, read(index), type), start, step)


total: Reducer = partial(_total, "+")
product: Reducer = partial(_total, "*")


def _truth(ctx: Context, item: Numeric) -> Scalar:
    return Scalar(complexes.truth(ctx, item) if isinstance(item, Complex) else nonzero(ctx, item))


def _of_values(ctx: Context, name: str) -> Callable[[Numeric, Numeric], Numeric]:
    return lambda a, b: Scalar(ctx.build.op(name, *leaves(a), *leaves(b)))


def _logic(name: str, ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    start = Scalar(ir.const(BOOL, name == "and"))
    return _combined(ctx, shape, lambda index: _truth(ctx, read(index)), start, _of_values(ctx, name))


def count_nonzero(ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    return total(ctx, shape, lambda index: _truth(ctx, read(index)), BOOL)


def _worst(ctx: Context, which: str, shape: Shape, type: Type) -> ir.Value:
    """What every element is at least as good as. There has to be an element."""
    if type.is_complex:
        raise ctx.error(f"complex numbers have no order, so no `{which}`", "take `abs(z)` or `z.real` first")
    hint = 'under bounds="raise", `a[i - 1 : i + 2]` is empty at 0: write `max(i - 1, 0)`, or set `bounds`'
    for length in shape:
        holds = ctx.build.op("gt", count(length), ir.ZERO)
        ctx.check(holds, ir.FaultKind.VALUE, f"`{which}` of an empty array", hint)
    low, high = (-math.inf, math.inf) if type.is_float else type.limits
    return ir.const(type, high if which == "min" else low)


def _extreme(which: str, ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    start = Scalar(_worst(ctx, which, shape, type))
    name = {"min": "and", "max": "or"}[which] if type.is_bool else which + "imum" * type.is_float
    return _combined(ctx, shape, read, start, _of_values(ctx, name))


def _place(which: str, ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    """The first of equals wins, and so does the first NaN."""
    op, type = ctx.build.op, ctx.int_type if type.is_bool else type

    def step(index: Index, state: State) -> State:
        (best, at), x = state, widened(ctx, number(ctx, read(index)), type)
        wins = op("lt" if which == "min" else "gt", x, best)
        if type.is_float:
            wins = op("or", wins, op("and", op("isnan", x), op("not", op("isnan", best))))
        return op("select", wins, x, best), op("select", wins, raveled(ctx, shape, index), at)

    return Scalar(
        widened(
            ctx, Scalar(fold(ctx, shape, (_worst(ctx, which, shape, type), ir.ZERO), step)[1]), ctx.int_type
        )
    )


def _size(ctx: Context, shape: Shape) -> Scalar:
    size: ir.Value = ir.const(ctx.float_type, 1)
    for length in shape:
        size = ctx.build.op("mul", size, as_float(ctx, Scalar(count(length))))
    return Scalar(size)


def mean(ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    summed = total(ctx, shape, read, type if type.is_complex else ctx.float_type)
    return complexes.binary(ctx, "/", summed, _size(ctx, shape))


def variance(ddof: Value, is_root: bool, ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    op, centre = ctx.build.op, mean(ctx, shape, read, type)

    def square(index: Index) -> Numeric:
        squares = [op("mul", part, part) for part in leaves(complexes.binary(ctx, "-", read(index), centre))]
        return Scalar(op("add", *squares) if len(squares) == 2 else squares[0])

    freedom = arithmetic.binary(ctx, "-", _size(ctx, shape), number(ctx, ddof, "`ddof`"))
    divisor = arithmetic.extreme(ctx, "max", freedom, Literal(0.0))
    result = complexes.binary(ctx, "/", total(ctx, shape, square, ctx.float_type), divisor)
    return Scalar(op("sqrt", *leaves(result))) if is_root else result


def _range(ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    return complexes.binary(ctx, "-", *[_extreme(which, ctx, shape, read, type) for which in ("max", "min")])


REDUCERS: dict[str, Reducer] = {
    "sum": total,
    "prod": product,
    "mean": mean,
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
    "ptp": _range,
    "argmin": partial(_place, "min"),
    "argmax": partial(_place, "max"),
    "any": partial(_logic, "or"),
    "all": partial(_logic, "and"),
    "count_nonzero": count_nonzero,
}


def matmul(ctx: Context, a: NDArray, b: NDArray, role: str) -> Value:
    if a.ndim > 2 or b.ndim > 2:
        cause = f"{role} takes arrays of one or two axes, not {describe(a if a.ndim > 2 else b)}"
        raise ctx.error(cause, "index the other axes first")
    left, right = a.shape[-1], b.shape[0]
    agree = ctx.build.op("eq", count(left), count(right))
    if agree is ir.FALSE:
        cause = f"{role} cannot combine the shapes {shape_name(a.shape)} and {shape_name(b.shape)}"
        raise ctx.error(cause, "the last axis of the first must be as long as the first axis of the second")
    require(ctx, agree, role, left, right)
    inner = left if isinstance(left, int) else right

    def side(length: Length) -> Length:
        is_exact = isinstance(length, int) or not length.may_be_clipped
        is_short = is_exact and (present_length(length) or math.inf) <= _LONGEST_MATRIX
        return fixed_length(ctx, length, role) if is_short else length

    zeros = [converted(ctx, Literal(0), array.dtype) for array in (a, b)]
    type = dtype_of(ctx, zeros)

    def compute(index: Index) -> Numeric:
        def term(k: Index) -> Numeric:
            x, y = element(ctx, a, index[: a.ndim - 1] + k), element(ctx, b, k + index[a.ndim - 1 :])
            return converted(ctx, complexes.binary(ctx, "*", x, y), type)

        if type.is_bool:
            return _logic("or", ctx, (inner,), term, type)
        return _combined(
            ctx, (inner,), term, converted(ctx, Literal(0), type), partial(complexes.binary, ctx, "+")
        )

    return generate(ctx, tuple(map(side, a.shape[:-1] + b.shape[1:])), compute, None, [a, b])
