"""Reads of an argument's elements: as slices where the indices allow it, else as a gather."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .lanes import Lanes, sole_axis

_MOST_RUNS = 6  # of consecutive indices, to be copied as slices: enough for clamped and wrapped edges
_MOST_SURPLUS = 4  # how much larger than the result a region may be that is taken from axis by axis
_SMALLEST_SLICED = 1024  # lanes; for fewer, finding the slices takes longer than a gather


def load(lanes: Lanes, array: Any, indices: Sequence[Any], ramps: Sequence[bool]) -> Any:
    """`array[indices]`, or any value outside it. A ramp is a coordinate plus a constant."""
    for index in indices:
        if index.ndim:
            break
    else:
        try:
            return array[indices]
        except IndexError:
            return array.dtype.type(0)
    if not array.size:
        return array.dtype.type(0)
    if lanes.places is None and lanes.size >= _SMALLEST_SLICED:
        axes = [sole_axis(index) for index in indices if index.ndim]
        if -1 not in axes and len(set(axes)) == len(axes):
            block = _by_axis(array, indices, ramps)
            if block is not None:
                return _arrange(block, axes, len(lanes.shape))
    return _gather(array, indices)


def parts(array: Any) -> Any:
    """A complex array as floats, with one more axis for the two parts."""
    return array[..., None].view(array.real.dtype)


def _gather(array: Any, indices: Sequence[Any]) -> Any:
    offset, flat, stride = 0, None, 1
    for index, length in zip(reversed(indices), reversed(array.shape), strict=True):
        if index.ndim:
            term = index.astype(np.intp)
            if stride != 1:
                term *= stride
            flat = term if flat is None else flat + term
        else:
            offset += min(max(int(index), 0), length - 1) * stride
        stride *= length
    return array.ravel()[offset:].take(flat, mode="clip")


def _by_axis(array: Any, indices: Sequence[Any], ramps: Sequence[bool]) -> Any:
    """The outer product of indices that each follow one axis of the lanes; None if a gather is quicker."""
    region: list[int | slice] = []
    picks: list[Any] = []  # for each axis of the region: None for all of it, else the items wanted
    for index, ramp, length in zip(indices, ramps, array.shape, strict=True):
        if not index.ndim:
            region.append(min(max(int(index), 0), length - 1))
        elif ramp and 0 <= (start := index.item(0)) <= length - index.size:
            region.append(slice(start, start + index.size))
            picks.append(None)
        else:
            row = index.ravel()
            low, high = int(np.minimum.reduce(row)), int(np.maximum.reduce(row))
            if low < 0 or high >= length:
                row = np.minimum(np.maximum(row, np.int32(0)), np.int32(length - 1))
                low, high = min(max(low, 0), length - 1), min(max(high, 0), length - 1)
            region.append(slice(low, high + 1))
            picks.append(row - np.int32(low) if low else row)
    block = array[tuple(region)]
    reach = math.prod(
        n if pick is None else max(n, pick.size) for n, pick in zip(block.shape, picks, strict=True)
    )
    if reach > _MOST_SURPLUS * math.prod([index.size for index in indices]):
        return None
    for axis, pick in enumerate(picks):
        if pick is not None:
            block = _take(block, pick, axis)
    return block


def _take(block: Any, pick: Any, axis: int) -> Any:
    jumps = pick[1:] - pick[:-1] != 1
    runs = np.count_nonzero(jumps) + 1
    if runs > _MOST_RUNS:
        return block.take(pick, axis, mode="clip")
    if runs == 1:
        return block
    before = (slice(None),) * axis
    source = block.view(f"u{block.itemsize}")
    result = np.empty((*block.shape[:axis], pick.size, *block.shape[axis + 1 :]), source.dtype)
    for start, stop in pairwise([0, *(jumps.nonzero()[0] + 1).tolist(), pick.size]):
        piece = source[(*before, slice(pick.item(start), pick.item(stop - 1) + 1))]
        # Not a plain copy: on AMD's Zen, `memmove` of rows that are nearly aligned alike is 7 times slower.
        np.bitwise_or(piece, 0, out=result[(*before, slice(start, stop))])
    return result.view(block.dtype)


def _arrange(block: Any, axes: list[int], rank: int) -> Any:
    """Lay each axis of `block` along its axis of the lanes."""
    if axes != sorted(axes):
        block = block.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    if block.strides[-1] != block.itemsize:
        block = block.copy()  # arithmetic on strided data is several times slower
    if len(axes) == rank:
        return block
    return block[tuple([slice(None) if axis in axes else None for axis in range(rank)])]
