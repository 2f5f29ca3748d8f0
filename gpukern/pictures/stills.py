"""Writing one picture to a file."""

from __future__ import annotations

import os
from typing import Any

from ..core.form import Array
from ..errors import KernelValueError
from . import gif
from .destination import replacing, writing

_KEEP_ALPHA = {"AVIF", "DDS", "ICNS", "ICO", "IM", "JPEG2000", "PNG", "QOI", "SGI", "TGA", "TIFF", "WEBP"}


def over(pixels: Array, level: int) -> Array:
    """The RGB bytes of an RGBA picture laid over a plain grey."""
    if (pixels[..., 3] == 255).all():
        return pixels[..., :3]
    alpha = pixels[..., 3:].astype("u2")
    blend: Array = (pixels[..., :3] * alpha + level * (255 - alpha) + 127) // 255
    return blend.astype("u1")


def save_still(pixels: Array, path: str, options: dict[str, Any]) -> None:
    from PIL import Image

    extension = os.path.splitext(path)[1].lower()
    kind = (options.pop("format", None) or Image.registered_extensions().get(extension, "")).upper()
    Image.init()
    if kind not in Image.SAVE:
        cause = f"Pillow cannot write {kind or repr(extension)} files" if kind or extension else None
        raise KernelValueError(
            f"cannot save {path!r}: {cause or 'it has no extension to name the format'}.\n"
            "Hint: end the name with .png, .jpg, .webp or .tiff."
        )
    if not pixels.size:
        raise KernelValueError(f"cannot save {path!r}: the picture is {pixels.shape[1]}x{pixels.shape[0]}")
    if kind == "GIF":
        image = gif.with_palette(pixels)
    else:
        image = Image.fromarray(pixels if kind in _KEEP_ALPHA else over(pixels, 255))
    if kind == "JPEG":
        options = {"quality": 90, **options}
    elif kind == "WEBP" and "quality" not in options:
        options = {"lossless": True, "exact": True, **options}
    elif kind == "JPEG2000":
        options = {"no_jp2": extension == ".j2k", **options}  # Pillow would look at the draft's name
    with replacing(path) as file, writing(path):
        image.save(file, kind, **options)
