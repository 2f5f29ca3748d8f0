"""Turns a program of one element into a program of one texel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import ir
from ...building.builder import Builder
from ...building.cost import weight_of
from ...compiler import Declined
from ...passes.listed import list_of
from ...types import I32, MAX_RANK
from ..layout import LayoutWord, Packing, texels_of
from ..texels import texel_builder
from . import addressing
from .lanes import Lanes, LockStep

# Beyond these, four copies side by side cost more compile time and registers than sharing saves.
_MOST_STATEMENTS = 700
_MOST_INDEXED_WEIGHT = 160
_MOST_LIST_ITEMS = 64
_HEAVIEST_TOGETHER = 6000
_MOST_THRIFTY_STATEMENTS = 1000


def pack(
    program: ir.Program,
    output: Packing,
    inputs: Sequence[Packing],
    lock_step: bool,
    share_windows: bool,
    thrifty: bool = False,
    wide: Packing | None = None,
) -> tuple[ir.Program, list[Declined]]:
    """The result's coordinates 0 and 1 are the texel's column and row. It yields four elements per output.

    The outputs are either all numbers, four elements to a texel, or all vectors, one to a texel.
    Elements that are computed together share their passes of loops, so `thrifty` goes further for that.

    Or they are all wide, and of one shape. Each texel then computes its whole element, and keeps its own
    part. But with `wide`, which is their packing, the coordinates are those of an element, on a grid that is
    packed as `output`. The result then yields all its texels, and after them the column and row of each.
    """
    if program.outputs[0].shape:
        return _pack(program, output, inputs, None, share_windows, wide)
    if thrifty and lock_step and _fits_lock_step(list(ir.walk(program.body))):
        return _pack(program, output, inputs, None, share_windows)
    reason = why_not_lock_step(list(ir.walk(program.body)), lock_step)
    packed, declined = _pack(program, output, inputs, reason, share_windows)
    if reason or weight_of(packed.body.statements) <= _HEAVIEST_TOGETHER:
        return packed, declined
    return _pack(program, output, inputs, "together they would be slow to compile", share_windows)


def _pack(
    program: ir.Program,
    output: Packing,
    inputs: Sequence[Packing],
    apart: str | None,
    share_windows: bool,
    wide: Packing | None = None,
) -> tuple[ir.Program, list[Declined]]:
    """`apart` is the reason, if there is one, to compute a texel's elements in turn."""
    build = texel_builder()
    start = build.mark()
    statements = list(ir.walk(program.body))
    added = program.outputs[0].shape
    column: ir.Value = ir.coord(0)
    row: ir.Value = ir.coord(1)
    if any(type(statement) in (ir.Loop, ir.Call) for statement in statements):
        # Drivers also run the fragments around an odd-sized target, where a loop might never end.
        column = build.op("min", column, addressing.word(addressing.OUTPUT, LayoutWord.LAST_COLUMN))
        row = build.op("min", row, addressing.word(addressing.OUTPUT, LayoutWord.LAST_ROW))
    extents = [ir.extent(axis) for axis in range(0 if added else 1, program.rank)]
    inner = [] if wide else [ir.const(I32, length) for length in reversed(added[:-1])]
    texel, *others = addressing.output_position(build, output, column, row, [*inner, *extents])
    arrays = [addressing.Stored(a.type.element, p) for a, p in zip(program.arrays, inputs, strict=True)]
    declined: list[Declined] = []

    def run(xs: Lanes, rest: Lanes, mask: Lanes, turn: ir.Value | None = None) -> list[Lanes]:
        leaves: dict[ir.Value, Lanes] = {ir.coord(axis): [ir.ZERO] * len(xs) for axis in range(MAX_RANK)}
        leaves.update({ir.coord(axis): [value] * len(xs) for axis, value in enumerate(rest, 1)})
        leaves[ir.coord(0)] = xs
        lanes = LockStep(build, program.body, leaves, arrays, share_windows, turn)
        yields = lanes.run(program.body, mask)
        declined.extend(lanes.declined)
        return yields

    words: list[ir.Value] = []
    if added:
        within, position = others[: len(inner)], others[len(inner) :]
        components = iter(run(position[:1], position[1:], [ir.TRUE]))
        build.span = None
        for result in program.outputs:
            yields = [next(components)[0] for _ in range(result.yields)]
            texels = _padded_texels(result, yields)
            if not wide and len(texels) > 1:
                row = addressing.flat_index(build, within[::-1], inner[::-1])
                table = list_of(build.since(start), yields) if result.type.parts == 1 else None
                texels = [_own_texel(build, table or texels, added[-1], row, texel)]
            words += [word for own in texels for word in own]
        if wide:
            element = addressing.flat_index(build, position[::-1], extents[::-1])
            words += addressing.wide_positions(build, wide, added, element)
    elif apart:
        reason = f"the four elements of a texel are computed in turn, not together, because {apart}"
        declined.append(Declined(None, reason))
        lane = ir.Variable(I32, "lane")
        places = _places(program)
        carried = [ir.Variable(program.body.yields[number].type, "word") for number, _ in places]
        first = build.op("quad", texel)
        real_lanes = build.op("min", build.op("sub", ir.extent(0), first), ir.const(I32, 4))
        build.begin()
        results = run([build.op("add", first, lane)], others, [ir.TRUE], lane)
        for (number, place), variable in zip(places, carried, strict=True):
            here = build.op("eq", lane, ir.const(I32, place))
            words.append(build.op("select", here, results[number][0], variable))
        body = build.end([*words, ir.FALSE])
        build.span = None
        initial = [ir.undefined(variable.type) for variable in carried]
        words = list(build.loop(real_lanes, lane, carried, initial, body))
    else:
        xs = [build.op("add", build.op("quad", texel), ir.const(I32, lane)) for lane in range(4)]
        real = [ir.TRUE, *(build.op("lt", x, ir.extent(0)) for x in xs[1:])]  # the others are padding
        results = run(xs, others, real)
        words = [results[number][place] for number, place in _places(program)]
    return replace(program, body=build.end(words)), declined


