"""`np.linalg` for small systems."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from ... import ir
from ...language.matrices import expanded
from ...types import Type
from .. import rows
from ..arrays import core, reductions
from ..arrays.reductions import REDUCERS, Read
from ..context import Context
from ..descriptions import describe
from ..numbers import as_float, constant, fixed_int, number
from ..values import (
    FALSE,
    NONE,
    Array,
    Complex,
    Index,
    Items,
    Literal,
    Matrix,
    NDArray,
    Number,
    Numeric,
    Scalar,
    Shape,
    StoredList,
    Text,
    Value,
)
from . import geometry
from .array_making import flag
from .registry import implements
from .terms import Maths, Term, real

Rows: TypeAlias = list[list[Term]]
LARGEST_SYSTEM = 12  # the code is written out, and grows with the cube of this
_LARGEST_EXPANDED = 3  # up to here cofactors are less work than elimination


def _rows(ctx: Context, array: NDArray, role: str) -> Rows:
    height = core.fixed_shape(ctx, array, role)[0]
    items = [real(ctx, number(ctx, item, role)) for item in core.items_of(ctx, array, role)]
    width = len(items) // height
    return [items[k * width : (k + 1) * width] for k in range(height)]


def _square(ctx: Context, a: Value, role: str) -> Rows:
    array = core.as_array(ctx, a, role)
    if array.ndim != 2:
        hint = "index a stack of matrices first, as in `a[thread.x]`" if array.ndim > 2 else None
        raise ctx.error(f"{role} needs a matrix, not {describe(a)}", hint, a)
    height, width = core.fixed_shape(ctx, array, role)
    if height != width:
        hint = "for least squares, solve `a.T @ a` for `a.T @ b`"
        raise ctx.error(f"{role} needs a square matrix, not one of {height} by {width}", hint, a)
    if not 1 <= height <= LARGEST_SYSTEM:
        hint = "call NumPy outside the kernel, which takes a whole stack of matrices"
        raise ctx.error(f"{role} takes 1 to {LARGEST_SYSTEM} rows in a kernel, not {height}", hint, a)
    return _rows(ctx, array, role)


def _eliminate(matrix: Rows) -> list[Term]:
    """Make it upper triangular, with partial pivoting. It says where two rows were swapped."""
    swaps = []
    for k in range(len(matrix)):
        top = matrix[k]
        for row in matrix[k + 1 :]:
            swaps.append(swap := abs(row[k]) > abs(top[k]))
            for j in range(k, len(top)):
                top[j], row[j] = swap.where(row[j], top[j]), swap.where(top[j], row[j])
        pivot = (top[k] == 0).where(1.0, top[k])  # the whole column is then zero
        for row in matrix[k + 1 :]:
            factor = row[k] / pivot
            for j in range(k + 1, len(top)):
                row[j] = row[j] - factor * top[j]
    return swaps


def _solved(ctx: Context, a: Rows, b: Rows) -> list[Number]:
    size, system = len(a), [left + right for left, right in zip(a, b, strict=True)]
    _eliminate(system)
    hint = "test `np.linalg.det` first, or add a little to the diagonal"
    for k in range(size):
        ctx.check((system[k][k] != 0).holds, ir.FaultKind.VALUE, "this matrix is singular", hint)
    for k, row in reversed(list(enumerate(system))):
        for column in range(size, len(row)):
            for j in range(k + 1, size):
                row[column] = row[column] - row[j] * system[j][column]
            row[column] = row[column] / row[k]
    return [x.value for row in system for x in row[size:]]


@implements(np.linalg.det)
def _det(ctx: Context, a: Value) -> Value:
    matrix = _square(ctx, a, "`np.linalg.det`")
    if len(matrix) <= _LARGEST_EXPANDED:
        product: Term = expanded(matrix)
        return product.value
    product = real(ctx, Literal(1))
    for swap in _eliminate(matrix):
        product = swap.where(-product, product)
    for k, row in enumerate(matrix):
        product = product * row[k]
    return product.value


@implements(np.linalg.inv)
def _inv(ctx: Context, a: Value) -> Value:
    matrix = _square(ctx, a, "`np.linalg.inv`")
    places = range(len(matrix))
    identity = [[real(ctx, Literal(i == j)) for j in places] for i in places]
    return core.from_items(ctx, (len(matrix), len(matrix)), _solved(ctx, matrix, identity))


@implements(np.linalg.solve)
def _solve(ctx: Context, a: Value, b: Value) -> Value:
    role = "`np.linalg.solve`"
    matrix, right = _square(ctx, a, role), core.as_array(ctx, b, role)
    shape = core.fixed_shape(ctx, right, role)
    if len(shape) > 2 or shape[0] != len(matrix):
        cause = f"{role} cannot combine a matrix of {len(matrix)} rows with the shape {shape}"
        raise ctx.error(cause, "give a vector or a matrix with as many rows", b)
    return core.from_items(ctx, shape, _solved(ctx, matrix, _rows(ctx, right, role)))


def _euclidean(ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    def sum_of_squares(factor: ir.Value | None) -> ir.Value:
        def square(index: Index) -> Numeric:
            z = read(index)
            parts = [real(ctx, part) for part in ((z.real, z.imag) if isinstance(z, Complex) else (z,))]
            first, *others = parts if factor is None else [x * Term(ctx, Scalar(factor)) for x in parts]
            return sum((x * x for x in others), first * first).value

        return as_float(ctx, number(ctx, reductions.total(ctx, shape, square, ctx.float_type)))

    return geometry.root_of(ctx, sum_of_squares)


def _of_order(order: float, ctx: Context, shape: Shape, read: Read, type: Type) -> Numeric:
    def size(index: Index) -> Term:
        z = read(index)
        if isinstance(z, Complex):
            return Maths(ctx).hypot(real(ctx, z.real), real(ctx, z.imag))
        return abs(real(ctx, z))

    def term(index: Index) -> Numeric:
        x = size(index)
        if order == 0:
            return (x != 0).where(1.0, 0.0).value
        return (x if order == 1 or math.isinf(order) else Maths(ctx).pow(x, order)).value

    reducer = REDUCERS[{math.inf: "max", -math.inf: "min"}.get(order, "sum")]
    result = real(ctx, number(ctx, reducer(ctx, shape, term, ctx.float_type)))
    return (result if order in (0, 1) or math.isinf(order) else Maths(ctx).pow(result, 1 / order)).value


def _order(ctx: Context, order: Value, axes: Sequence[int]) -> float | None:
    """None for the root of the sum of squares."""
    if order is NONE or (len(axes) == 2 and isinstance(order, Text) and order.value == "fro"):
        return None
    if len(axes) != 1:
        hint = "for the order 1 write `np.abs(m).sum(axis=0).max()`, and for `np.inf` the same with `axis=1`"
        raise ctx.error('of the norms of a matrix, a kernel has only the default, which is "fro"', hint)
    given: float | None = constant(order)
    if given is None:
        given = fixed_int(ctx, order, "`ord`")
    return None if given == 2 else given


@implements(np.linalg.norm)
def _norm(ctx: Context, x: Value, ord: Value = NONE, axis: Value = NONE, keepdims: Value = FALSE) -> Value:
    role, keeps = "`np.linalg.norm`", flag(ctx, keepdims, "keepdims")
    if ord is NONE and axis is NONE and not keeps and not _is_nested(x):
        return geometry.root_of_squares(ctx, role, x) if rows.are_rows(x) else geometry.length(ctx, x)
    array = core.as_array(ctx, x, role)
    axes = reductions.axes_of(ctx, axis, array.ndim)
    order = _order(ctx, ord, axes)
    return reductions.reduced(
        ctx, array, _euclidean if order is None else partial(_of_order, order), axes, keeps
    )


def _is_nested(x: Value) -> bool:
    """Whether it has several axes, or is an array that need not be read as a vector."""
    if isinstance(x, Items):
        return any(map(core.is_array_like, x.items))
    if isinstance(x, StoredList):
        return len(x.shape) > 1 or core.is_array_like(x.item)
    return isinstance(x, NDArray | Matrix) or (isinstance(x, Array) and x.rank > 1)
