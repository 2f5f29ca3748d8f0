"""Compiles one definition by itself, and tells whether two code objects are the same program."""

from __future__ import annotations
import __future__

import ast
import copy
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from types import CodeType
from typing import Any, TypeAlias

from .function import FunctionNode
from .quiet import compile_tree, parse

Rewrite: TypeAlias = Callable[[ast.Module, FunctionNode], object]

_KIND = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR


def fingerprint(code: CodeType) -> tuple[object, ...]:
    """What the code does, without where it stands. Equal in every process of one Python version.

    Stored pickles hold fingerprints, so what goes into one cannot change.
    """
    return (
        code.co_code,
        getattr(code, "co_exceptiontable", b""),
        tuple([_constant(value) for value in code.co_consts]),
        (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars),
        (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & _KIND),
    )


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return fingerprint(value)
    if isinstance(value, str):
        # 3.10 keeps the qualified names of inner functions among the constants,
        # and the REPL's history leaves out a docstring's empty lines.
        return repr(re.sub(r"\n+", "\n", value.rpartition("<locals>.")[2]))
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return repr(value)  # unlike ==, this tells 1 from 1.0 and True, and 0.0 from -0.0


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """The code object and all those inside it."""
    yield code
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from nested_code(value)


def compile_like(
    model: CodeType,
    node: FunctionNode,
    imports: Iterable[str] = (),
    rewrite: Rewrite | None = None,
) -> CodeType:
    """The code of `node`, with the file name, free variables and `__future__` flags of `model`.

    From 3.11, `name.attribute()` compiles differently if an import in the same text binds the name:
    `imports` gives those names. `rewrite` may first change the module and the copy of `node` inside it.
    """
    bare = _without_header(copy.deepcopy(node) if rewrite else node)
    lines = [f"import {name}" for name in imports]
    lines.append(f"def enclosing({', '.join(model.co_freevars)}):")
    is_global = isinstance(bare, ast.FunctionDef) and bare.name not in model.co_freevars
    lines.append(f"    global {getattr(bare, 'name', '')}" if is_global else "    pass")
    module = parse("\n".join(lines))
    enclosing = module.body[-1]
    assert isinstance(enclosing, ast.FunctionDef)
    enclosing.body.append(ast.copy_location(ast.Expr(bare), bare) if isinstance(bare, ast.Lambda) else bare)
    if rewrite:
        rewrite(module, bare)
    flags = model.co_flags & __future__.annotations.compiler_flag
    return list(nested_code(compile_tree(module, model.co_filename, flags)))[2]


def _without_header(node: FunctionNode) -> FunctionNode:
    """A shallow copy, less what is evaluated outside the function."""

    def plain(parameter: Any) -> Any:
        return parameter and ast.copy_location(ast.arg(parameter.arg), parameter)

    bare, old = copy.copy(node), node.args
    bare.args = ast.arguments(
        posonlyargs=[plain(parameter) for parameter in old.posonlyargs],
        args=[plain(parameter) for parameter in old.args],
        vararg=plain(old.vararg),
        kwonlyargs=[plain(parameter) for parameter in old.kwonlyargs],
        kw_defaults=[None for _ in old.kwonlyargs],
        kwarg=plain(old.kwarg),
        defaults=[],
    )
    if isinstance(bare, ast.FunctionDef):
        vars(bare).update(decorator_list=[], returns=None, type_params=[])
    return bare
