"""Works out, on the host and for one call's sizes, which checks and general cases the code can do without.

The outcome is a set of facts, with no sizes in it. A program specialised on some facts is right for every
call that proves at least those, so new sizes seldom need new code.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from .. import ir
from ..building.algebra import is_op
from ..types import BOOL, I64, INDEX, INT_MAX, INT_MIN, Type
from .drift import Drifts
from .intervals import WHOLE, Interval, hull, is_long, is_narrow, result_of, within

_LONGEST_OVERHANG = 8
_MOST_ROUNDS = 3
_OPPOSITE = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


class Fact(NamedTuple):
    """What is known of one statement or value.

    true      the check holds, or the test is true
    operand   the operation gives its operand number `operand`
    natural   both operands are non-negative, and the divisor is not zero
    overhang  that operand, which is being clamped or wrapped, is at most `amount` past the end
              (if negative, the start)
    narrow    every int64 that it takes, gives or holds fits an int32
    """

    node: ir.Value | ir.Check | ir.Table
    kind: Literal["true", "operand", "natural", "overhang", "narrow"]
    operand: int = 0
    amount: int = 0


@dataclass(frozen=True, slots=True)
class Proof:
    program: ir.Program
    facts: frozenset[Fact]
    counts: Mapping[ir.Loop, int]  # the most passes that each loop can make
    interval: Callable[[ir.Value], Interval]  # bounds an integer, wherever it is used


def prove(program: ir.Program, known: Mapping[ir.Source, Interval]) -> Proof:
    """`known` bounds the integer uniforms. Without an entry, a length may be any, and so may a scalar."""
    prover = _Prover(program, known)
    for _ in range(_MOST_ROUNDS):
        if not prover.go_through():
            break
    return Proof(program, frozenset(prover.facts), prover.counts, prover.interval)


class _Prover:
    def __init__(self, program: ir.Program, known: Mapping[ir.Source, Interval]) -> None:
        self.program, self.known = program, known
        self.elements = {number: array.type.element for number, array in enumerate(program.arrays)}
        self.facts: list[Fact] = []
        self.counts: dict[ir.Loop, int] = {}
        self.intervals: dict[ir.Value, Interval] = {}
        self.assumed: list[tuple[ir.Value, Interval]] = []  # intervals to put back when a block ends
        self.arms: dict[ir.Value, tuple[ir.Value, ir.Value, ir.Value]] = {}  # an If's result, as a select
        self.exact: dict[ir.Value, tuple[ir.Value, int]] = {}  # each is exactly a value plus a constant
        self.passes = 1  # the most times that the present block can run
        self.contents: dict[ir.Table, Interval] = {}  # of the tables of int64 that are written
        self.reads: defaultdict[ir.Table, set[ir.Value]] = defaultdict(set)
        self.stores: defaultdict[ir.Table, dict[ir.Store, int]] = defaultdict(dict)
        self.has_news = False

    def go_through(self) -> bool:
        """Find the facts, and say whether going through again would find more.

        What a variable holds may be known only at the end of its loop, too late for the code that reads it.
        """
        self.facts, self.has_news = [], False
        scalars = enumerate(self.program.scalars)
        self.note_narrow(ir.uniform(I64, ir.Source("scalar", n)) for n, s in scalars if is_long(s.type))
        self.block(self.program.body)
        self.forget(0)
        self.bound_tables()
        return self.has_news

    def interval(self, value: ir.Value) -> Interval:
        found = self.intervals.get(value)
        if found is None:
            found = self.intervals[value] = self._leaf(value)
        if value in self.exact:  # a guard may have narrowed its base since it was computed
            base, offset = self.exact[value]
            low, high = self.interval(base)
            narrowed = max(found[0], low + offset), min(found[1], high + offset)
            return narrowed if narrowed[0] <= narrowed[1] else found
        return found

    def _leaf(self, value: ir.Value) -> Interval:
        match value:
            case ir.Const(type, number) if not type.is_float:
                return int(number), int(number)
            case ir.Coord(_, axis):
                return 0, self._leaf(ir.extent(axis))[1] - 1
            case ir.Uniform(type, source) if not type.is_float:
                least = {"length": 0, "extent": 1}.get(source.kind)
                return self.known.get(source, WHOLE[type] if least is None else (least, INT_MAX))
            case ir.Load(type, array) | ir.Recall(type, array) if type.is_integer:
                return self.elements.get(array, type).limits
        return WHOLE[value.type]

    def block(self, block: ir.Block) -> None:
        for statement in block.statements:
            match statement:
                case ir.Op() if not statement.type.is_float or is_long(statement.args[0].type):
                    self.op(statement)
                case ir.Check(holds):
                    if self.interval(holds)[0]:
                        self.facts.append(Fact(statement, "true"))
                    else:
                        self.assume(holds, True)
                case ir.If():
                    self.branch(statement)
                case ir.Loop():
                    self.loop(statement)
                case ir.Read(_, table) if not table.written and not table.type.is_float:
                    self.intervals[statement] = self.either(*table.items)
                case ir.Read(_, table) if is_long(table.type):
                    self.intervals[statement] = self.contents.get(table, WHOLE[I64])
                    self.reads[table].add(statement)
                case ir.Store(table) if is_long(table.type):
                    self.stores[table][statement] = self.passes
                case ir.Table(type, items, written) if is_long(type):
                    if is_narrow(
                        self.contents.get(statement, WHOLE[I64]) if written else self.either(*items)
                    ):
                        self.facts.append(Fact(statement, "narrow"))
                case ir.Op() | ir.Load() | ir.Table() | ir.Read() | ir.Store() | ir.Call() | ir.TargetOp():
                    pass
                case ir.Recall() | ir.Write():
                    pass
                case _:
                    ir.assert_never(statement)

    def either(self, *values: ir.Value) -> Interval:
        found = [self.interval(value) for value in values if type(value) is not ir.Undefined]
        return (min(a for a, _ in found), max(b for _, b in found)) if found else WHOLE[values[0].type]

    def op(self, op: ir.Op) -> None:
        if op.name == "select":
            least, most = self.interval(op.args[0])
            if least == most and op.type is INDEX and is_op(op.args[0], "in_range"):
                self.intervals[op] = self.interval(op.args[2 - least])
                self.facts.append(Fact(op, "operand", 2 - least))
            else:
                self.intervals[op] = self.either(*op.args[1:])
                self.note_narrow([op])
        elif op.type.is_float:
            if is_narrow(self.interval(op.args[0])):
                self.facts.append(Fact(op, "narrow"))
        elif all(not arg.type.is_float for arg in op.args):
            operands = [self.interval(arg) for arg in op.args]
            result = self.intervals[op] = result_of(op, operands)
            source = op.args[0].type
            narrow = is_long(source) and all(map(is_narrow, [result, *operands]))
            if op.name == "add" and type(op.args[1]) is ir.Const and result != WHOLE[op.type]:
                self.exact[op] = op.args[0], op.args[1].value
            elif op.name == "in_range" and result[0]:
                self.facts.append(Fact(op, "true"))
            elif op.name == "to_int64" and source is INDEX:
                self.exact[op] = op.args[0], 0
            elif narrow and op.type is INDEX:
                self.exact[op] = op.args[0], 0
                self.facts.append(Fact(op, "operand"))
            elif (op.type is INDEX or (narrow and is_long(op.type))) and len(operands) == 2:
                self.facts += _facts_of(op, *operands)
            if narrow and (is_long(op.type) or op.name in _OPPOSITE):
                self.facts.append(Fact(op, "narrow"))

    def branch(self, branch: ir.If) -> None:
        found: dict[ir.Value, Interval] = {}
        for truth, arm in ((True, branch.then), (False, branch.otherwise)):
            mark = len(self.assumed)
            self.assume(branch.condition, truth)
            self.block(arm)
            for result, value in zip(branch.results, arm.yields, strict=True):
                if type(value) is not ir.Undefined:
                    interval = self.interval(value)
                    found[result] = hull(found.get(result, interval), interval)
            self.forget(mark)
        self.intervals.update(found)
        self.note_narrow(branch.results)
        for result, a, b in zip(branch.results, branch.then.yields, branch.otherwise.yields, strict=True):
            self.arms[result] = branch.condition, a, b

    def loop(self, loop: ir.Loop) -> None:
        count = self.counts[loop] = max(self.interval(loop.count)[1], 0)
        self.intervals[loop.index] = 0, max(count - 1, 0)
        mark, passes = len(self.assumed), self.passes
        self.bound_variables(loop)
        self.passes *= count
        self.block(loop.body)
        self.passes = passes
        self.forget(mark)
        self.has_news |= self.bound_variables(loop)  # now that the steps are known
        self.note_narrow(loop.carried)

    @cached_property
    def drifts(self) -> Drifts:
        return Drifts(self.interval, self.program.body)

    def bound_variables(self, loop: ir.Loop) -> bool:
        """Whether any of a loop's variables has only now been found to stay within int32."""
        news = False
        for number, (carried, result) in enumerate(zip(loop.carried, loop.results, strict=True)):
            reach = self.drifts.of_variable(loop, number) if carried.type.is_signed else None
            if reach is not None and within(reach, before := self.interval(carried)):
                self.intervals[carried] = self.intervals[result] = reach
                news |= _is_news(reach, before, carried.type)
        return news

    def bound_tables(self) -> None:
        for table, stores in self.stores.items():
            reach = self.drifts.of_table(table, self.reads[table], stores)
            if reach is not None and within(reach, before := self.contents.get(table, WHOLE[I64])):
                self.contents[table] = reach
                self.has_news |= _is_news(reach, before, I64)

    def note_narrow(self, values: Iterable[ir.Value]) -> None:
        self.facts += [Fact(v, "narrow") for v in values if is_long(v.type) and is_narrow(self.interval(v))]

    def forget(self, mark: int) -> None:
        while len(self.assumed) > mark:
            value, interval = self.assumed.pop()
            self.intervals[value] = interval

    def restrict(self, value: ir.Value, low: int, high: int) -> None:
        before = self.interval(value)
        after = max(before[0], low), min(before[1], high)
        if (
            after != before and after[0] <= after[1]
        ):  # empty: this path is never taken, and any interval will do
            self.assumed.append((value, self.intervals[value]))
            self.intervals[value] = after
            if value in self.exact:
                base, offset = self.exact[value]
                self.restrict(base, after[0] - offset, after[1] - offset)
            elif (wide := is_op(value, "clamp_to_index")) and after[0] > INT_MIN and after[1] < INT_MAX:
                self.restrict(wide[0], *after)

    def assume(self, condition: ir.Value, truth: bool) -> None:
        """Restrict the intervals to those of the elements for which `condition` is `truth`."""
        if self.interval(condition) != (0, 1):
            return
        self.restrict(condition, truth, truth)
        if arms := self.arms.get(condition) or is_op(condition, "select"):
            test, a, b = arms
            for taken, value, other in ((True, a, b), (False, b, a)):
                if other is ir.const(BOOL, not truth) or (other is test and taken == truth):
                    self.assume(test, taken)
                    self.assume(value, truth)
        elif type(condition) is ir.Op and not condition.args[0].type.is_float:
            name, args = condition.name, condition.args
            if name == "not":
                self.assume(args[0], not truth)
            elif name == ("and" if truth else "or"):
                self.assume(args[0], truth)
                self.assume(args[1], truth)
            elif name == "in_range" and truth:
                self.restrict(args[0], 0, self.interval(args[1])[1] - 1)
            elif name in _OPPOSITE:
                self.compare(name if truth else _OPPOSITE[name], *args)

    def compare(self, name: str, a: ir.Value, b: ir.Value) -> None:
        if name in ("gt", "ge"):
            name, a, b = _OPPOSITE["ge" if name == "gt" else "gt"], b, a
        first, second = self.interval(a), self.interval(b)
        if name in ("lt", "le"):
            gap = name == "lt"
            self.restrict(a, first[0], second[1] - gap)
            self.restrict(b, first[0] + gap, second[1])
            return
        for value, (low, high), other in ((a, first, second), (b, second, first)):
            if name == "eq":
                self.restrict(value, *other)
            elif other[0] == other[1]:
                self.restrict(value, low + (low == other[0]), high - (high == other[0]))


