"""Makes a read at a clamped or wrapped `thread.x + c` a choice between plain reads.

That is more reads for one element, but far fewer texels for four neighbours.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from ... import ir
from ...building.algebra import split_offset
from ...passes.prove import Fact
from ...passes.specialise import Specialiser
from ...types import I32
from .addressing import texel_index, word_index

_CLAMPS = ("min", "max")


def specialise_and_split_edges(program: ir.Program, facts: Iterable[Fact]) -> ir.Program:
    """Both at once, since the facts are about the nodes of this program and not those of a copy."""
    return _EdgeSplitter(facts).program(program)


class _EdgeSplitter(Specialiser):
    @cached_property
    def _longest_wrap(self) -> int:
        wraps = [
            fact.amount
            for op, fact in self.facts.items()
            if fact.kind == "overhang" and isinstance(op, ir.Op) and op.name not in _CLAMPS
        ]
        return max(map(abs, wraps), default=0)

    def load(self, load: ir.Load) -> ir.Value:
        last = load.indices[-1]
        while (fact := self.facts.get(last)) is not None and fact.kind == "operand":
            assert isinstance(last, ir.Op)
            last = last.args[fact.operand]
        if fact is None or fact.kind != "overhang":
            return super().load(load)
        assert isinstance(last, ir.Op)
        index, limit = self.narrowed(last.args[fact.operand]), self.narrowed(last.args[1 - fact.operand])
        if split_offset(index)[0] is not ir.coord(0):
            return super().load(load)
        leading = self.each(load.indices[:-1])

        def read(base: ir.Value, offset: int) -> ir.Value:
            position = self.build.op("add", base, ir.const(I32, offset))
            return self.build.load(load.type, load.array, [*leading, position], load.part)

        if last.name in _CLAMPS:
            return self._clamped(read, index, limit, fact.amount)
        # Reads that go further need both the next texel and the other end anyway, and these share them.
        if self._longest_wrap == 1 and split_offset(index)[1] == fact.amount:
            return self._wrapped_by_one(read, index, limit, fact.amount)
        return self._wrapped(read, index, limit, fact.amount)

    def _clamped(
        self, read: Callable[[ir.Value, int], ir.Value], index: ir.Value, limit: ir.Value, overhang: int
    ) -> ir.Value:
        """Past the edge, take the neighbour that is one step less far out."""
        build = self.build
        step, outside = (1, "gt") if overhang > 0 else (-1, "lt")
        value = read(index, -overhang)
        for offset in range(step - overhang, step, step):
            position = build.op("add", index, ir.const(I32, offset))
            value = build.op("select", build.op(outside, position, limit), value, read(index, offset))
        return value

    def _wrapped(
        self, read: Callable[[ir.Value, int], ir.Value], index: ir.Value, length: ir.Value, overhang: int
    ) -> ir.Value:
        """Past the edge, take one of the few elements at the other end."""
        build = self.build
        edge, other_end = (length, ir.ZERO) if overhang > 0 else (ir.ZERO, length)
        value = read(index, 0)
        for offset in range(min(overhang, 0), max(overhang, 0)):
            here = build.op("eq", index, build.op("add", edge, ir.const(I32, offset)))
            value = build.op("select", here, read(other_end, offset), value)
        return value

    def _wrapped_by_one(
        self, read: Callable[[ir.Value, int], ir.Value], index: ir.Value, length: ir.Value, step: int
    ) -> ir.Value:
        """A texel needs one element from outside it: of the next texel or of the other end, never both."""
        op, x = self.build.op, ir.coord(0)
        texel, word = texel_index(self.build, x), word_index(self.build, x)
        if step < 0:
            outside = read(op("select", op("eq", texel, ir.ZERO), length, op("quad", texel)), -1)
            return op("select", op("eq", word, ir.ZERO), outside, read(index, 0))
        has_next = op("lt", op("add", op("quad", texel), ir.const(I32, 4)), length)
        outside = read(op("quad", op("select", has_next, op("add", texel, ir.ONE), ir.ZERO)), 0)
        is_last = op("or", op("eq", word, ir.const(I32, 3)), op("eq", index, length))
        return op("select", is_last, outside, read(index, 0))
