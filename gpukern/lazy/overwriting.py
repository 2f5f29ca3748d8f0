"""Results that take the place of an operand which nothing will read again, as in NumPy's `a += b`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from gpukern_transpiler import ir
from gpukern_transpiler.building.cost import ACCESS_COST, cost_of

from ..core.form import Form
from ..core.sites import Site
from ..runtime.engine import Engine
from ..runtime.handle import refer
from ..storage.storage import Footprint, Storage
from .lowering import Lowered
from .nodes import Node, Number

_LEAST_BYTES = 2**19  # a smaller array stays in the caches, and does not repay the checks
_MOST_WORK = 4 * 10**9  # additions, or a fifth of a second: Ctrl-C has to wait for such a launch to end
_STRAIGHT = (ir.Op, ir.Load, ir.If)  # these neither fault nor loop


def overwritable(lowered: Lowered, outputs: Sequence[Form], finished: Collection[int]) -> list[int]:
    """The finished slots that a program reads only at each element's own position."""
    program, shape = lowered.program, outputs[0].shape
    if max(form.nbytes for form in outputs) < _LEAST_BYTES or any(out.shape for out in program.outputs):
        return []
    statements = list(ir.walk(program.body))
    work = outputs[0].size * (cost_of(program.body) + ACCESS_COST * len(outputs))
    if work > _MOST_WORK or not all(isinstance(statement, _STRAIGHT) for statement in statements):
        return []
    position = tuple(ir.coord(axis) for axis in reversed(range(program.rank)))
    others = {load.array for load in statements if type(load) is ir.Load and load.indices != position}
    sizes, reads = {form.nbytes for form in outputs}, Counter(slot for slot, _ in lowered.inputs)
    return [
        slot
        for number, (slot, form) in enumerate(lowered.inputs)
        if slot in finished and reads[slot] == 1 and number not in others
        if form.shape == shape and form.nbytes in sizes
    ]


def _holders(nodes: Sequence[Any], slot: int) -> int:
    return sys.getrefcount(nodes[slot])


_ONLY_THE_LIST = _holders([object()], 0)


def unshared(
    nodes: Sequence[Node], slots: Sequence[int], outputs: Sequence[int], finished: Sequence[int]
) -> list[Storage]:
    """The storage of those slots that only a launch's own nodes refer to. Its outputs will let go of them.

    Python's count of references tells, since it also knows of cells, and of work that is still pending.
    """
    passing = [k for k in finished if nodes[k].reference is None and k not in outputs]
    own = Counter(map(id, chain.from_iterable([nodes[k].operands for k in (*outputs, *passing)])))

    def is_unshared(slot: int) -> bool:
        return _holders(nodes, slot) == _ONLY_THE_LIST + own[id(nodes[slot])]

    if not all(is_unshared(slot) for slot in passing if type(nodes[slot].operation) is not Number):
        return []
    references: list[Any] = [nodes[slot].reference for slot in slots if is_unshared(slot)]
    return [each.storage for each in references if len(each.storage.references) == 1]


def storage_for(engine: Engine, footprint: Footprint, spare: list[Storage]) -> Storage:
    """Taken from `spare`, if it has any of that size."""
    for storage in spare:
        if storage.footprint.key == footprint.key:
            spare.remove(storage)
            return storage
    return engine.pool.acquire(footprint)


def filling(engine: Engine, nodes: Sequence[Node], storages: Sequence[Storage], site: Site) -> Iterator[None]:
    """Going through this does what `fill` does. It runs no Python, so Ctrl-C cannot part it from a launch."""
    references = [refer(node, engine, storage, site) for node, storage in zip(nodes, storages, strict=True)]
    for reference in references:
        reference.pinned = True
    footprints = [engine.backend.footprint(node.form) for node in nodes]  # an operand's may differ in type
    return chain(
        map(setattr, storages, repeat("footprint"), footprints),
        map(setattr, storages, repeat("writer"), repeat(None)),
        map(setattr, nodes, repeat("reference"), references),
        map(setattr, nodes, repeat("operands"), repeat(())),
    )
