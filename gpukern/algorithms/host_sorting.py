"""Stable sorts by NumPy, for a back end whose arrays are in its memory.

NumPy's unstable sort is many times as fast as its stable one, so that is used, and the order of equal
numbers is then put right.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from gpukern_transpiler.types import INT_MAX

from ..core.form import Array
from .sharing import LEAST_SHARE, by_lines, side_by_side

_SHORTEST_PACKED = 512  # a line's length


def with_numpy(axis: int, descending: bool, indices: bool, threads: int, values: Array, out: Array) -> None:
    values, out = values.swapaxes(axis, -1), out.swapaxes(axis, -1)
    for_a_line = threads if out.size == out.shape[-1] else 1
    by_lines(partial(_lines, descending, indices, for_a_line), out.ndim - 1, threads, values, out)


def _lines(descending: bool, indices: bool, threads: int, values: Array, out: Array) -> None:
    if indices and descending:
        np.subtract(out.shape[-1] - 1, _stable_order(values[..., ::-1], threads)[..., ::-1], out=out)
    elif indices:
        out[...] = _stable_order(values, threads)
    elif descending:
        _sort_into(values[..., ::-1], ascending := np.empty(out.shape, out.dtype), threads)
        out[...] = ascending[..., ::-1]
    else:
        _sort_into(values, out, threads)


def _sort_into(values: Array, out: Array, threads: int) -> None:
    out[...] = values
    if out.dtype.kind in "bc":
        out.sort(kind="stable")
        return
    _sort(out, threads)
    if out.dtype.kind != "f":
        return
    # Only zeros are equal and yet can be told apart.
    if out.ndim == 1:
        start, stop = out.searchsorted(out.dtype.type(0)), out.searchsorted(out.dtype.type(0), "right")
        if start < stop:
            out[start:stop] = values[values == 0]
    elif (zeros := out == 0).any():
        out[zeros] = values[values == 0]


def _sort(lines: Array, threads: int) -> None:
    """In place. Threads share one long line by splitting it around an element in its final place."""
    if threads < 2 or lines.size < 4 * LEAST_SHARE or not lines.flags.c_contiguous:
        lines.sort()
        return
    line, few = lines.reshape(-1), threads // 2
    middle = line.size * few // threads
    line.partition(middle)
    side_by_side(_sort, [(line[:middle], few), (line[middle + 1 :], threads - few)])


def _stable_order(values: Array, threads: int) -> Array:
    """Along the last axis. A 32-bit key and its index make one int64, which the faster sort can take."""
    length = values.shape[-1]
    if values.itemsize != 4 or length < _SHORTEST_PACKED:
        return np.argsort(values, kind="stable")
    keys = values.view(np.int32)
    if values.dtype.kind == "f":
        signs = keys >> 31
        keys = ((keys & INT_MAX) ^ signs) - signs
        keys[np.isnan(values)] = INT_MAX
    elif values.dtype.kind == "u":
        keys = keys ^ np.int32(~INT_MAX)
    packed = keys.astype(np.int64, order="C")
    packed <<= 32
    packed |= np.arange(length, dtype=np.int32)
    _sort(packed, threads)
    return packed.astype(np.int32)
