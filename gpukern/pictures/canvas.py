"""A picture on the host, and what every picture can do."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.alias import Alias
from ..core.form import Array
from ..core.levels import as_colours
from ..core.readable import Readable
from ..errors import ArgumentError
from .destination import as_path
from .stills import save_still

if TYPE_CHECKING:
    from PIL import Image


def to_bytes(colours: Array) -> Array:
    """Colours from 0 to 1, clamped and rounded; NaN becomes 0. It overwrites `colours`.

    They may also be the integer levels of a picture.
    """
    if colours.dtype == np.uint8:
        return colours
    colours = as_colours(colours)
    np.fmin(np.fmax(colours, 0, out=colours), 1, out=colours)
    colours *= 255
    pixels: Array = np.rint(colours, out=colours).astype(np.uint8)
    return pixels


class Picture(Readable):
    __slots__ = ()
    getPixels = Alias("get_pixels")

    def _pixels(self) -> Array:
        raise NotImplementedError

    def get_pixels(self, flip: bool = False) -> Array:
        """A new `(height, width, 4)` uint8 array. Row 0 is the top, or with `flip` the bottom."""
        pixels = self._pixels()
        return pixels[::-1].copy() if flip else pixels

    def to_image(self) -> Image.Image:
        """An RGBA Pillow image."""
        from PIL import Image  # here, to keep it out of start-up

        return Image.fromarray(self._pixels())

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write the picture in the format that the extension names. `options` go to Pillow: `quality=80`.

        A format with no alpha, such as JPEG, gets the picture laid over white. If saving fails, a file that
        was at `path` stays as it was.
        """
        save_still(self._pixels(), as_path(path), options)

    def _repr_png_(self) -> bytes | None:
        image, file = self.to_image(), io.BytesIO()
        if 0 in image.size:
            return None
        image.save(file, "PNG", compress_level=3)
        return file.getvalue()


class Canvas(Picture):
    """What a graphical kernel drew: a snapshot in ordinary memory."""

    __slots__ = ("_values",)

    def __init__(self, pixels: Array) -> None:
        """Wrap a `(height, width, 4)` uint8 array, without copying it."""
        if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[2:] != (4,):
            raise ArgumentError("a Canvas holds a uint8 array of shape (height, width, 4)")
        self._values = pixels

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    def _pixels(self) -> Array:
        return self._values.copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Canvas never changes, so its pixels cannot be had without a copy")
        return self._values.astype(np.uint8 if dtype is None else dtype)

    def __getitem__(self, index: Any) -> Any:
        """Index `np.asarray(self)`: `canvas[y, x]` is a pixel's four bytes."""
        return self._values[index].copy()

    def __repr__(self) -> str:
        return f"<Canvas {self.shape[1]}x{self.shape[0]}>"
