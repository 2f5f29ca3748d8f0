"""ICC colour profiles, through the Little CMS in Pillow and, for more than 8 bits, in imagecodecs."""

from __future__ import annotations

import io
import struct
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..core.form import Array
from ..core.levels import as_colours, to_bytes
from .errors import PictureError
from .libraries import library

RGB, GREY, CMYK = b"RGB ", b"GRAY", b"CMYK"
_MODES = {RGB: "RGB", GREY: "L", CMYK: "CMYK"}
_HEADER = 128  # bytes, among them the date on which the profile was made


def space_of(profile: bytes) -> bytes:
    return profile[16:20]


@cache
def srgb() -> bytes:
    from PIL import ImageCms

    return bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())


@cache
def linear() -> bytes:
    return _srgb_with(_curve([]), "Linear sRGB")


@lru_cache(16)
def is_sound(profile: bytes) -> bool:
    """Whether it says what the numbers of an RGB, grey or CMYK picture mean."""
    try:
        return space_of(profile) in _MODES and bool(_transform(profile, srgb()))
    except PictureError:
        return False


@lru_cache(16)
def _transform(source: bytes, target: bytes) -> Any:
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            io.BytesIO(source), io.BytesIO(target), _MODES[space_of(source)], "RGB"
        )
    except ImageCms.PyCMSError as error:
        raise PictureError(f"the colours cannot be converted to that profile: {error}") from error


def _apply(samples: Array, source: bytes, target: bytes) -> Array:
    """From bytes of the source's own channels to RGB bytes."""
    from PIL import Image

    image = Image.frombytes(_MODES[space_of(source)], samples.shape[1::-1], samples.tobytes())
    return np.asarray(_transform(source, target).apply(image))


@lru_cache(16)
def as_rgb(profile: bytes | None) -> bytes:
    """For a grey profile, the RGB one in which greys look as they do in it."""
    if profile is None or space_of(profile) != GREY:
        return profile or srgb()
    curve = _tags(profile).get(b"kTRC")
    if curve is None or profile[20:24] != b"XYZ ":  # then it gives lightness, and not light
        greys = _apply(np.arange(256, dtype=np.uint8)[None], profile, srgb())[0, :, 1]
        curve = _curve(np.rint(to_light(greys / 255) * 65535))
    return _srgb_with(curve, "sRGB with the curve of a grey profile")


@lru_cache(16)
def alike(one: bytes | None, other: bytes | None) -> bool:
    """Whether the same numbers mean the same colours in both. sRGB alone has dozens of profiles."""
    if one == other:
        return True
    grid = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).transpose(1, 2, 0) * np.uint8(51)
    first, second = (_apply(grid, as_rgb(profile), srgb()).astype(int) for profile in (one, other))
    return bool(np.abs(first - second).max() <= 3)


def converted(values: Array, source: bytes | None, target: bytes | None, *, deep: bool) -> Array:
    """RGB or RGBA in another profile: in float32 if `deep`, and otherwise in bytes."""
    if alike(source, target):
        return as_colours(values) if deep else to_bytes(values, overwrite=False)
    if _is_linear(source) and alike(target, None):
        colours = from_light(as_colours(values[..., :3]))
    elif _is_linear(target) and alike(source, None):
        colours = to_light(as_colours(values[..., :3]))
    elif deep:
        colours = _apply_to_floats(as_colours(values[..., :3]), as_rgb(source), as_rgb(target))
    else:
        colours = _apply(to_bytes(values[..., :3], overwrite=False), as_rgb(source), as_rgb(target))
    parts = colours, values[..., 3:]
    return np.dstack([as_colours(part) if deep else to_bytes(part, overwrite=False) for part in parts])


def from_inks(inks: Array, profile: bytes) -> Array:
    """CMYK as sRGB: bytes from bytes, and floats from fractions."""
    if inks.dtype == np.uint8:
        return _apply(inks, profile, srgb())
    return np.clip(_apply_to_floats(inks * 100, profile, srgb()), 0, 1)  # Little CMS takes percentages


def _apply_to_floats(samples: Array, source: bytes, target: bytes) -> Array:
    codecs = library("imagecodecs", "converting colours of more than 8 bits between profiles")
    space = _MODES[space_of(source)].lower()
    samples = np.ascontiguousarray(samples, np.float32)
    colours: Array = codecs.cms_transform(samples, source, target, colorspace=space, outcolorspace="rgb")
    return colours


def _is_linear(profile: bytes | None) -> bool:
    return profile is not None and profile[_HEADER:] == linear()[_HEADER:]


def to_light(colours: Array) -> Array:
    return np.where(colours <= 0.04045, colours / 12.92, (np.abs(colours + 0.055) / 1.055) ** 2.4)


def from_light(light: Array) -> Array:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055)


def _curve(levels: Any) -> bytes:
    """With no levels, it changes nothing."""
    return struct.pack(">4s4xI", b"curv", len(levels)) + np.array(levels, ">u2").tobytes()


def _tags(profile: bytes) -> dict[bytes, bytes]:
    (count,) = struct.unpack_from(">I", profile, _HEADER)
    table = struct.iter_unpack(">4sII", profile[_HEADER + 4 :][: 12 * count])
    return {name: profile[start : start + length] for name, start, length in table}


def _srgb_with(curve: bytes, description: str) -> bytes:
    """Pillow can make no RGB profile but sRGB."""
    text = description.encode("utf-16-be")
    tags = _tags(srgb()) | dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    tags[b"desc"] = struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", len(text), 28) + text
    table, data, start = struct.pack(">I", len(tags)), b"", _HEADER + 4 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    return struct.pack(">I", start + len(data)) + srgb()[4:_HEADER] + table + data
