"""Random numbers as nodes. Each is a hash of its place and of keys, so draws fuse, and can be made again.

The hash is that of a kernel's `random()`. One formula serves for NumPy and for the IR.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpukern_transpiler.formulas.expressions import Value
from gpukern_transpiler.intrinsics.random import scramble
from gpukern_transpiler.types import F32, F64, I32, U32, U64, Type

from ..core.form import Shape
from ..lazy.elementwise import Function, apply, iota
from ..lazy.moves import reshape
from ..lazy.nodes import Node, number
from ._apply import apply_ufunc

_u32 = np.uint32  # NumPy 1 would widen an array of no axes that met a Python int


def _to(x: Any, type: Type) -> Any:
    return x.to(type) if isinstance(x, Value) else x.astype(type.dtype)


def _times(x: Any, factor: float) -> Any:
    return x * (factor if isinstance(x, Value) else x.dtype.type(factor))


def _either_way(result: Type, formula: Callable[..., Any], cost: int) -> Function:
    return Function("random", result, formula, formula, cost)


def _word(place: Any, key0: Any, key1: Any) -> Any:
    state = scramble(_to(place, U32) ^ key0)
    return scramble(state + key1) ^ state


def _top(word: Any, bits: int, type: Type) -> Any:
    return _to(_to(word >> _u32(32 - bits), I32), type)


def _double(high: Any, low: Any) -> Any:
    return _times(_top(high, 27, F64), 2.0**-27) + _times(_top(low, 26, F64), 2.0**-53)


_WORD = _either_way(U32, _word, 20)
_LONG = _either_way(U64, lambda high, low: _to(high, U64) << np.uint64(32) | _to(low, U64), 4)
_SINGLE = _either_way(F32, lambda word: _times(_top(word, 24, F32), 2.0**-24), 3)
_DOUBLE = _either_way(F64, _double, 8)
_ABOVE_ZERO = _either_way(F32, lambda word: _times(_to(word | _u32(1), F32), 2.0**-32), 4)  # and up to 1
# u / (1 - u). Both keep their digits near zero, so each tail of what is made of it is long, and is finite.
_SINGLE_ODDS = _either_way(F32, lambda word: _to(word | _u32(1), F32) / _to(~word | _u32(1), F32), 8)


@cache
def _scaling(type: Type) -> Function:
    """Two words are the digits of a fraction, and this is the whole part of it times `most + 1`."""
    half, one = type.dtype.type(type.bits // 2), type.dtype.type(1)
    mask = type.dtype.type(2 ** (type.bits // 2) - 1)

    def product(a: Any, most: Any) -> tuple[Any, Any]:
        (a1, a0), (b1, b0) = [(x >> half, x & mask) for x in (a, most)]
        middle = a1 * b0 + (a0 * b0 >> half)
        high, low = a1 * b1 + (middle >> half) + ((middle & mask) + a0 * b1 >> half), a * (most + one)
        return high + _to(low < a, type), low

    def formula(first: Any, second: Any, most: Any) -> Any:
        (high, low), (carried, _) = product(first, most), product(second, most)
        return high + _to(low + carried < low, type)

    return _either_way(type, formula, 40)


class Draws:
    """Arrays of one shape. Each takes new keys from the host's generator."""

    def __init__(self, keys: np.random.BitGenerator, shape: Shape) -> None:
        if not I32.holds(size := math.prod(shape)):
            raise ValueError(f"at most {I32.limits[1]:,} numbers can be drawn at once, not {size:,}")
        self._keys, self._places = keys, reshape(iota(size), shape)

    def bits(self, type: Type = U32) -> Node:
        if type.is_wide:
            return apply(_LONG, self.bits(), self.bits())
        keys = divmod(int(self._keys.random_raw()), 2**32)
        return apply(_WORD, self._places, *[number(key, U32) for key in keys])

    def uniform(self, type: Type) -> Node:
        """From 0 up to, but never, 1. The bits are the same in every mode."""
        return apply(_DOUBLE, self.bits(), self.bits()) if type.is_wide else apply(_SINGLE, self.bits())

    def odds(self, type: Type) -> Node:
        """u / (1 - u) for a uniform u. It is never zero or infinite."""
        if not type.is_wide:
            return apply(_SINGLE_ODDS, self.bits())
        share = apply_ufunc("maximum", self.uniform(F64), 2.0**-54)
        return apply_ufunc("divide", share, apply_ufunc("subtract", 1, share))

    def exponential(self, type: Type) -> Node:
        return apply_ufunc("log1p", self.odds(type))

    def logistic(self, type: Type) -> Node:
        return apply_ufunc("log", self.odds(type))

    def laplace(self, type: Type) -> Node:
        return apply_ufunc("subtract", self.exponential(type), self.exponential(type))

    def gumbel(self, type: Type) -> Node:
        return apply_ufunc("negative", apply_ufunc("log", self.exponential(type)))

    def rayleigh(self, type: Type) -> Node:
        return apply_ufunc("sqrt", apply_ufunc("multiply", self.exponential(type), 2))

    def normal(self, type: Type) -> Node:
        """By the Box-Muller transform."""
        radius, angle = self.rayleigh(type), apply_ufunc("multiply", self.uniform(type), math.tau)
        return apply_ufunc("multiply", radius, apply_ufunc("cos", angle))

    def trial(self, chance: Any) -> Node:
        """Bools. The chance is a number or a float32 node, and is right to 2**-32 where it is small."""
        return apply_ufunc("less_equal", apply(_ABOVE_ZERO, self.bits()), chance)

    def up_to(self, most: Node) -> Node:
        """From 0 to `most`, a uint32 or a uint64. The chance of each is right to one part in 2**32."""
        type = most.form.element
        return apply(_scaling(type), self.bits(type), self.bits(type), most)
