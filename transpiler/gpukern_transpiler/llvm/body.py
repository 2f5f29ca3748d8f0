"""Writes a program's statements for one tile, with control flow as masks where lanes may disagree.

Lanes outside the mask compute like the rest, but fail no check and store nothing. A branch or a loop on which
all lanes agree stays a branch or a loop.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .. import ir
from ..building.cost import cost_of
from ..passes.variance import dependents
from . import words
from .affine import X, Y
from .loads import Loads
from .tables import Tables
from .tile import Parts, Tile
from .writer import TRUE, Register, literal, zeros
from .writes.in_place import InPlace
from .writes.scatters import Scatters

_CHEAPEST_SKIPPED = 24  # an arm that costs less is quicker to compute than to test for
_LONGEST_UNPOLLED = 5000  # the cost of a whole loop


@dataclass(frozen=True, slots=True)
class Mask:
    parts: Parts
    may_be_empty: bool = False  # else some lane of some part is active


class Body:
    def __init__(
        self, tile: Tile, loads: Loads, block: ir.Block, faults: dict[ir.Fault, int], is_hot: bool = False
    ) -> None:
        """`faults` has the code of each fault, and gains those that are new."""
        self.tile, self.out, self.loads, self.faults = tile, tile.out, loads, faults
        self.tables, self.scatters = Tables(tile), Scatters(loads, is_hot)
        self.along_y = dependents(block, [Y]) if tile.rows > 1 else set()
        # A loop on which rows disagree runs under a mask too, so its results are vectors.
        masked = [loop for loop in self.along_y if type(loop) is ir.Loop]
        self.along_x = dependents(block, [X, *masked]) if tile.lanes > 1 else set()
        self.read = ir.values_read(block)

    def block(self, block: ir.Block, mask: Mask) -> list[Parts]:
        """Write the statements, and give the yields."""
        in_place = InPlace(self.loads, mask.parts)
        for statement in block.statements:
            match statement:
                case ir.Op():
                    self.tile.compute(statement)
                case ir.Load():
                    self.loads.read(statement)
                case ir.Table():
                    self.tables.make(statement, mask.parts)
                case ir.Read():
                    self.tables.read(statement)
                case ir.Store():
                    self.tables.store(statement, mask.parts)
                case ir.Check():
                    self.check(statement, mask)
                case ir.Recall():
                    in_place.recall(statement)
                case ir.Write() if statement.array in self.tile.frame.copies:
                    self.scatters.write(statement, mask.parts)
                case ir.Write():
                    in_place.write(statement)
                case ir.If():
                    in_place.before(statement)
                    self.branch(statement, mask)
                case ir.Loop():
                    in_place.before(statement)
                    self.loop(statement, mask)
                case ir.Call() | ir.TargetOp():
                    raise AssertionError("this statement has no machine code")
                case _:
                    ir.assert_never(statement)
        in_place.finish()
        return [self.tile[value] for value in block.yields]

    def check(self, check: ir.Check, mask: Mask) -> None:
        out = self.out
        fails = [out.negate(holds) for holds in self.tile[check.holds]]
        if mask.may_be_empty or not _is_uniform(fails):
            fails = list(map(out.both, mask.parts, fails))
        out.return_if(out.any(fails), self.faults.setdefault(check.fault, len(self.faults) + 1))

    def branch(self, branch: ir.If, mask: Mask) -> None:
        out, condition = self.out, self.tile[branch.condition]
        if _is_uniform(condition):
            self.uniform_branch(branch, condition[0], mask)
            return
        if not branch.otherwise.statements and not _is_cheap(branch.then) and self.all_vary(branch):
            self.detour(branch, mask)
            return
        thens = self.arm(branch.then, list(map(out.both, mask.parts, condition)))
        otherwises = self.arm(branch.otherwise, list(map(out.both, mask.parts, map(out.negate, condition))))
        for number, result in enumerate(branch.results):
            if type(branch.otherwise.yields[number]) is ir.Undefined:
                self.tile[result] = thens[number]
            elif type(branch.then.yields[number]) is ir.Undefined:
                self.tile[result] = otherwises[number]
            else:
                self.tile[result] = list(map(out.select, condition, thens[number], otherwises[number]))

    def all_vary(self, branch: ir.If) -> bool:
        """Whether its results are sure to be vectors."""
        yields = *branch.then.yields, *branch.otherwise.yields
        return self.tile[branch.condition][0].width > 1 and ir.Undefined not in map(type, yields)

    def detour(self, branch: ir.If, mask: Mask) -> None:
        """A costly arm whose alternative is to do nothing. If it is skipped, so is choosing the results."""
        out, tile, condition = self.out, self.tile, self.tile[branch.condition]
        masks = list(map(out.both, mask.parts, condition))
        usual = [[out.splat(part, tile.lanes) for part in tile[value]] for value in branch.otherwise.yields]
        is_taken = out.any(masks)
        before = out.label
        with out.when(is_taken):
            yields = self.block(branch.then, Mask(masks))
            mixed = [
                [
                    out.select(own, words.like(out, b, a), words.like(out, b, b))
                    for own, a, b in zip(condition, *pair, strict=True)
                ]
                for pair in zip(yields, usual, strict=True)
            ]
            end = out.label
        merged = [
            [out.phi((a, end), (words.like(out, b, b), before)) for a, b in zip(*pair, strict=True)]
            for pair in zip(mixed, usual, strict=True)
        ]
        for result, parts in zip(branch.results, merged, strict=True):
            tile[result] = [words.restored(out, part, result.type) for part in parts]

    def arm(self, block: ir.Block, masks: Parts) -> list[Parts]:
        """An arm under its mask. Unless it is cheap, it is skipped when no lane takes it."""
        out = self.out
        if _is_cheap(block):
            return self.block(block, Mask(masks, may_be_empty=True))
        is_taken = out.any(masks)
        before = out.label
        with out.when(is_taken):
            yields = self.block(block, Mask(masks))
            end = out.label
        own = {value for s in block.statements for value in (s, *getattr(s, "results", ()))}
        return [
            [out.phi((part, end), (zeros(part.element, part.width), before)) for part in parts]
            if value in own
            else parts
            for value, parts in zip(block.yields, yields, strict=True)
        ]

    def uniform_branch(self, branch: ir.If, condition: Register, mask: Mask) -> None:
        out = self.out
        starts, ends, after = (
            [out.new_label(), out.new_label()],
            [out.new_label(), out.new_label()],
            out.new_label(),
        )
        out.branch(condition, *starts)
        arms = []
        for start, end, block in zip(starts, ends, ir.blocks_of(branch), strict=True):
            out.begin(start)
            with out.scope():
                arms.append([part for parts in self.block(block, mask) for part in parts])
            out.jump(end)
        # Only now is it known which of one arm's scalars meet a vector from the other.
        widths = [max(a.width, b.width) for a, b in zip(*arms, strict=True)]
        for end, arm in zip(ends, arms, strict=True):
            out.begin(end)
            with out.scope():
                arm[:] = map(out.splat, arm, widths)
            out.jump(after)
        out.begin(after)
        merged = iter([out.phi((a, ends[0]), (b, ends[1])) for a, b in zip(*arms, strict=True)])
        for result in branch.results:
            self.tile[result] = [next(merged) for _ in self.tile.parts]

    def loop(self, loop: ir.Loop, mask: Mask) -> None:
        """If lanes may leave on different passes, those that have left keep their results and compute on."""
        out, tile = self.out, self.tile
        assert not mask.may_be_empty
        counts, diverges = tile[loop.count], loop in self.along_x
        entering = [out.compare("sgt", count, 0) for count in counts]
        wanted = [number for number, result in enumerate(loop.results) if result in self.read]
        # What goes around the loop: the program's own variables, then the mask, then the results so far.
        layouts = [self.layout(variable) for variable in loop.carried]
        initial = [tile[value] for value in loop.initial]
        places, flags = {number: number for number in wanted}, []
        if diverges:
            entering = list(map(out.both, mask.parts, entering))
            # Mask registers are few. A flag that says whether a lane stopped can be read off the last mask.
            flags = [number for number in wanted if _is_uniform(counts) and _is_stop_flag(loop, number)]
            places = {n: place for place, n in enumerate(sorted({*wanted} - {*flags}), len(initial) + 1)}
            layouts += [_Layout(tile.lanes, list(tile.parts))] * (1 + len(places))
            initial += entering, *[initial[number] for number in places]

        first = self.pack(layouts, initial)
        is_entered = out.any(entering)
        before = out.label
        with out.when(is_entered):
            with out.loop(literal("i64", 0), *first) as turn:
                index, *registers = turn.carried
                following, turn.again = self.one_pass(loop, index, _unpack(layouts, registers), mask, places)
                last = self.pack(layouts, following)
                turn.following = out.binary("add", index, 1), *last
            end = out.label
        final = _unpack(layouts, [out.phi((a, before), (b, end)) for a, b in zip(first, last, strict=True)])
        for number, place in places.items():
            tile[loop.results[number]] = final[place]
        for number in flags:
            running = final[len(loop.carried)]
            tile[loop.results[number]] = list(map(out.both, entering, map(out.negate, running)))

    def one_pass(
        self, loop: ir.Loop, index: Register, carried: list[Parts], mask: Mask, places: dict[int, int]
    ) -> tuple[list[Parts], Register]:
        """What the next pass is given, and whether there is one."""
        out, tile = self.out, self.tile
        counts, diverges = tile[loop.count], loop in self.along_x
        tile.set_counter(loop.index, index)
        for variable, parts in zip(loop.carried, carried, strict=False):
            tile[variable] = parts
        mask = Mask(carried[len(loop.carried)]) if diverges else mask
        *following, stops = self.block(loop.body, mask)
        if not _is_short(loop):
            tile.frame.poll()

        index, going, is_left = out.binary("add", index, 1), list(map(out.negate, stops)), TRUE
        if _is_uniform(counts):
            is_left = out.compare("slt", index, out.cast("sext", counts[0], "i64"))
        else:
            in_count = [out.compare("slt", out.cast("trunc", index, "i32"), count) for count in counts]
            going = list(map(out.both, going, in_count))
        if diverges:
            going = list(map(out.both, mask.parts, going))
            results = [
                list(map(out.select, mask.parts, following[n], carried[at])) for n, at in places.items()
            ]
            following += going, *results
        return following, out.both(is_left, out.any(going))

    def layout(self, variable: ir.Variable) -> _Layout:
        by_x, by_y = variable in self.along_x, variable in self.along_y
        keys = [(row * by_y, column * by_x) for row, column in self.tile.places]
        return _Layout(self.tile.lanes if by_x else 1, [keys.index(key) for key in keys])

    def pack(self, layouts: Sequence[_Layout], values: Sequence[Parts]) -> list[Register]:
        return [
            self.out.splat(parts[owner], layout.width)
            for layout, parts in zip(layouts, values, strict=True)
            for owner in dict.fromkeys(layout.owners)
        ]


@dataclass(frozen=True, slots=True)
class _Layout:
    """The registers that carry a value around a loop."""

    width: int
    owners: list[int]  # for each part, the first that always has the same value


def _unpack(layouts: Sequence[_Layout], registers: Sequence[Register]) -> list[Parts]:
    remaining = iter(registers)
    values: list[Parts] = []
    for layout in layouts:
        own = {owner: next(remaining) for owner in dict.fromkeys(layout.owners)}
        values.append([own[owner] for owner in layout.owners])
    return values


def _is_uniform(parts: Parts) -> bool:
    return parts[0].width == 1 and len(set(parts)) == 1


def _is_cheap(arm: ir.Block) -> bool:
    return cost_of(arm, _CHEAPEST_SKIPPED) < _CHEAPEST_SKIPPED


def _is_stop_flag(loop: ir.Loop, number: int) -> bool:
    return loop.initial[number] is ir.FALSE and loop.body.yields[number] is loop.body.yields[-1]


def _is_short(loop: ir.Loop) -> bool:
    return type(loop.count) is ir.Const and loop.count.value * (1 + cost_of(loop.body)) < _LONGEST_UNPOLLED
