"""Runs a plan that writes to some of its arguments.

A NumPy array gets all of a call's writes or none of them. `to_arrays`, `to_handles` and `to_new_handles` are
those of `launch`, with that added. `write_handles` is for arrays that stay on the device. All are run
through `Engine.perform`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Container, Sequence
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from ..backends.base import Scalars
from ..core import profiling
from ..core.cancellation import stop_flag
from ..core.form import Array
from ..core.sites import Site
from ..errors import OutOfMemoryError
from ..runtime.engine import Engine
from ..runtime.handle import Handle, new_handle
from ..storage.storage import Storage
from . import launch
from .operands import HostArray, Operand
from .plans import Plan
from .targets import Target, also_read, assignments

T = TypeVar("T")


def to_arrays(engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand]) -> list[Array]:
    if not plan.outputs:
        return _all_or_nothing(_draw, engine, plan, scalars, operands)
    return _all_or_nothing(launch.to_arrays, engine, plan, scalars, operands)


def to_handles(engine: Engine, *args: Any) -> list[Handle]:
    handles: list[Handle] = engine.backend.batch(_all_or_nothing, launch.to_handles, engine, *args)
    return handles


def to_new_handles(engine: Engine, *args: Any) -> list[Handle]:
    handles: list[Handle] = engine.backend.batch(_all_or_nothing, launch.to_new_handles, engine, *args)
    return handles


def _draw(engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand]) -> list[Array]:
    launch.draw(engine, plan, scalars, launch.inputs_for(engine, plan, operands), ())
    return []


def _all_or_nothing(
    run: Callable[..., T],
    engine: Engine,
    plan: Plan,
    scalars: Scalars,
    operands: Sequence[Operand],
    *rest: Any,
) -> T:
    targets = [operand for operand in operands if type(operand) is Target]
    shared = also_read(plan, operands)
    in_place = (
        engine.backend.works_in_place
        and not shared
        and all(target.is_plain for target in targets)
        and stop_flag.get(None) is None  # a task that was cancelled does not wait for them to be restored
    )
    result = (_in_place if in_place else _on_copies)(run, engine, plan, scalars, operands, targets, rest)
    engine.pool.clones += len(shared)
    return result


def _in_place(
    run: Callable[..., T],
    engine: Engine,
    plan: Plan,
    scalars: Scalars,
    operands: Sequence[Operand],
    targets: list[Target],
    rest: tuple[Any, ...],
) -> T:
    """Saving the old values takes one copy, where working on a copy would take two."""
    pool, backend, given = engine.pool, engine.backend, list[Any](operands)
    is_safe = plan.routine is None or plan.routine.all_or_nothing
    arrays, saved, start = [target.values for target in targets], [], perf_counter()
    for number, array in zip(plan.written, arrays, strict=True):
        lent = pool.acquire(plan.footprint(number))
        given[number] = launch.InPlace(array, lent)
        if not is_safe:
            saved.append(backend.view(lent.buffer, lent.footprint))
            saved[-1][...] = array
    if profiling.active:
        size = sum(array.nbytes for array in arrays)
        profiling.charge(
            plan.program.name, upload=perf_counter() - start, bytes_uploaded=size, bytes_read=size
        )
    undo = assignments(arrays, saved)
    try:
        result = run(engine, plan, scalars, given, *rest)
        engine.raise_fault(given[plan.written[0]])
    except BaseException:
        deque(undo, 0)
        raise
    for number in plan.written:
        pool.give_back(given[number].lent)
    return result


def _on_copies(
    run: Callable[..., T],
    engine: Engine,
    plan: Plan,
    scalars: Scalars,
    operands: Sequence[Operand],
    targets: list[Target],
    rest: tuple[Any, ...],
) -> T:
    backend, name, given = engine.backend, plan.program.name, list[Any](operands)
    for number, target in zip(plan.written, targets, strict=True):
        element, values = target.form.element, target.values
        if not backend.in_host_memory:  # there, writing converts
            values = np.asarray(values, element.dtype, order="C")
        given[number] = launch.upload(engine, HostArray(values, element), plan.footprint(number), name)
    result = run(engine, plan, scalars, given, *rest)
    storages = [given[number] for number in plan.written]
    start, changed = perf_counter(), [backend.view(each.buffer, each.footprint) for each in storages]
    engine.raise_fault(storages[0])
    if (flag := stop_flag.get(None)) is not None and flag[0]:
        raise InterruptedError("the call was cancelled")
    deque(assignments([target.values for target in targets], changed), 0)
    if profiling.active:
        profiling.charge(name, read=perf_counter() - start, bytes_read=sum(each.nbytes for each in changed))
    for storage in storages:
        engine.pool.give_back(storage)
    return result


def write_handles(
    engine: Engine,
    plan: Plan,
    scalars: Scalars,
    operands: Sequence[Operand],
    site: Site,
    unshared: Container[int] = (),
) -> tuple[list[Handle], list[Handle]]:
    """Handles on the new values of `plan.written`, and on the results. Their verdict carries any fault.

    `unshared` numbers the handles whose old values the caller has no more use for. Such a one is written in
    place and comes back itself, unless something else refers to its storage or this call also reads it.
    Every other operand is left as it was. It does not wait for the device.
    """
    pool, backend, routine = engine.pool, engine.backend, plan.routine
    given = list[Any](operands)
    for number, operand in enumerate(operands):
        if isinstance(operand, Handle):
            launch.storage_of(engine, operand, plan.program.arrays[number].name).compute()
        elif number in plan.written:
            assert isinstance(operand, HostArray)
            given[number] = launch.upload(engine, operand, plan.footprint(number), plan.program.name)
    inputs = launch.inputs_for(engine, plan, given)
    kept: dict[int, Handle] = {}
    written: list[Storage] = []
    for number in plan.written:
        operand, storage = operands[number], inputs[number]
        assert storage is not None
        if isinstance(operand, Handle):
            readers = sum(each is storage for each in inputs)
            if number in unshared and len(storage.references) == readers == 1:
                kept[number] = operand
            else:
                inputs[number] = storage = _copy(engine, storage)
                pool.clones += number in unshared
        written.append(storage)
    outputs = [pool.acquire(footprint) for footprint in plan.outputs]
    for storage in written:
        storage.writer = None  # no pipelined kernel may take it for its previous result
    try:
        launch.draw(engine, plan, scalars, inputs, outputs)
    except OutOfMemoryError:  # a routine borrows what it needs before it writes
        raise
    except BaseException:
        if backend.in_host_memory and routine is not None and not routine.all_or_nothing:
            for handle in kept.values():
                handle.end(f"was being written by kernel {plan.program.name}, which was interrupted")
        raise
    changed = [
        kept.get(n) or new_handle(engine, each, site) for n, each in zip(plan.written, written, strict=True)
    ]
    return changed, [new_handle(engine, storage, site) for storage in outputs]


def _copy(engine: Engine, source: Storage) -> Storage:
    storage = engine.pool.acquire(source.footprint)
    engine.backend.copy(source.buffer, storage.buffer, source.footprint)
    storage.verdict = source.verdict
    return storage
