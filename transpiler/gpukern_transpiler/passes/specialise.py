"""Simplifies a program with the facts that were proved of it.

That includes narrowing. An int64 that is known to fit is computed as an int32 and widened again, and the
builder cancels each widening against the narrowing that follows it. What is left of a double-precision
kernel's index arithmetic is then that of the single-precision kernel.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .. import ir
from ..types import I32, I64, Type
from .intervals import is_long
from .prove import Fact
from .rewrite import Rewriter


def specialise(program: ir.Program, facts: Iterable[Fact]) -> ir.Program:
    return Specialiser(facts).program(program)


class Specialiser(Rewriter):
    def __init__(self, facts: Iterable[Fact]) -> None:
        super().__init__()
        self.facts: dict[object, Fact] = {}
        self.narrow: set[object] = set()
        for fact in facts:
            if fact.kind == "narrow":
                self.narrow.add(fact.node)
            else:
                self.facts[fact.node] = fact

    def value(self, old: ir.Value) -> ir.Value:
        """The copy of an int64 may be held as an int32, and is widened where it is needed."""
        new = self.values.get(old, old)
        if not is_long(old.type):
            return new
        if type(old) is ir.Uniform and old in self.narrow:
            new = ir.uniform(I32, old.source)
        return self.converted(new, I64)

    def narrowed(self, old: ir.Value) -> ir.Value:
        """The copy of a value, as an int32 if it is an int64, which must be known to fit."""
        return self.converted(self.value(old), I32 if is_long(old.type) else old.type)

    def converted(self, value: ir.Value, to: Type) -> ir.Value:
        if value.type is to:
            return value
        return ir.undefined(to) if type(value) is ir.Undefined else self.build.op(f"to_{to.name}", value)

    def type_for(self, node: ir.Variable | ir.Table) -> Type:
        return I32 if node in self.narrow else node.type

    def check(self, check: ir.Check) -> None:
        if check not in self.facts:
            super().check(check)

    def op(self, op: ir.Op) -> ir.Value:
        fact, narrow = self.facts.get(op), op in self.narrow
        if fact is None and not narrow:
            return super().op(op)
        # Any other fact about an int64 operation implies that it is narrow.
        build, args = self.build, [self.narrowed(arg) for arg in op.args]
        if fact is None:
            return build.op(op.name, *args)
        if fact.kind == "true":
            return ir.TRUE
        if fact.kind == "operand":
            return args[fact.operand]
        if fact.kind == "natural":
            return build.op("natural_mod" if op.name == "mod" else "natural_div", *args)
        if op.name != "mod":
            return build.op(op.name, *args)
        if fact.amount < 0:
            return build.op("from_end", *args)
        return build.op("select", build.op("lt", *args), args[0], build.op("sub", *args))

    def table(self, table: ir.Table) -> None:
        if table not in self.narrow:
            super().table(table)
        else:
            self.tables[table] = self.build.table(I32, [*map(self.narrowed, table.items)], table.written)

    def store(self, store: ir.Store) -> None:
        value = self.converted(self.value(store.value), self.type_for(store.table))
        self.build.store(*self.locate(store.table, store.index), value)

    def handed_to(self, variables: Sequence[ir.Variable], values: Sequence[ir.Value]) -> list[ir.Value]:
        """The values, each in the type of the variable that gets it. There may be more values."""
        pairs = zip(variables, values, strict=False)
        return [*[self.converted(value, self.type_for(v)) for v, value in pairs], *values[len(variables) :]]

    def arm(self, branch: ir.If, block: ir.Block) -> ir.Block:
        self.build.begin()
        return self.build.end(self.handed_to(branch.results, self.inline(block)))

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        if self.narrow.isdisjoint(loop.carried):
            return super().loop(loop)
        build, count = self.build, self.value(loop.count)
        initial = self.handed_to(loop.carried, self.each(loop.initial))
        index, *carried = [ir.Variable(self.type_for(v), v.name) for v in (loop.index, *loop.carried)]
        build.begin()
        body = build.end(self.handed_to(loop.carried, self.one_pass(loop, index, carried)))
        build.span = loop.span
        return build.loop(count, index, carried, initial, body, loop.open_ended, loop.rolled)
