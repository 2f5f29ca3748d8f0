"""Writes a tile's results to an output."""

from __future__ import annotations

from ..types import Type
from .tile import Parts, Tile
from .transposes import rows_of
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
        if width > 4:
            _put_rows(out, pointer, values, mask)
            continue
        picks = [number * lanes + lane for lane in range(lanes) for number in range(width)]
        spread = mask if mask == TRUE else out.shuffle(mask, [pick % lanes for pick in picks])
        _put(out, pointer, out.shuffle(out.concatenate(values), picks), spread, mask)


def _put_rows(out: Writer, pointer: Register, values: list[Register], mask: Register) -> None:
    """Four items of each lane at a time. Lanes outside the mask write to a spare row."""
    element, lanes, width = values[0].element, values[0].width, len(values)
    rows = [out.offset(pointer, element, lane * width) for lane in range(lanes)]
    if mask != TRUE:
        key = "spare row", element, width
        spare = out.recall(key) or out.remember(key, out.allocate(f"[{width} x {element}]"))
        is_on = [out.pure("i1", 1, f"extractelement {mask}, i32 {lane}") for lane in range(lanes)]
        rows = [out.select(on, row, spare) for on, row in zip(is_on, rows, strict=True)]
    for first in range(0, width, 4):
        start = min(first, width - 4)  # the last four overlap those before
        for row, items in zip(rows, rows_of(out, values[start : start + 4]), strict=True):
            out.store(out.offset(row, element, start), items)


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
