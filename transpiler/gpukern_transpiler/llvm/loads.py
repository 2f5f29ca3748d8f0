"""Reads arrays, by the cheapest instructions that an index allows, and never outside them.

An index that is not known to be in range is forced into it, or its lane is masked off. That holds for lanes
that are not active too, so no load depends on a check or on the mask of the code around it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from .. import ir
from .affine import Affine, AffineForms, X, Y
from .passes.interior import Interior
from .runs import Array
from .tile import Tile
from .transposes import columns_of
from .writer import TRUE, Register, literal

_LONGEST_STRIDE = 4
_WINDOW = 4
_PASSES_AHEAD, _ALIASED_PASSES_AHEAD = 12, 3
_CACHE_WAY = 4096  # bytes; the first-level cache holds only about eight lines that are multiples of it apart

Read: TypeAlias = ir.Load | ir.Recall
Access: TypeAlias = Read | ir.Write

# For a load that has a panel: where the tile reads on the first pass, and the step to the next.
Walks: TypeAlias = Mapping[Read, tuple[Register, Register]]


@dataclass(frozen=True, slots=True)
class Index:
    """One index of an access, in one part of a tile."""

    axis: int
    value: Register
    form: Affine
    is_inside: bool
    step: int | None  # from each lane to the next, if that is a constant


class Loads:
    def __init__(self, tile: Tile, version: Interior, masks: bool, windows: bool, walks: Walks) -> None:
        """`masks` says whether the processor has masked loads, and `windows` whether to transpose."""
        self.tile, self.out, self.masks, block = tile, tile.out, masks, version.program.body
        self.inside, self.interleaved, self.walks = version.inside, version.interleaved, walks
        self.forms, self.gathers, self.runs = AffineForms(), tile.frame.gathers, tile.frame.runs
        self.gathered: list[Read] = []
        self.written = dict.fromkeys(version.program.written, 0)  # how often each has changed so far
        loops = [loop for loop in ir.walk(block) if type(loop) is ir.Loop]
        self.counters = {statement: loop.index for loop in loops for statement in loop.body.statements}
        self.prefetches: dict[Read, list[Register]] = {
            s: self._plan_prefetches(s) for s in self.counters if type(s) is ir.Load
        }
        # For loads that differ only by a constant in the last index, those constants.
        self.neighbours: defaultdict[object, set[int]] = defaultdict(set)
        for load in ir.walk(block) if windows else ():
            if isinstance(load, Read) and len(load.indices) > 1 and self._last_is_inside(load):
                last = self.forms[load.indices[-1]]
                if Y in last.terms and any(isinstance(value, ir.Op | ir.Load) for value in last.terms):
                    continue  # the rows of a tile may differ by more than a constant
                offsets = [last.constant + last.factor(Y) * row for row in range(tile.rows)]
                self.neighbours[self.family(load)].update(offsets)

    def family(self, load: Access) -> object:
        return load.array, load.indices[:-1], frozenset(self.forms[load.indices[-1]].terms.items())

    def _component(self, load: Access) -> int | None:
        """Which item of a short last axis is read, if that is a constant."""
        last, width = load.indices[-1], self.tile.frame.arrays[load.array].width
        return last.value if type(last) is ir.Const and 0 <= last.value < (width or 0) else None

    def _last_is_inside(self, load: Access) -> bool:
        return (load, len(load.indices) - 1) in self.inside or self._component(load) is not None

    def array(self, number: int) -> Array:
        """A written array has a new name after each change, so that no earlier load of it is used again."""
        out, array, key = self.out, self.tile.frame.arrays[number], (self, number, self.written.get(number))
        if number not in self.written:
            return array
        renamed = f"getelementptr i8, {array.pointer}, i64 0"
        return replace(array, pointer=out.recall(key) or out.remember(key, out.effect("ptr", 1, renamed)))

    def forget(self, number: int) -> None:
        self.written[number] += 1

    def read(self, load: Read) -> None:
        stored = self.tile.frame.arrays[load.array].type
        self.tile[load] = [self.tile.widen(self._read(load, part), stored) for part in self.tile.parts]

    def _read(self, load: Read, part: int) -> Register:
        array = self.array(load.array)
        if load in self.walks:
            return self._walk(load, array, part)
        indices = self.indices(load, part)
        moving = [index for index in indices if index.value.width > 1]
        if not moving:
            pointer = self.out.offset(self.address(array, indices, part), array.number, load.part)
            return self.out.pure(array.number, 1, self.out.load(pointer, array.number, 1))
        if load in self.interleaved:
            start = indices[-1].form.constant * self.tile.lanes
            return self.runs.whole(array, self.address(array, indices[:-1], part, start), self.tile.lanes)
        result = self._run(load, array, indices, moving[0], part) if len(moving) == 1 else None
        if result is None and moving[-1] is not indices[-1]:
            result = self._from_window(load, array, indices, part)
        if result is None and len(moving) == 1:
            result = self._far_apart(load, array, indices, moving[0], part)
        if result is None:
            self.gathered.append(load)
            result = self._gather(load, array, indices, part)
        return result

    def indices(self, access: Access, part: int) -> list[Index]:
        return [self._index(access, axis, part) for axis in range(len(access.indices))]

    def are_inside(self, array: Array, indices: Sequence[Index]) -> Register:
        mask = TRUE
        for index in indices:
            if not index.is_inside:
                mask = self.out.both(mask, self.out.compare("ult", index.value, array.lengths[index.axis]))
        return mask

    def _index(self, load: Access, axis: int, part: int) -> Index:
        tile, index = self.tile, load.indices[axis]
        form = self.forms[index]
        is_inside = (
            self._last_is_inside(load) if axis == len(load.indices) - 1 else (load, axis) in self.inside
        )
        is_regular = all(value is X or tile[value][part].width == 1 for value in form.terms)
        return Index(axis, tile[index][part], form, is_inside, form.factor(X) if is_regular else None)

    def _pick(self, load: Read, array: Array, run: Register, elements: Sequence[int]) -> Register:
        picks = [array.parts * element + load.part for element in elements]
        return run if picks == list(range(run.width)) else self.out.shuffle(run, picks)

    def address(self, array: Array, indices: Sequence[Index], part: int, shift: int = 0) -> Register:
        """Of the first lane's element, moved by `shift`. Each index is a scalar, or regular and inside."""
        out, pointer = self.out, array.pointer
        for index in indices:
            if index.is_inside:
                position, constant = self.tile.at_first_lane(index.form, part)
                stride = array.strides[index.axis].text
                if stride.isdigit():  # it can be the constant part of an instruction's address
                    shift += constant * int(stride)
                else:
                    position = out.binary("add", position, constant)
            else:
                position = out.cast("zext", out.binary("umin", index.value, array.lasts[index.axis]), "i64")
            pointer = out.offset(
                pointer, array.element, out.binary("mul", position, array.strides[index.axis])
            )
        return out.offset(pointer, array.element, shift)

    def _lane_offsets(self, array: Array, moving: Sequence[Index]) -> Register:
        out, total = self.out, None
        for index in moving:
            safe = (
                index.value if index.is_inside else out.binary("umin", index.value, array.lasts[index.axis])
            )
            term = out.binary("mul", safe, out.cast("trunc", array.strides[index.axis], "i32"))
            total = out.binary("add", total, term) if total else term
        assert total is not None
        return total

    def lane_places(
        self, array: Array, indices: Sequence[Index], part: int
    ) -> tuple[Register, list[Register]]:
        """A pointer, and how many elements from it each lane reads, as scalars."""
        out, moving = self.out, [index for index in indices if index.value.width > 1]
        if not all(index.is_inside and index.step for index in moving):
            start = self.address(array, [index for index in indices if index.value.width == 1], part)
            return start, self.gathers.distances(self._lane_offsets(array, moving))
        step = literal("i64", 0)
        for index in moving:
            step = out.binary("add", step, out.binary("mul", array.strides[index.axis], index.step or 0))
        return self.address(array, indices, part), [
            out.binary("mul", step, n) for n in range(self.tile.lanes)
        ]

    def _gather(self, load: Read, array: Array, indices: Sequence[Index], part: int) -> Register:
        def places() -> tuple[Register, list[Register]]:
            first, distances = self.lane_places(array, indices, part)
            return self.out.offset(first, array.number, load.part), distances

        start = self.address(array, [index for index in indices if index.value.width == 1], part)
        start = self.out.offset(start, array.number, load.part)
        offsets = self._lane_offsets(array, [index for index in indices if index.value.width > 1])
        key = "gather", start, offsets
        return self.out.recall(key) or self.out.remember(
            key, self.gathers.gather(start, array.number, offsets, places, array.element)
        )

    def _run(
        self, load: Read, array: Array, indices: Sequence[Index], moving: Index, part: int
    ) -> Register | None:
        """One load and a shuffle, if the lanes read neighbours, or elements that lie a few apart."""
        out, lanes, unit = self.out, self.tile.lanes, array.strides[moving.axis].text
        is_safe = moving.is_inside or self.masks or array.is_narrow
        if not moving.step or moving.step < -1 or not unit.isdigit() or not is_safe:
            return None
        stride = abs(moving.step) * int(unit)
        if stride > _LONGEST_STRIDE:
            return None
        # Whole rows of a short last axis are read, so that all their components share one load.
        component = self._component(load) if moving is not indices[-1] else None
        wanted = 1 if component is None else int(unit)  # of each `stride` elements
        order = range(lanes) if moving.step > 0 else range(lanes - 1, -1, -1)
        others = [index for index in indices if index is not moving][: None if component is None else -1]
        lowest = moving.step * order[0]
        pointer = self.start_of_run(array, others, moving, part, lowest)
        self._prefetch(load, array, pointer)
        if moving.is_inside:
            run = self.runs.spaced(array, pointer, stride * lanes, wanted, stride)
        else:
            mask = out.compare("ult", moving.value, array.lengths[moving.axis])
            if stride > 1 or moving.step < 0:
                mask = out.shuffle(mask, [n if k < wanted else lanes for n in order for k in range(stride)])
            run = self.runs.masked(array, pointer, mask)
        return self._pick(load, array, run, [stride * lane + (component or 0) for lane in order])

    def start_of_run(
        self, array: Array, others: Sequence[Index], moving: Index, part: int, lowest: int = 0
    ) -> Register:
        """The address of the lowest lane's element, whose index is `lowest` beyond the first lane's."""
        out, unit = self.out, int(array.strides[moving.axis].text)
        if moving.is_inside:
            return self.address(array, [*others, moving], part, lowest * unit)
        # From the lowest lane's index as an int32, the others can only wrap to outside the array.
        position, constant = self.tile.at_first_lane(moving.form, part)
        position = out.cast("trunc", out.binary("add", position, constant + lowest), "i32")
        offset = out.binary("mul", out.cast("sext", position, "i64"), unit)
        return out.offset(self.address(array, others, part), array.element, offset)

    def _far_apart(
        self, load: Read, array: Array, indices: Sequence[Index], moving: Index, part: int
    ) -> Register | None:
        """For lanes at a known distance: four numbers for each, so placed that blends can join them."""
        out, unit = self.out, array.strides[moving.axis].text
        stride = (moving.step or 0) * int(unit) if unit.isdigit() else 0
        if stride <= _LONGEST_STRIDE or not moving.is_inside or array.parts > 1 or array.is_narrow:
            return None
        first, fours = self.address(array, indices, part), []
        for start in range(0, self.tile.lanes, 4):
            # None of these goes beyond the first lane's element or the last one's.
            places = [out.offset(first, array.element, (start + k) * stride - k) for k in range(4)]
            a, b, c, d = (self.runs.whole(array, place, 4) for place in places)
            low, high = out.shuffle(a, (0, 5, 2, 3), b), out.shuffle(c, (0, 1, 2, 7), d)
            fours.append(out.shuffle(low, (0, 1, 6, 7), high))
        return out.concatenate(fours)

    def _walk(self, load: Read, array: Array, part: int) -> Register:
        out, (first, step) = self.out, self.walks[load]
        passes, _ = self.tile.at_first_lane(self.forms[self.counters[load]], part)
        pointer = out.offset(first, array.element, out.binary("mul", passes, step))
        pointer = out.offset(pointer, array.element, self.tile.places[part][1])
        self._prefetch(load, array, pointer)
        return self.runs.whole(array, pointer, self.tile.lanes)

    def _ahead(self, array: Array, step: Register) -> Register:
        """How far to prefetch. Too many lines that compete for a place would put each other out."""
        out = self.out
        is_aliased = out.compare("eq", out.binary("and", step, 8 * _CACHE_WAY // array.type.bits - 1), 0)
        passes = [literal("i64", n) for n in (_ALIASED_PASSES_AHEAD, _PASSES_AHEAD)]
        return out.binary("mul", step, out.select(is_aliased, *passes))

    def _plan_prefetches(self, load: Read) -> list[Register]:
        """A processor does not foresee a loop that walks down columns. This is written ahead of the loop."""
        array, counter = self.tile.frame.arrays[load.array], self.counters[load]
        if load in self.walks:
            return [self._ahead(array, self.walks[load][1])]
        forms = {axis: self.forms[index] for axis, index in enumerate(load.indices[:-1])}
        return [
            self._ahead(array, self.out.binary("mul", array.strides[axis], form.factor(counter)))
            for axis, form in forms.items()
            if form.factor(counter)
            and (load, axis) in self.inside
            and X not in form.terms
            and Y not in form.terms
        ]

    def _prefetch(self, load: Read, array: Array, pointer: Register) -> None:
        """A prefetch cannot fault."""
        for distance in self.prefetches.get(load, ()):
            self.out.prefetch(self.out.offset(pointer, array.element, distance))

    def _from_window(self, load: Read, array: Array, indices: Sequence[Index], part: int) -> Register | None:
        """Where lanes read different rows, fetch a few neighbours from each and transpose them."""
        out, (*leading, last) = self.out, indices
        offsets = self.neighbours.get(self.family(load), ()) if last.is_inside else ()
        if len(offsets) < 2:
            return None
        position, offset = self.tile.at_first_lane(last.form, part)
        if self._component(load) is not None and (array.width or 0) <= _WINDOW:
            start, size = 0, array.width or 0
        else:
            # The least and the greatest offset are in range, so all between them are.
            low, high = min(offsets), max(offsets)
            size = min(_WINDOW, high - low + 1)
            start = min(offset - (offset - low) % size, high - size + 1)
            if sum(start <= other < start + size for other in offsets) < 2:
                return None
        first, distances = self.lane_places(array, leading, part)
        first = out.offset(first, array.element, position)
        key = "window", first, distances[-1], start, size, load.part
        if out.recall((*key, 0)) is None:
            pointers = [
                out.offset(out.offset(first, array.element, d), array.element, start) for d in distances
            ]
            rows = [self._pick(load, array, self.runs.whole(array, p, size), range(size)) for p in pointers]
            for number, column in enumerate(columns_of(out, rows)):
                out.remember((*key, number), column)
        return out.recall((*key, offset - start))
