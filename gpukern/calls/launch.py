"""Runs a plan: sends host arrays, draws, and hands out the results.

These functions are run through `Engine.perform`, which takes back whatever they had acquired if they raise.
A warm call has a few microseconds in all, so their loops avoid `zip`, `enumerate` and comprehensions.
"""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter
from typing import Any

from ..backends.base import Routine, Scalars
from ..core import profiling
from ..core.form import Array
from ..core.sites import Site
from ..core.verdicts import MOST_PENDING, Verdict
from ..errors import ArgumentError
from ..runtime.engine import Engine
from ..runtime.handle import Handle, new_handle
from ..storage.storage import Footprint, Storage
from .operands import HostArray, Operand
from .plans import Plan
from .previous import CloneEvent, PreviousResult, make_stale, no_previous_results


class InPlace(Storage):
    """A NumPy array that a routine reads or writes where it lies.

    The pool still lends storage for it, so that counts and limits are as on a device.
    """

    __slots__ = ("lent",)

    def __init__(self, values: Array, lent: Storage) -> None:
        self.buffer, self.footprint, self.lent = values, lent.footprint, lent
        self.references, self.verdict = lent.references, None


def _lend(engine: Engine, array: HostArray, footprint: Footprint, kernel: str) -> Storage:
    """Storage for an argument of a call that runs at once."""
    if not engine.backend.works_in_place:
        return upload(engine, array, footprint, kernel)
    lent = engine.pool.acquire(footprint)
    start, values = perf_counter(), array.values  # only now that there is room, since this may convert them
    if not values.flags.aligned:
        values = values.copy()
    if profiling.active:
        profiling.charge(kernel, upload=perf_counter() - start, bytes_uploaded=values.nbytes)
    return InPlace(values, lent)


def upload(
    engine: Engine, array: HostArray, footprint: Footprint, kernel: str = profiling.TRANSFERS
) -> Storage:
    storage, backend = engine.pool.acquire(footprint), engine.backend
    if profiling.active:
        time, _ = profiling.seconds(backend.finish, backend.write, storage.buffer, footprint, array.values)
        profiling.charge(kernel, upload=time, bytes_uploaded=array.values.nbytes)
    else:
        backend.write(storage.buffer, footprint, array.values)
    return storage


def upload_to_handle(engine: Engine, array: HostArray, site: Site) -> Handle:
    footprint = engine.backend.footprint(array.form)
    return new_handle(engine, engine.backend.batch(upload, engine, array, footprint), site)


def storage_of(engine: Engine, handle: Handle, name: str) -> Storage:
    storage = handle.storage()  # first, so that a texture that was lost in a reset says so
    if handle.engine is not engine:
        raise ArgumentError(
            f"`{name}` is a texture of another GPU.\nHint: move its values over, with gpu.upload(texture)."
        )
    return storage


def inputs_for(engine: Engine, plan: Plan, operands: Sequence[Operand | Storage]) -> list[Storage | None]:
    """Each operand's storage. A host array's is borrowed from the pool, and has no references."""
    storages: list[Storage | None] = []
    for operand in operands:
        if type(operand) is Handle:
            reference = operand.reference
            storage = reference.storage
            if (
                storage is None
                or reference.end_reason
                or operand.engine is not engine
                or storage.buffer is None
            ):
                storage_of(engine, operand, plan.program.arrays[len(storages)].name)
                storage = operand.computed()
            storages.append(storage)
        elif isinstance(operand, HostArray):
            footprint = plan.inputs[len(storages)]
            storages.append(_lend(engine, operand, footprint, plan.program.name) if footprint else None)
        else:
            assert isinstance(operand, Storage)  # for an array that is written
            storages.append(operand)
    return storages


