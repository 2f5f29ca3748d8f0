"""Makes a swap of long lists, as in `prev, cur = cur, prev`, take the same time whatever their length.

The front end gives a swap as a loop that moves the items. Here lists that are swapped become parts of one
table. A second, small table holds the place at which each starts, and a swap exchanges only those places.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .. import ir
from ..types import I32
from .rewrite import Rewriter

LONGEST_MOVED = 32  # such a list fits in registers, where moving it is cheaper than indexes that vary

Swap: TypeAlias = Mapping[ir.Table, ir.Table]  # each table, and the one whose items it gets


def swap_places(program: ir.Program) -> ir.Program:
    found = list(_blocks_and_statements(program.body, 0))
    depths = {statement: depth for _, statement, depth in found}
    swaps = {}
    for _, statement, depth in found:
        swap = _as_swap(statement) if type(statement) is ir.Loop else None
        # A list that is made afresh for each swap has to be copied to its place anyway.
        if swap and (depth == 0 or all(depths[table] < depth for table in swap)):
            swaps[statement] = swap
    if not swaps:
        return program
    homes = {statement: block for block, statement, _ in found if type(statement) is ir.Table}
    return _Swapper(swaps, homes).program(program)


def _blocks_and_statements(block: ir.Block, loops: int) -> Iterator[tuple[ir.Block, ir.Statement, int]]:
    """Each statement in program order, with its block and the number of loops around it."""
    for statement in block.statements:
        yield block, statement, loops
        for inner in ir.blocks_of(statement):
            yield from _blocks_and_statements(inner, loops + (type(statement) is ir.Loop))


def _as_swap(loop: ir.Loop) -> Swap | None:
    """What the loop does, if all that it does is to exchange the items of some long tables."""
    if type(loop.count) is not ir.Const or loop.count.value <= LONGEST_MOVED:
        return None
    if loop.body.yields != (ir.FALSE,):
        return None
    reads: dict[ir.Value, ir.Table] = {}
    swap: dict[ir.Table, ir.Table] = {}
    for statement in loop.body.statements:
        if not isinstance(statement, ir.Read | ir.Store) or statement.index is not loop.index:
            return None
        if len(statement.table.items) != loop.count.value or statement.table in swap:
            return None
        if isinstance(statement, ir.Read):
            reads[statement] = statement.table
        elif statement.value in reads:
            swap[statement.table] = reads[statement.value]
        else:
            return None
    return swap if set(swap) == set(swap.values()) else None


@dataclass(frozen=True, slots=True)
class _Part:
    """Where a list is: in `whole`, from the place that item `number` of `starts` gives."""

    whole: ir.Table
    starts: ir.Table
    number: ir.Value


class _Swapper(Rewriter):
    def __init__(self, swaps: Mapping[ir.Statement, Swap], homes: Mapping[ir.Table, ir.Block]) -> None:
        super().__init__()
        self.swaps, self.homes = swaps, homes
        self.partners: defaultdict[object, list[ir.Table]] = defaultdict(list)
        for swap in swaps.values():
            for table, source in swap.items():
                self.partners[table].append(source)
        self.parts: dict[ir.Table, _Part] = {}
        self.filled: set[ir.Table] = set()  # when the whole was made

    def table(self, table: ir.Table) -> None:
        if table not in self.partners:
            super().table(table)
            return
        if table not in self.parts:
            self._make_whole(table)
        if table not in self.filled:
            self._fill(table)

    def _make_whole(self, first: ir.Table) -> None:
        """The first of a group is visible wherever the others are, so the whole takes its place."""
        group, size = ir.reachable([first], self.partners), len(first.items)
        members = [table for table in self.homes if table in group]
        items: list[ir.Value] = []
        for table in members:
            is_ready = self.homes[table] is self.homes[first] and all(map(self._is_at_hand, table.items))
            items += self.each(table.items) if is_ready else [ir.undefined(first.type)] * size
            self.filled.update([table] if is_ready else [])
        whole = self.build.table(first.type, items, written=True)
        starts = self.build.table(I32, [ir.const(I32, k * size) for k in range(len(members))], written=True)
        self.parts.update((table, _Part(whole, starts, ir.const(I32, k))) for k, table in enumerate(members))

    def _is_at_hand(self, value: ir.Value) -> bool:
        return value in self.values or isinstance(value, ir.Const | ir.Uniform | ir.Coord | ir.Undefined)

    def _fill(self, table: ir.Table) -> None:
        build, part, items = self.build, self.parts[table], self.each(table.items)
        source = build.table(table.type, items, written=False) if len(set(items)) > 1 else None
        index = ir.Variable(I32)
        build.begin()
        build.store(part.whole, self._place(part, index), build.read(source, index) if source else items[0])
        build.loop(ir.const(I32, len(items)), index, (), (), build.end([ir.FALSE]), rolled=True)

    def _place(self, part: _Part, index: ir.Value) -> ir.Value:
        return self.build.op("add", self.build.read(part.starts, part.number), index)

    def locate(self, table: ir.Table, index: ir.Value) -> tuple[ir.Table, ir.Value]:
        part = self.parts.get(table)
        if part is None:
            return super().locate(table, index)
        return part.whole, self._place(part, self.value(index))

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        swap = self.swaps.get(loop)
        if swap is None:
            return super().loop(loop)
        parts = self.parts
        starts = [self.build.read(parts[source].starts, parts[source].number) for source in swap.values()]
        for table, start in zip(swap, starts, strict=True):
            self.build.store(parts[table].starts, parts[table].number, start)
        return ()
