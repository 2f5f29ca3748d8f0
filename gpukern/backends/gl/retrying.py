"""A second try for a call whose loops the driver cut short.

To be quick to compile, a shader has loops that the kernel could do without, and old llvmpipe counts their
passes towards its limit. The sizes seldom tell whether a call will get there, since a `while` or a `break`
depends on the data. So the quick shader runs first, and one that saves passes is compiled only if need be.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpukern_transpiler import ir

from ...core.compiling import with_deep_recursion
from ...core.verdicts import Verdict
from ..base import Routine, Scalars
from .session import Session


class RetryingRoutine(Routine):
    """It waits for each run, because only until then are the inputs sure to be there for another."""

    can_fault = rerunnable = True

    def __init__(self, session: Session, usual: Routine, make_thrifty: Callable[[], Routine]) -> None:
        self._session, self._make_thrifty = session, make_thrifty
        self._current = self._usual = usual
        self._thrifty: Routine | None = None
        self.shaders = usual.shaders

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        assert verdict is not None
        if self._current is self._thrifty:
            self._current.run(scalars, inputs, outputs, verdict)
            return
        fault = self._fault_of(self._usual, scalars, inputs, outputs)
        if self._is_cut(fault):
            thrifty = self._thrifty = self._thrifty or with_deep_recursion(self._make_thrifty)
            fault = self._fault_of(thrifty, scalars, inputs, outputs)
            if fault is None:
                self._current, self.shaders = thrifty, thrifty.shaders
        verdict.fault = verdict.fault or fault

    def _fault_of(
        self, routine: Routine, scalars: Scalars, inputs: list[Any], outputs: list[Any]
    ) -> ir.Fault | None:
        session, trial = self._session, Verdict(())
        routine.run(scalars, inputs, outputs, trial)
        session.inside(session.context.wait)  # collecting would wait too, but holding the GIL
        session.inside(session.collect)
        return trial.fault

    def _is_cut(self, fault: ir.Fault | None) -> bool:
        """Whether the fault is the driver's doing, and none of the kernel's own checks."""
        return fault is not None and all(fault not in shader.faults for shader, _ in self._usual.shaders)

    def is_cold(self) -> bool:
        return self._current.is_cold()

    def discard(self) -> None:
        self._usual.discard()
        if self._thrifty is not None:
            self._thrifty.discard()
