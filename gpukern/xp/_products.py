"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import operator
from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.types import F16, F32

from ..algorithms.products import partial_products
from ..algorithms.stages import filled_on_host
from ..core.form import Shape, form_of
from ..lazy.moves import filled, reshape, update, view
from ..lazy.nodes import Node, number
from ..lazy.windows import Window, strides_of
from ..runtime.engine import Engine
from . import _reductions
from ._apply import apply_ufunc, cast
from ._array import Array, wrap
from ._nodes import axis_of, conjugate, flat, index_last, moved_last, permuted, promoted
from ._operands import deliver, nodes_of
from ._promotion import stored_type
from ._reducers import reduced

__all__ = [
    "cross",
    "dot",
    "inner",
    "kron",
    "matmul",
    "matvec",
    "outer",
    "tensordot",
    "trace",
    "vdot",
    "vecdot",
    "vecmat",
]

_LONGEST_FUSED = 8  # inner length
_MOST_FUSED = 1024  # multiplications, with an inner length beyond that


def is_fused(count: int, m: int, length: int, n: int) -> bool:
    """Whether so many products of (m, length) by (length, n) are best made as sums of element-wise ones."""
    return length <= _LONGEST_FUSED or m == n == 1 or count * m * length * n <= _MOST_FUSED


def product(engine: Engine, a: Node, b: Node) -> Node:
    """`a @ b`, for nodes of one type."""
    left, right, element = a.form.shape, b.form.shape, a.form.element
    if not left or not right:
        raise ValueError("matmul takes arrays of at least one dimension; multiply by a number with *")
    length, columns = left[-1], right[-1:] if len(right) > 1 else ()
    if length != right[-1 - len(columns)]:
        raise ValueError(f"matmul: the inner lengths of shapes {left} and {right} differ")
    try:
        batch = np.broadcast_shapes(left[:-2], right[:-2]) if right[:-2] else left[:-2]
    except ValueError:
        raise ValueError(f"matmul: the stacks of shapes {left} and {right} cannot be broadcast") from None
    shape, m, n = (*batch, *left[-2:-1], *columns), prod(left[-2:-1]), prod(columns)
    if not length or 0 in shape:
        return filled(shape, number(0, element))
    if element.is_half:
        return cast(product(engine, cast(a, F32), cast(b, F32)), F16)
    backend = engine.backend
    fuses = is_fused(prod(batch), m, length, n)
    has_blas = backend.in_host_memory and (element.is_float or element.is_complex)
    if (has_blas and not fuses) or not backend.compiles:
        return filled_on_host(engine, "matmul", form_of(shape, element), np.matmul, a, b)
    if n == 1:
        result = _summed(a, reshape(b, (*right[:-2], 1, length)) if columns else b, -1)
    elif m == 1:
        result = _summed(reshape(a, (*left[:-2], length, 1)), b, -2)
    elif fuses:
        result = _summed(reshape(a, (*left, 1)), reshape(b, (*right[:-2], 1, length, n)), -2)
    else:
        parts = partial_products(a, b)
        result = cast(reduced("add", parts, (0,) * (parts.form.shape[0] > 1), parts.form.element), element)
    return reshape(result, shape)


def _summed(a: Node, b: Node, axis: int) -> Node:
    """The sum of the products along an axis, which is counted from the end. It keeps their type."""
    element = a.form.element
    wider = element if element.is_complex else element.carrier
    terms = apply_ufunc("multiply", cast(a, wider), cast(b, wider))
    return cast(reduced("add", terms, (len(terms.form.shape) + axis,), wider), element)


