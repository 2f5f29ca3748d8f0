"""Immutable square matrices, stored and indexed by row, as in NumPy."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast, overload

import numpy as np

from .vectors import (
    ARRAY_ATTRIBUTES,
    NUMBERS,
    Operand,
    Vector,
    as_array,
    flatten,
    vec2,
    vec3,
    vec4,
    vector_of,
)

Row = TypeVar("Row", bound=Vector)
M = TypeVar("M", bound="Matrix[Any]")


def _operators(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: Matrix[Any], other: Any) -> Any:
        if isinstance(other, Matrix):
            return type(self)(*map(function, self, other))
        return (
            type(self)(*[function(row, other) for row in self])
            if isinstance(other, NUMBERS)
            else NotImplemented
        )

    def backward(self: Matrix[Any], other: Any) -> Any:
        return (
            type(self)(*[function(other, row) for row in self])
            if isinstance(other, NUMBERS)
            else NotImplemented
        )

    return forward, backward


if TYPE_CHECKING:

    class _Operator:
        """To a type checker: a method that gives a matrix of its own class."""

        def __get__(self, instance: M, owner: object = None) -> Callable[[M | float], M]: ...


class Matrix(Generic[Row]):
    """What `mat2`, `mat3` and `mat4` share. `@` is the product; the other operators work on each entry."""

    __slots__ = ("_rows",)
    __array_ufunc__ = None  # so that `np.float32(2) * m` is left to the matrix
    _rows: tuple[Row, ...]
    width: ClassVar[int]

    def __init__(self, *parts: Operand | Iterable[Operand]) -> None:
        n = self.width
        given: Sequence[Any] = parts
        if len(parts) == 1 and isinstance(parts[0], Iterable):
            given = list(parts[0])
        rows = [flatten([part]) for part in given]
        if [len(row) for row in rows] not in ([n] * n, [1] * n * n):
            raise ValueError(f"mat{n}() takes {n} rows of {n} numbers, or {n * n} numbers row by row")
        numbers = flatten(rows)
        object.__setattr__(self, "_rows", tuple(vector_of(numbers[i : i + n]) for i in range(0, n * n, n)))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a matrix cannot be changed: make a new one with mat{self.width}(...)")

    def __getattr__(self, name: str) -> Any:
        if name not in ARRAY_ATTRIBUTES:
            raise AttributeError(f"mat{self.width} has no attribute {name!r}")
        return getattr(as_array(self), name)

    @property
    def T(self: M) -> M:
        """The transpose."""
        return type(self)(*zip(*self._rows, strict=True))

    def __len__(self) -> int:
        return self.width

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: tuple[int, int]) -> float: ...
    @overload
    def __getitem__(self, index: slice | tuple[Any, ...]) -> Any: ...
    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(part, int | np.integer) for part in parts):
            return as_array(self)[index]
        if isinstance(index, tuple):
            row, column = index
            return self[row][column]
        if not -self.width <= index < self.width:
            raise IndexError(f"index {index} is outside a matrix of {self.width} rows")
        return self._rows[index]

    @overload
    def __matmul__(self: M, other: M) -> M: ...
    @overload
    def __matmul__(self, other: Row | Sequence[float]) -> Row: ...
    def __matmul__(self, other: Any) -> Any:
        if isinstance(other, Matrix):
            return type(self)(*[row @ other for row in self._rows])
        if isinstance(other, Vector | tuple | list):
            return vector_of(sum(row * other) for row in self._rows)
        return NotImplemented

    def __rmatmul__(self, other: Row | Sequence[float]) -> Row:
        return self.T.__matmul__(other)

    if TYPE_CHECKING:
        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = __rpow__ = _Operator()
        __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _Operator()
    else:
        __add__, __radd__ = _operators(operator.add)
        __sub__, __rsub__ = _operators(operator.sub)
        __mul__, __rmul__ = _operators(operator.mul)
        __truediv__, __rtruediv__ = _operators(operator.truediv)
        __floordiv__, __rfloordiv__ = _operators(operator.floordiv)
        __mod__, __rmod__ = _operators(operator.mod)
        __pow__, __rpow__ = _operators(operator.pow)

    def __abs__(self: M) -> M:
        return type(self)(*map(abs, self._rows))

    def __neg__(self: M) -> M:
        return self * -1.0

    def __pos__(self: M) -> M:
        return self

    def __eq__(self, other: object) -> bool:
        return self._rows == other._rows if isinstance(other, Matrix) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._rows)

    def __repr__(self) -> str:
        return f"mat{self.width}({', '.join(repr(tuple(row)) for row in self._rows)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._rows

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, np.dtype[Any]]:
        if copy is False:
            raise ValueError("a matrix cannot become an array without a copy")
        return np.array([tuple(row) for row in self._rows], dtype)


class mat2(Matrix[vec2]):
    """A 2x2 matrix, from two rows or four numbers row by row. It has `m[row]`, `m @ v` and `m.T`."""

    __slots__ = ()
    width = 2


class mat3(Matrix[vec3]):
    """A 3x3 matrix, from three rows or nine numbers row by row. It has `m[row]`, `m @ v` and `m.T`."""

    __slots__ = ()
    width = 3


class mat4(Matrix[vec4]):
    """A 4x4 matrix, from four rows or sixteen numbers row by row. It has `m[row]`, `m @ v` and `m.T`."""

    __slots__ = ()
    width = 4


def _square(m: Any) -> Matrix[Any]:
    kinds: dict[int, type[Matrix[Any]]] = {2: mat2, 3: mat3, 4: mat4}
    if len(m) not in kinds:
        raise ValueError(f"a matrix has 2 to 4 rows, not {len(m)}")
    return kinds[len(m)](m)


def expanded(rows: Sequence[Sequence[Any]]) -> Any:
    """The determinant, by its first row. The compiler runs this and `adjugate` on symbols."""
    if len(rows) == 1:
        return rows[0][0]
    total = rows[0][0] * _minor(rows, 0, 0)
    for column in range(1, len(rows)):
        term = rows[0][column] * _minor(rows, 0, column)
        total = total - term if column % 2 else total + term
    return total


def _minor(rows: Sequence[Sequence[Any]], row: int, column: int) -> Any:
    return expanded([[x for j, x in enumerate(r) if j != column] for i, r in enumerate(rows) if i != row])


def adjugate(rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Its entries, row by row."""
    places = range(len(rows))
    return [-_minor(rows, j, i) if (i + j) % 2 else _minor(rows, j, i) for i in places for j in places]


def transpose(m: M) -> M:
    """`m.T`."""
    return cast(M, _square(m).T)


def determinant(m: Matrix[Any]) -> float:
    """The determinant."""
    return float(expanded([list(row) for row in _square(m)]))


def inverse(m: M) -> M:
    """The inverse, by cofactors as in a shader. That of a singular matrix has infinities or NaNs."""
    square = _square(m)
    rows = [list(row) for row in square]
    size = expanded(rows)
    scale = 1.0 / size if size else math.copysign(math.inf, size)
    return cast(M, type(square)(*[entry * scale for entry in adjugate(rows)]))
