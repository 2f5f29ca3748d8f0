"""Stand-ins for dataclasses, and for arrays of records, which have a view in each field."""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterator, Mapping
from dataclasses import MISSING
from typing import Any

from gpukern_transpiler.classes.records import Fields, build, declared_fields, is_dataclass

from .writes import WrittenView


class Records:
    """A structured array or a list of records, with `axes` that are still to be indexed."""

    def __init__(self, kind: type, fields: Mapping[str, Any], axes: int) -> None:
        self._kind, self._fields, self._axes = kind, fields, axes

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in ("shape", "ndim", "size") and name not in self._fields:
            if self._kind is dict:
                return _measure(_shared_shape(self._fields), name)
            return _measure(_first(self._fields).shape[: self._axes], name)
        return getattr(build(self._kind, self._fields), name)

    def __len__(self) -> int:
        return len(_first(self._fields))

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            return self._fields[index]
        if isinstance(index, tuple):
            return _in_turn(self, index)
        fields = _indexed(self._fields, index)
        if self._axes > 1:
            return Records(self._kind, fields, self._axes - 1)
        if self._kind is Fields and any(isinstance(part, WrittenView) for part in self._fields.values()):
            return _WrittenRecord(fields, self._fields, index)
        return record(self._kind, fields)

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, str):  # as the end of `p["x"] += ...`, which has been done in place
            return
        parts = [value[name] for name in value] if isinstance(value, dict) else value
        if is_dataclass(type(value)):
            parts = _fields_of(value).values()
        for column, part in zip(self._fields.values(), list(parts), strict=True):
            column[index] = part

    def __repr__(self) -> str:
        return f"records({dict(self._fields)!r})"


class _WrittenRecord(Fields):
    """A record of a structured array that is written. Like NumPy's, it is a view."""

    def __init__(self, fields: Mapping[str, Any], columns: Mapping[str, Any], index: int) -> None:
        super().__init__(fields)
        vars(self).update(_columns=columns, _index=index)

    def __getitem__(self, name: str) -> Any:
        column = self._columns[name]
        return column[self._index] if isinstance(column, WrittenView) else super().__getitem__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self._columns[name][self._index] = value

    def __iter__(self) -> Iterator[str]:  # so that `dict(p)` and `{**p}` come by `__getitem__`
        return super().__iter__()

    def values(self) -> Any:
        return [self[name] for name in self]

    def items(self) -> Any:
        return [(name, self[name]) for name in self]


class _DictOfArrays(dict[str, Any]):
    def __missing__(self, index: Any) -> Any:
        if isinstance(index, str):
            raise KeyError(index)
        return _in_turn(self, index) if isinstance(index, tuple) else record(dict, _indexed(self, index))


def record(kind: type, fields: Mapping[str, Any]) -> Any:
    """A dataclass or a dict can be indexed again, if its fields are still arrays."""
    return _DictOfArrays(fields) if kind is dict else build(kind, fields)


def _indexed(fields: Mapping[str, Any], index: Any) -> dict[str, Any]:
    """None is in a field that holds no numbers."""
    return {name: None if part is None else part[index] for name, part in fields.items()}


def _in_turn(records: Any, indices: tuple[Any, ...]) -> Any:
    for index in indices:
        records = records[index]
    return records


def _fields_of(instance: Any) -> dict[str, Any]:
    return {name: getattr(instance, name, None) for name in declared_fields(instance.__class__)}


def _columns(fields: Mapping[str, Any]) -> Iterator[Any]:
    for part in fields.values():
        if isinstance(part, Records | dict) or is_dataclass(type(part)):
            inner = part._fields if isinstance(part, Records) else part
            yield from _columns(inner if isinstance(inner, Mapping) else _fields_of(inner))
        elif part is not None:
            yield part


def _first(fields: Mapping[str, Any]) -> Any:
    return next(_columns(fields))


def _shared_shape(fields: Mapping[str, Any]) -> tuple[int, ...]:
    """A dataclass or a dict of arrays has as many axes as all its fields have."""
    shapes = [column.shape[: column.ndim - column._access.is_picture] for column in _columns(fields)]
    return tuple(min(shapes, key=len))


def _measure(shape: tuple[int, ...], name: str) -> Any:
    return shape if name == "shape" else len(shape) if name == "ndim" else math.prod(shape)


def _subscript(self: Any, index: Any) -> Any:
    if isinstance(index, tuple):
        return _in_turn(self, index)
    return build(self.__class__, _indexed(_fields_of(self), index))


def _attribute(self: Any, name: str) -> Any:
    if name not in ("shape", "ndim", "size"):
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
    return _measure(_shared_shape(_fields_of(self)), name)


_AS_ARRAY = {
    "__getitem__": _subscript,
    "__getattr__": _attribute,
    "__len__": lambda self: len(_first(_fields_of(self))),
    "__iter__": lambda self: (self[position] for position in range(len(self))),
}


def class_copy(kind: type) -> type:
    """A subclass, to be given copies of the methods. A dataclass of arrays is also an array of records."""
    names: dict[str, Any] = {"__slots__": (), "__qualname__": kind.__qualname__}
    if is_dataclass(kind):
        names |= {name: method for name, method in _AS_ARRAY.items() if not hasattr(kind, name)}
        if "__len__" in names and not hasattr(kind, "__bool__"):
            names["__bool__"] = lambda self: True
    return type(kind)(kind.__name__, (kind,), names)


def use_defaults(copy: type, fields: Mapping[str, Any]) -> None:
    """Have a dataclass take its defaults from these copies of its fields."""
    initialise = copy.__init__  # type: ignore[misc]
    signature = inspect.signature(initialise)

    def __init__(self: Any, /, *args: Any, **keywords: Any) -> None:
        given = signature.bind(self, *args, **keywords).arguments
        for name, field in fields.items():
            if name in signature.parameters and name not in given:
                keywords[name] = field.default_factory() if field.default is MISSING else field.default
        initialise(self, *args, **keywords)

    copy.__init__ = __init__  # type: ignore[misc]


def instance_copy(value: Any, copy: type, attributes: Mapping[str, Any]) -> Any:
    """A dataclass of the host's, with some attributes replaced. Those may be properties or methods too."""
    own = {**getattr(value, "__dict__", {}), **_fields_of(value)}
    others = {name: staticmethod(part) for name, part in attributes.items() if name not in own}
    kind = (
        type(copy)(copy.__name__, (copy,), {"__slots__": (), "__class__": copy, **others}) if others else copy
    )
    return build(kind, {name: attributes.get(name, part) for name, part in own.items()})


def structured_copy(value: Any, items: Mapping[str, Any]) -> Any:
    """One record of a structured array."""
    names = value if isinstance(value, Fields) else value.dtype.names
    return Fields({name: items.get(name, value[name]) for name in names})
