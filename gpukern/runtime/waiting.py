"""Keeping an event loop responsive while the device works."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from .engine import Engine
from .handle import handles_in
from .ownership import hand_over, open_scope

T = TypeVar("T")


async def off_the_loop(engine: Engine, work: Callable[[], T]) -> T:
    """`work()` on another thread. A GPU in a host's context cannot leave its thread, and runs it here."""
    return work() if engine.backend.refusal is not None else await in_thread(work)


async def in_thread(work: Callable[[], T]) -> T:
    import asyncio  # here, to keep it out of start-up

    return await asyncio.to_thread(work)


def adopt(result: T) -> T:
    """Put the textures that another thread made for this task in the care of this task's scope."""
    for handle in handles_in(result):
        hand_over(handle.reference, open_scope.get())
    return result