def _contracted(engine: Engine, a: Node, b: Node, of_a: list[int], of_b: list[int]) -> Node:
    lengths = [a.form.shape[k] for k in of_a]
    if lengths != [b.form.shape[k] for k in of_b]:
        raise ValueError(f"shapes {a.form.shape} and {b.form.shape} differ on the axes {of_a} and {of_b}")
    if len(set(of_a)) < len(of_a) or len(set(of_b)) < len(of_b):
        raise ValueError("an axis is summed over twice")
    others = [k for k in range(len(b.form.shape)) if k not in of_b]
    a, b, count = moved_last(a, *of_a), permuted(b, of_b + others), len(lengths)
    rows, columns = a.form.shape[: len(a.form.shape) - count], b.form.shape[count:]
    a, b = reshape(a, (prod(rows), prod(lengths))), reshape(b, (prod(lengths), prod(columns)))
    return reshape(product(engine, a, b), rows + columns)


def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    """The product of matrices, or of stacks of them. A vector is a row on the left, a column on the right."""
    engine, nodes = promoted(x1, x2)
    if dtype is not None:
        if not np.can_cast(own := nodes[0].form.dtype, dtype, "same_kind"):
            raise TypeError(f"matmul cannot cast its operands from {own} to {np.dtype(dtype)}")
        nodes = [cast(node, stored_type(dtype)) for node in nodes]
    return deliver(engine, product(engine, *nodes), out)


def dot(a: Any, b: Any, out: Any = None) -> Any:
    """Sums products over the last axis of `a` and the last but one of `b`, or its only one."""
    engine, (x, y) = promoted(a, b)
    left, right = len(x.form.shape), len(y.form.shape)
    if not left or not right:
        return deliver(engine, apply_ufunc("multiply", x, y), out)
    if left == 1 or right <= 2:
        return deliver(engine, product(engine, x, y), out)
    return deliver(engine, _contracted(engine, x, y, [left - 1], [right - 2]), out)


def inner(a: Any, b: Any, /) -> Array:
    """Sums products over the last axis of each."""
    engine, (x, y) = promoted(a, b)
    if not x.form.shape or not y.form.shape:
        return wrap(engine, apply_ufunc("multiply", x, y))
    return wrap(engine, _contracted(engine, x, y, [axis_of(x, -1)], [axis_of(y, -1)]))


def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    """Sums products over pairs of axes: so many at the end of `a` and the start of `b`, or two lists."""
    engine, (x, y) = promoted(a, b)
    if not np.iterable(axes):
        if (count := operator.index(axes)) < 0:
            raise ValueError(f"`axes` must not be negative, and is {count}")
        axes = range(-count, 0), range(count)
    of_a, of_b = (
        [axis_of(node, axis) for axis in (own if np.iterable(own) else [own])]
        for node, own in zip((x, y), axes, strict=True)
    )
    return wrap(engine, _contracted(engine, x, y, of_a, of_b))


def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: int = -1) -> Any:
    """Sums products along an axis, with the first operand conjugated. The other axes are broadcast."""
    engine, (a, b) = promoted(x1, x2)
    of_a, of_b = axis_of(a, axis), axis_of(b, axis)
    if a.form.shape[of_a] != b.form.shape[of_b]:
        raise ValueError(f"vecdot: shapes {a.form.shape} and {b.form.shape} differ on axis {axis}")
    if (from_end := of_a - len(a.form.shape)) != of_b - len(b.form.shape):
        a, b, from_end = moved_last(a, of_a), moved_last(b, of_b), -1
    return deliver(engine, _summed(conjugate(a), b, from_end), out)


def _with_vectors(name: str, matrices: Node, vectors: Node) -> None:
    if len(matrices.form.shape) < 2 or not vectors.form.shape:
        shapes = f"{matrices.form.shape} and {vectors.form.shape}"
        raise ValueError(f"{name} takes matrices and vectors, which cannot have shapes {shapes}")


def matvec(x1: Any, x2: Any, /, out: Any = None) -> Any:
    """Each matrix of a stack times a vector of another."""
    engine, (a, b) = promoted(x1, x2)
    _with_vectors("matvec", a, b)
    columns = product(engine, a, reshape(b, (*b.form.shape, 1)))
    return deliver(engine, reshape(columns, columns.form.shape[:-1]), out)


