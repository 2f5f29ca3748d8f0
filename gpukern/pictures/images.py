"""Saving any picture or array, and going between the two."""

from __future__ import annotations

import os
from typing import Any

from ..core.form import Array
from ..core.levels import as_colours
from .canvas import Canvas
from .colormaps import DEFAULT, Colouring
from .decode import content_of
from .destination import as_path
from .rasters import raster_of, with_channels
from .stills import save_still


def save_image(
    picture: Any,
    path: str | os.PathLike[str],
    *,
    cmap: Any = None,
    vmin: Any = None,
    vmax: Any = None,
    like: Any = None,
    profile: str | bytes | None = None,
    depth: int | None = None,
    **options: Any,
) -> None:
    """Write a picture or an array in the format that the extension of `path` names.

    picture           a graphical kernel's result, a Pillow image, or an array of grey, RGB or RGBA: floats
                      from 0 to 1, uint8 or uint16
    cmap, vmin, vmax  colour a 2-D array of any numbers, as `colorize` does
    like              the photo that an array was made from, whose colour profile and depth the file gets
    profile           what the numbers mean: "srgb", "linear" or the bytes of an ICC profile
    depth             8, 16 or 32 bits a sample; by default what the picture has, if the format holds it
    options           go to Pillow: `quality=80`

    If saving fails, a file that was at `path` stays as it was.
    """
    options.update(cmap=cmap, vmin=vmin, vmax=vmax, like=like, profile=profile, depth=depth)
    save_still(content_of(picture, "`picture`"), as_path(path), options)


def colorize(values: Any, cmap: Any = DEFAULT, vmin: Any = None, vmax: Any = None) -> Canvas:
    """A picture of a 2-D array of numbers, with row 0 at the top. NaN is transparent.

    cmap        "dusk", "fire", "ice", "gray", "balance" or "wheel", with "_r" for the reverse; one of
                matplotlib's, or its name; or a list of colours
    vmin, vmax  the numbers at the ends of the map; by default the least and the greatest that are finite
    """
    colouring = Colouring(cmap, vmin, vmax)
    return Canvas(raster_of(content_of(values, "`values`"), "`values`", colouring).values)


def image_to_array(picture: Any) -> Array:
    """The colours that a kernel reads from any picture: a new `(height, width, 4)` float32 array."""
    values = with_channels(raster_of(content_of(picture, "`picture`"), "`picture`", None).values, 4)
    return values.copy() if values.dtype.kind == "f" else as_colours(values)
