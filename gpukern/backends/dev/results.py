"""Stores what the function returned for one element in the output arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.classes.records import value_at
from gpukern_transpiler.frontend.arithmetic import overflow_hint
from gpukern_transpiler.frontend.results import misfit
from gpukern_transpiler.interface import Options
from gpukern_transpiler.language.element import opaque
from gpukern_transpiler.types import I32, Type, computed

from .numbers import Numbers, cast, is_unsigned


class Misfit(Exception):
    """A result that its output cannot hold. The arguments are a fault's kind, cause and hint."""


class Results:
    """The outputs of one call."""

    def __init__(
        self, program: ir.Program, options: Options, numbers: Numbers, arrays: Sequence[np.ndarray[Any, Any]]
    ) -> None:
        self._outputs = list(zip(program.outputs, arrays, strict=True))
        self._options, self._numbers = options, numbers
        stored = options.dtype
        self._integer_dtype = stored.dtype if stored and stored.is_integer else options.integer_result
        # Under a `dtype`, a large int may be one that the other modes compute as unsigned.
        self._may_overflow = options.overflow == "raise" and (
            stored is None
            or any(
                type(s) is ir.Check and s.fault.kind is ir.FaultKind.OVERFLOW for s in ir.walk(program.body)
            )
        )

    def store(self, result: Any, mapped: Mapping[str, Any], index: tuple[int, ...]) -> None:
        for output, array in self._outputs:
            if output.key is not None and output.key in mapped:
                value = mapped[output.key]
            elif output.steps:
                value = value_at(result, output.steps)
            else:
                value = result[output.key] if isinstance(result, dict) else result
            if output.picture:
                value = opaque([value])
            self._put(array, index, value, output.type)

    def _put(self, array: np.ndarray[Any, Any], index: tuple[int, ...], value: Any, type: Type) -> None:
        value = self._numbers.from_numpy(value)
        if isinstance(value, int | float | complex):  # also where a vector is due: a total that is still 0
            array[index] = self._converted(value, type)
            return
        if len(value) != (length := array.shape[len(index)]):
            hint = 'under bounds="raise" a slice is cut short at the ends of its array'
            cause = f"the result has a length of {len(value)} here, and of {length} elsewhere"
            raise Misfit(ir.FaultKind.VALUE, cause, hint)
        for position, item in enumerate(value):
            self._put(array, (*index, position), item, type)

    def _converted(self, value: Any, type: Type) -> Any:
        if isinstance(value, complex) and not (type.is_complex or type.is_bool):  # such as `(-8.0) ** 0.25`
            hint = "Python's power of a negative number is complex, where the other modes give NaN"
            raise Misfit(ir.FaultKind.VALUE, f"the result should be real, but is {value}", hint)
        if isinstance(value, float):
            value = self._checked_float(value, type)
        elif type.is_integer:
            self._check_int(value, type)
        return cast(value, type)

    def _checked_float(self, value: float, type: Type) -> float:
        if (dtype := self._integer_dtype) is not None:
            if not self._numbers.double and not (type.is_integer and type.bits == 32):
                value = float(np.float32(value))  # 254.99999999 is 255 in the other modes
            limits = np.iinfo(dtype)
            if not limits.min - 1 < value < limits.max + 1:
                raise Misfit(ir.FaultKind.OVERFLOW, *misfit(dtype, self._numbers.double))
        if type.is_integer and self._options.dtype is None and not value.is_integer():  # such as `2 ** -1`
            hint = "make the base a float if an int is raised to a negative power"
            raise Misfit(ir.FaultKind.VALUE, f"the result should be an integer, but is {value}", hint)
        return value

    def _check_int(self, value: int, type: Type) -> None:
        double, int_type = self._numbers.double, self._numbers.int_type
        if not self._may_overflow or is_unsigned(value) or computed(type, double).is_unsigned:
            return
        if double and self._integer_dtype == np.int32 and not I32.holds(value):
            hint = 'remove the `dtype`, write `saturate(x, np.int32)`, or set overflow="wrap"'
            raise Misfit(ir.FaultKind.OVERFLOW, "the result does not fit in dtype=int32", hint)
        if not int_type.holds(value):
            raise Misfit(
                ir.FaultKind.OVERFLOW, f"the result does not fit in {int_type}", overflow_hint(double)
            )
