"""Complex arithmetic on pairs of values, and roots of unity whose angles are reduced exactly."""

from __future__ import annotations

from math import factorial, pi

from gpukern_transpiler.formulas.expressions import Value, negated_if, polynomial, rint, where
from gpukern_transpiler.types import INDEX, Type

from ..lazy.nodes import Parts

_DIGIT = 10  # bits. A quotient of about that many is within one of its estimate in float32


def times(a: Parts, b: Parts) -> Parts:
    if len(b) == 1:
        return tuple(part * b[0] for part in a)
    if len(a) == 1:
        return times(b, a)
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def plus(a: Parts, b: Parts) -> Parts:
    return (*[x + y for x, y in zip(a, b, strict=False)], *a[len(b) :], *b[len(a) :])


def minus(a: Parts, b: Parts) -> Parts:
    return tuple(x - y for x, y in zip(a, b, strict=True))


def conjugate(a: Parts) -> Parts:
    return (a[0], -a[1]) if len(a) == 2 else a


def root(k: Value, times_k: Value, n: Value, real: Type) -> Parts:
    """exp(2 pi i * k * times_k / n), for a few hundred turns at most.

    Floats estimate the nearest quarter turn. Integers give the rest exactly, even if their products wrap.
    """
    quarters = rint(k.to(real) * times_k.to(real) * (4 / n.to(real))).to(INDEX)
    rest = (k * times_k * 4 - quarters * n).to(real) / n.to(real)
    series = [(-1) ** (j // 2) * (pi / 2) ** j / factorial(j) for j in range(18 if real.is_wide else 11)]
    cos, sin = polynomial(rest * rest, series[::2]), rest * polynomial(rest * rest, series[1::2])
    is_odd = (quarters & 1) != 0
    return (
        negated_if(((quarters + 1) & 2) != 0, where(is_odd, sin, cos)),
        negated_if((quarters & 2) != 0, where(is_odd, cos, sin)),
    )


def square_modulo(k: Value, n: Value, real: Type) -> Value:
    """A number within about n / 2 of zero that is k * k modulo n, for k below both n and 2**30."""
    rest = k.like(0)
    for shift in (2 * _DIGIT, _DIGIT, 0):
        digit = (k >> shift) & (2**_DIGIT - 1)
        quotient = rint((rest.to(real) * 2**_DIGIT + k.to(real) * digit.to(real)) / n.to(real))
        rest = rest * 2**_DIGIT + k * digit - quotient.to(INDEX) * n
    return rest
