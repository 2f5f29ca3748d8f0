"""Python's own compiler, for text whose warnings Python has given already, on any number of threads."""

from __future__ import annotations

import ast
import os
import re
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from types import CodeType
from typing import Any, TypeVar

T = TypeVar("T")

# `catch_warnings` would swap the filters of every thread. This filter matches only what is compiled here.
_FILE = "<gpukern: compiling again>"
_IGNORE = ("ignore", None, Warning, re.compile(re.escape(_FILE)), 0)

# Python 3.11 and 3.12 count a tree's depth in one place for all threads, and fail if two build trees at once.
_lock = threading.RLock()
_MOST_TRIES = 20


def parse(text: str, file: str | None = None) -> ast.Module:
    """With a `file`, the text is new, and its warnings are given."""
    for _ in range(_MOST_TRIES - 1):
        with suppress(SystemError):  # the other tree may be the program's own, made outside the lock
            return _parse(text, file)
    return _parse(text, file)


def _parse(text: str, file: str | None) -> ast.Module:
    with _lock:
        return ast.parse(text, file) if file else _quietly(lambda: ast.parse(text, _FILE))


def compile_tree(tree: ast.Module, file: str, flags: int) -> CodeType:
    return _in_file(_quietly(lambda: compile(tree, _FILE, "exec", flags, dont_inherit=True)), file)


def _quietly(work: Callable[[], T]) -> T:
    # From Python 3.14, each context may have filters of its own.
    filters: Any = getattr(warnings, "_get_filters", lambda: warnings.filters)()
    try:
        filters.insert(0, _IGNORE)
        return work()
    finally:
        try:  # noqa: SIM105 (Ctrl-C could come inside `suppress`)
            filters.remove(_IGNORE)
        except ValueError:  # another thread has reset the filters
            pass


def _in_file(code: CodeType, file: str) -> CodeType:
    constants = [_in_file(value, file) if isinstance(value, CodeType) else value for value in code.co_consts]
    return code.replace(co_filename=file, co_consts=tuple(constants))


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
