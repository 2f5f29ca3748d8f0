"""Checking what the algorithms are given."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gpukern_transpiler.classes.records import kind_of

from ..calls.held import Held
from ..calls.launch import storage_of, upload_to_handle
from ..calls.operands import HostArray, as_operand
from ..core.sites import caller
from ..errors import ArgumentError, KernelValueError
from ..runtime.engine import Engine
from ..runtime.handle import Handle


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


def on_device(engine: Engine, value: Any, name: str) -> Handle:
    """The handle that `value` is or wraps, or else that of an upload, which the caller's scope ends."""
    operand = as_operand(
        np.asarray(value) if isinstance(value, int | float | complex | np.generic) else value, name
    )
    if operand is None and kind_of(value):
        raise ArgumentError(
            f"`{name}` holds records.\nHint: give one of their fields, such as `p['x']` or `p.x`."
        )
    if operand is None:
        raise ArgumentError(f"`{name}` is an array or a texture, not {type(value).__name__}")
    if isinstance(operand, Held):
        operand.require_engine(engine, name)
        return operand.handle()
    if isinstance(operand, HostArray):
        return engine.perform(upload_to_handle, engine, operand.widened(), caller())
    engine.perform(storage_of, engine, operand, name)
    return operand
