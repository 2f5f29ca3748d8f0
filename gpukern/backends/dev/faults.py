"""Turns an exception in the user's function into the fault that the other modes report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from types import CodeType, TracebackType
from typing import NamedTuple

from gpukern_transpiler import ir
from gpukern_transpiler.errors import Span
from gpukern_transpiler.ir import FaultKind
from gpukern_transpiler.source import FunctionSource
from gpukern_transpiler.source.function import characters

from .hooks import TooManySteps


class Home(NamedTuple):
    """Where running code has its source."""

    source: FunctionSource
    shift: int  # added to the code's line numbers; text from the REPL or an edited file may have moved


# The faults that an exception may stand for. Those after the first need the compiler's word for it.
_KINDS: dict[type[Exception], tuple[FaultKind | None, ...]] = {
    IndexError: (FaultKind.INDEX,),
    AssertionError: (FaultKind.ASSERTION,),
    TooManySteps: (FaultKind.LOOP_LIMIT,),
    ZeroDivisionError: (None, FaultKind.ZERO_DIVISION),
    OverflowError: (None, FaultKind.OVERFLOW),
    ValueError: (None, FaultKind.VALUE, FaultKind.OVERFLOW),
    UnboundLocalError: (None, FaultKind.VALUE),
}


def fault_for(error: Exception, homes: Mapping[int, Home], program: ir.Program) -> ir.Fault | None:
    """None if the exception is Python's own affair, such as a domain error or a float divided by zero."""
    certain, *others = _KINDS.get(type(error), (None,))
    span = _innermost(error.__traceback__, homes)
    message = str(error)
    if span is None or message.startswith("math "):
        return None
    if isinstance(error, ZeroDivisionError) and "integer" in message:
        certain = FaultKind.ZERO_DIVISION
    on_line = [
        check.fault
        for check in ir.walk(program.body)
        if type(check) is ir.Check
        and check.fault.kind in (certain, *others)
        and _lines(check.fault.span) == _lines(span)
    ]
    checks = [fault for fault in on_line if (fault.span.start, fault.span.end) == (span.start, span.end)]
    # Python may point at another part of the line, or at none. Its one check will do, if it can be meant.
    has_columns = (span.start, span.end) != (0, len(span.text))
    if not checks and len({fault.cause for fault in on_line}) == 1:
        kind = on_line[0].kind
        if kind in (certain, FaultKind.VALUE) or (kind is FaultKind.OVERFLOW and not has_columns):
            checks = on_line
    if checks:
        fault = checks[0]
        if fault.kind is FaultKind.INDEX:  # only this mode knows the index
            return ir.Fault(fault.kind, f"{fault.cause} ({message})", fault.span, fault.kernel, fault.hint)
        return fault
    if certain is None:
        return None
    cause = message.partition("\n")[0] or "an assertion failed"
    return ir.Fault(certain, cause, span, program.name)


def _lines(span: Span | None) -> list[tuple[str, int]]:
    return [] if span is None else [*_lines(span.caller), (span.file, span.line)]


def _innermost(entry: TracebackType | None, homes: Mapping[int, Home]) -> Span | None:
    """The place in the kernel where the exception arose, or None if it came from other code."""
    span = None
    while entry is not None:
        frame = entry.tb_frame
        home = homes.get(id(frame.f_code))
        if home is not None:
            span = _span(entry, home, span)
        elif not frame.f_globals.get("__name__", "").startswith("gpukern"):
            span = None  # a native function's twin
        entry = entry.tb_next
    return span


def _span(entry: TracebackType, home: Home, caller: Span | None) -> Span:
    code, source = entry.tb_frame.f_code, home.source
    line = entry.tb_lineno + home.shift
    text = source.lines[line - source.first_line]
    first, last, start, end = _position(code, entry.tb_lasti)
    name = code.co_name
    if name.startswith("<") and name != "<lambda>" and caller is not None:  # a comprehension is no call
        name, caller = caller.function, caller.caller
    if start is None or end is None:
        return Span(source.file, line, 0, len(text), text, name, caller)
    end = characters(text, end) if first == last else len(text)
    return Span(source.file, line, characters(text, start), end, text, name, caller)


def _position(code: CodeType, offset: int) -> tuple[int | None, ...]:
    """First and last line, start and end column. Python 3.10 records no columns."""
    positions: Iterable[tuple[int | None, ...]] = getattr(code, "co_positions", tuple)()
    return next(islice(positions, offset // 2, None), (None,) * 4)
