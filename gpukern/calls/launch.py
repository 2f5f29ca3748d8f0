"""Runs a plan: chooses the storage to draw on, sends host arrays, and hands out the results.

These functions are run through `Engine.perform`, which takes back whatever they had acquired if they raise.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from .. import debug, profiling
from ..backends.base import Routine, Scalars
from ..engine import Engine
from ..errors import ArgumentError
from ..form import Array, in_bytes
from ..operands import HostArray, Operand
from ..pool import Claim, Footprint, Storage
from ..sites import Site, describe
from ..texture import DrawnOver, Texture, make_texture, read_back
from ..verdicts import MOST_PENDING, Verdict
from .plans import Plan


class Trail:
    """Where one output of one kernel last drew, on one thread. It keeps no storage in use."""

    __slots__ = ("claim", "cloned", "kernel", "storage")

    def __init__(self, kernel: str) -> None:
        self.kernel = kernel
        self.storage: Storage | None = None
        self.claim: Claim | None = None
        self.cloned = False


# One kernel's trails on one thread, by the keys of the dict that it returns.
Trails: TypeAlias = dict[tuple[str | None, ...] | None, list[Trail]]


def trails_for(plan: Plan, trails: Trails) -> list[Trail]:
    return trails.setdefault(plan.keys, [Trail(plan.program.name) for _ in plan.outputs])


CloneEvent: TypeAlias = tuple[str, Footprint, bool]  # the reason, the output, whether storage was recycled


def log_clones(kernel: str, events: Sequence[CloneEvent], site: Site) -> None:
    for reason, footprint, recycled in events:
        debug.log(
            f"clone: kernel {kernel} ({reason}) moved its {footprint.form} output, "
            f"{in_bytes(footprint.nbytes)}, to {'recycled' if recycled else 'newly allocated'} storage, "
            f"at {describe(site)}"
        )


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


def to_new_texture(engine: Engine, array: HostArray, site: Site) -> Texture:
    footprint = engine.backend.footprint(array._form)
    return make_texture(engine, engine.backend.batch(upload, engine, array, footprint), site)


def storage_of(engine: Engine, texture: Texture, name: str) -> Storage:
    if texture._engine is not engine:
        texture._storage()  # if it was lost in a reset, say that
        raise ArgumentError(
            f"`{name}` is a texture of another GPU.\nHint: move its values over, with gpu.upload(texture)."
        )
    return texture._storage()


def _inputs(engine: Engine, plan: Plan, operands: Sequence[Operand]) -> list[Storage | None]:
    """Each operand's storage. A host array's is borrowed from the pool, and has no claims."""
    storages: list[Storage | None] = []
    for operand in operands:
        if type(operand) is Texture:
            claim = operand._claim
            storage = claim.storage
            if storage is None or claim.fate or operand._engine is not engine or storage.recipe:
                storage_of(engine, operand, plan.program.arrays[len(storages)].name)
                storage = operand._drawn()
            storages.append(storage)
        else:
            assert isinstance(operand, HostArray)
            footprint = plan.inputs[len(storages)]
            storages.append(upload(engine, operand, footprint, plan.program.name) if footprint else None)
    return storages


def draw(
    engine: Engine, plan: Plan, scalars: Scalars, inputs: Sequence[Storage | None], outputs: Sequence[Storage]
) -> None:
    buffers: list[Any] = []
    doubts: list[Verdict] = []
    borrowed = False
    for storage in inputs:
        if storage is None:
            buffers.append(None)
            continue
        buffers.append(storage.buffer)
        verdict = storage.verdict
        if verdict is not None and (verdict.failure or not verdict.settled) and verdict not in doubts:
            doubts.append(verdict)
        if not storage.claims:
            borrowed = True
    routine = plan.routine
    if len(doubts) > 1 or (routine is not None and routine.can_fault):
        pending = engine.ledger.pending
        if len(pending) >= MOST_PENDING:
            engine.settle()
        pending.append(verdict := Verdict(doubts))
    else:
        verdict = doubts[0] if doubts else None
    targets = []
    for storage in outputs:
        storage.verdict = verdict
        targets.append(storage.buffer)
    if routine is None:
        pass
    elif profiling.active:
        _profile_run(engine, plan.program.name, routine, scalars, buffers, targets, verdict)
    else:
        routine.run(scalars, buffers, targets, verdict)
    if borrowed:
        for storage in inputs:
            if storage is not None and not storage.claims:
                engine.pool.give_back(storage)


def _profile_run(engine: Engine, kernel: str, routine: Routine, *args: Any) -> None:
    """Drivers do much of their compiling in a program's first draw, so that one is made twice to tell."""
    cold = routine.is_cold()
    first = time = profiling.seconds(engine.backend.finish, routine.run, *args)[0]
    if cold:
        time = min(first, profiling.seconds(engine.backend.finish, routine.run, *args)[0])
    profiling.charge(kernel, compile=first - time, run=time)


