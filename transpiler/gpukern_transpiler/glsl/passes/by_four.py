"""Unrolls loops along an array's last axis by four, so that four reads become one fetch."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ir
from ...building.algebra import is_op, split_offset
from ...building.cost import LOOP_WEIGHT, weight_of
from ...passes.rewrite import Rewriter
from ...passes.unroll import has_loops
from ..texels import texel_builder

# A driver's compile time grows faster than the shader, so growth is capped.
_HEAVIEST_BODY = 180
_BUDGET = 1500
_MOST_STATEMENTS = 80


def unroll_by_four(program: ir.Program, thrifty: bool = False) -> ir.Program:
    """Make a loop along an array's last axis take a texel per pass, and finish the rest singly."""
    return _ByFour(thrifty).program(program) if has_loops(program.body) else program


class _ByFour(Rewriter):
    def __init__(self, thrifty: bool) -> None:
        super().__init__(texel_builder())
        self.thrifty = thrifty  # passes matter more than compile time, so weights are ignored
        self.spent = 0

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        if (self.spent > _BUDGET and not self.thrifty) or not self._pays(loop):
            return super().loop(loop)
        self.spent += LOOP_WEIGHT + 4 * weight_of(loop.body.statements)
        return self.repeat_by_four(loop)

    def _pays(self, loop: ir.Loop) -> bool:
        if loop.body.yields[-1] is not ir.FALSE:
            return False
        body = list(ir.walk(loop.body))
        if len(body) > _MOST_STATEMENTS or has_loops(loop.body):
            return False
        if weight_of(loop.body.statements) > _HEAVIEST_BODY and not self.thrifty:
            return False
        bases = (split_offset(load.indices[-1])[0] for load in body if type(load) is ir.Load)
        return any(
            base is loop.index or set(is_op(base, "add")) == {loop.index, ir.coord(0)} for base in bases
        )
