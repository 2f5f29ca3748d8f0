"""The array: a window on a cell, which holds the present node of the graph."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ..api.gpu import GPU, gpu_of
from ..core.form import Array as HostArray
from ..core.form import Shape
from ..lazy.graph import Cell, new_cell
from ..lazy.moves import update, view
from ..lazy.nodes import Node
from ..lazy.transfers import item, read
from ..lazy.windows import Window, whole
from ..runtime.engine import Engine

_new = object.__new__


class Array:
    """An array on a GPU, with NumPy's meaning. Work on it is recorded, and run when a value is needed."""

    __slots__ = ("__weakref__", "_cell", "_window", "_writable")
    _cell: Cell
    _window: Window | None  # None for all of the cell. With no axes, that stands for a scalar of NumPy's
    _writable: bool

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        return sys.modules[__package__]

    @property
    def shape(self) -> Shape:
        return (self._window or self._cell.node.form).shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return node_of(self).form.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._cell.node.form.element.dtype

    @property
    def device(self) -> GPU:
        return gpu_of(self._cell.engine)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        values = to_numpy(self)
        return values if dtype is None else values.astype(dtype, copy=False)

    def item(self) -> Any:
        return item(self._cell.engine, node_of(self))


def wrap(engine: Engine, node: Node) -> Array:
    """A new array. One with no axes acts as NumPy's scalars do: `+=` leaves it, and gives another."""
    array = _new(Array)
    array._cell, array._window, array._writable = new_cell(engine, node), None, True
    return array


def node_of(array: Array) -> Node:
    """Its present values."""
    window = array._window
    return array._cell.node if window is None else view(array._cell.node, window)


def engine_of(array: Array) -> Engine:
    return array._cell.engine


def window_of(array: Array) -> Window:
    return array._window or whole(array._cell.node.form.shape)


def view_of(array: Array, window: Window, writable: bool = True) -> Array:
    """Another window on the same cell."""
    other = _new(Array)
    other._cell, other._window, other._writable = array._cell, window, writable and array._writable
    return other


def assign(array: Array, node: Node) -> None:
    """Replace its values by a node of its type, which broadcasts to its shape."""
    if not array._writable:
        raise ValueError("this array is read-only, as broadcasts and diagonals are; assign to a copy() of it")
    cell = array._cell
    cell.assign(update(cell.node, window_of(array), node))


def to_numpy(array: Array) -> HostArray:
    """Its values, in a new array of NumPy's."""
    return read(array._cell.engine, node_of(array))
