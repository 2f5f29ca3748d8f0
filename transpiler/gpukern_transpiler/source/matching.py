"""Picks, from a listing, the definition that compiles to a function's code."""

from __future__ import annotations

import ast
import copy
import sys
import textwrap
from collections.abc import Iterator
from types import FunctionType

from .bytecode import Rewrite, compile_like, fingerprint, nested_code
from .checkers import code_with_checks, has_checks
from .function import FunctionNode, first_line
from .listing import Definition, Listing
from .quiet import parse


def match(function: FunctionType, listing: Listing) -> FunctionNode | None:
    """The function's tree, or None if nothing in the listing compiles to its code."""
    code = function.__code__
    expected = fingerprint(code)
    names = {name for inner in nested_code(code) for name in inner.co_names + inner.co_freevars}
    names.update(name for inner in nested_code(code) for name in inner.co_varnames + inner.co_cellvars)
    rewrite = _pytest_rewriter(function, listing.text) if "@pytest_ar" in names else None
    imports = listing.imports & names
    definitions = _nearest_first(function, listing.definitions.get(code.co_name, []))
    for node, compiled in _candidates(definitions):
        # IPython compiles a cell statement by statement, so the compiler sees none of its imports.
        for seen in (imports, ()) if imports else ((),):
            try:
                found = fingerprint(compile_like(code, compiled, seen, rewrite))
            except SyntaxError:  # such as a `nonlocal` that this code does not have
                break
            if found == expected:
                return _without_asserts(node) if sys.flags.optimize and not rewrite else node
    lines = (first_line(definition.node) for definition in definitions)
    for checked in code_with_checks(function, listing.text, lines) if has_checks(code) else ():
        if checked.co_name == code.co_name and fingerprint(checked) == expected:
            for definition in definitions:
                if first_line(definition.node) <= checked.co_firstlineno <= definition.node.lineno:
                    node = _mangled(definition)
                    return _without_asserts(node) if sys.flags.optimize else node
    return None


def _candidates(definitions: list[Definition]) -> Iterator[tuple[FunctionNode, FunctionNode]]:
    """Each definition's tree, with a tree of the same meaning that Python may have compiled."""
    for node in map(_mangled, definitions):
        yield node, node
    # IPython's autoreload compiles an edited function from `ast.unparse`, and bytecode depends on the lines.
    for definition in definitions if "IPython.extensions.autoreload" in sys.modules else ():
        if isinstance(node := _mangled(definition), ast.FunctionDef):
            text = textwrap.indent(ast.unparse(node), "    " if definition.owner else "")
            yield (
                node,
                next(
                    found
                    for found in ast.walk(parse(f"if True:\n{text}" if definition.owner else text))
                    if isinstance(found, ast.FunctionDef)
                ),
            )


def _nearest_first(function: FunctionType, definitions: list[Definition]) -> list[Definition]:
    """Equal code means the same, so the order only saves time and puts errors at the right twin."""
    code = function.__code__
    positions = code.co_positions() if sys.version_info >= (3, 11) else ()
    start = min(
        [(line, column) for line, _, column, end in positions if line and column and end], default=None
    )

    def distance(definition: Definition) -> tuple[int, bool, int]:
        node = definition.node
        after = start is not None and (node.lineno, node.col_offset) >= start
        return abs(first_line(node) - code.co_firstlineno), after, -node.col_offset

    return sorted(definitions, key=distance)


def _pytest_rewriter(function: FunctionType, text: str) -> Rewrite | None:
    """pytest rewrites the asserts of a test module; only its own rewriter can give the same code."""
    rewrite_asserts = getattr(sys.modules.get("_pytest.assertion.rewrite"), "rewrite_asserts", None)
    if rewrite_asserts is None:
        return None
    config = getattr(function.__globals__.get("__loader__"), "config", None)
    return lambda module, _: rewrite_asserts(module, text.encode(), None, config)


def _mangled(definition: Definition) -> FunctionNode:
    """Inside `class C`, Python reads `__name` as `_C__name`."""
    prefix = (definition.owner or "").lstrip("_")
    if not prefix:
        return definition.node
    fields = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg", ast.FunctionDef: "name"}

    def private(root: ast.AST) -> list[tuple[ast.AST, str, str]]:
        nodes = [(node, fields[type(node)]) for node in ast.walk(root) if type(node) in fields]
        named = [(node, field, getattr(node, field)) for node, field in nodes if node is not root]
        return [entry for entry in named if entry[2].startswith("__") and not entry[2].endswith("__")]

    if not private(definition.node):
        return definition.node
    root = copy.deepcopy(definition.node)
    for node, field, name in private(root):
        setattr(node, field, f"_{prefix}{name}")
    return root


class _AssertRemover(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.Pass:
        return ast.copy_location(ast.Pass(), node)


def _without_asserts(node: FunctionNode) -> FunctionNode:
    stripped: FunctionNode = _AssertRemover().visit(copy.deepcopy(node))
    return stripped
