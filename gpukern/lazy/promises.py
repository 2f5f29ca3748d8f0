"""`combine` on the graph: a call becomes a node, and its result a texture on a promise of that node.

The graph fuses and launches the calls, as it does for arrays. What is decided here is when: a texture holds
its storage for no longer than it would outside `combine`, so only a chain that can be one program waits.

Whatever reads a promise, or ends its last reference, reaches it through the two methods that it overrides;
no lower layer knows more of it than that. All of this runs through `Engine.perform`.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import Any
from weakref import ref

from ..backends.base import Scalars
from ..calls import launch, writing
from ..calls.operands import HostArray, Operand
from ..calls.plans import Plan
from ..core import debug
from ..core.sites import Site
from ..runtime.engine import Engine
from ..runtime.handle import Handle, new_handle, refer
from ..storage.storage import Footprint, Storage
from .graph import graph_of
from .grouping import MOST_COST
from .kernel_calls import Body, Call, body_of
from .moves import filled
from .nodes import Node, number
from .recording import CompileBudget
from .steps import in_order, outline, steps_of
from .storing import fill, storage_of

# Limits on one chain, which keep the memory that it holds up bounded.
_MOST_CALLS = 64
_MOST_SOURCES = 6
_MOST_SCHEDULES = 64  # remembered for one last call

_NOTHING: frozenset[Any] = frozenset()


class Promise(Storage):
    """The storage of a result that has not been drawn.

    `calls`, `cost`, `loops`, `fault` and `sources` are those of the whole chain that it ends. The sources
    are storages, and the plans of the calls that uploaded a host array.
    """

    __slots__ = (
        "body",
        "calls",
        "cost",
        "engine",
        "fault",
        "loops",
        "node",
        "readers",
        "recording",
        "sources",
    )
    node: Any  # None once it has been drawn or abandoned
    readers: int  # the calls that have it in their chains
    sources: frozenset[Any]

    def __init__(self, recording: Recording, engine: Engine, body: Body, footprint: Footprint) -> None:
        self.buffer = self.verdict = self.writer = None  # `Storage.__init__`, without the cost of a call
        self.footprint = footprint
        self.references = set()
        self.recording = recording
        self.engine = engine
        self.body = body
        self.readers = 0
        self.calls = 1
        self.cost = body.cost
        self.loops = body.loops
        self.fault = body.fault
        self.sources = _NOTHING

    def absorb(self, other: Promise) -> bool:
        sources, plan = self.sources | other.sources if self.sources else other.sources, self.body.plan
        if (
            self.calls + other.calls > _MOST_CALLS
            or self.cost + other.cost > MOST_COST
            or len(sources) > _MOST_SOURCES
            or (self.loops and other.loops)
            or plan in other.sources  # a loop that uploads on each pass would hold every copy
            or plan.shape != other.body.plan.shape
            or other.recording is not self.recording
        ):
            return False
        self.calls += other.calls
        self.cost += other.cost
        if other.fault is not None:
            self.fault = other.fault
            self.loops |= other.loops
        self.sources = sources
        return True

    def compute(self) -> None:
        node, recording = self.node, self.recording
        if node.reference is None:
            recording.store(self, [node])
        storage = node.reference.storage
        # In this order, a reference that Ctrl-C catches on its way is still the promise's.
        for reference in list(self.references):
            if reference.storage is self:
                storage.references.add(reference)
                reference.storage = storage
        self.references.clear()
        recording.pending.pop(self, None)
        recording.read.pop(self, None)
        self.node = None

    def abandon(self) -> None:
        """Nothing can read it any more. If it might fault it is still drawn, for `finish()`."""
        recording = self.recording
        if self.fault and not self.readers and recording.open and self in recording.pending:
            recording.unread.append(self)
            return
        recording.pending.pop(self, None)
        if self.readers < 2 or not recording.open:
            recording.read.pop(self, None)
            self.node = None


class Recording:
    """The calls of one run of a combined function that have not been drawn yet."""

    def __init__(self, budget: CompileBudget) -> None:
        self.budget = budget
        self.open = True
        self.debug = False
        self.pending: dict[Promise, None] = {}
        self.read: dict[Promise, None] = {}  # those in a chain that something else needs too, oldest first
        self.unread: list[Promise] = []
        self._nodes: dict[Storage, ref[Node]] = {}  # so that a chain reads a texture once

    def record(
        self,
        engine: Engine,
        plan: Plan,
        scalars: Scalars,
        operands: Sequence[Operand],
        site: Site,
        debug: bool,
    ) -> list[Handle]:
        """Handles on the call's results. It is drawn at once if it is empty, or cannot be put off."""
        if plan.written:
            return writing.to_new_handles(engine, plan, scalars, operands, site)
        backend = engine.backend
        rerunnable = plan.routine is not None and plan.routine.rerunnable
        if backend.runs_function or not rerunnable or not backend.optimisations.fusion:
            return launch.to_new_handles(engine, plan, scalars, operands, site)
        if self.unread:
            self._draw_unread(engine)
        if debug:
            self.debug = True
        body = plan.notes.get(Body) or body_of(plan)
        if len(plan.outputs) > 1:
            return self._record_several(engine, body, scalars, operands, site)
        promise = Promise(self, engine, body, plan.outputs[0])
        promise.node = node = Node(body.first, tuple(self._operands(promise, operands)))
        node.scalars = scalars
        handle = new_handle(engine, promise, site)
        self.pending[promise] = None
        return [handle]

    def _record_several(
        self, engine: Engine, body: Body, scalars: Scalars, operands: Sequence[Operand], site: Site
    ) -> list[Handle]:
        """It is drawn at once, with its chain, since later its outputs might be drawn apart."""
        if not any(map(_is_promised, operands)):
            return launch.to_new_handles(engine, body.plan, scalars, operands, site)
        call = Promise(self, engine, body, body.plan.outputs[0])
        nodes = body.record(self._operands(call, operands), scalars, None)
        self.store(call, nodes.copy())
        return [new_handle(engine, storage_of(engine, node), site) for node in nodes]

    def _operands(self, promise: Promise, operands: Sequence[Operand]) -> list[Node]:
        """A node for each. The call continues the chains that it can, and the others are drawn."""
        engine, body, plan = promise.engine, promise.body, promise.body.plan
        nodes: list[Node] = []
        absorbed: list[Promise] = []
        for operand in operands:
            array = len(nodes)
            if type(operand) is Handle:
                reference = operand.reference
                source = reference.storage
                if source is None or reference.end_reason or operand.engine is not engine:
                    source = launch.storage_of(engine, operand, plan.program.arrays[array].name)
                if type(source) is Promise:
                    nodes.append(node := source.node)
                    if body.in_place[array] and source in absorbed:
                        continue
                    if body.in_place[array] and promise.absorb(source):
                        absorbed.append(source)
                        continue
                    source.compute()
                    promise.sources |= {node.reference.storage}
                    continue
                promise.sources |= {source}
            elif footprint := plan.inputs[array]:
                assert isinstance(operand, HostArray)
                engine.pool.collect()  # what the draws above have finished with
                source = launch.upload(engine, operand, footprint, plan.program.name)
                promise.sources |= {source, plan}
            else:  # only its shape is used
                nodes.append(filled(operand.form.shape, number(0, operand.form.element)))
                continue
            node = known() if (known := self._nodes.get(source)) else None
            if node is None:
                node = Node(body.sources[array])
                node.reference = refer(node, engine, source, None)
                if len(self._nodes) >= _MOST_CALLS:
                    self._nodes.clear()
                self._nodes[source] = ref(node)
            nodes.append(node)
        for earlier in absorbed:
            if earlier.node is not None:
                earlier.readers += 1
                self.read[earlier] = None
        return nodes

    def store(self, last: Promise, nodes: list[Any]) -> None:
        """Draw the outputs of a chain's last call, after those of its calls that something else needs."""
        engine = last.engine
        if last.calls > 1 and self.read:
            for earlier in list(takewhile(lambda each: each is not last, self.read)):
                if earlier.engine is engine and earlier.node is not None:
                    earlier.compute()
        if engine.pool.dropped:
            engine.pool.collect()
        if last.calls == 1 or not _is_chain(nodes[0]):
            return _launch(engine, nodes)
        count, schedules = len(nodes), nodes[0].operation.body.schedules
        items = outline(nodes)
        if (schedule := schedules.get(items)) is None:
            steps = steps_of(items)
            if self.budget.compiles <= 0:
                for slot in in_order(steps, steps[0].operands):
                    if type(steps[slot].operation) is Call:
                        _launch(engine, [nodes[slot]])
                        engine.pool.collect()
                    nodes[slot] = None
                return _launch(engine, nodes[:count])
            if len(schedules) >= _MOST_SCHEDULES:
                del schedules[next(iter(schedules))]
            programs = engine.backend.programs
            before = programs.compiles
            schedule = schedules[items] = graph_of(engine).schedule(engine, steps, range(count), count)
            self.budget.compiles -= programs.compiles - before
            if self.debug and programs.compiles > before:
                _log(schedule)
        return schedule.run(engine, nodes, None)  # type: ignore[no-any-return]

    def _draw_unread(self, engine: Engine) -> None:
        for promise in [promise for promise in self.unread if promise.engine is engine]:
            self.unread.remove(promise)
            self._draw_if_pending(promise)

    def draw_all(self) -> None:
        """Latest first, so that each may still absorb those before it."""
        while self.pending:
            promise = next(reversed(self.pending))
            if promise.engine.ended is None:
                promise.engine.perform(self._draw_if_pending, promise)
                continue
            # Its GPU was reset or destroyed meanwhile. As for any texture, that only matters if it is used.
            self.pending.pop(promise, None)
            for reference in list(promise.references):
                reference.storage = None

    def _draw_if_pending(self, promise: Promise) -> None:
        if promise in self.pending:
            promise.compute()

    def close(self) -> None:
        """What is still pending, after an exception, is drawn if and when it is read."""
        self.open = False
        for promise in (*self.unread, *[each for each in list(self.read) if not each.references]):
            if promise.engine.ended is None:
                promise.engine.perform(promise.abandon)
        self.unread.clear()


def _is_chain(node: Node) -> bool:
    for operand in node.operands:  # noqa: SIM110 (`any` takes three times as long)
        if operand.reference is None and type(operand.operation) is Call:
            return True
    return False


def _is_promised(operand: Operand) -> bool:
    return type(operand) is Handle and type(operand.reference.storage) is Promise


def _launch(engine: Engine, outputs: Sequence[Node]) -> None:
    """A call whose operands are stored needs no schedule."""
    call, operands = outputs[0].operation, outputs[0].operands
    assert type(call) is Call
    plan = call.body.plan
    inputs: list[Any] = [each.reference and each.reference.storage for each in operands[: len(plan.forms)]]
    storages = list(map(engine.pool.acquire, plan.outputs))
    launch.draw(engine, plan, outputs[0].scalars, inputs, storages)
    for node in reversed(outputs):
        fill(engine, node, storages.pop(), None)


def _log(schedule: Any) -> None:
    for stage in schedule.stages:
        calls = sum(type(schedule.steps[slot].operation) is Call for slot in stage.group.paths)
        if stage.own is None:
            debug.log(f"compile: {calls} calls of {stage.plan.program.name}, fused, over {stage.plan.shape}")
