"""Long results that come from a list, which a target can then store in a loop.

To read such a list item by item, at constant indexes, takes a compiler many seconds.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .. import ir
from ..building.builder import Builder
from ..types import INDEX

_FEWEST_ITEMS = 65
_DEEPEST = 8  # operations


def list_of(statements: Sequence[ir.Statement], items: Sequence[ir.Value]) -> ir.Table | None:
    """The table, if these are its first items as they are at the end of the statements."""
    first, reads = items[0], set[ir.Read]()
    if len(items) < _FEWEST_ITEMS or type(first) is not ir.Read or not _in_turn(items, reads):
        return None
    return first.table if len(reads) == len(items) and _can_wait(statements, reads) else None


def list_results(program: ir.Program) -> ir.Program:
    """Make a list, in a loop, of each long result that is a function of lists' items in turn."""
    build, yields, start = Builder(), list(program.body.yields), 0
    for output in program.outputs:
        span, reads = slice(start, start + output.yields), set[ir.Read]()
        start, items = span.stop, yields[span]
        if len(items) < _FEWEST_ITEMS or type(items[0]) is not ir.Op or not _in_turn(items, reads):
            continue
        if reads and _can_wait(program.body.statements, reads):
            build.span, index = items[0].span, ir.Variable(INDEX)
            table = build.table(items[0].type, [ir.undefined(items[0].type)] * len(items), written=True)
            build.begin()
            build.store(table, index, _at(build, items[0], items[1], index))
            build.loop(ir.const(INDEX, len(items)), index, (), (), build.end([ir.FALSE]), rolled=True)
            yields[span] = build.seal(table)
    if not build.size:
        return program
    return replace(program, body=ir.Block(program.body.statements + build.end().statements, tuple(yields)))


def _in_turn(items: Sequence[ir.Value], reads: set[ir.Read]) -> bool:
    """Whether each is the first, but for reading its own place in lists. Those reads are collected."""

    def follows(first: ir.Value, second: ir.Value, own: ir.Value, place: int, depth: int) -> bool:
        if first is second:
            return own is first
        if type(first) is ir.Read and type(second) is ir.Read and type(own) is ir.Read:
            reads.add(own)
            return own.table is first.table and type(own.index) is ir.Const and own.index.value == place
        if type(first) is not ir.Op or type(second) is not ir.Op or type(own) is not ir.Op:
            return False
        if not depth or not first.name == second.name == own.name:
            return False
        return all(
            follows(*args, place, depth - 1) for args in zip(first.args, second.args, own.args, strict=True)
        )

    return all(follows(items[0], items[1], item, place, _DEEPEST) for place, item in enumerate(items))


def _can_wait(statements: Sequence[ir.Statement], reads: set[ir.Read]) -> bool:
    """Whether the reads would find the same at the end, in lists that have indexes that vary anyway."""
    tables, read, indexed = {own.table for own in reads}, set(), set()
    for access in ir.walk(ir.Block(tuple(statements), ())):
        if isinstance(access, ir.Read | ir.Store) and access.table in tables:
            if type(access) is ir.Store and access.table in read:
                return False
            if access in reads:
                read.add(access.table)
            elif type(access.index) is not ir.Const:
                indexed.add(access.table)
    return indexed == tables and all(table.written for table in tables)


def _at(build: Builder, first: ir.Value, second: ir.Value, index: ir.Value) -> ir.Value:
    if first is second:
        return first
    if type(first) is ir.Read:
        return build.read(first.table, index)
    assert isinstance(first, ir.Op) and isinstance(second, ir.Op)
    return build.op(
        first.name, *[_at(build, *pair, index) for pair in zip(first.args, second.args, strict=True)]
    )
