"""Writes out the loops that were kept only to be quick to compile, for a driver that limits passes."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ir
from ...passes.rewrite import Rewriter, fresh
from ...types import I32
from ..texels import texel_builder

_MOST_PASSES = 32
_MOST_STORES = 128  # in the copies of one loop; several hundred take llvmpipe minutes to compile
_PASSES_AT_ONCE = 16  # of a loop that has more stores than that

# These are in statements.
_LARGEST_SHORT_LOOP = 1500
_BUDGET_FOR_SHORT_LOOPS = 4000
_BUDGET_FOR_COPIES = 20_000


def write_out(program: ir.Program) -> ir.Program:
    """Replace short loops, and those that stand for copies, by their passes."""
    return _Writer().program(program)


def _count_of(loop: ir.Loop, count: ir.Value) -> int | None:
    """The number of passes, if the loop is of a kind to write out."""
    if type(count) is not ir.Const:
        return None
    is_short = count.value <= _MOST_PASSES and loop.body.yields[-1] is ir.FALSE
    return max(count.value, 0) if is_short or loop.rolled else None


def _size(block: ir.Block) -> int:
    """Its statements, once the loops in it are written out."""
    size = len(block.statements)
    for statement in block.statements:
        copies = _count_of(statement, statement.count) if type(statement) is ir.Loop else None
        size += (copies or 1) * sum(map(_size, ir.blocks_of(statement)))
    return size


class _Writer(Rewriter):
    def __init__(self) -> None:
        super().__init__(texel_builder())
        self.left = {False: _BUDGET_FOR_SHORT_LOOPS, True: _BUDGET_FOR_COPIES}  # by `Loop.rolled`

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        count = _count_of(loop, self.value(loop.count))
        if count is None:
            return super().loop(loop)
        stores = sum(type(s) is ir.Store and len(s.table.items) > _MOST_PASSES for s in loop.body.statements)
        if loop.rolled and count * stores > _MOST_STORES and loop.body.yields[-1] is ir.FALSE:
            return self._in_groups(loop, count)
        left, size = self.left[loop.rolled], count * _size(loop.body)
        if size > (left if loop.rolled else min(left, _LARGEST_SHORT_LOOP)):
            return super().loop(loop)
        self.left[loop.rolled] -= count * len(loop.body.statements)  # inner loops pay for themselves
        state = [*self.each(loop.initial), ir.FALSE]
        for index in range(count):
            state = self._pass_unless_stopped(loop, ir.const(I32, index), state[:-1], state[-1])
        return state[:-1]

    def _in_groups(self, loop: ir.Loop, count: int) -> Sequence[ir.Value]:
        """Make several passes in each, and write out those that are left over."""
        build, groups = self.build, count // _PASSES_AT_ONCE
        group, *carried = fresh((loop.index, *loop.carried))
        initial = self.each(loop.initial)
        build.begin()
        first = build.op("mul", group, ir.const(I32, _PASSES_AT_ONCE))
        values: Sequence[ir.Value] = carried
        for k in range(_PASSES_AT_ONCE):
            values = self.one_pass(loop, build.op("add", first, ir.const(I32, k)), values)[:-1]
        body = build.end([*values, ir.FALSE])
        values = build.loop(ir.const(I32, groups), group, carried, initial, body, rolled=True)
        for index in range(groups * _PASSES_AT_ONCE, count):
            values = self.one_pass(loop, ir.const(I32, index), values)[:-1]
        return values

    def _pass_unless_stopped(
        self, loop: ir.Loop, index: ir.Value, carried: Sequence[ir.Value], stopped: ir.Value
    ) -> list[ir.Value]:
        if stopped is ir.FALSE:
            return self.one_pass(loop, index, carried)
        self.build.begin()
        going_on = self.build.end(self.one_pass(loop, index, carried))
        return self.build.branch(stopped, ir.Block((), (*carried, ir.TRUE)), going_on)
