"""Differences, slopes, integrals and interpolation of samples."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._array import Array
from ._assembling import concat
from ._elementwise import where
from ._operands import as_array, as_arrays, require_castable
from ._promotion import stored_type
from ._scans import cumsum
from ._shaping import moveaxis
from ._sorting import argsort, searchsorted
from ._statistics import diff
from ._universal import isnan
from ._windows import axes_from, axis_from

__all__ = ["ediff1d", "gradient", "interp", "trapezoid", "trapz", "unwrap"]


def _cut(x: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return x[(*[slice(None)] * axis, slice(start, stop))]


def _inexact(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    """The differences of the flattened array, between those numbers."""
    pieces = [each.ravel() for each in as_arrays([e for e in (to_begin, ary, to_end) if e is not None])]
    x = pieces[middle := to_begin is not None]
    for piece in pieces:
        require_castable(stored_type(piece.dtype), stored_type(x.dtype))
    pieces[middle] = x[1:] - x[:-1]
    return concat(pieces, dtype=x.dtype)


def _slopes(f: Any, spacing: Any, edge_order: int) -> Any:
    """Along the last axis. Each is that of the parabola through three neighbours, or of a line at an edge."""
    if f.shape[-1] <= edge_order:
        raise ValueError(f"a gradient needs at least {edge_order + 1} elements along each of its axes")
    result = f.copy()
    if np.ndim(spacing):
        if np.shape(spacing) != f.shape[-1:]:
            raise ValueError(f"coordinates of shape {np.shape(spacing)} do not fit {f.shape[-1]} samples")
        coordinates = as_arrays([spacing, f])[0]
        steps = diff(coordinates.astype(np.int64) if coordinates.dtype.kind in "iu" else coordinates)
        steps = steps.astype(f.real.dtype)
        chords, before, after = diff(f) / steps, steps[:-1], steps[1:]
        result[..., 1:-1] = (chords[..., :-1] * after + chords[..., 1:] * before) / (before + after)
        shares = [steps[a] / (steps[a] + steps[b]) for a, b in ((0, 1), (-1, -2)) if edge_order == 2]
    else:
        chords, shares = diff(f) / spacing, [0.5, 0.5]
        result[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2.0 * spacing)
    for edge, inner in (0, 1), (-1, -2):
        slope = chords[..., edge]
        result[..., edge] = slope if edge_order == 1 else slope + (slope - chords[..., inner]) * shares[edge]
    return result


def gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """The slopes along each axis, by central differences. A spacing is a step, or the samples' places."""
    f = _inexact(as_arrays([f, *spacings])[0])
    axes = tuple(range(f.ndim)) if axis is None else axes_from(axis, f.ndim)
    if not spacings or (len(spacings) == 1 and not np.ndim(spacings[0])):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"a gradient along {len(axes)} axes cannot take {len(spacings)} spacings")
    if edge_order not in (1, 2):
        raise ValueError(f"`edge_order` is 1 or 2, not {edge_order!r}")
    slopes = [
        moveaxis(_slopes(moveaxis(f, own, -1), spacing, edge_order), -1, own).copy()
        for own, spacing in zip(axes, spacings, strict=True)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    """The integral along an axis, by the trapezoidal rule."""
    y, *places = as_arrays([y] if x is None else [y, x])
    own = axis_from(axis, y.ndim)
    if places and places[0].ndim == 1:
        dx = diff(places[0]).reshape(-1, *[1] * (y.ndim - 1 - own))
    elif places:
        dx = diff(places[0], axis=axis)
    return (dx * (_cut(y, own, 1, None) + _cut(y, own, None, -1)) / 2.0).sum(axis)


trapz = trapezoid


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    """The broken line through the points `(xp, fp)`, at `x`. Of float32 arrays it is float32."""
    dtypes = [each.dtype for each in (x, xp, fp) if hasattr(each, "dtype")]
    x, places, values = as_arrays([x, xp, fp])
    dtypes = dtypes or [x.dtype, places.dtype, values.dtype]
    if places.ndim != 1 or places.shape != values.shape or not places.size:
        raise ValueError(f"`xp` and `fp` are lines of the same length, not {places.shape} and {values.shape}")
    if "c" in (x.dtype.kind, places.dtype.kind):
        raise TypeError("the places of an interpolation are real numbers")
    values = values.astype(np.result_type(np.complex64 if values.dtype.kind == "c" else np.float32, *dtypes))
    x, places = x.astype(values.real.dtype), places.astype(values.real.dtype)
    if period is not None:
        if not (period := abs(float(period))):
            raise ValueError("a period cannot be zero")
        x, order, left, right = x % period, argsort(places % period), None, None
        places, values = (places % period)[order], values[order]
        places = concat([places[-1:] - period, places, places[:1] + period])
        values = concat([values[-1:], values, values[:1]])
    last = len(places) - 1
    low = (searchsorted(places, x, "right") - 1).clip(0, last)
    high = (low + 1).clip(0, last)
    x0, x1, y0, y1 = places[low], places[high], values[low], values[high]
    slope = (y1 - y0) / (x1 - x0)
    # Beside an infinite value, the line from one end is NaN where that from the other is not.
    result = where(isnan(forwards := slope * (x - x0) + y0), slope * (x - x1) + y1, forwards)
    result = where((x == x0) | ((y0 == y1) & ~isnan(x)), y0, result)
    result = where(x < places[0], values[0] if left is None else left, result)
    return where(x > places[-1], values[-1] if right is None else right, result).astype(values.dtype)


def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Any:
    """With whole periods added, so that no step between neighbours is more than half of one."""
    p = as_array(p)
    steps = diff(p, axis=axis)
    is_whole = (steps + period).dtype.kind in "iu"
    half = period // 2 if is_whole else period / 2
    short = (steps + half) % period - half
    if not (is_whole and period % 2):
        short = where((short == -half) & (steps > 0), half, short)
    jumps = where(abs(steps) < (period / 2 if discont is None else discont), 0, short - steps)
    result = p.astype(short.dtype)
    _cut(result, axis_from(axis, p.ndim), 1, None)[...] += cumsum(jumps, axis)
    return result
