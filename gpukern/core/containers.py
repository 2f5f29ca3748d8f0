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


def is_opaque(value: object) -> bool:
    """Whether it is a set, or a mapping other than a dict, which may load each value on demand."""
    return isinstance(value, set | frozenset | Mapping) and not isinstance(value, dict)


def walk(value: object, parts: Callable[[object], Iterable[Any] | None] = parts_of) -> Iterator[Any]:
    """`value` and everything inside it, each once, even if it holds itself."""
    pending, seen = [value], {}
    while pending:
        item = pending.pop()
        if id(item) not in seen:
            seen[id(item)] = item  # kept alive, or a value that is made on demand could take its id
            yield item
            pending += parts(item) or ()


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """A copy of the containers in `value`, with `function` applied to what is inside them.

    An opaque container cannot be relied on to take new items, so it is left as it is, and unread.
    """
    if is_opaque(value):
        return value
    parts = parts_of(value)
    if parts is None:
        return function(value)
    parts = [mapped(function, part) for part in parts]
    if isinstance(value, deque):
        return type(value)(parts, value.maxlen)
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(parts)
    copied = copy.copy(value)
    if isinstance(value, dict):
        for key, part in zip(value, parts, strict=True):
            copied[key] = part  # a Counter's `update` would add
    else:
        for field, part in zip(dataclasses.fields(value), parts, strict=True):
            object.__setattr__(copied, field.name, part)
    return copied
