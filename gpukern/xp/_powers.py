"""Powers. A few common exponents are compiled in, as products and roots; any other is a uniform."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.formulas.expressions import intrinsic, sqrt, where
from gpukern_transpiler.types import F64, Type

from ..core.sites import Site
from ..lazy.elementwise import Function
from ._arithmetic import of_complex
from ._faults import fault_at
from ._promotion import Sort
from ._rules import Formula, Loop, Rule, common_loop

NEGATIVE_POWER = "integers to negative integer powers are not allowed"

_WHOLE = frozenset(range(-16, 17)) - {0}
_HALVES = frozenset(n / 2 for n in range(-7, 8, 2))


def _numpy_power(x: Any, y: Any) -> Any:
    if (
        x.dtype.kind == "f" and y.size and y.flat[0] == 0.5
    ):  # NumPy may take `sqrt`, which differs at -inf and -0
        return np.power(np.where((y == 0.5) & (np.isinf(x) | (x == 0)), abs(x), x), y)
    return np.power(x, y)


def _double_loop(rule: Rule, sorts: Sequence[Sort]) -> Loop:
    return common_loop(rule, [*sorts, F64])[:2]


_OF_FLOATS = {"f": intrinsic("pow"), "c": of_complex("pow")}
POWER = Rule("pow", _numpy_power, {"iu": intrinsic("ipow"), **_OF_FLOATS})
RULES = (POWER, Rule("float_power", _numpy_power, _OF_FLOATS, loop=_double_loop))


@lru_cache(256)
def checked(power: Function, site: Site) -> Function:
    """The power of signed integers, with a fault that names the line."""
    fault = fault_at(site, ir.FaultKind.VALUE, NEGATIVE_POWER, "pow", "make the base a float")
    return replace(power, holds=lambda x, n: n >= 0, fault=fault)


def _product(x: Any, count: int, times: Callable[[Any, Any], Any] = operator.mul) -> Any:
    if count == 1:
        return x
    half = _product(x, count // 2, times)
    return times(times(half, half), x) if count % 2 else times(half, half)


def _real_power(x: Any, exponent: float, root_of: Formula, choose: Formula) -> Any:
    """For NumPy and for the IR. Unlike `sqrt`, a power has no sign at -0 and -inf."""
    count, half = divmod(abs(exponent), 1)
    if half:
        x = choose(x == -math.inf, -x, x)
        root = root_of(x)
        result = abs(_product(x, int(count)) * root if count else root)
    else:
        result = _product(x, int(count))
    return 1 / result if exponent < 0 else result


def is_common(exponent: Any, type: Type) -> bool:
    if type.is_float:
        return exponent in _WHOLE or exponent in _HALVES
    return exponent in _WHOLE and exponent.real > 0


@cache
def fixed_power(exponent: float) -> Rule:
    def with_numpy(x: Any) -> Any:
        if x.dtype.kind != "f":
            return _product(x, int(exponent))
        return _real_power(x.astype(np.float32) if x.itemsize == 2 else x, exponent, np.sqrt, np.where)

    formulas: dict[str, Formula] = {
        "iu": lambda x: _product(x, int(exponent)),
        "f": lambda x: _real_power(x, exponent, sqrt, where),
        "c": lambda z: _product(z, int(exponent), of_complex("mul")),
    }
    return Rule("pow", with_numpy, formulas)
