"""Lets a shader list one stretch of an element's writes, without making all those that come before it.

A loop whose passes hand nothing on to each other can start at any pass. Each pass of such a loop that writes
is a *step*. An element's steps are numbered from 1, and any other write belongs to the latest step before it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import ir
from ...passes.rewrite import Rewriter
from ...passes.scalarise import scalarise
from ...types import INDEX

FIRST_STEP, END_STEP = ir.Variable(INDEX, "first_step"), ir.Variable(INDEX, "end_step")


def in_stretches(program: ir.Program) -> ir.Program:
    """It writes only in the steps from `FIRST_STEP` to before `END_STEP`, and yields its last step's number.

    A program that has no steps comes back as it is.
    """
    loops = _stepping_loops(program.body)
    return scalarise(_Stretches(loops).program(program)) if loops else program


def _stepping_loops(block: ir.Block) -> set[ir.Loop]:
    """Of several inside each other, the innermost."""
    found: set[ir.Loop] = set()
    for statement in block.statements:
        inner = {loop for own in ir.blocks_of(statement) for loop in _stepping_loops(own)}
        found |= inner
        if not inner and type(statement) is ir.Loop and _can_start_anywhere(statement):
            found.add(statement)
    return found


def _can_start_anywhere(loop: ir.Loop) -> bool:
    if loop.carried or loop.body.yields[-1] is not ir.FALSE or loop.open_ended:
        return False
    body = list(ir.walk(loop.body))
    keeps_state = any(type(s) is ir.Call or (type(s) is ir.Store and s.table not in body) for s in body)
    return not keeps_state and ir.Write in map(type, body)


class _Stretches(Rewriter):
    def __init__(self, loops: set[ir.Loop]) -> None:
        super().__init__()
        self.loops, self.is_in_step = loops, False
        self.latest = self.build.table(INDEX, [ir.ZERO], written=True)

    def program(self, program: ir.Program) -> ir.Program:
        self.inline(program.body)
        return replace(program, body=self.build.end([self.build.read(self.latest, ir.ZERO)]))

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        if loop not in self.loops:
            return super().loop(loop)
        build, op = self.build, self.build.op
        count, before = op("max", self.value(loop.count), ir.ZERO), build.read(self.latest, ir.ZERO)
        start, stop = (
            op("min", op("max", op("sub", op("sub", step, ir.ONE), before), ir.ZERO), count)
            for step in (FIRST_STEP, END_STEP)
        )
        self.is_in_step = True
        self.repeat(loop, op("sub", stop, start), (), start)
        self.is_in_step = False
        build.store(self.latest, ir.ZERO, op("add", before, count))
        return ()

    def write(self, write: ir.Write) -> None:
        if self.is_in_step:
            super().write(write)
            return
        build, step = self.build, self.build.read(self.latest, ir.ZERO)
        is_wanted = build.op("and", build.op("le", FIRST_STEP, step), build.op("lt", step, END_STEP))
        build.begin()
        super().write(write)
        build.branch(is_wanted, build.end(), ir.Block((), ()))
