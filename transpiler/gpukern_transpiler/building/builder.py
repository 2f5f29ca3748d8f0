"""Builds IR blocks, folding constants and merging repeated computations as it goes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from .. import ir
from ..errors import Span
from ..intrinsics import INTRINSICS
from ..types import INDEX, Type
from .algebra import Identities, simplify
from .cost import own_weight

_type_of = attrgetter("type")


class Mark(NamedTuple):
    """A builder's state at some point."""

    depth: int
    statements: int
    known: int
    size: int
    weight: int


class Builder:
    """Appends statements to the innermost open block. New nodes get the current `span`."""

    def __init__(self, identities: Identities = simplify) -> None:
        self._identities = identities
        self.span: Span | None = None
        self.size = 0  # statements made so far
        self.weight = 0  # of those statements, as `cost.py` counts it
        self._statements: list[ir.Statement] = []
        self._known: dict[object, Any] = {}  # computation -> the visible node that already holds it
        self._open: list[tuple[list[ir.Statement], int]] = []

    def begin(self) -> None:
        """Open a block."""
        self._open.append((self._statements, len(self._known)))
        self._statements = []

    def end(self, yields: Sequence[ir.Value] = ()) -> ir.Block:
        """Close the innermost block. What it computed is no longer visible."""
        block = ir.Block(tuple(self._statements), tuple(yields))
        self._statements, visible = self._open.pop() if self._open else ([], 0)
        while len(self._known) > visible:
            self._known.popitem()
        return block

    def resume(self, block: ir.Block) -> None:
        """Open a closed block again, to append to it."""
        self.begin()
        self._statements = list(block.statements)

    def add(self, statement: ir.Statement) -> None:
        self._statements.append(statement)
        self.size += 1
        self.weight += own_weight(statement)

    def mark(self) -> Mark:
        return Mark(len(self._open), len(self._statements), len(self._known), self.size, self.weight)

    def since(self, mark: Mark) -> list[ir.Statement]:
        """What has been added to the open block, which is the one that was marked."""
        return self._statements[mark.statements :]

    def rewind(self, mark: Mark) -> None:
        """Undo all that was built after the mark."""
        while len(self._open) > mark.depth:
            self.end()
        del self._statements[mark.statements :]
        while len(self._known) > mark.known:
            self._known.popitem()
        self.size, self.weight = mark.size, mark.weight

    def op(self, name: str, *args: ir.Value) -> ir.Value:
        key = (name, args)
        value: ir.Value | None = self._known.get(key)
        if value is None:
            intrinsic = INTRINSICS[name, tuple(map(_type_of, args))]
            value = self._identities(self, intrinsic, args)
            if value is None:
                value = ir.Op(intrinsic.result, name, args, self.span)
                self._statements.append(value)  # as `add` would, but the weight is at hand
                self.size += 1
                self.weight += intrinsic.cost
            self._known[key] = value
        return value

    def load(self, type: Type, array: int, indices: Sequence[ir.Value], part: int = 0) -> ir.Value:
        key = (array, tuple(indices), part)
        value: ir.Load | None = self._known.get(key)
        if value is None:
            value = self._known[key] = ir.Load(type, array, key[1], self.span, part)
            self.add(value)
        return value

    def recall(self, type: Type, array: int, indices: Sequence[ir.Value], part: int = 0) -> ir.Value:
        value = ir.Recall(type, array, tuple(indices), self.span, part)
        self.add(value)
        return value

    def write(self, array: int, indices: Sequence[ir.Value], values: Sequence[ir.Value]) -> None:
        self.add(ir.Write(array, tuple(indices), tuple(values), self.span))

    def add_once(self, key: object, make: Callable[[], ir.TargetOp]) -> tuple[ir.Variable, ...]:
        """The results of a target's own operation. It is made unless a visible one has the same key."""
        operation: ir.TargetOp | None = self._known.get(key)
        if operation is None:
            operation = self._known[key] = make()
            self.add(operation)
        return operation.results

    def table(self, type: Type, items: Sequence[ir.Value], written: bool) -> ir.Table:
        key = (type, tuple(items))
        table: ir.Table | None = None if written else self._known.get(key)
        if table is None:
            table = ir.Table(type, key[1], written, self.span)
            self.add(table)
            if not written:
                self._known[key] = table
        return table

    def seal(self, table: ir.Table) -> list[ir.Value]:
        """The items of a table that will not be written again. It then serves as any table made of them."""
        items = [self.read(table, ir.const(INDEX, k)) for k in range(len(table.items))]
        self._known[table.type, tuple(items)] = table
        return items

    def read(self, table: ir.Table, index: ir.Value) -> ir.Value:
        if not table.written and type(index) is ir.Const:
            inside = 0 <= index.value < len(table.items)
            return table.items[index.value] if inside else ir.undefined(table.type)
        value = ir.Read(table.type, table, index, self.span)
        self.add(value)
        return value

    def store(self, table: ir.Table, index: ir.Value, value: ir.Value) -> None:
        self.add(ir.Store(table, index, value, self.span))

    def check(self, holds: ir.Value, fault: ir.Fault) -> None:
        key = ("check", holds)
        if holds is not ir.TRUE and key not in self._known:
            self._known[key] = None
            self.add(ir.Check(holds, fault))

    def call(self, function: ir.Native, args: Sequence[ir.Value]) -> tuple[ir.Variable, ...]:
        type, width = function.result
        results = tuple(ir.Variable(type) for _ in range(width))
        self.add(ir.Call(function, tuple(args), results, self.span))
        return results

    def branch(
        self, condition: ir.Value, then: ir.Block, otherwise: ir.Block, names: Sequence[str] = ()
    ) -> list[ir.Value]:
        """Add an `If` of two closed blocks whose yields agree in type, and give its results."""
        pairs = list(zip(then.yields, otherwise.yields, strict=True))
        if not then.statements and not otherwise.statements:
            return [self.op("select", condition, *pair) for pair in pairs]
        merged: dict[tuple[ir.Value, ir.Value], ir.Variable] = {}
        for pair, name in zip(pairs, names or [""] * len(pairs), strict=True):
            if pair[0] is not pair[1] and pair not in merged and pair != (ir.TRUE, ir.FALSE):
                merged[pair] = ir.Variable(pair[0].type, name)
        then = ir.Block(then.statements, tuple(a for a, _ in merged))
        otherwise = ir.Block(otherwise.statements, tuple(b for _, b in merged))
        self.add(ir.If(condition, then, otherwise, tuple(merged.values()), self.span))
        return [merged.get((a, b)) or (a if a is b else condition) for a, b in pairs]

    def loop(
        self,
        count: ir.Value,
        index: ir.Variable,
        carried: Sequence[ir.Variable],
        initial: Sequence[ir.Value],
        body: ir.Block,
        open_ended: bool = False,
        rolled: bool = False,
    ) -> tuple[ir.Variable, ...]:
        """Add a `Loop` around a closed block, and give its results."""
        assert count.type is INDEX and body.yields[-1].type.is_bool
        results = tuple(ir.Variable(variable.type, variable.name) for variable in carried)
        self.add(
            ir.Loop(
                count, index, tuple(carried), tuple(initial), body, results, self.span, open_ended, rolled
            )
        )
        return results
