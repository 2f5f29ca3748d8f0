"""NumPy's order of numbers, and binary search in it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np

from gpukern_transpiler.building.cost import ACCESS_COST
from gpukern_transpiler.formulas.expressions import Value, isnan, where
from gpukern_transpiler.types import INDEX

from ..core.form import Array, Form, form_of
from ..lazy.moves import filled
from ..lazy.nodes import REMEMBERED, Lowerer, Node, Operation, Parts, Position, Reach, number
from ..lazy.reductions import loop

Side: TypeAlias = Literal["left", "right"]


def precedes(a: Parts, b: Parts) -> Value:
    """NaN comes last. Complex numbers go by which of their parts are NaN, then by real and imaginary part."""
    x, y = a[0], b[0]
    if len(a) == 2:
        own, other = (where(isnan(real), 2, 0, INDEX) + isnan(imag).to(INDEX) for real, imag in (a, b))
        return (own < other) | ((own == other) & ((x < y) | (~(y < x) & (a[1] < b[1]))))
    if x.type.is_bool:
        return ~x & y
    return (x < y) | (isnan(y) & ~isnan(x)) if x.type.is_float else x < y


def bisect(to: Lowerer, low: Value, high: Value, most: int, holds: Callable[[Value], Value]) -> Value:
    """The first index from `low` at which `holds` is false, or else `high`, which is within `most`."""
    steps = to.size(most.bit_length())

    def halve(step: Value, state: Parts) -> list[Value]:
        (found,), stride = state, step.like(1) << (steps - 1 - step)
        return [where((stride <= high - found) & holds(found + stride - 1), found + stride, found)]

    return loop(to, steps, [low], halve)[0]


class _Search(Operation):
    name, cost = "searchsorted", 16 * ACCESS_COST

    def __init__(self, length: int, values: Form, side: Side) -> None:
        self.length, self.side, self.passes = length, side, length.bit_length()
        self.form = form_of(values.shape, INDEX)

    def interpret(self, *operands: Array) -> Array:
        return np.asarray(np.searchsorted(operands[0], operands[1], self.side), np.int32)

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        value = to.element(operands[1], position)

        def is_before(index: Value) -> Value:
            item = to.element(operands[0], (index,))
            return precedes(item, value) if self.side == "left" else ~precedes(value, item)

        return (bisect(to, to.constant(0), to.size(self.length), self.length, is_before),)

    def reach(self, operand: int) -> Reach | None:
        return None if operand else Reach(object(), repeats=True, skips=True)


_search_of = lru_cache(REMEMBERED)(_Search)


def search(ordered: Node, values: Node, side: Side) -> Node:
    """As `np.searchsorted`, for nodes of one type."""
    if not ordered.form.size:
        return filled(values.form.shape, number(0, INDEX))
    return Node(_search_of(ordered.form.size, values.form, side), (ordered, values))
