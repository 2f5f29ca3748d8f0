"""A texture's operators. They give an `Array`, except with NumPy's own arrays and scalars."""

from __future__ import annotations

import operator
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from ..runtime.handle import Face, Holder


def _as_array(texture: Arithmetic) -> Any:
    texture._computed_with()
    return import_module("gpukern.xp").asarray(texture)  # by name, since xp is built on this layer


def _operators(function: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Any], ...]:
    def apply(*operands: Any) -> Any:
        for operand in operands:
            is_number = isinstance(operand, int | float | complex) and not isinstance(operand, np.generic)
            if not (is_number or isinstance(operand, Arithmetic | Holder)):
                return NotImplemented
        return function(*[_as_array(each) if isinstance(each, Arithmetic) else each for each in operands])

    return apply, lambda texture, other: apply(other, texture)


def _unary(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda texture: function(_as_array(texture))


class Arithmetic(Face):
    """A texture's values never change, so `t += 1` only makes the name `t` stand for the new array."""

    __slots__ = ()

    def _computed_with(self) -> None:
        """Called before each operator."""

    __add__, __radd__ = _operators(operator.add)
    __sub__, __rsub__ = _operators(operator.sub)
    __mul__, __rmul__ = _operators(operator.mul)
    __matmul__, __rmatmul__ = _operators(operator.matmul)
    __truediv__, __rtruediv__ = _operators(operator.truediv)
    __floordiv__, __rfloordiv__ = _operators(operator.floordiv)
    __mod__, __rmod__ = _operators(operator.mod)
    __divmod__, __rdivmod__ = _operators(divmod)
    __pow__, __rpow__ = _operators(operator.pow)
    __and__, __rand__ = _operators(operator.and_)
    __or__, __ror__ = _operators(operator.or_)
    __xor__, __rxor__ = _operators(operator.xor)
    __lshift__, __rlshift__ = _operators(operator.lshift)
    __rshift__, __rrshift__ = _operators(operator.rshift)
    __neg__, __pos__ = _unary(operator.neg), _unary(operator.pos)
    __abs__, __invert__ = _unary(operator.abs), _unary(operator.invert)
