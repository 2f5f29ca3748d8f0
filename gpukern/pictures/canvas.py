"""A picture on the host, and what every picture can do."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ..aliases import PictureAliases
from ..form import Array

if TYPE_CHECKING:
    from PIL import Image


def to_bytes(colours: Array) -> Array:
    """Colours from 0 to 1, clamped and rounded; NaN becomes 0. It overwrites `colours`."""
    np.fmin(np.fmax(colours, 0, out=colours), 1, out=colours)
    colours *= 255
    pixels: Array = np.rint(colours, out=colours).astype(np.uint8)
    return pixels


class Picture(PictureAliases):
    __slots__ = ()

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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture in the format that the file's extension names."""
        self.to_image().save(path)

    def _repr_png_(self) -> bytes | None:
        file = io.BytesIO()
        self.to_image().save(file, "PNG")
        return file.getvalue()


class Canvas(Picture):
    """What a graphical kernel drew: a snapshot in ordinary memory."""

    __slots__ = ("_values",)

    def __init__(self, pixels: Array) -> None:
        self._values = pixels

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    def _pixels(self) -> Array:
        return self._values.copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self._values.astype(dtype or np.uint8)

    def __repr__(self) -> str:
        return f"<Canvas {self.shape[1]}x{self.shape[0]}>"
