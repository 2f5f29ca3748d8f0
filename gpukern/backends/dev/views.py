"""Read-only views that give an array the meaning it has in a compiled kernel."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple, cast

import numpy as np

from gpukern_transpiler.classes.enums import is_enum, member_of
from gpukern_transpiler.classes.named_tuples import OPERATORS, is_named, member
from gpukern_transpiler.classes.named_tuples import positions as positions_of
from gpukern_transpiler.classes.schema import PLAIN, Schema
from gpukern_transpiler.interface import Rule
from gpukern_transpiler.language import Matrix, Vector
from gpukern_transpiler.language.vectors import ARRAY_ATTRIBUTES, is_swizzle, vector_of
from gpukern_transpiler.types import STORED_TYPES, computed

from .arrays import Operators, Plain, apply, local, own, plain
from .bounds import picked, position_in
from .numbers import Numbers, is_unsigned


class Access(NamedTuple):
    """How a kernel reads one array."""

    name: str
    rules: tuple[Rule, ...]  # for each axis
    is_picture: bool
    classes: Mapping[type, type]  # the copies that stand for the classes of named tuples
    numbers: Numbers
    is_slice: bool = False  # a short row of one is no vector


def view(data: np.ndarray[Any, Any], access: Access, axis: int = 0, schema: Schema = PLAIN) -> ArrayView:
    kind = VectorView if data.ndim == 1 and 2 <= len(data) <= 4 and not access.is_slice else PlainView
    return (_NAMED[kind] if schema.classes else kind)(data, access, axis, schema)


def named_vector(kind: type[Vector], value: Any) -> Any:
    """`kind(value)`, which still has the fields of a named tuple."""
    floats = kind(value)
    if isinstance(value, NamedView):
        return NamedView.holding(value, floats)
    if not is_named(type(value)):
        return floats
    access = Access(type(value).__name__, ("raise",), False, {}, Numbers(double=True))
    return view(np.array(floats), access, schema=Schema(frozenset([type(value)])))


def product(function: Callable[..., Any], a: Any, b: Any) -> Any:
    """`np.dot` or `np.matmul`. That of two rows is done in Python's own numbers."""
    if not all(
        isinstance(x, Vector | ArrayView | list | tuple) and np.ndim(x) == 1 and len(x) for x in (a, b)
    ):
        return apply(function, a, b)
    if any(isinstance(x, ArrayView) and x._access.is_slice for x in (a, b)):
        return apply(function, a, b)
    if len(a) != len(b):
        raise ValueError(f"the rows differ in length: {len(a)} and {len(b)}")
    return sum(x * y for x, y in zip(a, b, strict=True))


