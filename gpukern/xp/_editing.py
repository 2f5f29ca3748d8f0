"""Arrays with parts put in or left out, and arrays built of blocks."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..api.gpu import gpu_of
from ._array import PYTHON_NUMBERS, Array
from ._assembling import concat
from ._creation import array, diag, zeros
from ._dtypes import result_type
from ._fallback import fall_back
from ._operands import arrays_in, as_array, as_arrays, asarray, engine_for
from ._shaping import moveaxis
from ._windows import axes_from, axis_from

__all__ = ["block", "c_", "delete", "diagflat", "insert", "r_", "trim_zeros"]


def _along(arr: Any, axis: int | None, *others: Any) -> tuple[Array, int]:
    x = as_arrays([arr], engine_for(arr, *others))[0]
    return (x.ravel(), 0) if axis is None else (x, axis_from(axis, x.ndim))


def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    """A copy without the slices that an index, a slice or a mask names."""
    x, axis = _along(arr, axis, obj)
    before = (slice(None),) * axis
    if type(obj) is int:
        place = range(x.shape[axis])[obj]
        return concat([x[(*before, slice(place))], x[(*before, slice(place + 1, None))]], axis)
    gone = zeros(x.shape[axis], bool, device=x.device) if arrays_in(obj) else np.zeros(x.shape[axis], bool)
    gone[list(obj) if isinstance(obj, tuple) else obj] = True
    return x[(*before, ~gone)]


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """A copy with the values before those indexes. The host works out where everything goes."""
    x, axis = _along(arr, axis, obj, values)
    length, before = x.shape[axis], (slice(None),) * axis
    places = np.arange(length)[obj] if isinstance(obj, slice) else np.asarray(obj)
    places = np.flatnonzero(places) if places.dtype == bool and places.ndim == 1 else places
    if places.ndim > 1 or (places.size and places.dtype.kind not in "iu"):
        raise ValueError("values are inserted at an integer, a slice, or a line of integers")
    if ((places < -length) | (places > length)).any():
        raise IndexError(f"cannot insert at {places} in an axis of length {length}")
    places = np.where(places < 0, places + length, places).astype(np.intp)
    values = array(values, x.dtype, ndmin=x.ndim, device=x.device)
    if places.size == 1:
        values = values if places.ndim else moveaxis(values, 0, axis)
        places = places.repeat(values.shape[axis])
    added = zeros((*x.shape[:axis], len(places), *x.shape[axis + 1 :]), x.dtype, device=x.device)
    added[...] = values
    order = np.argsort(np.concatenate([2 * np.arange(length) + 1, 2 * places]), kind="stable")
    return concat([x, added], axis)[(*before, order)]


def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Any:
    """A view without the zeros at the front, "f", at the back, "b", or at both."""
    x, trim = as_array(filt), trim.lower()
    if trim not in ("f", "b", "fb", "bf"):
        raise ValueError(f'`trim` is "f", "b" or "fb", not {trim!r}')
    key = [slice(None)] * x.ndim
    for own in range(x.ndim) if axis is None else axes_from(axis, x.ndim):
        (kept,) = x.any(tuple(k for k in range(x.ndim) if k != own)).nonzero()
        first, end = (int(kept[0]), int(kept[-1]) + 1) if kept.size else (0, 0)
        key[own] = slice(first if "f" in trim else 0, end if "b" in trim or not end else None)
    return x[tuple(key)]


def diagflat(v: Any, k: int = 0) -> Array:
    return diag(as_array(v).ravel(), k)


def _leaves(blocks: Any, depth: int = 0) -> list[tuple[Any, int]]:
    if type(blocks) is tuple:
        raise TypeError("blocks are arranged in lists, not in tuples")
    if type(blocks) is not list:
        return [(blocks, depth)]
    if not blocks:
        raise ValueError("a list of blocks cannot be empty")
    return [leaf for each in blocks for leaf in _leaves(each, depth + 1)]


def block(arrays: Any) -> Any:
    """The innermost lists are joined along the last axis, the next along the one before, and so on."""
    leaves, depths = zip(*_leaves(arrays), strict=True)
    if len(set(depths)) > 1:
        raise ValueError("every block lies equally deep in the lists")
    pieces = as_arrays(leaves)
    rank, remaining = max(depths[0], *[piece.ndim for piece in pieces]), iter(pieces)

    def joined(blocks: Any, axis: int) -> Any:
        if not axis:
            return array(next(remaining), ndmin=rank)
        return concat([joined(each, axis + 1) for each in blocks], axis)

    return joined(arrays, -depths[0])


def _typical(item: Any) -> Any:
    """What stands for it in promotion. Of a slice only the kind counts, as of the numbers in it."""
    if isinstance(item, slice):
        return 0 if np.r_[item].dtype.kind in "iu" else 0.0
    return item if type(item) in PYTHON_NUMBERS or hasattr(item, "dtype") else as_array(item)


class _Joiner:
    """Indexed by arrays, numbers and slices, it joins them: end to end, or else as columns."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, str) for item in items):
            return fall_back(f"{self._name} with a directive", getattr(np, self._name).__getitem__, [key], {})
        device = gpu_of(engine_for(*items))
        dtype = result_type(*map(_typical, items))
        pieces = [asarray(np.r_[x] if isinstance(x, slice) else x, dtype, device=device) for x in items]
        if self._name == "r_":
            return concat([piece if piece.ndim else piece.reshape(1) for piece in pieces])
        return concat([piece if piece.ndim > 1 else piece.reshape(piece.size, 1) for piece in pieces], -1)


r_, c_ = _Joiner("r_"), _Joiner("c_")
