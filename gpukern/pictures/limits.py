"""The one limit on the size of a picture in a file, which is Pillow's."""

from __future__ import annotations

from PIL import Image


def most_pixels() -> int | None:
    return None if Image.MAX_IMAGE_PIXELS is None else int(2 * Image.MAX_IMAGE_PIXELS)


def check_size(pixels: int) -> None:
    if (limit := most_pixels()) is not None and pixels > limit:
        raise Image.DecompressionBombError(f"it holds {pixels} pixels, and the limit is {limit}.")
