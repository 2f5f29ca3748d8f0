"""GIF, written a frame at a time. Pillow's own writer keeps every frame in memory until the last."""

from __future__ import annotations

import struct
from typing import IO, TYPE_CHECKING

import numpy as np

from ..core.form import Array

if TYPE_CHECKING:
    from PIL import Image

_CLEAR_AFTERWARDS = 2  # or a frame would show through the transparent parts of the next


def with_palette(pixels: Array) -> Image.Image:
    """The picture in at most 256 colours. Pixels that are less than half opaque become transparent."""
    from PIL import Image

    clear = pixels[..., 3] < 128
    if not clear.any():
        return Image.fromarray(pixels[..., :3]).quantize(256)
    colours = pixels[..., :3].copy()
    colours[clear] = colours[np.unravel_index(clear.argmin(), clear.shape)]  # spend no entries on the unseen
    image = Image.fromarray(colours).quantize(255)
    palette = (image.getpalette() or [])[: 255 * 3]
    image.putpalette(palette + [0] * (256 * 3 - len(palette)))
    image.paste(255, mask=Image.fromarray(clear))
    image.info["transparency"] = 255
    return image


class GifWriter:
    name = "GIF"
    tick = 10  # milliseconds
    fastest = 50  # browsers stretch a frame of one tick to a tenth of a second
    longest_side = 65535

    def __init__(self, file: IO[bytes], width: int, height: int, loop: bool) -> None:
        self._file = file
        # Each frame has its own palette, but some readers want a global one, so there is one of two blacks.
        file.write(b"GIF89a" + struct.pack("<HHBBB", width, height, 0xF0, 0, 0) + bytes(6))
        if loop:
            file.write(b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0")

    def add(self, pixels: Array, ticks: int) -> None:
        from PIL import GifImagePlugin

        image = with_palette(pixels)
        options = {"duration": ticks * self.tick, "disposal": _CLEAR_AFTERWARDS, "include_color_table": True}
        if "transparency" in image.info:
            options["transparency"] = image.info["transparency"]
        self._file.writelines(GifImagePlugin.getdata(image, (0, 0), **options))

    def finish(self) -> None:
        self._file.write(b";")
