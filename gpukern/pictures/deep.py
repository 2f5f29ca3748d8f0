"""A Pillow image with more to its colours than Pillow's bytes can hold."""

from __future__ import annotations

import zlib
from typing import Any

from PIL import Image

from ..core.form import Array
from ..core.levels import as_levels


class DeepImage(Image.Image):
    """Pillow sees bytes; a kernel reads the exact colours, until the image is changed.

    They are not kept in `info`, which Pillow would hand on to a cropped or mirrored image.
    """

    _colours: Array  # uint16 levels, or float32 if those cannot hold them
    _fingerprint: tuple[Any, ...]

    @classmethod
    def of(cls, image: Image.Image, colours: Array) -> DeepImage:
        deep = cls()
        vars(deep).update(vars(image))
        deep._colours, deep._fingerprint = as_levels(colours), _fingerprint(image)
        return deep

    def exact_colours(self) -> Array | None:
        return self._colours.copy() if _fingerprint(self) == self._fingerprint else None

    def copy(self) -> Image.Image:
        image, colours = super().copy(), self.exact_colours()
        return image if colours is None else self.of(image, colours)

    __copy__ = copy

    def __eq__(self, other: object) -> bool:
        """Pillow's own test also compares the classes."""
        return super().copy() == (Image.Image.copy(other) if isinstance(other, DeepImage) else other)

    def __getstate__(self) -> list[Any]:
        return [super().__getstate__(), self._colours, self._fingerprint]

    def __setstate__(self, state: list[Any]) -> None:
        image, self._colours, self._fingerprint = state
        super().__setstate__(image)


def _fingerprint(image: Image.Image) -> tuple[Any, ...]:
    return image.mode, image.size, image.info.get("transparency"), zlib.crc32(image.tobytes())
