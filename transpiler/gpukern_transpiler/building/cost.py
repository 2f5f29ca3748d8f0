"""Rough measures of a block: the work to run it, and its weight, which is the work to compile it."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from operator import attrgetter

from .. import ir
from ..intrinsics import INTRINSICS, Intrinsic

ACCESS_COST = 8  # of any statement that is no operation, such as a load

# Weights are in additions too. Vector code reads or writes at an index that varies one lane at a time.
LOOP_WEIGHT = 200
_LOAD_WEIGHT = 5  # several may share one read of memory
_INDEXED_READ_WEIGHT = 20
_INDEXED_STORE_WEIGHT = 60

_type_of = attrgetter("type")


def cost_of(block: ir.Block, enough: float = inf) -> float:
    """Both arms of a branch count, and a loop is endless. Counting stops once the total is above `enough`."""
    total = 0.0
    for statement in ir.walk(block):
        if type(statement) is ir.Op:
            total += intrinsic_of(statement).cost
        elif type(statement) is ir.Loop:
            return inf
        else:
            total += ACCESS_COST
        if total > enough:
            break
    return total


def intrinsic_of(op: ir.Op) -> Intrinsic:
    return INTRINSICS[op.name, tuple(map(_type_of, op.args))]


def own_weight(statement: ir.Statement) -> int:
    """The work to compile a statement, without the blocks inside it."""
    match statement:
        case ir.Op():
            return intrinsic_of(statement).cost  # its code is inlined at each use
        case ir.Loop():
            return LOOP_WEIGHT
        case ir.Load():
            return _LOAD_WEIGHT
        case ir.Recall():
            return _INDEXED_READ_WEIGHT
        case ir.Write():
            return _INDEXED_STORE_WEIGHT
        case ir.TargetOp():
            return statement.weight
        case ir.Read() if type(statement.index) is not ir.Const:
            return _INDEXED_READ_WEIGHT
        case ir.Store() if type(statement.index) is not ir.Const:
            return _INDEXED_STORE_WEIGHT
        case ir.Read() | ir.Store() | ir.Table() | ir.Check() | ir.If() | ir.Call():
            return 1
        case _:
            ir.assert_never(statement)


def weight_of(statements: Iterable[ir.Statement]) -> int:
    inside = ir.walk(ir.Block(tuple(statements), ()))
    return sum([intrinsic_of(s).cost if type(s) is ir.Op else own_weight(s) for s in inside])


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
