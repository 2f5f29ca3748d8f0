"""The pictures that an animation or a window plays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..core.form import Array
from ..errors import ArgumentError
from .colormaps import Colouring
from .decode import content_of, is_picture
from .origins import latest_photo
from .rasters import is_array, numbers_of, raster_of, warn_if_clamped


def is_one_picture(value: Any) -> bool:
    """Iterating over one would give its rows, and each might pass for a narrow grey frame."""
    return is_picture(value) or (
        is_array(value) and (len(value.shape) == 2 or value.shape[2:] in ((3,), (4,)))
    )


def each_picture(frames: Any) -> Iterator[Any]:
    if is_one_picture(frames):
        raise ArgumentError("`frames` is one picture, not a sequence of them; put it in a list")
    if isinstance(frames, str) or not (isinstance(frames, Iterable) or hasattr(frames, "__getitem__")):
        raise ArgumentError(f"`frames` is a list or a generator of pictures, not {type(frames).__name__}")
    pictures: Iterator[Any] = iter(frames)
    return pictures


def fit_to_all(colouring: Colouring | None, frames: Any) -> None:
    """Give the frames one range, if they can be read twice."""
    if colouring is not None and (isinstance(frames, list | tuple) or is_array(frames)):
        named = ((frame, f"frame {number}") for number, frame in enumerate(frames))
        colouring.fit(numbers_of(content_of(frame, what), what) for frame, what in named)


def pixels_of(picture: Any, what: str, colouring: Colouring | None) -> Array:
    """Anything that can be shown, as `(height, width, 4)` bytes in sRGB. They may be the picture's own."""
    raster = raster_of(content_of(picture, what), what, colouring)
    warn_if_clamped(raster, "this picture")
    if raster.source == "array":
        latest_photo.check_played(raster.values.shape[:2])
    return raster.pixels()
