"""Run-time type checkers, which wrap a function or add to its code, and leave its meaning as it is.

A kernel is the function without their checks: on the device there are no Python objects to check.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

from .bytecode import nested_code

_PACKAGES = ("beartype", "jaxtyping", "typeguard")
_ADDED_NAMES = frozenset({"__die_if_unbearable_beartype__", "__beartype__", "jaxtyped", "TypeCheckMemo"})


def is_checker(function: object) -> bool:
    """Whether it is a type checker's stand-in for its `__wrapped__`. A wrapper's own names are copies."""
    inner = getattr(function, "__wrapped__", None)
    if not isinstance(function, FunctionType) or not isinstance(inner, FunctionType):
        return False
    code = function.__code__
    return (
        code.co_filename.startswith("<@beartype")
        or str(function.__globals__.get("__name__")).partition(".")[0] in _PACKAGES
    )


def without_checkers(function: Any) -> Any:
    while is_checker(function):
        function = function.__wrapped__
    return function


def has_checks(code: CodeType) -> bool:
    """Whether an import hook has added to this code."""
    return any(_ADDED_NAMES.intersection(inner.co_names) for inner in nested_code(code))


def code_with_checks(function: FunctionType, text: str, lines: Iterable[int]) -> Iterator[CodeType]:
    """What the function's type checker makes of this text, in which it may be defined at any of `lines`."""
    code, namespace = function.__code__, function.__globals__
    loader: Any = namespace.get("__loader__")
    if type(loader).__module__.partition(".")[0] in _PACKAGES:
        yield from nested_code(loader.source_to_code(text.encode(), code.co_filename))
    elif "TypeCheckMemo" in code.co_names and "typeguard" in sys.modules:
        # `@typechecked` compiles the definition again from its module's text, and keeps no original.
        for line in lines:
            twin = FunctionType(code.replace(co_firstlineno=line), namespace, closure=function.__closure__)
            twin.__qualname__, twin.__module__ = function.__qualname__, function.__module__
            try:
                if inspect.getsource(sys.modules[twin.__module__]) == text:
                    yield sys.modules["typeguard"].typechecked(twin).__code__
            except (OSError, TypeError, KeyError):  # the module or its text has gone
                return
