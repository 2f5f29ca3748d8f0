"""Unrolls loops along an array's last axis by four, so that four reads become one fetch."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import TypeGuard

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
_OWN_WEIGHT = 8


def unroll_by_four(program: ir.Program, thrifty: bool = False, own: Container[int] = ()) -> ir.Program:
    """Make a loop along an array's last axis take a texel per pass, and finish the rest singly.

    `own` are the written arrays whose texels are loaded and stored whole.
    """
    return _ByFour(thrifty, own).program(program) if has_loops(program.body) else program


class _ByFour(Rewriter):
    def __init__(self, thrifty: bool, own: Container[int]) -> None:
        super().__init__(texel_builder())
        self.thrifty = thrifty  # passes matter more than compile time, so weights are ignored
        self.own = own
        self.spent = 0

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        if (self.spent > _BUDGET and not self.thrifty) or not self._pays(loop):
            return super().loop(loop)
        self.spent += LOOP_WEIGHT + 4 * self._weight(loop)
        return self.repeat_by_four(loop, self._lead(loop))

    def _lead(self, loop: ir.Loop) -> int:
        """The passes before a write starts a texel. Each four then store one texel, and need not load it."""
        for statement in loop.body.statements:
            if type(statement) is ir.Write and statement.array in self.own:
                base, offset = split_offset(statement.indices[-1])
                if base is loop.index:
                    return -offset % 4
        return 0

    def _is_own(self, statement: ir.Statement) -> TypeGuard[ir.Recall | ir.Write]:
        return isinstance(statement, ir.Recall | ir.Write) and statement.array in self.own

    def _weight(self, loop: ir.Loop) -> int:
        """Outside branches, the accesses to a texel of an own part become one."""
        others = [statement for statement in loop.body.statements if not self._is_own(statement)]
        return weight_of(others) + _OWN_WEIGHT * (len(loop.body.statements) - len(others))

    def _pays(self, loop: ir.Loop) -> bool:
        if loop.body.yields[-1] is not ir.FALSE:
            return False
        body = list(ir.walk(loop.body))
        if len(body) > _MOST_STATEMENTS or has_loops(loop.body):
            return False
        if self._weight(loop) > _HEAVIEST_BODY and not self.thrifty:
            return False
        bases = (split_offset(s.indices[-1])[0] for s in body if type(s) is ir.Load or self._is_own(s))
        return any(
            base is loop.index or set(is_op(base, "add")) == {loop.index, ir.coord(0)} for base in bases
        )
