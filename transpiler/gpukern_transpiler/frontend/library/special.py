"""The functions of `scipy.special` that `math` has too, or that are a line or two of it."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..context import Context
from ..numbers import number
from ..operators import elementwise
from ..values import Number, Value
from .maths import apply_record
from .registry import FOREIGN
from .terms import Maths, Term, real


def _expit(m: Maths, x: Term) -> Term:
    small = m.exp(-abs(x))
    return (x < 0).where(small, 1.0) / (1.0 + small)


def _log_expit(m: Maths, x: Term) -> Term:
    return (x < 0).where(x, 0.0) - m.log1p(m.exp(-abs(x)))


def _logit(m: Maths, p: Term) -> Term:
    """Near a half, the quotient would lose the digits of a small result."""
    return (abs(p - 0.5) < 0.25).where(2.0 * m.atanh(2.0 * p - 1.0), m.log(p / (1.0 - p)))


def _times(x: Term, y: Term, logarithm: Term) -> Term:
    return ((x == 0) & (y == y)).where(0.0, x * logarithm)


def _exprel(m: Maths, x: Term) -> Term:
    return (x == 0).where(1.0, (x == math.inf).where(x, m.expm1(x) / x))


_FORMULAS: dict[str, Callable[..., Term]] = {
    "erf": lambda m, x: m.erf(x),
    "erfc": lambda m, x: m.erfc(x),
    "gamma": lambda m, x: m.gamma(x),
    "gammaln": lambda m, x: m.lgamma(x),
    "expm1": lambda m, x: m.expm1(x),
    "log1p": lambda m, x: m.log1p(x),
    "exp2": lambda m, x: Term(x.ctx, apply_record(x.ctx, np.exp2, x.value)),
    "exp10": lambda m, x: m.pow(10.0, x),
    "cbrt": lambda m, x: Term(x.ctx, apply_record(x.ctx, np.cbrt, x.value)),
    "ndtr": lambda m, x: 0.5 * m.erfc(x * -math.sqrt(0.5)),
    "expit": _expit,
    "log_expit": _log_expit,
    "logit": _logit,
    "exprel": _exprel,
    "xlogy": lambda m, x, y: _times(x, y, m.log(y)),
    "xlog1py": lambda m, x, y: _times(x, y, m.log1p(y)),
    "entr": lambda m, x: (x < 0).where(-math.inf, -_times(x, x, m.log(x))),
}


def _handler(name: str, formula: Callable[..., Term]) -> Callable[..., Value]:
    count = formula.__code__.co_argcount - 1

    def lower(ctx: Context, *values: Value) -> Value:
        if len(values) != count:
            raise ctx.error(f"`{name}` takes {count} argument{'s' * (count != 1)}, not {len(values)}")

        def of(*numbers: Number) -> Number:
            return formula(Maths(ctx), *[real(ctx, number(ctx, x, f"`{name}`")) for x in numbers]).value

        return elementwise(ctx, f"`{name}`", of, *values)

    return lower


FOREIGN["scipy.special"] = {name: _handler(name, formula) for name, formula in _FORMULAS.items()}
