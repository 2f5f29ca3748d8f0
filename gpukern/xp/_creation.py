"""Arrays made from a shape, from another array, or from data."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gpukern_transpiler.types import F32, I32

from ..api.gpu import gpu_of
from ..lazy.moves import broadcast_to, filled, reshape
from ..lazy.nodes import Node, number
from ..runtime.handle import handle_of
from ._apply import apply_ufunc, cast
from ._array import Array, engine_of, new_array, node_of, view_of, window_of, wrap
from ._indexing import along
from ._operands import as_array, asarray, assigned, engine_for
from ._promotion import stored_type
from ._shaping import diagonal
from ._windows import is_contiguous, shape_from, storable

__all__ = [
    "array",
    "asanyarray",
    "ascontiguousarray",
    "asfortranarray",
    "copy",
    "diag",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "fromfunction",
    "fromiter",
    "full",
    "full_like",
    "identity",
    "indices",
    "ones",
    "ones_like",
    "tri",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: Any = True,
    order: Any = None,
    subok: bool = False,
    ndmin: int = 0,
    device: Any = None,
) -> Array:
    result = asarray(object, dtype, device=device, copy=copy if copy is None else bool(copy))
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


asanyarray = asarray


def copy(a: Any, order: Any = None, subok: bool = False) -> Array:
    return asarray(a, copy=True)


def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    result = array(a, dtype, copy=None, ndmin=1)
    return result if is_contiguous(window_of(result)) else result.copy()


def asfortranarray(a: Any, dtype: Any = None) -> Array:
    result: Array = ascontiguousarray(asarray(a, dtype).T).T
    return result


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """An array of ours is shared. Any other is copied, and has to be on the host."""
    if type(x) is Array or handle_of(x) is not None:
        return asarray(x, device=device, copy=copy)
    return asarray(np.from_dlpack(x), device=device, copy=copy)


def fromiter(iter: Any, dtype: Any, count: int = -1) -> Array:
    return asarray(np.fromiter(iter, dtype, count))


def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = None, *, device: Any = None) -> Array:
    engine, shape = engine_for(fill_value, device=device), storable(shape_from(shape))
    if dtype is None:
        fill_value = asarray(fill_value, device=gpu_of(engine))
    node = assigned(engine, fill_value, stored_type(fill_value.dtype if dtype is None else dtype), shape)
    return new_array(engine, broadcast_to(node, shape) if node.form.shape else filled(shape, node))


def zeros(shape: Any, dtype: Any = None, order: Any = None, *, device: Any = None) -> Array:
    return full(shape, 0, F32.dtype if dtype is None else dtype, device=device)


def ones(shape: Any, dtype: Any = None, order: Any = None, *, device: Any = None) -> Array:
    return full(shape, 1, F32.dtype if dtype is None else dtype, device=device)


def empty(shape: Any, dtype: Any = None, order: Any = None, *, device: Any = None) -> Array:
    """Zeros, which cost nothing if they are replaced before anything is run."""
    return zeros(shape, dtype, device=device)


def full_like(
    x: Any,
    /,
    fill_value: Any,
    dtype: Any = None,
    order: Any = None,
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    if device is None:
        device = gpu_of(engine_for(x, fill_value))
    x = x if isinstance(x, np.ndarray) else as_array(x)
    return full(
        x.shape if shape is None else shape, fill_value, x.dtype if dtype is None else dtype, device=device
    )


def zeros_like(
    x: Any,
    /,
    dtype: Any = None,
    order: Any = None,
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    return full_like(x, 0, dtype, shape=shape, device=device)


def ones_like(
    x: Any,
    /,
    dtype: Any = None,
    order: Any = None,
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    return full_like(x, 1, dtype, shape=shape, device=device)


def empty_like(
    x: Any,
    /,
    dtype: Any = None,
    order: Any = None,
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    return full_like(x, 0, dtype, shape=shape, device=device)


def _against_diagonal(comparison: str, rows: int, columns: int, k: Any) -> Node:
    """Each element's column less its row, compared with `k`."""
    offsets = apply_ufunc("subtract", along(columns, 1, 2), along(rows, 0, 2))
    return apply_ufunc(comparison, offsets, max(-rows, min(operator.index(k), columns)))


def _matrix(comparison: str, rows: Any, columns: Any, k: Any, dtype: Any, device: Any) -> Array:
    shape, engine = (
        storable(shape_from((rows, rows if columns is None else columns))),
        engine_for(device=device),
    )
    element = F32 if dtype is None else stored_type(dtype)
    return wrap(engine, cast(_against_diagonal(comparison, shape[0], shape[1], k), element))


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: Any = None, order: Any = None, *, device: Any = None
) -> Array:
    return _matrix("equal", N, M, k, dtype, device)


def identity(n: int, dtype: Any = None, *, device: Any = None) -> Array:
    return eye(n, dtype=dtype, device=device)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None, *, device: Any = None) -> Array:
    return _matrix("less_equal", N, M, k, dtype, device)


def _triangle(comparison: str, x: Array, k: int) -> Array:
    if not x.ndim:
        raise ValueError("a triangle is taken of an array with at least one axis")
    node = node_of(x)
    mask = _against_diagonal(comparison, x.shape[-2:][0], x.shape[-1], k)
    return wrap(engine_of(x), apply_ufunc("where", mask, node, number(0, node.form.element)))


def tril(x: Any, /, k: int = 0) -> Array:
    return _triangle("less_equal", as_array(x), k)


def triu(x: Any, /, k: int = 0) -> Array:
    return _triangle("greater_equal", as_array(x), k)


def diag(v: Any, k: int = 0) -> Array:
    v, k = as_array(v), operator.index(k)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes an array of one or two axes, not of {v.ndim}")
    result = zeros((len(v) + abs(k),) * 2, v.dtype, device=v.device)
    view_of(result, window_of(diagonal(result, k)))[...] = v
    return result


def indices(dimensions: Any, dtype: Any = None, sparse: bool = False, *, device: Any = None) -> Any:
    shape, engine = storable(shape_from(dimensions)), engine_for(device=device)
    element, rank = I32 if dtype is None else stored_type(dtype), len(shape)
    lines = [cast(along(length, axis, rank), element) for axis, length in enumerate(shape)]
    if sparse:
        return tuple(wrap(engine, reshape(line, (1,) * k + line.form.shape)) for k, line in enumerate(lines))
    result = zeros((rank, *shape), element.dtype, device=device)
    for axis, line in enumerate(lines):
        result[axis] = wrap(engine, line)
    return result


def fromfunction(function: Any, shape: Any, *, dtype: Any = None, device: Any = None, **kwargs: Any) -> Any:
    lines = indices(shape, F32.dtype if dtype is None else dtype, True, device=device)
    return function(*[full(shape, line) for line in lines], **kwargs)
