"""Which scope, if any, a new texture belongs to."""

from __future__ import annotations

import sys
import threading
from contextvars import ContextVar

from .pool import Claim


def current_worker() -> object:
    """The running asyncio task, or else the thread."""
    asyncio = sys.modules.get("asyncio")
    if asyncio is not None and asyncio._get_running_loop() is not None:
        task = asyncio.current_task()
        if task is not None:
            return task
    return threading.current_thread()


class Owner:
    """The claims that one open scope will end."""

    def __init__(self) -> None:
        self.claims: set[Claim] = set()
        self.worker: object = current_worker()  # None once the scope has closed


# Tasks, and some threads, start with a copy of their creator's context: hence the test of `worker`.
open_scope: ContextVar[Owner | None] = ContextVar("gpukern scope", default=None)


def hand_over(claim: Claim, owner: Owner | None) -> None:
    """Put a claim in the care of a scope, if that is this worker's, and in any case of no other."""
    if claim.scope is not None:
        claim.scope.discard(claim)
    claim.scope = owner.claims if owner is not None and owner.worker is current_worker() else None
    if claim.scope is not None:
        claim.scope.add(claim)
