"""Writes out short loops, so that their indexes become constants and their reads can share texels."""

from __future__ import annotations

from collections.abc import Sequence

from .. import ir
from ..algebra import is_op, split_offset
from ..cost import LOOP_WEIGHT, weight_of
from ..types import I32
from .rewrite import Rewriter, fresh

# A driver's compile time grows faster than the shader, so growth is capped. All are weights, as in `cost.py`.
_HEAVIEST_UNROLLED = 1200  # one loop, with those inside it
_BUDGET = 3500  # all the loops of a kernel together
_MOST_WASTED = 4 * _BUDGET  # on loops that were written out and turned out too heavy
_HEAVIEST_BODY_BY_FOUR = 180
_BUDGET_BY_FOUR = 1500

_MOST_PASSES = 32
_MOST_STATEMENTS_BY_FOUR = 80


def unroll(program: ir.Program) -> ir.Program:
    """Replace each loop of a small constant count, without `break`, by its passes."""
    return _Unroller().program(program) if _has_loops(program.body) else program


def unroll_by_four(program: ir.Program) -> ir.Program:
    """Make a loop along an array's last axis take a texel per pass, and finish the rest singly."""
    return _ByFour().program(program) if _has_loops(program.body) else program


def _has_loops(block: ir.Block) -> bool:
    return any(type(statement) is ir.Loop for statement in ir.walk(block))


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


class _ByFour(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.spent = 0

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        if self.spent > _BUDGET_BY_FOUR or not self._pays(loop):
            return super().loop(loop)
        self.spent += LOOP_WEIGHT + 4 * weight_of(loop.body.statements)
        build = self.build
        count = build.op("max", self.value(loop.count), ir.ZERO)
        texels = build.op("shr", count, ir.const(I32, 2))
        texel, *carried = fresh((loop.index, *loop.carried))
        initial = self.each(loop.initial)
        build.begin()
        first = build.op("quad", texel)
        values: list[ir.Value] = list(carried)
        for word in range(4):
            values = self.one_pass(loop, build.op("add", first, ir.const(I32, word)), values)[:-1]
        body = build.end([*values, ir.FALSE])
        build.span = loop.span
        results = build.loop(texels, texel, carried, initial, body)
        rest = build.op("and", count, ir.const(I32, 3))
        return results if rest is ir.ZERO else self.repeat(loop, rest, results, build.op("quad", texels))

    @staticmethod
    def _pays(loop: ir.Loop) -> bool:
        if loop.body.yields[-1] is not ir.FALSE:
            return False
        body = list(ir.walk(loop.body))
        # A body that holds a loop is too heavy.
        if len(body) > _MOST_STATEMENTS_BY_FOUR or weight_of(loop.body.statements) > _HEAVIEST_BODY_BY_FOUR:
            return False
        bases = (split_offset(load.indices[-1])[0] for load in body if type(load) is ir.Load)
        return any(
            base is loop.index or set(is_op(base, "add")) == {loop.index, ir.coord(0)} for base in bases
        )
