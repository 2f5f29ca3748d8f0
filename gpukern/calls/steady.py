"""The launch of one step of a steady loop, written out as a single function.

Such a step reads only textures and has one output. That takes the storage of a result which the program has
just dropped, or is drawn over the kernel's previous result. Nothing is allocated or uploaded, and the pool's
totals stay as they are.

`launch.to_handles`, run through `Engine.perform`, does the same in two fifths more time, and takes every
other case. tests/conformance/calls/test_steady.py checks that no program can tell the two apart. Once a loop
has made enough such steps, they are recorded here, and replay.py takes over.
"""

from __future__ import annotations

from ..core.sites import Site
from ..runtime.engine import DAMAGED, IDLE, WORKING, Engine
from ..runtime.handle import Handle
from ..runtime.ownership import hand_over, open_scope
from ..runtime.replays import Counts
from ..storage.storage import Reference, Storage
from .gather import Gathered
from .launch import draw
from .plans import Plan
from .previous import DRAW_OVER, HELD, PreviousResult, make_stale
from .replay import Replayer, let_go


def step(
    engine: Engine,
    plan: Plan,
    gathered: Gathered,
    site: Site,
    previous: PreviousResult,
    immutable: bool,
    counts: Counts,
    replayer: Replayer | None,
) -> Handle | None:
    """The result, or None if this is no such step, and then nothing has changed.

    The step is recorded for the `replayer`, if it can be.
    """
    scalars, operands, key, _ = gathered
    with engine.lock:
        pool, routine = engine.pool, plan.routine
        dropped, replays = pool.dropped, engine.replays
        if engine.state or engine.ended or engine.refusal or routine is None:
            return None
        if replays.targets:
            let_go(engine)
        if len(dropped) > 1:
            return None
        inputs, buffers, has_verdict = [], [], routine.can_fault
        for operand in operands:
            if type(operand) is not Handle or operand.engine is not engine:
                return None
            reference = operand.reference
            source = reference.storage
            if source is None or reference.end_reason or source.buffer is None:
                return None
            if source.verdict is not None:
                has_verdict = True
            inputs.append(source)
            buffers.append(source.buffer)

        old, footprint = dropped[0] if dropped else None, plan.outputs[0]
        try:
            storage, scope = (None, None) if old is None else (old.storage, old.scope)
        except AttributeError:  # Ctrl-C came while it was being made
            return None
        rule = None  # if it is the previous result that was dropped
        if storage is None or storage is not previous.storage:
            rule = previous.rule(pool, footprint, inputs, immutable)
        if storage is None:
            if rule is not DRAW_OVER:
                return None
        elif (
            rule is DRAW_OVER
            or len(storage.references) != 1
            or storage.buffer is None
            or (storage.footprint is not footprint and storage.footprint.key != footprint.key)
            or footprint.nbytes > pool.pool_limit
        ):
            return None

        try:
            latest = replays.latest
            replays.latest = None
            engine.state = WORKING
            replays.streak += 1
            if replayer is not None:
                last = previous.storage
                before = last, last and last.writer, previous.reference
                keeps_form = storage is None or storage.footprint.form is footprint.form
            if scope is not None:
                scope.discard(old)
            if storage is None:
                storage = previous.storage
                assert storage is not None
                make_stale(storage, plan.program.name, site)
            else:
                dropped[0].storage = None
                storage.references.clear()
                storage.footprint = footprint
                pool.reuses += 1
            if old is not None:
                dropped.popleft()
            if has_verdict:
                draw(engine, plan, scalars, inputs, (storage,))
            else:
                storage.verdict = None
                routine.run(scalars, buffers, [storage.buffer], None)
            if rule is not None and rule is not DRAW_OVER:
                pool.clones += 1
                counts.clones += 1
            counts.calls += 1
            storage.writer = previous
            handle = Handle()
            handle.engine = engine
            handle.form = footprint.form
            reference = Reference(handle, pool.on_drop)
            reference.storage = storage
            reference.site = site
            reference.scope = reference.end_reason = None
            reference.pinned = False
            storage.references.add(reference)
            if (owner := open_scope.get()) is not None:
                hand_over(reference, owner)
            previous.storage = storage
            previous.reference = handle.reference = reference
            if (
                replayer is not None
                and replays.streak > replays.warm_up
                and keeps_form
                and owner is None
                and (immutable or rule != HELD)
                and (launch := routine.launcher()) is not None
                and (not has_verdict or _is_good(engine, inputs, storage))
            ):
                replayer.record(plan, launch, (*inputs, *key), inputs, handle, previous, before, rule, latest)
            elif replays.streak > replays.warm_up:
                replays.forget(pool)
            engine.state = IDLE
        except BaseException as error:
            engine.state = DAMAGED
            engine.recover(error, orderly=False)
            raise
        return handle


def _is_good(engine: Engine, inputs: list[Storage], output: Storage) -> bool:
    """Whether they are known to be free of faults, without waiting. If so, their verdicts are removed."""
    if engine.backend.in_host_memory:
        engine.settle()
    for storage in (output, *inputs):
        if (verdict := storage.verdict) is not None and (verdict.failure or not verdict.settled):
            return False
        storage.verdict = None
    return True
