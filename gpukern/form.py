"""The shape and type of an array, wherever its values are."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from gpukern_transpiler.types import BOOL, F32, I32, U32, ArrayType, Type

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]

TEXTURE_DTYPES = {type.dtype: type for type in (F32, I32, U32, BOOL)}


@dataclass(frozen=True, eq=False)
class Form:
    """Made by `form_of` alone, so equal forms are one object and a warm call compares them by identity."""

    shape: Shape
    element: Type
    picture: bool
    size: int

    @property
    def array_type(self) -> ArrayType:
        width = self.shape[-1] if self.shape and 2 <= self.shape[-1] <= 4 else None
        return ArrayType(self.element, len(self.shape), width, self.picture)

    def __str__(self) -> str:
        return f"{self.shape} {'picture' if self.picture else self.element.name}"


_forms: WeakValueDictionary[tuple[Shape, Type, bool], Form] = WeakValueDictionary()


def form_of(shape: Shape, element: Type, picture: bool = False) -> Form:
    key = (shape, element, picture)
    return _forms.get(key) or _forms.setdefault(key, Form(shape, element, picture, prod(shape)))


def in_bytes(count: int) -> str:
    """A size as people read it."""
    for unit, size in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} bytes"
