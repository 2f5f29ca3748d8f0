"""The recording of the combined function that is running, if any. `promises.py` has the rest.

Every call of a kernel asks here, so this imports nothing of the graph.
"""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ..runtime.engine import Engine
from ..storage.storage import Reference

open_recording: ContextVar[Any] = ContextVar("gpukern recording", default=None)


@dataclass
class CompileBudget:
    """The fused programs that one combined function may still compile.

    Calls in an order that never repeats would otherwise spend far more on compiling than they save.
    """

    compiles: int = 32


def draw_recorded() -> None:
    """Draw the calls that the running combined function, if any, has made so far."""
    if (recording := open_recording.get()) is not None and recording.open:
        recording.draw_all()


def promised_references(engine: Engine) -> list[Reference]:
    """Those of the running combined function's live handles that the pool does not know of yet."""
    recording = open_recording.get()
    promises = (
        [] if recording is None else [each for each in list(recording.pending) if each.engine is engine]
    )
    return [reference for promise in promises for reference in list(promise.references) if reference.is_users]
