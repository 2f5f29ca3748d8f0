"""Chooses the decoder for a TIFF, and says why if there is none."""

from __future__ import annotations

import contextlib
import importlib.util
import re
from typing import IO, Any

import numpy as np
import PIL
from PIL import Image, ImageOps

from ...core.form import Array
from ...core.sites import warn
from ...errors import KernelWarning
from ..errors import INSTALL_TIFF, PictureError
from ..limits import check_size
from ..unpackers import with_unpacker
from .layout import (
    CMYK,
    FLOAT,
    ICC_LAB,
    JPEG,
    LAB,
    RGB,
    SIGNED,
    STRAIGHT,
    UNCOMPRESSED,
    UNSIGNED,
    WHITE_IS_ZERO,
    YCBCR,
    Layout,
)
from .samples import OutOfRange, as_image, upright

_BY_HAND = "Hint: read its samples with tifffile.imread, and turn them into colours in the kernel."
_PACKBITS = 32773
_OF_BYTES = (UNCOMPRESSED, 5, 8, _PACKBITS, 32946, 34925, 50000)  # compressions that know nothing of colour
_ALWAYS_DECODED = (UNCOMPRESSED, 2, 3, 4, 5, JPEG, 8, _PACKBITS, 32946)  # by every build of Pillow's libtiff
# libtiff gives samples in the machine's byte order, but Pillow unpacks these in the file's.
_NATIVE = {"F;32BF": "F;32NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}
# In older Pillows, libtiff turns the YCbCr that it converts, and Pillow turns it again.
_TURNS_TWICE = tuple(map(int, PIL.__version__.split(".")[:2])) < (11, 3)
_NO_DECODER = re.compile("not supported|not a known|requires")  # tifffile raises ValueError for damage too


class _Unsupported(Exception):
    """The file may be sound, but this decoder cannot read it."""


def read_tiff(file: IO[bytes], name: str) -> Image.Image:
    """The first page, upright."""
    layout = Layout.of(file)
    if cause := layout.why_no_colours():
        raise PictureError(f"{name} is {layout}, {cause}.\n{_BY_HAND}")
    check_size(layout.pixels)
    try:
        # Of 16-bit colour, Pillow keeps only the high bytes; but it forgives more flaws in a file.
        if layout.space in (RGB, CMYK) and layout.bits == 16:
            try:
                return _by_tifffile(file, layout)
            except (_Unsupported, EOFError, ValueError, RuntimeError) as error:
                with contextlib.suppress(_Unsupported):
                    image = _by_pillow(file, layout)
                    cause = INSTALL_TIFF if INSTALL_TIFF in str(error) else f"tifffile failed: {error}"
                    warn(f"only 8 bits are read of the 16 in {name}.\n{cause}", KernelWarning)
                    return image
        with contextlib.suppress(_Unsupported):
            return _by_pillow(file, layout)
        return _by_tifffile(file, layout)
    except _Unsupported as error:
        raise PictureError(f"{name} is {layout}, which {error}") from error.__cause__
    except OutOfRange as error:
        raise PictureError(f"{name} is {layout}, {error}.\n{_BY_HAND}") from None


def _pillow_misreads(layout: Layout, mode: str) -> bool:
    """Whether Pillow, having opened the file in `mode`, would give wrong pixels or take it for damaged."""
    if layout.sparse or layout.predictor > 3 or (layout.predictor > 1 and layout.compression == _PACKBITS):
        return True
    if layout.depth > 1 and (layout.planar or layout.tiled or layout.compression != UNCOMPRESSED):
        return True
    if layout.compression == JPEG and layout.bits != 8:
        return True
    if layout.space == YCBCR and layout.compression == UNCOMPRESSED:  # it takes these for JPEG's YCbCr
        return mode != "YCbCr" or layout.planar or not layout.plain_ycbcr
    if layout.space == YCBCR and layout.compression in _OF_BYTES and _TURNS_TWICE and layout.orientation != 1:
        return True
    return layout.planar and not _pillow_reads_planes(layout, mode)


def _pillow_reads_planes(layout: Layout, mode: str) -> bool:
    dropped = layout.samples > len(Image.getmodebandnames(mode))
    if layout.compression != UNCOMPRESSED:
        return mode not in ("LA", "La", "PA", "LAB") and not (dropped and layout.alpha)
    # It unpacks a plane by the first letter of the right unpacker's name.
    if layout.bits_reversed or (dropped and layout.alpha):
        return False
    if mode == "RGBA":
        return layout.values(338) == (STRAIGHT,) or not (layout.values(338) or layout.tiled)
    if mode in ("I", "F"):
        return layout.bits == 32 and not layout.big_endian
    if mode in ("1", "L", "P", "CMYK"):
        return layout.space != WHITE_IS_ZERO and layout.bits == (1 if mode == "1" else 8)
    return mode == "RGB"


def _by_pillow(file: IO[bytes], layout: Layout) -> Image.Image:
    if layout.bigtiff and layout.big_endian:  # Pillow takes its header for that of a plain TIFF
        raise _Unsupported
    try:
        opened: Any = Image.open(file, formats=["TIFF"])
    except OSError as error:
        raise _Unsupported from error
    with opened:
        if _pillow_misreads(layout, opened.mode):
            raise _Unsupported
        unpacker = opened.tile[0][3][0]
        opened.tile = [_mended(tile, layout) for tile in opened.tile]
        try:
            opened.load()
        except (OSError, ValueError) as error:
            extra_planes = layout.planar and layout.values(338)  # older Pillows fail on these
            if layout.compression in _ALWAYS_DECODED and not extra_planes and "raw mode" not in str(error):
                raise
            raise _Unsupported from error
        image = ImageOps.exif_transpose(opened) or opened.copy()
    # Pillow passes on these samples as they are stored.
    if (
        unpacker == "I;12"
        or (layout.space == WHITE_IS_ZERO and unpacker in ("I;16", "I;16N", "F", "F;32F", "F;32BF"))
        or (layout.format == SIGNED and layout.bits == 8)
        or (layout.format == UNSIGNED and layout.bits == 32 and np.asarray(image).min() < 0)
    ):
        kind = {UNSIGNED: "u", SIGNED: "i", FLOAT: "f"}[layout.format]
        stored = np.asarray(image).astype(f"{kind}{-(-layout.bits // 8)}")
        return _with_info(as_image(stored[..., None], layout), image.info)
    return image


def _mended(tile: Any, layout: Layout) -> Any:
    """Pillow's plan for decoding one strip or tile, with the right unpacker."""
    decoder, unpacker = tile[0], tile[3][0]
    if decoder == "libtiff":
        unpacker = _NATIVE.get(unpacker, unpacker)
    elif layout.planar and layout.bits == 16 and layout.space == RGB:
        unpacker = unpacker[0] + (";16B" if layout.big_endian else ";16L")
    return with_unpacker(tile, unpacker)


def _by_tifffile(file: IO[bytes], layout: Layout) -> Image.Image:
    if missing := layout.missing_bytes:
        raise EOFError(f"its last {missing} bytes are missing")
    converted = layout.compression == JPEG and not layout.planar and layout.samples == 3
    if layout.space == YCBCR and not converted and layout.compression not in _OF_BYTES:
        raise _Unsupported("neither Pillow nor tifffile turns into RGB correctly")
    image = as_image(upright(_decode(file), layout.orientation), layout)
    return _with_info(image, _info(layout))


def _decode(file: IO[bytes]) -> Array:
    """The first plane of the first page, as `(height, width, samples)`."""
    try:
        import tifffile  # type: ignore[import-not-found, unused-ignore]
    except ImportError:
        raise _Unsupported(f"Pillow cannot read correctly.\n{INSTALL_TIFF}") from None
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page: Any = tiff.pages[0]
        try:
            planes = page.asarray(squeeze=False, maxworkers=1)
        except (ValueError, NotImplementedError, ImportError) as error:
            if "imagecodecs" in str(error) and importlib.util.find_spec("imagecodecs") is None:
                raise _Unsupported(f"needs the package imagecodecs.\n{INSTALL_TIFF}") from error
            if isinstance(error, ValueError) and not _NO_DECODER.search(str(error)):
                raise
            raise _Unsupported(f"neither Pillow nor tifffile can read: {error}") from error
    if page.dtype is None:
        raise _Unsupported("neither Pillow nor tifffile can read")
    samples: Array = np.moveaxis(planes[:, 0], 0, -2).reshape(*planes.shape[2:4], -1)
    return samples


def _info(layout: Layout) -> dict[str, Any]:
    """The entries of `Image.info` that Pillow writes again on saving."""
    tags, info = layout.tags, {}
    if 34675 in tags and layout.space not in (LAB, ICC_LAB):
        info["icc_profile"] = tags[34675]
    if 282 in tags and 283 in tags and (inch := {2: 1, 3: 2.54}.get(tags.get(296, 2))):
        info["dpi"] = tags[282] * inch, tags[283] * inch
    return info


def _with_info(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    image.info.update(info)
    return image
