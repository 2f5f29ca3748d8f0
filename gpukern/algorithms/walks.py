"""Scans as machine code, in which each element of a kernel that writes walks along one line."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from math import prod
from typing import NamedTuple

from gpukern_transpiler import ir
from gpukern_transpiler.formulas.expressions import SharingBuilder, Value, where
from gpukern_transpiler.formulas.floats import two_sum
from gpukern_transpiler.types import F64, INDEX, ArrayType, Type

from ..calls import launch
from ..core import profiling
from ..core.form import form_of
from ..core.sites import caller
from ..lazy.graph import compute
from ..lazy.nodes import Node, Parts
from ..lazy.storing import storage_of, stored_node
from ..runtime.engine import Engine
from .planning import plan_of

SHORTEST_WALKED = 2**16  # elements in all; NumPy takes fewer sooner than their code could be compiled


class Walker(NamedTuple):
    """A line's state starts from its first element. Each later one is added, and a result taken."""

    name: str
    key: Hashable
    start: Callable[[Parts], Sequence[Value]]
    add: Callable[[Parts, Parts], Sequence[Value]]
    result: Callable[[Parts], Sequence[Value]]


def summing(element: Type) -> Walker:
    """Float32 is added as float64, and float64 keeps what each addition lost, by two-sum."""
    carrier = element.carrier

    def start(item: Parts) -> list[Value]:
        return [part.to(F64) for part in item] + [part.like(0.0) for part in item if carrier.is_wide]

    def add(state: Parts, item: Parts) -> list[Value]:
        if not carrier.is_wide:
            return [total + part.to(F64) for total, part in zip(state, item, strict=True)]
        totals, lost = zip(*map(two_sum, state, item), strict=True)
        return [*totals, *[rest + more for rest, more in zip(state[len(item) :], lost, strict=True)]]

    def result(state: Parts) -> list[Value]:
        if not carrier.is_wide:
            return [total.to(carrier) for total in state]
        pairs = zip(state, state[element.parts :], strict=False)
        return [where(abs(rest) > 0, total + rest, total) for total, rest in pairs]  # not a NaN, nor to -0

    return Walker("cumsum", summing, start, add, result)


def walked(engine: Engine, node: Node, axis: int, walker: Walker) -> Node:
    shape, element, site = node.form.shape, node.form.element, caller()
    outer, length, inner = prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])
    grid = (outer, inner) if inner > 1 else (outer,)
    form = form_of((outer, length, *grid[1:]), element)
    kind = walker.key, element, len(grid)

    def work() -> Node:
        plan = plan_of(engine, walked, kind, partial(_program, walker, element, len(grid)), grid, form, form)
        result = stored_node(engine, engine.pool.acquire(engine.backend.footprint(node.form)), site)
        launch.draw(engine, plan, (), [storage_of(engine, each) for each in (result, node)], [])
        profiling.charge(walker.name, calls=1)
        return result

    compute(engine, node)
    return engine.perform(work)


def _program(walker: Walker, element: Type, rank: int) -> ir.Program:
    build, (first, *rest) = SharingBuilder(), map(ir.coord, reversed(range(rank)))

    def item(index: ir.Value) -> Parts:
        loads = [build.load(element.carrier, 1, [first, index, *rest], k) for k in range(element.parts)]
        return tuple(Value(build, load) for load in loads)

    def write(index: ir.Value, state: Sequence[Value]) -> list[ir.Value]:
        build.write(0, [first, index, *rest], [part.node for part in walker.result(tuple(state))])
        return [value.node for value in state]

    initial = write(ir.ZERO, walker.start(item(ir.ZERO)))
    counter, carried = ir.Variable(INDEX), [ir.Variable(value.type) for value in initial]
    build.begin()
    index = (Value(build, counter) + 1).node
    after = write(index, walker.add(tuple(Value(build, each) for each in carried), item(index)))
    block = build.end([*after, ir.FALSE])
    build.loop((Value(build, ir.length(1, 1)) - 1).node, counter, carried, initial, block)
    type = ArrayType(element, rank + 1)
    arrays = ir.ArrayInput("result", type, "own"), ir.ArrayInput("values", type)
    return ir.Program(walker.name, rank, (), arrays, (), build.end([]))
