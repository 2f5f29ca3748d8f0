"""Mends JPEG 2000 samples of other widths than 8 bits.

Pillow shifts them where it should scale them, and rounds the brightest of wide ones over to 0.
"""

from __future__ import annotations

import io
import struct
from typing import IO

import numpy as np
from PIL import Image

from ..core.form import Array
from .deep import DeepImage
from .errors import INSTALL_TIFF, PictureError

_CODESTREAM = b"\xff\x4f\xff\x51"
_SYCC = b"colr\x01\0\0\0\0\0\x12"


def load_jpeg2000(image: Image.Image, file: IO[bytes], name: str) -> Image.Image:
    image.load()
    bits, ycc = _header(file)
    held = 16 if image.mode.startswith("I") else 8
    if image.mode in ("P", "PA") or (bits == held).all():
        return image
    samples = np.atleast_3d(np.asarray(image))
    if ycc and bits.max() < 8:
        raise PictureError(f"{name} is a JPEG 2000 file of {bits.max()}-bit YCC, which Pillow misreads")
    if bits.max() <= held:
        fractions = (samples >> (held - bits)) / (2**bits - 1)
        return _like(image, np.rint(fractions * (2**held - 1)).astype(samples.dtype))
    try:
        import imagecodecs  # type: ignore[import-not-found, unused-ignore]
    except ImportError:
        if samples.all() and bits.min() >= 8 and not ycc:  # nothing was rounded over
            return image
        raise PictureError(
            f"{name} is a JPEG 2000 file of {bits.max()}-bit samples, whose white Pillow turns into black."
            f"\n{INSTALL_TIFF}"
        ) from None
    file.seek(0)
    try:
        levels = np.atleast_3d(imagecodecs.jpeg2k_decode(file.read()))
    except NotImplementedError as error:
        raise PictureError(f"{name} is a kind of JPEG 2000 file that cannot be read: {error}") from error
    fractions = (levels + (levels.dtype.kind == "i") * 2 ** (bits - 1)) / (2**bits - 1)
    image = _like(image, np.rint(fractions * 255).astype(np.uint8))
    if image.mode == "CMYK":
        return image
    colours = np.ones((*levels.shape[:2], 4), np.float32)
    colours[..., :3] = fractions[..., : 3 if len(bits) > 2 else 1]
    if image.mode.endswith("A"):
        colours[..., 3] = fractions[..., -1]
    return DeepImage.of(image, colours, 16)


def _like(image: Image.Image, samples: Array) -> Image.Image:
    mended = Image.frombytes(image.mode, image.size, samples.tobytes())
    mended.info.update(image.info)
    return mended


def _header(file: IO[bytes]) -> tuple[Array, bool]:
    """Each component's width in bits, and whether the components are luma and chroma."""
    file.seek(0)
    ycc = False
    while not (box := file.read(8)).startswith(_CODESTREAM):
        length, kind = struct.unpack(">I4s", box)
        length = struct.unpack(">Q", file.read(8))[0] - 16 if length == 1 else length - 8
        if kind == b"jp2h":
            ycc = _SYCC in file.read(length)
        elif kind != b"jp2c":
            file.seek(max(length, 0), io.SEEK_CUR)
    (count,) = struct.unpack(">32xH", file.read(34))
    return (np.frombuffer(file.read(3 * count), np.uint8)[::3] & 127).astype(int) + 1, ycc
