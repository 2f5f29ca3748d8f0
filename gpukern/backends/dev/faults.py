"""Turns an exception in the user's function into the fault that the other modes report."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

from gpukern_transpiler import ir
from gpukern_transpiler.errors import Span
from gpukern_transpiler.ir import FaultKind
from gpukern_transpiler.source import FunctionSource
from gpukern_transpiler.source.function import characters

from .hooks import TooManySteps


class SourceLocation(NamedTuple):
    """Where running code has its source."""

    source: FunctionSource
    shift: int  # added to the code's line numbers; text from the REPL or an edited file may have moved


_OF_ARRAYS = (
    "operands could not|could not broadcast|shapes? |matmul|cannot reshape|zero-size|attempt to get|Singular"
)
_LIBRARIES = ("gpukern", "enum", "numpy", "dataclasses", "copy")  # which a kernel's own code calls

# An exception of the class whose message matches is that fault. If the last field is false, it is one only
# where the compiled kernel has such a check: a ValueError may as well be a domain error.
_FAULTS: tuple[tuple[type[Exception], str, FaultKind, bool], ...] = (
    (LookupError, "", FaultKind.INDEX, True),
    (AssertionError, "", FaultKind.ASSERTION, True),
    (TooManySteps, "", FaultKind.LOOP_LIMIT, True),
    (ZeroDivisionError, "integer", FaultKind.ZERO_DIVISION, True),
    (ZeroDivisionError, "division by zero", FaultKind.ZERO_DIVISION, False),  # all that 3.14 says
    (OverflowError, "cannot convert float|.* does not fit", FaultKind.OVERFLOW, True),
    (ValueError, "cannot convert float", FaultKind.OVERFLOW, True),
    (ValueError, f"the rows differ|{_OF_ARRAYS}", FaultKind.VALUE, True),
    (ValueError, "(?!math )", FaultKind.VALUE, False),
    (TypeError, r"i?vec\d\(\) takes|a colour has", FaultKind.VALUE, False),
    (NameError, "", FaultKind.VALUE, False),
)


def fault_for(
    error: Exception, locations: Mapping[int, SourceLocation], program: ir.Program
) -> ir.Fault | None:
    """None if the exception is Python's own affair, such as a domain error or a float divided by zero."""
    span, message = _innermost(error.__traceback__, locations), str(error)
    for exception, pattern, kind, is_certain in _FAULTS:
        if span and isinstance(error, exception) and re.match(pattern, message):
            fault = _compiled_fault(program, kind, span, is_certain or kind is FaultKind.VALUE, message)
            if fault is None and is_certain:  # its check was merged with another, or cannot be told from one
                return ir.Fault(kind, message.partition("\n")[0] or "an assertion failed", span, program.name)
            if fault and kind is FaultKind.INDEX:  # only this mode knows the index
                return replace(fault, cause=f"{fault.cause} ({message})")
            return fault
    return None


def unsigned_checks(program: ir.Program) -> set[tuple[str, int]]:
    """The lines on which the other modes check that an int fits the unsigned type that it meets."""
    faults = [check.fault for check in ir.walk(program.body) if type(check) is ir.Check]
    return {(fault.span.file, fault.span.line) for fault in faults if " is used as a uint" in fault.cause}


def is_on(
    lines: Container[tuple[str, int]], locations: Mapping[int, SourceLocation], frame: FrameType
) -> bool:
    location = locations.get(id(frame.f_code))
    return location is not None and (location.source.file, frame.f_lineno + location.shift) in lines


def _compiled_fault(
    program: ir.Program, kind: FaultKind, span: Span, by_line: bool, message: str
) -> ir.Fault | None:
    """The fault that the other modes report at this place, or `by_line` the only one on its line."""
    faults = [check.fault for check in ir.walk(program.body) if type(check) is ir.Check]
    on_line = [fault for fault in faults if fault.kind is kind and _lines(fault.span) == _lines(span)]
    if axis := re.search(r"(axis \d+ of) (.*), of length", message):
        on_line = [fault for fault in on_line if "{} `{}`".format(*axis.groups()) in fault.cause] or on_line
    for fault in on_line:
        if (fault.span.start, fault.span.end) == (span.start, span.end):
            return fault
    return on_line[0] if by_line and len({fault.cause for fault in on_line}) == 1 else None


def _lines(span: Span | None) -> list[tuple[str, int]]:
    return [] if span is None else [*_lines(span.caller), (span.file, span.line)]


def _innermost(entry: TracebackType | None, locations: Mapping[int, SourceLocation]) -> Span | None:
    """The place in the kernel where the exception arose, or None if it came from other code."""
    span = None
    while entry is not None:
        frame = entry.tb_frame
        location = locations.get(id(frame.f_code))
        if location is not None:
            span = _span(entry, location, span)
        elif not frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
            span = None  # a native function's twin
        entry = entry.tb_next
    return span


def _span(entry: TracebackType, location: SourceLocation, caller: Span | None) -> Span:
    code, source = entry.tb_frame.f_code, location.source
    line = entry.tb_lineno + location.shift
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
