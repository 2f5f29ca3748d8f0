"""From what is given to `kernel` to a plain function, and the arguments that are fixed for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

from gpukern_transpiler import source

from ..errors import CompileError


def unwrap(given: Any) -> tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]:
    """The function inside methods, partials, Numba and type checkers; its first arguments; its keywords."""
    function: Any = source.define(given) if isinstance(given, str) else given
    bound: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    while True:
        function = source.without_checkers(function)
        if isinstance(function, MethodType):
            function, bound = function.__func__, (function.__self__, *bound)
        elif isinstance(function, partial) and type(function).__call__ is partial.__call__:
            function, bound, keywords = function.func, function.args + bound, function.keywords | keywords
        elif type(function).__module__.startswith("numba.") and hasattr(function, "py_func"):
            _refuse_casts(function)
            function = function.py_func
        else:
            return function, bound, keywords


def _refuse_casts(compiled: Any) -> None:
    """Numba converts to the signatures that its decorator is given, which the plain function does not."""
    # Nothing public tells these signatures from those that Numba has inferred.
    for signature in () if getattr(compiled, "_can_compile", True) else compiled.nopython_signatures:
        for declared in map(str, (signature.return_type, *signature.args)):
            if declared.startswith(("int", "uint", "bool")):
                name = compiled.__name__
                cause = f"the Numba signature of {name}() converts to {declared}, and a kernel would not"
                raise CompileError(None, cause, f"annotate the function instead, or use {name}.py_func")


def shield_from_beartype(wrapper: Any, function: object) -> None:
    """beartype's import hook swaps whatever a decorator returns for its `__call__`, so make the two one."""
    if "__beartype__" in getattr(source.without_checkers(function), "__globals__", ()):
        vars(wrapper).update(__call__=wrapper, __no_type_check__=True)
