"""Saving a sequence of pictures as an animation."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..core.form import Array
from ..core.settings import whole_number
from ..errors import ArgumentError, KernelValueError
from .canvas import Picture
from .decode import is_picture, pixels_of
from .destination import as_path, replacing, writing
from .gif import GifWriter
from .progress import progress_bar
from .timing import as_fps, duration
from .webp import WebPWriter

_WRITERS: dict[str, type[GifWriter | WebPWriter]] = {".gif": GifWriter, ".webp": WebPWriter}


def save_animation(
    frames: Iterable[Any],
    path: str | os.PathLike[str],
    fps: float = 25,
    *,
    loop: bool = True,
    quality: int | None = None,
    progress: bool = True,
) -> None:
    """Write pictures of one size as a GIF or WebP file, as the extension of `path` says.

    frames    graphical kernels' results, Pillow images or uint8 arrays. Each is written before the next is
              asked for, so a generator needs the memory of one frame, and may yield a mutable kernel's result
    loop      play for ever, not once
    quality   for WebP, from 0 to 100; without it WebP is lossless. GIF ignores it
    progress  show a bar, if stderr is a terminal

    If anything fails, a file that was at `path` stays as it was.
    """
    path, fps = as_path(path), as_fps(fps)
    kind = _format(path, fps)
    if quality is not None:
        quality = whole_number(quality, "quality", 0, 100)
    pictures = _pictures(frames)
    bar = progress_bar(os.path.basename(path), operator.length_hint(frames), progress)
    writer: GifWriter | WebPWriter | None = None
    with replacing(path) as file, bar as advance:
        for number, pixels in enumerate(_read(pictures)):
            with writing(path):  # not around the loop: what the user's generator raises is theirs
                if writer is None:
                    height, width = pixels.shape[:2]
                    if max(height, width) > kind.longest_side:
                        raise ValueError(f"{kind.name} allows {kind.longest_side} pixels a side at most")
                    if kind is GifWriter:
                        writer = GifWriter(file, width, height, loop)
                    else:
                        writer = WebPWriter(file, width, height, loop, quality)
                writer.add(pixels, duration(number, fps, kind.tick))
            advance()
        if writer is None:
            raise KernelValueError("`frames` is empty; if it is a generator, it may have been used up")
        with writing(path):
            writer.finish()


def _format(path: str, fps: float) -> type[GifWriter | WebPWriter]:
    kind = _WRITERS.get(os.path.splitext(path)[1].lower())
    if kind is None:
        raise KernelValueError(f"cannot save {path!r}: an animation's name ends with .gif or .webp")
    if fps > kind.fastest:
        other = f", or save a .webp, which goes up to {WebPWriter.fastest}" if kind is GifWriter else ""
        raise KernelValueError(
            f"browsers play a {kind.name} of more than {kind.fastest} frames a second far too slowly, "
            f"so fps={fps:g} cannot work.\nHint: lower `fps`{other}."
        )
    return kind


def _pictures(frames: Any) -> Iterator[Any]:
    # Iterating over one picture would give its rows, and each would pass for a narrow grey frame.
    is_array = isinstance(frames, Picture | np.ndarray)
    if is_picture(frames) or (is_array and frames.shape[2:] in ((3,), (4,))):
        raise ArgumentError("`frames` is one picture, not a sequence of them; put it in a list")
    if isinstance(frames, str) or not (isinstance(frames, Iterable) or hasattr(frames, "__getitem__")):
        raise ArgumentError(f"`frames` is a list or a generator of pictures, not {type(frames).__name__}")
    pictures: Iterator[Any] = iter(frames)
    return pictures


def _read(pictures: Iterator[Any]) -> Iterator[Array]:
    number, first = 0, ""
    for picture in pictures:  # `enumerate` would hold on to the picture
        pixels = pixels_of(picture, f"frame {number}")
        del picture  # so that the next frame can have its storage
        size = f"{pixels.shape[1]}x{pixels.shape[0]}"
        if size != (first := first or size):
            raise ArgumentError(f"the frames differ in size: frame 0 is {first}, frame {number} is {size}")
        yield pixels
        number += 1  # noqa: SIM113
