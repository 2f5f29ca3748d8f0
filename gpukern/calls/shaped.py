"""A call's arguments for a `shape` function, with the `shape` and `len` that a kernel sees."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np

from gpukern_transpiler.classes.records import axes_of, field_of, kind_of, names_of

from ..core.form import Shape
from ..pictures.decode import colours_of, is_picture
from .operands import as_operand, picture_on_device


def shaped(value: Any) -> Any:
    """`value`, or a stand-in that adds what it and the things in it lack of an array's measures."""
    if is_picture(value) or picture_on_device(value):
        return _Picture(value)
    if isinstance(value, Number | Enum | str) or callable(value) or hasattr(value, "shape"):
        return value
    if axes_of(value):
        return _Records(value)
    if isinstance(value, dict):
        return {key: shaped(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        sequence = (_List if type(value) is list else _Tuple)(map(shaped, value))
        sequence._value = value
        return sequence
    return (
        _StandIn(value)
        if hasattr(value, "__dict__") or hasattr(value, "__len__") or kind_of(value)
        else value
    )


def _shape_of(value: Any) -> Shape:
    """A list is measured by its first item. If it is ragged, the call refuses it."""
    if kind_of(value) and not hasattr(value, "shape") and (axes_of(value) or not isinstance(value, tuple)):
        shapes = [_shape_of(field_of(value, name)) for name in names_of(value)]
        return min(shapes, key=len, default=())[: axes_of(value) or None]
    if isinstance(value, list | tuple):
        if value and kind_of(value[0]) and not isinstance(value[0], tuple):
            return (len(value),)
        return (len(value), *(_shape_of(value[0]) if value else ()))
    if is_picture(value) and not hasattr(value, "shape"):
        return (value.height, value.width, 4)
    if not hasattr(value, "shape") and (operand := as_operand(value, "an argument of `shape`")) is not None:
        return operand.form.shape
    return tuple(np.shape(value))


class _Measured:
    _value: Any

    @property
    def shape(self) -> Shape:
        return _shape_of(self._value)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getattr__(self, name: str) -> Any:
        if name == "size" and not hasattr(self._value, name):
            return int(np.prod(self.shape))
        found = getattr(self._value, name)
        return found if name.startswith("_") else shaped(found)


class _List(_Measured, list[Any]):
    pass


class _Tuple(_Measured, tuple[Any, ...]):
    pass


class _StandIn(_Measured):
    def __init__(self, value: Any) -> None:
        self._value = value

    def __len__(self) -> int:
        return len(self._value) if hasattr(self._value, "__len__") else self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return shaped(self._value[index])

    def __iter__(self) -> Iterator[Any]:
        return map(shaped, self._value)


class _Records(_StandIn):
    """A record of arrays, measured as the array of records that it stands for."""

    def __len__(self) -> int:
        return self.shape[0]


class _Picture(_StandIn):
    """Every kind of picture is measured both as an array is and as a Pillow image is."""

    @property
    def height(self) -> int:
        return self.shape[-3]

    @property
    def width(self) -> int:
        return self.shape[-2]

    def __getitem__(self, index: Any) -> Any:
        handle = picture_on_device(self._value)
        return (handle.to_array() if handle else colours_of(self._value, "image"))[index]

    def __iter__(self) -> Iterator[Any]:
        yield from self[:]
