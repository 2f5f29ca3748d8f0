"""Runs steps one by one with NumPy, on the memory of a back end that keeps its arrays there."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from ..core import profiling
from ..core.sites import Site
from ..core.verdicts import Verdict
from ..runtime.engine import Engine
from .nodes import Node, Number, Source
from .steps import Step, in_order
from .storing import fill, storage_of


class Interpreted:
    def __init__(self, steps: Sequence[Step], wanted: Sequence[int]) -> None:
        order = in_order(steps, wanted)
        last_reader = {operand: slot for slot in order for operand in steps[slot].operands}
        self.wanted = wanted
        self.work = [
            (
                slot,
                *steps[slot][:2],
                [each for each in set(steps[slot].operands) if last_reader[each] == slot],
            )
            for slot in order
        ]

    def run(self, engine: Engine, nodes: list[Any], site: Site) -> None:
        backend, start = engine.backend, perf_counter()
        values: list[Any] = [None] * len(nodes)
        spoiled: dict[int, Verdict] = {}
        with np.errstate(all="ignore"):
            for slot, operation, operands, finished in self.work:
                kind, form = type(operation), operation.form
                if kind is Number:
                    value = np.array(nodes[slot].value, form.element.dtype)
                elif kind is Source:
                    storage = storage_of(engine, nodes[slot])
                    value = backend.view(storage.buffer, storage.footprint).reshape(form.shape)
                    if storage.verdict is not None and storage.verdict.failure is not None:
                        spoiled[slot] = storage.verdict
                elif spoiled and (faults := [spoiled[each] for each in operands if each in spoiled]):
                    value, spoiled[slot] = None, faults[0]
                elif not form.size:
                    value = np.empty(form.shape, form.element.dtype)
                else:
                    try:
                        value = operation.interpret(*[values[operand] for operand in operands])
                    except (IndexError, ValueError):
                        if operation.fault is None:
                            raise
                        value, spoiled[slot] = None, _failed(engine, operation.fault)
                values[slot] = value
                for operand in finished:
                    if operand not in self.wanted:
                        values[operand] = None
        for slot in self.wanted:
            node: Node = nodes[slot]
            storage = engine.pool.acquire(backend.footprint(node.form))
            storage.verdict = spoiled.get(slot)
            if storage.verdict is None:
                backend.write(storage.buffer, storage.footprint, values[slot])
            fill(engine, node, storage, site)
        if profiling.active:
            profiling.charge("(NumPy)", calls=1, run=perf_counter() - start)


def _failed(engine: Engine, fault: Any) -> Verdict:
    engine.verdicts.pending.append(verdict := Verdict(()))
    verdict.fault = fault
    engine.settle()
    return verdict