def _padded_texels(output: ir.Output, yields: Lanes) -> list[Lanes]:
    parts, padding = output.type.parts, ir.undefined(output.type.carrier)
    return [
        [*yields[items.start * parts : items.stop * parts], *[padding] * ((4 - len(items)) * parts)]
        for items in texels_of(output.shape)
    ]


def _own_texel(
    build: Builder, texels: ir.Table | list[Lanes], length: int, row: ir.Value, texel: ir.Value
) -> Lanes:
    """A texel of one of an element's rows: from a table, or by a choice between pairs for each bit."""
    if isinstance(texels, ir.Table):
        first = build.op("add", build.op("mul", row, ir.const(I32, length)), build.op("quad", texel))
        return [build.read(texels, build.op("add", first, ir.const(I32, lane))) for lane in range(4)]
    number, bit = build.op("add", build.op("mul", row, ir.const(I32, (length + 3) // 4)), texel), 1
    while len(texels) > 1:
        odd = build.op("ne", build.op("and", number, ir.const(I32, bit)), ir.ZERO)
        pairs = zip(texels[1::2], texels[::2], strict=False)
        chosen: list[Lanes] = [[build.op("select", odd, *two) for two in zip(*p, strict=True)] for p in pairs]
        texels, bit = chosen + texels[2 * len(chosen) :], 2 * bit
    return texels[0]


def _places(program: ir.Program) -> list[tuple[int, int]]:
    """For each number that is stored, in order: which of the yields it is, and of which of four elements."""
    places: list[tuple[int, int]] = []
    for output in program.outputs:
        first = len(places) // 4
        places += [(first + part, place) for place in range(4) for part in range(output.type.parts)]
    return places


def suits_lock_step(program: ir.Program) -> bool:
    return why_not_lock_step(list(ir.walk(program.body)), wanted=True) is None


def _fits_lock_step(statements: list[ir.Statement]) -> bool:
    """Whether the elements can be computed together at all, however slow that is to compile."""
    tables = [table for table in statements if type(table) is ir.Table and table.written]
    # A table that starts undefined only carries a comprehension's items out of its loop.
    items = sum(type(item) is not ir.Undefined for table in tables for item in table.items)
    free = sum(isinstance(s, ir.Read | ir.Store) and type(s.index) is ir.Const for s in statements)
    return items <= _MOST_LIST_ITEMS and len(statements) - free <= _MOST_THRIFTY_STATEMENTS


def why_not_lock_step(statements: list[ir.Statement], wanted: bool) -> str | None:
    items = sum(len(table.items) for table in statements if type(table) is ir.Table and table.written)
    if not wanted:
        return "that is switched off"
    if len(statements) > _MOST_STATEMENTS:
        return f"the kernel has over {_MOST_STATEMENTS} operations"
    if items > _MOST_LIST_ITEMS:
        return f"its local lists hold over {_MOST_LIST_ITEMS} numbers"
    if _indexed_weight(statements) > _MOST_INDEXED_WEIGHT:
        return "it often indexes its local lists by a number that varies"
    return None


def _indexed_weight(statements: list[ir.Statement]) -> int:
    """The weight of the written lists that have to be in memory, because some index into them varies."""
    accesses = [s for s in statements if isinstance(s, ir.Read | ir.Store) and s.table.written]
    tables = {access.table for access in accesses if type(access.index) is not ir.Const}
    return sum(4 * len(table.items) for table in tables) + weight_of(a for a in accesses if a.table in tables)
