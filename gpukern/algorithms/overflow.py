"""The fault of an integer total that does not fit its type."""

from __future__ import annotations

import linecache
from collections.abc import Callable

from gpukern_transpiler.errors import Span
from gpukern_transpiler.ir import Fault, FaultKind

from ..core.sites import callers_frame
from ..core.verdicts import Verdict
from ..runtime.engine import Engine
from ..runtime.handle import Handle
from .passes import Words


def too_large_a_total(name: str, result: Handle) -> Fault:
    """It names the line of the user's program that is running now."""
    frame, _ = callers_frame()
    file, line = frame.f_code.co_filename, frame.f_lineno
    text = linecache.getline(file, line).rstrip()
    span, type = Span(file, line, 0, len(text), text, frame.f_code.co_name), result.form.element
    if type.is_wide:
        return Fault(FaultKind.OVERFLOW, f"a total does not fit in {type}", span, name, "add up floats")
    hint = "leave out pipeline=True to get exact 64-bit totals, or add up a texture of int64 or of floats"
    return Fault(FaultKind.OVERFLOW, f"a total does not fit in the {type} of a texture", span, name, hint)


class _Restated(Verdict):
    """The verdict on a pass, with the algorithm's fault in place of the failed `assert` in its kernel."""

    __slots__ = ("_meaning", "_own")

    def __init__(self, own: Verdict, meaning: Fault) -> None:
        self.dependencies, self.failure, self.settled = own.dependencies, None, False
        self._own, self._meaning = own, meaning

    @property
    def fault(self) -> Fault | None:  # type: ignore[override]
        return self._meaning if self._own.fault is not None else None


def checked_totals(engine: Engine, name: str, last_pass: Callable[[], Words]) -> Handle:
    """The result of a pass that asserts that its totals fit. As with any kernel, nothing waits for it."""

    def restate(result: Handle) -> None:
        storage, pending = result.storage(), engine.verdicts.pending
        if pending and pending[-1] is storage.verdict:
            storage.verdict = pending[-1] = _Restated(pending[-1], too_large_a_total(name, result))

    with engine.lock:  # or another thread might settle the verdict first
        (result,) = last_pass()
        engine.perform(restate, result)
    return result
