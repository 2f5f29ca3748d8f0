"""Norms of vectors and matrices. They fuse with what they measure, unless they need singular values."""

from __future__ import annotations

from math import inf
from typing import Any

from ._array import Array
from ._decompositions import svdvals
from ._methods import namespace
from ._operands import as_array
from ._shortcuts import replayed
from ._windows import axes_from

__all__ = ["matrix_norm", "norm", "vector_norm"]


def _inexact(x: Any) -> Array:
    array = as_array(x)
    return array if array.dtype.kind in "fc" else array.astype("float64")


def _of_vectors(x: Any, axes: tuple[int, ...], keepdims: bool, ord: Any) -> Any:
    if isinstance(ord, str):
        raise ValueError(f"the order of a vector's norm is a number, not {ord!r}")
    if x.dtype == "float16":
        return _of_vectors(x.astype("float32"), axes, keepdims, ord).astype(x.dtype)
    order, along = 2.0 if ord is None else float(ord), {"axis": axes, "keepdims": keepdims}
    if order == 2:
        squares = x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x
        return namespace().sqrt(squares.sum(**along))
    if order == inf:
        return abs(x).max(**along, initial=0)
    if order == -inf:
        return abs(x).min(**along)
    if order == 0:
        return namespace().count_nonzero(x, **along).astype(x.real.dtype)
    return abs(x).sum(**along) if order == 1 else (abs(x) ** order).sum(**along) ** (1 / order)


def _of_matrices(x: Any, axes: tuple[int, ...], keepdims: bool, ord: Any) -> Any:
    if ord in (None, "fro", "f"):
        return _of_vectors(x, axes, keepdims, 2)
    if ord not in ("nuc", 2, -2, 1, -1, inf, -inf):
        raise ValueError(
            f'the order of a matrix norm is "fro", "nuc", or plus or minus 1, 2 or inf, not {ord!r}'
        )
    matrices = namespace().moveaxis(x, axes, (-2, -1))
    sizes = svdvals(matrices) if ord in ("nuc", 2, -2) else abs(matrices).sum(-2 if ord in (1, -1) else -1)
    result = sizes.sum(-1) if ord == "nuc" else sizes.max(-1, initial=0) if ord > 0 else sizes.min(-1)
    return result.reshape([1 if k in axes else n for k, n in enumerate(x.shape)]) if keepdims else result


@replayed
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    """The norm of the elements along some axes, or all."""
    x = _inexact(x)
    return _of_vectors(x, axes_from(range(x.ndim) if axis is None else axis, x.ndim), keepdims, ord)


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """The norm of each matrix in the last two axes."""
    return norm(x, ord, (-2, -1), keepdims)


@replayed
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A vector's norm along one axis, or a matrix's along two. By default, that of all the elements."""
    x = _inexact(x)
    axes = axes_from(range(x.ndim) if axis is None else axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _of_vectors(x, axes, keepdims, ord)
    if len(axes) != 2:
        raise ValueError(f"norm takes one axis or two, not {len(axes)}; vector_norm takes any number")
    return _of_matrices(x, axes, keepdims, ord)
