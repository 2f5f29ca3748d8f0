"""Reads a function's name and types from GLSL source. The rest is left to the driver."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from ..errors import CompileError, Span
from ..types import BOOL, F32, I32, U32, Type

# The types that a native function can exchange with a kernel, as its source names them.
TYPE_NAMES = {F32: "float", I32: "int", U32: "uint", BOOL: "bool"}
_TYPES = {name: (type, 1) for type, name in TYPE_NAMES.items()} | {
    f"{'' if name == 'float' else name[0]}vec{width}": (type, width)
    for type, name in TYPE_NAMES.items()
    for width in (2, 3, 4)
}
_HARMLESS = {"in", "const", "highp", "mediump", "lowp", "precise"}
_ALLOWED = "use float, int, uint, bool, or a vector of those such as vec3 or ivec2"

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_HEADER = re.compile(r"\s*(?P<result>[^()=]*?[\s\]])(?P<name>\w+)\s*\((?P<parameters>[^()]*)\)\s*")


class Signature(NamedTuple):
    name: str
    parameters: tuple[tuple[Type, int], ...]
    result: tuple[Type, int]


def read_signature(source: str, name: str | None, origin: Span | None) -> Signature:
    """The signature of the last function defined, or of the last one with this name."""
    reader = _Reader(source, origin)
    headers = reader.headers()
    chosen = [header for header in headers if name in (None, header["name"])]
    if not headers:
        hint = 'write a whole one, such as "float twice(float x) { return 2.0 * x; }"'
        raise CompileError(origin, "this GLSL source defines no function", hint)
    if not chosen:
        hint = f"it defines {', '.join(header['name'] for header in headers)}"
        raise CompileError(origin, f"this GLSL source defines no function named {name}", hint)
    return reader.signature(chosen[-1])


class _Reader:
    def __init__(self, source: str, origin: Span | None) -> None:
        self.source = source
        self.origin = origin
        self.code = _DIRECTIVE.sub(_blank, _COMMENT.sub(_blank, source))  # offsets are those of `source`

    def headers(self) -> list[re.Match[str]]:
        """What stands before each outermost `{` that opens a function."""
        headers = []
        start = 0
        opened: list[int] = []
        for mark in re.finditer(r"[{};]", self.code):
            if mark[0] == "{":
                if not opened and (header := _HEADER.fullmatch(self.code, start, mark.start())):
                    headers.append(header)
                opened.append(mark.start())
            elif mark[0] == "}":
                if not opened:
                    self.refuse(*mark.span(), "this } closes nothing", "remove it, or add the missing {")
                opened.pop()
            start = mark.end()
        if opened:
            self.refuse(opened[-1], opened[-1] + 1, "this { is never closed", "add the missing }")
        return headers

    def signature(self, header: re.Match[str]) -> Signature:
        name = header["name"]
        result = self.type_at(*header.span("result"), f"the result of {name}()")
        parameters = []
        if header["parameters"].strip() not in ("", "void"):
            start = header.start("parameters")
            for number, text in enumerate(header["parameters"].split(","), 1):
                parameters.append(self.type_at(start, start + len(text), f"parameter {number} of {name}()"))
                start += len(text) + 1
        return Signature(name, tuple(parameters), result)

    def type_at(self, start: int, end: int, what: str) -> tuple[Type, int]:
        text = self.code[start:end]
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        words = [word for word in re.findall(r"\w+", text) if word not in _HARMLESS]
        if "out" in words or "inout" in words:
            hint = "return the value instead; a vector holds up to four"
            self.refuse(start, end, f"{what} is an out parameter, which Python cannot receive", hint)
        if "[" in text:
            hint = "index the array in the kernel, and pass numbers or vectors"
            self.refuse(start, end, f"{what} is an array, which a native function cannot exchange", hint)
        if not words:
            self.refuse(start, end, f"{what} has no type", _ALLOWED)
        if words[0] not in _TYPES:
            self.refuse(
                start, end, f"{what} has the type {words[0]}, which a kernel cannot exchange", _ALLOWED
            )
        return _TYPES[words[0]]

    def refuse(self, start: int, end: int, cause: str, hint: str) -> NoReturn:
        raise CompileError(span_in(self.source, self.origin, start, end), cause, hint)


def span_in(source: str, origin: Span | None, start: int, end: int) -> Span:
    """Where a part of GLSL source stands in the user's file, if `origin` says where its first line does."""
    line = source.count("\n", 0, start)
    column = start - (source.rfind("\n", 0, start) + 1)
    text = source.split("\n")[line]
    if origin is None:
        return Span("<native>", line + 1, column, column + end - start, text, "GLSL")
    if line == 0:
        text, column = origin.text, column + origin.start
    return Span(origin.file, origin.line + line, column, column + end - start, text, origin.function)


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])