class ArrayView:
    """An array, or what is left of one after `axis` indices."""

    _data: np.ndarray[Any, Any]
    _access: Access
    _axis: int
    _schema: Schema

    def __init__(self, data: np.ndarray[Any, Any], access: Access, axis: int, schema: Schema) -> None:
        # A vector refuses assignments.
        vars(self).update(_data=data, _access=access, _axis=axis, _schema=schema)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._data.shape)

    @property
    def ndim(self) -> int:
        return self._data.ndim

    @property
    def size(self) -> int:
        return self._data.size

    @property
    def _rules(self) -> tuple[Rule, ...]:
        return self._access.rules[self._axis :]

    @property
    def T(self) -> ArrayView:
        return view(self._data.T, self._access._replace(rules=self._rules[::-1], is_slice=True))

    def __getattr__(self, name: str) -> Any:
        if name in ARRAY_ATTRIBUTES:
            return getattr(local(self), name)
        if is_swizzle(name, 4) and self._data.ndim == 1 and 2 <= len(self) <= 4:
            return Vector.__getattr__(self if isinstance(self, Vector) else vector_of(self), name)
        raise AttributeError(f"an array has no attribute {name!r}")

    def _elements(self) -> Plain:
        """All of it, for NumPy."""
        if self._schema is not PLAIN:
            return np.array(plain(list(self)))
        return self._narrowed(self._data)

    def _narrowed(self, data: Plain) -> Plain:
        stored = STORED_TYPES[data.dtype]
        if not stored.is_wide or self._access.numbers.double:
            return data
        items = [self._number(item) for item in data.ravel().tolist()]
        return np.array(items, computed(stored, False).dtype).reshape(data.shape)

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self._data)))

    def __getitem__(self, index: Any) -> Any:
        data = self._data
        indices = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(i, int | np.integer) for i in indices):
            return self._part(index)
        positions = tuple([self._position(operator.index(i), axis) for axis, i in enumerate(indices)])
        schema = self._schema
        for axis, position in enumerate(positions if schema is not PLAIN else ()):
            schema = schema.at(None if position is None else position % data.shape[axis])
        if None in positions:
            data, positions = np.broadcast_to(data.dtype.type(0), data.shape[len(positions) :]), ()
        if len(positions) < data.ndim:
            return view(data[positions], self._access, self._axis + len(indices), schema)
        item = data.item(positions)
        if schema.number in (int, bool) and not schema.is_rounded and data.dtype.kind in "fc":
            return schema.number(item.real)  # not by way of float32
        element = self._number(item)
        if schema.number is not None and isinstance(element, complex):
            element = element.real
        if schema.number not in (None, int, bool, float):
            with suppress(ValueError):  # the 0 that is read outside an array may be no member
                return member_of(cast(type[Enum], schema.number), element)
        elif schema.number is not None and not is_unsigned(element) and not schema.is_rounded:
            return schema.number(element)
        return element

    def _part(self, index: Any) -> Any:
        """What an index with more than numbers gives."""
        is_row = isinstance(index, Vector) or (isinstance(index, ArrayView) and not index._access.is_slice)
        is_point = is_row and index.shape == (self._data.ndim - self._access.is_picture,)
        if is_point and all(isinstance(i, int) and not isinstance(i, bool) for i in index):
            return self[tuple(index)]
        is_plain = self._schema is PLAIN
        parts = plain(index if isinstance(index, tuple) else (index,))
        data, rules = picked(self._data if is_plain else self._elements(), self._rules, parts)
        if data.ndim and (is_plain or set(rules) != {"raise"}):
            return view(data, self._access._replace(rules=rules, is_picture=False, is_slice=True))
        return own(self._narrowed(data) if is_plain else data)

    def _number(self, item: Any) -> Any:
        return self._access.numbers.element(item, STORED_TYPES[self._data.dtype], self._access.name)

    def _position(self, index: int, axis: int) -> Any:
        """Where an index leads under `bounds`; None if it reads as zero."""
        axis, size, access = self._axis + axis, self._data.shape[axis], self._access
        if 0 <= index < size:
            return index
        try:
            return position_in(index, size, access.rules[axis])
        except IndexError:
            raise IndexError(
                f"index {index} is outside axis {axis} of {access.name}, of length {size}"
            ) from None

    def __matmul__(self, other: Any) -> Any:
        return (
            NotImplemented
            if isinstance(other, Matrix) and isinstance(self, Vector)
            else product(np.matmul, self, other)
        )

    def __rmatmul__(self, other: Any) -> Any:
        return product(np.matmul, other, self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """For NumPy at a debugger's prompt."""
        array = np.array(self._data, dtype) if copy else np.asarray(self._data, dtype).view()
        array.flags.writeable = bool(copy)
        return array

    def __repr__(self) -> str:
        return repr(self._data)


class PlainView(ArrayView, Operators):
    """One that is neither a vector nor a named tuple."""


class VectorView(ArrayView, Vector):
    """A last axis of 2 to 4: a row when it is indexed, and otherwise a vector."""

    def __init__(self, data: np.ndarray[Any, Any], access: Access, axis: int, schema: Schema) -> None:
        super().__init__(data, access, axis, schema)
        vars(self)["width"] = len(data)

    @cached_property
    def _items(self) -> tuple[Any, ...]:  # type: ignore[override]
        """Read only when they are wanted, since reading one can fail."""
        if is_enum(self._schema.at(None).number):
            return tuple([self[k] for k in range(len(self._data))])
        return tuple(map(self._number, self._data.tolist()))

    __iter__ = Vector.__iter__


class NamedView(ArrayView):
    """A named tuple in an array. Its fields, and what its class defines, hide an array's attributes."""

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") and name not in ("_replace", "_asdict", "_fields", "_make"):
            return super().__getattribute__(name)
        kinds = self._schema.classes
        picked = positions_of(kinds, name, len(self) if isinstance(self, Vector) else None)
        if picked is not None:
            return self[picked[0]] if len(picked) == 1 else vector_of(self[k] for k in picked)
        if len(kinds) == 1 and member(kind := next(iter(kinds)), name) is not None:
            found = member(self._access.classes.get(kind, kind), name)
            if name.startswith("_"):
                return getattr(tuple.__new__(self._access.classes.get(kind, kind), self), name)
            return found.__get__(self, kind) if hasattr(found, "__get__") else found
        return super().__getattribute__(name)

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index] if isinstance(index, slice) else super().__getitem__(index)

    def holding(self, items: Vector) -> ArrayView:
        """A vector of the same class, with other items."""
        access = self._access._replace(rules=("raise",), is_picture=False, numbers=Numbers(double=True))
        return view(np.array(items), access, schema=Schema(self._schema.classes))

    __iter__ = ArrayView.__iter__


class NamedVectorView(NamedView, VectorView):
    pass


Sequence.register(NamedView)  # so that `match` takes it apart


def _special_method(name: str) -> Any:
    def method(self: NamedView, *args: Any) -> Any:
        for kind in self._schema.classes:
            if isinstance(found := member(self._access.classes.get(kind, kind), name), FunctionType):
                return found(self, *args)
        inherited = getattr(super(NamedView, self), name, None)
        return NotImplemented if inherited is None else inherited(*args)

    return method


for _name in OPERATORS:
    setattr(NamedView, _name, _special_method(_name))

_NAMED: dict[type, type[ArrayView]] = {PlainView: NamedView, VectorView: NamedVectorView}
