"""The fields, methods and swizzles of a named tuple's class."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from types import FunctionType
from typing import Any

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_BINARY = (*_ARITHMETIC, "lshift", "rshift", "and", "or", "xor")
# The special methods that a kernel calls, where the class of a named tuple defines them.
OPERATORS = tuple(
    f"__{name}__" for name in (*_BINARY, *[f"r{name}" for name in _BINARY], "neg", "pos", "invert")
)

SWIZZLES = ("xyzw", "rgba")


class Row:
    """Stands for a vector, or a row of an array, whose items have no names but those of a swizzle."""


class Lost:
    """An attribute of an object that is none of its items, so that its array does not have it."""


def is_named(kind: object) -> bool:
    """Whether it is the class of a named tuple."""
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def fields_of(kind: type) -> tuple[str, ...]:
    return tuple(getattr(kind, "_fields", ()))


def is_swizzle(name: str) -> bool:
    return len(name) <= 4 and any(set(name) <= set(letters) for letters in SWIZZLES)


def member(kind: type, name: str) -> Any:
    """What the class of a named tuple defines under a name that is no field; None if it has nothing."""
    found = inspect.getattr_static(kind, name, None) if is_named(kind) else None
    return None if name in fields_of(kind) and not isinstance(found, property | FunctionType) else found


def positions(kinds: Iterable[type], name: str, width: int | None) -> tuple[int, ...] | None:
    """The items that a field or a swizzle picks, if they are the same for every class.

    `width` is that of the vector that the value can be read as, if it can.
    """
    found = {_positions(kind, name, width) for kind in kinds}
    return found.pop() if len(found) == 1 else None


def _positions(kind: type, name: str, width: int | None) -> tuple[int, ...] | None:
    fields = fields_of(kind)
    if member(kind, name) is not None:
        return None
    if name in fields:
        return (fields.index(name),)
    if not width or not is_swizzle(name) or any(member(kind, letter) is not None for letter in name):
        return None
    if all(letter in fields for letter in name):
        return tuple(map(fields.index, name))
    letters = SWIZZLES[name[0] not in SWIZZLES[0]][:width]
    if not set(name) <= set(letters) or any(fields.index(c) != letters.index(c) for c in name if c in fields):
        return None
    return tuple(map(letters.index, name))


def is_misplaced(kind: type) -> bool:
    """Whether a field has the name of one component of a vector, and the place of another."""
    fields = enumerate(fields_of(kind))
    return any(field in tuple(row) and row[k : k + 1] != field for k, field in fields for row in SWIZZLES)


def misread_names(kinds: Iterable[type], width: int) -> list[str]:
    """Their attributes that a plain row of the same items has too, with another meaning."""
    found = set()
    for kind in filter(is_named, kinds):
        for name in dir(kind):
            as_row = _positions(Row, name, width)
            if name in ("shape", "ndim", "size") or (as_row and as_row != _positions(kind, name, width)):
                found.add(name)
    return sorted(found)
