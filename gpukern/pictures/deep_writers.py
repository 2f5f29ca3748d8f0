"""Writing 16-bit levels and floats, which Pillow cannot do in colour."""

from __future__ import annotations

import inspect
import struct
import zlib
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from ..core.form import Array
from ..core.levels import as_colours, to_words
from .libraries import library

_AFTER_PNG_HEADER = 33  # bytes
_TIFF_COMPRESSIONS = {"raw": None, "tiff_lzw": "lzw", "tiff_deflate": "zlib", "tiff_adobe_deflate": "zlib"}


class UnknownOptionError(ValueError):
    """An option that only Pillow's writer has."""


def write(kind: str, file: IO[bytes], values: Array, bits: int, options: dict[str, Any]) -> None:
    writer = _WRITERS[kind]
    known = list(inspect.signature(writer).parameters)[3:]
    if unknown := [name for name in options if name not in known]:
        raise UnknownOptionError(
            f"a {kind} file of {bits} bits has no option `{unknown[0]}`; it has {', '.join(known) or 'none'}"
            + ".\nHint: with depth=8, options go to Pillow." * (kind in ("PNG", "TIFF"))
        )
    writer(file, values, bits, **options)


def _png(
    file: IO[bytes],
    values: Array,
    bits: int,
    icc_profile: bytes | None = None,
    dpi: tuple[float, float] | None = None,
    compress_level: int = 6,
    optimize: bool = False,
) -> None:
    from PIL import Image

    from .png import chunk

    levels, effort = to_words(values), 9 if optimize else compress_level
    if levels.shape[2] == 1:
        Image.fromarray(levels[..., 0]).save(
            file, "PNG", icc_profile=icc_profile, dpi=dpi, compress_level=effort
        )
        return
    data = memoryview(library("imagecodecs", "writing a PNG of 16-bit colour").png_encode(levels, effort))
    file.write(data[:_AFTER_PNG_HEADER])
    if icc_profile:
        file.write(chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(icc_profile)))
    if dpi:
        file.write(chunk(b"pHYs", struct.pack(">IIB", round(dpi[0] / 0.0254), round(dpi[1] / 0.0254), 1)))
    file.write(data[_AFTER_PNG_HEADER:])


def _tiff(
    file: IO[bytes],
    values: Array,
    bits: int,
    icc_profile: bytes | None = None,
    dpi: tuple[float, float] | None = None,
    compression: str = "raw",
) -> None:
    from PIL import Image

    samples, count = to_words(values) if bits == 16 else as_colours(values), values.shape[2]
    if count == 1:
        extras = {"dpi": dpi} if dpi else {}
        Image.fromarray(samples[..., 0]).save(
            file, "TIFF", icc_profile=icc_profile, compression=compression, **extras
        )
        return
    library("tifffile", f"writing a TIFF of {bits}-bit colour").imwrite(
        file,
        samples,
        photometric="rgb" if count > 2 else "minisblack",
        planarconfig="contig",
        extrasamples=None if count == 3 else ["unassalpha"],
        iccprofile=icc_profile or None,
        resolution=dpi,
        compression=_TIFF_COMPRESSIONS.get(compression, compression),
        metadata=None,
    )


def _exr(file: IO[bytes], values: Array, bits: int) -> None:
    exr, colours = library("OpenEXR", "writing an EXR file"), as_colours(values)
    if colours.shape[2] == 4:  # the format's alpha is premultiplied
        alpha = colours[..., 3:]
        colours = np.dstack([np.where(alpha == 0, 0, colours[..., :3]) * alpha, alpha])
    with np.errstate(over="ignore"):
        samples = colours.astype(f"f{bits // 8}", copy=False)
    if np.isfinite(colours[np.isinf(samples)]).any():
        raise ValueError("it holds a number above 65504, the largest that 16 bits can; give depth=32")
    names = "Y" if samples.shape[2] == 1 else "RGBA"[: samples.shape[2]]
    channels = {name: np.ascontiguousarray(samples[..., n]) for n, name in enumerate(names)}
    exr.File({"compression": exr.ZIP_COMPRESSION, "type": exr.scanlineimage}, channels).write(file)


def _hdr(file: IO[bytes], values: Array, bits: int) -> None:
    codecs, colours = library("imagecodecs", "writing a Radiance HDR file"), as_colours(values)
    if colours.shape[2] == 4:
        colours = colours[..., :3] * colours[..., 3:] + (1 - colours[..., 3:])
    if not ((colours >= 0) & (colours < 2.0**127)).all():
        raise ValueError("Radiance HDR holds no NaN, infinity or negative number; EXR and TIFF do")
    file.write(codecs.rgbe_encode(np.ascontiguousarray(colours)))


_WRITERS: dict[str, Callable[..., None]] = {"PNG": _png, "TIFF": _tiff, "EXR": _exr, "HDR": _hdr}
