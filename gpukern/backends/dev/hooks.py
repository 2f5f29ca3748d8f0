"""Adds to a function's code the few things that cannot be done from outside it.

The new code has the user's file and lines, so debuggers and coverage take it for the original. A trace
function could count a loop's steps too, but would displace theirs. Code that needs no hook is not touched.
"""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import repeat
from types import CodeType
from typing import Any, NoReturn, TypeVar

from gpukern_transpiler.source import FunctionNode, FunctionSource, has_checks
from gpukern_transpiler.source.bytecode import compile_like

from .annotations import Annotations

Node = TypeVar("Node", bound=ast.AST)


class TooManySteps(Exception):
    """A `while` loop has passed `loop_max_iterations`."""


class Hooks:
    """The hooks of one call. With `mark_returns`, `returned` holds the line of the kernel's last `return`."""

    def __init__(self, loop_limit: int, mark_returns: bool) -> None:
        self.returned: deque[int] = deque(maxlen=1)
        self._loop_limit, self._mark_returns = loop_limit, mark_returns

    def code(self, source: FunctionSource, code: CodeType, is_kernel: bool) -> CodeType:
        return _hooked(source, code, is_kernel and self._mark_returns) or code

    def names(self, annotations: Annotations) -> dict[str, Any]:
        """The globals that hooked code calls, under names that a user cannot write.

        Those of loops and returns are built in, so that a debugger does not step into them.
        """
        return {
            "@steps": partial(repeat, True, self._loop_limit + 1),  # the last test starts no step
            "@next": next,
            "@stop": self._stop,
            "@returned": self.returned.append,
            "@converting": annotations.converting,
            "@converted": annotations.converted,
        }

    def _stop(self) -> NoReturn:
        raise TooManySteps(f"this loop did not end within {self._loop_limit:,} steps")


@lru_cache(maxsize=64)
def _hooked(source: FunctionSource, code: CodeType, mark_returns: bool) -> CodeType | None:
    """The code with its hooks, or None if it needs none."""
    inner = [node for node in ast.walk(source.node) if node is not source.node]
    if (
        not mark_returns
        and not has_checks(code)
        and not any(isinstance(n, ast.While | ast.AnnAssign) or _is_annotated(n) for n in inner)
    ):
        return None

    def rewrite(_: ast.Module, function: FunctionNode) -> None:
        _Rewriter().generic_visit(function)
        for statement in own_returns(function) if mark_returns else ():
            line = _call("@returned", ast.Constant(statement.lineno))
            pair = ast.Tuple([statement.value or ast.Constant(None), line], ast.Load())
            statement.value = _at(statement, ast.Subscript(pair, ast.Constant(0), ast.Load()))

    return compile_like(code, source.node, rewrite=rewrite)


def own_returns(node: ast.AST) -> Iterator[ast.Return]:
    """A function's `return` statements, without those of the functions inside it."""
    pending = list(ast.iter_child_nodes(node))[::-1]
    while pending:
        child = pending.pop()
        if isinstance(child, ast.Return):
            yield child
        elif not isinstance(child, ast.FunctionDef | ast.expr):
            pending.extend(list(ast.iter_child_nodes(child))[::-1])


def _is_annotated(node: ast.AST) -> bool:
    if not isinstance(node, ast.FunctionDef):
        return False
    parameters = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
    return node.returns is not None or any(parameter.annotation for parameter in parameters)


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, ast.expr) else super().visit(node)

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        self.generic_visit(node)
        steps = f"@steps{node.lineno}"
        step = _call("@next", ast.Name(steps, ast.Load()), ast.Constant(False))
        allowed = _at(node, ast.BoolOp(ast.Or(), [step, _call("@stop")]))
        node.test = _at(node.test, ast.BoolOp(ast.And(), [allowed, node.test]))
        return [_at(node, ast.Assign([ast.Name(steps, ast.Store())], _call("@steps"))), node]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        if node.value is not None:
            annotation = ast.Constant(ast.unparse(node.annotation))
            node.value = _at(node.value, _call("@converted", node.value, annotation))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        self.generic_visit(node)
        if _is_annotated(node):
            node.decorator_list.append(_at(node, ast.Name("@converting", ast.Load())))
        return node


def _call(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(args), [])


def _at(place: ast.stmt | ast.expr, node: Node) -> Node:
    """Put new nodes at the start of `place`, so that they add no line to what is traced."""
    for part in ast.walk(node):
        if not hasattr(part, "lineno"):
            line, column = place.lineno, place.col_offset
            vars(part).update(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)
    return node
