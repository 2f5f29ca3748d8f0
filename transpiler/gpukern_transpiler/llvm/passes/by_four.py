"""Unrolls by four the loops in which each lane walks along a row of its own.

Four neighbours from each row take far less time to fetch and transpose than to gather one by one.
"""

from __future__ import annotations

from collections.abc import Sequence

from ... import ir
from ...building.cost import weight_of
from ...passes.rewrite import Rewriter
from ...passes.unroll import has_loops
from ...passes.variance import varying_values
from ..affine import AffineForms

_HEAVIEST_BODY = 120
_MOST_LOOPS = 4


def unroll_by_four(program: ir.Program) -> ir.Program:
    return _ByFour(program).program(program) if has_loops(program.body) else program


class _ByFour(Rewriter):
    def __init__(self, program: ir.Program) -> None:
        super().__init__()
        self.varying, self.forms, self.arrays = varying_values(program.body), AffineForms(), program.arrays
        self.unrolled = 0

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        if self.unrolled == _MOST_LOOPS or not self.pays(loop):
            return super().loop(loop)
        self.unrolled += 1
        return self.repeat_by_four(loop)

    def pays(self, loop: ir.Loop) -> bool:
        if loop.body.yields[-1] is not ir.FALSE or weight_of(loop.body.statements) > _HEAVIEST_BODY:
            return False
        if any(type(statement) is ir.Table for statement in ir.walk(loop.body)):
            return False  # each copy would take more of the stack
        return any(
            type(load) is ir.Load
            and not self.arrays[load.array].type.width
            and not self.varying.isdisjoint(load.indices[:-1])
            and load.indices[-1] not in self.varying
            and abs(self.forms[load.indices[-1]].factor(loop.index)) == 1
            for load in ir.walk(loop.body)
        )
