"""Animated WebP, written a frame at a time. Pillow's own writer wants every frame in memory at once."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from typing import IO

from ..core.form import Array

_ANIMATED, _HAS_ALPHA = 0x02, 0x10  # flags of the file
_DO_NOT_BLEND = 0x02  # flag of a frame


class WebPWriter:
    name = "WebP"
    tick = 1  # milliseconds
    fastest = 90  # browsers stretch a frame of 10 ms or less to a tenth of a second
    longest_side = 16383

    def __init__(self, file: IO[bytes], width: int, height: int, loop: bool, quality: int | None) -> None:
        from PIL import features

        if not features.check_module("webp"):
            raise OSError("this Pillow was built without WebP; save a .gif")
        self._file = file
        self._size = _three_bytes(width - 1) + _three_bytes(height - 1)
        self._plays = 0 if loop else 1
        self._flags = _ANIMATED
        self._options = {"lossless": True, "exact": True, "quality": 25}  # here, quality is effort
        if quality is not None:
            self._options = {"quality": quality}
        file.write(self._header(0))

    def _header(self, length: int) -> bytes:
        canvas = _chunk(b"VP8X", struct.pack("<I", self._flags) + self._size)
        animation = _chunk(b"ANIM", struct.pack("<IH", 0, self._plays))
        return b"RIFF" + struct.pack("<I", length) + b"WEBP" + canvas + animation

    def add(self, pixels: Array, ticks: int) -> None:
        from PIL import Image

        if (pixels[..., 3] < 255).any():
            self._flags |= _HAS_ALPHA
        still = io.BytesIO()
        Image.fromarray(pixels).save(still, "WEBP", **self._options)
        place = bytes(6) + self._size + _three_bytes(ticks) + bytes([_DO_NOT_BLEND])
        self._file.write(_chunk(b"ANMF", place + b"".join(_picture_chunks(still.getvalue()))))
        if self._file.tell() >= 2**32:
            raise OSError("a WebP file holds at most 4 GiB; give a `quality` to make the frames smaller")

    def finish(self) -> None:
        length = self._file.tell() - 8
        self._file.seek(0)
        self._file.write(self._header(length))


def _three_bytes(number: int) -> bytes:
    return number.to_bytes(3, "little")


def _chunk(tag: bytes, data: bytes) -> bytes:
    return tag + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def _picture_chunks(still: bytes) -> Iterator[bytes]:
    """The chunks of a still WebP file that hold its pixels."""
    start = 12
    while start < len(still):
        tag, length = struct.unpack_from("<4sI", still, start)
        end = start + 8 + length + length % 2
        if tag in (b"ALPH", b"VP8 ", b"VP8L"):
            yield still[start:end]
        start = end
