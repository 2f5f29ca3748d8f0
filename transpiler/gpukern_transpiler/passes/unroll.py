"""Writes out short loops, so that their indexes become constants and their reads can be merged."""

from __future__ import annotations

from collections.abc import Sequence

from .. import ir
from ..types import I32
from .rewrite import Rewriter

# A target's compile time grows faster than the code, so growth is capped. All are weights, as in `cost.py`.
_HEAVIEST_UNROLLED = 1200  # one loop, with those inside it
_BUDGET = 3500  # all the loops of a kernel together
_MOST_WASTED = 4 * _BUDGET  # on loops that were written out and turned out too heavy

_MOST_PASSES = 32


def unroll(program: ir.Program) -> ir.Program:
    """Replace each loop of a small constant count, without `break`, by its passes."""
    return _Unroller().program(program) if has_loops(program.body) else program


def has_loops(block: ir.Block) -> bool:
    return ir.Loop in map(type, ir.walk(block))


class _TooHeavy(Exception):
    pass


class _Unroller(Rewriter):
    """Finds out what a loop weighs by writing it out, since its inner counts and indexes may then fold."""

    def __init__(self) -> None:
        super().__init__()
        self.spent = self.wasted = 0
        self.kept = 0  # loops around this point that are too long to write out, or of unknown length
        self.ceiling: int | None = None  # of the builder's weight, while a loop is on trial

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        count = self.value(loop.count)
        if type(count) is not ir.Const or loop.body.yields[-1] is not ir.FALSE or count.value > _MOST_PASSES:
            self.kept += 1
            copied = super().loop(loop)
            self.kept -= 1
            return copied
        if self.ceiling is not None or count.value <= 1:
            return self._write_out(loop, count.value)
        if self.wasted > _MOST_WASTED:
            return super().loop(loop)
        mark = self.build.mark()
        # The whole budget may go to a loop that runs often, or whose list would gain constant indexes.
        pays_well = self.kept > 0 or any(type(statement) is ir.Store for statement in ir.walk(loop.body))
        self.ceiling = mark.weight + min(_BUDGET if pays_well else _HEAVIEST_UNROLLED, _BUDGET - self.spent)
        try:
            results = self._write_out(loop, count.value)
        except _TooHeavy:
            self.wasted += self.build.size - mark.size
            self.build.rewind(mark)
            results = None
        self.ceiling = None
        self.spent += self.build.weight - mark.weight
        return super().loop(loop) if results is None else results

    def _write_out(self, loop: ir.Loop, count: int) -> Sequence[ir.Value]:
        carried = self.each(loop.initial)
        for index in range(count):
            carried = self.one_pass(loop, ir.const(I32, index), carried)[:-1]
            if self.ceiling is not None:
                self.build.weight += 1  # so that passes which fold away to nothing are not free
                if self.build.weight > self.ceiling:
                    raise _TooHeavy
        return carried
