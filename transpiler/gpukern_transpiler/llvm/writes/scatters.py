"""Writes that may meet those of other elements. They go to the thread's own totals: see `copies.py`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ... import ir
from ..loads import Index, Loads
from ..tile import Parts
from ..writer import TRUE, Register, literal, literals, vector_type
from .copies import Copy

_MOST_WRITTEN_OUT = 16  # scatters in one version of a program; the others loop over their lanes


class Scatters:
    def __init__(self, loads: Loads, is_hot: bool) -> None:
        """`is_hot` if this version of the program does most of the work."""
        self.loads, self.tile, self.out = loads, loads.tile, loads.out
        self.allowance = _MOST_WRITTEN_OUT * is_hot
        self.scattered: list[ir.Write] = []

    def write(self, write: ir.Write, masks: Parts) -> None:
        out, tile = self.out, self.tile
        array, copy = tile.frame.arrays[write.array], tile.frame.copies[write.array]
        is_vector = copy.totals.fit_lanes and tile.lanes > 1
        for part, mask in enumerate(masks):
            indices = self.loads.indices(write, part)
            values = [tile[value][part] for value in write.values]
            moving = [index for index in indices if index.value.width > 1]
            is_inside, order = self.loads.are_inside(array, indices), partial(self.order, part)
            cell = literal("i32", 0)
            for index in indices:
                stride = out.cast("trunc", array.strides[index.axis], "i32")
                cell = out.binary("add", cell, out.binary("mul", index.value, stride))
            if is_vector and not moving:
                is_on = out.both(is_inside, out.any([mask])) if copy.is_hashed else is_inside
                slot = self.slot(copy, self.marked(copy, cell, is_on))
                self.update(
                    copy, slot, [self.across(copy, self.lifted(copy, v, order, mask)) for v in values]
                )
            elif is_vector and is_inside == TRUE and self.is_run(copy, indices, moving):
                first = self.out.cast("zext", tile.frame.gathers.lanes_of(cell)[0], "i64")
                self.update(copy, first, [self.lifted(copy, values[0], order, mask)])
            else:
                if copy.is_hashed:
                    mask = out.both(mask, is_inside)
                elif is_inside != TRUE:  # a stray write is a fault, so it only has to stay among the totals
                    cell = out.binary("umin", cell, copy.slots)
                cells = self.marked(copy, out.splat(cell, tile.lanes), mask)
                self.by_lane(copy, cells, values, order)
                self.scattered += [write] * (tile.lanes > 1)

    def is_run(self, copy: Copy, indices: Sequence[Index], moving: Sequence[Index]) -> bool:
        """Whether neighbouring lanes have neighbouring totals."""
        return moving == indices[-1:] and moving[0].step == 1 and not copy.is_hashed and copy.parts == 1

    def order(self, part: int) -> Register:
        """The flat index of each lane's element."""
        out, tile, flat = self.out, self.tile, literal("i32", 0)
        for axis in reversed(range(tile.frame.rank)):
            flat = out.binary("mul", flat, tile[ir.extent(axis)][part])
            flat = out.binary("add", flat, tile[ir.coord(axis)][part])
        return flat

    def marked(self, copy: Copy, cells: Register, mask: Register) -> Register:
        """Each lane's cell, in its replica. A lane outside the mask is sent to a spare slot."""
        out = self.out
        if copy.is_hashed:
            return out.select(mask, cells, literal("i32", -1))
        if cells.width == 1:
            return out.select(mask, cells, copy.slots)
        lanes = literals("i32", range(cells.width))
        replica = out.binary("mul", out.binary("and", lanes, out.binary("sub", copy.replicas, 1)), copy.pitch)
        return out.select(mask, out.binary("add", cells, replica), out.binary("add", copy.slots, lanes))

    def slot(self, copy: Copy, cell: Register) -> Register:
        return self.out.cast("zext", copy.find_slot(cell) if copy.is_hashed else cell, "i64")

    def lifted(self, copy: Copy, value: Register, order: Callable[[], Register], mask: Register) -> Register:
        out, totals = self.out, copy.totals
        return out.select(mask, out.splat(totals.lift(out, value, order), self.tile.lanes), totals.nothing)

    def across(self, copy: Copy, totals: Register) -> Register:
        """The lanes' totals as one."""
        out = self.out
        while totals.width > 2:
            half = totals.width // 2
            totals = copy.totals.join(out, *[out.shuffle(totals, range(k, k + half)) for k in (0, half)])
        return copy.totals.join(out, *self.tile.frame.gathers.lanes_of(totals))

    def update(self, copy: Copy, slot: Register, totals: Sequence[Register]) -> None:
        place = self.out.offset(copy.pointer, copy.slot, slot)
        for part, total in enumerate(totals):
            copy.totals.update(self.out, self.out.offset(place, total.element, part), total)

    def by_lane(
        self, copy: Copy, cells: Register, values: Sequence[Register], order: Callable[[], Register]
    ) -> None:
        out, totals = self.out, copy.totals
        if totals.fit_lanes:
            vectors = [cells, *[totals.lift(out, value, order) for value in values]]
        else:
            vectors = [cells, *values, order()]

        def one(cell: Register, *own: Register) -> None:
            lifted = own if totals.fit_lanes else [totals.lift(out, v, lambda: own[-1]) for v in own[:-1]]
            self.update(copy, self.slot(copy, cell), lifted)

        if cells.width == 1:
            one(*vectors)
            return
        readers = [self.reader(vector, number) for number, vector in enumerate(vectors)]
        self.allowance -= 1
        if self.allowance >= 0 and not copy.is_hashed:
            for lane in range(cells.width):
                one(*[read(lane) for read in readers])
        else:
            with out.count(literal("i64", 0), literal("i64", cells.width)) as counter:
                one(*[read(counter) for read in readers])

    def reader(self, vector: Register, number: int) -> Callable[[Register | int], Register]:
        """Lanes are quicker to load from memory than to take from a register, which LLVM would prefer."""
        out, element = self.out, vector.element
        if vector.width == 1:
            return lambda lane: vector
        key = "lanes", number, vector.type
        place = out.recall(key) or out.remember(key, out.allocate(vector_type(element, vector.width)))
        out.write(f"store volatile {vector}, {place}")
        return lambda lane: out.effect(element, 1, out.load(out.offset(place, element, lane), element, 1))
