"""A video's frames, as a player shows them."""

from __future__ import annotations

import contextlib
import itertools
import math
import re
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import IO, Any

from PIL import Image

from ...core.form import Array
from ...core.sites import warn
from ...errors import KernelWarning
from ..deep import deep_image
from ..errors import PictureError
from ..libraries import library
from ..limits import check_size, most_pixels
from ..tiff.samples import upright
from ..timing import UNTIMED
from .gamut import as_srgb, is_beyond_srgb
from .levels import WEIGHTS, deep_rgb
from .signatures import DEMUXERS
from .writing import EXACTLY, PADDED

_UNSPECIFIED, _BT601, _BT709 = 2, 6, 1  # matrices, by the codes of ITU-T H.273
# The EXIF orientation for the signs of the display matrix's a, b, c and d.
_ORIENTATIONS = {
    (1, 0, 0, 1): 1,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class Video:
    count, loop = None, False

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._av, self._name = library("av", f"{name} is a video, and reading it"), name
        with self._stream(file) as stream:
            if (first := next(self._decoded(stream), None)) is None:
                raise ValueError("it has no frames")
            self._stretched = _with_square_pixels(first.width, first.height, stream.sample_aspect_ratio)
            check_size(math.prod(self._stretched))
            tags = {key.lower(): text for key, text in stream.container.metadata.items()}
            self._kept = _without_padding(self._stretched, tags.get("comment", ""))
            self._orientation = _orientation(first, name)
            rate = stream.guessed_rate or stream.average_rate
            self._period = float(1 / rate) if rate else UNTIMED
            is_steady = rate and (not stream.average_rate or abs(stream.average_rate / rate - 1) < 1e-4)
            # Matroska states a rate whatever the frames do, so there the times decide.
            self.fps = float(rate) if is_steady and stream.frames else None
            if is_beyond_srgb(first.color_trc, first.color_primaries):
                warn(
                    f"{name} is an HDR or wide-gamut video. Its frames are converted to sRGB, which dulls "
                    "the brightest and the most vivid colours.",
                    KernelWarning,
                )
        self.size = self._kept[::-1] if self._orientation > 4 else self._kept

    @contextlib.contextmanager
    def _stream(self, file: IO[bytes]) -> Iterator[Any]:
        av, limit = self._av, most_pixels()
        # Decoders count the pixels that they pad rows with, so this only stops what is far too large.
        decoding = {} if limit is None else {"max_pixels": str(min(2 * limit + 2**16, 2**31 - 1))}
        only_this_file = {"format_whitelist": DEMUXERS, "protocol_whitelist": "none"}
        file.seek(0)
        try:
            with av.open(
                file, "r", options=decoding, container_options=only_this_file, metadata_errors="replace"
            ) as container:
                covers = av.stream.Disposition.attached_pic
                stream = next(
                    (each for each in container.streams.video if not each.disposition & covers), None
                )
                if stream is None or stream.codec_context is None:
                    cause = "has no video" if stream is None else "is in a codec that PyAV cannot decode"
                    raise PictureError(f"{self._name} {cause}")
                check_size(stream.codec_context.width * stream.codec_context.height)
                stream.codec_context.options = {**decoding, "err_detect": "crccheck+explode"}
                yield stream
        except av.FFmpegError as error:
            raise ValueError(error.strerror) from error

    def _packets(self, stream: Any) -> Iterator[Any]:
        """FFmpeg ends quietly where a file is cut short, so this compares what came with what is stated."""
        container, count, end = stream.container, 0, 0.0
        for packet in container.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream:
                if packet.is_corrupt:
                    raise ValueError(f"frame {count} is incomplete")
                count += bool(packet.size)
                yield packet
        kind, stated = container.format.name, (container.duration or 0) / self._av.time_base
        if kind == "avi":
            stated = float(stream.frames * stream.time_base)
        if kind.startswith("mov") and count < (listed := len(stream.index_entries)):
            raise ValueError(f"it ends after {count} of its {listed} frames")
        if kind.startswith(("matroska", "avi", "flv")) and count and stated - end > 0.1 + 1.5 * end / count:
            raise ValueError(f"it ends after {end:.1f} of its {stated:.1f} seconds")

    def _decoded(self, stream: Any) -> Iterator[Any]:
        packets = itertools.dropwhile(lambda packet: not packet.is_keyframe, self._packets(stream))
        for number, frame in enumerate(frame for packet in packets for frame in packet.decode()):
            if frame.is_corrupt:
                raise ValueError(f"frame {number} has errors")
            yield frame

    def frames(self, file: IO[bytes]) -> Iterator[tuple[Image.Image, float]]:
        seconds = itertools.chain(self.durations(file, forgiving=True), itertools.repeat(self._period))
        converter = self._av.video.reformatter.VideoReformatter()
        with self._stream(file) as stream:
            for frame in self._decoded(stream):
                yield self._image(frame, converter), next(seconds)

    def durations(self, file: IO[bytes], forgiving: bool = False) -> list[float]:
        """From the packets, with nothing decoded. If `forgiving`, those up to any damage."""
        times: list[tuple[int | None, int]] = []
        with contextlib.suppress(*[ValueError] * forgiving), self._stream(file) as stream:
            unit = stream.time_base
            for packet in itertools.dropwhile(lambda packet: not packet.is_keyframe, self._packets(stream)):
                if packet.size and not packet.is_discard:
                    times.append((packet.dts if packet.pts is None else packet.pts, packet.duration or 0))
        if not times or any(start is None for start, _ in times):
            return [self._period] * len(times)
        starts, lengths = zip(*sorted(times), strict=True)
        steps = [float((after - before) * unit) for before, after in itertools.pairwise(starts)]
        steps.append(float(lengths[-1] * unit) or self._period)
        # Matroska rounds times to milliseconds, which would make a steady rate seem uneven.
        is_steady = unit <= 0.001 and all(abs(step - self._period) < unit for step in steps)
        return [self._period] * len(steps) if is_steady else steps

    def _image(self, frame: Any, converter: Any) -> Image.Image:
        samples = self._samples(frame, converter)[: self._kept[1], : self._kept[0]]
        if is_beyond_srgb(frame.color_trc, frame.color_primaries):
            samples = as_srgb(samples, frame.color_trc, frame.color_primaries)
        samples = upright(samples, self._orientation)
        return deep_image(samples, 16) if samples.itemsize > 1 else Image.fromarray(samples)

    def _samples(self, frame: Any, converter: Any) -> Array:
        parts = frame.format.components
        bits, has_alpha = max(part.bits for part in parts), any(part.is_alpha for part in parts)
        options: dict[str, Any] = {"interpolation": EXACTLY, "threads": 1}
        is_yuv = len(parts) > 2 and not frame.format.is_rgb
        if is_yuv and frame.colorspace == _UNSPECIFIED:  # as players guess; JPEG's is always 601
            is_hd = (frame.width >= 1280 or frame.height > 576) and not frame.format.name.startswith("yuvj")
            frame.colorspace = _BT709 if is_hd else _BT601
        if is_yuv and bits > 8 and frame.colorspace in WEIGHTS:
            kind = f"yuv{'a' * has_alpha}444p{bits}le"
            return deep_rgb(converter.reformat(frame, *self._stretched, kind, **options), frame.colorspace)
        kind = [["rgb24", "rgba"], ["rgb48le", "rgba64le"]][bits > 8][has_alpha]
        samples: Array = converter.reformat(frame, *self._stretched, kind, **options).to_ndarray()
        return samples


def _with_square_pixels(width: int, height: int, aspect: Fraction | None) -> tuple[int, int]:
    return max(round(width * (aspect or 1)), 1), height


def _without_padding(size: tuple[int, int], comment: str) -> tuple[int, int]:
    """A converted copy keeps the comment, but may have another size."""
    if found := re.fullmatch(PADDED.format(r"(\d{1,5})", r"(\d{1,5})"), comment):
        width, height = map(int, found.groups())
        if (width + width % 2, height + height % 2) == size:
            return width, height
    return size


def _orientation(frame: Any, name: str) -> int:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    noise = max(map(abs, (a, b, c, d))) / 100
    signs: Any = tuple((entry > noise) - (entry < -noise) for entry in (a, b, c, d))
    if any(signs) and signs not in _ORIENTATIONS:
        raise PictureError(f"{name} is to be shown turned by {frame.rotation} degrees, not by a right angle")
    return _ORIENTATIONS.get(signs, 1)
