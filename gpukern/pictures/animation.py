"""Saving a sequence of pictures as an animation or a video."""

from __future__ import annotations

import contextlib
import itertools
import operator
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeAlias

from ..core.form import Array
from ..core.settings import whole_number
from ..errors import ArgumentError, KernelValueError
from .colormaps import Colouring
from .destination import as_path, replacing, writing
from .gif import GifWriter
from .libraries import library
from .progress import progress_bar
from .sequences import each_picture, fit_to_all, pixels_of
from .timing import Clock, as_durations, as_fps
from .video.writing import CONTAINERS, VideoWriter
from .webp import WebPWriter

_Writer: TypeAlias = GifWriter | WebPWriter | VideoWriter
_WRITERS: dict[str, type[_Writer]] = {".gif": GifWriter, ".webp": WebPWriter}
_WRITERS |= dict.fromkeys(CONTAINERS, VideoWriter)


def save_animation(
    frames: Iterable[Any],
    path: str | os.PathLike[str],
    fps: float | None = None,
    *,
    durations: Iterable[float] | None = None,
    loop: bool = True,
    quality: int | None = None,
    cmap: Any = None,
    vmin: Any = None,
    vmax: Any = None,
    progress: bool = True,
) -> None:
    """Write pictures of one size as GIF, WebP or, with the extra `video`, MP4, as the extension says.

    frames            graphical kernels' results, Pillow images or arrays. Each is written before the next is
                      asked for, so a generator needs the memory of one frame, and may yield a mutable
                      kernel's result
    fps               frames a second: 25, unless `frames` is what `load_frames` gave
    durations         each frame's own seconds, in place of `fps`
    loop              play for ever, not once. Videos ignore it
    quality           from 0 to 100; without it WebP is lossless, and a video has 85. GIF ignores it
    cmap, vmin, vmax  colour 2-D arrays of numbers, as `colorize` does
    progress          show a bar, if stderr is a terminal

    If anything fails, a file that was at `path` stays as it was.
    """
    path = as_path(path)
    fps, seconds = _pace(frames, fps, durations)
    kind = _format(path, fps)
    if quality is not None:
        quality = whole_number(quality, "quality", 0, 100)
    pictures, colouring = each_picture(frames), Colouring.asked_for(cmap, vmin, vmax)
    fit_to_all(colouring, frames)
    ends = (n / fps for n in itertools.count(1)) if seconds is None else itertools.accumulate(seconds)
    bar = progress_bar(os.path.basename(path), operator.length_hint(frames), progress)
    writer: _Writer | None = None
    with replacing(path) as file, bar as advance, contextlib.ExitStack() as stack:
        for pixels in _read(pictures, colouring):
            if (end := next(ends, None)) is None:
                raise KernelValueError(f"there are more frames than the {len(seconds or ())} `durations`")
            with writing(path):  # not around the loop: what the user's generator raises is theirs
                if writer is None:
                    steady = fps if seconds is None or max(seconds) == min(seconds) else None
                    writer = _start(kind, file, path, pixels, steady, loop, quality, stack)
                    clock = Clock(writer.tick, writer.fastest)
                writer.add(pixels, clock.until(end))
            advance()
        if writer is None:
            raise KernelValueError("`frames` is empty; if it is a generator, it may have been used up")
        if seconds is not None and next(ends, None) is not None:
            raise KernelValueError(f"there are fewer frames than the {len(seconds)} `durations`")
        with writing(path):
            writer.finish()


def _pace(frames: Any, fps: Any, durations: Any) -> tuple[float, list[float] | None]:
    """The frames a second on average, and the frames' own seconds if those are given."""
    if fps is not None and durations is not None:
        raise ArgumentError("give `fps` or `durations`, not both")
    if fps is None and durations is None:
        durations = getattr(frames, "durations", None)
    if durations is None:
        return as_fps(25 if fps is None else fps), None
    if not any(seconds := as_durations(durations)):
        raise KernelValueError("`durations` gives no frame any time")
    return round(len(seconds) / sum(seconds), 9), seconds


def _format(path: str, fps: float) -> type[_Writer]:
    kind = _WRITERS.get(os.path.splitext(path)[1].lower())
    if kind is None:
        raise KernelValueError(
            f"cannot save {path!r}: an animation's name ends with .gif or .webp, and a video's with "
            f"one of {', '.join(CONTAINERS)}"
        )
    if kind is VideoWriter:
        library("av", f"writing the video {path!r}")
        if fps > kind.fastest:
            raise KernelValueError(f"a video has at most {kind.fastest} frames a second, not {fps:g}")
    elif fps > kind.fastest:
        other = f", or save a .webp, which goes up to {WebPWriter.fastest}" if kind is GifWriter else ""
        raise KernelValueError(
            f"browsers play a {kind.name} of more than {kind.fastest} frames a second far too slowly, "
            f"so fps={fps:g} cannot work.\nHint: lower `fps`{other}."
        )
    return kind


def _start(
    kind: type[_Writer],
    file: IO[bytes],
    path: str,
    first: Array,
    fps: float | None,
    loop: bool,
    quality: int | None,
    stack: contextlib.ExitStack,
) -> _Writer:
    height, width = first.shape[:2]
    if max(height, width) > kind.longest_side:
        raise ValueError(f"{kind.name} allows {kind.longest_side} pixels a side at most")
    if kind is GifWriter:
        return GifWriter(file, width, height, loop)
    if kind is WebPWriter:
        return WebPWriter(file, width, height, loop, quality)
    video = VideoWriter(file, os.path.splitext(path)[1].lower(), (width, height), fps, quality)
    return stack.enter_context(contextlib.closing(video))


def _read(pictures: Iterator[Any], colouring: Colouring | None) -> Iterator[Array]:
    number, first = 0, ""
    for picture in pictures:  # `enumerate` would hold on to the picture
        pixels = pixels_of(picture, f"frame {number}", colouring)
        del picture  # so that the next frame can have its storage
        size = f"{pixels.shape[1]}x{pixels.shape[0]}"
        if size != (first := first or size):
            raise ArgumentError(f"the frames differ in size: frame 0 is {first}, frame {number} is {size}")
        yield pixels
        number += 1  # noqa: SIM113
