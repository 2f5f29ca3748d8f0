"""Reading a picture from a file."""

from __future__ import annotations

import io
import os
from typing import IO, TYPE_CHECKING, Any

from ..errors import ArgumentError
from .errors import PictureError, PictureNotFoundError

if TYPE_CHECKING:
    from PIL import Image

_SIGNATURES = {
    b"\x89PNG": "PNG",
    b"\xff\xd8\xff": "JPEG",
    b"GIF8": "GIF",
    b"II*\0": "TIFF",
    b"MM\0*": "TIFF",
}


def load_image(path: str | os.PathLike[str] | IO[bytes]) -> Image.Image:
    """Read a picture from a path or a binary file, turned upright as its EXIF data says.

    The result is a Pillow image of the file's own mode, which kernels read as `image[y][x]`. Of an animation
    it is the first frame.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    name, data = _contents(path)
    if not data:
        raise PictureError(f"{name} is empty")
    try:
        with Image.open(io.BytesIO(data)) as image:
            _scale_colour_key(image)
            image.load()
            return ImageOps.exif_transpose(image) or image.copy()
    except UnidentifiedImageError:
        raise PictureError(f"{name} {_why_unknown(data)}") from None
    except Image.DecompressionBombError as error:
        raise PictureError(
            f"{name} is too large: {error}\nHint: if you trust it, raise PIL.Image.MAX_IMAGE_PIXELS."
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        raise PictureError(f"{name} is damaged or cut short: {error}") from error


def _contents(source: Any) -> tuple[str, bytes]:
    """A name for messages, and the bytes."""
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, io.TextIOBase) or not (is_path or hasattr(source, "read")):
        raise ArgumentError(f"load_image takes a path or a binary file, not {type(source).__name__}")
    name = repr(os.fspath(source)) if is_path else "the file"
    try:
        if not is_path:
            return name, source.read()
        with open(source, "rb") as file:
            return name, file.read()
    except FileNotFoundError:
        raise PictureNotFoundError(f"there is no file {name}") from None
    except OSError as error:
        cause = "it is a folder" if is_path and os.path.isdir(source) else error.strerror or error
        raise PictureError(f"cannot read {name}: {cause}") from error


def _why_unknown(data: bytes) -> str:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            return f"is damaged or cut short: it starts as a {kind} file, but its header cannot be read"
    if data[4:12] in (b"ftypheic", b"ftypheix", b"ftypmif1"):
        return (
            "is a HEIC photo, which Pillow reads only with a plug-in.\n"
            "Hint: install pillow-heif and call pillow_heif.register_heif_opener(), or export it as JPEG."
        )
    return f"is not a picture in any format that Pillow knows: it starts with {data[:16]!r}"


def _scale_colour_key(image: Any) -> None:
    """Pillow scales a PNG's 2-, 4- and 16-bit samples to bytes, but not its transparent colour."""
    key = image.info.get("transparency")
    if image.format != "PNG" or key is None or not image.tile:
        return
    stored = image.tile[0][3]
    if stored == "RGB;16B":
        image.info["transparency"] = tuple(sample >> 8 for sample in key)
    elif stored in ("L;2", "L;4") and key <= (white := 2 ** int(stored[-1]) - 1):
        image.info["transparency"] = key * (255 // white)
