"""Turns the items of a short list into plain values, if every index into it is a constant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .. import ir
from .rewrite import Rewriter, fresh

_MOST_ITEMS = 64  # branches and loops have to hand on each one that they write

_Item = tuple[ir.Table, int]


def scalarise(program: ir.Program) -> ir.Program:
    statements = list(ir.walk(program.body))
    tables = {s for s in statements if type(s) is ir.Table and s.written and len(s.items) <= _MOST_ITEMS}
    for access in statements if tables else ():
        if isinstance(access, ir.Read | ir.Store) and type(access.index) is not ir.Const:
            tables.discard(access.table)
    return _Scalariser(tables).program(program) if tables else program


def _item_of(access: ir.Read | ir.Store) -> _Item:
    assert isinstance(access.index, ir.Const)
    return access.table, access.index.value


class _Scalariser(Rewriter):
    def __init__(self, chosen: set[ir.Table]) -> None:
        super().__init__()
        self.chosen = chosen
        self.held: dict[_Item, ir.Value] = {}

    def table(self, table: ir.Table) -> None:
        if table in self.chosen:
            self.held.update({(table, k): self.value(item) for k, item in enumerate(table.items)})
        else:
            super().table(table)

    def read(self, read: ir.Read) -> ir.Value:
        if read.table not in self.chosen:
            return super().read(read)
        return self.held.get(_item_of(read)) or ir.undefined(read.type)

    def store(self, store: ir.Store) -> None:
        if store.table not in self.chosen:
            super().store(store)
        elif _item_of(store) in self.held:
            self.held[_item_of(store)] = self.value(store.value)

    def written_in(self, statement: ir.If | ir.Loop) -> list[_Item]:
        """The items that it may write, of the tables that are made before it."""
        inside = ir.walk(ir.Block((statement,), ()))
        items = (_item_of(s) for s in inside if type(s) is ir.Store and s.table in self.chosen)
        return [item for item in dict.fromkeys(items) if item in self.held]

    def hold(self, items: list[_Item], values: Sequence[ir.Value]) -> Sequence[ir.Value]:
        """Give the items the first of the values, and return the rest."""
        self.held.update(zip(items, values, strict=False))
        return values[len(items) :]

    def branch(self, branch: ir.If) -> Sequence[ir.Value]:
        condition, items = self.value(branch.condition), self.written_in(branch)
        if type(condition) is ir.Const or not items:
            return super().branch(branch)
        before, arms = [self.held[item] for item in items], []
        for arm in (branch.then, branch.otherwise):
            self.hold(items, before)
            block = self.block(arm)
            arms.append(replace(block, yields=(*[self.held[item] for item in items], *block.yields)))
        self.build.span = branch.span
        names = ["item"] * len(items) + [result.name for result in branch.results]
        return self.hold(items, self.build.branch(condition, arms[0], arms[1], names))

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        build, items = self.build, self.written_in(loop)
        initial = [*[self.held[item] for item in items], *self.each(loop.initial)]
        index, *carried = fresh((loop.index, *[ir.Variable(t.type, "item") for t, _ in items], *loop.carried))
        build.begin()
        following = self.one_pass(loop, index, self.hold(items, carried))
        body = build.end([*[self.held[item] for item in items], *following])
        build.span, count = loop.span, self.value(loop.count)
        return self.hold(
            items, build.loop(count, index, carried, initial, body, loop.open_ended, loop.rolled)
        )
