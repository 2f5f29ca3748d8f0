"""Rough measures of a block: the work to run it, and its weight, which is the work to compile it."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf

from . import ir
from .intrinsics import INTRINSICS

FETCH_COST = 8

# Weights are in additions too. llvmpipe reads or writes at an index that varies one SIMD lane at a time.
LOOP_WEIGHT = 200
_FETCH_WEIGHT = 16
_LOAD_WEIGHT = 5  # several may share a fetch
_INDEXED_READ_WEIGHT = 20
_INDEXED_STORE_WEIGHT = 60

DEEPEST_LOOPS = 8  # inside each other, in a shader


def cost_of(block: ir.Block, enough: float = inf) -> float:
    """Both arms of a branch count, and a loop is endless. Counting stops once the total is above `enough`."""
    total = 0.0
    for statement in ir.walk(block):
        if type(statement) is ir.Op:
            total += _cost_of_op(statement)
        elif type(statement) is ir.Loop:
            return inf
        else:
            total += FETCH_COST
        if total > enough:
            break
    return total


def _cost_of_op(op: ir.Op) -> int:
    return INTRINSICS[op.name, tuple([arg.type for arg in op.args])].cost


def own_weight(statement: ir.Statement) -> int:
    """The work to compile a statement, without the blocks inside it."""
    match statement:
        case ir.Op():
            return _cost_of_op(statement)  # drivers inline the library's functions
        case ir.Loop():
            return LOOP_WEIGHT
        case ir.Load():
            return _LOAD_WEIGHT
        case ir.Fetch():
            return _FETCH_WEIGHT
        case ir.Read() if type(statement.index) is not ir.Const:
            return _INDEXED_READ_WEIGHT
        case ir.Store() if type(statement.index) is not ir.Const:
            return _INDEXED_STORE_WEIGHT
    return 1


def weight_of(statements: Iterable[ir.Statement]) -> int:
    return sum(map(own_weight, ir.walk(ir.Block(tuple(statements), ()))))


def lightest_weight(statements: Iterable[ir.Statement]) -> int:
    """The weight if each loop is either kept or written out, whichever is lighter."""
    total = 0
    for statement in statements:
        inner = sum(lightest_weight(block.statements) for block in ir.blocks_of(statement))
        weight = own_weight(statement) + inner
        if type(statement) is ir.Loop and type(statement.count) is ir.Const:
            weight = min(weight, statement.count.value * inner)
        total += weight
    return total


def loop_depth(statements: Iterable[ir.Statement]) -> int:
    depths = (loop_depth(b.statements) + (type(s) is ir.Loop) for s in statements for b in ir.blocks_of(s))
    return max(depths, default=0)
