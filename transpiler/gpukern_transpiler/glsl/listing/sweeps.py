"""Cuts a program that sweeps along long own parts several times into a program for each sweep.

An element cannot keep all of such a part. It need not, if a sweep's writes reach the array before the next.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from ... import ir
from ...passes.prune import prune


def in_sweeps(program: ir.Program, long: Collection[int]) -> list[ir.Program]:
    """Programs that together do the same, if they are run in turn. Only the last has the outputs."""
    statements = program.body.statements
    sweeps = [place for place, statement in enumerate(statements) if _sweeps(statement, long)]
    cuts = [0]
    for one, following in pairwise(sweeps):
        cuts += [cut for cut in range(one + 1, following + 1) if _can_cut(program, cut)][:1]
    return [_piece(program, start, stop) for start, stop in zip(cuts, [*cuts[1:], None], strict=True)]


def _within(statements: Sequence[ir.Statement]) -> list[ir.Statement]:
    return list(ir.walk(ir.Block(tuple(statements), ())))


def _sweeps(statement: ir.Statement, long: Collection[int]) -> bool:
    loops = [loop for loop in _within([statement]) if type(loop) is ir.Loop]
    return any(isinstance(s, ir.Recall | ir.Write) and s.array in long for s in _within(loops))


def _can_cut(program: ir.Program, cut: int) -> bool:
    """Whether all that is needed of the statements before the cut can be computed again after it."""
    before, after = set(_within(program.body.statements[:cut])), _within(program.body.statements[cut:])
    early, late = ({s.array for s in side if type(s) is ir.Write} for side in (before, after))
    if any(program.arrays[array].use != "own" for array in early & late):
        return False  # their writes have to be combined all together, or in the order of the elements
    if ir.Call in map(type, before):
        return False  # a native function may have state
    return not any(type(s) is ir.Recall and s in before for s in ir.walk(_piece(program, cut, None).body))


def _piece(program: ir.Program, start: int, stop: int | None) -> ir.Program:
    body = program.body
    statements = (*_without_effects(body.statements[:start]), *body.statements[start:stop])
    if stop is None:
        return prune(replace(program, body=ir.Block(statements, body.yields)))
    return prune(replace(program, outputs=(), body=ir.Block(statements, ())))


def _without_effects(statements: Sequence[ir.Statement]) -> tuple[ir.Statement, ...]:
    def inner(block: ir.Block) -> ir.Block:
        return ir.Block(_without_effects(block.statements), block.yields)

    kept: list[ir.Statement] = []
    for statement in statements:
        if type(statement) is ir.If:
            kept.append(replace(statement, then=inner(statement.then), otherwise=inner(statement.otherwise)))
        elif type(statement) is ir.Loop:
            kept.append(replace(statement, body=inner(statement.body)))
        elif not isinstance(statement, ir.Write | ir.Check):
            kept.append(statement)
    return tuple(kept)
