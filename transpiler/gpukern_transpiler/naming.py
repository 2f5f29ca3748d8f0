"""The named tuples in a nested sequence, which are remembered when it becomes an array."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from types import FunctionType
from typing import Any

import numpy as np

from .enumerations import is_number

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_BINARY = (*_ARITHMETIC, "lshift", "rshift", "and", "or", "xor")
# The special methods that a kernel calls, where the class of a named tuple defines them.
OPERATORS = tuple(
    f"__{name}__" for name in (*_BINARY, *[f"r{name}" for name in _BINARY], "neg", "pos", "invert")
)

_SWIZZLES = ("xyzw", "rgba")
_EXACT = 2**24  # float32 holds every integer up to this


class Row:
    """Stands for a vector, or a row of an array, whose items have no names but those of a swizzle."""


@dataclass(frozen=True, slots=True)
class Naming:
    """What the sequences along one axis were, and what they held."""

    classes: frozenset[type] = frozenset()  # those of named tuples; `Row` and `tuple` stand for the others
    parts: tuple[Naming, ...] = ()  # one for each field, or one for all the items
    number: type | None = None  # past the last axis: `bool`, `int` or an enum, if every item was one
    is_rounded: bool = False  # those integers are beside floats, and too large to be floats themselves

    @property
    def holds_members(self) -> bool:
        """Whether its items stand for members of an enum that are not numbers."""
        kind = self.parts[0].number if self.parts else None
        return kind is not None and not is_number(kind)

    def at(self, position: int | None) -> Naming:
        """That of one item, or with None of any."""
        if position is not None and 0 <= position < len(self.parts):
            return self.parts[position]
        return reduce(Naming.joined, self.parts) if self.parts else PLAIN

    def joined(self, other: Naming, unnamed: type = Row) -> Naming:
        """What is true of a value that may be either. One with no classes counts as `unnamed`."""
        if self == other:
            return self
        count = max(len(self.parts), len(other.parts))
        parts = tuple([self.at(k).joined(other.at(k)) for k in range(count)])
        classes = {*(self.classes or [unnamed]), *(other.classes or [unnamed])}
        numbers = {self.number, other.number}
        return Naming(
            frozenset() if classes == {unnamed} else frozenset(classes),
            parts,
            None if None in numbers else int if len(numbers) > 1 else self.number,
            self.is_rounded or other.is_rounded,
        )


PLAIN = Naming()


def is_named(kind: object) -> bool:
    """Whether it is the class of a named tuple."""
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def fields_of(kind: type) -> tuple[str, ...]:
    return tuple(getattr(kind, "_fields", ()))


def naming_of(sequence: Any, array: np.ndarray[Any, Any]) -> Naming:
    """`array` was made of `sequence`."""
    level = [sequence]
    for axis in range(array.ndim):
        classes = set(map(type, level))
        if any(map(is_named, classes)):
            return _describe([sequence], array.ndim, array.dtype.kind == "f")
        if axis + 1 < array.ndim:
            level = list(chain.from_iterable(item for item in level if isinstance(item, list | tuple)))
    return PLAIN


def _describe(values: Sequence[Any], rank: int, as_floats: bool) -> Naming:
    classes = set(map(type, values))
    if rank == 0:
        if not classes or not all(issubclass(kind, int | np.integer | np.bool_) for kind in classes):
            return PLAIN
        is_rounded = as_floats and not -_EXACT <= min(values) <= max(values) <= _EXACT
        return Naming(number=bool if classes <= {bool, np.bool_} else int, is_rounded=is_rounded)
    if not all(issubclass(kind, list | tuple) for kind in classes):
        values = [
            value if isinstance(value, list | tuple) else np.asarray(value).tolist() for value in values
        ]
    if any(map(is_named, classes)):
        parts = [_describe(column, rank - 1, as_floats) for column in zip(*values, strict=True)]
        return Naming(frozenset(kind if is_named(kind) else Row for kind in classes), tuple(parts))
    part = _describe(list(chain.from_iterable(values)), rank - 1, as_floats)
    return PLAIN if part == PLAIN else Naming(parts=(part,))


def is_swizzle(name: str) -> bool:
    return len(name) <= 4 and any(set(name) <= set(letters) for letters in _SWIZZLES)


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
    if not width or not is_swizzle(name):
        return None
    if all(letter in fields for letter in name):
        return tuple(map(fields.index, name))
    letters = _SWIZZLES[name[0] not in _SWIZZLES[0]][:width]
    # Counting along would contradict a field that has a component's name and another's place.
    misplaced = any(field in row and row[k] != field for k, field in enumerate(fields) for row in _SWIZZLES)
    return None if misplaced or not set(name) <= set(letters) else tuple(map(letters.index, name))
