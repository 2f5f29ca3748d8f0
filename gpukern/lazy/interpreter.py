"""Runs steps one by one with NumPy, on the memory of a back end that keeps its arrays there."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from gpukern_transpiler import ir

from ..core import profiling
from ..core.form import Array
from ..core.sites import Site
from ..core.verdicts import Verdict
from ..runtime.engine import Engine
from .nodes import Node, Number, Source
from .patches import Patch, apply_patch
from .steps import Step, in_order
from .storing import fill, storage_of


class Interpreted:
    def __init__(self, steps: Sequence[Step], wanted: Sequence[int]) -> None:
        order = in_order(steps, wanted)
        self.steps = steps
        last_reader = {each: slot for slot in order for each in (slot, *steps[slot].operands)}
        self.work = [
            (
                slot,
                operation,
                operands,
                slot in wanted,
                [k for k in {slot, *operands} if last_reader[k] == slot],
            )
            for slot in order
            for operation, operands in [steps[slot][:2]]
        ]

    def run(self, engine: Engine, nodes: list[Any], site: Site) -> None:
        """It clears `nodes` as it goes, so that storage is used again as soon as nothing needs it."""
        start = perf_counter()
        values: list[Any] = [None] * len(nodes)  # in place of a value that a fault has spoiled, its verdict
        is_spoiled = False
        with np.errstate(all="ignore"):
            for slot, operation, operands, is_wanted, finished in self.work:
                kind, form = type(operation), operation.form
                arguments = [values[operand] for operand in operands]
                value: Array | Verdict
                if kind is Number:
                    value = np.array(nodes[slot].value, form.element.dtype)
                elif kind is Source:
                    value = _stored(engine, nodes[slot])
                elif type(operation) is Patch:
                    apply_patch(engine, operation, nodes, slot, [k for k in finished if k != slot], site)
                    value, is_wanted = _stored(engine, nodes[slot]), False
                elif is_spoiled and (verdicts := [each for each in arguments if type(each) is Verdict]):
                    value = verdicts[0]
                elif not form.size:
                    value = np.empty(form.shape, form.element.dtype)
                else:
                    try:
                        value = operation.interpret(*arguments)
                    except (IndexError, ValueError):
                        if operation.fault is None:
                            raise
                        value = _failed(engine, operation.fault)
                if is_wanted:
                    value = _store(engine, nodes[slot], value, site)
                if type(value) is Verdict:
                    is_spoiled = True
                values[slot] = value
                for each in finished:
                    values[each] = nodes[each] = None
        if profiling.active:
            profiling.charge("(NumPy)", calls=1, run=perf_counter() - start)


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
