"""Deleting textures by the block, the function or the structure that holds them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..core.sites import caller, describe
from ..errors import ArgumentError
from .handle import owned_in
from .ownership import Owner, hand_over, open_scope

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def keep(value: T) -> T:
    """Exempt the textures and arrays in `value` from every scope, and from being drawn over. Returns it."""
    for handle in owned_in(value):
        if handle.reference is not None:
            hand_over(handle.reference, None)
            handle.reference.pinned = True
    return value


def dispose(value: object) -> None:
    """Delete every texture in `value`, and every array with all its views."""
    for handle in owned_in(value):
        handle.end("was deleted")


class Scope:
    """A `with` block that deletes, when it ends, the textures that this thread or task made inside it."""

    def __init__(self) -> None:
        self._owner: Owner | None = None
        self._site = caller()

    def __enter__(self) -> Scope:
        if self._owner is not None:
            raise ArgumentError("this scope is already open; call gpukern.scope() again for another")
        self._owner = Owner()
        open_scope.set(self._owner)
        return self

    def __exit__(self, *exception: object) -> None:
        owner, self._owner = self._owner, None
        assert owner is not None
        owner.worker = None
        if open_scope.get() is owner:  # not so if a generator that held it open is closed out of turn
            open_scope.set(owner.outer)
        reason = f"was deleted at the end of the scope at {describe(self._site)}.\nHint: keep() it."
        for reference in owner.references.copy():
            if (handle := reference()) is not None:
                handle.end(reason)

    def keep(self, value: T) -> T:
        """Exempt the textures in `value` from this scope and every other, for good. Returns `value`."""
        return keep(value)

    def _hand_out(self, value: T) -> T:
        assert self._owner is not None
        for handle in owned_in(value):
            if handle.reference is not None and handle.reference.scope is self._owner.references:
                hand_over(handle.reference, self._owner.outer)
        return value


def scope() -> Scope:
    """`with scope() as s:` deletes the textures made inside the block, except those given to `s.keep`."""
    return Scope()


def tidy(function: F) -> F:
    """Wrap a function, plain or `async`, in a scope. What it returns goes to the enclosing scope."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise ArgumentError("tidy cannot wrap a generator; put `with gpukern.scope():` around each step")
    if not callable(function):
        raise ArgumentError(f"tidy takes a function, not {type(function).__name__}")

    async def tidy_async(*args: Any, **kwargs: Any) -> Any:
        with Scope() as inner:
            return inner._hand_out(await function(*args, **kwargs))

    def tidy_plain(*args: Any, **kwargs: Any) -> Any:
        with Scope() as inner:
            return inner._hand_out(function(*args, **kwargs))

    wrapper = tidy_async if inspect.iscoroutinefunction(function) else tidy_plain
    return cast(F, functools.wraps(function)(wrapper))
