"""Turns source text into a real function, which tracebacks and pdb can show."""

from __future__ import annotations

import ast
import cmath
import linecache
import math
import traceback
import weakref
import zlib
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .. import language
from ..errors import CompileError, Span
from .listing import split_lines
from .origins import LISTING
from .quiet import parse

_RESULT = "__kernel__"
_FORM = "write a def or a lambda; imports, assignments and helper functions may come before it"


@dataclass(eq=False)
class _Module:
    """Compiled text. Its lines stay in linecache while a function made from it lives."""

    file: str
    text: str
    code: CodeType


_modules: weakref.WeakValueDictionary[str, _Module] = weakref.WeakValueDictionary()


def define(text: str) -> FunctionType:
    """The last function in `text`. It sees `math`, `np` and the names of the language."""
    module = _compile(text)
    lines = [line + "\n" for line in module.text.split("\n")]
    linecache.cache[module.file] = (len(module.text), None, lines, module.file)
    namespace: dict[str, Any] = {
        "__name__": module.file,
        LISTING: module,
        "math": math,
        "cmath": cmath,
        "np": np,
    }
    namespace.update(language.NAMES)
    try:
        exec(module.code, namespace)
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        line = [line for frame, line in frames if frame.f_code is module.code][-1]
        cause = f"running the kernel's text raised {type(error).__name__}: {error}"
        raise CompileError(_span(module.file, module.text, line), cause) from error
    function = namespace.pop(_RESULT)
    if not isinstance(function, FunctionType):
        raise CompileError(None, "a decorator in the kernel's text replaced the function", "remove it")
    return function


@lru_cache(maxsize=128)
def _compile(original: str) -> _Module:
    text = _dedent(original)
    data = text.encode(errors="replace")
    file = f"<kernel-{zlib.crc32(data):08x}{zlib.adler32(data):08x}>"
    module = _modules.get(text)
    if module is None:
        try:
            tree = parse(text, file)
            _keep_last_function(tree, file, text)
            code = compile(tree, file, "exec", dont_inherit=True)
        except SyntaxError as error:
            start = (error.offset or 1) - 1
            end = (error.end_offset or 1) - 1 if error.end_lineno == error.lineno else None
            span = _span(file, text, error.lineno or 1, start, end)
            raise CompileError(span, f"the kernel's text is not valid Python: {error.msg}") from None
        except ValueError as error:  # a null byte, or a lone surrogate
            raise CompileError(None, f"the kernel's text is not valid Python: {error}") from None
        except (RecursionError, MemoryError):  # the parser reports a full stack as the latter
            cause = "an expression in the kernel's text is nested too deeply"
            raise CompileError(None, cause, "split it over several assignments") from None
        module = _modules[text] = _Module(file, text, code)
        weakref.finalize(module, linecache.cache.pop, file, None)
    return module


def _dedent(text: str) -> str:
    """Unlike `textwrap.dedent`, this is not stopped by a comment at the margin."""
    lines = split_lines(text)
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    margin = first[: len(first) - len(first.lstrip())]
    return "\n".join(line.removeprefix(margin) for line in lines)


def _keep_last_function(tree: ast.Module, file: str, text: str) -> None:
    """Check the statements, and add one that stores the kernel under a known name."""
    kernel: tuple[int, ast.expr] | None = None
    for position, statement in enumerate(tree.body):
        match statement:
            case (
                ast.FunctionDef(name)
                | ast.AsyncFunctionDef(name)
                | ast.Assign([ast.Name(name)], ast.Lambda())
            ):
                kernel = position + 1, ast.Name(name, ast.Load())
            case ast.Expr(ast.Lambda() as function):
                tree.body[position] = ast.copy_location(ast.Pass(), statement)
                kernel = position + 1, function
            case ast.Import() | ast.ImportFrom() | ast.Assign() | ast.AnnAssign() | ast.Expr(ast.Constant()):
                pass
            case _:
                cause = "this statement stands outside any function in the kernel's text"
                raise CompileError(_span(file, text, statement.lineno), cause, _FORM)
    if kernel is None:
        raise CompileError(None, "the kernel's text defines no function", _FORM)
    position, value = kernel
    store = ast.copy_location(ast.Assign([ast.Name(_RESULT, ast.Store())], value), tree.body[position - 1])
    for node in (store.targets[0], *([value] if isinstance(value, ast.Name) else [])):
        ast.copy_location(node, store)
    tree.body.insert(position, store)


def _span(file: str, text: str, line: int, start: int = 0, end: int | None = None) -> Span:
    content = "".join(text.split("\n")[line - 1 : line])
    return Span(file, line, start, len(content) if end is None else end, content, "<module>")
