"""What NumPy tells of an array's place in memory, for a window on a cell."""

from __future__ import annotations

from typing import Any

from ..lazy.windows import Window
from ._array import Array, is_writable, make_read_only, window_of
from ._windows import is_contiguous

_LETTERS = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "CONTIGUOUS": "c_contiguous"}


class Flags:
    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return is_contiguous(window_of(self._array))

    contiguous = c_contiguous

    @property
    def f_contiguous(self) -> bool:
        shape, strides, offset = window_of(self._array)
        return is_contiguous(Window(shape[::-1], strides[::-1], offset))

    @property
    def writeable(self) -> bool:
        return is_writable(self._array)

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        if allowed and not self.writeable:
            raise ValueError("a read-only array on a GPU cannot be made writeable; take a copy() of it")
        if not allowed:
            make_read_only(self._array)

    def __getitem__(self, name: str) -> Any:
        if not hasattr(self, attribute := _LETTERS.get(name, name.lower())):
            raise KeyError(f"an array on a GPU has no flag {name!r}")
        return getattr(self, attribute)

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, _LETTERS.get(name, name.lower()), value)

    def __repr__(self) -> str:
        return "\n".join(f"  {name} : {self[name]}" for name in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE"))


def isfortran(a: Any) -> bool:
    return bool(a.flags.f_contiguous and not a.flags.c_contiguous)
