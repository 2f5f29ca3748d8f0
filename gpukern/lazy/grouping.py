"""Fusion: decides which steps are stored, and which of them one program computes together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from ..core.form import Shape
from .nodes import Number, Reach, Source
from .patches import Patch
from .steps import Step, far_moved, in_order, spread

# Limits on one program, which bound the time to compile it.
_MOST_STEPS = 160
MOST_COST = 1500
_MOST_OUTPUTS = 8
_MOST_PASSES = 4096  # of nested loops; old llvmpipe stops a shader after 65,535 in all
_MOST_COPIES = 8  # of a step that is computed again, in place of being stored


@dataclass(eq=False)
class Group:
    """The steps of one program. Groups of higher levels run first."""

    shape: Shape
    level: int
    faults: frozenset[Hashable]  # the steps whose faults its results share
    outputs: list[int] = field(default_factory=list)
    paths: dict[int, set[tuple[Reach, ...]]] = field(default_factory=dict)  # of each step that it computes
    inputs: set[int] = field(default_factory=set)
    scanned: set[int] = field(default_factory=set)  # those that it reads at other places than its own
    steps: int = 0
    cost: int = 0
    passes: int = 0


class Use(NamedTuple):
    """A group reads a step, and gets from its own position to the step's by this path."""

    group: Group
    path: tuple[Reach, ...]


def group_steps(
    steps: Sequence[Step], wanted: Collection[int], most_textures: int, fuses: bool
) -> tuple[list[Group], dict[int, str]]:
    """The groups in the order to run them, and the reason for each step that is stored."""
    grouper = _Grouper(steps, wanted, most_textures, fuses)
    for slot in reversed(grouper.order):
        grouper.visit(slot)
    return sorted(grouper.groups, key=lambda group: -group.level), grouper.reasons


class _Grouper:
    """Goes from the results back to the sources, so that all the uses of a step are known when it is met."""

    def __init__(
        self, steps: Sequence[Step], wanted: Collection[int], most_textures: int, fuses: bool
    ) -> None:
        self.steps, self.wanted, self.most_textures, self.fuses = steps, wanted, most_textures, fuses
        self.order = in_order(steps, wanted)
        self.spread, self.far_moved = spread(steps, self.order), far_moved(steps, self.order)
        self.uses: defaultdict[int, dict[Use, None]] = defaultdict(dict)
        self.groups: list[Group] = []
        self.reasons: dict[int, str] = {}
        self.faults: dict[int, frozenset[Hashable]] = {}
        for slot in self.order:
            step = steps[slot]
            source = slot if step.operation.family is None else (step.operation.family, step.operands)
            own = frozenset([source] if step.suspect or step.operation.fault else [])
            self.faults[slot] = own.union(*[self.faults.get(operand, ()) for operand in step.operands])

    def visit(self, slot: int) -> None:
        operation, operands = self.steps[slot][:2]
        uses = list(self.uses.pop(slot, ()))
        for group, path in uses:
            if not _stays(path):
                group.scanned.add(slot)
        if type(operation) is Source:
            return
        if type(operation) is Patch:
            self.reasons[slot] = "a small part of it is assigned in place"
            level = max([use.group.level + 1 for use in uses], default=0)
            self.groups.append(
                group := Group((-1,), level, frozenset(), [slot])
            )  # a shape that none can join
            uses = [Use(group, ())]
        elif reason := "it is needed afterwards" if slot in self.wanted else self.why_stored(slot, uses):
            self.reasons[slot] = reason
            group = self.group_for(slot, uses)
            group.outputs.append(slot)
            uses = [Use(group, ())]
        for group, path in uses:
            group.paths.setdefault(slot, set()).add(path)
            group.inputs.discard(slot)
            group.steps += bool(operation.cost)
            group.cost += operation.cost
            group.passes += operation.passes * _passes(path)
            for number, operand in enumerate(operands if operation.form.size else ()):
                reach = operation.reach(number)
                self.uses[operand][Use(group, path if reach is None else (*path, reach))] = None
                group.inputs.add(self.origin(operand))

    def origin(self, slot: int) -> int:
        """What a step is a view of, or else itself."""
        operation, operands = self.steps[slot][:2]
        is_stored = slot in self.wanted or slot in self.far_moved
        return self.origin(operands[0]) if operands and not operation.cost and not is_stored else slot

    def why_stored(self, slot: int, uses: Sequence[Use]) -> str | None:
        step = self.steps[slot]
        operation = step.operation
        if not operation.cost:
            return "it has been moved many times" if slot in self.far_moved else None
        if not self.fuses:
            return "fusion is switched off"
        if operation.is_kept:
            return "it is a partial result"
        others = (self.steps[other].operation for use in uses for other in use.group.paths)
        if reason := operation.why_apart([use.path for use in uses], others):
            return reason
        reaches = [reach for use in uses for reach in use.path]
        if self.faults[slot] and any(reach.skips for reach in reaches):
            return "it might fault where it is not read"
        if not all(self.has_room(group, slot, uses) for group in {use.group for use in uses}):
            return "the program that reads it is full"
        is_only_reduced = all(any(reach.passes for reach in use.path) for use in uses)
        is_single = operation.form.size == 1 and not operation.passes
        if len(uses) <= _MOST_COPIES and (is_single or (slot in self.spread and is_only_reduced)):
            return None
        if len(uses) > 1:
            return "it is read at several places" if len({u.group for u in uses}) == 1 else "it is read again"
        if any(reach.repeats for reach in reaches):
            return "each element is read several times"
        return "it has been computed before" if step.seen else None

    def has_room(self, group: Group, slot: int, uses: Sequence[Use]) -> bool:
        operation, operands = self.steps[slot][:2]
        paths = [use.path for use in uses if use.group is group] or [()]
        inputs = (group.inputs - {slot}).union(map(self.origin, operands))
        passes = operation.passes * sum(map(_passes, paths))
        return (
            group.steps + len(paths) <= _MOST_STEPS
            and group.cost + operation.cost * len(paths) <= MOST_COST
            and sum(map(self.textures, inputs)) <= self.most_textures
            and (passes <= _MOST_PASSES and group.passes + passes <= 8 * _MOST_PASSES)
        )

    def textures(self, slot: int) -> int:
        """How many of a driver's texture units it would take: one for each 32 bits of an element."""
        operation = self.steps[slot].operation
        return 0 if type(operation) is Number else max(operation.form.element.bits // 32, 1)

    def group_for(self, slot: int, uses: Sequence[Use]) -> Group:
        """One that runs before all that read the step, or is the first of them and reads it in place."""
        operation, faults = self.steps[slot].operation, self.faults[slot]
        shape = operation.form.shape[: -operation.own_axes or None]
        level = max([use.group.level for use in uses], default=-1)
        first = [use for use in uses if use.group.level == level]
        candidates = [first[0].group] if len(first) == 1 and not first[0].path else []
        for group in candidates + [group for group in self.groups if group.level == level + 1]:
            is_alike = group.shape == shape and group.faults == faults and len(group.outputs) < _MOST_OUTPUTS
            if self.fuses and is_alike and self.has_room(group, slot, uses):
                return group
        self.groups.append(Group(shape, level + 1, faults))
        return self.groups[-1]


def _stays(path: Sequence[Reach]) -> bool:
    """Whether it ends where it starts, as it does for `a` in `a[1:] = a[1:] + b`."""
    return not path or (len(path) == 2 and getattr(path[1].key, "placement", None) == path[0].key)


def _passes(path: Sequence[Reach]) -> int:
    return prod(reach.passes or 1 for reach in path)
