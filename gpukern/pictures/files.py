"""Reading a picture from a file."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from ..errors import ArgumentError
from .errors import PictureError, PictureNotFoundError

if TYPE_CHECKING:
    from PIL import Image

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"II\0*", b"MM*\0")
_SIGNATURES = {
    b"\x89PNG": "PNG",
    b"\xff\xd8\xff": "JPEG",
    b"GIF8": "GIF",
    **dict.fromkeys(_TIFF, "TIFF"),
}
_UNREAD = {b"PF": "colour PFM", b"Pf": "PFM", b"P7": "PAM", b"v/1": "OpenEXR", b"#?R": "Radiance HDR"}


def load_image(path: str | os.PathLike[str] | IO[bytes]) -> Image.Image:
    """Read a picture from a path or a binary file, turned upright as its EXIF data says.

    The result is a Pillow image of the file's own mode, which kernels read as `image[y][x]`. Of an animation
    it is the first frame.
    """
    from PIL import Image, UnidentifiedImageError

    from .tiff.reading import read_tiff  # here, to keep Pillow out of start-up

    with _opened(path) as (name, file):
        start = file.read(16)
        if not start:
            raise PictureError(f"{name} is empty")
        try:
            return read_tiff(file, name) if start.startswith(_TIFF) else _read(file, name)
        except UnidentifiedImageError:
            raise PictureError(f"{name} {_why_unknown(start, file)}") from None
        except Image.DecompressionBombError as error:
            raise PictureError(
                f"{name} is too large: {error}\nHint: if you trust it, raise PIL.Image.MAX_IMAGE_PIXELS."
            ) from None
        except (MemoryError, PictureError):
            raise
        except Exception as error:  # Pillow's decoders raise many kinds
            raise PictureError(f"{name} is damaged or cut short: {error}") from error


def _read(file: IO[bytes], name: str) -> Image.Image:
    from PIL import Image, ImageOps

    from .deep import DeepImage
    from .fits import check_fits
    from .jpeg2000 import load_jpeg2000
    from .png import load_png

    with Image.open(file) as opened:
        image: Image.Image = opened
        if opened.format == "PNG":
            image = load_png(opened, file)
        elif opened.format == "JPEG2000":
            image = load_jpeg2000(opened, file, name)
        elif opened.format == "FITS":
            check_fits(opened, file, name)
        image.load()
        return image if isinstance(image, DeepImage) else ImageOps.exif_transpose(image) or image.copy()


@contextlib.contextmanager
def _opened(source: Any) -> Iterator[tuple[str, IO[bytes]]]:
    """A name for messages, and a file that can seek. Of a path, only as much is read as is needed."""
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, io.TextIOBase) or not (is_path or hasattr(source, "read")):
        raise ArgumentError(f"load_image takes a path or a binary file, not {type(source).__name__}")
    name = repr(os.fspath(source)) if is_path else "the file"
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open(source, "rb")) if is_path else source
            if not (is_path and file.seekable()):
                file = io.BytesIO(file.read())
        except FileNotFoundError:
            raise PictureNotFoundError(f"there is no file {name}") from None
        except OSError as error:
            cause = "it is a folder" if is_path and os.path.isdir(source) else error.strerror or error
            raise PictureError(f"cannot read {name}: {cause}") from error
        yield name, file


def _why_unknown(data: bytes, file: IO[bytes]) -> str:
    from PIL import JpegImagePlugin

    if data.startswith(b"\xff\xd8\xff"):
        file.seek(0)
        try:
            JpegImagePlugin.JpegImageFile(file)
        except (SyntaxError, OSError) as error:
            if "cannot handle" in str(error):  # 12 bits, or two channels
                return f"is a kind of JPEG file that Pillow does not read: it {error}"
    if kind := _UNREAD.get(data[:3].rstrip()):
        return f"starts as {kind} does, but this Pillow cannot read it.\nHint: export it as TIFF or PNG."
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            return f"is damaged or cut short: it starts as a {kind} file, but its header cannot be read"
    if data[4:12] in (b"ftypheic", b"ftypheix", b"ftypmif1"):
        return (
            "is a HEIC photo, which Pillow reads only with a plug-in.\n"
            "Hint: install pillow-heif and call pillow_heif.register_heif_opener(), or export it as JPEG."
        )
    return f"is not a picture in any format that Pillow knows: it starts with {data[:16]!r}"
