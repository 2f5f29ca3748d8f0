"""Copies the columns that a loop walks down, as in a matrix product, for the tiles below to read again.

In their array those columns have a cache line for each pass. Where rows are a large power of two apart, a
cache can hold only a few of those lines. The copy is one short run of memory.
"""

from __future__ import annotations

from functools import reduce

from .. import ir
from .affine import AffineForms, X, Y
from .frame import Frame
from .passes.interior import Interior
from .tile import Tile
from .tiling import Tiling
from .writer import Register, bytes_of, literal

_BYTES = 64 * 1024  # of the stack
_FEWEST_PASSES, _FEWEST_ROWS = 128, 16  # with fewer, the copy is not repaid
_ALIASED = 2048  # bytes; rows that are a multiple of this apart compete for a few places in a cache
_ZERO = literal("i64", 0)


class Panel:
    """Making one writes what has to come ahead of the first tile."""

    def __init__(self, frame: Frame, tiling: Tiling, loop: ir.Loop, load: ir.Load) -> None:
        assert type(loop.count) is ir.Uniform
        self.frame, self.loop, self.load, self.columns = frame, loop, load, tiling.columns
        out, self.array, count = frame.out, frame.arrays[load.array], frame.uniforms[loop.count]
        self.count, self.forms = out.cast("sext", count, "i64"), AffineForms()
        unit = bytes_of(self.array.number)
        most = _BYTES // (self.columns * unit)
        is_tall = out.compare("sge", frame.uniforms[ir.extent(1)], _FEWEST_ROWS)
        is_long = out.compare("sge", count, _FEWEST_PASSES)
        self.step = _ZERO
        for index, stride in zip(load.indices, self.array.strides, strict=True):
            term = out.binary("mul", stride, self.forms[index].factor(loop.index))
            self.step = out.binary("add", self.step, term)
        is_aliased = out.compare("eq", out.binary("and", self.step, _ALIASED // unit - 1), 0)
        self.pays = reduce(out.both, [is_aliased, is_tall, is_long, out.compare("sle", count, most)])
        self.copy, self.source = out.allocate(f"[{_BYTES} x i8]"), out.allocate("i64")
        out.store(self.source, _ZERO)  # the address that was copied from

    def prepare(self, tile: Tile, is_alone: Register) -> tuple[Register, Register]:
        """Where a tile reads on the first pass, and the step to the next. No other may share its rows."""
        out, array = tile.out, self.array
        tile.set_counter(self.loop.index, _ZERO)
        first, step = array.pointer, self.step
        for axis, index in enumerate(self.load.indices):
            form = self.forms[index]
            if X in form.terms or self.loop.index in form.terms:
                position = out.binary("add", *tile.at_first_lane(form, 0))
            else:
                position = out.cast("zext", out.binary("umin", tile[index][0], array.lasts[axis]), "i64")
            first = out.offset(first, array.number, out.binary("mul", position, array.strides[axis]))
        address, is_used = out.cast("ptrtoint", first, "i64"), out.both(self.pays, is_alone)
        copied = out.effect("i64", 1, out.load(self.source, "i64", 1))
        with out.when(out.both(is_used, out.compare("ne", address, copied))):
            out.store(self.source, address)
            with out.count(_ZERO, self.count) as k:
                row = out.offset(first, array.number, out.binary("mul", k, step))
                place = out.offset(self.copy, array.number, out.binary("mul", k, self.columns))
                out.store(place, self.frame.runs.whole(array, row, self.columns))
        return out.select(is_used, self.copy, first), out.select(is_used, literal("i64", self.columns), step)


def panel_of(frame: Frame, tiling: Tiling, interior: Interior) -> Panel | None:
    """For the first load that reads the same run of neighbours on each pass, whatever the row."""
    body, forms = interior.program.body, AffineForms()
    if tiling.rows == 1 or any(type(s) is ir.Table and not s.is_constant for s in ir.walk(body)):
        return None  # lists need the stack

    def is_plain(loop: ir.Loop, load: ir.Load, axis: int) -> bool:
        index = load.indices[axis]
        terms, is_last = forms[index].terms, axis == len(load.indices) - 1
        if terms.get(X, 0) != is_last or Y in terms or (is_last and loop.index in terms):
            return False
        if not is_last and loop.index not in terms:
            return _is_leaf(index)
        return (load, axis) in interior.inside and all(v is loop.index or _is_leaf(v) for v in terms)

    for loop in body.statements:
        if type(loop) is ir.Loop and type(loop.count) is ir.Uniform and loop.body.yields[-1] is ir.FALSE:
            for load in loop.body.statements:
                if (
                    type(load) is ir.Load
                    and frame.arrays[load.array].parts == 1
                    and any(loop.index in forms[index].terms for index in load.indices)
                    and all(is_plain(loop, load, axis) for axis in range(len(load.indices)))
                ):
                    return Panel(frame, tiling, loop, load)
    return None


def _is_leaf(value: ir.Value) -> bool:
    return isinstance(value, ir.Const | ir.Uniform | ir.Coord)
