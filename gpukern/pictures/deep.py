"""A Pillow image with more to its colours than Pillow's bytes can hold."""

from __future__ import annotations

import os
import zlib
from typing import Any

import numpy as np
from PIL import Image

from ..core.form import Array
from ..core.levels import as_levels, to_bytes
from ..core.sites import warn
from ..errors import KernelWarning
from .origins import FILE_DEPTH
from .rasters import with_channels


class DeepImage(Image.Image):
    """Pillow sees bytes; a kernel reads the exact colours, until the image is changed.

    They are not kept in `info`, which Pillow would hand on to a cropped or mirrored image.
    """

    _colours: Array  # uint16 levels, or float32 if those cannot hold them
    _fingerprint: tuple[Any, ...]

    @classmethod
    def of(cls, image: Image.Image, colours: Array, depth: int) -> DeepImage:
        deep = cls()
        vars(deep).update(vars(image))
        deep.info = {**image.info, FILE_DEPTH: depth}
        deep._colours, deep._fingerprint = as_levels(colours), _fingerprint(image)
        return deep

    def is_exact(self) -> bool:
        return _fingerprint(self) == self._fingerprint

    def exact_colours(self) -> Array | None:
        return self._colours.copy() if self.is_exact() else None

    def copy(self) -> Image.Image:
        image, colours = super().copy(), self.exact_colours()
        return image if colours is None else self.of(image, colours, depth_of(self))

    __copy__ = copy

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        """Pillow's own, which writes the bytes."""
        is_path = isinstance(fp, str | os.PathLike)
        if is_path and os.fsdecode(fp).lower().endswith((".png", ".tif", ".tiff")) and depth_of(self) > 8:
            warn(
                f"Pillow saves only 8 of this picture's {depth_of(self)} bits.\n"
                "Hint: gpukern.save_image(picture, path) keeps them.",
                KernelWarning,
            )
        super().save(fp, format, **params)

    def __eq__(self, other: object) -> bool:
        """Pillow's own test also compares the classes, and all of `info`."""
        return _plain(self) == (_plain(other) if isinstance(other, Image.Image) else other)

    def __getstate__(self) -> list[Any]:
        return [super().__getstate__(), self._colours, self._fingerprint]

    def __setstate__(self, state: list[Any]) -> None:
        image, self._colours, self._fingerprint = state
        super().__setstate__(image)


def _plain(image: Image.Image) -> Image.Image:
    plain = Image.Image.copy(image)
    plain.info.pop(FILE_DEPTH, None)
    return plain


def _fingerprint(image: Image.Image) -> tuple[Any, ...]:
    return image.mode, image.size, image.info.get("transparency"), zlib.crc32(image.tobytes())


def deep_image(samples: Array, depth: int) -> Image.Image:
    """Of `(height, width, 1 to 4)` uint16 levels or float32 colours."""
    if samples.shape[2] == 1:
        return Image.fromarray(samples[..., 0])
    is_levels = samples.dtype == np.uint16
    pixels = (samples >> 8).astype(np.uint8) if is_levels else to_bytes(samples, overwrite=False)
    return DeepImage.of(Image.fromarray(pixels), with_channels(samples, 4), depth)


def depth_of(image: Image.Image) -> int:
    """The bits that a sample has now."""
    if isinstance(image, DeepImage) and image.is_exact():
        return int(image.info.get(FILE_DEPTH, 16))
    return 32 if image.mode == "F" else 16 if image.mode.startswith("I") else 8
