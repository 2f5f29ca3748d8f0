"""Calls of kernels that are given arrays: recorded where fusing them may pay, and otherwise made at once."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends.base import Scalars
from ..calls import launch, writing
from ..calls.held import Held
from ..calls.operands import HostArray, Operand
from ..calls.plans import Plan
from ..calls.targets import Target, assignments
from ..core.form import Array, Form
from ..core.sites import Site, caller
from ..errors import GpuKernError
from ..runtime.engine import Engine
from ..runtime.handle import Handle
from ..storage.storage import Storage
from . import transfers
from .graph import LARGEST_INTERPRETED, Cell, compute, graph_of
from .kernel_calls import body_of, name_the_caller
from .nodes import Node, Source
from .storing import fill, storage_of

_HEAVIEST = 1000  # a heavier kernel would gain little from fusion, and take long to compile again
_LARGEST_COPIED = 2**16  # bytes of a NumPy array that a call made at once could read where it lies


class HeldNode(Held):
    """If it is to be written, it has no node until then, so that it does not hold on to the old values."""

    __slots__ = ("node",)
    node: Node

    def present(self) -> Node:
        raise NotImplementedError

    def cell(self) -> Cell | None:
        """The one whose node this has, if there is one."""
        raise NotImplementedError

    def assign(self, node: Node) -> None:
        raise NotImplementedError

    def end(self, reason: str) -> None:
        raise NotImplementedError

    def handle(self) -> Handle:
        return transfers.handles_of(self.engine, self.node)[0]

    def run_recorded(self) -> None:
        self.engine.perform(self.engine.backend.batch, graph_of(self.engine).run, self.engine, (), caller())

    def lend(self, engine: Engine, plan: Plan, operands: Sequence[Operand]) -> tuple[Operand, ...]:
        _require_engine(engine, plan, operands)
        compute(engine, *[each.node for each in operands if isinstance(each, HeldNode)])
        return tuple([_lent(engine, each.node) if isinstance(each, HeldNode) else each for each in operands])

    def to_handles(
        self, engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand], site: Site
    ) -> list[Handle]:
        _require_engine(engine, plan, operands)
        targets = {n: each for n in plan.written if isinstance(each := operands[n], HeldNode)}
        at_risk: list[HeldNode] = []
        with engine.lock:
            try:
                for target in targets.values():
                    target.node = target.present()
                compute(engine, *[each.node for each in operands if isinstance(each, HeldNode)])
                work = _write, engine, plan, scalars, operands, targets, at_risk, site
                results: list[Handle] = engine.perform(engine.backend.batch, *work)
                for target in targets.values():
                    target.assign(target.node)
            except BaseException as error:
                if not isinstance(error, GpuKernError):  # a refusal comes before anything is written
                    for target in at_risk:
                        target.end(f"was being written by kernel {plan.program.name}, which was interrupted")
                raise
        for target in targets.values():
            del target.node
        return results

    def node_of(self, handle: Handle) -> Node:
        node: Node = self.engine.perform(_node_on, self.engine, handle.storage(), caller(), handle.form)
        return node

    def to_nodes(
        self, engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand], site: Site
    ) -> list[Node]:
        if plan.written:
            return list(map(self.node_of, self.to_handles(engine, plan, scalars, operands, site)))
        if _is_recorded(engine, plan, operands):
            return body_of(plan).record(_nodes_of(engine, plan, operands), scalars, site)
        lent = self.lend(engine, plan, operands)
        nodes: list[Node] = engine.perform(_draw, engine, plan, scalars, lent, site)
        return nodes


def _require_engine(engine: Engine, plan: Plan, operands: Sequence[Operand]) -> None:
    for operand, array in zip(operands, plan.program.arrays, strict=True):
        if isinstance(operand, Held):
            operand.require_engine(engine, array.name)


def _is_recorded(engine: Engine, plan: Plan, operands: Sequence[Operand]) -> bool:
    backend = engine.backend
    if (suits := plan.notes.get(_is_recorded)) is None:
        forms = [*plan.forms, *[output.form for output in plan.outputs]]
        is_small = all(form.size <= LARGEST_INTERPRETED for form in forms)
        suits = plan.notes[_is_recorded] = (
            backend.compiles
            and backend.optimisations.fusion
            and not (backend.in_host_memory and backend.optimisations.interpret and is_small)
            and all(form.size for form in forms)
            and plan.routine is not None
            and plan.routine.rerunnable
            and not (body := body_of(plan)).loops
            and body.cost <= _HEAVIEST
        )
    if suits and backend.works_in_place:
        return not any(
            isinstance(each, HostArray) and each.form.nbytes > _LARGEST_COPIED for each in operands
        )
    return bool(suits)


def _nodes_of(engine: Engine, plan: Plan, operands: Sequence[Operand]) -> list[Node]:
    if engine.ended is not None:
        raise engine.ended[0](engine.ended[1])
    nodes = []
    for operand, array in zip(operands, plan.program.arrays, strict=True):
        if isinstance(operand, HeldNode):
            operand.require_engine(engine, array.name)
            nodes.append(operand.node)
        elif isinstance(operand, HostArray):
            nodes.append(transfers.upload(engine, operand.values))
        else:
            assert isinstance(operand, Handle)
            launch.storage_of(engine, operand, array.name)
            nodes.append(transfers.node_of(operand))
    return nodes


def _lent(engine: Engine, node: Node) -> Handle:
    """A handle that uses a stored node's reference, and so must be neither ended nor kept."""
    assert node.reference is not None
    handle = Handle()
    handle.engine, handle.form, handle.reference = engine, node.form, node.reference
    return handle


