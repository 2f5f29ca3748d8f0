"""Writes out short loops, so that their indexes become constants and their reads can share texels."""

from __future__ import annotations

from collections.abc import Sequence

from .. import ir
from ..algebra import is_op, split_offset
from ..types import I32
from .rewrite import Rewriter, fresh

# A driver's compile time grows faster than the shader, so growth is capped. All in statements.
_MOST_PASSES = 32
_LARGEST_UNROLLED = 1200
_LARGEST_PROGRAM = 2500
_LARGEST_BODY_BY_FOUR = 80


def unroll(program: ir.Program) -> ir.Program:
    """Replace each loop of a small constant count, without `break`, by its passes."""
    return _Unroller().program(program) if _has_loops(program.body) else program


def unroll_by_four(program: ir.Program) -> ir.Program:
    """Make a loop along an array's last axis take a texel per pass, and finish the rest singly."""
    return _ByFour().program(program) if _has_loops(program.body) else program


def _has_loops(block: ir.Block) -> bool:
    return any(type(statement) is ir.Loop for statement in ir.walk(block))


def _unrolled_size(block: ir.Block) -> int:
    size = len(block.statements)
    for statement in block.statements:
        inner = sum(map(_unrolled_size, ir.blocks_of(statement)))
        if type(statement) is ir.Loop and type(count := statement.count) is ir.Const:
            inner *= count.value if 0 < count.value <= _MOST_PASSES else 1
        size += inner
    return size


class _Unroller(Rewriter):
    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        count = self.value(loop.count)
        if type(count) is not ir.Const or count.value > _MOST_PASSES or loop.body.yields[-1] is not ir.FALSE:
            return super().loop(loop)
        size = count.value * _unrolled_size(loop.body)
        if size > min(_LARGEST_UNROLLED, _LARGEST_PROGRAM - self.build.size):
            return super().loop(loop)
        carried = self.each(loop.initial)
        for index in range(count.value):
            carried = self.one_pass(loop, ir.const(I32, index), carried)[:-1]
        return carried


class _ByFour(Rewriter):
    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        if not self._pays(loop):
            return super().loop(loop)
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
        if len(body) > _LARGEST_BODY_BY_FOUR or any(type(statement) is ir.Loop for statement in body):
            return False
        bases = (split_offset(load.indices[-1])[0] for load in body if type(load) is ir.Load)
        return any(
            base is loop.index or set(is_op(base, "add")) == {loop.index, ir.coord(0)} for base in bases
        )
