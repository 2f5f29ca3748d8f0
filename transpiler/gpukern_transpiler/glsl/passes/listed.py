"""Finds the wide results that are a list in memory, and can be read from it where they are stored.

To read them one by one, at constant indexes, takes a driver many seconds to compile.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import ir
from ..layout import texels_of
from ..lists import in_memory

_FEWEST_ITEMS = 65


def list_of(statements: Sequence[ir.Statement], items: Sequence[ir.Value]) -> ir.Table | None:
    """The table, if these are its first items as they are at the end of the statements."""
    first = items[0]
    if len(items) < _FEWEST_ITEMS or type(first) is not ir.Read or not first.table.written:
        return None
    for place, item in enumerate(items):
        if type(item) is not ir.Read or item.table is not first.table:
            return None
        if type(item.index) is not ir.Const or item.index.value != place:
            return None
    block, reads, has_read = ir.Block(tuple(statements), ()), set(items), False
    for statement in ir.walk(block):
        if has_read and type(statement) is ir.Store and statement.table is first.table:
            return None
        has_read = has_read or statement in reads
    return first.table if first.table in in_memory(block) else None


def leave_in_lists(program: ir.Program) -> tuple[ir.Program, dict[int, ir.Table]]:
    """For a program that yields whole elements: the tables of some outputs, which now yield only one item."""
    texels, yields, start, tables = texels_of(program.outputs[0].shape), list(program.body.yields), 0, {}
    for number, output in enumerate(program.outputs):
        count = 4 * len(texels) * output.type.parts
        items = [yields[start + 4 * k + lane] for k, own in enumerate(texels) for lane in range(len(own))]
        if output.type.parts == 1 and (table := list_of(program.body.statements, items)):
            tables[number] = table
            yields[start + 1 : start + count] = [ir.undefined(table.type)] * (count - 1)
        start += count
    return replace(program, body=ir.Block(program.body.statements, tuple(yields))), tables
