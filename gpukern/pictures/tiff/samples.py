"""What a TIFF's decoded samples mean, as a Pillow image."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from ...core.form import Array
from ...core.levels import to_bytes
from .. import profiles
from ..deep import DeepImage
from .layout import (
    CMYK,
    FLOAT,
    GREY,
    ICC_LAB,
    JPEG,
    LAB,
    PALETTE,
    PREMULTIPLIED,
    WHITE_IS_ZERO,
    YCBCR,
    Layout,
)


class OutOfRange(Exception):
    """The samples are numbers that no picture can hold. The text follows the file's description."""


def upright(samples: Array, orientation: int) -> Array:
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    return samples[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def as_image(samples: Array, layout: Layout) -> Image.Image:
    """`samples` has the shape `(height, width, samples)`."""
    grey = layout.space in (WHITE_IS_ZERO, GREY)
    if grey and layout.alpha is None:
        return _grey(samples[..., 0], layout)
    colours = np.ones((*samples.shape[:2], 4), np.float32)
    alpha: Any = 1
    if layout.alpha is not None:
        place, kind = layout.alpha
        colours[..., 3] = _fractions(samples[..., place], layout)
        if kind == PREMULTIPLIED:
            alpha = np.where(colours[..., 3:] == 0, 1, colours[..., 3:])
    colours[..., :3] = _rgb(samples[..., : layout.channels], alpha, layout)
    if layout.space == CMYK and layout.alpha is None:
        inks = _bytes(_fractions(samples[..., :4], layout), layout)
        image = Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes())
    else:
        mode = ("L" if grey else "RGB") + "A" * (layout.alpha is not None)
        image = Image.fromarray(_bytes(colours, layout)).convert(mode)
    if layout.bits <= 8 and np.array_equal(to_bytes(colours.copy()) / np.float32(255), colours):
        return image
    return DeepImage.of(image, colours, 32 if layout.format == FLOAT else 16 if layout.bits > 8 else 8)


def _bytes(fractions: Array, layout: Layout) -> Array:
    if layout.bits == 16 and layout.format != FLOAT:  # the high bytes, as Pillow gives them
        return np.asarray(np.rint(fractions * 65535) // 256, np.uint8)
    return to_bytes(fractions.copy())


def _white(layout: Layout) -> int:
    """Wider integers are on the scale of Pillow's mode I, which is saved in 32 bits."""
    return (1 << min(layout.bits, 16)) - 1


def _grey(levels: Array, layout: Layout) -> Image.Image:
    inverted = layout.space == WHITE_IS_ZERO
    if layout.format == FLOAT:
        fractions = _fractions(levels, layout)
        return Image.fromarray(1 - fractions if inverted else fractions)
    white, low, high = _white(layout), int(levels.min()), int(levels.max())
    if low < 0 or high > white:  # a kernel refuses these, but np.asarray gives them
        if inverted or low < -(2**31) or high >= 2**31:
            raise OutOfRange(f"whose levels run from {low} to {high}, outside the 0 to {white} of a picture")
        return Image.fromarray(levels.astype(np.int32))
    levels = levels.astype(np.uint32)
    if inverted:
        levels = white - levels
    dtype = np.uint8 if 255 % white == 0 else np.uint16
    return Image.fromarray(((levels * np.iinfo(dtype).max + white // 2) // white).astype(dtype))


def _fractions(samples: Array, layout: Layout) -> Array:
    if layout.format == FLOAT:
        with np.errstate(over="ignore"):
            fractions = samples.astype(np.float32)
        if np.isfinite(samples[np.isinf(fractions)]).any():
            raise OutOfRange("which holds a number too large for float32")
        return fractions
    white, low, high = _white(layout), int(samples.min()), int(samples.max())
    if low < 0 or high > white:
        raise OutOfRange(f"whose levels run from {low} to {high}, outside the 0 to {white} of a picture")
    return samples.astype(np.float32) / np.float32(white)


def _rgb(samples: Array, alpha: Any, layout: Layout) -> Any:
    """`alpha` is what the samples have been multiplied by."""
    if layout.space == PALETTE:
        palette = np.array(layout.values(320), np.float32).reshape(3, -1).T / 65535
        return palette[samples[..., 0].astype(int)]
    if layout.space in (LAB, ICC_LAB):
        return _from_lab(samples, layout)
    values = _fractions(samples, layout) / alpha
    if layout.format != FLOAT:
        values = np.minimum(values, 1)
    if layout.space == CMYK:
        profile = layout.tags.get(34675, b"")
        if profiles.space_of(profile) == profiles.CMYK and profiles.is_sound(profile):
            return profiles.from_inks(values, profile)
        return (1 - values[..., :3]) * (1 - values[..., 3:])
    if layout.space == YCBCR and layout.compression != JPEG:  # a JPEG's decoder has converted it
        return _from_ycbcr(values, layout)
    return 1 - values if layout.space == WHITE_IS_ZERO else values


def _from_lab(samples: Array, layout: Layout) -> Array:
    """In bytes, by Pillow, as any other Lab image is."""
    bands = (samples >> (layout.bits - 8)).astype(np.uint8)
    if layout.space == LAB:  # its a and b are signed
        bands[..., 1:] ^= 128
    image = Image.merge("LAB", [Image.fromarray(bands[..., n]) for n in range(3)])
    return np.asarray(image.convert("RGB"), np.float32) / 255


def _from_ycbcr(values: Array, layout: Layout) -> Array:
    white = _white(layout)
    middle = (white + 1) // 2
    red, green, blue = map(float, layout.values(529) or (0.299, 0.587, 0.114))
    low, high = np.array(layout.values(532, 0, white, middle, white, middle, white), float).reshape(3, 2).T
    chroma = (middle - 1) / white
    y, cb, cr = np.moveaxis((values * white - low) / (high - low) * (1, chroma, chroma), -1, 0)
    r, b = y + cr * (2 - 2 * red), y + cb * (2 - 2 * blue)
    rgb: Array = np.clip(np.stack([r, (y - red * r - blue * b) / green, b], -1), 0, 1)
    return rgb
