"""Frame rates."""

from __future__ import annotations

import math
import numbers
from typing import Any

from ..errors import ArgumentError, KernelValueError

_SLOWEST = 0.01


def as_fps(fps: Any) -> float:
    if isinstance(fps, bool) or not isinstance(fps, numbers.Real):
        raise ArgumentError(f"`fps` is a number of frames a second, not {fps!r}")
    if not _SLOWEST <= float(fps) < math.inf:
        raise KernelValueError(f"`fps` must be finite and at least {_SLOWEST}, not {fps}")
    return float(fps)


def duration(number: int, fps: float, tick: int) -> int:
    """The milliseconds of one frame, in whole ticks. Its start and end are rounded, so no drift builds up."""
    start, end = (math.floor(edge * 1000 / (fps * tick) + 0.5) for edge in (number, number + 1))
    return (end - start) * tick
