"""Deleting textures by the block, the function or the structure that holds them."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

from .errors import ArgumentError
from .ownership import Owner, hand_over, open_scope
from .sites import caller, describe
from .texture import Texture

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def textures_in(value: object) -> Iterator[Texture]:
    """Those in a value, looking into lists, tuples, sets, deques, dicts and dataclasses."""
    pending, seen = [value], {}
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item  # held, or a mapping that makes its values on demand could reuse the id
        if isinstance(item, Texture):
            yield item
        elif isinstance(item, list | tuple | set | frozenset | deque):
            pending += item
        elif isinstance(item, Mapping):
            pending += item.values()
        elif dataclasses.is_dataclass(item) and not isinstance(item, type):
            pending += (getattr(item, field.name, None) for field in dataclasses.fields(item))


def keep(value: T) -> T:
    """Exempt the textures in `value` from every scope, and from being drawn over. Returns `value`."""
    for texture in textures_in(value):
        hand_over(texture._claim, None)
        texture._claim.pinned = True
    return value


def dispose(value: object) -> None:
    """Delete every texture in `value`."""
    for texture in textures_in(value):
        texture.delete()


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
        fate = f"was deleted at the end of the scope at {describe(self._site)}.\nHint: keep() it."
        for claim in owner.claims.copy():
            if (texture := claim()) is not None:
                texture._end(fate)

    def keep(self, value: T) -> T:
        """Exempt the textures in `value` from this scope and every other, for good. Returns `value`."""
        return keep(value)

    def _hand_out(self, value: T) -> T:
        assert self._owner is not None
        for texture in textures_in(value):
            if texture._claim.scope is self._owner.claims:
                hand_over(texture._claim, self._owner.outer)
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
