"""Arrays of indexes: of diagonals and triangles, and between flat places and positions."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.types import INT_MAX

from ._array import Array, engine_of, node_of, wrap
from ._creation import ones, tri
from ._faults import required
from ._operands import as_array, as_arrays
from ._ranges import arange
from ._windows import shape_from

__all__ = [
    "diag_indices", "diag_indices_from", "mask_indices", "ravel_multi_index", "tril_indices",
    "tril_indices_from", "triu_indices", "triu_indices_from", "unravel_index",
]  # fmt: skip


def diag_indices(n: int, ndim: int = 2, *, device: Any = None) -> tuple[Array, ...]:
    return (arange(n, device=device),) * ndim


def diag_indices_from(arr: Any) -> tuple[Array, ...]:
    arr = as_array(arr)
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"an array of shape {arr.shape} has no main diagonal")
    return diag_indices(len(arr), arr.ndim, device=arr.device)


def tril_indices(n: int, k: int = 0, m: int | None = None, *, device: Any = None) -> Any:
    return tri(n, m, k, bool, device=device).nonzero()


def triu_indices(n: int, k: int = 0, m: int | None = None, *, device: Any = None) -> Any:
    return (~tri(n, m, k - 1, bool, device=device)).nonzero()


def _of_matrix(function: Any, arr: Any, k: int) -> Any:
    arr = as_array(arr)
    if arr.ndim != 2:
        raise ValueError(f"a triangle's indexes are those of an array of two axes, not of {arr.ndim}")
    return function(arr.shape[0], k, arr.shape[1], device=arr.device)


def tril_indices_from(arr: Any, k: int = 0) -> Any:
    return _of_matrix(tril_indices, arr, k)


def triu_indices_from(arr: Any, k: int = 0) -> Any:
    return _of_matrix(triu_indices, arr, k)


def mask_indices(n: int, mask_func: Any, k: int = 0, *, device: Any = None) -> Any:
    return mask_func(ones((n, n), np.int32, device=device), k).nonzero()


def _layout(shape: Any, order: str) -> tuple[tuple[int, ...], list[int], Any]:
    """The lengths, the step of each axis, and a type that holds every place."""
    if order not in ("C", "F"):
        raise ValueError(f'`order` is "C" or "F", not {order!r}')
    lengths = shape_from(shape)
    steps = [prod(lengths[k + 1 :] if order == "C" else lengths[:k]) for k in range(len(lengths))]
    return lengths, steps, np.int32 if prod(lengths) <= INT_MAX else np.int64


def _within(name: str, x: Any, length: int, mode: str, dtype: Any) -> Any:
    if x.dtype.kind not in "biu":
        raise TypeError(f"{name} takes integers, not {x.dtype}")
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'`mode` is "raise", "wrap" or "clip", not {mode!r}')
    if x.size and not length:
        raise ValueError("an empty array has no places")
    x = x.astype(dtype if np.can_cast(x.dtype, dtype) else np.int64)
    if mode == "raise":
        holds, cause = node_of((x >= 0) & (x < length)), "an index lies outside that shape"
        return wrap(engine_of(x), required(node_of(x), holds, name, cause)).astype(dtype)
    return (x % length if mode == "wrap" else x.clip(0, length - 1)).astype(dtype)


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Array, ...]:
    """The position of each flat place, as an array for each axis."""
    lengths, steps, dtype = _layout(shape, order)
    places = _within("unravel_index", as_array(indices), prod(lengths), "raise", dtype)
    return tuple(places // max(step, 1) % max(n, 1) for step, n in zip(steps, lengths, strict=True))


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    """The flat place of each position."""
    lengths, steps, dtype = _layout(dims, order)
    parts, modes = as_arrays(list(multi_index)), [mode] * len(lengths) if isinstance(mode, str) else mode
    if not len(parts) == len(modes) == len(lengths):
        raise ValueError(f"a position in shape {lengths} has {len(lengths)} indexes, and as many modes")
    return sum(
        _within("ravel_multi_index", part, length, own, dtype) * step
        for part, length, own, step in zip(parts, lengths, modes, steps, strict=True)
    )
