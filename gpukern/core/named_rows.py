"""The array that a kernel gives when it returns a named tuple of two to four numbers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gpukern_transpiler.classes.named_tuples import fields_of, is_named
from gpukern_transpiler.classes.schema import PLAIN, Schema

from .form import Array, Form


class NamedRows(np.ndarray[Any, np.dtype[Any]]):
    """An array whose last axis also goes by the names of the fields.

    A copy, or a selection of its rows, keeps the names. Whatever is computed from it is a plain array.
    """

    _row: Schema | None = None

    def __getattr__(self, name: str) -> Any:
        row = self._row
        if row is None or (position := position_of(row, name)) is None:
            raise AttributeError(f"this array has no attribute or field {name!r}")
        return self._column(position, row.at(position).number)[()]

    def _column(self, position: int, number: type | None) -> Array:
        column = np.asarray(self)[..., position]
        if number is None or not _is_whole(column, number):
            return column
        if number is float:
            return column.real
        if column.dtype.kind in "biu" and number is not bool:
            return column
        whole = column.real.astype(bool if number is bool else f"i{column.real.itemsize}")
        whole.flags.writeable = False  # it is a copy, so a write would be lost
        return whole

    def schema(self) -> Schema | None:
        """That of the whole array. Its values may have been changed since it was returned."""
        row = self._row
        if row is None or self.shape[-1:] != (len(row.parts),):
            return None
        plain = np.asarray(self)
        parts = [
            part if part.number is None or _is_whole(plain[..., k], part.number) else PLAIN
            for k, part in enumerate(row.parts)
        ]
        return replace(row, parts=tuple(parts)).nested(self.ndim - 1)

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        is_array = isinstance(index, np.ndarray) and index.ndim == 1
        picks_rows = self.ndim > 1 and (is_array or isinstance(index, int | np.integer | slice))
        return _named(part, self._row) if picks_rows else part

    def copy(self, order: Any = "C") -> Any:
        return _named(np.asarray(self).copy(order), self._row)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return self if array is self else np.asarray(array)[()] if not array.ndim else np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)  # it loads with neither gpukern nor the class

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _is_whole(column: Array, number: type) -> bool:
    """Whether it still holds only numbers of that kind."""
    if number is float:
        return not column.imag.any()
    if number is bool:
        return bool(((column == 0) | (column == 1)).all())
    return column.dtype.kind in "biu" or bool((np.trunc(column.real) == column).all())


def position_of(row: Schema, name: str) -> int | None:
    places = {names.index(name) if name in names else None for names in map(fields_of, row.classes)}
    return places.pop() if len(places) == 1 else None


def row_of(form: Form) -> Schema | None:
    """The schema of its last axis, if that is a named tuple."""
    row = form.schema
    if row is None or not form.shape:
        return None
    for _ in form.shape[:-1]:
        row = row.at(None)
    is_plain = not any(part.is_member for part in row.parts)
    return row if is_plain and len(row.parts) == form.shape[-1] and any(map(is_named, row.classes)) else None


def with_names(array: Array, form: Form) -> Array:
    """`array`, which was read back from storage of this form."""
    return array if form.schema is None else _named(array, row_of(form))


def _named(array: Array, row: Schema | None) -> Array:
    if row is None:
        return array
    named = array.view(NamedRows)
    named._row = row
    return named
