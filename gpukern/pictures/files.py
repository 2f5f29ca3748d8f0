"""Reading a picture from a file."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from ..core.levels import to_words
from ..core.sites import warn
from ..errors import ArgumentError, KernelWarning
from . import profiles
from .decode import content_of, origin_of
from .errors import PictureError, PictureNotFoundError
from .origins import FILE_DEPTH, latest_photo
from .rasters import with_channels
from .stills import as_profile
from .video.signatures import is_video

if TYPE_CHECKING:
    from PIL import Image

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"II\0*", b"MM*\0")
_SIGNATURES = {
    b"\x89PNG": "PNG",
    b"\xff\xd8\xff": "JPEG",
    b"GIF8": "GIF",
    **dict.fromkeys(_TIFF, "TIFF"),
}
_LINEAR = "linear_light"  # a key of `Image.info`
_UNREAD = {b"PF": "colour PFM", b"Pf": "PFM", b"P7": "PAM"}


def load_image(
    path: str | os.PathLike[str] | IO[bytes], *, convert: str | bytes | None = None
) -> Image.Image:
    """Read a picture from a path or a binary file, turned upright as its EXIF data says.

    The result is a Pillow image of the file's own mode, which kernels read as `image[y][x]`. Of an animation
    it is the first frame. With `convert`, it is RGB or RGBA in that colour profile, and not in the file's:
    "srgb", "linear" or the bytes of an ICC profile.
    """
    target = None if convert is None else as_profile(convert, "convert")
    with opened(path, "load_image") as (name, file):
        image = read_still(file, name)
    profile = image.info.get("icc_profile")
    if profile and image.mode != "LAB" and not (isinstance(profile, bytes) and profiles.is_sound(profile)):
        warn(f"the colour profile of {name} is damaged, so its colours are taken as sRGB", KernelWarning)
    if convert is not None:
        image = _converted(image, target, name)
    latest_photo.remember(name, origin_of(image), image.size)
    return image


def read_still(file: IO[bytes], name: str) -> Image.Image:
    from .exr import read_exr  # here, to keep Pillow out of start-up
    from .radiance import read_radiance
    from .tiff.reading import read_tiff

    with reading(file, name) as start:
        if start.startswith(_TIFF):
            return read_tiff(file, name)
        if start.startswith((b"v/1\x01", b"#?R")):
            image = (read_exr if start.startswith(b"v") else read_radiance)(file, name)
            image.info[_LINEAR] = True
            return image
        return _read(file, name)


@contextlib.contextmanager
def reading(file: IO[bytes], name: str) -> Iterator[bytes]:
    """Gives the file's first bytes, and reports a decoder's failure under the file's name."""
    from PIL import Image, UnidentifiedImageError

    position = file.tell()
    file.seek(0)
    start = file.read(16)
    file.seek(position)
    if not start:
        raise PictureError(f"{name} is empty")
    try:
        yield start
    except UnidentifiedImageError:
        raise PictureError(f"{name} {_why_unknown(start, file)}") from None
    except Image.DecompressionBombError as error:
        raise PictureError(
            f"{name} is too large: {error}\nHint: if you trust it, raise PIL.Image.MAX_IMAGE_PIXELS."
        ) from None
    except (MemoryError, PictureError, KernelWarning):
        raise
    except Exception as error:  # the decoders raise many kinds
        raise PictureError(f"{name} is damaged or cut short: {error}") from error


def _converted(image: Image.Image, target: bytes | None, name: str) -> Image.Image:
    from PIL import Image

    from .deep import deep_image

    values, (source, depth), _ = content_of(image, name)
    if image.info.get(_LINEAR):
        source = profiles.linear()
    deep = depth > 8 or target == profiles.linear()  # bytes of linear light would lose the dark tones
    colours = profiles.converted(with_channels(values, 3), source, target, deep=deep)
    if not deep:
        result = Image.fromarray(colours)
    else:
        result = deep_image(to_words(colours) if depth == 16 else colours, max(depth, 16))
    outdated = ("icc_profile", "transparency", "gamma", "chromaticity", "srgb", FILE_DEPTH, _LINEAR)
    result.info.update((key, value) for key, value in image.info.items() if key not in outdated)
    if target is not None:
        result.info["icc_profile"] = profiles.as_rgb(target)
    return result


def _read(file: IO[bytes], name: str) -> Image.Image:
    from PIL import Image, ImageOps

    from .deep import DeepImage
    from .fits import check_fits
    from .jpeg2000 import load_jpeg2000
    from .netpbm import load_netpbm
    from .png import load_png

    with Image.open(file) as stored:
        image: Image.Image = stored
        if stored.format == "PNG":
            image = load_png(stored, file)
        elif stored.format == "PPM":
            image = load_netpbm(stored, file)
        elif stored.format == "JPEG2000":
            image = load_jpeg2000(stored, file, name)
        elif stored.format == "FITS":
            check_fits(stored, file, name)
        elif stored.format == "SGI" and file.seek(3) and file.read(1) == b"\x02":
            warn(f"only 8 bits are read of the 16 in {name}.\nHint: export it as PNG or TIFF.", KernelWarning)
        elif stored.format == "AVIF":
            warn_of_deep_avif(file, name)
        image.load()
        return image if isinstance(image, DeepImage) else ImageOps.exif_transpose(image) or image.copy()


def warn_of_deep_avif(file: IO[bytes], name: str) -> None:
    file.seek(0)
    _, _, settings = file.read(4096).partition(b"av1C")
    if len(settings) > 2 and settings[2] & 0x40:
        warn(
            f"only 8 bits are read of the 10 or 12 in {name}.\nHint: export it as PNG or TIFF.", KernelWarning
        )


@contextlib.contextmanager
def opened(source: Any, function: str) -> Iterator[tuple[str, IO[bytes]]]:
    """A name for messages, and a file that can seek. Of a path, only as much is read as is needed."""
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, io.TextIOBase) or not (is_path or hasattr(source, "read")):
        raise ArgumentError(f"{function} takes a path or a binary file, not {type(source).__name__}")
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
    file.seek(0)
    if is_video(file.read(512)):
        return "is a video, not a picture.\nHint: gpukern.load_frames reads its frames."
    return f"is not a picture in any format that Pillow knows: it starts with {data[:16]!r}"
