"""Moves out of loops the operations and unwritten lists that are the same on every pass.

All are total, so it is harmless to run them ahead of a loop that makes no pass.
Not every compiler that comes after does this itself.
"""

from __future__ import annotations

from dataclasses import replace

from .. import ir
from .unroll import has_loops


def hoist(program: ir.Program, loads: bool = False) -> ir.Program:
    """With `loads`, those move too."""
    if not has_loops(program.body):
        return program
    return replace(program, body=_hoisted(program.body, loads))


def _is_pure(statement: ir.Statement, loads: bool) -> bool:
    if type(statement) is ir.Table:
        return not statement.written
    return isinstance(statement, (ir.Op, ir.TargetOp)) or (loads and type(statement) is ir.Load)


def _hoisted(block: ir.Block, loads: bool) -> ir.Block:
    statements: list[ir.Statement] = []
    for statement in block.statements:
        blocks = [_hoisted(inner, loads) for inner in ir.blocks_of(statement)]
        if type(statement) is ir.If:
            statement = replace(statement, then=blocks[0], otherwise=blocks[1])
        elif type(statement) is ir.Loop:
            body, inside = blocks[0], []
            changing: set[object] = {statement.index, *statement.carried}
            for inner in body.statements:
                if _is_pure(inner, loads) and changing.isdisjoint(ir.operands_of(inner)):
                    statements.append(inner)
                else:
                    inside.append(inner)
                    changing.update([inner, *getattr(inner, "results", ())])
            statement = replace(statement, body=ir.Block(tuple(inside), body.yields))
        statements.append(statement)
    return ir.Block(tuple(statements), block.yields)
