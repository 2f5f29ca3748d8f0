"""Removes control flow that costs more than it saves: small branches, and loops over a short last axis."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ir
from ...building.cost import cost_of
from ...passes.prune import prune
from ...passes.rewrite import Rewriter
from ...passes.unroll import unroll
from ...types import INDEX

_DEAREST_ARM = 16


def straighten(program: ir.Program, unrolls: bool) -> ir.Program:
    """A branch whose arms are a few operations becomes a `select`, and a known width becomes a constant."""
    rewriter = _Straightener()
    for number, array in enumerate(program.arrays):
        if array.type.width:
            rewriter.bind([ir.length(number, array.type.rank - 1)], [ir.const(INDEX, array.type.width)])
    has_new_constants = not ir.values_read(program.body).isdisjoint(rewriter.values)
    program = rewriter.program(program)
    return prune(unroll(program) if unrolls and has_new_constants else program)


class _Straightener(Rewriter):
    def branch(self, branch: ir.If) -> Sequence[ir.Value]:
        arms = ir.blocks_of(branch)
        if not all(map(_is_small, arms)):
            return super().branch(branch)
        pairs = zip(self.inline(branch.then), self.inline(branch.otherwise), strict=True)
        return [self.build.op("select", self.value(branch.condition), *pair) for pair in pairs]


def _is_small(arm: ir.Block) -> bool:
    return cost_of(arm, _DEAREST_ARM) <= _DEAREST_ARM and all(type(s) in (ir.Op, ir.If) for s in ir.walk(arm))
