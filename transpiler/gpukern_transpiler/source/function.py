"""The source of one function."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TypeAlias

from ..errors import Span

FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class FunctionSource:
    """A function's tree, which is shared and must not be changed, and the lines that it spans.

    The tree says what Python runs: a class's `__private` names are mangled, and `-O` has removed the
    asserts. Decorators, defaults and annotations are not part of a code object, so they are unverified:
    take them from the function.
    """

    node: FunctionNode
    file: str
    name: str
    first_line: int  # the number of `lines[0]`, which is the first decorator if there is one
    lines: tuple[str, ...]

    def span(self, node: ast.AST, function_name: str, caller: Span | None = None) -> Span:
        """Where `node` stands. Of a node on several lines, this is the part on the first."""
        line = getattr(node, "lineno", None)
        if line is None:
            return self.span(self.node, function_name, caller)
        text = self.lines[line - self.first_line]
        start = characters(text, getattr(node, "col_offset", 0))
        if getattr(node, "end_lineno", None) == line:
            end = characters(text, getattr(node, "end_col_offset", 0))
        else:
            end = len(text)
        return Span(self.file, line, start, end, text, function_name, caller)


def characters(text: str, offset: int) -> int:
    """A column in characters, from the offset in UTF-8 bytes that trees and code objects hold."""
    return offset if text.isascii() else len(text.encode()[:offset].decode(errors="ignore"))


def first_line(node: FunctionNode) -> int:
    """The line that Python records as a function's first."""
    decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
    return decorators[0].lineno if decorators else node.lineno
