"""A rough measure of the work in a block, in additions."""

from __future__ import annotations

from math import inf

from . import ir
from .intrinsics import INTRINSICS

FETCH_COST = 8


def cost_of(block: ir.Block, enough: float = inf) -> float:
    """Both arms of a branch count, and a loop is endless. Counting stops once the total is above `enough`."""
    total = 0.0
    for statement in ir.walk(block):
        if type(statement) is ir.Op:
            total += INTRINSICS[statement.name, tuple(arg.type for arg in statement.args)].cost
        elif type(statement) is ir.Loop:
            return inf
        else:
            total += FETCH_COST
        if total > enough:
            break
    return total
