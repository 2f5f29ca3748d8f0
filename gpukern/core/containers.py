"""Looking into nested containers: lists, tuples, deques, sets, mappings and dataclasses."""

from __future__ import annotations

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any


def parts_of(value: object) -> list[Any] | None:
    """What a container holds directly. None if `value` is no container."""
    if isinstance(value, list | tuple | deque | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.values())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return None


def walk(value: object, parts: Callable[[object], Iterable[Any] | None] = parts_of) -> Iterator[Any]:
    """`value` and everything inside it, each once, even if it holds itself."""
    pending, seen = [value], {}
    while pending:
        item = pending.pop()
        if id(item) not in seen:
            seen[id(item)] = item  # held, or a mapping that makes its values on demand could reuse the id
            yield item
            pending += parts(item) or ()


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """A copy of the containers in `value`, with `function` applied to what is inside them.

    Sets, and mappings other than dicts, cannot be relied on to take new items, and are left as they are.
    """
    parts = parts_of(value)
    if parts is None:
        return function(value)
    if isinstance(value, set | frozenset | Mapping) and not isinstance(value, dict):
        return value
    parts = [mapped(function, part) for part in parts]
    if isinstance(value, deque):
        return type(value)(parts, value.maxlen)
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(parts)
    copied = copy.copy(value)
    if isinstance(value, dict):
        copied.update(dict(zip(value, parts, strict=True)))
    else:
        for field, part in zip(dataclasses.fields(value), parts, strict=True):
            object.__setattr__(copied, field.name, part)
    return copied
