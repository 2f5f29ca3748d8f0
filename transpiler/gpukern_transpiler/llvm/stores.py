"""Writes a tile's results to an output."""

from __future__ import annotations

from ..types import Type
from .tile import Parts, Tile
from .writer import TRUE, Register, Writer, bytes_of


def store(
    tile: Tile,
    output: Register,
    type: Type,
    corner: Register,
    pitch: Register,
    components: list[Parts],
    masks: Parts,
    is_interleaved: bool,
) -> None:
    """`corner` is the first element's flat index, and `pitch` the length of a row."""
    out, lanes, width = tile.out, tile.lanes, len(components)
    for part, ((row, column), mask) in enumerate(zip(tile.places, masks, strict=True)):
        values = [out.splat(tile.narrow(parts[part], type), lanes) for parts in components]
        element = values[0].element
        first = out.binary("add", corner, out.binary("mul", pitch, row)) if row else corner
        pointer = out.offset(
            out.offset(output, element, out.binary("mul", first, width)), element, column * width
        )
        if lanes == 1 or width == 1 or is_interleaved:
            for number, value in enumerate(values):
                _put(out, out.offset(pointer, element, number * lanes), value, mask, mask)
            continue
        picks = [number * lanes + lane for lane in range(lanes) for number in range(width)]
        spread = mask if mask == TRUE else out.shuffle(mask, [pick % lanes for pick in picks])
        _put(out, pointer, out.shuffle(out.concatenate(values), picks), spread, mask)


def _put(out: Writer, pointer: Register, run: Register, mask: Register, lanes: Register) -> None:
    """LLVM masks 8- and 16-bit numbers by a branch for each, so those are stored whole if they can be."""
    if mask == TRUE or bytes_of(run.element) >= 4:
        out.store(pointer, run, mask)
        return
    is_partial = out.any([out.negate(lanes)])
    with out.when(is_partial):
        out.store(pointer, run, mask)
    with out.when(out.negate(is_partial)):
        out.store(pointer, run)
