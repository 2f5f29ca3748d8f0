"""The functions that shaders have and Python lacks. Those of numbers also work on each component."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np

from ..types import STORED_TYPES, Type
from .vectors import V, Vector, componentwise, vec3, vector_of

N = TypeVar("N", int, float)
Point: TypeAlias = float | Vector | Sequence[float]


def dot(a: Point, b: Point) -> float:
    """The sum of the products of the components."""
    products = componentwise(operator.mul, a, b)
    total: float = sum(products) if isinstance(products, Vector) else products
    return total


def cross(a: vec3 | Sequence[float], b: vec3 | Sequence[float]) -> vec3:
    """The cross product of two vectors of three components."""
    if len(a) != 3 or len(b) != 3:
        raise ValueError(f"cross() takes vectors of 3 components, not {len(a)} and {len(b)}")
    product: vec3 = vector_of(a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1)))
    return product


def length(v: Point) -> float:
    """The Euclidean length."""
    floats = componentwise(float, v)
    squares = dot(floats, floats)
    if 2.0**-900 <= squares <= 2.0**900 or math.isnan(squares):
        return math.sqrt(squares)
    return math.hypot(*floats) if isinstance(floats, Vector) else math.fabs(floats)


def distance(a: Point, b: Point) -> float:
    """The length of `a - b`."""
    return length(componentwise(lambda p, q: float(p) - float(q), a, b))


@overload
def normalize(v: V) -> V: ...
@overload
def normalize(v: float) -> float: ...
def normalize(v: Any) -> Any:
    """`v / length(v)`: the same direction, with a length of 1. A zero vector gives NaN."""
    return componentwise(operator.truediv, v, length(v) or math.nan)


@overload
def reflect(incident: V, normal: V) -> V: ...
@overload
def reflect(incident: float, normal: float) -> float: ...
def reflect(incident: Any, normal: Any) -> Any:
    """The direction of `incident` after it bounces off a surface. `normal` must have a length of 1."""
    twice = 2.0 * dot(normal, incident)
    return componentwise(lambda i, n: i - twice * n, incident, normal)


@overload
def refract(incident: V, normal: V, eta: float) -> V: ...
@overload
def refract(incident: float, normal: float, eta: float) -> float: ...
def refract(incident: Any, normal: Any, eta: float) -> Any:
    """The direction of `incident` past a surface, or zero if it is all reflected.

    Both must have a length of 1. `eta` is the refractive index before the surface, over that behind it.
    """
    cosine = dot(normal, incident)
    k = 1.0 - eta * eta * (1.0 - cosine * cosine)
    return componentwise(
        lambda i, n: 0.0 if k < 0 else eta * i - (eta * cosine + math.sqrt(k)) * n, incident, normal
    )


@overload
def mix(a: float, b: float, t: float) -> float: ...
@overload
def mix(a: V, b: V | float, t: V | float) -> V: ...
@overload
def mix(a: float, b: V, t: V | float) -> V: ...
@overload
def mix(a: float, b: float, t: V) -> V: ...
def mix(a: Any, b: Any, t: Any) -> Any:
    """`a * (1 - t) + b * t`: `a` where `t` is 0, and `b` where it is 1."""
    return componentwise(lambda a, b, t: a * (1.0 - t) + b * t, a, b, t)


@overload
def clamp(x: N, low: N, high: N) -> N: ...
@overload
def clamp(x: V, low: V | float, high: V | float) -> V: ...
def clamp(x: Any, low: Any, high: Any) -> Any:
    """`min(max(x, low), high)`. Integers stay integers."""
    return componentwise(_clamp, x, low, high)


def _clamp(x: float, low: float, high: float) -> float:
    clamped = min(max(x, low), high)
    return float(clamped) if any(isinstance(number, float) for number in (x, low, high)) else clamped


@overload
def smoothstep(low: float, high: float, x: float) -> float: ...
@overload
def smoothstep(low: V | float, high: V | float, x: V) -> V: ...
def smoothstep(low: Any, high: Any, x: Any) -> Any:
    """0 up to `low`, 1 from `high`, and a smooth curve in between."""
    return componentwise(_smoothstep, low, high, x)


def _smoothstep(low: float, high: float, x: float) -> float:
    width = float(high) - float(low)
    t = _clamp((float(x) - low) / width if width else (float(x) - low) * math.inf, 0.0, 1.0)
    return t * t * (3.0 - 2.0 * t)


@overload
def step(edge: float, x: float) -> float: ...
@overload
def step(edge: V | float, x: V) -> V: ...
@overload
def step(edge: V, x: float) -> V: ...
def step(edge: Any, x: Any) -> Any:
    """0.0 where `x < edge`, otherwise 1.0."""
    return componentwise(lambda edge, x: 0.0 if x < edge else 1.0, edge, x)


@overload
def fract(x: float) -> float: ...
@overload
def fract(x: V) -> V: ...
def fract(x: Any) -> Any:
    """`x - floor(x)`, which is never negative."""
    return componentwise(lambda x: float(x) % 1.0, x)


@overload
def sign(x: N) -> N: ...
@overload
def sign(x: V) -> V: ...
def sign(x: Any) -> Any:
    """-1, 0 or 1, of the same type as `x`. NaN stays NaN."""
    return componentwise(lambda x: x if x != x else type(x)(int(x > 0) - int(x < 0)), x)


@overload
def saturate(x: float, dtype: Any = ...) -> int: ...
@overload
def saturate(x: V, dtype: Any = ...) -> V: ...
@overload
def saturate(x: Sequence[float], dtype: Any = ...) -> Vector: ...
def saturate(x: Any, dtype: Any = np.uint8) -> Any:
    """The number nearest to `x` that an integer dtype holds. Ties go to the even one, and NaN gives 0."""
    type = integer_type(dtype)
    low, high = type.limits

    def nearest(number: Any) -> Any:
        plain = number.item() if isinstance(number, np.generic) else number
        whole = 0 if plain != plain else round(min(max(plain, low), high))
        return type.dtype.type(whole) if type.carrier.is_unsigned else int(whole)

    return componentwise(nearest, x)


def integer_type(dtype: Any) -> Type:
    type = STORED_TYPES.get(np.dtype(getattr(dtype, "__wrapped__", dtype)))  # dev mode wraps NumPy's types
    if type is None or not type.is_integer:
        raise TypeError(f"saturate() takes an integer dtype, not {dtype!r}")
    return type
