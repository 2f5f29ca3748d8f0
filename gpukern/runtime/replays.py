"""An engine's record of the steps of the loop that is running. calls/replay.py writes it, and replays them.

The record holds only while nothing but such steps happens on the engine, so all other work starts by making
it `forget`. Until then, the counts leave out the replayed steps, and the steps' results are kept from being
dropped, so that their handles can be given out again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any
from weakref import ref

from ..core.sites import Site
from ..storage.pool import Pool
from ..storage.storage import Reference, Storage

WARM_UP = 8  # steady steps in a row, before any is recorded
_LONGEST_WARM_UP = 64  # for a program that keeps doing something else before recording has paid
_REPLAYS_TO_PAY = 4  # for each step


@dataclass(slots=True)
class Counts:
    """One kernel's, so far."""

    calls: int = 0
    compiles: int = 0
    clones: int = 0


class Kept:
    """Its handles refer to the engine, so the kernels own this, and the engine refers to it weakly."""

    def __init__(self) -> None:
        self.handles: dict[Reference, Any] = {}


@dataclass(eq=False, slots=True)
class Target:
    """Storage that steps draw on."""

    storage: Storage
    reference: Reference  # of the handle that it has now
    stale: Reference | None = None  # of the one before, if that was drawn over


@dataclass(eq=False, slots=True)
class Step:
    """One call, with all that was worked out for it."""

    owner: object  # stands for the kernel, with its settings
    thread: object
    site: Site
    code: object  # the two parts of that
    offset: int
    given: tuple[Any, ...]  # see `write_match`
    plan: Any
    launch: Callable[..., Any]
    inputs: list[Any]  # buffers
    outputs: list[Any]
    target: Target
    storage: Storage  # the target's
    previous: Any  # the kernel's `PreviousResult`
    last: Storage  # where that was before the call
    writer: object  # of `last`, before the call
    held: Target | None  # whose handle the program must still have; its own target, if it draws over that
    draws_over: object  # if it does, the reason for which the previous result ends
    clones: bool
    counts: Counts
    following: Step | None = None  # what came next, the last time
    replays: int = 0


class Replays:
    """The caller holds the engine's lock."""

    __slots__ = ("_kept", "latest", "steps", "streak", "targets", "warm_up")

    def __init__(self) -> None:
        self.streak = 0  # the steady steps that were not replayed, since it last forgot
        self.warm_up = WARM_UP
        self.latest: Step | None = None
        self.steps: dict[Hashable, Step] = {}
        self.targets: dict[Storage, Target] = {}
        self._kept: Callable[[], Kept | None] = ref(Kept())

    def kept(self) -> Kept:
        if (kept := self._kept()) is None:
            self._kept = ref(kept := Kept())
        return kept

    def add_up(self, pool: Pool) -> None:
        """Bring the counts up to date."""
        for step in self.steps.values():
            times, step.replays = step.replays, 0
            step.counts.calls += times
            step.counts.clones += times * step.clones
            pool.clones += times * step.clones
            pool.reuses += times * (step.draws_over is None)

    def forget(self, pool: Pool) -> None:
        self.latest = None
        if self.targets:
            has_paid = any(step.replays >= _REPLAYS_TO_PAY for step in self.steps.values())
            self.warm_up = WARM_UP if has_paid else min(2 * self.warm_up, _LONGEST_WARM_UP)
            self.add_up(pool)
            for step in self.steps.values():
                step.following = None  # they are a ring
            self.steps.clear()
            if (kept := self._kept()) is not None:
                kept.handles.clear()
            self.targets.clear()
        self.streak = 0  # last, so that after Ctrl-C there is seen to be more to forget
