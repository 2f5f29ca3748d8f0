"""The elements that are being computed together, and operations on the values that they hold.

A value is a NumPy scalar if it is equal for all of them. Otherwise it is an array with as many axes as
`Lanes.shape`, of length 1 along those on which it does not depend. No value is changed once made.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_SMALLEST_BITWISE_CHOICE = 2048
_LARGEST_PATCH = 1 / 16


@dataclass(slots=True)
class Lanes:
    """Lanes that are not `live` compute like the rest, but fail no check and store nothing. One is live."""

    shape: tuple[int, ...]
    live: Any  # a boolean value, or None for all
    places: Any  # each lane's flat position in its chunk; None while the lanes are the whole chunk
    rehearse: Callable[[int, int], None]  # see `control.loop`

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def among_live(self, mask: Any) -> Any:
        return mask if self.live is None else mask & self.live

    def count(self, mask: Any) -> int:
        return int(np.count_nonzero(mask)) * (self.size // int(mask.size))

    def flat(self, value: Any) -> Any:
        """One item for each lane, in a row."""
        return (value if value.shape == self.shape else np.broadcast_to(value, self.shape)).ravel()

    def where(self, mask: Any) -> Any:
        """The flat positions of the lanes in `mask`, or of all if it is None."""
        return np.arange(self.size) if mask is None else self.flat(mask).nonzero()[0]

    def masked(self, live: Any) -> Lanes:
        return Lanes(self.shape, live, self.places, self.rehearse)

    def only(self, positions: Any) -> Lanes:
        """Just these lanes, in a row. Their values have to be `pick`ed."""
        places = positions if self.places is None else self.places.take(positions)
        return Lanes(positions.shape, None, places, self.rehearse)

    def pick(self, value: Any, positions: Any) -> Any:
        """What some of the lanes hold of a value, of a table, or of the tuple of argument arrays."""
        if isinstance(value, np.ndarray):
            return self.flat(value).take(positions) if value.ndim else value
        return value if isinstance(value, (np.generic, tuple)) else value.pick(positions)


def sole_axis(value: Any) -> int:
    """The one axis along which an array varies, or -1 if there are several."""
    return int(value.shape.index(value.size)) if value.size in value.shape else -1


def choose(condition: Any, a: Any, b: Any) -> Any:
    if not condition.ndim:
        return a if condition else b
    if a.dtype == np.bool_:
        return either(both(condition, a), both(~condition, b))
    size = max(condition.size, a.size, b.size)
    if size < _SMALLEST_BITWISE_CHOICE:
        return np.where(condition, a, b)
    if size > condition.size and sole_axis(condition) >= 0:  # often a test for an edge
        share = np.count_nonzero(condition) / condition.size
        if min(share, 1 - share) < _LARGEST_PATCH:
            return _patch(b, a, condition) if share < 0.5 else _patch(a, b, ~condition)
    # `np.where` branches on each element, which is several times slower when the condition is irregular.
    bits = f"i{a.itemsize}"
    other = b.view(bits)
    return ((a.view(bits) ^ other) * condition.astype(bits) ^ other).view(a.dtype)


def _patch(usual: Any, rare: Any, mask: Any) -> Any:
    """`usual`, but `rare` in the few rows or columns that `mask` marks."""
    shape = np.broadcast(usual, rare, mask).shape
    result = np.empty(shape, usual.dtype)
    result[...] = usual
    region = (*[slice(None)] * sole_axis(mask), mask.ravel().nonzero()[0])
    result[region] = np.broadcast_to(rare, shape)[region]
    return result


def both(a: Any, b: Any) -> Any:
    if not a.ndim:
        return b if a else a
    return a & b if b.ndim else a if b else b


def either(a: Any, b: Any) -> Any:
    if not a.ndim:
        return a if a else b
    return a | b if b.ndim else b if b else a
