"""Indexing and assignment, as functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..api.gpu import gpu_of
from ..lazy.windows import Window
from ._apply import apply_ufunc
from ._array import PYTHON_NUMBERS, Array, engine_of, node_of, view_of, window_of, wrap
from ._assembling import resize
from ._fallback import in_place
from ._indexing import along, as_index
from ._operands import as_arrays, as_shaped, asarray, deliver, engine_for
from ._promotion import promote, stored_type
from ._shaping import ravel
from ._windows import axis_from

__all__ = [
    "compress",
    "copyto",
    "extract",
    "fill_diagonal",
    "put",
    "put_along_axis",
    "putmask",
    "take",
    "take_along_axis",
]


def _integers(x: Array, indices: Any, length: int, mode: str = "raise") -> Any:
    """Indexes that are on the host stay there if they can, where they are checked at once."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'`mode` is "raise", "wrap" or "clip", not {mode!r}')
    indices = as_shaped(indices)
    if indices.dtype.kind not in "iu":
        if indices.size and indices.dtype.kind != "b":
            raise TypeError(f"indices are integers, not {indices.dtype}")
        indices = indices.astype(np.int32)
    if mode == "raise" or not length:
        return indices
    node = node_of(asarray(indices, device=x.device))
    if mode == "wrap":
        node = node if node.form.element.bits >= 32 else as_index(node)
        return wrap(engine_of(x), apply_ufunc("remainder", node, length))
    node = as_index(node)
    return wrap(engine_of(x), apply_ufunc("minimum", apply_ufunc("maximum", node, 0), length - 1))


def take(x: Any, /, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    x = as_arrays([x], engine_for(x, indices, out))[0]
    if axis is None or not x.ndim:
        x, axis = x.reshape(x.size), axis or 0
    axis = axis_from(axis, x.ndim)
    taken = x[(*[slice(None)] * axis, _integers(x, indices, x.shape[axis], mode))]
    return deliver(engine_of(x), node_of(taken), out)


def _key_along(x: Array, indices: Any, axis: int) -> tuple[Any, ...]:
    indices, axis = as_shaped(indices), axis_from(axis, x.ndim)
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices are integers, not {indices.dtype}")
    if indices.ndim != x.ndim:
        raise ValueError(f"the indices have {indices.ndim} axes, but the array has {x.ndim}")
    return tuple(
        indices if k == axis else wrap(engine_of(x), along(n, k, x.ndim)) for k, n in enumerate(x.shape)
    )


def take_along_axis(x: Any, /, indices: Any, axis: int | None = -1) -> Any:
    x = as_arrays([x], engine_for(x, indices))[0]
    x, axis = (ravel(x), 0) if axis is None else (x, axis)
    return x[_key_along(x, indices, axis)]


def _target(array: Any, function: str) -> Array:
    if type(array) is not Array:
        raise TypeError(f"{function} changes an array on a GPU, not {type(array).__name__}")
    return array


@in_place
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    if axis is None:
        flat = _target(arr, "put_along_axis").flatten()
        put_along_axis(flat, indices, values, 0)
        arr[...] = flat.reshape(arr.shape)
    else:
        arr[_key_along(_target(arr, "put_along_axis"), indices, axis)] = values


@in_place
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    _target(a, "put").flat[_integers(a, ind, a.size, mode).ravel()] = v


@in_place
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    device = _target(a, "putmask").device
    mask, values = asarray(mask, bool, device=device), asarray(values, a.dtype, device=device)
    if values.size:
        copyto(
            a,
            values.reshape(()) if values.size == 1 else resize(values, a.shape),
            where=mask.reshape(a.shape),
        )


def copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    engine = engine_for(dst, src, where)
    own = promote([stored_type(dst.dtype), type(src)]).dtype if type(src) in PYTHON_NUMBERS else None
    source = asarray(
        src, own or (dst.dtype if isinstance(src, list | tuple) else None), device=gpu_of(engine)
    )
    while source.ndim > dst.ndim and len(source) == 1:
        source = source[0, ...]
    deliver(engine, node_of(source), dst, where, casting)


@in_place
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    shape, strides, offset = window_of(_target(a, "fill_diagonal"))
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) > 1):
        raise ValueError(f"an array of shape {shape} has no diagonal to fill")
    if wrap and shape[0] > shape[1]:
        a.flat[:: shape[1] + 1] = val
    else:
        view_of(a, Window((min(shape),), (sum(strides),), offset)).flat = val


def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    condition, a = as_arrays([condition, a])
    if condition.ndim != 1:
        raise ValueError(f"the condition has one axis, not {condition.ndim}")
    return take(a, condition.nonzero()[0], axis, out)


def extract(condition: Any, arr: Any) -> Any:
    condition, arr = as_arrays([condition, arr])
    return compress(ravel(condition), arr)
