"""How an array lies in a texture, four elements to a texel.

The last axis is always padded to a multiple of four, so the place within a texel is `index & 3` in every
layout. What differs is where the texel is. That depends on the shape alone, and the format on the type alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from math import prod
from typing import NamedTuple

from ..types import Type

_THINNEST = 4  # rasterisers work on blocks of fragments, which a thinner texture leaves mostly idle
_LONGEST_THIN = 64
# llvmpipe gives each of its threads tiles of 64 x 64 fragments, so a small square would keep just one busy.
_LOWEST_FOLD, _WIDEST_LOW_FOLD = 3, 9  # as powers of two


class Format(NamedTuple):
    """A texel has four unsigned channels. Four elements that need over 16 bytes go on in further textures.

    Those are the array's planes. A fragment can write several textures, but only one texel of each.
    """

    channel_bytes: int
    planes: int
    normalised: bool = False  # a shader sees each channel as a float from 0 to 1
    channels: int = 4  # or 1, for an image of words on which atomic operations work

    @classmethod
    def of(cls, element: Type, normalised_bytes: bool = False) -> Format:
        size = element.dtype.itemsize
        return cls(min(size, 4), max(size // 4, 1), normalised_bytes and size == 1)

    def bytes_for(self, size: tuple[int, int]) -> int:
        return self.channels * self.channel_bytes * self.planes * size[0] * size[1]


WORDS, SINGLE_WORDS = Format(4, 1), Format(4, 1, channels=1)


class Packing(Enum):
    ROWS = "a texture row per array row"
    PIXELS = "a texel per item of the last axis but one, in rows"
    FOLDED = "texels in order, folded into rows"
    FOLDED_ITEMS = "a texel per array row, folded into rows"

    @property
    def folded(self) -> bool:
        return self in (Packing.FOLDED, Packing.FOLDED_ITEMS)


class LayoutWord:
    """The numbers that describe a layout to a shader: the `axis` of a "layout" `Source`."""

    SHIFT, LAST_COLUMN, LAST_ROW, ROW_TEXELS, LAST_TEXEL = range(5)


@dataclass(frozen=True, slots=True)
class Layout:
    packing: Packing
    size: tuple[int, int]  # of the texture: width and height
    rows: int  # of the array: the product of its leading axes
    row_texels: int

    @property
    def words(self) -> tuple[int, ...]:
        width, height = self.size
        return width.bit_length() - 1, width - 1, height - 1, self.row_texels, self.rows * self.row_texels - 1


def is_wide(added: tuple[int, ...]) -> bool:
    """Whether a result that adds these axes is neither a number nor a vector, which is one texel."""
    return len(added) > 1 or prod(added) > 4


def texels_of(added: tuple[int, ...]) -> list[range]:
    """Which of an element's items are in each of its texels."""
    last = added[-1]
    rows = range(0, prod(added), last)
    return [range(row + k, row + min(k + 4, last)) for row in rows for k in range(0, last, 4)]


def lay_out(shape: tuple[int, ...], longest_side: int) -> Layout:
    """The layout of an array. If it cannot fit, the height comes out above `longest_side`."""
    rows, row_texels = max(prod(shape[:-1]), 1), max((shape[-1] + 3) // 4, 1) if shape else 1
    narrow = row_texels == 1 and len(shape) > 1

    def fits(width: int, height: int) -> bool:
        short, long = sorted((width, height))
        return long <= longest_side and (short >= _THINNEST or long <= _LONGEST_THIN)

    if narrow and len(shape) > 2 and shape[-2] and fits(shape[-2], height := max(rows // shape[-2], 1)):
        return Layout(Packing.PIXELS, (shape[-2], height), rows, 1)
    if len(shape) > 1 and fits(row_texels, rows):
        return Layout(Packing.ROWS, (row_texels, rows), rows, row_texels)
    texels = rows * row_texels
    width = 1 << min(_fold(texels), longest_side.bit_length() - 1)
    packing = Packing.FOLDED_ITEMS if narrow else Packing.FOLDED
    return Layout(packing, (width, -(-texels // width)), rows, row_texels)


def _fold(texels: int) -> int:
    """The width to fold at, as a power of two: a square's, or more where that pads by at most a sixteenth."""
    bits = (texels - 1).bit_length()
    square, low = (bits + 1) // 2, min(bits - _LOWEST_FOLD, _WIDEST_LOW_FOLD)
    return next((wide for wide in range(low, square, -1) if 16 * (-texels % (1 << wide)) <= texels), square)
