"""Mends the transparent colour of a PNG whose samples are not bytes."""

from __future__ import annotations

from typing import IO, Any

import numpy as np
from PIL import Image

from .unpackers import with_unpacker


def load_png(image: Any, file: IO[bytes]) -> Image.Image:
    """Pillow scales 2-, 4- and 16-bit samples to bytes, but not the transparent colour."""
    key, stored = image.info.get("transparency"), image.tile[0][3] if image.tile else None
    if key is not None and stored in ("L;2", "L;4") and key <= (white := 2 ** int(stored[-1]) - 1):
        image.info["transparency"] = key * (255 // white)
    image.load()
    if key is not None and stored == "RGB;16B":
        high = image.info["transparency"] = tuple(sample >> 8 for sample in key)
        near = (np.asarray(image) == high).all(-1)
        clear = near & (np.asarray(_low_bytes(file)) == [sample & 255 for sample in key]).all(-1)
        if (near != clear).any():  # the high bytes do not tell the key from its neighbours
            del image.info["transparency"]
            image = image.convert("RGBA")
            image.putalpha(Image.fromarray(np.where(clear, 0, 255).astype(np.uint8)))
    loaded: Image.Image = image
    return loaded


def _low_bytes(file: IO[bytes]) -> Image.Image:
    image: Any = Image.open(file)
    image.tile = [with_unpacker(tile, "RGB;16L") for tile in image.tile]
    low: Image.Image = image.copy()
    return low
