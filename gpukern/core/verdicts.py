"""Whether each call went wrong. A pipelined call does not wait to find out, so results carry a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from weakref import ref

from gpukern_transpiler.ir import Fault, FaultKind

from .. import errors
from .sites import Site, describe

MOST_PENDING = 1024

_ERRORS: dict[FaultKind, type[errors.GpuKernError]] = {
    FaultKind.INDEX: errors.KernelIndexError,
    FaultKind.OVERFLOW: errors.KernelOverflowError,
    FaultKind.ZERO_DIVISION: errors.KernelZeroDivisionError,
    FaultKind.ASSERTION: errors.KernelAssertionError,
    FaultKind.VALUE: errors.KernelValueError,
    FaultKind.LOOP_LIMIT: errors.LoopLimitError,
}


def called_at(fault: Fault, site: Site) -> Fault:
    """For a call that may be run long after it was made."""
    return replace(fault, caller=describe(site))


def _error_for(fault: Fault) -> errors.GpuKernError:
    hint = f"\nHint: {fault.hint}" if fault.hint else ""
    call = f"\nIt was called at {fault.caller}." if fault.caller else ""
    error = _ERRORS[fault.kind](f"kernel {fault.kernel}: {fault.cause}\n{fault.span.quote()}{call}{hint}")
    vars(error).update(filename=fault.span.file, lineno=fault.span.line)
    return error


class Failure:
    """One call's fault, shared by everything computed from that call. It is `unreported` until raised."""

    def __init__(self, fault: Fault, unreported: dict[ref[Failure], Fault]) -> None:
        self.fault = fault
        self._unreported = unreported
        unreported[ref(self)] = fault

    def report(self) -> errors.GpuKernError:
        self._unreported.pop(ref(self), None)
        return _error_for(self.fault)


class Verdict:
    """On one call and the calls that fed it. The back end fills in `fault`; settling gives `failure`."""

    __slots__ = ("dependencies", "failure", "fault", "settled", "site")
    site: Site  # set only for a call that was given an `Array`

    def __init__(self, dependencies: Sequence[Verdict]) -> None:
        self.dependencies = dependencies
        self.fault: Fault | None = None
        self.failure: Failure | None = None
        self.settled = False


class Verdicts:
    """The verdicts that are not settled yet, in the order of their calls."""

    def __init__(self) -> None:
        self.pending: list[Verdict] = []
        self._unreported: dict[ref[Failure], Fault] = {}  # earliest first
        self._sweep_above = 0

    def settle(self) -> None:
        """Call this once the back end has collected its faults."""
        for verdict in self.pending:
            if verdict.settled:
                continue
            for dependency in verdict.dependencies:
                verdict.failure = verdict.failure or dependency.failure
            if verdict.failure is None and verdict.fault is not None:
                fault = called_at(verdict.fault, verdict.site) if hasattr(verdict, "site") else verdict.fault
                verdict.failure = Failure(fault, self._unreported)
            verdict.settled, verdict.dependencies = True, ()
        self.pending.clear()
        if len(self._unreported) > self._sweep_above:
            # No read can report a failure whose textures have all gone, so only the earliest such matters.
            for gone in [failure for failure in self._unreported if failure() is None][1:]:
                del self._unreported[gone]
            self._sweep_above = len(self._unreported) * 5 // 4

    def raise_unreported(self) -> None:
        """Raise the earliest fault that no read has raised, and count the later ones as reported too."""
        if self._unreported:
            error = _error_for(next(iter(self._unreported.values())))
            self._unreported.clear()
            raise error
