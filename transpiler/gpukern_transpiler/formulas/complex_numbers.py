"""Functions of complex numbers, for the front end. They are made of ordinary intrinsics, at either width.

The branch cuts, and the sides that signed zeros choose, are those of `cmath`. The inverse functions and
`tanh` follow Kahan's "Branch Cuts for Complex Elementary Functions".
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from .. import ir
from ..building.builder import Builder
from .expressions import (
    Operand,
    Value,
    branch,
    copysign,
    floor,
    intrinsic,
    isfinite,
    isinf,
    isnan,
    negated_if,
    signbit,
    sqrt,
    where,
)
from .floats import two_product, two_sum

Complex: TypeAlias = tuple[Value, Value]

exp, log, log1p, power, hypot = map(intrinsic, ("exp", "log", "log1p", "pow", "hypot"))
sin, cos, tan, atan2 = map(intrinsic, ("sin", "cos", "tan", "atan2"))
sinh, cosh, asinh = map(intrinsic, ("sinh", "cosh", "asinh"))

_MOST_FACTORS = 100  # Python and NumPy find whole powers up to this by multiplying


def _either(condition: Value, yes: Sequence[Operand], no: Sequence[Value]) -> Complex:
    return where(condition, yes[0], no[0]), where(condition, yes[1], no[1])


def _product(a: Value, b: Value) -> Value:
    """A product in which a zero wins against an infinity or a NaN."""
    return where((a == 0) | (b == 0), negated_if(signbit(a) ^ signbit(b), a.like(0)), a * b)


class _Scale:
    """Moves a complex number away from the ends of its type's range, by an even power of two."""

    def __init__(self, x: Value, y: Value) -> None:
        type, total = x.type, abs(x) + abs(y)
        self._lift = float(type.exact_to) ** 2
        self._large, self._small = total > type.limits[1] / 4, total < type.underflow * 4 * type.exact_to
        self._type = type
        self.parts = x * self.of(float), y * self.of(float)

    def of(self, function: Callable[[float], float]) -> Value:
        """A function of the factor."""
        otherwise = where(self._small, function(self._lift), function(1.0), self._type)
        return where(self._large, function(0.25), otherwise)


def _mul(a: Value, b: Value, c: Value, d: Value) -> Complex:
    return a * c - b * d, a * d + b * c


def _div(a: Value, b: Value, c: Value, d: Value) -> Complex:
    """Smith's method, as in Python. By zero, each part is divided by zero, as in NumPy."""
    above, below = _Scale(a, b), _Scale(c, d)
    (a, b), (c, d) = above.parts, below.parts
    wide = abs(c) >= abs(d)
    larger, smaller = _either(wide, (c, d), (d, c))
    ratio = smaller / larger
    parts = _either(wide, (a + b * ratio, b - a * ratio), (a * ratio + b, b * ratio - a))
    by_zero = (c == 0) & (d == 0)
    x, y = _either(by_zero, (a, b), parts)
    divisor = where(by_zero, 0, larger + smaller * ratio)
    back = below.of(float) * above.of(lambda factor: 1 / factor)
    return x / divisor * back, y / divisor * back


def _whole_power(x: Value, y: Value, n: Value) -> Complex:
    """The reciprocal comes last, as in Python, unless the power that it needs is out of range."""
    one, zero, size = x.like(1), x.like(0), abs(n)
    early = (n < 0) & (size * abs(log(hypot(x, y))) > -math.log(x.type.underflow * x.type.exact_to))
    x, y = _either(early, _div(one, zero, x, y), (x, y))
    result, begun = (one, zero), size < 0
    for _ in range(_MOST_FACTORS.bit_length()):
        half = floor(size * 0.5)
        odd = size != half + half
        result = _either(odd, _either(begun, _mul(*result, x, y), (x, y)), result)
        (x, y), size, begun = _mul(x, y, x, y), half, begun | odd
    return _either((n < 0) & ~early, _div(one, zero, *result), result)


