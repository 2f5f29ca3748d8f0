"""Turns a program of one element that writes into a program of one invocation of a compute shader.

An invocation has one element, or the four that share a texel. Either way it has whole texels of an array's
own parts to itself, so it changes those where they lie. In the result:

- A `Recall` or a `Write` of an own part is of a texel, and its indices are the column and the row. A `Write`
  has the parts of all four elements, and a `Recall`'s `part` counts through those.
- Any other `Write` has three indices: the texel's number, the place in it, and the element's turn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from ... import ir
from ...building.algebra import split_offset
from ...compiler import Declined
from ...types import I32, MAX_RANK
from ..layout import LayoutWord, Packing
from ..passes import addressing
from ..passes.lanes import Lanes, LockStep
from ..passes.pack import why_not_lock_step
from ..texels import texel_builder

S = TypeVar("S", ir.If, ir.Loop)


def shares_texels(program: ir.Program) -> bool:
    """Whether the own parts of neighbouring elements lie in one texel."""
    return any(array.use == "own" and array.type.rank == program.rank for array in program.arrays)


def pack(
    program: ir.Program, inputs: Sequence[Packing], by_element: bool, lock_step: bool, share_windows: bool
) -> tuple[ir.Program, list[Declined]]:
    """The result's coordinate 0 is the number of the invocation. They go through the elements in order."""
    build, number = texel_builder(), ir.coord(0)
    lengths: list[ir.Value] = [ir.extent(axis) for axis in range(program.rank)]
    if not by_element:
        lengths[0] = addressing.word(addressing.OUTPUT, LayoutWord.ROW_TEXELS)
    position: list[ir.Value] = []
    rest: ir.Value = number
    for length in lengths[:-1]:
        quotient = build.op("natural_div", rest, length)
        position.append(build.op("sub", rest, build.op("mul", quotient, length)))
        rest = quotient
    x, *others = *position, rest
    stored = [addressing.Stored(a.type.element, p) for a, p in zip(program.arrays, inputs, strict=True)]
    declined: list[Declined] = []

    def run(first: ir.Value, places: Lanes, mask: Lanes, turn: ir.Value | None = None) -> None:
        leaves: dict[ir.Value, Lanes] = {ir.coord(axis): [ir.ZERO] * len(places) for axis in range(MAX_RANK)}
        leaves.update({ir.coord(axis): [value] * len(places) for axis, value in enumerate(others, 1)})
        leaves[ir.coord(0)] = [build.op("add", first, place) for place in places]
        before = number if by_element else build.op("quad", number)
        turns = [build.op("add", build.op("add", before, place), ir.ONE) for place in places]
        lanes = _Writing(program, turns, build, program.body, leaves, stored, share_windows, turn)
        lanes.run(program.body, mask)
        declined.extend(lanes.declined)

    if by_element:
        run(x, [ir.ZERO], [ir.TRUE])
    elif apart := why_not_lock_step(list(ir.walk(program.body)), lock_step):
        reason = f"the four elements of a texel are computed in turn, not together, because {apart}"
        declined.append(Declined(None, reason))
        lane, first = ir.Variable(I32, "lane"), build.op("quad", x)
        real_lanes = build.op("min", build.op("sub", ir.extent(0), first), ir.const(I32, 4))
        build.begin()
        run(first, [lane], [ir.TRUE], lane)
        body = build.end([ir.FALSE])
        build.span = None
        build.loop(real_lanes, lane, [], [], body)
    else:
        first, places = build.op("quad", x), [ir.const(I32, lane) for lane in range(4)]
        real = [build.op("lt", build.op("add", first, place), ir.extent(0)) for place in places[1:]]
        run(first, places, [ir.TRUE, *real])
    return replace(program, body=build.end()), declined


class _Texel(NamedTuple):
    array: int
    indices: tuple[ir.Value, ...]  # the last one counts texels

    def may_be(self, other: _Texel) -> bool:
        pairs = zip(map(split_offset, self.indices), map(split_offset, other.indices), strict=False)
        return self.array == other.array and not any(a is b and m != n for (a, m), (b, n) in pairs)


@dataclass
class _Held:
    """What is known of a texel's numbers, and whether they have yet to be stored."""

    numbers: dict[int, ir.Value] = field(default_factory=dict)
    changed: ir.Value = ir.FALSE


