"""The shape and type of an array, wherever its values are."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias
from weakref import ref

import numpy as np

from gpukern_transpiler.classes.schema import PLAIN, Schema
from gpukern_transpiler.types import F32, ArrayType, Type

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Form:
    """Made by `form_of` alone, so equal forms are one object and a warm call compares them by identity."""

    shape: Shape
    element: Type  # as it is stored
    picture: bool
    schema: Schema | None
    size: int

    @property
    def value_type(self) -> Type:
        """A picture's values are float32 colours, though it may be stored as integers."""
        return F32 if self.picture else self.element

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.value_type.dtype

    @property
    def nbytes(self) -> int:
        """Of its elements as they are stored, with no padding."""
        return self.size * self.element.dtype.itemsize

    @property
    def array_type(self) -> ArrayType:
        width = self.shape[-1] if self.shape and 2 <= self.shape[-1] <= 4 else None
        return ArrayType(self.element, len(self.shape), width, self.picture, self.schema or PLAIN)

    def __str__(self) -> str:
        return f"{self.shape} {'picture' if self.picture else self.element.name}"


# Not a WeakValueDictionary: that runs Python code when a form is dropped, and a Ctrl-C there would be lost.
_Key: TypeAlias = tuple[Shape, Type, bool, Schema | None]
_forms: dict[_Key, ref[Form]] = {}
_sweep_at = 0
_lock = threading.RLock()


def form_of(shape: Shape, element: Type, picture: bool = False, schema: Schema | None = None) -> Form:
    key = (shape, element, picture, None if schema is None or schema == PLAIN else schema)
    known = _forms.get(key)
    return (known() if known is not None else None) or _new_form(key)


def _new_form(key: _Key) -> Form:
    global _sweep_at
    form = Form(*key, prod(key[0]))
    with _lock:
        if len(_forms) >= _sweep_at:
            for old, reference in _forms.copy().items():
                if reference() is None:
                    _forms.pop(old, None)
            _sweep_at = 2 * len(_forms) + 64
        mine = ref(form)
        if (known := _forms.setdefault(key, mine)()) is not None:
            return known
        _forms[key] = mine
        return form


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def fill_from_strips(array: Array, strips: Iterable[Array]) -> None:
    """Each strip is the next few rows of its first axis."""
    top = 0
    for strip in strips:
        array[top : top + len(strip)] = strip
        top += len(strip)


def in_bytes(count: int) -> str:
    """A size as people read it."""
    for unit, size in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} bytes"
