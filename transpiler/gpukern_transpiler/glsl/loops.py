"""How deep a shader's loops go and how many passes they make, since some drivers cut long runs short."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache

from .. import ir
from ..passes.prove import Proof
from ..types import Type
from .lists import is_long
from .passes.expand import expand, has_loop

DEEPEST_LOOPS = 8  # inside each other; `nests.py` writes a deeper nest in steps
_MOST_NEIGHBOURS = 16  # that share a driver's count of passes


def loop_depth(statements: Iterable[ir.Statement]) -> int:
    depths = (loop_depth(b.statements) + (type(s) is ir.Loop) for s in statements for b in ir.blocks_of(s))
    return max(depths, default=0)


def loop_passes(proof: Proof) -> int:
    """No element makes more passes than this, of all the shader's loops together, entries included."""
    body, loops = proof.program.body, len(proof.counts)
    passes = _passes(body, proof.counts)
    if loops >= DEEPEST_LOOPS and loop_depth(body.statements) >= DEEPEST_LOOPS:
        # The shader runs such a nest in steps. Each may enter every loop, and neighbours fall out of step.
        passes *= _MOST_NEIGHBOURS + loops
    return passes


@cache
def _passes_inside(name: str, result: Type) -> int:
    """Those of the loops that `expand` puts in the place of an operation. Each has a constant count."""
    if not has_loop(name, result):
        return 0
    op = ir.Op(result, name, (ir.Variable(result), ir.Variable(result)), None)
    body = expand(ir.Program(name, 1, (), (), (), ir.Block((op,), (op,)))).body
    counts = {}
    for loop in ir.walk(body):
        if type(loop) is ir.Loop:
            assert type(loop.count) is ir.Const
            counts[loop] = loop.count.value
    return _passes(body, counts)


def _passes(block: ir.Block, counts: Mapping[ir.Loop, int]) -> int:
    passes = 0
    for statement in block.statements:
        match statement:
            case ir.Op():
                passes += _passes_inside(statement.name, statement.type)
            case ir.Load() | ir.Recall() | ir.Write() | ir.Check() | ir.Read() | ir.Call() | ir.TargetOp():
                pass
            case ir.If(_, then, otherwise):
                passes += _passes(then, counts) + _passes(otherwise, counts)  # both may run, under a mask
            case ir.Loop():
                # The shader may put it inside a loop of one pass.
                passes += (counts[statement] + 1) * (_passes(statement.body, counts) + 1) + 2
            case ir.Table(_, items):
                passes += 2 * len(items) if is_long(statement) else 0
            case ir.Store(table, index):
                passes += 2 if type(index) is ir.Const and is_long(table) else 0  # a run of these is a loop
            case _:
                ir.assert_never(statement)
    return passes
