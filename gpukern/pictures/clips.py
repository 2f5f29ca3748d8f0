"""Reading the frames of an animation or a video."""

from __future__ import annotations

import contextlib
import io
import math
import os
from collections.abc import Iterator
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

from ..core.sites import warn
from ..errors import KernelWarning
from .decode import origin_of
from .errors import PictureError
from .files import opened, read_still, reading, warn_of_deep_avif
from .origins import latest_photo
from .timing import UNTIMED
from .video.signatures import is_video

if TYPE_CHECKING:
    from PIL import Image

_ANIMATED = ("AVIF", "GIF", "PNG", "WEBP")


def load_frames(path: str | os.PathLike[str] | IO[bytes]) -> Clip:
    """Open a GIF, WebP, APNG or AVIF animation, or with the extra `video` an MP4 or another video.

    The result gives the frames one at a time, upright, as Pillow images. A still picture is one frame.
    """
    return Clip(path)


class Clip:
    """The frames of a file. Each loop over it reads the file anew, holding one frame at a time."""

    size: tuple[int, int]
    """The `(width, height)` of every frame."""
    loop: bool
    """Whether the file asks to be played more than once."""

    def __init__(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        with opened(path, "load_frames") as (self._name, file):
            self._source = file.getvalue() if isinstance(file, io.BytesIO) else os.path.abspath(file.name)
            with reading(file, self._name):
                if is_video(file.read(512)):
                    from .video.reading import Video  # here, to keep Pillow out of start-up

                    self._reader: Video | _Animation | _Still = Video(file, self._name)
                else:
                    self._reader = _reader_of(file, self._name)
        self.size, self.loop = self._reader.size, self._reader.loop

    @contextlib.contextmanager
    def _file(self) -> Iterator[IO[bytes]]:
        source = io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source
        with opened(source, "load_frames") as (_, file), reading(file, self._name):
            yield file

    def __iter__(self) -> Iterator[Image.Image]:
        with self._file() as file:
            for number, (frame, seconds) in enumerate(self._reader.frames(file)):
                frame.info["duration"] = round(seconds * 1000, 6)
                if number == 0:
                    latest_photo.remember(self._name, origin_of(frame), frame.size)
                yield frame

    @cached_property
    def durations(self) -> tuple[float, ...]:
        """How long each frame is shown, in seconds."""
        with self._file() as file:
            return tuple(self._reader.durations(file))

    @property
    def duration(self) -> float:
        """The seconds that it lasts."""
        return round(math.fsum(self.durations), 9)

    @property
    def fps(self) -> float:
        """Frames a second, on average."""
        return self._reader.fps or round(len(self) / math.fsum(self.durations), 9)

    def __len__(self) -> int:
        return self._reader.count or len(self.durations)

    def __repr__(self) -> str:
        return f"<Clip {self.size[0]}x{self.size[1]} of {self._name}>"


def _reader_of(file: IO[bytes], name: str) -> _Animation | _Still:
    from PIL import Image, UnidentifiedImageError

    file.seek(0)
    with contextlib.suppress(UnidentifiedImageError), Image.open(file) as image:
        if image.format in _ANIMATED and getattr(image, "n_frames", 1) > 1:
            return _Animation(image, file, name)
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:  # a photo's others are previews
            raise PictureError(
                f"{name} is a {image.format} file of several pages, not an animation.\n"
                "Hint: load_image reads the first, and tifffile.imread all those of a TIFF."
            )
    return _Still(file, name)


def _seconds(image: Image.Image) -> float:
    return float(image.info.get("duration") or 0) / 1000 or UNTIMED


class _Still:
    count, fps, loop = 1, None, False

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name, image = name, read_still(file, name)
        self.size, self._seconds = image.size, _seconds(image)

    def frames(self, file: IO[bytes]) -> Iterator[tuple[Image.Image, float]]:
        yield read_still(file, self._name), self._seconds

    def durations(self, file: IO[bytes]) -> list[float]:
        return [self._seconds]


class _Animation:
    fps = None

    def __init__(self, image: Any, file: IO[bytes], name: str) -> None:
        from .png import is_deep_colour

        self._first = int(bool(image.info.get("default_image")))  # an APNG's picture for old viewers
        self.count: int = image.n_frames - self._first
        # A GIF counts the repeats, and the others the plays.
        self.loop: bool = "loop" in image.info if image.format == "GIF" else image.info.get("loop") != 1
        is_deep = image.format == "PNG" and is_deep_colour(image)
        self.size: tuple[int, int] = _frame(image).size
        if is_deep:
            warn(f"only 8 bits are read of the 16 in the animation {name}", KernelWarning)
        elif image.format == "AVIF":
            warn_of_deep_avif(file, name)

    def _played(self, file: IO[bytes]) -> Iterator[Image.Image]:
        from PIL import Image

        with Image.open(file) as image:
            for number in range(self._first, self._first + self.count):
                image.seek(number)
                image.load()
                yield image

    def frames(self, file: IO[bytes]) -> Iterator[tuple[Image.Image, float]]:
        return ((_frame(image), _seconds(image)) for image in self._played(file))

    def durations(self, file: IO[bytes]) -> list[float]:
        return list(map(_seconds, self._played(file)))


def _frame(image: Image.Image) -> Image.Image:
    """Pillow gives a GIF's first frame in one mode and the rest in another."""
    from PIL import ImageOps

    frame = image.copy() if image.mode.startswith("I") else image.convert("RGBA")
    return ImageOps.exif_transpose(frame) or frame
