"""Writes the loops that visit the output: from work items to rows, and on to their interior and border."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from .. import ir
from ..compiler import Declined, Optimisations
from ..passes.listed import list_of
from .affine import X
from .body import Body, Mask
from .conversions import Conversions
from .entries import FIRST, LAST
from .frame import Frame
from .library import Library
from .loads import Loads, Walks
from .module import CHECK, ENTRY, MERGE
from .panels import panel_of
from .passes.interior import Interior
from .stores import store, store_list
from .target import Target
from .tile import Parts, Tile
from .tiling import Tiling
from .writer import TRUE, Register, Writer, literal, literals
from .writes.copies import Copies, merging

_ZERO = literal("i64", 0)


class Traversal:
    """Making one writes the whole module, from two versions of a program. Positions here are i64."""

    def __init__(
        self,
        program: ir.Program,
        general: ir.Program,
        interior: Interior | None,
        tiling: Tiling,
        target: Target,
        optimisations: Optimisations,
        copies: Mapping[int, Copies],
    ) -> None:
        self.general, self.interior, self.tiling = general, interior, tiling
        self.target, self.optimisations = target, optimisations
        self.out, self.library = Writer(), Library(target)
        self.frame = Frame(self.out, program, tiling, target, copies)
        self.faults: dict[ir.Fault, int] = {}
        self.declined: list[Declined] = []  # in the code that does most of the work
        extents = [self.frame.uniforms[ir.extent(axis)] for axis in range(general.rank)]
        self.extents = [self.out.cast("zext", extent, "i64") for extent in extents]
        self.panel = interior and panel_of(self.frame, tiling, interior)
        self.work_items(FIRST, LAST)
        self.functions = {ENTRY: self.frame.functions(self.faults)}
        if copies:
            self.add_merges(list(copies.values()))

    def add_merges(self, arrays: Sequence[Copies]) -> None:
        faults, overflows = self.faults, [copies.array.overflow for copies in arrays]
        codes = [faults.setdefault(fault, len(faults) + 1) if fault else 0 for fault in overflows]
        for name, own in ((MERGE, None), (CHECK, codes))[: 1 + any(codes)]:
            out = Writer()
            self.functions[name] = merging(name, Conversions(out, self.library), arrays, own)
            self.out.globals |= out.globals

    def text(self) -> str:
        # The library may have declared some of the same functions.
        library = self.library.definitions()
        own = [
            line
            for line in self.out.globals
            if not line.startswith("declare") or _name_in(line) not in library
        ]
        return "\n".join([*self.functions.values(), *own, library, ""])

    def start_of(self, item: Register) -> tuple[Register, Register]:
        """The band in which a work item starts, and the column."""
        out, width, grain = self.out, self.extents[0], self.tiling.grain
        if self.tiling.elementwise is not None:
            place = out.binary(
                "smin", out.binary("mul", item, grain), out.cast("zext", self.frame.size, "i64")
            )
            return out.binary("udiv", place, width), out.binary("urem", place, width)
        in_band = out.binary("smax", out.binary("udiv", width, grain), 1)
        return out.binary("udiv", item, in_band), out.binary("mul", out.binary("urem", item, in_band), grain)

    def work_items(self, first: Register, last: Register) -> None:
        out, width, stretch = self.out, self.extents[0], literal("i64", self.tiling.stretch)
        if self.panel:  # one tile across, so that the tiles below it come next
            stretch = out.select(self.panel.pays, literal("i64", self.tiling.columns), stretch)
        out.return_if(out.compare("sge", first, last), 0)
        last_band, last_column = self.start_of(last)
        with out.loop(*self.start_of(first)) as loop:
            band, start = loop.carried
            limit = out.select(out.compare("eq", band, last_band), last_column, width)
            is_final = out.compare("slt", out.binary("sub", limit, start), out.binary("mul", stretch, 2))
            stop = out.select(is_final, limit, out.binary("add", start, stretch))
            self.block(band, start, stop)
            is_done = out.compare("eq", stop, width)
            band, start = (
                out.select(is_done, out.binary("add", band, 1), band),
                out.select(is_done, _ZERO, stop),
            )
            loop.following = band, start
            is_partial = out.both(out.compare("eq", band, last_band), out.compare("slt", start, last_column))
            loop.again = out.any([out.compare("slt", band, last_band), is_partial])

    def block(self, band: Register, start: Register, stop: Register) -> None:
        """The columns from `start` to `stop` of a band's rows."""
        out, tiling, sizes = self.out, self.tiling, self.extents[1:]
        if tiling.band > 1:
            sizes[0] = out.binary("udiv", out.binary("add", sizes[0], tiling.band - 1), tiling.band)
        position = []
        for size in sizes[:-1]:
            position.append(out.binary("urem", band, size))
            band = out.binary("udiv", band, size)
        position += [band] if sizes else []
        if tiling.band == 1:
            self.rows(position, start, stop)
            return
        top = out.binary("mul", position[0], tiling.band)
        bottom = out.binary("smin", out.binary("add", top, tiling.band), self.extents[1])
        with out.count(top, bottom, tiling.rows) as row:
            self.rows([row, *position[1:]], start, stop)

    def rows(self, position: Sequence[Register], start: Register, stop: Register) -> None:
        """As many rows as a tile has. `position` has the coordinates of the first, from `thread.y` on."""
        out = self.out
        self.frame.poll()
        done = self.whole_tiles(self.interior, position, start, stop) if self.interior else (stop, stop)

        def skip_done(column: Register) -> Register:
            return out.select(out.compare("eq", column, done[0]), done[1], column)

        first = skip_done(start)
        with out.when(out.compare("slt", first, stop)), out.loop(first) as loop:
            self.border([loop.carried[0], *position], stop)
            loop.following = [skip_done(out.binary("add", loop.carried[0], self.tiling.lanes))]
            loop.again = out.compare("slt", loop.following[0], stop)

    def whole_tiles(
        self, interior: Interior, position: Sequence[Register], start: Register, stop: Register
    ) -> tuple[Register, Register]:
        """Compute the interior, and give its columns. Unless it writes, the last tile may overlap others."""
        out, tiling, writes = self.out, self.tiling, bool(interior.program.written)
        writes |= self.frame.overwrites
        high = stop
        if tiling.rows > 1 and writes:
            is_whole = out.compare("sle", out.binary("add", position[0], tiling.rows), self.extents[1])
            high = out.select(is_whole, stop, start)
        elif tiling.rows > 1:
            position = [
                out.binary("smin", position[0], out.binary("sub", self.extents[1], tiling.rows)),
                *position[1:],
            ]
            high = out.select(out.compare("sge", position[0], 0), stop, start)
        low, high = self.solve(interior, position, start, high)

        def whole_vectors(column: Register) -> Register:
            return out.binary(
                "add", start, out.binary("and", out.binary("sub", column, start), -tiling.lanes)
            )

        low = whole_vectors(out.binary("add", low, tiling.lanes - 1))
        if writes:
            high = out.binary("add", low, out.binary("and", out.binary("sub", high, low), -tiling.columns))
        else:
            high = out.select(out.compare("eq", high, stop), stop, whole_vectors(high))
        final = out.binary("sub", high, tiling.columns)
        fits = out.compare("sle", low, final)
        with out.when(fits), out.count(low, high, tiling.columns) as column:
            corner = [out.binary("smin", column, final), *position]
            tile = Tile(self.frame, self.library, corner, tiling.lanes, tiling.vectors, tiling.rows)
            walks: Walks = {}
            if self.panel:
                walks = {self.panel.load: self.panel.prepare(tile, out.compare("eq", low, final))}
            self.compute(interior, tile, corner, [TRUE] * len(tile.parts), walks)
        return out.select(fits, low, stop), out.select(fits, high, stop)

    def solve(
        self, interior: Interior, position: Sequence[Register], low: Register, high: Register
    ) -> tuple[Register, Register]:
        """Narrow a range of columns to those at which no condition is negative, in any of a tile's rows."""
        out = self.out
        tile = Tile(self.frame, self.library, [_ZERO, *position], 1, 1, self.tiling.rows)
        # Tiles will find these values already written.
        ahead = interior.steady if self.optimisations.hoist else ()
        needed = _statements_for([*ahead, *[value for form in interior.conditions for value in form.terms]])
        loads = Loads(tile, Interior(replace(interior.program, body=needed)), False, False, {})
        Body(tile, loads, needed, self.faults).block(needed, Mask([]))
        for condition in interior.conditions:
            step = condition.factor(X)
            for row in tile.parts:
                rest = out.binary("add", *tile.at_first_lane(condition.without(X), row))
                if step > 0:
                    deficit = out.binary("smax", out.binary("sub", literal("i64", step - 1), rest), 0)
                    low = out.binary("smax", low, out.binary("udiv", deficit, step))
                elif step < 0:
                    room = out.binary("smax", out.binary("sub", rest, step), 0)
                    high = out.binary("smin", high, out.binary("udiv", room, -step))
                else:
                    high = out.select(out.compare("sge", rest, 0), high, _ZERO)
        return low, high

    def border(self, corner: Sequence[Register], stop: Register) -> None:
        """A vector of each row, by the general program. Lanes from `stop` on or past the last row are off."""
        out, lanes, rows = self.out, self.tiling.lanes, self.tiling.rows
        left = out.cast("trunc", out.binary("sub", stop, corner[0]), "i32")
        masks = [out.compare("slt", literals("i32", range(lanes)), left) if lanes > 1 else TRUE]
        for row in range(1, rows):
            masks.append(
                out.both(masks[0], out.compare("slt", out.binary("add", corner[1], row), self.extents[1]))
            )
        self.compute(
            Interior(self.general), Tile(self.frame, self.library, corner, lanes, 1, rows), corner, masks, {}
        )

    def compute(
        self, version: Interior, tile: Tile, corner: Sequence[Register], masks: Parts, walks: Walks
    ) -> None:
        out, block = self.out, version.program.body
        loads = Loads(tile, version, self.target.has_masked_loads, self.optimisations.windows, walks)
        is_hot = version is self.interior or self.interior is None
        body = Body(tile, loads, block, self.faults, is_hot)
        yields, start = list(body.block(block, Mask(masks))), 0
        flat = _ZERO
        for position, extent in zip(reversed(corner), reversed(self.extents), strict=True):
            flat = out.binary("add", out.binary("mul", flat, extent), position)
        for pointer, output in zip(self.frame.outputs, version.program.outputs, strict=True):
            own, start = slice(start, start + output.yields), start + output.yields
            place = tile, pointer, output.type, flat, self.extents[0]
            if tile.lanes > 1 and (table := list_of(block.statements, block.yields[own])):
                store_list(*place, output.yields, partial(body.tables.item, table), masks)
            else:
                store(*place, yields[own], masks, bool(version.interleaved))
        if is_hot:
            # A cell that a loop carries is read only once, ahead of it.
            once = {
                v for s in ir.walk(block) if type(s) is ir.Loop for v in s.initial if type(v) is ir.Recall
            }
            for load in [
                load for load in loads.gathered if load not in once and load not in version.leftovers
            ]:
                name = version.program.arrays[load.array].name
                reason = f"neighbouring elements do not read neighbours in `{name}`, so it is gathered"
                self.declined.append(Declined(load.span, reason))
            for write in body.scatters.scattered:
                name = version.program.arrays[write.array].name
                reason = f"neighbouring elements write all over `{name}`, so those writes go one at a time"
                self.declined.append(Declined(write.span, reason))
            for access in body.tables.gathered:
                reason = "neighbouring elements use different items of this list, so they go one at a time"
                self.declined.append(Declined(access.span, reason))


def _name_in(declaration: str) -> str:
    return declaration[declaration.index("@") : declaration.index("(") + 1]


def _statements_for(values: Sequence[ir.Value]) -> ir.Block:
    """The operations and loads that these values are made of, each after its operands."""
    ordered: dict[ir.Op | ir.Load, None] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, ir.Op | ir.Load) and value not in ordered:
            operands = [
                v for v in ir.operands_of(value) if isinstance(v, ir.Op | ir.Load) and v not in ordered
            ]
            if operands:
                pending += value, *operands
            else:
                ordered[value] = None
    return ir.Block(tuple(ordered), ())
