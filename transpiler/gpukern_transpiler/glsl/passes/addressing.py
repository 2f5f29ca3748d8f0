"""The arithmetic between array indexes and texel positions, in both directions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ... import ir
from ...building.builder import Builder
from ...types import I32, Type
from ..layout import LayoutWord, Packing, texels_of
from ..texels import fetch_texel

_TWO, _THREE = ir.const(I32, 2), ir.const(I32, 3)
_DEEPEST_STEPS = 10  # operations
OUTPUT = -1  # the grid that the shader runs over
WIDE_OUTPUT = -2  # the textures that it writes, where each place of that grid is several of their texels


class Stored(NamedTuple):
    """How one of the program's arrays lies in its textures."""

    element: Type
    packing: Packing


def word(array: int, number: int) -> ir.Value:
    return ir.uniform(I32, ir.Source("layout", array, number))


def output_position(
    build: Builder, packing: Packing, column: ir.Value, row: ir.Value, extents: Sequence[ir.Value]
) -> list[ir.Value]:
    """The indexes of the texel being drawn, last axis first.

    The first one counts texels along that axis; `extents` are the lengths of the other axes, in that order.
    """
    position: list[ir.Value]
    if packing is Packing.ROWS:
        position, rest = [column], row
    elif packing is Packing.PIXELS:
        position, rest = [ir.ZERO, column], row
    else:
        rest = build.op(
            "add", build.op("mul", row, word(OUTPUT, LayoutWord.LAST_COLUMN)), build.op("add", row, column)
        )
        # The spare texels repeat the last one.
        rest = build.op("min", rest, word(OUTPUT, LayoutWord.LAST_TEXEL))
        position = [ir.ZERO] if packing is Packing.FOLDED_ITEMS else []
    for length in [word(OUTPUT, LayoutWord.ROW_TEXELS), *extents][len(position) : -1]:
        quotient = build.op("natural_div", rest, length)
        position.append(build.op("sub", rest, build.op("mul", quotient, length)))
        rest = quotient
    return [*position, rest]


def wide_positions(
    build: Builder, packing: Packing, added: tuple[int, ...], element: ir.Value
) -> list[ir.Value]:
    """The column and the row of each texel of the `element`-th element of a wide result."""
    count = len(texels_of(added))
    if packing.folded:
        first = build.op("mul", element, ir.const(I32, count))
        numbers = [build.op("add", first, ir.const(I32, k)) for k in range(count)]
        return [value for number in numbers for value in _unfolded(build, WIDE_OUTPUT, number)]
    width = added[-2] if packing is Packing.PIXELS else (added[-1] + 3) // 4
    top = build.op("mul", element, ir.const(I32, count // width))
    return [
        value
        for k in range(count)
        for value in (ir.const(I32, k % width), build.op("add", top, ir.const(I32, k // width)))
    ]


def _unfolded(build: Builder, array: int, number: ir.Value) -> tuple[ir.Value, ir.Value]:
    column = build.op("and", number, word(array, LayoutWord.LAST_COLUMN))
    return column, build.op("short_shr", number, word(array, LayoutWord.SHIFT))


def flat_index(build: Builder, indices: Sequence[ir.Value], lengths: Sequence[ir.Value]) -> ir.Value:
    """Both are in NumPy's order."""
    total: ir.Value = ir.ZERO
    for index, length in zip(indices, lengths, strict=True):
        total = build.op("add", build.op("mul", total, length), index)
    return total


def texel_index(build: Builder, index: ir.Value) -> ir.Value:
    return build.op("shr", index, _TWO)


def word_index(build: Builder, index: ir.Value) -> ir.Value:
    return build.op("and", index, _THREE)


def fetch(
    build: Builder, load: ir.Load, stored: Stored, leading: Sequence[ir.Value], texel: ir.Value
) -> Sequence[ir.Value]:
    """The load's part of each element in the `texel`-th texel of one row of the array."""
    element, packing = stored
    column, row = texel_position(build, load.array, packing, leading, texel)
    return fetch_texel(build, element, load.array, column, row)[load.part :: element.parts]


def texel_position(
    build: Builder, array: int, packing: Packing, leading: Sequence[ir.Value], texel: ir.Value
) -> tuple[ir.Value, ir.Value]:
    """The column and the row, in its textures, of the `texel`-th texel of one row of an array."""

    def flat(indices: Sequence[ir.Value]) -> ir.Value:
        return flat_index(build, indices, [ir.length(array, axis) for axis in range(len(indices))])

    if packing is Packing.ROWS:
        return texel, flat(leading)
    if packing is Packing.PIXELS:
        return leading[-1], flat(leading[:-1])
    number = flat(leading)
    if packing is Packing.FOLDED:
        number = build.op("add", build.op("mul", number, word(array, LayoutWord.ROW_TEXELS)), texel)
    return _unfolded(build, array, number)


def pick(build: Builder, words: Sequence[ir.Value], index: ir.Value) -> ir.Value:
    """The word that holds element `index` of the last axis."""
    if type(number := word_index(build, index)) is ir.Const:
        return words[int(number.value)]
    odd, high = (build.op("ne", build.op("and", index, bit), ir.ZERO) for bit in (ir.ONE, _TWO))
    low_pair, high_pair = (build.op("select", odd, words[first + 1], words[first]) for first in (0, 2))
    return build.op("select", high, high_pair, low_pair)


def within_two_texels(index: ir.Value, varying: set[object]) -> bool:
    """Whether each lane's `index` is sure to be in the first lane's texel or the last lane's."""
    while type(index) is ir.Op and index.name in ("min", "max", "shr", "natural_div"):
        a, b = index.args
        if b not in varying:
            index = a
        elif a not in varying and index.name in ("min", "max"):
            index = b
        else:
            return False
    while type(index) is ir.Op and index.name in ("add", "sub"):
        moving = [arg for arg in index.args if arg in varying]
        if len(moving) != 1:
            return False
        index = moving[0]
    return index is ir.coord(0)


def moves_by_steps(index: ir.Value, varying: set[object], depth: int = 0) -> bool:
    """Whether neighbouring lanes differ by at most one, in either direction, as mirrored indexes do."""
    if index is ir.coord(0) or index not in varying:
        return True
    if type(index) is not ir.Op or index.name not in ("min", "max", "add", "sub") or depth == _DEEPEST_STEPS:
        return False
    if index.name in ("add", "sub") and varying.issuperset(index.args):
        return False
    return all(moves_by_steps(arg, varying, depth + 1) for arg in index.args)