def _any_power(x: Value, y: Value, a: Value, b: Value) -> Complex:
    def by_real() -> Complex:
        """`pow` does not magnify the rounding of a logarithm, as `exp` would."""
        scale = _Scale(x, y)
        radius = power(hypot(*scale.parts), a) * power(scale.of(lambda factor: 1 / factor), a)
        return _rect(radius, a * atan2(y, x))

    u, v = branch(b == 0, by_real, lambda: _exp(*_mul(a, b, *_log(x, y))))
    return u, v


def _pow(x: Value, y: Value, a: Value, b: Value) -> Complex:
    whole = (b == 0) & (floor(a) == a) & (abs(a) <= _MOST_FACTORS)
    result = branch(whole, lambda: _whole_power(x, y, a), lambda: _any_power(x, y, a, b))
    of_zero = where(a > 0, 0, math.nan, x.type)
    return _either((x == 0) & (y == 0) & ~(whole & (a >= 0)), (of_zero, of_zero), result)


def _rect(radius: Value, angle: Value) -> Complex:
    imaginary = where(isnan(radius) & (angle != 0), radius, _product(radius, sin(angle)))
    return _product(radius, cos(angle)), imaginary


def _sqrt(x: Value, y: Value) -> Complex:
    scale = _Scale(x, y)
    u, v = scale.parts
    larger = sqrt((abs(u) + hypot(u, v)) * 0.5) * scale.of(lambda factor: factor**-0.5)
    smaller = where(larger == 0, 0, abs(y) / (larger + larger))
    real, imaginary = _either(isinf(y), (math.inf, y), _either(x < 0, (smaller, larger), (larger, smaller)))
    return real, copysign(imaginary, y)


def _log_modulus(x: Value, y: Value) -> Value:
    scale = _Scale(x, y)
    return log(hypot(*scale.parts)) - scale.of(math.log)


def _log(x: Value, y: Value) -> Complex:
    """Near the unit circle, x * x + y * y - 1 is summed from exact parts."""
    (xx, xx_lost), (yy, yy_lost) = two_product(x, x), two_product(y, y)
    square, sum_lost = two_sum(xx, yy)
    lost, lost_again = two_sum(xx_lost, yy_lost)
    excess = (square - 1) + sum_lost + lost + lost_again
    near = (square > 0.25) & (square < 4)
    return where(near, 0.5 * log1p(excess), _log_modulus(x, y)), atan2(y, x)


def _log10(x: Value, y: Value) -> Complex:
    real, imaginary = _log(x, y)
    axis = (x == 0) | (y == 0)  # so that the logarithm of 1000 is 3
    return where(axis, (abs(x) + abs(y)).apply("log10"), real / math.log(10)), imaginary / math.log(10)


def _halved_if_large(x: Value) -> tuple[Value, Value]:
    """exp(x) may overflow though its product with a sine does not. It is then taken in two halves."""
    large = abs(x) > math.log(x.type.limits[1]) - 1
    return large, where(large, x * 0.5, x)


def _exp(x: Value, y: Value) -> Complex:
    large, part = _halved_if_large(x)
    size = exp(part)
    again = where(large, size, 1)
    real, imaginary = size * cos(y) * again, where(y == 0, y, size * sin(y) * again)
    no_angle = isinf(x) & ~isfinite(y)
    return _either(no_angle, (size, where(x < 0, size, math.nan)), (real, imaginary))


def _hyperbolic(x: Value, with_sinh: Value, with_cosh: Value) -> tuple[Value, Value]:
    """sinh(x) and cosh(x), each times its factor."""
    large, part = _halved_if_large(x)
    again = where(large, 2 * cosh(part), 1)
    return _product(_product(sinh(part), with_sinh), again), _product(_product(cosh(part), with_cosh), again)


def _sinh(x: Value, y: Value) -> Complex:
    real, imaginary = _hyperbolic(x, cos(y), sin(y))
    return where(isinf(x) & ~isfinite(y), x, real), imaginary


def _cosh(x: Value, y: Value) -> Complex:
    imaginary, real = _hyperbolic(x, sin(y), cos(y))
    return where(isinf(x) & ~isfinite(y), math.inf, real), imaginary


