"""Operations that compute each element from the operands' elements at the same place, or from the place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.formulas.expressions import Value
from gpukern_transpiler.types import INDEX, Type

from ..core.form import Array, Form, form_of
from .nodes import (
    REMEMBERED,
    Lowerer,
    Node,
    Operation,
    Parts,
    Position,
    Reach,
    broadcast_position,
    broadcast_reach,
)


@dataclass(frozen=True, eq=False)
class Function:
    """A function of numbers of certain types. Make each just once, since it is known by its identity.

    `formula` and `holds` get a `Value` of the carrier for each operand, or a pair if it is complex. The
    formula returns the same for `result`, and only numbers which that type holds exactly.
    """

    name: str
    result: Type
    numpy: Callable[..., Any]
    formula: Callable[..., Any]
    cost: int = 1
    holds: Callable[..., Value] | None = None  # or else `fault`
    fault: ir.Fault | None = None

    def merge(self, a: Parts, b: Parts) -> Parts:
        """The formula of two elements, as a reduction or a scan applies it."""
        merged = self.formula(*[parts if len(parts) > 1 else parts[0] for parts in (a, b)])
        return (merged,) if isinstance(merged, Value) else tuple(merged)


class Map(Operation):
    spreads = True

    def __init__(self, function: Function, *forms: Form) -> None:
        self.function, self.forms = function, forms
        self.name, self.cost, self.fault = function.name, function.cost, function.fault
        self.form = form_of(np.broadcast_shapes(*[form.shape for form in forms]), function.result)

    def interpret(self, *operands: Array) -> Array:
        return np.asarray(self.function.numpy(*operands), self.form.element.dtype)

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        arguments: list[Any] = []
        for operand, form in zip(operands, self.forms, strict=True):
            parts = to.element(operand, broadcast_position(position, form.shape, self.form.shape))
            arguments.append(parts if len(parts) > 1 else parts[0])
        if self.function.holds is not None and self.fault is not None:
            to.build.check(self.function.holds(*arguments).node, self.fault)
        result = self.function.formula(*arguments)
        return (result,) if isinstance(result, Value) else tuple(result)

    def reach(self, operand: int) -> Reach | None:
        return broadcast_reach(self.forms[operand], self.form.shape)


map_of = lru_cache(REMEMBERED)(Map)


def apply(function: Function, *operands: Node) -> Node:
    """The operands are broadcast together, and already have the types that the function takes."""
    return Node(map_of(function, *[operand.form for operand in operands]), operands)


class Iota(Operation):
    name = "arange"

    def __init__(self, length: int) -> None:
        self.form = form_of((length,), INDEX)

    def interpret(self, *operands: Array) -> Array:
        return np.arange(self.form.size, dtype=np.int32)

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        return position


_iota_of = lru_cache(REMEMBERED)(Iota)


def iota(length: int) -> Node:
    """0, 1, 2 and so on, as int32."""
    return Node(_iota_of(length))