def to_arrays(engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand]) -> list[Array]:
    inputs = _inputs(engine, plan, operands)
    outputs = [engine.pool.acquire(footprint) for footprint in plan.outputs]
    draw(engine, plan, scalars, inputs, outputs)
    arrays = [read_back(engine, storage, plan.program.name) for storage in outputs]
    for storage in outputs:
        engine.pool.give_back(storage)
    return arrays


def to_texture(
    engine: Engine, plan: Plan, scalars: Scalars, operands: Sequence[Operand], trail: Trail, site: Site
) -> Texture | None:
    """A quicker `to_textures` for the step of a simulation: drawn textures in, one new one out.

    The plan is `simple`. For anything else that `to_textures` would have to think about, it does nothing
    and gives None. It tells of a clone event by `trail.cloned`.
    """
    previous, self_read, buffers = trail.storage, False, []
    for operand in operands:
        if type(operand) is not Texture or operand._engine is not engine:
            return None
        claim = operand._claim
        storage = claim.storage
        if storage is None or claim.fate or storage.recipe or storage.verdict:
            return None
        if storage is previous:
            self_read = True
        buffers.append(storage.buffer)
    footprint, cloned = plan.outputs[0], False
    if previous is not None and previous.writer is trail and previous.claims:
        if not self_read or previous.footprint.form is not footprint.form:
            return None
        cloned = True
    pool = engine.pool
    storage = pool.acquire(footprint)
    plan.routine.run(scalars, buffers, [storage.buffer], None)  # type: ignore[union-attr]
    texture = make_texture(engine, storage, site)
    storage.writer, trail.storage, trail.claim, trail.cloned = trail, storage, texture._claim, cloned
    pool.clones += cloned
    return texture


def to_textures(
    engine: Engine,
    plan: Plan,
    scalars: Scalars,
    operands: Sequence[Operand],
    trails: Sequence[Trail],
    immutable: bool,
    site: Site,
    events: list[CloneEvent],
) -> list[Texture]:
    """Draw where the rules for a kernel's previous result say, and add the clone events to `events`."""
    pool = engine.pool
    inputs = _inputs(engine, plan, operands)
    outputs: list[Storage] = []
    handles = []
    for footprint in plan.outputs:  # here and below, `zip` is too slow for a warm call
        trail = trails[len(outputs)]
        storage = trail.storage
        if (
            storage is None
            or storage.writer is not trail
            or not storage.claims
            or storage not in pool.storages  # the default GPU has changed
            or storage.footprint.form is not footprint.form
        ):
            outputs.append(pool.acquire(footprint))
            continue
        claim = trail.claim
        if storage in inputs:
            reason = "self-read"
        elif immutable or len(storage.claims) > 1 or claim is None or claim.pinned or claim.storage is None:
            reason = "held"
        else:
            # Hold its handle, or collecting garbage to make room for the next output might free the storage.
            handles.append(claim())
            outputs.append(storage)
            continue
        allocations = pool.allocations
        outputs.append(pool.acquire(footprint))
        events.append((reason, footprint, allocations == pool.allocations))

    # Nothing is refused from here on.
    for storage in outputs if handles else ():
        if storage.claims:
            (stale,) = storage.claims
            stale.fate = stale.fate or DrawnOver(plan.program.name, site)
            stale.storage = None
            storage.claims.clear()
            if stale.scope is not None:
                stale.scope.discard(stale)
    draw(engine, plan, scalars, inputs, outputs)
    pool.clones += len(events)
    textures: list[Texture] = []
    for storage in outputs:
        trail = trails[len(textures)]
        texture = make_texture(engine, storage, site)
        storage.writer, trail.storage, trail.claim = trail, storage, texture._claim
        textures.append(texture)
    return textures
