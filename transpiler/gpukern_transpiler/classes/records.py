"""Records on the host: dataclasses, named tuples and dicts, and the three ways to hold many of them.

Those are a structured array, a list of records, and a record with an array in each field. The last is how
they live on a device, and the other two are read as if they were that.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from .named_tuples import fields_of, is_named

_DATA = (int, float, complex, np.number, np.bool_, np.ndarray, Enum, list, tuple)


class Fields(dict[str, Any]):
    """A record of a structured array, or with `_axes` an array of them. `.x` is `["x"]`."""

    _axes = 0

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"this record has no field {name!r}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        (vars(self) if name == "_axes" else self)[name] = value


class Step(NamedTuple):
    """From a returned record to one of its fields."""

    kind: type
    name: str
    axes: int  # those that were added because a list of such records was returned


class Layout(NamedTuple):
    """Where a program finds an array of records. Each field has the path of an array, or a layout."""

    kind: type
    axes: int
    fields: tuple[tuple[str, Any], ...]

    def paths(self) -> list[Any]:
        return [
            path for _, part in self.fields for path in (part.paths() if type(part) is Layout else [part])
        ]


def is_dataclass(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "__dataclass_fields__") and not issubclass(kind, Enum)


def is_structured(value: object) -> bool:
    return isinstance(value, np.ndarray | np.void) and value.dtype.names is not None


def is_keyed(kind: type) -> bool:
    """Whether the fields of its records are items, and not attributes."""
    return kind is dict or kind is Fields


def declared_fields(kind: type) -> tuple[str, ...]:
    return fields_of(kind) or tuple([field.name for field in dataclasses.fields(kind)])


def kind_of(value: object) -> type | None:
    """The class that a kernel gives to this record, or to the records of this array."""
    kind = type(value)
    if kind is Fields or is_structured(value):
        return Fields
    if is_named(kind):
        return vars(kind).get("_record", kind) if hasattr(kind, "_make") else None
    if is_dataclass(kind):
        return kind
    return dict if isinstance(value, dict) and all(isinstance(key, str) for key in value) else None


def names_of(record: Any) -> tuple[str, ...]:
    if is_structured(record):
        return tuple(record.dtype.names)
    return tuple(record) if isinstance(record, dict) else declared_fields(record.__class__)


def field_of(record: Any, name: str) -> Any:
    return record[name] if isinstance(record, Mapping | np.ndarray | np.void) else getattr(record, name)


def axes_of(value: Any) -> int:
    """How many axes of records it is known to have. A dataclass or a dict of arrays does not say."""
    if is_structured(value):
        return int(value.ndim)
    names = vars(type(value))
    return int(value._axes) if type(value) is Fields or ("_record" in names and "_axes" in names) else 0


@lru_cache(maxsize=256)
def _of_arrays(kind: type, axes: int) -> type:
    """A named tuple of arrays is a sequence of them, so one that stands for its records is of a subclass."""

    def reduced(self: Any) -> tuple[Any, ...]:
        return build, (kind, dict(zip(fields_of(kind), self, strict=True)), axes)

    names = {"__module__": kind.__module__, "__qualname__": kind.__qualname__, "__slots__": ()}
    return type(kind.__name__, (kind,), {**names, "_record": kind, "_axes": axes, "__reduce__": reduced})


def class_for(kind: type, axes: int) -> type:
    return _of_arrays(kind, axes) if axes and is_named(kind) else kind


def build(kind: type, fields: Mapping[str, Any], axes: int = 0) -> Any:
    """A record, or one of arrays with so many `axes`. No code of its class is run."""
    if kind is dict:
        return dict(fields)
    if kind is Fields:
        record = Fields(fields)
        record._axes = axes
        return record
    if issubclass(kind, tuple):
        return tuple.__new__(class_for(kind, axes), fields.values())
    made: object = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made


def value_at(result: Any, steps: Sequence[Step]) -> Any:
    """The part of one element's result that an output stores."""
    if not steps:
        return result
    if steps[0].axes and type(result) in (list, tuple):
        return [value_at(item, steps) for item in result]
    kind, name, _ = steps[0]
    return value_at(result[name] if is_keyed(kind) else getattr(result, name), steps[1:])


class Columns:
    """A list of records that are all alike, as a list for each field that holds numbers."""

    def __init__(self, first: Any, kind: type, axes: int, fields: dict[str, Any]) -> None:
        self.kind, self.axes, self.names, self.fields = kind, axes, names_of(first), fields
        self.sequences = tuple([name for name in fields if type(field_of(first, name)) in (list, tuple)])
        parts = [(name, getattr(column, "signature", None)) for name, column in fields.items()]
        self.signature: tuple[Any, ...] = kind, axes, self.names, self.sequences, *parts

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


def columns_of(items: Any) -> Columns | None:
    """None unless it is a list or a tuple, nested or not, of records of one class with the same fields."""
    first, axes = items, 0
    while type(first) in (list, tuple) and first and axes < 8:
        first, axes = first[0], axes + 1
    if not axes or (kind := kind_of(first)) is None or axes_of(first):
        return None
    level = items
    for _ in range(axes - 1):
        if not set(map(type, level)) <= {list, tuple} or len(set(map(len, level))) > 1:
            return None
        level = list(chain.from_iterable(level))
    names = names_of(first)
    if set(map(type, level)) != {type(first)}:
        return None
    if isinstance(first, dict) and any(record.keys() != first.keys() for record in level):
        return None
    if isinstance(first, np.void) and any(record.dtype != first.dtype for record in level):
        return None
    fields: dict[str, Any] = {}
    for name in names:
        getter = itemgetter(name) if is_keyed(kind) else attrgetter(name)
        try:
            column = _mapped(getter, items, axes)
        except AttributeError:  # it has not been set
            continue
        if (nested := columns_of(column)) is not None:
            fields[name] = nested
        elif all(map(_is_data, set(map(type, column if axes == 1 else map(getter, level))))):
            fields[name] = column
    return Columns(first, kind, axes, fields) if fields else None


def _mapped(function: Callable[[Any], Any], items: Iterable[Any], axes: int) -> list[Any]:
    return list(map(function, items)) if axes == 1 else [_mapped(function, row, axes - 1) for row in items]


def _is_data(kind: type) -> bool:
    """Vectors and matrices count, and this layer cannot import them."""
    return issubclass(kind, _DATA) or any(
        base.__module__.startswith("gpukern_transpiler.language") for base in kind.__mro__
    )
