"""Read-only views that give an array the meaning it has in a compiled kernel."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpukern_transpiler.interface import Bounds
from gpukern_transpiler.language import Matrix, Vector

from .numbers import UInt32


class Access(NamedTuple):
    """How a kernel reads one array."""

    name: str
    bounds: Bounds
    is_picture: bool


def view(data: np.ndarray[Any, Any], access: Access, axis: int = 0) -> ArrayView:
    kind = VectorView if data.ndim == 1 and 2 <= len(data) <= 4 else ArrayView
    return kind(data, access, axis)


def dot_of_rows(a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError(f"the rows differ in length: {len(a)} and {len(b)}")
    return sum(x * y for x, y in zip(a, b, strict=True))


class ArrayView:
    """An array, or what is left of one after `axis` indices."""

    _data: np.ndarray[Any, Any]
    _access: Access
    _axis: int

    def __init__(self, data: np.ndarray[Any, Any], access: Access, axis: int) -> None:
        vars(self).update(_data=data, _access=access, _axis=axis)  # a vector refuses assignments

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._data.shape)

    @property
    def ndim(self) -> int:
        return self._data.ndim

    @property
    def size(self) -> int:
        return self._data.size

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self._data)))

    def __getitem__(self, index: Any) -> Any:
        data = self._data
        indices = index if isinstance(index, tuple) else (index,)
        positions = tuple([self._position(operator.index(i), axis) for axis, i in enumerate(indices)])
        if None in positions:
            data, positions = np.broadcast_to(data.dtype.type(0), data.shape[len(positions) :]), ()
        if len(positions) < data.ndim:
            return view(data[positions], self._access, self._axis + len(indices))
        element = data.item(positions)
        return UInt32(element) if data.dtype.kind == "u" else element

    def _position(self, index: int, axis: int) -> Any:
        """Where an index leads under `bounds`; None if it reads as zero."""
        size, (name, bounds, is_picture) = self._data.shape[axis], self._access
        if is_picture and axis == self._data.ndim - 1:
            bounds = "raise"  # a pixel is a vec4, not a row
        if 0 <= index < size or (bounds == "raise" and -size <= index < 0):
            return index
        if bounds == "zero":
            return None
        if bounds == "raise" or size == 0:
            raise IndexError(f"index {index} is outside axis {self._axis + axis} of {name}, of length {size}")
        return index % size if bounds == "wrap" else min(max(index, 0), size - 1)

    def __matmul__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, Matrix) else dot_of_rows(self, other)

    __rmatmul__ = __matmul__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """For NumPy at a debugger's prompt."""
        array = np.array(self._data, dtype) if copy else np.asarray(self._data, dtype).view()
        array.flags.writeable = bool(copy)
        return array

    def __repr__(self) -> str:
        return repr(self._data)


class VectorView(ArrayView, Vector):
    """A last axis of 2 to 4: a row when it is indexed, and otherwise a vector."""

    def __init__(self, data: np.ndarray[Any, Any], access: Access, axis: int) -> None:
        super().__init__(data, access, axis)
        items = data.tolist()
        object.__setattr__(self, "_items", tuple(map(UInt32, items) if data.dtype.kind == "u" else items))
        vars(self)["width"] = len(items)

    __iter__ = Vector.__iter__
