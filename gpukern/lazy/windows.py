"""Strided views of an array, and where their elements lie along its axes."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from ..core.form import Array, Shape

# A start or a step up to this is compiled in, since neighbours can then share loads. So are the indexes along
# short axes, such as a coordinate's, while they make at most `_MOST_COMPONENTS` programs. Any other is given
# with each call, as are all those of a single element.
LARGEST_LITERAL = 4
_MOST_COMPONENTS = 16


class Window(NamedTuple):
    """As NumPy describes a view, of an array in C order. Strides and the offset count elements."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0


def strides_of(shape: Shape) -> tuple[int, ...]:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def whole(shape: Shape) -> Window:
    return Window(shape, strides_of(shape))


class Track(NamedTuple):
    """A view's index along one axis of its base: `start`, plus a step for each of some of its own axes."""

    start: int | None  # None if it is an operand
    steps: tuple[tuple[int, int], ...]  # the view's axis, and the step
    carries: bool  # it runs past the end, and on into the axis before


class Placement(NamedTuple):
    """A window, without the numbers that a loop over rows would change on each pass."""

    shape: Shape
    base: Shape
    tracks: tuple[Track, ...]

    @property
    def strides(self) -> tuple[int, ...]:
        strides = [0] * len(self.shape)
        for track, stride in zip(self.tracks, strides_of(self.base), strict=True):
            for axis, step in track.steps:
                strides[axis] += step * stride
        return tuple(strides)


def place(window: Window, base: Shape) -> tuple[Placement, list[int]]:
    """The placement of a window that is not empty, and the starts that it leaves out."""
    tracks, starts = [], []
    rests, offset, low, high = list(window.strides), window.offset, 0, 0
    per_axis = []
    for length, stride in zip(base, strides_of(base), strict=True):
        steps = []
        for axis, rest in enumerate(rests):
            if length > 1 and window.shape[axis] > 1 and (step := abs(rest) // stride):
                steps.append((axis, step := step if rest > 0 else -step))
                rests[axis] -= step * stride
        start, offset = divmod(offset, stride)
        per_axis.append((length, start, tuple(steps)))
    room = _MOST_COMPONENTS if prod(window.shape) > 1 else 1
    for length, start, moves in reversed(per_axis):
        spans = [step * (window.shape[axis] - 1) for axis, step in moves]
        low += start + sum(span for span in spans if span < 0)
        high += start + sum(span for span in spans if span > 0)
        is_literal = start <= LARGEST_LITERAL if moves else length <= room
        room //= length if is_literal and not moves else 1
        tracks.append(Track(start if is_literal else None, moves, low < 0 or high >= length))
        starts += [] if is_literal else [start]
        low, high = low // length, high // length
    return Placement(window.shape, base, tuple(reversed(tracks))), starts[::-1]


def strided(values: Array, shape: Shape, strides: tuple[int, ...], offset: int) -> Array:
    """A view of a C-contiguous array."""
    size = values.itemsize
    return np.ndarray(shape, values.dtype, values, offset * size, [stride * size for stride in strides])