def _tanh(x: Value, y: Value) -> Complex:
    t, s = tan(y), sinh(x)
    secant_squared = 1 + t * t
    below = 1 + secant_squared * s * s
    near = secant_squared * sqrt(1 + s * s) * s / below, t / below
    far = copysign(x.like(1), x), _product(4 * t / secant_squared, exp(-2 * abs(x)))
    real, imaginary = _either(
        (abs(x) > math.log(x.type.exact_to) / 2 + 1) & (isinf(x) | isfinite(y)), far, near
    )
    return where(x == 0, x, real), where(y == 0, y, imaginary)


def _is_far(x: Value, y: Value) -> Value:
    """Whether 1 is nothing beside the number."""
    return (abs(x) > x.type.exact_to) | (abs(y) > x.type.exact_to)


def _acos(x: Value, y: Value) -> Complex:
    (a, b), (c, d) = _sqrt(1 - x, -y), _sqrt(1 + x, y)
    far = atan2(abs(y), x), _log_modulus(x, y) + math.log(2)
    real, imaginary = _either(_is_far(x, y), far, (2 * atan2(a, c), asinh(c * b - d * a)))
    return where((x == 0) & isnan(y), math.pi / 2, real), copysign(imaginary, -y)


def _acosh(x: Value, y: Value) -> Complex:
    real, imaginary = _acos(x, y)
    return abs(imaginary), copysign(real, y)


def _asin(x: Value, y: Value) -> Complex:
    (a, b), (c, d) = _sqrt(1 - x, -y), _sqrt(1 + x, y)
    far = atan2(x, abs(y)), _log_modulus(x, y) + math.log(2)
    real, imaginary = _either(_is_far(x, y), far, (atan2(x, a * c - b * d), asinh(a * d - b * c)))
    return where(x == 0, x, real), copysign(imaginary, y)


def _atanh(x: Value, y: Value) -> Complex:
    a, b = abs(x), abs(y)
    gap = 1 - a
    real = 0.25 * log1p(4 * a / (gap * gap + b * b))
    beside_pole = (gap == 0) & (b < 1 / x.type.exact_to)  # where b * b may vanish
    real = where(beside_pole, 0.5 * (math.log(2) - log(b)), real)
    near = real, 0.5 * atan2(b + b, gap * (1 + a) - b * b)
    half = hypot(a * 0.5, b * 0.5)
    far = where(isinf(half), 0, a * 0.25 / half / half), where(isnan(y), y, math.pi / 2)
    real, imaginary = _either(_is_far(x, y), far, near)
    imaginary = where(isnan(x) & ~isinf(y), x, imaginary)
    return where(x == 0, x, copysign(real, x)), copysign(imaginary, y)


def _turned(function: Callable[[Value, Value], Complex]) -> Callable[[Value, Value], Complex]:
    """-i * f(i * z), which makes a circular function of a hyperbolic one, and the other way round."""

    def turned(x: Value, y: Value) -> Complex:
        real, imaginary = function(-y, x)
        return imaginary, -real

    return turned


def _on_nodes(formula: Callable[..., Sequence[Value]]) -> Callable[..., tuple[ir.Value, ...]]:
    def apply(build: Builder, *parts: ir.Value) -> tuple[ir.Value, ...]:
        return tuple(part.node for part in formula(*[Value(build, part) for part in parts]))

    return apply


FORMULAS: dict[str, Callable[..., Sequence[Value]]] = {
    "mul": _mul,
    "div": _div,
    "pow": _pow,
    "abs": lambda x, y: [hypot(x, y)],
    "phase": lambda x, y: [atan2(y, x)],
    "rect": _rect,
    "sqrt": _sqrt,
    "exp": _exp,
    "log": _log,
    "log10": _log10,
    "sin": _turned(_sinh),
    "cos": lambda x, y: _cosh(-y, x),
    "tan": _turned(_tanh),
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "asin": _asin,
    "acos": _acos,
    "atan": _turned(_atanh),
    "asinh": _turned(_asin),
    "acosh": _acosh,
    "atanh": _atanh,
}

# Each takes a builder and its operands' parts, real before imaginary, and gives those of its result.
FUNCTIONS = {name: _on_nodes(formula) for name, formula in FORMULAS.items()}
