"""Colour PPM of more than 8 bits, which Pillow rounds to bytes."""

from __future__ import annotations

from typing import IO, Any

import numpy as np
from PIL import Image

from .deep import DeepImage
from .rasters import with_channels


def load_netpbm(image: Any, file: IO[bytes]) -> Image.Image:
    decoder, _, offset, arguments = image.tile[0]
    if image.mode != "RGB" or decoder not in ("ppm", "ppm_plain") or (white := arguments[-1]) < 256:
        return image  # type: ignore[no-any-return]
    file.seek(offset)
    count = image.width * image.height * 3
    if decoder == "ppm":
        levels = np.frombuffer(file.read(2 * count), ">u2", count)
    else:
        levels = np.array(
            [word for line in file for word in line.partition(b"#")[0].split()][:count], np.uint16
        )
    fractions = np.minimum(levels, white).reshape(image.height, image.width, 3) / np.float32(white)
    pixels = Image.fromarray(np.rint(fractions * np.float64(255)).astype(np.uint8))
    return DeepImage.of(pixels, with_channels(fractions.astype(np.float32), 4), 16)
