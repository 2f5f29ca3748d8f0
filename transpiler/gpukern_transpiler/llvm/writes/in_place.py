"""Reads and writes the cells that only one element uses.

A block holds its writes back while they differ only by a constant in the last index. A read of one of those
needs no memory, and neighbours among them are stored together.
"""

from __future__ import annotations

from collections.abc import Sequence

from ... import ir
from ...types import INDEX
from ..loads import Index, Loads
from ..runs import Array
from ..stores import put
from ..tile import Parts
from ..transposes import rows_of
from ..writer import TRUE, Register, bytes_of

_WINDOW = 4


class InPlace:
    """For one block, whose statements all have the same mask."""

    def __init__(self, loads: Loads, masks: Parts) -> None:
        self.loads, self.tile, self.out, self.masks = loads, loads.tile, loads.out, masks
        self.held: dict[int, dict[int, ir.Write]] = {}  # by array, and by the constant

    def _joining(self, access: ir.Recall | ir.Write) -> int:
        """Its constant. Writes that are held, and that it might meet unseen, are made now."""
        held, family = self.held.get(access.array), self.loads.family
        if held and family(next(iter(held.values()))) != family(access):
            self.release(access.array)
        return INDEX.wrap(self.loads.forms[access.indices[-1]].constant)

    def recall(self, recall: ir.Recall) -> None:
        constant = self._joining(recall)
        if write := self.held.get(recall.array, {}).get(constant):
            self.tile[recall] = [
                self.out.splat(v, self.tile.lanes) for v in self.tile[write.values[recall.part]]
            ]
        else:
            self.loads.read(recall)

    def write(self, write: ir.Write) -> None:
        constant = self._joining(write)
        self.held.setdefault(write.array, {})[constant] = write

    def before(self, control: ir.If | ir.Loop) -> None:
        """Bring up to date the arrays that a branch or a loop uses."""
        for block in ir.blocks_of(control) if self.loads.written else ():
            for access in ir.walk(block):
                if isinstance(access, ir.Recall | ir.Write):
                    self.release(access.array)
                if (
                    type(access) is ir.Write and type(control) is ir.Loop
                ):  # an earlier pass may have changed it
                    self.loads.forget(access.array)

    def finish(self) -> None:
        for array in list(self.held):
            self.release(array)

    def release(self, number: int) -> None:
        runs: list[list[ir.Write]] = []
        held = self.held.pop(number, {})
        for constant in sorted(held):
            if constant - 1 in held and len(runs[-1]) < _WINDOW:
                runs[-1].append(held[constant])
            else:
                runs.append([held[constant]])
        for run in runs:
            for part in self.tile.parts:
                self._store(run, part)
            self.loads.forget(number)

    def _store(self, run: Sequence[ir.Write], part: int) -> None:
        """Writes to neighbouring cells, from the lowest."""
        out, tile, loads = self.out, self.tile, self.loads
        array, indices = loads.array(run[0].array), loads.indices(run[0], part)
        is_inside = loads.are_inside(array, indices)
        mask = out.both(self.masks[part], is_inside)
        moving = [index for index in indices if index.value.width > 1]
        if len(run) > 1 and not all(loads.indices(write, part)[-1].is_inside for write in run):
            for write in run:
                self._store([write], part)
            return
        numbers = [
            out.splat(tile.narrow(tile[v][part], array.type), tile.lanes) for w in run for v in w.values
        ]
        if tile.lanes == 1:
            with out.when(mask):
                pointer = loads.address(array, indices, part)
                for offset, number in enumerate(numbers):
                    out.store(out.offset(pointer, array.number, offset), number)
        elif len(moving) == 1 and _stride(array, moving[0]) == len(run):
            others = [index for index in indices if index is not moving[0]]
            pointer = loads.start_of_run(array, others, moving[0], part)
            self._interleaved(array, pointer, numbers, mask, is_inside == TRUE)
        else:
            self._by_lane(array, indices, part, numbers, mask)

    def _interleaved(
        self,
        array: Array,
        pointer: Register,
        numbers: Sequence[Register],
        mask: Register,
        is_owned: bool,
    ) -> None:
        """The lanes' cells lie end to end. With `is_owned`, an idle lane may put back what it finds."""
        out, width, run = self.out, self.tile.lanes, numbers[0]
        spread = lanes = TRUE if mask == TRUE else out.splat(mask, width)
        if len(numbers) > 1:
            picks = [number * width + lane for lane in range(width) for number in range(len(numbers))]
            run = out.shuffle(out.concatenate(numbers), picks)
            spread = TRUE if mask == TRUE else out.shuffle(lanes, [pick % width for pick in picks])
        if is_owned and mask != TRUE:
            # Unless it is volatile, LLVM makes this a masked store, which takes AMD's processors far longer.
            run = out.select(spread, run, self.loads.runs.whole(array, pointer, run.width // array.parts))
            out.write(f"store volatile {run}, {pointer}, align {bytes_of(run.element)}")
        else:
            put(out, pointer, run, spread, lanes)

    def _by_lane(
        self, array: Array, indices: Sequence[Index], part: int, numbers: Sequence[Register], mask: Register
    ) -> None:
        out, gathers = self.out, self.tile.frame.gathers
        first, distances = self.loads.lane_places(array, indices, part)
        places = [out.offset(first, array.element, distance) for distance in distances]
        if mask != TRUE:
            key = "spare cells", array.element
            spare = out.recall(key) or out.remember(key, out.allocate(f"[{_WINDOW} x {array.element}]"))
            are_on = gathers.lanes_of(out.splat(mask, self.tile.lanes))
            places = [out.select(on, place, spare) for on, place in zip(are_on, places, strict=True)]
        for start in range(0, len(numbers), _WINDOW):
            group = numbers[start : start + _WINDOW]
            if len(group) == 1:
                rows = gathers.lanes_of(group[0])
            else:
                rows = rows_of(out, [*group, *group][:_WINDOW])
                rows = [out.shuffle(row, range(len(group))) for row in rows] if len(group) < _WINDOW else rows
            for place, row in zip(places, rows, strict=True):
                out.store(out.offset(place, array.number, start), row)


def _stride(array: Array, index: Index) -> int:
    """The elements from one lane's to the next, if that is known."""
    unit = array.strides[index.axis].text
    return (index.step or 0) * int(unit) if unit.isdigit() else 0
