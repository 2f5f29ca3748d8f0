"""Assignments to a small part of a large array, made in place where arrays are in ordinary memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ..core.sites import Site
from ..core.verdicts import Verdict
from ..runtime.engine import Engine
from .moves import Update
from .nodes import Node, Number, Source
from .steps import Step, in_order
from .storing import fill, storage_of, stored_node

_LEAST_SIZE = 2**14  # elements; a smaller array is copied sooner than another launch is made
_LARGEST_PART = 1 / 8
_MOST_FUSED = 4  # small assignments in a row, each of which costs a test for every element of the array


class Patch(Update):
    """Its first two operands are stored before it, unless the value is a number."""

    is_kept = True

    @property
    def work(self) -> int:
        return prod(self.placement.shape)


def with_patches(recorded: Sequence[Step], wanted: Sequence[int]) -> tuple[list[Step], list[int]]:
    """The steps, with a `Patch` for each small update that has nothing to fuse with, and what those read."""
    steps, order, needed = list(recorded), in_order(recorded, wanted), []
    readers = Counter([*wanted, *[operand for slot in order for operand in steps[slot].operands]])
    in_a_row: Counter[int] = Counter()
    for slot in order:
        update, operands = steps[slot][:2]
        if type(update) is not Update or update.form.size < _LEAST_SIZE:
            continue
        if prod(update.placement.shape) <= _LARGEST_PART * update.form.size:
            base = operands[0]
            in_a_row[slot] = in_a_row[base] + 1
            if (
                type(steps[base].operation) in (Source, Patch)
                or readers[base] > 1
                or in_a_row[slot] > _MOST_FUSED
            ):
                steps[slot] = steps[slot]._replace(operation=Patch(update.placement, update.value))
                needed += [
                    each for each in operands[:2] if type(steps[each].operation) not in (Source, Number)
                ]
    return steps, needed


def apply_patch(
    engine: Engine, patch: Patch, nodes: list[Any], slot: int, finished: Sequence[int], site: Site
) -> None:
    """Store a node over its base if nothing else can read that once the finished nodes have gone."""
    node: Node = nodes[slot]
    backend, pool, storage = engine.backend, engine.pool, storage_of(engine, node.operands[0])
    # With a base of its own, the node comes out the same if Ctrl-C has all this done again.
    node.operands = (stored_node(engine, storage, site), *node.operands[1:])
    for each in finished:
        nodes[each] = None
    pool.collect()
    value, *starts = node.operands[1:]
    sources = [storage] if value.reference is None else [storage, storage_of(engine, value)]
    verdicts = [source.verdict for source in sources if source.verdict is not None]
    if len(storage.references) > 1:
        storage = pool.acquire(storage.footprint)
        backend.copy(sources[0].buffer, storage.buffer, storage.footprint)
    if len(verdicts) > 1:
        engine.verdicts.pending.append(Verdict(verdicts))
        verdicts = engine.verdicts.pending[-1:]
    storage.verdict, storage.writer = verdicts[0] if verdicts else None, None
    values = [backend.view(each.buffer, each.footprint) for each in (storage, *sources[1:])]
    window = patch.window_of(values[0], [start.value for start in starts])
    window[...] = np.array(value.value, window.dtype) if value.reference is None else values[1]
    fill(engine, node, storage, site)
