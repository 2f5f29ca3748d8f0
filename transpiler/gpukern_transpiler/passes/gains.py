"""How strongly each array's values show in a program's results, where they get there by scaling alone."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from .. import ir
from ..building.algebra import is_op
from ..types import TYPES

Gains: TypeAlias = dict[int, float]  # by the array's number

_SAME_SIZE = {
    "abs",
    "fabs",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "round_to_half",
    *[f"to_{type}" for type in TYPES],
}
_EXTREMES = {"min", "max", "minimum", "maximum", "fmin", "fmax"}


def gains(program: ir.Program) -> Gains:
    """1 for an array whose elements are returned as they are, 1 / 255 if they are divided by 255."""
    found: dict[ir.Value, Gains] = {}
    _follow(program.body, found)
    return _largest(found.get(value, {}) for value in program.body.yields)


def _largest(choices: Iterable[Gains]) -> Gains:
    result: Gains = {}
    for choice in choices:
        result.update({array: gain for array, gain in choice.items() if gain > result.get(array, 0)})
    return result


def _follow(block: ir.Block, found: dict[ir.Value, Gains]) -> None:
    for statement in block.statements:
        blocks = ir.blocks_of(statement)
        for inner in blocks:
            _follow(inner, found)
        if type(statement) is ir.Load:
            found[statement] = {statement.array: 1.0}
        elif type(statement) is ir.Op:
            found[statement] = _of_operation(statement, [found.get(arg, {}) for arg in statement.args])
        elif type(statement) is ir.If or type(statement) is ir.Loop:
            count = statement.count if type(statement) is ir.Loop else None
            passes = count.value if type(count) is ir.Const else 1  # a total, most likely
            for number, result in enumerate(statement.results):
                found[result] = _times(_largest(found.get(b.yields[number], {}) for b in blocks), passes)


def _times(gains: Gains, factor: float) -> Gains:
    return {array: gain * abs(factor) for array, gain in gains.items()}


def _of_operation(op: ir.Op, operands: list[Gains]) -> Gains:
    name, last = op.name, op.args[-1]
    if name in _SAME_SIZE:
        return operands[0]
    if name in ("add", "sub"):
        a, b = operands
        return {array: a.get(array, 0) + b.get(array, 0) for array in {*a, *b}}
    if name == "mul":
        for factor, other in zip(op.args, reversed(operands), strict=True):
            if type(factor) is ir.Const:
                return _times(other, factor.value)
    if name in ("div", "floordiv", "shr") and type(last) is ir.Const and last.value > 0:
        return _times(operands[0], 0.5**last.value if name == "shr" else 1 / last.value)
    if name in _EXTREMES or name == "select":
        return {} if _is_cap(op) else _largest(operands[-2:])
    return {}


def _is_cap(op: ir.Op) -> bool:
    """Whether it is `min(x, 1)` in any of its forms, by which the author shows that more is expected."""
    choices = op.args[-2:]
    if op.name == "select" and set(is_op(op.args[0], "lt") or is_op(op.args[0], "gt")) != set(choices):
        return False
    return any(type(choice) is ir.Const and choice.value == 1 for choice in choices)
