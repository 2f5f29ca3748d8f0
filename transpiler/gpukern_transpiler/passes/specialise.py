"""Simplifies a program with the facts that were proved of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from .. import ir
from ..algebra import split_offset
from ..types import I32
from .prove import Fact
from .rewrite import Rewriter


def specialise(program: ir.Program, facts: Iterable[Fact], split_edges: bool) -> ir.Program:
    """With `split_edges`, a read at a clamped or wrapped `thread.x + c` becomes a choice between plain
    reads. That is more reads for one element, but far fewer texels for four neighbours."""
    return _Specialiser(facts, split_edges).program(program)


class _Specialiser(Rewriter):
    def __init__(self, facts: Iterable[Fact], split_edges: bool) -> None:
        super().__init__()
        self.facts: dict[object, Fact] = {fact.node: fact for fact in facts}
        self.split_edges = split_edges

    def check(self, check: ir.Check) -> None:
        if check not in self.facts:
            super().check(check)

    def op(self, op: ir.Op) -> ir.Value:
        fact = self.facts.get(op)
        if fact is None:
            return super().op(op)
        build, args = self.build, self.each(op.args)
        if fact.claim == "true":
            return ir.TRUE
        if fact.claim == "operand":
            return args[fact.operand]
        if fact.claim == "natural":
            return build.op("natural_mod" if op.name == "mod" else "natural_div", *args)
        if op.name != "mod":
            return super().op(op)
        if fact.amount < 0:
            return build.op("from_end", *args)
        return build.op("select", build.op("lt", *args), args[0], build.op("sub", *args))

    def load(self, load: ir.Load) -> ir.Value:
        last = load.indices[-1]
        while (fact := self.facts.get(last)) is not None and fact.claim == "operand":
            assert isinstance(last, ir.Op)
            last = last.args[fact.operand]
        if not self.split_edges or fact is None or fact.claim != "overhang":
            return super().load(load)
        assert isinstance(last, ir.Op)
        index, limit = self.value(last.args[fact.operand]), self.value(last.args[1 - fact.operand])
        if split_offset(index)[0] is not ir.coord(0):
            return super().load(load)
        leading = self.each(load.indices[:-1])

        def read(base: ir.Value, offset: int) -> ir.Value:
            position = self.build.op("add", base, ir.const(I32, offset))
            return self.build.load(load.type, load.array, [*leading, position])

        choose = self._clamped if last.name in ("min", "max") else self._wrapped
        return choose(read, index, limit, fact.amount)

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
