"""A text, parsed once, with an index of the functions that it defines."""

from __future__ import annotations

import ast
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .function import FunctionNode
from .quiet import parse


class Definition(NamedTuple):
    node: FunctionNode
    owner: str | None  # the innermost class around it


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Listing:
    text: str
    lines: list[str]
    definitions: dict[str, list[Definition]]  # by `co_name`
    imports: frozenset[str]  # the global names that an import binds


def split_lines(text: str) -> list[str]:
    """Lines as the parser counts them; `str.splitlines` also breaks at form feeds."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


@lru_cache(maxsize=16)
def listing_of(text: str) -> Listing | None:
    """None if the text is not Python."""
    try:
        tree = parse(text)
    except (SyntaxError, ValueError):
        return None
    lines = split_lines(text)
    with_lambda = [number for number, line in enumerate(lines, 1) if "lambda" in line]
    definitions: dict[str, list[Definition]] = {}
    imports: set[str] = set()
    pending: list[tuple[ast.AST, str | None, bool]] = [(tree, None, True)]
    while pending:
        node, owner, is_global = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            definitions.setdefault(getattr(node, "name", "<lambda>"), []).append(Definition(node, owner))
        elif is_global and isinstance(node, ast.Import | ast.ImportFrom):
            imports.update((alias.asname or alias.name).partition(".")[0] for alias in node.names)
        if isinstance(node, ast.ClassDef):
            owner = node.name
        is_global = is_global and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        for child in ast.iter_child_nodes(node):
            # Most of a tree is expressions, and few of those can hold a function.
            if not isinstance(child, ast.expr) or _touches(child, with_lambda):
                pending.append((child, owner, is_global))
    return Listing(text, lines, definitions, frozenset(imports - {"*"}))


def _touches(node: ast.expr, lines: list[int]) -> bool:
    after = bisect_left(lines, node.lineno)
    return after < len(lines) and lines[after] <= (node.end_lineno or node.lineno)
