"""Functions that kernels can call by name, which is how a kernel given as text gets its helpers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from gpukern_transpiler import source
from gpukern_transpiler.frontend.wrappers import is_wrapper
from gpukern_transpiler.language import NativeFunction, native

from ..errors import ArgumentError

R = TypeVar("R", bound="Registry")


def as_helper(given: Callable[..., Any] | str) -> Callable[..., Any]:
    """A function that a kernel can call. A plain one's source is read now, before it can be edited."""
    helper: Callable[..., Any] = (
        source.define(given) if isinstance(given, str) else source.without_checkers(given)
    )
    if not is_wrapper(helper):
        source.read(helper)
    return helper


def name_of(helper: Callable[..., Any]) -> str:
    """A partial has no name of its own."""
    return getattr(helper, "__name__", f"<{type(helper).__name__}>")


class Registry:
    def _register(self, name: str, function: object) -> None:
        """It must replace the dict of functions, as a kernel tells by identity whether that has changed."""
        raise NotImplementedError

    def add_function(self: R, function: Callable[..., Any] | str, name: str | None = None) -> R:
        """Make a Python function, or the source text of one, callable under `name` or its own name."""
        if isinstance(function, str):
            function = source.define(function)
        if isinstance(function, NativeFunction):
            name = name or function.native.name
        else:
            function = as_helper(function)
            name = name or name_of(function)
        if not name.isidentifier():
            raise ArgumentError(f"{name!r} is not a name that a kernel could call; give one, with name=...")
        self._register(name, function)
        return self

    def add_native_function(
        self: R, name: str, source: str | None = None, python: Callable[..., Any] | None = None
    ) -> R:
        """Make the GLSL function `name`, defined in `source`, callable. One text alone is the source."""
        function = native(name, python) if source is None else native(source, python, name=name)
        return self.add_function(function)