def vecmat(x1: Any, x2: Any, /, out: Any = None) -> Any:
    """Each vector of a stack, conjugated, times a matrix of another."""
    engine, (a, b) = promoted(x1, x2)
    _with_vectors("vecmat", b, a)
    rows = product(engine, reshape(conjugate(a), (*a.form.shape[:-1], 1, a.form.shape[-1])), b)
    return deliver(engine, reshape(rows, (*rows.form.shape[:-2], rows.form.shape[-1])), out)


def vdot(a: Any, b: Any, /) -> Array:
    """`vecdot` of the flattened arrays."""
    engine, (x, y) = promoted(a, b)
    if x.form.size != y.form.size:
        raise ValueError(f"vdot: shapes {x.form.shape} and {y.form.shape} differ in size")
    return wrap(engine, _summed(conjugate(flat(x)), flat(y), -1))


def outer(a: Any, b: Any, out: Any = None) -> Any:
    """A row for each element of `a`, and a column for each of `b`."""
    engine, (x, y) = promoted(a, b)
    return deliver(engine, apply_ufunc("multiply", reshape(x, (x.form.size, 1)), flat(y)), out)


def kron(a: Any, b: Any) -> Array:
    """The Kronecker product: a block for each element of `a`, which is that times `b`."""
    engine, (x, y) = promoted(a, b)
    rank = max(len(x.form.shape), len(y.form.shape))
    left, right = ((1,) * (rank - len(node.form.shape)) + node.form.shape for node in (x, y))
    x = reshape(x, tuple(each for length in left for each in (length, 1)))
    y = reshape(y, tuple(each for length in right for each in (1, length)))
    return wrap(engine, reshape(apply_ufunc("multiply", x, y), tuple(map(operator.mul, left, right))))


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    """The sum of a diagonal. As in NumPy, and unlike `linalg.trace`, it is of the first two axes."""
    engine, (node,) = nodes_of(a)
    shape, strides, offset = node.form.shape, strides_of(node.form.shape), operator.index(offset)
    if len(shape) < 2:
        raise ValueError("trace takes an array of at least two dimensions")
    if (down := axis_of(node, axis1)) == (across := axis_of(node, axis2)):
        raise ValueError("axis1 and axis2 cannot be the same")
    row, column = max(-offset, 0), max(offset, 0)
    others = [k for k in range(len(shape)) if k not in (down, across)]
    diagonal = Window(
        (*[shape[k] for k in others], max(min(shape[down] - row, shape[across] - column), 0)),
        (*[strides[k] for k in others], strides[down] + strides[across]),
        row * strides[down] + column * strides[across],
    )
    return _reductions.sum(wrap(engine, view(node, diagonal)), axis=-1, dtype=dtype, out=out)


def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross product. A vector of two has no third component, and two such give only the third."""
    engine, (x, y) = promoted(a, b)
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = moved_last(x, axis_of(x, axisa)), moved_last(y, axis_of(y, axisb))
    lengths = x.form.shape[-1], y.form.shape[-1]
    if not set(lengths) <= {2, 3}:
        raise ValueError(f"a cross product takes vectors of 2 or 3 components, not {lengths}")
    zero = number(0, x.form.element)

    def term(i: int, j: int) -> Node:
        return (
            apply_ufunc("multiply", index_last(x, i), index_last(y, j))
            if i < lengths[0] and j < lengths[1]
            else zero
        )

    components = [apply_ufunc("subtract", term(i, j), term(j, i)) for i, j in ((1, 2), (2, 0), (0, 1))]
    if lengths == (2, 2):
        return wrap(engine, components[2])
    batch: Shape = components[2].form.shape
    place = axis_of(filled((*batch, 3), zero), axisc)
    result = filled((*batch[:place], 3, *batch[place:]), zero)
    strides = list(strides_of(result.form.shape))
    step = strides.pop(place)
    for k, component in enumerate(components):
        result = update(result, Window(batch, tuple(strides), k * step), component)
    return wrap(engine, result)
