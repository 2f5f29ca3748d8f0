"""Writing one picture to a file."""

from __future__ import annotations

import os
from typing import IO, Any

import numpy as np

from ..core.form import Array
from ..core.levels import to_bytes
from ..core.origin import Origin
from ..core.settings import whole_number
from ..core.sites import warn
from ..errors import ArgumentError, KernelValueError, KernelWarning
from . import deep_writers, gif, profiles
from .colormaps import Colouring
from .destination import replacing, writing
from .libraries import MissingLibraryError
from .origins import latest_photo, origin_of_image
from .rasters import Raster, raster_of, warn_if_clamped, with_channels

_KEEP_ALPHA = {"AVIF", "DDS", "ICNS", "ICO", "IM", "JPEG2000", "PNG", "QOI", "SGI", "TGA", "TIFF", "WEBP"}
_KEEP_PROFILE = {"AVIF", "JPEG", "PNG", "TIFF", "WEBP"}
_KEEP_GREY = {"JPEG", "PNG", "TIFF"}
_DEPTHS = {"PNG": (8, 16), "TIFF": (8, 16, 32), "EXR": (16, 32), "HDR": (32,)}
_WRITTEN_SHALLOW = {"AVIF", "JPEG2000", "PPM", "SGI"}
_LINEAR = {".exr": "EXR", ".hdr": "HDR"}


def over(pixels: Array, level: int) -> Array:
    """The RGB bytes of an RGBA picture laid over a plain grey."""
    if (pixels[..., 3] == 255).all():
        return pixels[..., :3]
    alpha = pixels[..., 3:].astype("u2")
    blend: Array = (pixels[..., :3] * alpha + level * (255 - alpha) + 127) // 255
    return blend.astype("u1")


def save_still(content: Any, path: str, options: dict[str, Any]) -> None:
    """`content` is a Raster or an array, and `options` are those of `save_image`."""
    kind = _format(path, options.pop("format", None))
    depth, like, profile = (options.pop(name, None) for name in ("depth", "like", "profile"))
    depths = _DEPTHS.get(kind, (8,))
    if depth is not None and whole_number(depth, "depth") not in depths:
        raise KernelValueError(
            f"cannot save {path!r} with depth={depth!r}: {kind} is written with "
            f"{' or '.join(map(str, depths))} bits.\nHint: PNG holds 16, and TIFF 16 or 32."
        )
    ends = (options.pop(name, None) for name in ("cmap", "vmin", "vmax"))
    colouring = Colouring.asked_for(*ends, deep=(depth or depths[0]) > 8)  # type: ignore[misc]
    raster = raster_of(content, f"the picture for {path!r}", colouring)
    origin = raster.origin if like is None else _origin_like(like)
    if profile is not None:
        origin = origin._replace(profile=as_profile(profile, "profile"))
    if kind in _LINEAR.values() and (profile is not None or colouring is not None):
        origin = origin._replace(profile=profiles.as_rgb(origin.profile))  # known to be sRGB, if no other
    bits = depth or _natural_depth(raster, origin, kind)
    if raster.source == "canvas" and bits > 8:
        raise ArgumentError(
            f"cannot save {path!r} with {bits} bits: this Canvas was rounded to 8 when it was drawn.\n"
            "Hint: give the kernel pipeline=True, and its result keeps the floats."
        )
    has_profile = bool(origin.profile) or like is not None or profile is not None or "icc_profile" in options
    _warn_of_losses(raster, origin, has_profile, None if depth else kind, bits)
    if bits < 32 and kind != "EXR":
        warn_if_clamped(raster, "this picture")
    values = _grey_if_possible(raster.values, origin.profile, kind)
    with replacing(path) as file, writing(path):
        if bits > 8:
            try:
                _write_deep(
                    file,
                    values if raster.source == "array" else _opaque(values),
                    origin.profile,
                    kind,
                    bits,
                    options,
                )
                return
            except (MissingLibraryError, deep_writers.UnknownOptionError) as error:
                if depth or like is not None or raster.source == "array" or 8 not in depths:
                    raise
                warn(f"{path!r} gets only 8 bits of the picture's {origin.depth}: {error}", KernelWarning)
        if kind == "JPEG2000":
            options = {
                "no_jp2": path.lower().endswith(".j2k"),
                **options,
            }  # Pillow would look at the draft's name
        _write_bytes(file, values, origin.profile, kind, options)


def _format(path: str, given: str | None) -> str:
    from PIL import Image

    extension = os.path.splitext(path)[1].lower()
    kind = (given or _LINEAR.get(extension) or Image.registered_extensions().get(extension, "")).upper()
    Image.init()
    if kind not in Image.SAVE and kind not in _DEPTHS:
        cause = f"Pillow cannot write {kind or repr(extension)} files" if kind or extension else None
        raise KernelValueError(
            f"cannot save {path!r}: {cause or 'it has no extension to name the format'}.\n"
            "Hint: end the name with .png, .jpg, .webp or .tiff."
        )
    return kind


