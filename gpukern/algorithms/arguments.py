"""Checking what the algorithms are given."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..calls.launch import storage_of, to_new_texture
from ..default import default_gpu
from ..engine import Engine
from ..errors import ArgumentError, KernelValueError
from ..operands import HostArray, as_operand
from ..sites import caller
from ..texture import Texture


class AxisError(KernelValueError, np.exceptions.AxisError):
    """An axis is out of range, which NumPy reports as both a ValueError and an IndexError."""


def valid_axis(axis: Any, rank: int) -> int:
    """Counted from the first. As in NumPy's `sum`, a lone number has an axis 0."""
    if isinstance(axis, bool | np.bool_) or not hasattr(axis, "__index__"):
        raise ArgumentError(f"`axis` takes a whole number, not {axis!r}")
    number, axes = operator.index(axis), max(rank, 1)
    if not -axes <= number < axes:
        raise AxisError(number, rank)
    return number % axes


def engine_of(*values: Any) -> Engine:
    """That of the first texture among the values, else the default GPU's."""
    textures = [value for value in values if isinstance(value, Texture)]
    return textures[0]._engine if textures else default_gpu()._engine


def on_device(engine: Engine, value: Any, name: str) -> Texture:
    """A texture of the engine with these values: the same one, or an upload for the caller's scope to end."""
    operand = as_operand(np.asarray(value) if isinstance(value, int | float | np.generic) else value, name)
    if operand is None:
        raise ArgumentError(f"`{name}` is an array or a texture, not {type(value).__name__}")
    if isinstance(operand, HostArray):
        return engine.perform(to_new_texture, engine, operand, caller())
    engine.perform(storage_of, engine, operand, name)
    return operand
