"""Frame rates and the lengths of frames."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import Any

from ..errors import ArgumentError, KernelValueError

UNTIMED = 0.1  # seconds; what browsers give a frame that states no length
_SLOWEST = 0.01


def as_fps(fps: Any) -> float:
    if isinstance(fps, bool) or not isinstance(fps, numbers.Real):
        raise ArgumentError(f"`fps` is a number of frames a second, not {fps!r}")
    if not _SLOWEST <= float(fps) < math.inf:
        raise KernelValueError(f"`fps` must be finite and at least {_SLOWEST}, not {fps}")
    return float(fps)


def as_durations(durations: Any) -> list[float]:
    if isinstance(durations, str) or not isinstance(durations, Iterable):
        raise ArgumentError(f"`durations` is a list of seconds, one for each frame, not {durations!r}")
    seconds = list(durations)
    for length in seconds:
        if not isinstance(length, numbers.Real) or not 0 <= float(length) <= 600:
            raise KernelValueError(
                f"each of `durations` is a number of seconds from 0 to 600, not {length!r}"
            )
    return list(map(float, seconds))


class Clock:
    """Gives frames whole ticks. Their starts and ends are rounded, so no drift builds up."""

    def __init__(self, tick: Any, fastest: float) -> None:
        """`tick` is in milliseconds."""
        self._tick, self._now = tick, 0
        self._least = max(math.floor(1000 / (fastest * tick)), 1)

    def until(self, seconds: float) -> int:
        """The ticks of a frame that ends then. One that would be too short borrows from the next."""
        ticks = max(math.floor(seconds * 1000 / self._tick + 0.5 + 1e-9) - self._now, self._least)
        self._now += ticks
        return ticks
