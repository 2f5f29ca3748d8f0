"""Stores what the function returned for one element in the output arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.frontend.results import misfit
from gpukern_transpiler.interface import Options
from gpukern_transpiler.language.element import opaque
from gpukern_transpiler.types import Type

from .numbers import UInt32, cast


class Misfit(Exception):
    """A result that its output cannot hold. The arguments are a fault's kind, cause and hint."""


def store(
    result: Any,
    mapped: Mapping[str, Any],
    options: Options,
    outputs: Sequence[tuple[ir.Output, np.ndarray[Any, Any]]],
    index: tuple[int, ...],
) -> None:
    for output, array in outputs:
        if output.key is not None and output.key in mapped:
            value = mapped[output.key]
        else:
            value = result[output.key] if isinstance(result, dict) else result
        if output.picture:
            value = opaque([value])
        if isinstance(value, int | float):  # also where a vector is due: a total that is still 0
            array[index] = _converted(value, output.type, options)
        else:
            array[index] = [_converted(number, output.type, options) for number in value]


def _converted(value: Any, type: Type, options: Options) -> Any:
    if isinstance(value, float) and (dtype := options.integer_result) is not None:
        limits = np.iinfo(dtype)
        if not limits.min - 1 < (float(type.dtype.type(value)) if type.is_float else value) < limits.max + 1:
            raise Misfit(ir.FaultKind.OVERFLOW, *misfit(dtype))
    if not type.is_integer:
        return cast(value, type)
    if isinstance(value, float):
        if options.dtype is None and not value.is_integer():  # such as `2 ** -1`
            hint = "make the base a float if an int is raised to a negative power"
            raise Misfit(ir.FaultKind.VALUE, f"the result should be an integer, but is {value}", hint)
    elif (
        type.is_signed
        and options.overflow == "raise"
        and not isinstance(value, UInt32)
        and not type.holds(value)
    ):
        hint = 'compute in floats, or in `np.uint32` for a hash; or set overflow="wrap"'
        raise Misfit(ir.FaultKind.OVERFLOW, "the result does not fit in int32", hint)
    return cast(value, type)
