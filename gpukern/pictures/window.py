"""Showing pictures live."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.settings import whole_number
from ..errors import ArgumentError, KernelValueError
from .colormaps import Colouring
from .live.controls import as_controls, values_of
from .live.screen import Screen
from .sequences import fit_to_all, is_one_picture, pixels_of
from .timing import as_fps

_LONGEST_SLEEP = 0.02  # seconds; the controls of a slow animation must still follow the pointer


@dataclass(frozen=True)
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
    struck: frozenset[str] = frozenset()
    """The keys that went down since the last frame. A key that is held is here only once."""
    buttons: frozenset[str] = frozenset()
    """As `keys`, for the mouse's "left", "middle", "right", "back" and "forward"."""
    clicked: frozenset[str] = frozenset()
    """As `struck`, for the mouse."""
    wheel: float = 0.0
    """The notches that the wheel has turned since the last frame; up is positive."""
    wheel_x: float = 0.0
    """The same for scrolling sideways; right is positive."""
    dt: float = 0.0
    """Seconds since the last frame."""
    controls: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The value of each slider and toggle, by its name. It may be given the controls themselves."""
    stopped: bool = field(default=False, init=False, compare=False)
    """Whether `stop` has been called."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "controls", values_of(self.controls))

    def __setstate__(self, state: dict[str, Any] | list[Any]) -> None:
        """An older release's pickle holds a list of the first fields."""
        vars(self).update(state if isinstance(state, dict) else vars(Frame(*state)))

    def stop(self) -> None:
        """End the loop once `draw` returns, which then need not give a picture."""
        object.__setattr__(self, "stopped", True)


def show(
    draw: Callable[[Frame], Any] | Any,
    *,
    controls: Mapping[str, Any] | None = None,
    frames: int | None = None,
    fps: float | None = None,
    scale: int = 1,
    title: str = "gpukern",
    cmap: Any = None,
    vmin: Any = None,
    vmax: Any = None,
) -> None:
    """Open a window and show what `draw(frame)` returns, again and again, until it is closed.

    draw              takes a `Frame`; returns a graphical kernel's result, a Pillow image or an array. It
                      may also be one such picture, or a sequence of them, which is played once
    controls          `Slider`s and `Toggle`s by name, whose values are in `frame.controls`
    frames            stop after this many
    fps               the most frames a second: 60, unless `draw` is what `load_frames` gave
    scale             the window opens this many times as large as the first picture
    cmap, vmin, vmax  colour 2-D arrays of numbers, as `colorize` does

    It needs the extra `window`. Escape closes the window too, and so does `frame.stop()`.
    """
    numbers = itertools.count() if frames is None else range(whole_number(frames, "frames", 1))
    periods: Iterator[float] = itertools.repeat(1 / as_fps(60 if fps is None else fps))
    if fps is None:
        periods = itertools.chain(getattr(draw, "durations", ()), periods)
    scale, panel = whole_number(scale, "scale", 1), as_controls({} if controls is None else controls)
    pixels_for = _source(draw, Colouring.asked_for(cmap, vmin, vmax))
    with contextlib.closing(Screen(str(title), scale, panel)) as screen:
        start = due = before = 0.0
        for number, period in zip(numbers, periods, strict=False):
            elapsed = time.perf_counter() - start if number else 0.0
            frame = Frame(number, elapsed, dt=elapsed - before, controls=panel, **screen.take_input())
            if (pixels := pixels_for(frame)) is None:
                return
            screen.present(pixels)
            if number == 0:  # not before: the first frame compiles the kernels
                start = due = time.perf_counter()
            before, due = elapsed, max(due + period, time.perf_counter())  # a late frame is not made up for
            while screen.poll() and (wait := due - time.perf_counter()) > 0:
                time.sleep(min(wait, _LONGEST_SLEEP))
            if screen.closed:
                return


def _source(draw: Any, colouring: Colouring | None) -> Callable[[Frame], Any]:
    """A function that gives each frame's pixels, and None at the end."""

    def drawn(frame: Frame) -> Any:
        picture = draw(frame)
        what = f"what `draw` returned for frame {frame.number}"
        return None if frame.stopped else pixels_of(picture, what, colouring)

    def played(frame: Frame) -> Any:
        for picture in pictures:
            return pixels_of(picture, f"frame {frame.number}", colouring)
        if frame.number == 0:
            raise KernelValueError("there is nothing to show; if it is a generator, it may have been used up")
        return None

    if callable(draw):
        return drawn
    if is_one_picture(draw) or len(getattr(draw, "shape", (0,) * 3)) < 2:
        still = pixels_of(draw, "the picture", colouring)
        return lambda frame: still
    if isinstance(draw, str | bytes) or not isinstance(draw, Iterable):
        raise ArgumentError(
            "show takes a function that draws each frame, a picture or a sequence of pictures, not "
            f"{type(draw).__name__}.\n"
            "Hint: for a file, use show(load_image(path)) or show(load_frames(path))."
        )
    fit_to_all(colouring, draw)
    pictures = iter(draw)
    return played
