"""A schedule stores some pending nodes. It is made once for an outline, and serves each pass of a loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from time import perf_counter
from typing import Any

from gpukern_transpiler import ir

from ..backends.base import Backend
from ..calls import launch
from ..calls.plans import Plan, Planner
from ..core import profiling
from ..core.sites import Site
from ..runtime.engine import Engine
from ..storage.storage import Footprint, Storage
from .alike import Alike
from .grouping import Group, group_steps
from .lowering import Lowered, lower
from .moves import turning
from .nodes import Node, Number, Operation, Source
from .overwriting import filling, overwritable, storage_for, unshared
from .patches import Patch, apply_patch
from .steps import Step, in_order
from .storing import fill
from .thrift import thrifty

_MOST_TEXTURES = 12  # of the 16 that every driver has
_MOST_STREAMS = 24  # as the same, for machine code


@dataclass(frozen=True, slots=True)
class Stage:
    """One launch."""

    group: Group
    patch: Patch | None
    plan: Plan | None  # None for a patch, or if its results are empty
    lowered: Lowered | None
    outputs: list[tuple[int, Footprint]]
    passing: list[int]  # the slots that it computes and does not store
    finished: list[int]  # those that no later stage needs
    overwritable: list[int]  # those of them whose storage its outputs may take
    own: Any  # the launch, if its operation has one ready


class Compiled:
    def __init__(
        self,
        backend: Backend,
        recorded: Sequence[Step],
        wanted: Sequence[int],
        planner_of: Callable[[ir.Program], Planner],
    ) -> None:
        self.steps = steps = _expanded(recorded, wanted)
        most = _MOST_STREAMS if backend.in_host_memory else _MOST_TEXTURES
        grouping = partial(group_steps, most_textures=most, fuses=backend.optimisations.fusion)
        groups, self.reasons = thrifty(steps, wanted, grouping, backend.pool.memory_limit)
        last_user = {
            slot: group for group in groups for own in group.paths for slot in (own, *steps[own].operands)
        }
        self.stages: list[Stage] = []
        self._recorded, self._alike = len(recorded), Alike()
        for group in groups:
            finished = [slot for slot, user in last_user.items() if user is group]
            self._add_stage(backend, group, finished, planner_of)
        self.added = steps[len(recorded) :]
        self.programs = len(self._alike)

    def _add_stage(
        self, backend: Backend, group: Group, finished: list[int], planner_of: Callable[[ir.Program], Planner]
    ) -> None:
        steps = self.steps

        @cache
        def turned(base: int, axis: int) -> int:
            steps.append(Step(turning(steps[base].operation.form, axis), (base,)))
            slot = len(steps) - 1
            self.reasons[slot] = "its transpose is quicker to read over and over"
            copy = Group(steps[slot].operation.form.shape, 0, frozenset(), [slot], {slot: {()}})
            self._add_stage(backend, copy, [], planner_of)
            finished.append(slot)
            return slot

        plan = lowered = None
        spare: list[int] = []
        first = steps[group.outputs[0]].operation
        patch = first if isinstance(first, Patch) else None
        own = first.alone(steps, group.outputs, group.paths)
        outputs = [(slot, backend.footprint(steps[slot].operation.form)) for slot in group.outputs]
        if own is not None:
            plan = own.plan
        elif patch is None and all(group.shape):
            lowered, plans = self._alike.lowered(
                steps, group, lambda: lower(steps, group, backend.in_host_memory, turned)
            )
            if backend.works_in_place and backend.compiles:  # only machine code can hand its storage over
                spare = overwritable(lowered, [footprint.form for _, footprint in outputs], finished)
            if (plan := plans.get(bool(spare))) is None:
                program = replace(lowered.program, overwrites=bool(spare))
                start, forms = perf_counter(), [form for _, form in lowered.inputs]
                plans[bool(spare)] = plan = planner_of(program).plan(
                    group.shape or (1,), forms, lowered.bounds
                )
                profiling.charge(plan.program.name, compile=perf_counter() - start)
        passing = [slot for slot in group.paths if steps[slot].operation.cost or slot < self._recorded]
        passing = [s for s in passing if s not in self.reasons and type(steps[s].operation) is not Number]
        self.stages.append(Stage(group, patch, plan, lowered, outputs, passing, finished, spare, own))

    def run(self, engine: Engine, nodes: list[Any], site: Site) -> None:
        """It clears `nodes` as it goes, so that storage is used again as soon as nothing needs it."""
        pool = engine.pool
        for step in self.added:
            nodes.append(Node(step.operation))
        for stage in self.stages:
            if stage.patch is not None:
                apply_patch(engine, stage.patch, nodes, stage.outputs[0][0], stage.finished, site)
                continue
            plan, lowered = stage.plan, stage.lowered
            if stage.overwritable:
                outputs = _in_place(engine, stage, nodes, site)
            else:
                outputs = [pool.acquire(footprint) for _, footprint in stage.outputs]
            if stage.own is not None:
                stage.own(engine, nodes, outputs)
            elif plan is not None and lowered is not None:
                scalars = lowered.scalars.copy()
                for scalar, slot, part in lowered.numbers:
                    value = nodes[slot].value
                    scalars[scalar] = value if part is None else value.imag if part else value.real
                for place, slot in lowered.calls:
                    scalars[place] = nodes[slot].scalars
                inputs = [nodes[slot].reference.storage for slot, _ in lowered.inputs]
                launch.draw(engine, plan, tuple(scalars), inputs, outputs)
                if profiling.active and not _is_counted(self.steps, stage):
                    profiling.charge(plan.program.name, calls=1)
            for slot, _ in stage.outputs:
                storage = outputs.pop(0)
                if nodes[slot].reference is None:
                    fill(engine, nodes[slot], storage, site)
            for slot in stage.passing:
                nodes[slot].seen = True
            for slot in stage.finished:
                nodes[slot] = None
            pool.collect()


def _in_place(engine: Engine, stage: Stage, nodes: list[Any], site: Site) -> list[Storage]:
    """Storage for a stage's outputs, which may be its operands'. Its launch will hand that to their nodes."""
    assert stage.plan is not None and stage.plan.routine is not None
    slots = stage.group.outputs
    spare = unshared(nodes, stage.overwritable, slots, stage.finished)
    outputs = [storage_for(engine, footprint, spare) for _, footprint in stage.outputs]
    stage.plan.routine.afterwards = filling(engine, [nodes[slot] for slot in slots], outputs, site)
    return outputs


def _is_counted(steps: Sequence[Step], stage: Stage) -> bool:
    """Whether it has only kernels, whose calls a profile has counted as they were made."""
    operations = [steps[slot].operation for slot in stage.group.paths]
    return {operation.is_kernel for operation in operations if operation.cost} == {True}


def _expanded(recorded: Sequence[Step], wanted: Sequence[int]) -> list[Step]:
    """The steps with each reduction as its folds. The last takes its slot, and the others get new ones."""
    steps = list(recorded)

    def emit(operation: Operation, *operands: int) -> int:
        steps.append(Step(operation, operands))
        return len(steps) - 1

    for slot in in_order(recorded, wanted):
        step = recorded[slot]
        if type(step.operation) is not Source:
            step.operation.expand(emit, step.operands)
            steps[slot] = steps.pop()._replace(seen=step.seen, time=step.time)
    return steps
