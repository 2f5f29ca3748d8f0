"""The schema of an array: which named tuples and enums were in the nested sequence that it was made of."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, reduce
from itertools import chain
from typing import Any

import numpy as np

from .enums import code_of, is_number
from .named_tuples import SWIZZLES, Lost, Row, is_named

_LETTERS = "".join(SWIZZLES)


@dataclass(frozen=True, slots=True)
class Schema:
    """What the sequences along one axis were, and what they held."""

    classes: frozenset[type] = frozenset()  # those of named tuples; `Row` and `tuple` stand for the others
    parts: tuple[Schema, ...] = ()  # one for each field, or one for all the items
    number: type | None = None  # past the last axis: `bool`, `int` or an enum, if every item was one
    # (`Enum` itself stands for a mix of members and other things, whose codes cannot be told apart.
    # In an array of complex numbers, `float` stands for any other real number.)
    is_rounded: bool = False  # those integers are beside floats, and too large to be floats themselves

    @property
    def is_member(self) -> bool:
        """Whether it may stand for a member of an enum that is not a number."""
        return self.number is not None and not is_number(self.number)

    @property
    def holds_members(self) -> bool:
        return any(part.is_member for part in self.parts)

    def leaves(self) -> list[Schema]:
        """Those past the last axis."""
        return [leaf for part in self.parts for leaf in part.leaves()] or [self]

    def at(self, position: int | None) -> Schema:
        """That of one item, or with None of any."""
        if position is not None and 0 <= position < len(self.parts):
            return self.parts[position]
        return reduce(Schema.joined, self.parts) if self.parts else PLAIN

    def nested(self, axes: int) -> Schema:
        """That of an array of these, with so many more axes."""
        return Schema(parts=(self.nested(axes - 1),)) if axes and self != PLAIN else self

    def reshaped(self, old: Sequence[int], new: Sequence[int]) -> Schema:
        """It keeps what it says of the last axes, as far as their lengths are unchanged."""
        kept = 0
        while kept < min(len(old), len(new)) and old[~kept] == new[~kept]:
            kept += 1
        inner = self
        for _ in range(len(old) - kept):
            inner = inner.at(None)
        return inner.nested(len(new) - kept)

    def joined(self, other: Schema, unnamed: type = Row) -> Schema:
        """What is true of a value that may be either. One with no classes counts as `unnamed`."""
        if self == other:
            return self
        count = max(len(self.parts), len(other.parts))
        parts = tuple([self.at(k).joined(other.at(k)) for k in range(count)])
        classes = {*(self.classes or [unnamed]), *(other.classes or [unnamed])}
        number = self.number
        if number is not other.number:
            is_unknown = number is None or other.number is None
            real = float if float in (number, other.number) else int
            number = Enum if self.is_member or other.is_member else None if is_unknown else real
        return Schema(
            frozenset() if classes == {unnamed} else frozenset(classes),
            parts,
            number,
            self.is_rounded or other.is_rounded,
        )


PLAIN = Schema()


def schema_of(sequence: Any, array: np.ndarray[Any, Any], exact_to: int = 2**24) -> Schema:
    """`array` was made of `sequence`. Its floats will hold every integer up to `exact_to`."""
    level, classes = [sequence], {type(sequence)}
    for axis in range(array.ndim):
        classes = set(map(type, level))
        if any(map(is_named, classes)):
            kind = array.dtype.kind
            return _describe([sequence], array.ndim, exact_to if kind in "fc" else math.inf, kind == "c")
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


def _of_attributes(rows: Sequence[Any], shape: tuple[int, ...]) -> Schema:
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
    return Schema(frozenset([kind]), (PLAIN,) * width).nested(len(shape) - 1)


def _is_same(given: np.ndarray[Any, Any], item: Any) -> bool:
    return given.ndim == 0 and given.dtype.kind in "biuf" and np.array_equal(given, item, equal_nan=True)


@lru_cache(maxsize=256)
def _stand_in(name: str, fields: tuple[str, ...], lost: tuple[str, ...]) -> type:
    return type(name, (tuple,), {"__slots__": (), "_fields": fields, **dict.fromkeys(lost, Lost)})


def _describe(values: Sequence[Any], rank: int, exact_to: float, is_complex: bool) -> Schema:
    classes = set(map(type, values))
    if classes == {np.ndarray} and rank:  # its extremes can stand for an array, which may be large
        ends = [end for array in values if array.size for end in (array.min(), array.max())]
        return _describe(ends, 0, exact_to, is_complex).nested(rank)
    if rank == 0:
        if enums := [kind for kind in classes if issubclass(kind, Enum) and not issubclass(kind, float)]:
            if len(classes) == 1:
                is_rounded = any(abs(code_of(one)) > exact_to for one in set(values))
                return Schema(number=enums[0], is_rounded=is_rounded)
            if not all(map(is_number, enums)):
                return Schema(number=Enum)
        if not classes or not all(issubclass(kind, int | np.integer | np.bool_) for kind in classes):
            is_real = not any(issubclass(kind, complex | np.complexfloating) for kind in classes)
            return Schema(number=float) if is_complex and is_real else PLAIN
        is_rounded = not -exact_to <= int(min(values)) <= int(max(values)) <= exact_to
        return Schema(number=bool if classes <= {bool, np.bool_} else int, is_rounded=is_rounded)
    if not all(issubclass(kind, list | tuple) for kind in classes):
        values = [
            value if isinstance(value, list | tuple) else np.asarray(value).tolist() for value in values
        ]
    if any(map(is_named, classes)):
        parts = [_describe(column, rank - 1, exact_to, is_complex) for column in zip(*values, strict=True)]
        return Schema(frozenset(kind if is_named(kind) else Row for kind in classes), tuple(parts))
    part = _describe(list(chain.from_iterable(values)), rank - 1, exact_to, is_complex)
    return PLAIN if part == PLAIN else Schema(parts=(part,))
