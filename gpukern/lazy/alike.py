"""A batch often holds several passes of a loop. Groups that differ only in their slots are lowered once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from ..calls.plans import Plan
from .grouping import Group
from .lowering import Lowered
from .nodes import Number
from .steps import Step


class Alike:
    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Lowered, list[int], dict[bool, Plan]]] = {}

    def __len__(self) -> int:
        return len(self._known)

    def lowered(
        self, steps: Sequence[Step], group: Group, lower: Callable[[], Lowered]
    ) -> tuple[Lowered, dict[bool, Plan]]:
        """The group's program, and a table in which it shares its plans with the groups like it."""
        key, slots = _likeness(steps, group)
        if key not in self._known:
            first = lower()
            if not {slot for slot, _ in first.inputs}.issubset(slots):
                return first, {}  # it had a copy made for it
            self._known[key] = first, slots, {}
        first, theirs, plans = self._known[key]
        own = dict(zip(theirs, slots, strict=True))
        inputs = [(own[slot], form) for slot, form in first.inputs]
        numbers = [(scalar, own[slot], part) for scalar, slot, part in first.numbers]
        calls = [(place, own[slot]) for place, slot in first.calls]
        return replace(first, inputs=inputs, numbers=numbers, calls=calls), plans


def _likeness(steps: Sequence[Step], group: Group) -> tuple[Hashable, list[int]]:
    """All that lowering looks at, with each slot as its place in the list."""
    slots = list(
        dict.fromkeys([*group.paths, *[each for slot in group.paths for each in steps[slot].operands]])
    )
    place = {slot: k for k, slot in enumerate(slots)}.__getitem__
    computed = [
        (steps[slot].operation, tuple(map(place, steps[slot].operands)), frozenset(paths))
        for slot, paths in group.paths.items()
    ]
    read = [
        (type(steps[slot].operation) is Number, steps[slot].operation.form) for slot in slots[len(computed) :]
    ]
    return (group.shape, tuple(map(place, group.outputs)), tuple(computed), tuple(read)), slots
