"""The outline of some pending nodes: all that a schedule depends on, with a number in place of each node."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from .nodes import NEVER, Node, Operation, Source

Outline: TypeAlias = tuple[Any, ...]

_SEEN, _SUSPECT = "seen", "suspect"
_MOST_MOVES, _MOST_MOVES_OF_A_BROADCAST = 8, 32


class Step(NamedTuple):
    """Its place in a list of steps is its slot."""

    operation: Operation
    operands: tuple[int, ...] = ()
    seen: bool = False
    suspect: bool = False  # it is stored, and a fault may have spoiled it
    time: int = NEVER  # its node's, when the schedule was made


def outline(nodes: list[Node]) -> Outline:
    """Extends a list of different nodes by all that they depend on. It runs for each node of each loop."""
    slots = {nodes[0]: 0} if len(nodes) == 1 else {node: slot for slot, node in enumerate(nodes)}
    items: list[Any] = []
    add = items.append
    for node in nodes:
        reference = node.reference
        if reference is not None:
            add(node.form)
            verdict = None if reference.storage is None else reference.storage.verdict
            if verdict is not None and (verdict.failure or not verdict.settled):
                add(_SUSPECT)
            continue
        add(node.operation)
        if node.seen:
            add(_SEEN)
        for operand in node.operands:
            if operand in slots:
                add(slots[operand])
            else:
                slots[operand] = slot = len(nodes)
                add(slot)
                nodes.append(operand)
    return tuple(items)


def steps_of(items: Outline) -> list[Step]:
    steps: list[Step] = []
    for item in items:
        if type(item) is int:
            steps[-1] = steps[-1]._replace(operands=(*steps[-1].operands, item))
        elif type(item) is str:
            steps[-1] = steps[-1]._replace(seen=item == _SEEN, suspect=item == _SUSPECT)
        else:
            steps.append(Step(item if isinstance(item, Operation) else Source(item)))
    return steps


def in_order(steps: Sequence[Step], wanted: Iterable[int]) -> list[int]:
    """The slots that the wanted ones need, each soon after its operands. An empty array needs none."""
    order: dict[int, None] = {}
    pending = [(slot, False) for slot in wanted][::-1]
    while pending:
        slot, is_ready = pending.pop()
        if is_ready:
            order[slot] = None
        elif slot not in order:
            step = steps[slot]
            operands = step.operands if step.operation.form.size else ()
            pending += [(slot, True), *[(operand, False) for operand in reversed(operands)]]
    return list(order)


def spread(steps: Sequence[Step], order: Iterable[int]) -> set[int]:
    """The slots that are at least twice as large as any array that they are made from, as broadcasts are."""
    largest: dict[int, int] = {}
    for slot in order:
        operation, operands = steps[slot][:2]
        size = operation.form.size
        made_from = max([largest[operand] for operand in operands], default=size) if size else 0
        largest[slot] = min(size, made_from) if operation.spreads and not operation.is_kept else size
    return {slot for slot, size in largest.items() if steps[slot].operation.form.size >= 2 * size > 0}


def far_moved(steps: Sequence[Step], order: Sequence[int]) -> set[int]:
    """The slots at which to store a long run of views and shifts, as a loop of `a = roll(a, 1)` makes."""
    in_a_row: dict[int, int] = {}
    found: set[int] = set()
    broadcasts = None
    for slot in order:
        operation, operands = steps[slot][:2]
        if operands and operation.is_free:
            in_a_row[slot] = count = in_a_row.get(operands[0], 0) + 1
            if count >= _MOST_MOVES:
                broadcasts = spread(steps, order) if broadcasts is None else broadcasts
                if slot not in broadcasts or count >= _MOST_MOVES_OF_A_BROADCAST:
                    found.add(slot)
                    in_a_row[slot] = 0
    return found