def _node_on(engine: Engine, storage: Storage, site: Site, form: Form | None = None) -> Node:
    """Its form keeps the names of a result's fields, for the next kernel."""
    node = Node(Source(form or storage.footprint.form))
    fill(engine, node, storage, site)
    return node


def _draw(
    engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand], site: Site
) -> list[Node]:
    inputs = launch.inputs_for(engine, plan, operands)
    outputs = [engine.pool.acquire(footprint) for footprint in plan.outputs]
    launch.draw(engine, plan, scalars, inputs, outputs)
    name_the_caller(plan, outputs[0], site)
    return [_node_on(engine, storage, site) for storage in outputs]


def _write(
    engine: Engine,
    plan: Plan,
    scalars: Scalars,
    operands: Sequence[Operand],
    targets: dict[int, HeldNode],
    at_risk: list[HeldNode],
    site: Site,
) -> list[Handle]:
    """Give each target a node of its new values. Those `at_risk` may have only some of the call's writes."""
    for target in targets.values():
        # With a new node for the array, the old one lasts only if something else still needs its values.
        cell = target.cell()
        target.node = _node_on(engine, storage_of(engine, target.node), site, target.form)
        if cell is not None:
            cell.node = target.node
    engine.pool.collect()
    given = list(map(_for_writing, operands))
    on_host = [n for n in plan.written if n not in targets]
    unshared = [n for n, each in targets.items() if len(storage_of(engine, each.node).references) == 1]
    if on_host:  # the call then waits for its verdict, and a fault changes nothing
        unshared = []
    if len(plan.written) > 1:
        at_risk += targets.values()
    elif engine.backend.in_host_memory and not (plan.routine and plan.routine.all_or_nothing):
        at_risk += [targets[n] for n in unshared if targets[n].cell()]
    changed, results = writing.write_handles(engine, plan, scalars, given, site, unshared)
    storages = {n: handle.storage() for n, handle in zip(plan.written, changed, strict=True)}
    name_the_caller(plan, changed[0].storage(), site)
    if on_host:
        _copy_back(engine, [operands[n] for n in on_host], [storages[n] for n in on_host])
    for n, target in targets.items():
        if n not in unshared:
            target.node = _node_on(engine, storages[n], site, target.form)
    return results


def _for_writing(operand: Operand) -> Operand:
    if isinstance(operand, HeldNode):
        return _lent(operand.engine, operand.node)
    if type(operand) is Target:
        element = operand.form.element
        return HostArray(np.asarray(operand.values, element.dtype, order="C"), element)
    return operand


def _copy_back(engine: Engine, arrays: Sequence[Any], storages: Sequence[Storage]) -> None:
    values: list[Array] = [engine.backend.view(each.buffer, each.footprint) for each in storages]
    engine.raise_fault(storages[0])
    deque(assignments([array.values for array in arrays], values), 0)
