"""Video, written a frame at a time, in the form that every player takes: 8 bits, 4:2:0 and BT.709."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from typing import IO, Any

import numpy as np

from ...core.form import Array
from ..libraries import library
from ..stills import over

PADDED = "padded to an even size from {}x{}"  # the file's comment
CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
# FFmpeg's flags for bilinear chroma, taken from and given to every pixel, and accurate rounding.
EXACTLY = 0x2 | 0x2000 | 0x4000 | 0x40000

_BT709, _LIMITED_RANGE, _SRGB_CURVE = 1, 1, 13  # the codes of ITU-T H.273, and FFmpeg's for the range
_TICKS = 90000  # a second, where frames differ in length


class VideoWriter:
    name = "video"
    fastest = 1000
    longest_side = 16384

    def __init__(
        self, file: IO[bytes], extension: str, size: tuple[int, int], fps: float | None, quality: int | None
    ) -> None:
        """With no `fps`, each frame has a length of its own."""
        self._av, self._size, self._quality = library("av", "writing a video"), size, quality
        self._rate = None if fps is None else Fraction(fps).limit_denominator(1001)
        self._unit = Fraction(1, _TICKS) if self._rate is None else 1 / self._rate
        self.tick = 1000 * self._unit  # milliseconds
        self._kind, self._stream, self._now = CONTAINERS[extension], None, 0
        self._lengths: dict[int, int] = {}  # of the frames that the encoder still holds, by their starts
        self._converter = self._av.video.reformatter.VideoReformatter()
        # By name, since FFmpeg opens the file again to move its index to the front, for browsers.
        options = {"movflags": "+faststart"} if self._kind in ("mp4", "mov") else {}
        with self._reporting():
            self._container = self._av.open(f"file:{file.name}", "w", self._kind, container_options=options)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._av.FFmpegError as error:
            raise OSError(f"{error.strerror}, in a video of {self._size[0]}x{self._size[1]}") from error

    def _start(self) -> Any:
        (width, height), quality = self._size, 85 if self._quality is None else self._quality
        if self._kind == "webm":
            codec, options = "libvpx-vp9", {"crf": str(round(63 - 0.5 * quality)), "b": "0", "cpu-used": "4"}
        else:
            # MP4 derives a frame's length from the order of decoding, so uneven frames must not be reordered.
            codec, options = "libx264", {"crf": str(round(51 - 0.4 * quality))}
            options |= {"bf": "0"} if self._rate is None else {}
        stream = self._container.add_stream(codec, self._rate or 25, options, time_base=self._unit)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        context.colorspace = context.color_primaries = _BT709
        context.color_range, context.color_trc, context.time_base = _LIMITED_RANGE, _SRGB_CURVE, self._unit
        if width % 2 or height % 2:
            self._container.metadata["comment"] = PADDED.format(width, height)
        return stream

    def add(self, pixels: Array, ticks: int) -> None:
        width, height = self._size
        colours = np.pad(over(pixels, 0), ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        with self._reporting():
            self._stream = self._stream or self._start()
            frame = self._converter.reformat(
                self._av.VideoFrame.from_ndarray(colours, "rgb24"),
                format="yuv420p",
                dst_colorspace="ITU709",
                dst_color_range="MPEG",
                interpolation=EXACTLY,
                threads=1,
            )
            frame.pts, frame.time_base = self._now, self._unit
            self._lengths[self._now] = ticks
            self._now += ticks
            self._encode(frame)

    def _encode(self, frame: Any) -> None:
        for packet in self._stream.encode(frame):  # type: ignore[attr-defined]
            packet.duration = self._lengths.pop(packet.pts, 0)
            self._container.mux(packet)

    def finish(self) -> None:
        with self._reporting():
            self._encode(None)
            self._container.close()

    def close(self) -> None:
        """Let go of the file, finished or not."""
        with contextlib.suppress(self._av.FFmpegError):
            self._container.close()
