"""The circular functions, of every float32, and their inverses."""

from __future__ import annotations

import math

from ...types import F32, F64, I32
from .control import Formula, cold, inlined, rarely
from .expressions import Value, at_least, at_most, multiply_add, where
from .floats import copysign, isinf, isnan, nearest_whole, rint, signbit, sqrt, times_sign
from .polynomials import fitted, fitted_odd

_PLACES = 224
_TWO_OVER_PI = 0xA2F9836E_4E441529_FC2757D1_F534DDC0_DB629599_3C439041_FE5163AB  # times 2**_PLACES
_HALF_PI = (1 << 2 * _PLACES) // _TWO_OVER_PI  # likewise

_LARGE = 2.0**17  # a larger angle takes the long way
_REACH = 0.8  # an eighth of a turn, and the slack of a quotient that is rounded twice


def _pieces(number: int, bits: int, count: int) -> list[float]:
    """The leading bits of a fixed-point number, as a sum of floats of so many bits each."""
    pieces = []
    for _ in range(count):
        dropped = max(number.bit_length() - bits, 0)
        pieces.append(math.ldexp(number >> dropped, dropped - _PLACES))
        number &= (1 << dropped) - 1
    return pieces


def _few_quarter_turns(a: Value) -> tuple[Value, Value]:
    """What is left of an angle without its whole quarter turns, and their number (Cody and Waite)."""
    whole, quarters = nearest_whole(a, 2 / math.pi)
    if a.code.target.has_fma:
        pieces = _pieces(_HALF_PI, 24, 3)
    else:  # the products have to be exact
        a, whole, pieces = a.to(F64), whole.to(F64), _pieces(_HALF_PI, 35, 2)
    for piece in pieces:
        a = multiply_add(whole, -piece, a)
    return a.to(F32), quarters


def _many_quarter_turns(a: Value) -> tuple[Value, Value]:
    """The same for any angle (Payne and Hanek): each product with a piece of 2 / pi is exact in a double."""
    a = a.to(F64)
    quarters = fraction = a.like(0)
    for piece in _pieces(_TWO_OVER_PI, 29, 7):
        product = a * piece
        fraction = fraction + (product - 4 * rint(0.25 * product))
        whole = rint(fraction)
        quarters, fraction = quarters + whole, fraction - whole
    return (fraction * (math.pi / 2)).to(F32), quarters.to(I32)


def _sine_and_cosine(r: Value) -> tuple[Value, Value]:
    square = r * r
    rest = fitted(square, lambda z: (math.cos(z**0.5) - 1) / z, 0, _REACH**2, 4)
    return fitted_odd(r, math.sin, _REACH, 3), multiply_add(square, rest, 1)


def _sine(r: Value, quarters: Value) -> Value:
    sine, cosine = _sine_and_cosine(r)
    return times_sign(where(quarters & 1 != 0, cosine, sine), (quarters << 30).view(F32))


def _tangent(r: Value, quarters: Value) -> Value:
    sine, cosine = _sine_and_cosine(r)
    odd = quarters & 1 != 0
    return where(odd, -cosine, sine) / where(odd, sine, cosine)


@cold
def _far_sine(a: Value, more_quarters: Value) -> Value:
    r, quarters = _many_quarter_turns(a)
    return _sine(r, quarters + more_quarters)


@cold
def _far_tangent(a: Value) -> Value:
    return _tangent(*_many_quarter_turns(a))


def _shifted_sine(a: Value, more_quarters: int) -> Value:
    r, quarters = _few_quarter_turns(a)
    shift = quarters.like(more_quarters)
    return rarely(a > _LARGE, lambda: _far_sine(a, shift), _sine(r, quarters + shift))


@inlined
def sin(x: Value) -> Value:
    return times_sign(_shifted_sine(abs(x), 0), x)


@inlined
def cos(x: Value) -> Value:
    return _shifted_sine(abs(x), 1)


@inlined
def tan(x: Value) -> Value:
    a = abs(x)
    return times_sign(rarely(a > _LARGE, lambda: _far_tangent(a), _tangent(*_few_quarter_turns(a))), x)


def _asin_folded(a: Value) -> Value:
    """asin(a) for a from 0 to 1/2; above that, half of acos(a)."""
    return fitted_odd(where(a > 0.5, sqrt(0.5 * (1 - a)), a), math.asin, 0.5, 5)


@inlined
def asin(x: Value) -> Value:
    r = _asin_folded(abs(x))
    return copysign(where(abs(x) > 0.5, math.pi / 2 - 2 * r, r), x)


@inlined
def acos(x: Value) -> Value:
    r = _asin_folded(abs(x))
    return where(x > 0.5, 2 * r, where(x < -0.5, math.pi - 2 * r, math.pi / 2 - copysign(r, x)))


def _angle_of_slope(slope: Value, steep: Value) -> Value:
    """atan(slope) for a slope from 0 to 1; or, if steep, that of its reciprocal."""
    r = fitted_odd(slope, math.atan, 1, 9)
    return where(steep, math.pi / 2 - r, r)


@inlined
def atan(x: Value) -> Value:
    a = abs(x)
    return copysign(_angle_of_slope(where(a > 1, 1 / a, a), a > 1), x)


@inlined
def atan2(y: Value, x: Value) -> Value:
    low, high = at_most(abs(x), abs(y)), at_least(abs(x), abs(y))
    r = _angle_of_slope(where(high == 0, 0, where(isinf(low), 1, low / high)), abs(y) > abs(x))
    return where(isnan(x) | isnan(y), math.nan, copysign(where(signbit(x), math.pi - r, r), y))


SPELLINGS: dict[str, Formula] = {
    **{f.__name__: f for f in (sin, cos, tan, asin, acos, atan, atan2)},
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
}
