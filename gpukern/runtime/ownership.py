"""Which scope, if any, a new texture belongs to."""

from __future__ import annotations

import sys
import threading
from contextvars import ContextVar
from typing import Any

from ..storage.storage import Reference


def _current_task() -> object:
    # If asyncio has not been imported, or another thread is only now importing it, no task is running here.
    asyncio: Any = sys.modules.get("asyncio")
    if hasattr(asyncio, "current_task") and asyncio._get_running_loop() is not None:
        return asyncio.current_task()
    return None


class Owner:
    """The references that one open scope will end."""

    def __init__(self) -> None:
        self.references: set[Reference] = set()
        self.worker: object = _current_task() or threading.current_thread()  # None once it has closed
        self.outer = _nearest(open_scope.get())


open_scope: ContextVar[Owner | None] = ContextVar("gpukern scope", default=None)


def _nearest(owner: Owner | None) -> Owner | None:
    """From `owner` outwards, the first scope that is open and is this task's or this thread's.

    Tasks, and some threads, start with a copy of their creator's context, and so see its scopes too.
    """
    if owner is None:
        return None
    task, thread = _current_task(), threading.current_thread()
    while owner is not None and (owner.worker is None or owner.worker not in (task, thread)):
        owner = owner.outer
    return owner


def hand_over(reference: Reference, owner: Owner | None) -> None:
    """Put a reference in the care of the nearest scope that may have it, if any, and of no other."""
    if reference.scope is not None:
        reference.scope.discard(reference)
    owner = _nearest(owner)
    reference.scope = None if owner is None else owner.references
    if reference.scope is not None:
        reference.scope.add(reference)
