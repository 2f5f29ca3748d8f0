"""Algorithms as operations of the graph. Where the graph is compiled, each expands into several passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.building.cost import ACCESS_COST
from gpukern_transpiler.formulas.expressions import Value, where

from ..core import profiling
from ..core.form import Array, Form
from ..core.sites import caller
from ..lazy.graph import compute
from ..lazy.moves import View
from ..lazy.nodes import Lowerer, Node, Operation, Parts, Position, Reach
from ..lazy.storing import stored_node
from ..lazy.transfers import looking_at
from ..runtime.engine import Engine

Reader: TypeAlias = Callable[[Position], Parts]
Line: TypeAlias = Callable[[Value], Parts]

# It takes a `Lowerer`, a position and a `Reader` for each operand, and gives an element of each result.
Formula: TypeAlias = Callable[..., Sequence[Parts]]


class Pass(Operation):
    """One of a formula's results. Those that a program computes together share the formula's work."""

    cost, has_numpy = 4 * ACCESS_COST, False

    def __init__(
        self, name: str, form: Form, formula: Formula, result: int = 0, passes: int = 0, is_kept: bool = True
    ) -> None:
        self.name, self.form, self.formula, self.result = name, form, formula, result
        self.passes, self.is_kept = passes, is_kept

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        def results() -> Any:
            return self.formula(to, position, *[partial(to.element, operand) for operand in operands])

        shared: Any = to.build.once((self.formula, operands, *[index.node for index in position]), results)
        return tuple(shared[self.result])

    def reach(self, operand: int) -> Reach | None:
        return Reach(self.formula, repeats=True, skips=True)


def line_of(read: Reader, position: Position, axis: int) -> Line:
    """Reads the elements whose indexes differ from a position's only on that axis."""
    return lambda index: read((*position[:axis], index, *position[axis + 1 :]))


def either(condition: Value, yes: Sequence[Value], no: Sequence[Value]) -> Parts:
    return tuple(where(condition, a, b) for a, b in zip(yes, no, strict=True))


def chosen(index: Value, options: Sequence[Parts]) -> Parts:
    found = options[0]
    for k, option in enumerate(options[1:], 1):
        found = either(index == k, option, found)
    return found


def filled_on_host(engine: Engine, name: str, form: Form, fill: Callable[..., Any], *nodes: Node) -> Node:
    """As `on_host`, for a back end whose arrays are there: `fill` writes the result in place, to `out`."""
    backend, site = engine.backend, caller()

    def run(*arrays: Array) -> Node:
        storage, start = engine.pool.acquire(backend.footprint(form)), perf_counter()
        with np.errstate(all="ignore"):
            fill(*arrays, out=backend.view(storage.buffer, storage.footprint).reshape(form.shape))
        profiling.charge(name, calls=1, run=perf_counter() - start)
        return stored_node(engine, storage, site)

    # A transpose is read where it lies only if its base is stored.
    views = [node for node in nodes if type(node.operation) is View and node.operands]
    compute(engine, *[node.operands[0] for node in views if node.operands[0].form.size == node.form.size])
    return looking_at(engine, nodes, run)
