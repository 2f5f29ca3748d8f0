"""Pictures of every Pillow mode, as RGBA."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.form import Array, fill_from_strips
from ..core.levels import as_colours
from ..core.origin import Origin
from ..errors import ArgumentError
from . import profiles
from .canvas import Canvas, Picture, content_in
from .errors import PictureError
from .origins import FILE_DEPTH, origin_of_image, profile_in

if TYPE_CHECKING:
    from PIL import Image

_WHITE_16 = 65535
_STRIP = 2**17  # pixels


def is_picture(value: object) -> bool:
    """Whether this is a picture in ordinary memory."""
    pillow = sys.modules.get("PIL.Image")
    return isinstance(value, Canvas) or (pillow is not None and isinstance(value, pillow.Image))


def colours_of(picture: Any, name: str) -> Array:
    """A Canvas or Pillow image as a `(height, width, 4)` float32 array of RGBA from 0 to 1."""
    return as_colours(levels_of(picture, name))


def levels_of(picture: Any, name: str) -> Array:
    """As `colours_of`, but in uint8 or uint16 if those hold the colours exactly."""
    content: Any = content_in(picture) if isinstance(picture, Canvas) else None
    return np.ascontiguousarray(_rgba(picture, f"`{name}`") if content is None else content.values)


def origin_of(picture: Any) -> Origin:
    """Of a Canvas or a Pillow image."""
    if isinstance(picture, Canvas):
        return Origin(picture.icc_profile, picture.bit_depth)
    from .deep import depth_of  # here, to keep Pillow out of start-up

    return origin_of_image(picture, depth_of(picture))


def content_of(picture: Any, what: str) -> Any:
    """A Raster of any kind of picture, and anything else as it is."""
    from .rasters import Raster

    if isinstance(picture, Picture):
        return content_in(picture)
    if not is_picture(picture):
        return picture
    values, origin = _rgba(picture, what), origin_of(picture)
    if not picture.has_transparency_data:
        values = values[..., : 1 if picture.mode in ("1", "L") or _is_deep(picture) else 3]
    return Raster(values, origin, "cut" if origin.depth == 8 < picture.info.get(FILE_DEPTH, 8) else "picture")


def strips_of(picture: Any, name: str) -> Iterator[Array] | None:
    """`levels_of` a few rows at a time, if it is a large Pillow image of bytes."""
    if isinstance(picture, Canvas) or picture.width * picture.height <= _STRIP:
        return None
    _load(picture, f"`{name}`")
    return None if _is_deep(picture) or hasattr(picture, "exact_colours") else _strips(picture, f"`{name}`")


def _load(image: Image.Image, what: str) -> None:
    try:
        image.load()  # `Image.open` reads only the header
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        raise PictureError(f"{what} is a picture that cannot be read: {error}") from error


def _is_deep(image: Image.Image) -> bool:
    return image.mode == "F" or image.mode.startswith("I")


def _rgba(image: Image.Image, what: str) -> Array:
    """uint8; or for the modes that a byte cannot hold, uint16 or else float32 from 0 to 1."""
    _load(image, what)
    if not image.width or not image.height:
        return np.zeros((image.height, image.width, 4), np.uint8)
    if hasattr(image, "exact_colours") and (exact := image.exact_colours()) is not None:
        return exact  # type: ignore[no-any-return]
    if _is_deep(image):
        return _deep_grey(image, what)
    if image.width * image.height <= _STRIP:
        return _as_rgba(image, what)
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    fill_from_strips(pixels, _strips(image, what))
    return pixels


def _strips(image: Image.Image, what: str) -> Iterator[Array]:
    """On its way to NumPy, Pillow would make three copies of the whole."""
    (width, height), rows = image.size, max(_STRIP // image.width, 1)
    for top in range(0, height, rows):
        yield _as_rgba(image.crop((0, top, width, min(top + rows, height))), what)


def _as_rgba(image: Image.Image, what: str) -> Array:
    if image.mode == "CMYK" and (profile := profile_in(image, profiles.CMYK)):
        colours = profiles.from_inks(np.asarray(image), profile)
        return np.dstack([colours, np.full(colours.shape[:2], 255, np.uint8)])
    try:
        if image.mode in ("La", "LAB"):  # Pillow has no direct conversion of La, and may make LAB transparent
            image = image.convert("LA" if image.mode == "La" else "RGB")
        return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
    except (ValueError, ImportError) as error:
        raise ArgumentError(
            f"{what} is a picture of mode {image.mode}, which this Pillow cannot convert to RGBA: {error}"
        ) from error


def _deep_grey(image: Image.Image, what: str) -> Array:
    """Pillow's own conversion clips these to 255, where it should scale them."""
    levels = np.asarray(image)
    if image.mode == "F":
        colours = np.ones((*levels.shape, 4), np.float32)
        colours[..., :3] = levels[..., None]
        return colours
    low, high = int(levels.min()), int(levels.max())
    if low < 0 or high > _WHITE_16:
        raise ArgumentError(
            f"{what} is a picture with levels from {low} to {high}, outside the 0 to {_WHITE_16} of "
            "16-bit grey.\nHint: pass np.asarray(image), and scale the integers in the kernel."
        )
    pixels = np.full((*levels.shape, 4), _WHITE_16, np.uint16)
    pixels[..., :3] = levels[..., None]
    if (key := image.info.get("transparency")) is not None:
        pixels[levels == key, 3] = 0
    return pixels