def _is_news(after: Interval, before: Interval, type: Type) -> bool:
    """Whether a better bound is worth another round."""
    return is_narrow(after) and after != before and (before == WHOLE[type] or not is_narrow(before))


def _facts_of(op: ir.Op, a: Interval, b: Interval) -> list[Fact]:
    def overhang(amount: int, operand: int = 0) -> list[Fact]:
        return [Fact(op, "overhang", operand, amount)] if abs(amount) <= _LONGEST_OVERHANG else []

    name = op.name
    if name in ("min", "max"):
        # How far each operand can be on the losing side of the other.
        excess = (a[1] - b[0], b[1] - a[0]) if name == "min" else (b[1] - a[0], a[1] - b[0])
        facts = [Fact(op, "operand", number) for number in (0, 1) if excess[number] <= 0]
        moving = int(a[0] == a[1] and b[0] != b[1])
        return facts[:1] or overhang(excess[moving] if name == "min" else -excess[moving], moving)
    if name == "from_end" and a[0] >= 0:
        return [Fact(op, "operand", 0)]
    if name in ("mod", "from_end") and b[0] > 0:
        if a[0] >= 0 and a[1] < b[0]:
            return [Fact(op, "operand", 0)]
        if -b[0] <= a[0] < 0 and a[1] < b[0]:
            return overhang(a[0])
        if name == "mod" and a[0] >= 0 and a[1] < 2 * b[0] and (facts := overhang(a[1] - b[0] + 1)):
            return facts
    return [Fact(op, "natural")] if name in ("mod", "floordiv") and a[0] >= 0 and b[0] > 0 else []
