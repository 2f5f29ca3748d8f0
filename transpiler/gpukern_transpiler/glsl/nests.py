"""Writes a deep nest of loops as one loop that goes from step to step.

Mesa's GLSL optimiser visits each loop's body twice, so its time doubles with every level. Here the outer
levels are cut into numbered steps, each under `if (step == n)`, and only the innermost stay real loops.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from .. import ir
from ..types import BOOL
from .body import BodyWriter
from .loops import DEEPEST_LOOPS, loop_depth
from .spellings import declared, type_name

_DEEPEST_KEPT = 3
_DEEPEST_THRIFTY = 20  # steps cost passes, but a deeper nest would take minutes to compile without them
_DONE = -1


class NestWriter(BodyWriter):
    """A `BodyWriter` that can write loops of any depth."""

    _steps: _Steps | None = None

    def declare_in_memory(self, declaration: str) -> None:
        if self._steps:  # ahead of them, since a copy from one to the next would be slow to compile
            self._steps.declarations.append(declaration)
        else:
            super().declare_in_memory(declaration)

    def loop(self, loop: ir.Loop) -> None:
        if loop_depth([loop]) > (_DEEPEST_THRIFTY if self.dialect.thrifty else DEEPEST_LOOPS):
            self._steps = _Steps(self, loop)
            self._steps.write()
            self._steps = None
        else:
            super().loop(loop)


def _uses(statements: Sequence[ir.Statement]) -> Iterator[ir.Value | ir.Table]:
    for statement in ir.walk(ir.Block(tuple(statements), ())):
        yield from ir.operands_of(statement)
        if isinstance(statement, ir.Read | ir.Store):
            yield statement.table
        for block in ir.blocks_of(statement):
            yield from block.yields


class _Steps:
    def __init__(self, writer: BodyWriter, nest: ir.Loop) -> None:
        self.writer, self.nest = writer, nest
        self.uses = Counter(_uses([nest]))
        self.step = writer.name(self, "step")
        self.numbers = count(1)
        self.declarations: list[str] = []  # of all that passes from one step to another

    def write(self) -> None:
        writer, head = self.writer, len(self.writer.lines)
        writer.depth += 1
        self.open(0)
        self.loop(self.nest)
        self.close(_DONE)
        writer.depth -= 1
        writer.line("}")
        steps, writer.lines[head:] = writer.lines[head:], []
        for declaration in self.declarations:
            writer.line(declaration)
        has_while = any(type(s) is ir.Loop and s.open_ended for s in (self.nest, *ir.walk(self.nest.body)))
        healthy = " && fault == NO_FAULT" if writer.faults or has_while else ""
        writer.line(f"for (int {self.step} = int(gk_zero); {self.step} != {_DONE}{healthy}; ) {{")
        writer.lines += steps

    def open(self, number: int) -> None:
        self.writer.line(f"if ({self.step} == {number}) {{")
        self.writer.depth += 1

    def close(self, following: int | str) -> None:
        self.writer.line(f"{self.step} = {following};")
        self.writer.depth -= 1
        self.writer.line("}")

    def declare(self, variables: Sequence[ir.Variable]) -> None:
        for variable in variables:
            name, first = self.writer.name(variable, variable.name), ir.undefined(variable.type)
            self.declarations.append(f"{declared(variable.type)} {name} = {self.writer.atom(first)};")

    def block(self, block: ir.Block) -> None:
        for deep, group in groupby(block.statements, lambda s: loop_depth([s]) > _DEEPEST_KEPT):
            statements = tuple(group)
            if not deep:
                self.writer.block(ir.Block(statements, ()))
                self.keep(statements)
                continue
            for statement in statements:
                if isinstance(statement, ir.If):
                    self.branch(statement)
                else:
                    assert isinstance(statement, ir.Loop)
                    self.loop(statement)

    def keep(self, statements: Sequence[ir.Statement]) -> None:
        """Copy out of the open step what these statements made for later ones."""
        writer, own_uses = self.writer, Counter(_uses(statements))
        for statement in statements:
            for made in (statement, *getattr(statement, "results", ())):
                if not isinstance(made, ir.Value | ir.Table) or self.uses[made] == own_uses[made]:
                    continue
                copy = ir.Variable(made.type)
                if isinstance(made, ir.Value):
                    self.declare([copy])
                elif made in writer.in_memory:
                    continue  # it was declared ahead of the steps
                else:
                    name = writer.name(copy, "list")
                    self.declarations.append(f"{type_name(made.type)} {name}[{len(made.items)}];")
                writer.line(f"{writer.names[copy]} = {writer.names[made]};")
                writer.names[made] = writer.names[copy]

    def branch(self, branch: ir.If) -> None:
        then, otherwise, after = (next(self.numbers) for _ in range(3))
        self.declare(branch.results)
        self.close(f"{self.writer.atom(branch.condition)} ? {then} : {otherwise}")
        for number, arm in ((then, branch.then), (otherwise, branch.otherwise)):
            self.open(number)
            self.block(arm)
            self.writer.assign(branch.results, arm.yields)
            self.close(after)
        self.open(after)

    def loop(self, loop: ir.Loop) -> None:
        writer, stop = self.writer, ir.Variable(BOOL, "stop")
        body, after = next(self.numbers), next(self.numbers)
        self.declare([loop.index, stop, *loop.carried])
        writer.assign([loop.index, *loop.carried], [ir.ZERO, *loop.initial])
        index, passes = writer.atom(loop.index), writer.atom(loop.count)
        self.close(f"{passes} > 0 ? {body} : {after}")
        self.open(body)
        self.block(loop.body)
        writer.assign([*loop.carried, stop], loop.body.yields)
        writer.line(f"{index}++;")
        self.close(f"!{writer.atom(stop)} && {index} < {passes} ? {body} : {after}")
        self.open(after)
        for result, variable in zip(loop.results, loop.carried, strict=True):
            writer.names[result] = writer.names[variable]
