"""Keeping an event loop responsive while the device works."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..core.cancellation import stop_flag
from .engine import Engine
from .handle import owned_in
from .ownership import hand_over, open_scope

T = TypeVar("T")


async def off_the_loop(engine: Engine, work: Callable[[], T]) -> T:
    """`work()` on another thread. A GPU in a host's context cannot leave its thread, and runs it here."""
    return work() if engine.backend.refusal is not None else await in_thread(work)


async def in_thread(work: Callable[[], T]) -> T:
    import asyncio  # here, to keep it out of start-up

    flag = np.zeros(1, np.int32)

    def stoppable() -> T:
        stop_flag.set(flag)  # in the thread's own copy of the context
        return work()

    try:
        return await asyncio.to_thread(stoppable)
    except asyncio.CancelledError:
        flag[0] = 1
        raise


def adopt(result: T) -> T:
    """Put the textures that another thread made for this task in the care of this task's scope."""
    for handle in owned_in(result):
        if handle.reference is not None:
            hand_over(handle.reference, open_scope.get())
    return result
