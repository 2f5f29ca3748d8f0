"""What Pillow leaves undone in a PNG: the low bytes of 16-bit colour, and scaling the transparent colour."""

from __future__ import annotations

import struct
import zlib
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps

from .deep import DeepImage
from .rasters import with_channels
from .unpackers import with_unpacker

# For each unpacker that keeps the high bytes, one that finds the low ones, and the channels they land in.
_LOW_BYTES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3]),
    "LA;16B": ("RGBA", [1, 1, 1, 3]),
}


def chunk(tag: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))


def is_deep_colour(image: Any) -> bool:
    """Of an image that is not loaded yet."""
    return bool(image.tile) and image.tile[0][3] in _LOW_BYTES


def load_png(image: Any, file: IO[bytes]) -> Image.Image:
    key, stored = image.info.get("transparency"), image.tile[0][3] if image.tile else None
    if key is not None and stored in ("L;2", "L;4") and key <= (white := 2 ** int(stored[-1]) - 1):
        image.info["transparency"] = key * (255 // white)
    image.load()
    loaded: Image.Image = _with_low_bytes(image, file, *_LOW_BYTES[stored]) if stored in _LOW_BYTES else image
    return loaded


def _with_low_bytes(high: Any, file: IO[bytes], unpacker: str, channels: list[int]) -> Image.Image:
    low: Any = Image.open(file)
    low.tile = [with_unpacker(tile, unpacker) for tile in low.tile]
    image, low = (ImageOps.exif_transpose(each) or each.copy() for each in (high, low))
    levels = with_channels(np.asarray(image).astype(np.uint16) << 8 | np.asarray(low)[..., channels], 4)
    if (key := image.info.get("transparency")) is not None:
        clear = (levels[..., :3] == key).all(-1)
        levels[clear, 3] = 0
        image.info["transparency"] = tuple(sample >> 8 for sample in key)
        if ((np.asarray(image) == image.info["transparency"]).all(-1) != clear).any():
            del image.info["transparency"]  # the high bytes do not tell the key from its neighbours
            image = image.convert("RGBA")
            image.putalpha(Image.fromarray(np.where(clear, 0, 255).astype(np.uint8)))
    return DeepImage.of(image, levels, 16)
