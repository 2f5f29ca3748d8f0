"""Runs a scalar body for the lanes of a texel in step, so that they share what they have in common.

Each operation is simply built once per lane: the builder merges those that turn out equal, and its
algebra finds that neighbouring reads fetch the same texel. Where lanes disagree about a branch or a loop,
all of them go through it, and a mask says for which of them it counts.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TypeAlias

from ... import ir
from ...building.builder import Builder
from ...building.cost import ACCESS_COST, cost_of
from ...compiler import Declined
from ...passes.rewrite import fresh
from ...passes.variance import varying_values
from ...types import BOOL, I32
from ..layout import Packing
from . import addressing

Lanes: TypeAlias = Sequence[ir.Value]

_DEAREST_UNGUARDED = 160  # an arm that costs more is skipped when no lane takes it
# Branches are not nested deeper. Mesa is slow to compile that, and past 80 llvmpipe ignores their conditions.
_TALLEST_GUARDED = 12


def _note_tall(block: ir.Block, tall: set[ir.Block]) -> int:
    """Add the blocks that are too tall to guard, and give how many branches deep this one goes."""
    heights = (_note_tall(b, tall) + (type(s) is ir.If) for s in block.statements for b in ir.blocks_of(s))
    height = max(heights, default=0)
    if height >= _TALLEST_GUARDED:
        tall.add(block)
    return height


class LockStep:
    """`leaves` gives each lane's coordinates; `arrays` are the program's."""

    def __init__(
        self,
        build: Builder,
        body: ir.Block,
        leaves: dict[ir.Value, Lanes],
        arrays: Sequence[addressing.Stored],
        share_windows: bool,
        turn: ir.Value | None = None,
    ) -> None:
        """`turn` counts the elements of a texel, if one lane computes them in turn."""
        self.turn = turn
        self.copies: dict[ir.Native, list[ir.Native]] = {}
        self.build = build
        self.width = len(leaves[ir.coord(0)])
        self.values = dict(leaves)
        self.tables: dict[ir.Table, list[ir.Table]] = {}
        self.arrays = arrays
        self.share_windows = share_windows
        self.varying = varying_values(body) if self.width > 1 else set()
        self.declined: list[Declined] = []
        self.tall: set[ir.Block] = set()  # with so many branches inside each other that only masks guard them
        _note_tall(body, self.tall)

    def lanes(self, old: ir.Value) -> Lanes:
        return self.values.get(old) or (old,) * self.width

    def each(self, name: str, *operands: Lanes) -> Lanes:
        return [self.build.op(name, *args) for args in zip(*operands, strict=True)]

    def across(self, name: str, lanes: Lanes) -> ir.Value:
        return reduce(lambda a, b: self.build.op(name, a, b), dict.fromkeys(lanes))

    def by_lane(self, olds: Sequence[ir.Value]) -> list[tuple[ir.Value, ...]]:
        return list(zip(*map(self.lanes, olds), strict=True)) if olds else [()] * self.width

    def regroup(self, flat: Sequence[ir.Value]) -> list[Lanes]:
        return [flat[start : start + self.width] for start in range(0, len(flat), self.width)]

    def run(self, block: ir.Block, mask: Lanes) -> list[Lanes]:
        """Build the block's statements into the open block, and give its yields."""
        build = self.build
        for statement in block.statements:
            if isinstance(statement, ir.Check):
                self.check(statement, mask)
                continue
            build.span = statement.span
            match statement:
                case ir.Op(_, name, args):
                    self.values[statement] = self.each(name, *map(self.lanes, args))
                case ir.Load():
                    self.values[statement] = self.load(statement)
                case ir.Recall():
                    self.values[statement] = self.recall(statement)
                case ir.Write():
                    self.write(statement, mask)
                case ir.If():
                    self.values.update(zip(statement.results, self.branch(statement, mask), strict=True))
                case ir.Loop():
                    loop = self.guarded_loop if block in self.tall else self.loop
                    self.values.update(zip(statement.results, loop(statement, mask), strict=True))
                case ir.Table(type, items, written):
                    self.tables[statement] = [build.table(type, own, written) for own in self.by_lane(items)]
                case ir.Read(_, table, index):
                    places = list(zip(self.tables[table], self.lanes(index), strict=True))
                    found = {place: build.read(*place) for place in dict.fromkeys(places)}
                    self.values[statement] = [found[place] for place in places]
                case ir.Store():
                    self.store(statement, mask)
                case ir.Call():
                    self.call(statement, mask)
                case ir.TargetOp():
                    raise AssertionError("the program is packed already")
                case _:
                    ir.assert_never(statement)
        return [self.lanes(value) for value in block.yields]

    def guarded(self, condition: ir.Value, make: Callable[[], Sequence[ir.Value]]) -> Sequence[ir.Value]:
        """What `make` builds, run only if `condition` holds."""
        if condition is ir.TRUE:
            return make()
        build, span = self.build, self.build.span
        build.begin()
        then = build.end(make())
        build.span = span
        return build.branch(condition, then, ir.Block((), tuple(ir.undefined(v.type) for v in then.yields)))

    def check(self, check: ir.Check, mask: Lanes) -> None:
        self.build.span = check.fault.span
        holds = self.lanes(check.holds)
        if len(set(holds)) == 1:
            mask, holds = [self.across("or", mask)], holds[:1]
        self.build.check(self.across("and", self.each("or", self.each("not", mask), holds)), check.fault)

    def store(self, store: ir.Store, mask: Lanes) -> None:
        for live, table, (index, value) in zip(
            mask, self.tables[store.table], self.by_lane((store.index, store.value)), strict=True
        ):
            if live is not ir.TRUE:
                value = self.build.op("select", live, value, self.build.read(table, index))
            self.build.store(table, index, value)

    def recall(self, recall: ir.Recall) -> Lanes:
        places = self.by_lane(recall.indices)
        return [self.build.recall(recall.type, recall.array, indices, recall.part) for indices in places]

    def write(self, write: ir.Write, mask: Lanes) -> None:
        for live, indices, values in zip(
            mask, self.by_lane(write.indices), self.by_lane(write.values), strict=True
        ):
            self.write_if(live, write.array, indices, values)

    def write_if(self, live: ir.Value, array: int, indices: Lanes, values: Lanes) -> None:
        def write() -> Lanes:
            self.build.write(array, indices, values)
            return ()

        self.guarded(live, write)

    def call(self, call: ir.Call, mask: Lanes) -> None:
        build, function = self.build, call.function
        copies = [function] * 4
        if function.stateful:
            copies = self.copies.setdefault(function, [replace(function) for _ in range(4)])
        arguments = self.by_lane(call.args)
        if function.stateful and self.turn is not None:
            results: list[Sequence[ir.Value]] = [[ir.undefined(result.type) for result in call.results]]
            for lane, copy in enumerate(copies):
                here = build.op("eq", self.turn, ir.const(I32, lane))
                own = self.guarded(build.op("and", mask[0], here), partial(build.call, copy, arguments[0]))
                results[0] = self.each("select", [here] * len(own), own, results[0])
        else:
            results = [
                self.guarded(live, partial(build.call, copy, args))
                for live, copy, args in zip(mask, copies, arguments, strict=False)
            ]
        self.values.update(zip(call.results, zip(*results, strict=True), strict=True))

    def load(self, load: ir.Load) -> Lanes:
        build, stored = self.build, self.arrays[load.array]
        rows, indexes = self.by_lane(load.indices[:-1]), self.lanes(load.indices[-1])
        texels = [addressing.texel_index(build, index) for index in indexes]
        scattered = len(set(zip(rows, texels, strict=True))) > 2
        if scattered and len(set(rows)) == 1 and stored.packing in (Packing.ROWS, Packing.FOLDED):
            if self.share_windows and addressing.within_two_texels(load.indices[-1], self.varying):
                return self.window(load, rows[0], texels, indexes)
            if self.share_windows and addressing.moves_by_steps(load.indices[-1], self.varying):
                return self.folded_window(load, rows[0], texels, indexes)
            self.declined.append(Declined(load.span, "the last index is not `thread.x` plus an offset"))
        elif scattered:
            self.declined.append(Declined(load.span, "neighbouring elements read different rows"))
        return [
            addressing.pick(build, addressing.fetch(build, load, stored, row, texel), index)
            for row, texel, index in zip(rows, texels, indexes, strict=True)
        ]

    def window(self, load: ir.Load, row: Lanes, texels: Lanes, indexes: Lanes) -> Lanes:
        """Reads at an offset known only at run time: two fetches serve all four lanes."""
        build, stored = self.build, self.arrays[load.array]
        first, last = (addressing.fetch(build, load, stored, row, texels[end]) for end in (0, -1))
        values = [addressing.pick(build, first, indexes[0])]
        for texel, index in zip(texels[1:-1], indexes[1:-1], strict=True):
            choices = (addressing.pick(build, words, index) for words in (first, last))
            values.append(build.op("select", build.op("eq", texel, texels[0]), *choices))
        return [*values, addressing.pick(build, last, indexes[-1])]

    def folded_window(self, load: ir.Load, row: Lanes, texels: Lanes, indexes: Lanes) -> Lanes:
        """The same where any lane may be the lowest or the highest."""
        build, stored = self.build, self.arrays[load.array]
        ends = self.across("min", texels), self.across("max", texels)
        pair = [addressing.fetch(build, load, stored, row, end) for end in ends]
        return [
            build.op(
                "select", build.op("eq", texel, ends[0]), *[addressing.pick(build, w, index) for w in pair]
            )
            for texel, index in zip(texels, indexes, strict=True)
        ]

    def flat(self, block: ir.Block, mask: Lanes) -> list[ir.Value]:
        return [value for lanes in self.run(block, mask) for value in lanes]

    def branch(self, branch: ir.If, mask: Lanes) -> list[Lanes]:
        build, condition = self.build, self.lanes(branch.condition)
        arms = branch.then, branch.otherwise
        agreed = len(set(condition)) == 1 and self.tall.isdisjoint(arms)
        if agreed and sum(cost_of(arm, ACCESS_COST) for arm in arms) >= ACCESS_COST:
            blocks = []
            for arm in arms:
                build.begin()
                blocks.append(build.end(self.flat(arm, mask)))
            build.span = branch.span
            names = [result.name for result in branch.results for _ in condition]
            return self.regroup(build.branch(condition[0], blocks[0], blocks[1], names))
        then = self.arm(branch.then, self.each("and", mask, condition))
        otherwise = self.arm(branch.otherwise, self.each("and", mask, self.each("not", condition)))
        build.span = branch.span
        return [self.each("select", condition, a, b) for a, b in zip(then, otherwise, strict=True)]

    def arm(self, block: ir.Block, mask: Lanes) -> list[Lanes]:
        # A loop is always guarded, as it must be: its count may be nonsense unless some lane gets there.
        if block in self.tall or cost_of(block, _DEAREST_UNGUARDED) <= _DEAREST_UNGUARDED:
            return self.run(block, mask)
        return self.regroup(self.guarded(self.across("or", mask), lambda: self.flat(block, mask)))

    def guarded_loop(self, loop: ir.Loop, mask: Lanes) -> list[Lanes]:
        def results() -> list[ir.Value]:
            return [value for lanes in self.loop(loop, mask) for value in lanes]

        return self.regroup(self.guarded(self.across("or", mask), results))

    def loop(self, loop: ir.Loop, mask: Lanes) -> list[Lanes]:
        build, counts = self.build, self.lanes(loop.count)
        slots: dict[ir.Variable, tuple[ir.Value, ...]] = {}  # each new variable, its first and its next value

        def carry(like: ir.Variable, initial: Lanes, apart: bool) -> Lanes:
            variables = fresh([like] * self.width) if apart else fresh([like]) * self.width
            slots.update((variable, (first,)) for variable, first in zip(variables, initial, strict=True))
            return variables

        def advance(variables: Lanes, following: Lanes) -> None:
            for variable, value in zip(variables, following, strict=True):
                assert isinstance(variable, ir.Variable)
                slots[variable] = (slots[variable][0], value)

        initials = [self.lanes(value) for value in loop.initial]
        carried = [
            carry(old, initial, old in self.varying)
            for old, initial in zip(loop.carried, initials, strict=True)
        ]
        finals, count, parting = carried, counts[0], loop in self.varying
        if parting:
            # A lane that has left goes on computing rubbish, and `finals` keeps what it had when it left.
            self.declined.append(Declined(loop.span, "the number of passes differs between elements"))
            mask = self.each("and", mask, self.each("gt", counts, self.lanes(ir.ZERO)))
            if len(set(counts)) > 1:
                count = self.across("max", self.each("select", mask, counts, self.lanes(ir.ZERO)))
            started, mask = mask, carry(ir.Variable(BOOL, "running"), mask, True)
            finals = [carry(old, initial, True) for old, initial in zip(loop.carried, initials, strict=True)]
        (index,) = fresh([loop.index])
        self.values[loop.index] = (index,) * self.width
        self.values.update(zip(loop.carried, carried, strict=True))

        build.begin()
        *following, stops = self.run(loop.body, mask)
        build.span = loop.span
        for variables, values in zip(carried, following, strict=True):
            advance(variables, values)
        stop = stops[0]
        if parting:
            for variables, values in zip(finals, following, strict=True):
                advance(variables, self.each("select", mask, values, variables))
            running = self.each("and", mask, self.each("not", stops))
            if len(set(counts)) > 1:
                upcoming = (build.op("add", index, ir.ONE),) * self.width
                running = self.each("and", running, self.each("lt", upcoming, counts))
            advance(mask, running)
            stop = build.op("not", self.across("or", running))
        body = build.end([*(slot[1] for slot in slots.values()), stop])
        initial = [slot[0] for slot in slots.values()]
        results = build.loop(count, index, list(slots), initial, body, loop.open_ended, loop.rolled)
        result_of: dict[ir.Value, ir.Value] = dict(zip(slots, results, strict=True))
        outcomes: list[Lanes] = [[result_of[variable] for variable in variables] for variables in finals]
        if parting and len(set(counts)) == 1:
            # A flag that only records the stop, as that of every `while` does, is known from the mask.
            stopped = self.each("and", started, self.each("not", [result_of[lane] for lane in mask]))
            for number, first in enumerate(loop.initial):
                if first is ir.FALSE and loop.body.yields[number] is loop.body.yields[-1]:
                    outcomes[number] = stopped
        return outcomes
