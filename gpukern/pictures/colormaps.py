"""Colours for a 2-D array of numbers."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.form import Array
from ..core.levels import to_bytes
from ..errors import ArgumentError, KernelValueError

DEFAULT = "dusk"
# Evenly spaced stops. In the first five, lightness rises in nearly equal steps.
_MAPS = {
    "gray": "#000000 #ffffff",
    "grey": "#000000 #ffffff",
    "dusk": "#0b0a2a #2b2670 #6a3492 #ad458c #df6a70 #f7a465 #fbeba0",
    "fire": "#000000 #4e0a0c #951b0c #d2460a #f4881a #fcc75e #ffffff",
    "ice": "#000000 #0f2148 #17478c #2277b8 #4aa8d2 #9fd6e8 #ffffff",
    "balance": "#1c3f94 #4f7bc4 #a1bbe2 #f6f6f6 #e8a996 #c85c48 #8c1620",
    "wheel": "#d9655f #b08a1e #4fa557 #12a2b0 #658be2 #ba6dbd #d9655f",
}


class Colouring:
    """A colour map and a range. An end that is None is that of each array's finite numbers."""

    def __init__(self, cmap: Any, vmin: Any, vmax: Any, deep: bool = False) -> None:
        self._low, self._high = _end(vmin, "vmin"), _end(vmax, "vmax")
        if self._low is not None and self._high is not None and self._low >= self._high:
            raise KernelValueError(
                f"`vmin` must be less than `vmax`, but they are {vmin} and {vmax}.\n"
                'Hint: to reverse a colour map, end its name with "_r".'
            )
        cmap = "gray" if cmap is None else cmap
        self._table = _named(cmap, deep) if isinstance(cmap, str) else _table(cmap, deep)

    @classmethod
    def asked_for(cls, cmap: Any, vmin: Any, vmax: Any, deep: bool = False) -> Colouring | None:
        return None if cmap is None and vmin is None and vmax is None else cls(cmap, vmin, vmax, deep)

    def fit(self, arrays: Iterable[Array]) -> None:
        """Fix the open ends, so that a number has one colour in all of these."""
        if self._low is None or self._high is None:
            self._low, self._high = self._range([end for array in arrays for end in _extremes(array)])

    def _range(self, ends: list[Any]) -> tuple[Any, Any]:
        low, high = self._low, self._high
        if low is None:
            low = min(ends, default=0)
            if high is not None and low >= high:  # all is at the top or beyond it
                low = math.nextafter(high, -math.inf)
        return low, max([low, *ends]) if high is None else high

    def __call__(self, values: Array) -> Array:
        """RGBA, in bytes unless it is deep. NaN is transparent."""
        low, high = self._range(_extremes(values) if self._low is None or self._high is None else [])
        count = len(self._table) - 1
        places = _fractions(values, low, high)
        with np.errstate(over="ignore"):
            places *= count
        np.clip(places, 0, count - 1, out=places)
        places[np.isnan(places)] = count
        return self._table.take(places.astype(np.intp), axis=0)


def _end(value: Any, name: str) -> Any:
    if value is None:
        return None
    number = np.asarray(value).item() if getattr(value, "shape", None) == () else value
    if not isinstance(number, numbers.Real):
        raise ArgumentError(f"`{name}` is a number, not {value!r}")
    if not math.isfinite(number):
        raise KernelValueError(f"`{name}` must be finite, not {number}")
    return number if isinstance(number, int) else float(number)


def _extremes(values: Array) -> list[Any]:
    ends = [values.min(), values.max()] if values.size else []
    if not np.isfinite(ends).all():
        return _extremes(values[np.isfinite(values)])
    return [float(end) if values.dtype.kind == "f" else int(end) for end in ends]


def _fractions(values: Array, low: Any, high: Any) -> Array:
    """Where each value lies, with `low` at 0 and `high` at 1. If those are equal, so is a value at 0."""
    if values.dtype.kind in "iu" and values.itemsize == 8 and isinstance(low, int) and abs(low) > 2**52:
        limits = np.iinfo(values.dtype.name)
        start = min(max(low, limits.min), limits.max)  # float64 would round neighbours together
        above = np.maximum(values, values.dtype.type(start)) - values.dtype.type(start)
        values, low, high = above.astype(np.uint64), low - start, high - start
    places = values.astype(np.float64)
    if math.isinf(high - low):
        places, low, high = places / 2, low / 2, high / 2
    with np.errstate(over="ignore"):
        places -= float(low)
        places /= float(high - low) or 1.0
    return places


@lru_cache(16)
def _named(name: str, deep: bool) -> Array:
    if stops := _MAPS.get(name.removesuffix("_r")):
        return _table(stops.split()[:: -1 if name.endswith("_r") else 1], deep)
    own = f"gpukern's own are {', '.join(name for name in _MAPS if name != 'grey')}"
    try:
        from matplotlib import colormaps  # type: ignore[import-not-found, unused-ignore]
    except ImportError:
        raise KernelValueError(
            f"there is no colour map {name!r} without matplotlib; {own}.\n"
            'Hint: for its maps, install the extra `colormaps` (in a clone, pip install ".[colormaps]").'
        ) from None
    if name not in colormaps:
        raise KernelValueError(f"there is no colour map {name!r}; {own}, and the rest matplotlib's")
    return _table(colormaps[name], deep)


def _table(cmap: Any, deep: bool) -> Array:
    """The colours of equal parts of the range, and then that of NaN."""
    count = 65536 if deep else 256
    if callable(cmap):
        steps = getattr(cmap, "N", None)  # matplotlib's have so many
        colours = _rgba(cmap(np.linspace(0, 1, count) if steps is None else (np.arange(steps) + 0.5) / steps))
    elif isinstance(cmap, list | tuple | np.ndarray) and len(cmap) > 1:
        stops = np.concatenate([_rgba([_parsed(stop)]) for stop in cmap])
        places = np.linspace(0, len(stops) - 1, count)
        colours = np.stack([np.interp(places, np.arange(len(stops)), channel) for channel in stops.T], 1)
    else:
        raise ArgumentError(f"`cmap` is a name, a list of two or more colours, or a function, not {cmap!r}")
    table = np.concatenate([colours, np.zeros((1, 4))]).astype(np.float32)
    return table if deep else to_bytes(table)


def _parsed(colour: Any) -> Any:
    from PIL import ImageColor

    try:
        return np.divide(ImageColor.getcolor(colour, "RGBA"), 255) if isinstance(colour, str) else colour
    except ValueError:
        raise KernelValueError(f'`cmap` holds {colour!r}, which is no colour like "teal" or "#0aa"') from None


def _rgba(colours: Any) -> Array:
    rows = np.asarray(colours)
    if (
        rows.dtype.kind not in "fiu"
        or rows.shape[1:] not in ((3,), (4,))
        or not ((rows >= 0) & (rows <= 1)).all()
    ):
        raise KernelValueError("each colour of `cmap` must be three or four numbers from 0 to 1")
    return np.concatenate([rows, np.ones((len(rows), 4 - rows.shape[1]))], 1)
