"""Replays the steps of a loop, which soon come round to the same kernels, storage and lines.

A step that `steady.step` has made is recorded, with the step that followed it. The next time round, the call
is only compared with that record. It is given the very handle that the storage had, if Python's count of
references shows that the program has let go of that. So the pool's books need not change at all.

tests/conformance/calls/test_replay.py checks that no program can tell a replayed call from any other.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from sys import _getframe, getrefcount
from typing import Any

from ..backends.base import Launcher
from ..core import profiling
from ..runtime.engine import DAMAGED, IDLE, WORKING, Engine
from ..runtime.handle import DrawnOver, Handle
from ..runtime.ownership import open_scope
from ..runtime.replays import Counts, Step, Target
from ..storage.storage import Reference, Storage
from .gather import Keyed, Match
from .launch import draw
from .plans import Plan
from .previous import DRAW_OVER, PreviousResult

_MOST_STEPS = 256

_profiles, _scope = profiling.active, open_scope.get
_thread = threading.local()  # its `token` is the thread's for good, as an identifier is not

# The count for a handle that only `Kept` has. It is never taken of a variable, which a debugger copies.
_SAMPLE = {None: Handle()}
_UNHELD = getrefcount(_SAMPLE.get(None))
_NO_REFERENCE = Reference(Handle())  # no handle is kept for it


def let_go(engine: Engine) -> None:
    """Drop the handles that only the record still has, if they have storage."""
    handles = engine.replays.kept().handles
    for target in engine.replays.targets.values():
        if getrefcount(handles.get(target.reference)) == _UNHELD:
            del handles[target.reference]


class Replayer:
    """One kernel's, for as long as its settings and its program stay the same."""

    def __init__(
        self, engine: Engine, keyed: Keyed, match: Match, counts: Counts, recording: Callable[[], object]
    ) -> None:
        """`recording` gives something true inside a combined function."""
        self.engine, self.replays, self.kept = engine, engine.replays, engine.replays.kept()
        self.handles = self.kept.handles
        self.match, self.counts, self.recording = match, counts, recording
        self.keyed, self.owner, self.dropped = keyed, object(), engine.pool.dropped

    def record(
        self,
        plan: Plan,
        launch: Launcher,
        given: tuple[Any, ...],
        inputs: Sequence[Storage],
        handle: Handle,
        previous: PreviousResult,
        before: tuple[Storage | None, object, Reference | None],
        rule: str | None,
        latest: Step | None,
    ) -> None:
        """`before` has the previous result's storage, writer and reference. `latest` is the step before."""
        replays, reference, (last, writer, old) = self.replays, handle.reference, before
        storage, site = reference.storage, reference.site
        assert storage is not None and site is not None
        target = replays.targets.setdefault(storage, Target(storage, reference))
        kept, dropped = self.handles, self.dropped
        for earlier in (target.reference, target.stale):
            if (
                earlier is not None
                and kept.pop(earlier, None) is not None
                and dropped
                and dropped[-1] is earlier
            ):
                dropped.pop()  # it has no storage, so there is nothing to collect
        target.reference, target.stale, kept[reference] = reference, None, handle
        if rule is DRAW_OVER and old is not None and (stale := old()) is not None:
            target.stale, kept[old] = old, stale

        held = None
        if last is not None and rule is not None and last not in inputs:
            held = replays.targets.get(last)
        # Otherwise the rule went by something that a replay does not look at.
        if last is not None and (held or last is storage or writer is not previous or last in inputs):
            thread = vars(_thread).setdefault("token", object())
            key = self.owner, thread, id(site[0]), site[1], plan, storage, last, writer, rule, *given
            if (step := replays.steps.get(key)) is None:
                buffers = [source.buffer for source in inputs], [storage.buffer]
                step = replays.steps[key] = Step(
                    *(self.owner, thread, site, *site, given, plan, launch, *buffers),
                    *(target, storage, previous, last, writer, held),
                    draws_over=DrawnOver(previous.kernel, site) if rule is DRAW_OVER else None,
                    clones=rule is not None and rule is not DRAW_OVER,
                    counts=self.counts,
                )
            replays.latest = step
            if latest is not None:
                latest.following = step
        # The program may drop any of the results unseen, so they must fit the pool as if they were idle.
        pool = self.engine.pool
        idle = pool.bytes_pooled + sum([each.footprint.nbytes for each in replays.targets])
        if idle > pool.pool_limit or len(replays.steps) + len(replays.targets) > _MOST_STEPS:
            replays.forget(pool)

    def replay(self, arguments: tuple[Any, ...]) -> Handle | None:
        """The result, or None if the call is not the one that was expected, and then nothing has changed.

        Each line here costs about a hundredth of a call.
        """
        replays = self.replays
        if (latest := replays.latest) is None or (step := latest.following) is None:
            return None
        try:
            frame = _getframe(2)
            if (
                step.owner is not self.owner
                or frame.f_code is not step.code
                or frame.f_lasti != step.offset
                or _thread.token is not step.thread
            ):
                return None
        except (ValueError, AttributeError):  # a thread that started with this call, or has recorded none
            return None
        match, recording, launch = self.match, self.recording, step.launch  # quicker to call from here
        scalars = match(arguments, step.given)  # outside the lock, since it may read the user's properties
        if scalars is None or _profiles or _scope() is not None or recording() is not None:
            return None
        engine, previous, storage = self.engine, step.previous, step.storage
        try:
            engine.lock.acquire()  # `with` would take twice as long
            if (
                replays.latest is not latest
                or self.dropped
                or previous.storage is not step.last
                or step.last.writer is not step.writer
                or len(storage.references) != 1
            ):
                return None
            reference = step.target.reference if step.held is None else self._beside_held(step, step.held)
            if getrefcount(self.handles.get(reference)) != _UNHELD:
                return None
            try:
                replays.latest = None
                engine.state = WORKING
                reference.site = step.site
                reference.pinned = False
                if step.draws_over is not None:
                    _take_over(step.target, reference, step.draws_over)
                storage.writer = previous
                previous.storage = storage
                previous.reference = reference
                step.replays += 1
                if launch(scalars, step.inputs, step.outputs):
                    return self._fail(step, scalars)
                handle: Handle = self.handles[reference]
                engine.state = IDLE
                replays.latest = step
            except BaseException as error:
                engine.state = DAMAGED
                engine.recover(error, orderly=False)
                raise
            return handle
        finally:
            try:  # noqa: SIM105 (`suppress` is slow)
                engine.lock.release()
            except RuntimeError:  # Ctrl-C ended the wait for it
                pass

    def _beside_held(self, step: Step, held: Target) -> Reference:
        """The reference to give out, provided that the program still has the kernel's previous result."""
        reference = held.reference
        if getrefcount(self.handles.get(reference)) == _UNHELD or reference.end_reason:
            return _NO_REFERENCE
        if step.draws_over is None:
            return step.target.reference
        return _NO_REFERENCE if reference.pinned or held.stale is None else held.stale

    def _fail(self, step: Step, scalars: Any) -> Handle:
        """Make the draw again, this time with a verdict."""
        engine = self.engine
        handle: Handle = self.handles[step.target.reference]
        self.replays.forget(engine.pool)
        inputs = [item for item in step.given if isinstance(item, Storage)]
        draw(engine, step.plan, scalars, inputs, (step.storage,))
        engine.state = IDLE
        return handle


def _take_over(target: Target, reference: Reference, reason: object) -> None:
    old, references = target.reference, target.storage.references
    old.end_reason = reason
    old.storage = reference.end_reason = None
    references.clear()
    reference.storage = target.storage
    references.add(reference)
    target.reference, target.stale = reference, old
