"""Runs steps one by one with NumPy, on the memory of a back end that keeps its arrays there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from gpukern_transpiler import ir

from ..core import profiling
from ..core.form import Array
from ..core.sites import Site
from ..core.verdicts import Verdict
from ..runtime.engine import Engine
from .elementwise import Map
from .nodes import Node, Number, Operation, Source
from .patches import Patch, apply_patch
from .steps import Step, in_order
from .storing import fill, storage_of


class _Work(NamedTuple):
    slot: int
    operation: Operation
    operands: tuple[int, ...]
    is_wanted: bool
    finished: list[int]  # the slots that nothing later reads
    function: Callable[..., Any] | None  # NumPy's, for the usual step, which is element-wise and cannot fault
    dtype: np.dtype[Any]


class Interpreted:
    programs = 0

    def __init__(self, steps: Sequence[Step], wanted: Sequence[int]) -> None:
        order = in_order(steps, wanted)
        self.steps, self.work = steps, []
        last_reader = {each: slot for slot in order for each in (slot, *steps[slot].operands)}
        for slot in order:
            operation, operands = steps[slot][:2]
            finished, form = [k for k in {slot, *operands} if last_reader[k] == slot], operation.form
            function = None
            if type(operation) is Map and operation.fault is None and form.size and len(operands) in (1, 2):
                function = operation.function.numpy
            self.work.append(
                _Work(slot, operation, operands, slot in wanted, finished, function, form.element.dtype)
            )

    def run(self, engine: Engine, nodes: list[Any], site: Site) -> None:
        """It clears `nodes` as it goes, so that storage is used again as soon as nothing needs it."""
        start, asarray = perf_counter(), np.asarray
        values: list[Any] = [None] * len(nodes)  # in place of a value that a fault has spoiled, its verdict
        is_spoiled = False
        with np.errstate(all="ignore"):
            for slot, operation, operands, is_wanted, finished, function, dtype in self.work:
                value: Array | Verdict
                if function is None or is_spoiled:
                    if type(operation) is Number:
                        value = asarray(nodes[slot].value, dtype)
                    elif type(operation) is Source:
                        value = _stored(engine, nodes[slot])
                    elif type(operation) is Patch:
                        apply_patch(engine, operation, nodes, slot, [k for k in finished if k != slot], site)
                        value, is_wanted = _stored(engine, nodes[slot]), False
                    else:
                        value = _computed(engine, operation, [values[k] for k in operands], is_spoiled)
                    is_spoiled |= type(value) is Verdict
                elif len(operands) == 2:
                    value = asarray(function(values[operands[0]], values[operands[1]]), dtype)
                else:
                    value = asarray(function(values[operands[0]]), dtype)
                values[slot] = _store(engine, nodes[slot], value, site) if is_wanted else value
                for each in finished:
                    values[each] = nodes[each] = None
        if profiling.active:
            profiling.charge("(NumPy)", calls=1, run=perf_counter() - start)


def _computed(
    engine: Engine, operation: Operation, arguments: list[Any], is_spoiled: bool
) -> Array | Verdict:
    if is_spoiled and (verdicts := [each for each in arguments if type(each) is Verdict]):
        return verdicts[0]
    if not operation.form.size:
        return np.empty(operation.form.shape, operation.form.element.dtype)
    try:
        return operation.interpret(*arguments)
    except (IndexError, ValueError):
        if operation.fault is None:
            raise
        return _failed(engine, operation.fault)


def _stored(engine: Engine, node: Node) -> Array | Verdict:
    storage = storage_of(engine, node)
    if storage.verdict is not None:
        engine.settle()
        if storage.verdict.failure is not None:
            return storage.verdict
    return engine.backend.view(storage.buffer, storage.footprint).reshape(node.form.shape)


def _store(engine: Engine, node: Node, value: Array | Verdict, site: Site) -> Array | Verdict:
    """It gives the stored values, since `value` may lie in an operand's storage, which can now be reused."""
    engine.pool.collect()
    storage = engine.pool.acquire(engine.backend.footprint(node.form))
    if isinstance(value, Verdict):
        storage.verdict = value
    else:
        engine.backend.write(storage.buffer, storage.footprint, value)
    fill(engine, node, storage, site)
    return _stored(engine, node)


def _failed(engine: Engine, fault: ir.Fault) -> Verdict:
    engine.verdicts.pending.append(verdict := Verdict(()))
    verdict.fault = fault
    engine.settle()
    return verdict
