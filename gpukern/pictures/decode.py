"""Pictures as a kernel reads them."""

from __future__ import annotations

import sys

import numpy as np

from ..form import Array
from .canvas import Canvas


def is_picture(value: object) -> bool:
    """Whether this is a picture in ordinary memory."""
    pillow = sys.modules.get("PIL.Image")
    return isinstance(value, Canvas) or (pillow is not None and isinstance(value, pillow.Image))


def colours_of(picture: object, name: str) -> Array:
    """A `(height, width, 4)` float32 array of RGBA from 0 to 1."""
    pixels = np.asarray(picture if isinstance(picture, Canvas) else picture.convert("RGBA"))  # type: ignore[attr-defined]
    colours: Array = pixels / np.float32(255)
    return colours
