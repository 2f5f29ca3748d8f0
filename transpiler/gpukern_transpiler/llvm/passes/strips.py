"""Passes through local lists the rows that a loop walks along, each lane along its own, a strip at a time.

Rows that are a multiple of 4 KiB apart compete for a few places in a cache, so a loop over several arrays of
them would lose each line before it had used the rest. Here one array's strip is copied at a time, four
neighbours from each row at once, and the loop itself has only whole vectors to read and write.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from ... import ir
from ...passes.rewrite import Rewriter, fresh
from ...passes.unroll import has_loops
from ...passes.variance import varying_values
from ...types import INDEX, Type
from ..affine import Affine, AffineForms
from .carry import changing_in, value_of
from .interior import Interior

_Access: TypeAlias = ir.Load | ir.Recall | ir.Write

_STRIP = 64  # passes
_BYTES = 64 * 1024  # of the stack


def in_strips(interior: Interior, lanes: int) -> Interior:
    """This needs to know which indexes are in range, so it comes after the guesses."""
    program = interior.program
    has_lists = any(type(s) is ir.Table and not s.is_constant for s in ir.walk(program.body))
    if not has_loops(program.body):
        return interior
    stripper = _Stripper(interior, lanes, _BYTES // (4 if has_lists else 1))
    program = stripper.program(program)
    return replace(
        interior, program=program, inside=frozenset(stripper.inside), leftovers=frozenset(stripper.leftovers)
    )


@dataclass(eq=False, slots=True)
class _Row:
    """The accesses of a loop that are at one place on each pass."""

    last: Affine  # the index along it
    type: Type
    accesses: list[_Access] = field(default_factory=list)


class _Stripper(Rewriter):
    def __init__(self, interior: Interior, lanes: int, room: int) -> None:
        super().__init__()
        self.arrays, self.known, self.lanes, self.room = interior.program.arrays, interior.inside, lanes, room
        self.varying, self.forms = varying_values(interior.program.body), AffineForms()
        self.inside: set[tuple[ir.Statement, int]] = set()
        self.stripped: set[_Access] = set()
        self.leftovers: set[ir.Statement] = set()
        self.items: dict[_Access, tuple[ir.Table, ir.Value]] = {}  # what stands for an access, on this pass

    def read_like(self, old: _Access, indices: Sequence[ir.Value]) -> ir.Load | ir.Recall:
        """Its indexes are in range if those of `old` are."""
        array = self.arrays[old.array]
        read = self.build.recall if array.use else self.build.load
        new = read(array.type.element.carrier, old.array, indices, getattr(old, "part", 0))
        assert isinstance(new, ir.Load | ir.Recall)
        self.inherit(old, new)
        return new

    def write_like(self, old: _Access, indices: Sequence[ir.Value], values: Sequence[ir.Value]) -> None:
        self.build.add(new := ir.Write(old.array, tuple(indices), tuple(values), old.span))
        self.inherit(old, new)

    def inherit(self, old: _Access, new: _Access) -> None:
        self.inside.update((new, axis) for axis in range(len(new.indices)) if (old, axis) in self.known)

    def load(self, load: ir.Load | ir.Recall) -> ir.Value:
        if load in self.items:
            return self.build.read(*self.items[load])
        new = self.read_like(load, self.each(load.indices))
        if load in self.stripped:
            self.leftovers.add(new)
        return new

    def recall(self, recall: ir.Recall) -> ir.Value:
        return self.load(recall)

    def write(self, write: ir.Write) -> None:
        if write in self.items:
            self.build.store(*self.items[write], self.value(write.values[0]))
        else:
            self.write_like(write, self.each(write.indices), self.each(write.values))

    def rows(self, loop: ir.Loop) -> list[_Row]:
        if loop in self.varying or loop.body.yields[-1] is not ir.FALSE or has_loops(loop.body):
            return []
        changing, places, found = changing_in(loop), dict[object, _Row](), []
        accesses = [s for s in ir.walk(loop.body) if isinstance(s, _Access)]
        for access in accesses:
            last, carrier = self.forms[access.indices[-1]], self.arrays[access.array].type.element.carrier
            key = access.array, access.indices[:-1], frozenset(last.terms.items()), last.constant
            places.setdefault(key, _Row(last, carrier)).accesses.append(access)
        for row in places.values():
            first = row.accesses[0]
            array, leading = self.arrays[first.array], first.indices[:-1]
            own = [access for access in accesses if access.array == first.array]
            size = self.lanes * _STRIP * max(row.type.bits, 8) // 8
            if (
                array.use in (None, "own")
                and array.type.element.parts == 1
                and abs(row.last.factor(loop.index)) == 1
                and (first, len(leading)) in self.known
                and changing.isdisjoint([*leading, *row.last.terms])
                and loop.index not in leading
                and self.varying.isdisjoint(row.last.terms)
                and not self.varying.isdisjoint(leading)
                and (own == row.accesses or ir.Write not in map(type, own))
                and size <= self.room
            ):
                self.room -= size
                found.append(row)
        return found

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        rows = self.rows(loop)
        if not rows:
            return super().loop(loop)
        build, op = self.build, self.build.op
        count = op("max", self.value(loop.count), ir.ZERO)
        groups = op("shr", count, _number(2))
        tables = {row: build.table(row.type, [ir.undefined(row.type)] * _STRIP, True) for row in rows}
        strip, *carried = fresh((loop.index, *loop.carried))
        initial = self.each(loop.initial)

        build.begin()
        done = op("mul", strip, _number(_STRIP // 4))
        start, own = op("quad", done), op("min", op("sub", groups, done), _number(_STRIP // 4))
        for row, table in tables.items():
            first = row.accesses[0]
            if type(first) is not ir.Write or first not in loop.body.statements:
                self.copy(loop, row, table, start, own, is_back=False)
        index, *inner = fresh((loop.index, *loop.carried))
        self.items = {access: (table, index) for row, table in tables.items() for access in row.accesses}
        self.stripped.update(self.items)
        build.begin()
        body = build.end(self.one_pass(loop, op("add", start, index), inner))
        self.items, build.span = {}, loop.span
        results = build.loop(op("quad", own), index, inner, carried, body)
        for row, table in tables.items():
            if ir.Write in map(type, row.accesses):
                self.copy(loop, row, table, start, own, is_back=True)
        body = build.end([*results, ir.FALSE])

        strips = op("shr", op("add", groups, _number(_STRIP // 4 - 1)), _number(_STRIP.bit_length() - 3))
        results = build.loop(strips, strip, carried, initial, body)
        rest = op("and", count, _number(3))
        return results if rest is ir.ZERO else self.repeat(loop, rest, results, op("quad", groups))

    def copy(
        self, loop: ir.Loop, row: _Row, table: ir.Table, start: ir.Value, groups: ir.Value, is_back: bool
    ) -> None:
        """That many groups of four, from pass `start` on."""
        build, model, group = self.build, row.accesses[0], ir.Variable(INDEX)
        leading = self.each(model.indices[:-1])
        build.begin()
        for k in range(4):
            item = build.op("add", build.op("quad", group), _number(k))
            self.bind([loop.index], [build.op("add", start, item)])
            indices = [*leading, value_of(self, row.last)]
            if is_back:
                self.write_like(model, indices, [build.read(table, item)])
            else:
                build.store(table, item, self.read_like(model, indices))
        build.loop(groups, group, (), (), build.end([ir.FALSE]))


def _number(value: int) -> ir.Value:
    return ir.const(INDEX, value)