def draw(
    engine: Engine, plan: Plan, scalars: Scalars, inputs: Sequence[Storage | None], outputs: Sequence[Storage]
) -> None:
    """Run the plan's routine, and give the outputs a verdict that depends on those of the inputs.

    The inputs that are written get that verdict too, and stay the caller's to give back.
    """
    buffers: list[Any] = []
    dependencies: tuple[Verdict, ...] = ()  # the inputs' verdicts, unless they are known to be good
    borrowed = False
    for storage in inputs:
        if storage is None:
            buffers.append(None)
            continue
        buffers.append(storage.buffer)
        verdict = storage.verdict
        if verdict is not None and (verdict.failure or not verdict.settled) and verdict not in dependencies:
            dependencies += (verdict,)
        if not storage.references:
            borrowed = True
    routine, verdict = plan.routine, dependencies[0] if dependencies else None
    if (routine is not None and routine.can_fault) or (verdict and len(dependencies) > 1):
        pending = engine.verdicts.pending
        if len(pending) >= MOST_PENDING:
            engine.settle()
        pending.append(verdict := Verdict(dependencies))
    targets = []
    for storage in outputs:
        storage.verdict = verdict
        targets.append(storage.buffer)
    written: tuple[Storage, ...] = ()
    if plan.written:
        written = tuple(filter(None, map(inputs.__getitem__, plan.written)))
        for storage in written:
            storage.verdict = verdict
    if routine is None:
        pass
    elif profiling.active:
        _profile_run(engine, plan.program.name, routine, scalars, buffers, targets, verdict)
    else:
        routine.run(scalars, buffers, targets, verdict)
    if borrowed:
        for storage in inputs:
            if storage is not None and not storage.references and storage not in written:
                engine.pool.give_back(storage.lent if type(storage) is InPlace else storage)


def _profile_run(engine: Engine, kernel: str, routine: Routine, *args: Any) -> None:
    """Drivers do much of their compiling in a program's first draw, so that one is made twice to tell."""
    twice = routine.is_cold() and routine.rerunnable
    first = time = profiling.seconds(engine.backend.finish, routine.run, *args)[0]
    if twice:
        time = min(first, profiling.seconds(engine.backend.finish, routine.run, *args)[0])
    profiling.charge(kernel, compile=first - time, run=time)


def to_arrays(engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand]) -> list[Array]:
    """Draw, and read the results back."""
    inputs = inputs_for(engine, plan, operands)
    outputs = [engine.pool.acquire(footprint) for footprint in plan.outputs]
    if engine.backend.works_in_place:
        arrays = [engine.backend.new_array(each.form) for each in plan.outputs]
        results = list(map(InPlace, arrays, outputs))
        draw(engine, plan, scalars, inputs, results)
        start = perf_counter()
        engine.raise_fault(results[0])  # they share one verdict
        if profiling.active:
            time, size = perf_counter() - start, sum(array.nbytes for array in arrays)
            profiling.charge(plan.program.name, read=time, bytes_read=size)
    else:
        draw(engine, plan, scalars, inputs, outputs)
        arrays = [engine.read(storage, plan.program.name) for storage in outputs]
    for storage in outputs:
        engine.pool.give_back(storage)
    return arrays


def to_handles(
    engine: Engine,
    plan: Plan,
    scalars: Scalars,
    operands: Sequence[Operand],
    site: Site,
    previous: Sequence[PreviousResult],
    immutable: bool,
    events: list[CloneEvent],
) -> list[Handle]:
    """Draw where each output's previous result says, and add the clone events to `events`."""
    pool = engine.pool
    inputs = inputs_for(engine, plan, operands)
    outputs: list[Storage] = []
    drawn_over: tuple[tuple[Storage, object], ...] = ()
    for footprint in plan.outputs:
        storage = previous[len(outputs)].next_storage(pool, footprint, inputs, immutable, events)
        outputs.append(storage)
        if storage.references:
            # Hold its handle, or collecting garbage to make room for the next output might free the storage.
            drawn_over += ((storage, next(iter(storage.references))()),)

    # Nothing is refused from here on.
    for storage, _ in drawn_over:
        make_stale(storage, plan.program.name, site)
    draw(engine, plan, scalars, inputs, outputs)
    pool.clones += len(events)
    handles: list[Handle] = []
    for storage in outputs:
        storage.writer = result = previous[len(handles)]
        handles.append(handle := new_handle(engine, storage, site))
        result.storage, result.reference = storage, handle.reference
    return handles


def to_new_handles(
    engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand], site: Site
) -> list[Handle]:
    """As `to_handles`, for a call in which earlier results play no part."""
    return to_handles(engine, plan, scalars, operands, site, no_previous_results(plan), True, [])
