"""Places in the user's source, and the errors that point at them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one line of the user's source. Columns count characters from 0."""

    file: str
    line: int
    start: int
    end: int
    text: str  # the whole line
    function: str
    caller: Span | None = None  # the call through which this helper was reached

    def quote(self) -> str:
        """The chain of calls down to this place, underlined, in the layout of a traceback."""
        code = self.text.strip()
        indent = len(self.text) - len(self.text.lstrip())
        start = max(self.start - indent, 0)
        underline = " " * start + "^" * max(min(self.end - indent, len(code)) - start, 1)
        here = f'  File "{self.file}", line {self.line}, in {self.function}\n    {code}\n    {underline}'
        return here if self.caller is None else f"{self.caller.quote()}\n{here}"


class GpuKernError(Exception):
    """The base of every error that gpukern raises."""

    __module__ = "gpukern"


class CompileError(GpuKernError):
    """The function uses something that a kernel cannot do. `filename` and `lineno` say where."""

    __module__ = "gpukern"

    def __init__(self, span: Span | None, cause: str, hint: str | None = None) -> None:
        super().__init__(span, cause, hint)
        self.span = span
        self.cause = cause
        self.hint = hint
        self.filename = span.file if span else None
        self.lineno = span.line if span else None

    def __str__(self) -> str:
        parts = [self.cause, self.span and self.span.quote(), self.hint and f"Hint: {self.hint}"]
        return "\n".join(part for part in parts if part)


class ArgumentError(GpuKernError, TypeError):
    """A kernel was called with arguments that it cannot take."""

    __module__ = "gpukern"