class _Writing(LockStep):
    """Between branches and loops, a texel of an own part is loaded at most once, and stored once."""

    def __init__(self, program: ir.Program, turns: Lanes, *args: Any) -> None:
        super().__init__(*args)
        self.program, self.turns = program, turns
        self.held: dict[_Texel, _Held] = {}

    def run(self, block: ir.Block, mask: Lanes) -> list[Lanes]:
        yields = super().run(block, mask)
        self.let_go(self.held)
        return yields

    def branch(self, branch: ir.If, mask: Lanes) -> list[Lanes]:
        return self.apart(super().branch, branch, mask)

    def loop(self, loop: ir.Loop, mask: Lanes) -> list[Lanes]:
        return self.apart(super().loop, loop, mask)

    def guarded_loop(self, loop: ir.Loop, mask: Lanes) -> list[Lanes]:
        return self.apart(super().guarded_loop, loop, mask)

    def apart(self, make: Callable[[S, Lanes], list[Lanes]], statement: S, mask: Lanes) -> list[Lanes]:
        """Build a statement whose blocks hold texels of their own."""
        inside = ir.walk(ir.Block((statement,), ()))
        touched = {access.array for access in inside if isinstance(access, ir.Recall | ir.Write)}
        self.let_go(texel for texel in self.held if texel.array in touched)
        outer, self.held = self.held, {}
        results = make(statement, mask)
        self.held = outer
        return results

    def hold(self, array: int, indices: Lanes) -> _Texel:
        texel = _Texel(array, (*indices[:-1], addressing.texel_index(self.build, indices[-1])))
        if texel not in self.held:
            self.let_go(other for other in self.held if other.may_be(texel))
            self.held[texel] = _Held()
        return texel

    def position(self, texel: _Texel) -> tuple[ir.Value, ir.Value]:
        *leading, last = texel.indices
        return addressing.texel_position(
            self.build, texel.array, self.arrays[texel.array].packing, leading, last
        )

    def numbers(self, texel: _Texel) -> list[ir.Value]:
        element, known = self.arrays[texel.array].element, self.held[texel].numbers
        position, count = self.position(texel), 4 * element.parts
        for k in range(count):
            if k not in known:
                known[k] = self.build.recall(element.carrier, texel.array, position, k)
        return [known[k] for k in range(count)]

    def let_go(self, texels: Iterable[_Texel]) -> None:
        """A lane that is masked may have any indices, and so another's texel. It never stores that."""
        texels = list(texels)
        changed = {texel: self.numbers(texel) for texel in texels if self.held[texel].changed is not ir.FALSE}
        for texel, numbers in changed.items():
            self.write_if(self.held[texel].changed, texel.array, self.position(texel), numbers)
        for texel in texels:
            del self.held[texel]

    def recall(self, recall: ir.Recall) -> Lanes:
        parts, found = self.arrays[recall.array].element.parts, []
        for indices in self.by_lane(recall.indices):
            numbers = self.numbers(self.hold(recall.array, indices))
            found.append(addressing.pick(self.build, numbers[recall.part :: parts], indices[-1]))
        return found

    def write(self, write: ir.Write, mask: Lanes) -> None:
        own = self.program.arrays[write.array].use == "own"
        lanes = zip(mask, self.by_lane(write.indices), self.by_lane(write.values), self.turns, strict=True)
        for live, indices, values, turn in lanes:
            if own:
                self.write_own(live, write.array, indices, values)
            else:
                self.write_if(live, write.array, [*self.cell(write.array, indices), turn], values)

    def cell(self, array: int, indices: Lanes) -> tuple[ir.Value, ir.Value]:
        build, (*leading, last) = self.build, indices
        lengths = [ir.length(array, axis) for axis in range(len(leading))]
        texel = addressing.flat_index(
            build,
            [*leading, addressing.texel_index(build, last)],
            [*lengths, addressing.word(array, LayoutWord.ROW_TEXELS)],
        )
        return texel, addressing.word_index(build, last)

    def write_own(self, live: ir.Value, array: int, indices: Lanes, values: Lanes) -> None:
        build, texel = self.build, self.hold(array, indices)
        held, word = self.held[texel], addressing.word_index(build, indices[-1])
        for place in range(4):
            here = build.op("and", live, build.op("eq", word, ir.const(I32, place)))
            for k, value in enumerate(values, place * len(values)):
                if here is ir.TRUE:
                    held.numbers[k] = value
                elif here is not ir.FALSE:
                    held.numbers[k] = build.op("select", here, value, self.numbers(texel)[k])
        held.changed = build.op("or", held.changed, live)
