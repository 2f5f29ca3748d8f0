"""A pipelined kernel's previous results, and the rule for when its next call may draw over them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ..core import debug, profiling
from ..core.form import in_bytes
from ..core.sites import Site, describe
from ..runtime.handle import DrawnOver
from ..storage.pool import Pool
from ..storage.storage import Footprint, Reference, Storage
from .plans import Plan

# A mutable kernel would have drawn over its previous result, and took other storage instead.
CloneEvent: TypeAlias = tuple[str, Footprint, bool]  # the reason, the output, whether storage was recycled

DRAW_OVER, HELD = "draw over", "held"


class PreviousResult:
    """Where one output of one kernel last drew, on one thread. It keeps no storage in use."""

    __slots__ = ("kernel", "reference", "storage")

    def __init__(self, kernel: str) -> None:
        self.kernel = kernel
        self.storage: Storage | None = None
        self.reference: Reference | None = None

    def rule(
        self, pool: Pool, footprint: Footprint, inputs: Sequence[Storage | None], immutable: bool
    ) -> str | None:
        """DRAW_OVER, or the reason for a clone event, or None if there is no previous result to draw over."""
        storage, reference = self.storage, self.reference
        if (
            storage is None
            or not storage.references
            or storage.writer is not self
            or storage.footprint.form is not footprint.form
            or storage not in pool.storages  # the default GPU has changed
        ):
            return None
        if storage in inputs:
            return "self-read"
        if (
            immutable
            or len(storage.references) > 1
            or reference is None
            or reference.pinned
            or reference.storage is None
        ):
            return HELD
        return DRAW_OVER

    def next_storage(
        self,
        pool: Pool,
        footprint: Footprint,
        inputs: Sequence[Storage | None],
        immutable: bool,
        events: list[CloneEvent],
    ) -> Storage:
        """Where the output's next draw goes. If that is the previous storage, it still has its reference."""
        reason = self.rule(pool, footprint, inputs, immutable)
        if reason is None:
            return pool.acquire(footprint)
        if reason is DRAW_OVER:
            assert self.storage is not None
            return self.storage
        allocations = pool.allocations
        storage = pool.acquire(footprint)
        events.append((reason, footprint, allocations == pool.allocations))
        return storage


# One kernel's previous results on one thread, by the keys of the dict that it returns.
PreviousResults: TypeAlias = dict[tuple[str | None, ...] | None, list[PreviousResult]]


def no_previous_results(plan: Plan) -> list[PreviousResult]:
    return [PreviousResult(plan.program.name) for _ in plan.outputs]


def make_stale(storage: Storage, kernel: str, site: Site) -> None:
    """End the one reference to storage that is about to be drawn over."""
    for reference in storage.references:
        reference.end_reason = reference.end_reason or DrawnOver(kernel, site)
        reference.storage = None
        if reference.scope is not None:
            reference.scope.discard(reference)
    storage.references.clear()


def report_clones(kernel: str, events: Sequence[CloneEvent], site: Site, log: bool) -> None:
    """Tell any profile of them, and if `log`, the logger."""
    profiling.charge(kernel, clones=len(events))
    for reason, footprint, recycled in events if log else ():
        debug.log(
            f"clone: kernel {kernel} ({reason}) moved its {footprint.form} output, "
            f"{in_bytes(footprint.nbytes)}, to {'recycled' if recycled else 'newly allocated'} storage, "
            f"at {describe(site)}"
        )
