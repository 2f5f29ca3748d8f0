"""Writes a tile's results to an output."""

from __future__ import annotations

from collections.abc import Callable

from ..types import Type
from .tile import Parts, Tile
from .transposes import rows_of
from .writer import TRUE, Register, Writer, bytes_of, literal, stored_element_of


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
    for part, mask in enumerate(masks):
        values = [out.splat(tile.narrow(parts[part], type), lanes) for parts in components]
        element = values[0].element
        pointer = _start(tile, part, output, element, corner, pitch, width)
        if lanes == 1 or width == 1 or is_interleaved:
            for number, value in enumerate(values):
                put(out, out.offset(pointer, element, number * lanes), value, mask, mask)
            continue
        if width > 4:
            rows = _rows(out, pointer, element, lanes, width, mask)
            for start in [*range(0, width - 4, 4), width - 4]:  # the last four overlap those before
                _put_four(out, rows, start, values[start : start + 4])
            continue
        picks = [number * lanes + lane for lane in range(lanes) for number in range(width)]
        spread = mask if mask == TRUE else out.shuffle(mask, [pick % lanes for pick in picks])
        put(out, pointer, out.shuffle(out.concatenate(values), picks), spread, mask)


def store_list(
    tile: Tile,
    output: Register,
    type: Type,
    corner: Register,
    pitch: Register,
    width: int,
    item: Callable[[int, Register], Register],
    masks: Parts,
) -> None:
    """As `store`, but in a loop, where `item` gives a part's component at an index."""
    out, element = tile.out, stored_element_of(type)
    for part, mask in enumerate(masks):
        rows = _rows(
            out, _start(tile, part, output, element, corner, pitch, width), element, tile.lanes, width, mask
        )
        with out.count(literal("i64", 0), literal("i64", width), 4) as first:
            start = out.binary("smin", first, width - 4)
            four = [tile.narrow(item(part, out.binary("add", start, k)), type) for k in range(4)]
            _put_four(out, rows, start, four)


def _start(
    tile: Tile, part: int, output: Register, element: str, corner: Register, pitch: Register, width: int
) -> Register:
    out, (row, column) = tile.out, tile.places[part]
    first = out.binary("add", corner, out.binary("mul", pitch, row)) if row else corner
    return out.offset(out.offset(output, element, out.binary("mul", first, width)), element, column * width)


def _rows(
    out: Writer, pointer: Register, element: str, lanes: int, width: int, mask: Register
) -> list[Register]:
    """Where each lane's items go. Lanes outside the mask write to a spare row."""
    rows = [out.offset(pointer, element, lane * width) for lane in range(lanes)]
    if mask != TRUE:
        key = "spare row", element, width
        spare = out.recall(key) or out.remember(key, out.allocate(f"[{width} x {element}]"))
        is_on = [out.pure("i1", 1, f"extractelement {mask}, i32 {lane}") for lane in range(lanes)]
        rows = [out.select(on, row, spare) for on, row in zip(is_on, rows, strict=True)]
    return rows


def _put_four(out: Writer, rows: list[Register], start: Register | int, four: list[Register]) -> None:
    for row, items in zip(rows, rows_of(out, four), strict=True):
        out.store(out.offset(row, items.element, start), items)


def put(out: Writer, pointer: Register, run: Register, mask: Register, lanes: Register) -> None:
    """LLVM masks 8- and 16-bit numbers by a branch for each, so those are stored whole if they can be."""
    if mask == TRUE or bytes_of(run.element) >= 4:
        out.store(pointer, run, mask)
        return
    is_partial = out.any([out.negate(lanes)])
    with out.when(is_partial):
        out.store(pointer, run, mask)
    with out.when(out.negate(is_partial)):
        out.store(pointer, run)
