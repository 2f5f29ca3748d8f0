"""Whatever can be shown or saved, in one form."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..core.form import Array
from ..core.origin import ORDINARY, Origin
from ..core.sites import warn
from ..errors import ArgumentError, KernelWarning
from . import profiles
from .colormaps import Colouring


class Raster(NamedTuple):
    values: Array
    """`(height, width, 1 to 4)`, in uint8 or uint16 levels or float32 colours. It may be the user's own."""
    origin: Origin = ORDINARY
    source: str = "picture"
    """"array" for a plain array, "map" for one that was coloured, "canvas" for colours that were rounded
    to bytes, "cut" for a Pillow image that has lost bits of its file's, and otherwise "picture"."""

    def pixels(self) -> Array:
        """As RGBA bytes in sRGB, for what can hold no more."""
        return profiles.converted(with_channels(self.values, 4), self.origin.profile, None, deep=False)


def with_channels(values: Array, least: int) -> Array:
    """Grey becomes RGB, and if `least` is 4, what has no alpha becomes opaque."""
    count = values.shape[2]
    if count >= least:
        return values
    white = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype.name).max
    wide = np.full((*values.shape[:2], 4 if count == 2 else least), white, values.dtype)
    wide[..., :3] = values[..., : 3 if count == 3 else 1]
    if count == 2:
        wide[..., 3] = values[..., 1]
    return wide


def is_array(value: object) -> bool:
    """NumPy's, gpukern's, or any other library's."""
    return hasattr(type(value), "__array__") and hasattr(value, "shape")


def raster_of(content: Any, what: str, colouring: Colouring | None) -> Raster:
    """`content` is a Raster or an array."""
    if colouring is not None:
        raster = Raster(colouring(numbers_of(content, what)), ORDINARY, "map")
    elif isinstance(content, Raster):
        raster = content
    else:
        raster = Raster(_samples(_array(content, what), what), ORDINARY, "array")
    if not raster.values.size:
        raise ArgumentError(f"{what} has no pixels: it is {raster.values.shape[1]}x{raster.values.shape[0]}")
    return raster


def numbers_of(content: Any, what: str) -> Array:
    """The 2-D array that a colour map is to be given."""
    if isinstance(content, Raster) and content.values.shape[2] == 1:  # a grey Pillow image
        return content.values[..., 0]
    if isinstance(content, Raster):
        raise ArgumentError(
            f"{what} is a picture, which has colours already; `cmap`, `vmin` and `vmax` are for a 2-D array "
            "of numbers.\nHint: image_to_array(picture)[..., 0] is its first channel."
        )
    array = _array(content, what)
    if array.ndim < 2 or array.shape[2:] not in ((), (1,)):
        raise ArgumentError(f"{what} has shape {array.shape}, but a colour map is for a 2-D array of numbers")
    return array.reshape(array.shape[:2])


def _array(value: Any, what: str) -> Array:
    if not is_array(value):
        raise ArgumentError(
            f"{what} is {'None' if value is None else f'of type {type(value).__name__}'}, not a picture."
            "\nHint: give the result of a graphical kernel, a Pillow image or an array."
        )
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        hint = ".\nHint: take its abs(), or its real part." * (array.dtype.kind == "c")
        raise ArgumentError(f"{what} is an array of {array.dtype}, not of real numbers{hint}")
    if isinstance(value, np.ndarray) and np.any(mask := getattr(value, "mask", False)):
        if array.dtype.kind != "f":
            array = array.astype(np.float64)
        array = np.where(mask, np.nan, array)
    return array


def _samples(array: Array, what: str) -> Array:
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ArgumentError(
            f"{what} is a {array.shape} {array.dtype} array, not a picture.\nHint: a picture's shape is "
            "(height, width), (height, width, 3) or (height, width, 4)."
        )
    samples, kind = np.atleast_3d(array), array.dtype.kind
    if kind == "f":
        with np.errstate(over="ignore"):
            colours = samples.astype(np.float32, copy=False)
        if array.itemsize > 4 and np.isfinite(samples[np.isinf(colours)]).any():
            raise ArgumentError(f"{what} holds a number too large for float32.\nHint: {_advice(samples)}")
        return colours
    if kind == "b":
        samples = samples * np.uint8(255)
    if kind == "u" and array.itemsize <= 2:
        return samples.astype(array.dtype.newbyteorder("="), copy=False)
    if samples.size and not 0 <= (low := samples.min()) <= samples.max() <= 255:
        raise ArgumentError(
            f"{what} is an array of {array.dtype} from {low} to {samples.max()}, which are not levels from 0 "
            f"to 255.\nHint: {_advice(samples)}"
        )
    return samples.astype(np.uint8)


def _advice(samples: Array) -> str:
    if samples.shape[2] == 1:
        return 'to spread any numbers over a range of colours, give a colour map: cmap="gray" or cmap="dusk".'
    return "floats run from 0 to 1, so divide levels by 255; 16-bit levels must be uint16."


def warn_if_clamped(raster: Raster, what: str) -> None:
    """A few overshoots are usual, but an array of which much lies far outside 0 to 1 is in another unit."""
    values = raster.values
    if raster.source == "array" and values.dtype.kind == "f":
        some = values[:: len(values) // 61 + 1, :: values.shape[1] // 61 + 1, :3]
        if ((some < -0.25) | (some > 1.5)).mean() > 0.1:
            warn(
                f"{what} has many floats far outside 0 to 1, which are clamped.\nHint: {_advice(values)}",
                KernelWarning,
            )
