"""The base of the passes that copy a program through a builder, changing what they care about."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .. import ir
from ..building.builder import Builder
from ..types import INDEX


class Rewriter:
    """Copies statements as they are. A pass overrides the method for each kind that it changes."""

    def __init__(self, build: Builder | None = None) -> None:
        self.build = build or Builder()
        self.values: dict[ir.Value, ir.Value] = {}
        self.tables: dict[ir.Table, ir.Table] = {}

    def program(self, program: ir.Program) -> ir.Program:
        return replace(program, body=self.block(program.body))

    def value(self, old: ir.Value) -> ir.Value:
        return self.values.get(old, old)

    def each(self, old: Iterable[ir.Value]) -> list[ir.Value]:
        return [self.value(value) for value in old]

    def bind(self, old: Sequence[ir.Value], new: Sequence[ir.Value]) -> None:
        self.values.update(zip(old, new, strict=True))

    def block(self, block: ir.Block) -> ir.Block:
        self.build.begin()
        return self.build.end(self.inline(block))

    def inline(self, block: ir.Block) -> list[ir.Value]:
        """Copy a block's statements into the open block, and give its yields."""
        build = self.build
        for statement in block.statements:
            if isinstance(statement, ir.Check):
                self.check(statement)
                continue
            build.span = statement.span
            match statement:
                case ir.Op():
                    self.values[statement] = self.op(statement)
                case ir.Load():
                    self.values[statement] = self.load(statement)
                case ir.If():
                    self.bind(statement.results, self.branch(statement))
                case ir.Loop():
                    self.bind(statement.results, self.loop(statement))
                case ir.Table():
                    self.table(statement)
                case ir.Read():
                    self.values[statement] = self.read(statement)
                case ir.Store():
                    self.store(statement)
                case ir.Recall():
                    self.values[statement] = self.recall(statement)
                case ir.Write():
                    self.write(statement)
                case ir.Call(function, args, results):
                    self.bind(results, build.call(function, self.each(args)))
                case ir.TargetOp():
                    raise AssertionError("a program with a target's own operations is not rewritten")
                case _:
                    ir.assert_never(statement)
        return self.each(block.yields)

    def op(self, op: ir.Op) -> ir.Value:
        return self.build.op(op.name, *self.each(op.args))

    def load(self, load: ir.Load) -> ir.Value:
        return self.build.load(load.type, load.array, self.each(load.indices), load.part)

    def recall(self, recall: ir.Recall) -> ir.Value:
        return self.build.recall(recall.type, recall.array, self.each(recall.indices), recall.part)

    def write(self, write: ir.Write) -> None:
        self.build.write(write.array, self.each(write.indices), self.each(write.values))

    def table(self, table: ir.Table) -> None:
        self.tables[table] = self.build.table(table.type, self.each(table.items), table.written)

    def read(self, read: ir.Read) -> ir.Value:
        return self.build.read(*self.locate(read.table, read.index))

    def store(self, store: ir.Store) -> None:
        self.build.store(*self.locate(store.table, store.index), self.value(store.value))

    def locate(self, table: ir.Table, index: ir.Value) -> tuple[ir.Table, ir.Value]:
        """Where an item is in the copy."""
        return self.tables[table], self.value(index)

    def check(self, check: ir.Check) -> None:
        self.build.check(self.value(check.holds), check.fault)

    def branch(self, branch: ir.If) -> Sequence[ir.Value]:
        condition = self.value(branch.condition)
        if isinstance(condition, ir.Const):
            return self.inline(branch.then if condition.value else branch.otherwise)
        then, otherwise = self.arm(branch, branch.then), self.arm(branch, branch.otherwise)
        self.build.span = branch.span
        return self.build.branch(condition, then, otherwise, [result.name for result in branch.results])

    def arm(self, branch: ir.If, block: ir.Block) -> ir.Block:
        return self.block(block)

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        return self.repeat(loop, self.value(loop.count), self.each(loop.initial), ir.ZERO)

    def repeat(
        self, loop: ir.Loop, count: ir.Value, initial: Sequence[ir.Value], start: ir.Value
    ) -> Sequence[ir.Value]:
        """Copy a loop, to run `count` of its passes from pass `start` on."""
        index, *carried = fresh((loop.index, *loop.carried))
        self.build.begin()
        body = self.build.end(self.one_pass(loop, self.build.op("add", index, start), carried))
        self.build.span = loop.span
        return self.build.loop(count, index, carried, initial, body, loop.open_ended, loop.rolled)

    def repeat_by_four(self, loop: ir.Loop, lead: int = 0) -> Sequence[ir.Value]:
        """Copy a loop that never stops early, as one of four passes at a time and one for the rest.

        Its first `lead` passes come before both, in a loop of their own.
        """
        build, skipped = self.build, ir.const(INDEX, lead)
        count = build.op("max", self.value(loop.count), ir.ZERO)
        initial: Sequence[ir.Value] = self.each(loop.initial)
        if lead:
            early = build.op("min", count, skipped)
            initial, count = self.repeat(loop, early, initial, ir.ZERO), build.op("sub", count, early)
        groups = build.op("shr", count, ir.const(INDEX, 2))
        group, *carried = fresh((loop.index, *loop.carried))
        build.begin()
        first = build.op("add", build.op("quad", group), skipped)
        values: list[ir.Value] = list(carried)
        for step in range(4):
            values = self.one_pass(loop, build.op("add", first, ir.const(INDEX, step)), values)[:-1]
        body = build.end([*values, ir.FALSE])
        build.span = loop.span
        results = build.loop(groups, group, carried, initial, body)
        rest = build.op("and", count, ir.const(INDEX, 3))
        if rest is ir.ZERO:
            return results
        return self.repeat(loop, rest, results, build.op("add", build.op("quad", groups), skipped))

    def one_pass(self, loop: ir.Loop, index: ir.Value, carried: Sequence[ir.Value]) -> list[ir.Value]:
        self.bind((loop.index, *loop.carried), (index, *carried))
        return self.inline(loop.body)


def fresh(variables: Iterable[ir.Variable]) -> list[ir.Variable]:
    return [ir.Variable(variable.type, variable.name) for variable in variables]
