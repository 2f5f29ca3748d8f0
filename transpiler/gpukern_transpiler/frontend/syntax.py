"""What can be told from the tree alone."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import lru_cache

_REFUSALS: dict[str, tuple[str, str]] = {
    "Import": ("`import`", "import at the top of the module"),
    "ImportFrom": ("`import`", "import at the top of the module"),
    "Global": ("`global`", "globals can be read without it; return what you want to keep"),
    "Nonlocal": ("`nonlocal`", "return the new value from the inner function"),
    "Try": ("`try`", "test for the condition with `if`"),
    "TryStar": ("`try`", "test for the condition with `if`"),
    "Raise": ("`raise`", 'write `assert condition, "message"`'),
    "With": ("`with`", "move it outside the kernel"),
    "ClassDef": ("a class definition", "define the class outside the kernel"),
    "Delete": ("`del`", "remove it: variables take no memory once they are no longer read"),
    "Yield": (
        "`yield`",
        "a kernel returns one element; use a generator expression inside `sum` and the like",
    ),
    "YieldFrom": ("`yield`", "use a generator expression inside `sum` and the like"),
    "Await": ("`await`", "await the kernel's `call_async` instead"),
    "AsyncFunctionDef": ("`async def`", "write a plain function"),
    "Set": ("a set", "write a tuple"),
    "SetComp": ("a set", "write a list comprehension, which keeps duplicates"),
    "DictComp": ("a dict comprehension", "write the dict out, with literal keys"),
    "JoinedStr": ("an f-string", "kernels compute only with numbers; an `assert` takes a plain string"),
    "Starred": ("`*` here", "unpack into a tuple, a list or a call"),
}


def refusal(node: ast.AST) -> tuple[str, str]:
    """The cause and the remedy for syntax that the language lacks."""
    kind = type(node).__name__
    what, hint = _REFUSALS.get(kind, (f"this syntax ({kind})", "move it outside the kernel"))
    return f"{what} is not supported in a kernel", hint


@lru_cache(maxsize=1024)
def assigned_names(*nodes: ast.AST) -> Sequence[str]:
    """The names that these statements bind in their own scope."""
    names: dict[str, None] = {}
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        if type(node) is ast.Name:
            if type(node.ctx) is not ast.Load:
                names[node.id] = None
        elif isinstance(node, ast.FunctionDef):
            names[node.name] = None
            pending += [default for default in (*node.args.defaults, *node.args.kw_defaults) if default]
        elif isinstance(node, ast.Lambda):
            pending.append(node.args)
        elif not isinstance(node, ast.Constant | ast.comprehension):
            if isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
                names[node.name] = None
            pending += reversed(list(ast.iter_child_nodes(node)))
    return list(names)


def parameters(node: ast.FunctionDef | ast.Lambda) -> list[ast.arg]:
    """The named parameters, in the order written."""
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]


def always_jumps(statements: Sequence[ast.stmt]) -> bool:
    while statements and isinstance(last := statements[-1], ast.If) and always_jumps(last.body):
        statements = last.orelse
    return bool(statements) and isinstance(statements[-1], ast.Return | ast.Break | ast.Continue)


def negative_literals(index: ast.expr) -> list[ast.expr]:
    parts = index.elts if isinstance(index, ast.Tuple) else [index]
    return [
        part
        for part in parts
        if isinstance(part, ast.UnaryOp)
        and isinstance(part.op, ast.USub)
        and isinstance(part.operand, ast.Constant)
        and part.operand.value
    ]
