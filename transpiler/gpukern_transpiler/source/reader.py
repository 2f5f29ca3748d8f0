"""Reads a function's source once, and carries it to another process."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from ..errors import CompileError, Span
from .bytecode import fingerprint
from .function import FunctionSource, first_line
from .listing import listing_of, split_lines
from .matching import match
from .origins import candidate_texts

_AS_TEXT = 'give the kernel as source text, as in kernel("def double(a): return 2 * a[thread.x]")'

# By identity: code objects from different files compare equal. An entry goes when its code does.
_sources: dict[int, tuple[weakref.ref[CodeType], FunctionSource]] = {}

# What other processes have sent. cloudpickle may send a class's method again, as new code with no record.
_adopted: dict[tuple[str, int, str], FunctionSource] = {}
_MOST_ADOPTED = 1024


def read(function: Callable[..., Any]) -> FunctionSource:
    """The source of a plain function or a method, checked against its code. Raises CompileError."""
    plain = _plain(function)
    known = _sources.get(id(plain.__code__))
    if known is not None:
        return known[1]
    try:
        source = _recover(plain)
    except RecursionError:
        cause = f"an expression in {plain.__name__}() is nested too deeply"
        raise CompileError(None, cause, "split it over several assignments") from None
    return _remember(plain.__code__, source)


class SourceRecord(NamedTuple):
    """What another process needs to read a function without its file. It pickles."""

    source: FunctionSource
    fingerprint: tuple[object, ...]


def export(function: Callable[..., Any]) -> SourceRecord:
    return SourceRecord(read(function), fingerprint(_plain(function).__code__))


def adopt(code: CodeType, record: SourceRecord) -> None:
    """Let `read` answer from the record for functions of this code.

    A record of other code is ignored: a function pickled by name may be another version here.
    """
    if fingerprint(code) == record.fingerprint:
        _adopted[_identity(code)] = _remember(code, record.source)
        for oldest in list(_adopted)[:-_MOST_ADOPTED]:
            _adopted.pop(oldest, None)


def _identity(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, repr(fingerprint(code))


def _remember(code: CodeType, source: FunctionSource) -> FunctionSource:
    key, forget = id(code), _sources.pop
    return _sources.setdefault(key, (weakref.ref(code, lambda _: forget(key, None)), source))[1]


def _plain(function: object) -> FunctionType:
    if isinstance(function, MethodType):
        function = function.__func__
    name = getattr(function, "__name__", type(function).__name__)
    if isinstance(function, functools.partial):
        cause = "a functools.partial has no source to compile"
        hint = "pass the fixed values as arguments, or write a lambda that calls the function with them"
    elif hasattr(function, "__wrapped__"):
        cause = f"{name}() is wrapped by a decorator, whose work a kernel would leave out"
        hint = f"remove the decorator, or use the function inside it: {name}.__wrapped__"
    elif isinstance(function, FunctionType):
        if not function.__code__.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            return function
        cause, hint = f"{name}() is async, and a kernel cannot wait", "define it with a plain def"
    elif isinstance(function, BuiltinFunctionType) or type(function).__name__ == "ufunc":
        cause = f"{name}() is built in, so it has no Python source to compile"
        hint = f"call it from a function of your own, such as lambda a: {name}(a[thread.x])"
    elif isinstance(function, type):
        cause, hint = f"{name} is a class, not a function", "use a def, a lambda or a method"
    else:
        cause = f"expected a Python function, not an object of class {type(function).__name__}"
        hint = "use its __call__ method" if callable(function) else "use a def, a lambda or source text"
    raise CompileError(None, cause, hint)


def _recover(function: FunctionType) -> FunctionSource:
    code = function.__code__
    if _adopted and (sent := _adopted.get(_identity(code))) is not None:
        return sent
    latest = None
    for latest in candidate_texts(function):
        listing = listing_of(latest)
        if listing and (node := match(function, listing)):
            first = first_line(node)
            lines = tuple(listing.lines[first - 1 : node.end_lineno])
            return FunctionSource(node, code.co_filename, code.co_name, first, lines)
    if latest is None or code.co_filename.startswith("<"):
        cause = f"Python has not kept the source of {code.co_name}(), which was defined in {code.co_filename}"
        raise CompileError(None, cause, f"define it in a file or a notebook, or {_AS_TEXT}")
    text = "".join(split_lines(latest)[code.co_firstlineno - 1 : code.co_firstlineno])
    raise CompileError(
        Span(code.co_filename, code.co_firstlineno, 0, len(text), text, code.co_name),
        f"the source of {code.co_name}() is not the code that Python is running: "
        "the file has changed since it was imported, or an import hook rewrote it",
        f"reload the module or restart Python, or {_AS_TEXT}",
    )
