"""Pictures of every Pillow mode, as RGBA."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.form import Array, fill_from_strips
from ..core.levels import as_colours
from ..errors import ArgumentError
from .canvas import Canvas, Picture, to_bytes
from .errors import PictureError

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
    return np.ascontiguousarray(
        picture._values if isinstance(picture, Canvas) else _rgba(picture, f"`{name}`")
    )


def pixels_of(picture: Any, what: str) -> Array:
    """Anything that can be shown, as a `(height, width, 4)` uint8 array."""
    if isinstance(picture, Picture):
        try:
            pixels = picture.get_pixels()
        except ArgumentError as error:
            raise ArgumentError(f"{what} cannot be shown: {error}") from None
    elif is_picture(picture):
        pixels = to_bytes(_rgba(picture, what))
    elif isinstance(picture, np.ndarray):
        pixels = _from_array(picture, what)
    else:
        raise ArgumentError(
            f"{what} is {'None' if picture is None else f'of type {type(picture).__name__}'}, not a picture."
            "\nHint: give the result of a graphical kernel, a Pillow image or a uint8 array."
        )
    if not pixels.size:
        raise ArgumentError(f"{what} has no pixels: it is {pixels.shape[1]}x{pixels.shape[0]}")
    return pixels


def _from_array(array: Array, what: str) -> Array:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ArgumentError(
            f"{what} is a {array.shape} {array.dtype} array, not a picture.\nHint: a picture is uint8, of "
            "shape (height, width), (height, width, 3) or (height, width, 4); a kernel with graphical=True "
            "draws one from any numbers."
        )
    channels = np.atleast_3d(array)
    pixels = np.full((*array.shape[:2], 4), 255, np.uint8)
    pixels[..., : max(channels.shape[2], 3)] = channels
    return pixels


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
