"""Computes a loop variable's next value only after the last read of its present one.

The two can then share a register. Otherwise llvmpipe keeps both, and pays for one more masked copy of that
variable on every pass.
"""

from __future__ import annotations

import math
from dataclasses import replace

from ... import ir


def delay_updates(program: ir.Program) -> ir.Program:
    return replace(program, body=_block(program.body))


def _block(block: ir.Block) -> ir.Block:
    statements = list(block.statements)
    for place, statement in enumerate(statements):
        if type(statement) is ir.Loop:
            body = _block(statement.body)
            for _ in range(2):  # an update that has moved may be the last read of another variable
                body = _in_order(statement, body)
            statements[place] = replace(statement, body=body)
        elif type(statement) is ir.If:
            then, otherwise = map(_block, ir.blocks_of(statement))
            statements[place] = replace(statement, then=then, otherwise=otherwise)
    return ir.Block(tuple(statements), block.yields)


def _in_order(loop: ir.Loop, body: ir.Block) -> ir.Block:
    """Only operations move, and only down. One that moves takes with it those that read it."""
    last_read: dict[ir.Value, int] = {}
    latest: dict[object, float] = {}  # the place of the first statement that needs it and cannot move
    for place, statement in reversed(list(enumerate(body.statements))):
        limit = latest.get(statement, math.inf) if type(statement) is ir.Op else place - 0.5
        inner = [value for block in ir.blocks_of(statement) for value in ir.values_read(block)]
        for value in (*ir.operands_of(statement), *inner):
            last_read.setdefault(value, place)
            latest[value] = min(latest.get(value, math.inf), limit)

    updated: dict[object, ir.Value] = dict(zip(body.yields, loop.carried, strict=False))
    places: dict[object, float] = {}
    for place, statement in enumerate(body.statements):
        places[statement] = place
        if type(statement) is ir.Op:
            read = last_read.get(updated[statement], place) if statement in updated else place
            wish = min(read + 0.5, latest.get(statement, math.inf)) if read > place else place
            places[statement] = max(place, wish, *[places.get(arg, place) for arg in statement.args])
    return ir.Block(tuple(sorted(body.statements, key=places.__getitem__)), body.yields)
