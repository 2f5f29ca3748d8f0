"""Simplifies a program with the facts that were proved of it."""

from __future__ import annotations

from collections.abc import Iterable

from .. import ir
from .prove import Fact
from .rewrite import Rewriter


def specialise(program: ir.Program, facts: Iterable[Fact]) -> ir.Program:
    return Specialiser(facts).program(program)


class Specialiser(Rewriter):
    def __init__(self, facts: Iterable[Fact]) -> None:
        super().__init__()
        self.facts: dict[object, Fact] = {fact.node: fact for fact in facts}

    def check(self, check: ir.Check) -> None:
        if check not in self.facts:
            super().check(check)

    def op(self, op: ir.Op) -> ir.Value:
        fact = self.facts.get(op)
        if fact is None:
            return super().op(op)
        build, args = self.build, self.each(op.args)
        if fact.kind == "true":
            return ir.TRUE
        if fact.kind == "operand":
            return args[fact.operand]
        if fact.kind == "natural":
            return build.op("natural_mod" if op.name == "mod" else "natural_div", *args)
        if op.name != "mod":
            return super().op(op)
        if fact.amount < 0:
            return build.op("from_end", *args)
        return build.op("select", build.op("lt", *args), args[0], build.op("sub", *args))
