"""Showing pictures live."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.settings import whole_number
from ..errors import ArgumentError
from .decode import pixels_of
from .screen import Screen
from .timing import as_fps

_LONGEST_SLEEP = 0.05  # seconds; a slow animation must still close at once


@dataclass(frozen=True, slots=True)
class Frame:
    """What `show` tells its `draw` function."""

    number: int = 0
    """Counts from 0."""
    time: float = 0.0
    """Seconds since the first frame appeared."""
    mouse: tuple[int, int] = (0, 0)
    """The `(x, y)` of the picture's pixel nearest to the pointer; row 0 is the top."""
    pressed: bool = False
    """Whether the left button is down, or was clicked since the last frame."""
    keys: frozenset[str] = frozenset()
    """The keys that are down, or were struck since the last frame: "a", "space", "left" and so on."""


def show(
    draw: Callable[[Frame], Any],
    *,
    frames: int | None = None,
    fps: float = 60,
    scale: int = 1,
    title: str = "gpukern",
) -> None:
    """Open a window and show what `draw(frame)` returns, again and again, until it is closed.

    draw    takes a `Frame`; returns a graphical kernel's result, a Pillow image or a uint8 array
    frames  stop after this many
    fps     the most frames a second
    scale   the window opens this many times as large as the first picture

    It needs the extra `window`. Escape closes the window too.
    """
    if not callable(draw):
        raise ArgumentError(
            f"show takes a function that draws each frame, not {type(draw).__name__}.\n"
            "Hint: for a still picture, use show(lambda frame: picture)."
        )
    numbers = itertools.count() if frames is None else range(whole_number(frames, "frames", 1))
    period, scale = 1 / as_fps(fps), whole_number(scale, "scale", 1)
    with contextlib.closing(Screen(str(title), scale)) as screen:
        start = due = 0.0
        for number in numbers:
            elapsed = time.perf_counter() - start if number else 0.0
            frame = Frame(number, elapsed, *screen.take_input())
            screen.present(pixels_of(draw(frame), f"what `draw` returned for frame {number}"))
            if number == 0:  # not before: the first frame compiles the kernels
                start = due = time.perf_counter()
            due = max(due + period, time.perf_counter())  # a late frame is not made up for
            while screen.poll() and (wait := due - time.perf_counter()) > 0:
                time.sleep(min(wait, _LONGEST_SLEEP))
            if screen.closed:
                return
