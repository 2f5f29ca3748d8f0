"""The named tuples in a nested sequence, which are remembered when it becomes an array."""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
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
_LETTERS = "".join(_SWIZZLES)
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
    level, classes = [sequence], {type(sequence)}
    for axis in range(array.ndim):
        classes = set(map(type, level))
        if any(map(is_named, classes)):
            return _describe([sequence], array.ndim, array.dtype.kind == "f")
        if axis + 1 < array.ndim:
            nested = {kind for kind in classes if issubclass(kind, list | tuple) or _has_letters(kind)}
            level = list(chain.from_iterable(item for item in level if type(item) in nested))
    if not array.ndim or not 2 <= array.shape[-1] <= 4 or all(map(_is_bare, classes if level else ())):
        return PLAIN
    return _of_attributes(level, array.shape)


def _has_letters(kind: type) -> bool:
    return issubclass(kind, np.ndarray) and any(hasattr(kind, letter) for letter in _LETTERS)


def _is_bare(kind: type) -> bool:
    """Whether its `.x` and the like, if it has them, can only be those of a swizzle."""
    return kind in (list, tuple, range, np.ndarray) or kind.__module__.startswith("gpukern")


def _of_attributes(rows: Sequence[Any], shape: tuple[int, ...]) -> Naming:
    """Rows that have their own `.x` and the like, such as those of pandas, are taken for named tuples."""
    width = shape[-1]
    places: dict[str, set[int]] = {}  # the positions whose item is that attribute in every row
    for letter in _LETTERS:
        owners = [row for row in rows if not _is_bare(type(row)) and hasattr(row, letter)]
        usual = {_LETTERS.index(letter) % 4}
        found = set(range(width)) if len(owners) == math.prod(shape[:-1]) else usual
        for row in owners:
            given = np.asarray(getattr(row, letter))
            found = found & {k for k, item in enumerate(np.asarray(row)) if _is_same(given, item)}
        if owners:
            places[letter] = usual & found or found
    if all(found == {_LETTERS.index(letter) % 4} for letter, found in places.items()):
        return PLAIN
    fields = [f"_{k}" for k in range(width)]
    for letter, found in places.items():
        if free := [k for k in sorted(found) if fields[k].startswith("_")]:
            fields[free[0]] = letter
    name = next(type(row).__name__ for row in rows if not _is_bare(type(row)))
    kind = _stand_in(name, tuple(fields), tuple([letter for letter in places if letter not in fields]))
    naming = Naming(frozenset([kind]), (PLAIN,) * width)
    for _ in shape[:-1]:
        naming = Naming(parts=(naming,))
    return naming


def _is_same(given: np.ndarray[Any, Any], item: Any) -> bool:
    return given.ndim == 0 and given.dtype.kind in "biuf" and np.array_equal(given, item, equal_nan=True)


class Lost:
    """An attribute of an object that is none of its items, so that its array does not have it."""


@lru_cache(maxsize=256)
def _stand_in(name: str, fields: tuple[str, ...], lost: tuple[str, ...]) -> type:
    return type(name, (tuple,), {"__slots__": (), "_fields": fields, **dict.fromkeys(lost, Lost)})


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
    if not width or not is_swizzle(name) or any(member(kind, letter) is not None for letter in name):
        return None
    if all(letter in fields for letter in name):
        return tuple(map(fields.index, name))
    letters = _SWIZZLES[name[0] not in _SWIZZLES[0]][:width]
    return None if is_misplaced(kind) or not set(name) <= set(letters) else tuple(map(letters.index, name))


def is_misplaced(kind: type) -> bool:
    """Whether a field has the name of one component of a vector, and the place of another."""
    fields = enumerate(fields_of(kind))
    return any(field in tuple(row) and row[k : k + 1] != field for k, field in fields for row in _SWIZZLES)