def as_profile(value: Any, name: str) -> bytes | None:
    """None for sRGB, which needs no profile."""
    if isinstance(value, str) and value.lower() in ("srgb", "linear"):
        return profiles.linear() if value.lower() == "linear" else None
    if not isinstance(value, bytes):
        raise ArgumentError(f'`{name}` is "srgb", "linear" or the bytes of an ICC profile, not {value!r:.60}')
    if profiles.space_of(value) == profiles.CMYK or not profiles.is_sound(value):
        raise KernelValueError(f"`{name}` is not a sound ICC profile for RGB or grey")
    return value


def _origin_like(picture: Any) -> Origin:
    from PIL import Image

    from .deep import depth_of

    if isinstance(picture, Image.Image):
        return origin_of_image(picture, depth_of(picture))
    if not hasattr(picture, "bit_depth"):
        raise ArgumentError(f"`like` is a picture, such as load_image gives, not {type(picture).__name__}")
    return Origin(picture.icc_profile, picture.bit_depth)


def _natural_depth(raster: Raster, origin: Origin, kind: str) -> int:
    """The most that the picture has and the format holds. Computed floats are colours to PNG."""
    if kind in _LINEAR.values():
        return 32
    depth, dtype = origin.depth, raster.values.dtype
    if raster.source == "array" and dtype == np.uint16:
        depth = max(depth, 16)
    elif raster.source == "array" and dtype == np.float32 and kind == "TIFF" and depth == 8:
        depth = 32
    return min(depth, _DEPTHS.get(kind, (8,))[-1])


def _warn_of_losses(raster: Raster, origin: Origin, has_profile: bool, kind: str | None, bits: int) -> None:
    """`kind` is None if the user has chosen the depth."""
    values, source, may_be_deep = raster.values, raster.source, kind in _DEPTHS
    is_bytes = source == "array" and values.dtype == np.uint8
    if kind in _WRITTEN_SHALLOW and (origin.depth > 8 or values.dtype == np.uint16):
        warn(
            f"only 8 bits of this picture are written, although {kind} can hold more.\n"
            "Hint: PNG and TIFF keep them; or give depth=8.",
            KernelWarning,
        )
    elif may_be_deep and (source == "cut" or (is_bytes and origin.depth > 8)):
        warn(
            "this picture has only 8 bits left of its file's, since Pillow and np.asarray see it as bytes.\n"
            "Hint: work on image_to_array(photo), or with kernels; or give depth=8.",
            KernelWarning,
        )
    elif source != "map":
        size = None if source == "array" and values.shape[2] > 1 else values.shape[:2]
        latest_photo.check(size, not has_profile, may_be_deep and bits == 8)


def _grey_if_possible(values: Array, profile: bytes | None, kind: str) -> Array:
    """A file may have a grey profile only if it is grey, and an RGB one only if it is not."""
    if profile is None and kind in (*_KEEP_GREY, "EXR"):
        return values
    is_grey = profile is not None and profiles.space_of(profile) == profiles.GREY and kind in _KEEP_GREY
    if not is_grey or values.shape[2] < 3:
        return values if is_grey else with_channels(values, 3)
    if not (values[..., :3] == values[..., :1]).all():
        return values
    return values[..., ::3] if _has_alpha(values) else values[..., :1]


def _has_alpha(values: Array) -> bool:
    white = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype.name).max
    return values.shape[2] in (2, 4) and not (values[..., -1] == white).all()


def _opaque(values: Array) -> Array:
    """Without an alpha that says nothing."""
    return values[..., :3] if values.shape[2] == 4 and not _has_alpha(values) else values


def _embedded(profile: bytes | None, values: Array) -> bytes | None:
    return profile if profile is None or values.shape[2] < 3 else profiles.as_rgb(profile)


def _write_deep(
    file: IO[bytes], values: Array, profile: bytes | None, kind: str, bits: int, options: dict[str, Any]
) -> None:
    if kind not in _LINEAR.values():
        options = {"icc_profile": _embedded(profile, values), **options}
    elif profile is not None:
        values = profiles.converted(values, profile, profiles.linear(), deep=True)
    deep_writers.write(kind, file, values, bits, options)


def _write_bytes(
    file: IO[bytes], values: Array, profile: bytes | None, kind: str, options: dict[str, Any]
) -> None:
    from PIL import Image

    if profile is not None and kind in _KEEP_PROFILE:
        options = {"icc_profile": _embedded(profile, values), **options}
    elif profile is not None:
        values = profiles.converted(values, profile, None, deep=False)
    pixels = to_bytes(values, overwrite=False)
    count = pixels.shape[2]
    if kind == "GIF":
        image = gif.with_palette(with_channels(pixels, 4))
    else:
        if count in (2, 4) and kind not in _KEEP_ALPHA:
            pixels = over(with_channels(pixels, 4), 255)[..., : count - 1]
        image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if kind == "JPEG":
        options = {"quality": 90, **options}
    elif kind == "WEBP" and "quality" not in options:
        options = {"lossless": True, "exact": True, **options}
    image.save(file, kind, **options)
