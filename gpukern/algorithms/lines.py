"""Kernel code for stepping along one axis of an array, whatever its rank.

An array is rows of columns, and a *line* is the elements whose indexes differ only on the axis being worked
on. Each direction says where the element being drawn lies, if the output's lines have `count` elements, and
finds the `j`-th element of the same line in an array whose lines have `count`.

Sizes arrive as uint32. Kernels are never specialised on those, so no new size compiles a new program.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.language import thread


def _divide(number: Any, by: Any) -> tuple[Any, Any]:
    """`divmod` of two sizes, written so that no check is left to the shader."""
    quotient = np.int32(np.uint32(number) // max(np.uint32(by), np.uint32(1)))
    return quotient, number - quotient * np.int32(by)


def _element(array: Any, row: Any, column: Any) -> Any:
    if array.ndim == 1:
        return array[column]
    elif array.ndim == 2:
        return array[row][column]
    else:
        plane, rest = _divide(row, array.shape[1])
        return array[plane][rest][column]


def _output_row() -> Any:
    return thread.z * thread.shape[1] + thread.y if len(thread.shape) == 3 else thread.y


def output_position() -> Any:
    """That of the element being drawn, in the flattened output."""
    return _output_row() * thread.shape[-1] + thread.x


def element_at(array: Any, position: Any) -> Any:
    """By position in the flattened array."""
    row, column = (0, position) if array.ndim == 1 else _divide(position, array.shape[-1])
    return _element(array, row, column)


@dataclass(frozen=True)
class Along:
    """The last axis."""

    def here(self, count: Any) -> tuple[Any, Any]:
        return _output_row(), thread.x

    def position(self, array: Any, line: Any, count: Any, j: Any) -> Any:
        return line * count + j

    def read(self, array: Any, line: Any, count: Any, j: Any) -> Any:
        return _element(array, line, j)


@dataclass(frozen=True)
class Down:
    """Any other axis. The output has the input's columns, so four neighbours share each texel."""

    inner: np.uint32  # the rows between one element of a line and the next

    def here(self, count: Any) -> tuple[Any, Any]:
        rest, inner = _divide(_output_row(), self.inner)
        outer, j = _divide(rest, count)
        return (outer, inner), j

    def position(self, array: Any, line: Any, count: Any, j: Any) -> Any:
        return _place(line, count, j, self.inner) * array.shape[-1] + thread.x

    def read(self, array: Any, line: Any, count: Any, j: Any) -> Any:
        return _element(array, _place(line, count, j, self.inner), thread.x)


@dataclass(frozen=True)
class Flat:
    """Any axis, by position in the flattened array. It shares no reads, but the shapes are free."""

    inner: np.uint32  # the elements between one element of a line and the next

    def here(self, count: Any) -> tuple[Any, Any]:
        rest, inner = _divide(output_position(), self.inner)
        outer, j = _divide(rest, count)
        return (outer, inner), j

    def position(self, array: Any, line: Any, count: Any, j: Any) -> Any:
        return _place(line, count, j, self.inner)

    def read(self, array: Any, line: Any, count: Any, j: Any) -> Any:
        return element_at(array, _place(line, count, j, self.inner))


def _place(line: Any, count: Any, j: Any, inner: Any) -> Any:
    return (line[0] * count + j) * np.int32(inner) + line[1]


Direction: TypeAlias = Along | Down | Flat
