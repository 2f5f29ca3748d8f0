"""While a recording is open, a call is put off until something needs its result, in case the next absorbs it.

Its outputs are then only promises. Whatever reads one, or ends its last reference, reaches the recorded
call through the two methods that `Promise` overrides; no lower layer knows more of it than that.
All of this runs through `Engine.perform`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from ..backends.base import Scalars
from ..calls import launch, writing
from ..calls.operands import HostArray, Operand
from ..calls.plans import Plan
from ..core import debug, profiling
from ..core.sites import Site
from ..runtime.engine import Engine
from ..runtime.handle import Handle, new_handle, refer
from ..storage.storage import Reference, Storage
from .fusion import Fusible, Pattern, plan_together

# Limits on one fused shader, which keep its size and the memory that it holds up bounded.
_MOST_CALLS = 64
_MOST_STATEMENTS = 400
_MOST_SOURCES = 6
_MOST_PATTERNS = 64  # remembered for one last call

_NOTHING: frozenset[Any] = frozenset()


@dataclass
class CompileBudget:
    """The fused programs that one combined function may still compile.

    Calls in an order that never repeats would otherwise spend far more on compiling than they save.
    """

    compiles: int = 32


class Promise(Storage):
    """The storage of a result that has not been drawn."""

    __slots__ = ("call",)
    call: RecordedCall

    def compute(self) -> None:
        self.call.draw()

    def abandon(self) -> None:
        self.call.abandon()


class RecordedCall:
    """A call that has not been drawn, with references to what it reads.

    `calls`, `size`, `loops` and `sources` are totals over it and the calls that it may absorb. The sources
    are storages, and the plans of the calls that uploaded a host array.
    """

    __slots__ = (
        *("__weakref__", "calls", "debug", "engine", "fusible", "inputs", "loops", "promises", "recording"),
        *("scalars", "size", "sources"),
    )

    def __init__(
        self, recording: Recording, engine: Engine, fusible: Fusible, scalars: Scalars, debug: bool
    ) -> None:
        self.recording, self.engine, self.fusible, self.scalars = recording, engine, fusible, scalars
        self.debug = debug
        self.calls, self.size, self.loops, self.sources = 1, fusible.size, fusible.loops, _NOTHING
        self.inputs: list[Reference | None] = []
        self.promises: list[Storage] = []

    def absorb(self, other: RecordedCall) -> bool:
        sources = self.sources | other.sources if self.sources else other.sources
        if (
            self.calls + other.calls > _MOST_CALLS
            or self.size + other.size > _MOST_STATEMENTS
            or len(sources) > _MOST_SOURCES
            or (self.loops and other.loops)
            or self.fusible.plan in other.sources  # a loop that uploads on each pass would hold every copy
            or self.fusible.plan.shape != other.fusible.plan.shape
        ):
            return False
        self.calls += other.calls
        self.size += other.size
        self.loops |= other.loops
        self.sources = sources
        return True

    def draw(self) -> None:
        """Make its promises good, in one draw with the earlier calls that nothing else can still read."""
        pattern: list[tuple[Fusible, tuple[int, ...]]] = []
        sources: dict[object, int] = {}
        calls: list[RecordedCall] = []
        self._gather(pattern, sources, calls)
        plan = self._fused_plan(tuple(pattern), sources) if len(calls) > 1 else None
        if plan is None:
            for call in calls:
                call._run(
                    call.fusible.plan,
                    call.scalars,
                    [reference.storage if reference else None for reference in call.inputs],
                )
                call._finish()
            return
        scalars = tuple([scalar for call in calls for scalar in call.scalars])
        self._run(plan, scalars, [source if isinstance(source, Storage) else None for source in sources])
        # As `_finish` for each, but no promise among them needs telling that it is no longer wanted.
        # The last goes first, so that after Ctrl-C every call that is still pending has its inputs.
        for call in reversed(calls):
            call.recording.pending.pop(call, None)
            for reference in call.inputs:
                if reference is not None and (storage := reference.storage) is not None:
                    if type(storage) is not Promise:
                        self.engine.pool.release(reference)
                    else:
                        storage.references.clear()
            call.inputs = call.promises = ()  # type: ignore[assignment]

    def _gather(
        self,
        pattern: list[tuple[Fusible, tuple[int, ...]]],
        sources: dict[object, int],
        calls: list[RecordedCall],
    ) -> None:
        links: list[int] = []
        absorbed: dict[Storage, int] = {}
        inputs = self.inputs
        for reference in inputs:
            storage = reference.storage if reference else None
            if type(storage) is Promise:
                if storage not in absorbed and (
                    len(storage.references) == 1 or storage.references.issubset(inputs)
                ):
                    storage.call._gather(pattern, sources, calls)
                    absorbed[storage] = ~(len(calls) - 1)
                if storage in absorbed:
                    links.append(absorbed[storage])
                    continue
                storage.call.draw()
                storage = reference.storage if reference else None
            links.append(sources.setdefault(storage or object(), len(sources)))
        pattern.append((self.fusible, tuple(links)))
        calls.append(self)

    def _fused_plan(self, pattern: Pattern, sources: Iterable[object]) -> Plan | None:
        fused, budget, backend = self.fusible.fused, self.recording.budget, self.engine.backend
        plan = fused.get(pattern)
        if plan is None and budget.compiles > 0 and sum(map(_textures, sources)) <= 2 * _MOST_SOURCES:
            if len(fused) >= _MOST_PATTERNS:
                del fused[next(iter(fused))]
            before, start = backend.programs.compiles, perf_counter()
            plan = fused[pattern] = plan_together(backend, pattern)
            profiling.charge(plan.program.name, compile=perf_counter() - start)
            budget.compiles -= backend.programs.compiles - before
            if self.debug and backend.programs.compiles > before:
                debug.log(f"compile: {len(pattern)} calls of {plan.program.name}, fused, over {plan.shape}")
        return plan

    def _run(self, plan: Plan, scalars: Scalars, inputs: Sequence[Storage | None]) -> None:
        outputs = [self.engine.pool.acquire(footprint) for footprint in plan.outputs]
        launch.draw(self.engine, plan, scalars, inputs, outputs)
        for promise, storage in zip(self.promises, outputs, strict=True):
            # In this order, a reference that Ctrl-C catches on its way is still the promise's.
            for reference in list(promise.references):
                if reference.storage is promise:
                    storage.references.add(reference)
                    reference.storage = storage
            promise.references.clear()
            if not storage.references:
                self.engine.pool.give_back(storage)

    def _finish(self) -> None:
        if self.recording.pending.pop(self, False) is None:
            for reference in self.inputs:
                if reference is not None:
                    self.engine.pool.release(reference)
            self.inputs, self.promises = [], []

    def references(self) -> list[Reference]:
        return [reference for promise in self.promises for reference in list(promise.references)]

    def abandon(self) -> None:
        """Nothing can read its result any more. If it might fault it is still drawn, for `finish()`."""
        recording = self.recording
        if self in recording.pending and self.fusible.can_fault and recording.open:
            recording.unread.append(self)
        else:
            self._finish()


def _textures(source: object) -> int:
    """How many of a driver's texture units an input takes: one for each 32 bits of an element."""
    return max(source.footprint.form.element.bits // 32, 1) if isinstance(source, Storage) else 1


class Recording:
    """The calls of one run of a combined function that have not been drawn yet."""

    def __init__(self, budget: CompileBudget) -> None:
        self.budget = budget
        self.open = True
        self.pending: dict[RecordedCall, None] = {}
        self.unread: list[RecordedCall] = []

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
        fusible = plan.notes.get(Fusible) or plan.notes.setdefault(Fusible, Fusible(plan))
        call = RecordedCall(self, engine, fusible, scalars, debug)
        inputs = call.inputs
        for operand in operands:
            number = len(inputs)
            if type(operand) is Handle:
                reference = operand.reference
                source = reference.storage
                if source is None or reference.end_reason or operand.engine is not engine:
                    source = launch.storage_of(engine, operand, plan.program.arrays[number].name)
                if type(source) is not Promise or not (fusible.in_place[number] and call.absorb(source.call)):
                    source = operand.computed()
                    call.sources |= {source}
            elif footprint := plan.inputs[number]:
                assert isinstance(operand, HostArray)
                source = launch.upload(engine, operand, footprint, plan.program.name)
                call.sources |= {source, plan}
            else:
                source = None
            inputs.append(refer(call, engine, source, None) if source else None)
        handles = []
        for footprint in plan.outputs:
            call.promises.append(promise := Promise(None, footprint))
            promise.call = call
            handles.append(new_handle(engine, promise, site))
        self.pending[call] = None
        if len(handles) > 1:
            call.draw()
        return handles

    def _draw_unread(self, engine: Engine) -> None:
        for call in [call for call in self.unread if call.engine is engine]:
            self.unread.remove(call)
            if call in self.pending:
                call.draw()

    def draw_all(self) -> None:
        """Latest first, so that each may still absorb those before it."""
        while self.pending:
            call = next(reversed(self.pending))
            if call.engine.ended is None:
                call.engine.perform(self._draw_if_pending, call)
                continue
            # Its GPU was reset or destroyed meanwhile. As for any texture, that only matters if it is used.
            self.pending.pop(call, None)
            for reference in call.references():
                reference.storage = None

    def _draw_if_pending(self, call: RecordedCall) -> None:
        if call in self.pending:
            call.draw()

    def close(self) -> None:
        """What is still pending, after an exception, is drawn if and when it is read."""
        self.open = False
        for call in self.unread:
            if call.engine.ended is None:
                call.engine.perform(call.abandon)
        self.unread.clear()


open_recording: ContextVar[Recording | None] = ContextVar("gpukern recording", default=None)


def draw_recorded() -> None:
    """Draw the calls that the running combined function, if any, has made so far."""
    if (recording := open_recording.get()) is not None and recording.open:
        recording.draw_all()


def promised_references(engine: Engine) -> list[Reference]:
    """Those of the running combined function's live handles that the pool does not know of yet."""
    recording = open_recording.get()
    calls = [] if recording is None else list(recording.pending)
    return [ref for call in calls if call.engine is engine for ref in call.references() if ref.is_users]
