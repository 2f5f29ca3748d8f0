"""Reading OpenEXR files."""

from __future__ import annotations

from typing import IO, Any

import numpy as np
from PIL import Image

from ..core.form import Array
from ..core.sites import warn
from ..errors import KernelWarning
from .deep import deep_image
from .errors import PictureError
from .libraries import library
from .limits import check_size

_SRGB = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)  # the chromaticities of red, green, blue and white
_BY_HAND = "Hint: read its channels with OpenEXR.File, and pass the arrays."


def read_exr(file: IO[bytes], name: str) -> Image.Image:
    """The display window of the first part."""
    exr = library("OpenEXR", f"{name} is an OpenEXR file, and reading it")
    file.seek(0)
    headers = [part.header for part in exr.File(file, separate_channels=True, header_only=True).parts]
    header = headers[0]
    if header.get("type") in (exr.deepscanline, exr.deeptile):
        raise PictureError(f"{name} is a deep OpenEXR file, with many samples to a pixel.\n{_BY_HAND}")
    colour, alpha = _channels([channel.name for channel in header["channels"]], name)
    (left, top), (width, height) = _window(header["displayWindow"])
    check_size(width * height)
    check_size(sum(_pixels(each) for each in headers))  # the library reads them all
    file.seek(0)
    if not (parts := exr.File(file, separate_channels=True).parts):
        raise ValueError("its pixels cannot be read")
    planes = [parts[0].channels[channel].pixels for channel in colour + alpha]
    if any(plane.dtype.kind != "f" for plane in planes):
        raise PictureError(f"{name} is an OpenEXR file of integers, which are no colours.\n{_BY_HAND}")
    (x, y), _ = _window(header["dataWindow"])
    samples = _placed(planes, x - left, y - top, width, height)
    if alpha:
        np.divide(samples[..., :-1], samples[..., -1:], out=samples[..., :-1], where=samples[..., -1:] != 0)
    if not np.allclose(np.ravel(header.get("chromaticities", _SRGB)), _SRGB, atol=0.002):
        warn(
            f"{name} has other primaries than sRGB's. Its numbers are read as they are, and saving them "
            "does not keep the primaries.",
            KernelWarning,
        )
    return deep_image(samples, 32)


def _window(corners: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    """Its top left corner and its size."""
    (left, top), (right, bottom) = (map(int, corner) for corner in corners)
    return (left, top), (right - left + 1, bottom - top + 1)


def _pixels(header: Any) -> int:
    """With every four channels counted as one."""
    width, height = _window(header["dataWindow"])[1]
    return width * height * -(-len(header["channels"]) // 4)


def _channels(names: list[str], name: str) -> tuple[list[str], list[str]]:
    """Those of the colour, and that of alpha if there is one. A renderer's own picture may be in a layer."""
    layers = [each[:-1] for each in names if each.rpartition(".")[2] == "R"]
    layers = [layer for layer in layers if f"{layer}G" in names and f"{layer}B" in names]
    main = [""] if "" in layers else [layer for layer in layers if layer.endswith("Combined.")]
    if len(main or layers) == 1:
        (layer,) = main or layers
        return [layer + letter for letter in "RGB"], [f"{layer}A"] * (f"{layer}A" in names)
    if len(names) == 1:
        return names, []
    if sorted(names) == ["A", "Y"]:
        return ["Y"], ["A"]
    raise PictureError(f"{name} has no one picture among its channels {', '.join(names)}.\n{_BY_HAND}")


def _placed(planes: list[Array], x: int, y: int, width: int, height: int) -> Array:
    """With their corner at (x, y), and zeros around them."""
    samples = np.zeros((height, width, len(planes)), np.float32)
    for number, plane in enumerate(planes):
        part = plane[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
        samples[max(y, 0) :, max(x, 0) :, number][: part.shape[0], : part.shape[1]] = part
    return samples
