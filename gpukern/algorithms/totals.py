"""Sums and running totals in NumPy that are as accurate as a device's, whatever the element type."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..core.form import Array
from ..core.levels import as_colours

_LOW_WORD = 2**32 - 1
_BLOCK = 2**16  # numbers


def total(values: Array, axes: tuple[int, ...]) -> Array:
    """In 64 bits. Raises OverflowError if a total of integers does not fit."""
    if values.dtype.kind == "c":
        return by_parts(lambda part: total(part, axes), values)
    if values.dtype == np.float64 and values.size:
        return _float64_total(values, axes)
    return _exactly(lambda items, dtype: items.sum(axes, dtype), values, _count(values, axes))


def running_totals(values: Array, axis: int) -> Array:
    """As `total`."""
    if values.dtype.kind == "c":
        return by_parts(lambda part: running_totals(part, axis), values)
    if values.dtype == np.float64:
        return _float64_running_totals(values, axis)
    return _exactly(lambda items, dtype: items.cumsum(axis, dtype), values, values.shape[axis])


def mean(values: Array, axes: tuple[int, ...]) -> Array:
    """Of at least one element. It is in float64 unless they are float32."""
    if values.dtype.kind == "c":
        return by_parts(lambda part: mean(part, axes), values)
    count = _count(values, axes)
    if values.dtype == np.float32:
        return np.asarray(total(values, axes).astype(np.float32) / np.float32(count))
    if _may_overflow(values, count):
        high, low = _in_halves(lambda items, dtype: items.sum(axes, dtype), values)
        return np.asarray((high * 2.0**32 + low) / count)
    return np.asarray(total(values, axes) / count)


def of_colours(name: str, levels: Array, axes: tuple[int, ...]) -> Array:
    """The sum or the mean of a picture that is stored as integers, with no copy of it in floats."""
    sums = _colour_total(levels, axes).astype(np.float32)
    if name == "mean":
        sums /= np.float32(_count(levels, axes))
    return sums


def by_parts(function: Callable[[Array], Array], values: Array) -> Array:
    return from_parts(function(values.real), function(values.imag))


def from_parts(real: Array, imag: Array) -> Array:
    """Not `real + 1j * imag`, in which an infinite part would make the other NaN."""
    result = np.empty(np.shape(real), np.complex128)
    result.real, result.imag = real, imag
    return result


def _count(values: Array, axes: tuple[int, ...]) -> int:
    return prod(values.shape[n] for n in axes)


def _may_overflow(values: Array, count: int) -> bool:
    if values.dtype.kind not in "iu" or values.itemsize < 8 or not values.size:
        return False
    return count * max(int(values.max()), -int(values.min())) >= 2**63


def _exactly(add: Callable[[Array, Any], Any], values: Array, count: int) -> Array:
    # These are what NumPy adds integers in on 64-bit Linux; for floats, what matches the device's two words.
    dtype = {"f": np.float64, "u": np.uint64}.get(values.dtype.kind, np.int64)
    if not _may_overflow(values, count):
        return np.asarray(add(values, dtype))
    high, low = _in_halves(add, values)
    if (high != high.astype(np.uint32 if dtype is np.uint64 else np.int32)).any():
        raise OverflowError
    return np.asarray(high << np.int64(32) | low).view(dtype)


def _in_halves(add: Callable[[Array, Any], Any], values: Array) -> tuple[Array, Array]:
    """Totals of 64-bit integers, as multiples of 2**32 and what is left over."""
    same = values.dtype.type
    high, low = add(values >> same(32), np.int64), add(values & same(_LOW_WORD), np.int64)
    return np.asarray(high + (low >> np.int64(32))), np.asarray(low & np.int64(_LOW_WORD))


def _blocks(values: Array, axes: tuple[int, ...]) -> Iterator[tuple[Array, tuple[slice, ...]]]:
    """Pieces that fit a processor's cache, each with its place among totals that keep their axes."""
    shape = values.shape
    axis = next(n for n in range(len(shape)) if prod(shape[n + 1 :]) <= _BLOCK)
    step = _BLOCK // prod(shape[axis + 1 :])
    for *outer, start in product(*map(range, shape[:axis]), range(0, shape[axis], step)):
        piece = (*[slice(n, n + 1) for n in outer], slice(start, start + step))
        yield values[piece], tuple([slice(None) if n in axes else part for n, part in enumerate(piece)])


def _zeros(values: Array, axes: tuple[int, ...]) -> Array:
    return np.zeros([1 if n in axes else length for n, length in enumerate(values.shape)])


def _colour_total(levels: Array, axes: tuple[int, ...]) -> Array:
    totals = _zeros(levels, axes)
    for block, place in _blocks(levels, axes):
        totals[place] += as_colours(block).sum(axes, np.float64, keepdims=True)
    return totals.squeeze(axes)


def _float64_total(values: Array, axes: tuple[int, ...]) -> Array:
    totals, rests = _zeros(values, axes), _zeros(values, axes)
    room = np.empty(min(values.size, _BLOCK))
    for block, place in _blocks(values, axes):
        before, added = totals[place], block
        if _count(block, axes) > 1:
            added, rest = _split_total(block, axes, room[: block.size].reshape(block.shape))
            rests[place] += rest
        after = before + added
        rests[place] += _lost(before, added, after)
        totals[place] = after
    result = np.asarray((totals + rests).squeeze(axes))
    finite = np.isfinite(result)
    return result if finite.all() else np.where(finite, result, values.sum(axes))


def _split_total(values: Array, axes: tuple[int, ...], room: Array) -> tuple[Array, Array]:
    """Each number is split into a multiple of a step so coarse that sums of those are exact, and a rest."""
    peak = np.maximum(values.max(axes, keepdims=True), -values.min(axes, keepdims=True))
    offset = np.ldexp(1.0, np.frexp(peak)[1] + (_count(values, axes).bit_length() + 1))
    part = np.add(values, offset, out=room)
    part -= offset
    coarse = part.sum(axes, keepdims=True)
    return coarse, np.subtract(values, part, out=part).sum(axes, keepdims=True)


def _lost(before: Array, added: Array, after: Array) -> Array:
    """What rounding took from `after = before + added`, by two-sum."""
    of_added = after - before
    lost: Array = before - (after - of_added)
    lost += np.subtract(added, of_added, out=of_added)
    return lost


def _float64_running_totals(values: Array, axis: int) -> Array:
    """NumPy adds them one at a time, so two-sum can find what each addition lost."""
    totals: Array = values.cumsum(axis)
    rounded = np.moveaxis(totals, axis, 0)
    before, after, added = rounded[:-1], rounded[1:], np.moveaxis(values, axis, 0)[1:]
    lost = _lost(before, added, after)
    np.add(after, lost.cumsum(0, out=lost), out=after, where=np.isfinite(lost))
    return totals
