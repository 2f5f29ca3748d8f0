"""How a TIFF's first page is stored, as its tags say."""

from __future__ import annotations

import io
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any

from PIL import TiffImagePlugin, UnidentifiedImageError

WHITE_IS_ZERO, GREY, RGB, PALETTE, CMYK, YCBCR, LAB, ICC_LAB = 0, 1, 2, 3, 5, 6, 8, 9
UNSIGNED, SIGNED, FLOAT = 1, 2, 3
PREMULTIPLIED, STRAIGHT = 1, 2
UNCOMPRESSED, OLD_JPEG, JPEG = 1, 6, 7

# The name of each photometric interpretation that has a meaning in RGB, and its number of channels.
_SPACES = {
    WHITE_IS_ZERO: ("white-is-zero grey", 1),
    GREY: ("grey", 1),
    RGB: ("RGB", 3),
    PALETTE: ("palette", 1),
    CMYK: ("CMYK", 4),
    YCBCR: ("YCbCr", 3),
    LAB: ("Lab", 3),
    ICC_LAB: ("ICC Lab", 3),
}
_OTHER_SPACES = {4: "mask", 10: "ITU Lab", 32803: "raw sensor", 32844: "LogL", 32845: "LogLuv", 34892: "raw"}
_FORMATS = {UNSIGNED: "", SIGNED: "signed ", FLOAT: "floating-point ", 5: "complex ", 6: "complex "}


@dataclass(frozen=True)
class Layout:
    tags: Mapping[int, Any]
    big_endian: bool
    bigtiff: bool
    file_size: int

    @classmethod
    def of(cls, file: IO[bytes]) -> Layout:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        header = file.read(16)
        bigtiff = b"+" in header[:4]
        if len(header) < 16:
            raise UnidentifiedImageError
        # Pillow knows a BigTIFF only by the little-endian signature.
        known = b"II+\0" + header[4:] if bigtiff else header[:8]
        tags: Any = TiffImagePlugin.ImageFileDirectory_v2(known, prefix=header[:2])
        if not 0 < tags.next < size:
            raise UnidentifiedImageError
        file.seek(tags.next)
        tags.load(file)
        if 256 not in tags or 257 not in tags:
            raise UnidentifiedImageError
        return cls(tags, header.startswith(b"MM"), bigtiff, size)

    def values(self, tag: int, *default: int) -> tuple[Any, ...]:
        value = self.tags.get(tag, default)
        return tuple(value) if isinstance(value, tuple | bytes) else (value,)

    def _number(self, tag: int, default: int) -> int:
        return int(self.values(tag, default)[0])

    @property
    def bits(self) -> int:
        return self._number(258, 1)

    @property
    def compression(self) -> int:
        return self._number(259, UNCOMPRESSED)

    @property
    def space(self) -> int:
        """The photometric interpretation, or the customary one where that tag is missing."""
        space = self._number(262, RGB if self.samples > 2 else GREY if self.bits > 8 else WHITE_IS_ZERO)
        if self.compression == OLD_JPEG:
            return YCBCR
        return GREY if space == YCBCR and self.samples == 1 else space

    @property
    def plain_ycbcr(self) -> bool:
        """Whether every pixel has its own chroma, with JPEG's weights and range."""
        weights = tuple(round(float(weight), 3) for weight in self.values(529))
        return (
            self.values(530) == (1, 1)
            and weights in ((), (0.299, 0.587, 0.114))
            and self.values(532) in ((), (0, 255, 128, 255, 128, 255))
        )

    @property
    def sparse(self) -> bool:
        """Whether some strips or tiles are left out of the file, as empty."""
        return self.compression != OLD_JPEG and 0 in self.values(324 if self.tiled else 273)

    @property
    def bits_reversed(self) -> bool:
        return self._number(266, 1) == 2

    @property
    def orientation(self) -> int:
        return self._number(274, 1)

    @property
    def samples(self) -> int:
        return self._number(277, 1)

    @property
    def planar(self) -> bool:
        return self._number(284, 1) == 2

    @property
    def predictor(self) -> int:
        return self._number(317, 1)

    @property
    def tiled(self) -> bool:
        return 324 in self.tags

    @property
    def format(self) -> int:
        return self._number(339, UNSIGNED)

    @property
    def depth(self) -> int:
        return self._number(32997, 1)

    @property
    def channels(self) -> int:
        """The samples that hold the colour; the rest are extra."""
        return _SPACES[self.space][1]

    @property
    def alpha(self) -> tuple[int, int] | None:
        """Which sample is alpha, and of which kind. An untagged fourth sample of RGB is."""
        kinds = self.values(338, *[STRAIGHT] * (self.space == RGB and self.samples == 4))
        for place, kind in enumerate(kinds, self.samples - len(kinds)):
            if kind in (PREMULTIPLIED, STRAIGHT) and place >= self.channels:
                return place, kind
        return None

    @property
    def pixels(self) -> int:
        """How many must be held to decode it, with every four samples counted as one."""
        page = self._number(256, 0) * self._number(257, 0) * self.depth
        tile = self._number(322, 0) * self._number(323, 0) * self._number(32998, 1)
        return max(page, tile) * -(-self.samples // 4)

    @property
    def missing_bytes(self) -> int:
        """How far its pixels run past the end of the file."""
        offsets, counts = map(self.values, (324, 325) if self.tiled else (273, 279))
        end: int = max(map(operator.add, offsets, counts), default=0)
        return max(0, end - self.file_size)

    def why_no_colours(self) -> str | None:
        """What keeps its samples from being read as colours, however they are decoded."""
        if self.space not in _SPACES:
            return "which has no conversion to RGB"
        if self.space == CMYK and (self._number(332, 1) != 1 or self.samples - len(self.values(338)) != 4):
            return "whose inks are not cyan, magenta, yellow and black"
        if self.format not in (UNSIGNED, SIGNED, FLOAT):
            return "whose samples are not real numbers"
        if self.space in (PALETTE, YCBCR, LAB, ICC_LAB) and self.format == FLOAT:
            return "which TIFF defines only for integers"
        if self.space in (LAB, ICC_LAB) and self.bits not in (8, 16):
            return "which TIFF defines only for 8 and 16 bits"
        if len(set(self.values(258)[: self.samples])) > 1 or len(set(self.values(339))) > 1:
            return "whose channels differ in type"
        return None

    def __str__(self) -> str:
        other = _OTHER_SPACES.get(self.space, f"photometric interpretation {self.space}")
        space = _SPACES[self.space][0] if self.space in _SPACES else other
        words = [
            "a",
            "big-endian" * self.big_endian,
            "planar" * self.planar,
            "tiled" * self.tiled,
            "BigTIFF" if self.bigtiff else "TIFF",
            f"of {self.bits}-bit {_FORMATS.get(self.format, 'untyped ')}{space}",
            "with extra samples" * bool(self.values(338)),
            f"(compression {self.compression})" * (self.compression != UNCOMPRESSED),
        ]
        return " ".join(filter(None, words))
