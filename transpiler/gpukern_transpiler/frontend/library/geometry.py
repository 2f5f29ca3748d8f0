"""Vectors, matrices and the functions that shaders have. Their meaning is in `language`, as plain Python."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import ir, language
from ...language.matrices import adjugate, expanded
from ...types import I32
from .. import lists, operators, rows, vectors
from ..arithmetic import binary, compare, extreme, select
from ..arrays import core
from ..context import Context
from ..descriptions import describe, kind_name
from ..indexing import array_item
from ..iteration import collect
from ..numbers import as_float, number, to_int
from ..results import components
from ..values import (
    Array,
    Complex,
    Items,
    Literal,
    Matrix,
    Number,
    Numeric,
    Scalar,
    StoredList,
    Value,
    Vector,
)
from ..vectors import as_vector, componentwise, float_vector
from .maths import apply_record
from .registry import BUILT_INS, implements
from .terms import Maths, Term, real


def _register_constructors(width: int) -> None:
    @implements(language.NAMES[f"vec{width}"])
    def vec(ctx: Context, *parts: Value) -> Value:
        numbers = components(ctx, parts, f"`vec{width}`")
        ctx.has_xy_vectors |= width < 4
        if len(numbers) not in (1, width):
            raise ctx.error(f"`vec{width}` takes 1 or {width} components, not {len(numbers)}", None, *parts)
        return float_vector(ctx, numbers * (width // len(numbers)))

    @implements(language.NAMES[f"ivec{width}"])
    def ivec(ctx: Context, *parts: Value) -> Value:
        numbers = components(ctx, parts, f"`ivec{width}`")
        ctx.has_xy_vectors = True
        if len(numbers) not in (1, width):
            raise ctx.error(f"`ivec{width}` takes 1 or {width} components, not {len(numbers)}", None, *parts)
        whole = [number(ctx, BUILT_INS[id(int)].lower(ctx, x)) for x in numbers]
        return vectors.vector(ctx, [Scalar(to_int(ctx, x)) for x in whole] * (width // len(numbers)))

    @implements(language.NAMES[f"mat{width}"])
    def mat(ctx: Context, *args: Value) -> Value:
        given = list(args)
        if len(args) == 1 and isinstance(whole := args[0], Array) and whole.rank == 2:
            holds = ctx.build.op("eq", ir.length(whole.slot, whole.type.rank - 2), ir.const(I32, width))
            ctx.check(holds, ir.FaultKind.VALUE, f"`{whole.name}` does not have {width} rows")
            given = [array_item(ctx, whole, ir.const(I32, k)) for k in range(width)]
        elif len(args) == 1 and not isinstance(args[0], Number):
            given = list(collect(ctx, args[0]))
        parts = [components(ctx, [row], f"`mat{width}`") for row in given]
        if [len(part) for part in parts] not in ([width] * width, [1] * width**2):
            cause = f"`mat{width}` takes {width} rows of {width} numbers, or {width**2} numbers row by row"
            raise ctx.error(cause, None, *args)
        numbers = [item for part in parts for item in part]
        return Matrix(tuple([float_vector(ctx, numbers[k : k + width]) for k in range(0, width**2, width)]))


for _width in (2, 3, 4):
    _register_constructors(_width)


def _point(ctx: Context, value: Value, role: str) -> Number | Vector:
    if isinstance(value, StoredList):
        value = Items(tuple(lists.contents(ctx, value)))
    return value if isinstance(value, Number) else as_vector(ctx, value, role)


def each_component(ctx: Context, role: str, function: Callable[..., Number], *values: Value) -> Value:
    return componentwise(ctx, role, function, *[_point(ctx, value, role) for value in values])


def each_element(ctx: Context, role: str, function: Callable[..., Number], *values: Value) -> Value:
    """`each_component`, which also broadcasts arrays."""
    if any(map(core.is_array, values)):
        return operators.elementwise(
            ctx, role, lambda *xs: function(*[number(ctx, x, role) for x in xs]), *values
        )
    return each_component(ctx, role, function, *values)


def _floats(ctx: Context, value: Value, role: str) -> Value:
    return each_component(ctx, role, lambda x: Scalar(as_float(ctx, x)), value)


@implements(language.dot)
def _dot(ctx: Context, a: Value, b: Value) -> Number:
    products = each_component(ctx, "`dot`", lambda x, y: binary(ctx, "*", x, y), a, b)
    if not isinstance(products, Vector):
        return number(ctx, products)
    total: Number = products.items[0]
    for product in products.items[1:]:
        total = binary(ctx, "+", total, product)
    return total


@implements(np.dot)
def _numpy_dot(ctx: Context, a: Value, b: Value) -> Value:
    if isinstance(a, Matrix) or isinstance(b, Matrix):
        return vectors.matmul(ctx, a, b)
    if rows.are_rows(a, b):
        return rows.dot(ctx, a, b, "`np.dot`")
    return vectors.dot(ctx, as_vector(ctx, a, "`np.dot`"), as_vector(ctx, b, "`np.dot`"), "`np.dot`")


@implements(language.cross, np.cross)
def _cross(ctx: Context, a: Value, b: Value) -> Value:
    u, v = as_vector(ctx, a, "`cross`"), as_vector(ctx, b, "`cross`")
    if len(u.items) != 3 or len(v.items) != 3:
        raise ctx.error(f"`cross` needs two vec3, not {kind_name(u)} and {kind_name(v)}", None, a, b)
    p, q = u.items, v.items
    pairs = [
        (binary(ctx, "*", p[i], q[j]), binary(ctx, "*", p[j], q[i])) for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    return vectors.vector(ctx, [binary(ctx, "-", *pair) for pair in pairs])


class _Scaling(NamedTuple):
    """A power of two that keeps squares within range, and 1 where they are within it anyway."""

    needed: ir.Value
    factor: ir.Value
    inverse: ir.Value


def _scaling(ctx: Context, sum_of_squares: ir.Value) -> _Scaling:
    op = ctx.build.op
    highest, lowest, shift = (900, -900, 600) if ctx.double else (100, -80, 90)
    large = op("gt", sum_of_squares, ir.const(ctx.float_type, 2.0**highest))
    small = op("lt", sum_of_squares, ir.const(ctx.float_type, 2.0**lowest))

    def power(exponent: int) -> ir.Value:
        up, down = ir.const(ctx.float_type, 2.0**exponent), ir.const(ctx.float_type, 2.0**-exponent)
        return op("select", large, down, op("select", small, up, ir.const(ctx.float_type, 1)))

    return _Scaling(op("or", large, small), power(shift), power(-shift))


def _scaled(ctx: Context, v: Value, role: str) -> tuple[Value, Number, _Scaling]:
    """`v` after scaling, its length then, and the scaling."""
    floats = _floats(ctx, v, role)
    scaling = _scaling(ctx, as_float(ctx, _dot(ctx, floats, floats)))
    scaled = operators.binary(ctx, "*", floats, Scalar(scaling.factor))
    return scaled, apply_record(ctx, math.sqrt, _dot(ctx, scaled, scaled)), scaling


@implements(language.length)
def length(ctx: Context, v: Value) -> Number:
    _, size, scaling = _scaled(ctx, v, "`length`")
    return binary(ctx, "*", size, Scalar(scaling.inverse))


@implements(language.distance)
def _distance(ctx: Context, a: Value, b: Value) -> Value:
    return length(
        ctx, operators.binary(ctx, "-", _floats(ctx, a, "`distance`"), _floats(ctx, b, "`distance`"))
    )


@implements(math.dist)
def _dist(ctx: Context, p: Value, q: Value, /) -> Value:
    return root_of_squares(ctx, "`dist`", p, q) if rows.are_rows(p, q) else _distance(ctx, p, q)


def root_of_squares(ctx: Context, role: str, *ends: Value) -> Number:
    """The length of one row, or of the difference of two."""
    build = ctx.build

    def sum_of_squares(factor: ir.Value | None) -> ir.Value:
        def square(*numbers: Numeric) -> Number:
            if isinstance(z := numbers[0], Complex) and len(numbers) == 1:
                return binary(ctx, "+", square(z.real), square(z.imag))
            floats = [as_float(ctx, number(ctx, n, role)) for n in numbers]
            side = build.op("sub", *floats) if len(floats) == 2 else floats[0]
            side = side if factor is None else build.op("mul", side, factor)
            return Scalar(build.op("mul", side, side))

        return as_float(ctx, number(ctx, rows.sum_along(ctx, role, square, *ends)))

    return root_of(ctx, sum_of_squares)


def root_of(ctx: Context, sum_of_squares: Callable[[ir.Value | None], ir.Value]) -> Number:
    """The sum is given a factor for each number, or None. Only an extreme one is worked out twice."""
    build, plain = ctx.build, sum_of_squares(None)
    scaling = _scaling(ctx, plain)
    build.begin()
    again = build.end([sum_of_squares(scaling.factor)])
    (total,) = build.branch(scaling.needed, again, ir.Block((), (plain,)))
    return Scalar(build.op("mul", build.op("sqrt", total), scaling.inverse))


@implements(language.normalize)
def _normalize(ctx: Context, v: Value) -> Value:
    scaled, size, _ = _scaled(ctx, v, "`normalize`")
    return operators.binary(ctx, "/", scaled, size)


@implements(language.reflect)
def _reflect(ctx: Context, incident: Value, normal: Value) -> Value:
    twice = binary(ctx, "*", Literal(2.0), _dot(ctx, normal, incident))
    return each_component(
        ctx, "`reflect`", lambda i, n: binary(ctx, "-", i, binary(ctx, "*", twice, n)), incident, normal
    )


@implements(language.refract)
def _refract(ctx: Context, incident: Value, normal: Value, eta: Value) -> Value:
    ratio, cosine = real(ctx, number(ctx, eta, "`refract`")), real(ctx, _dot(ctx, normal, incident))
    k = 1.0 - ratio * ratio * (1.0 - cosine * cosine)
    bend = ratio * cosine + Maths(ctx).sqrt(k)

    def refracted(i: Number, n: Number) -> Number:
        return (k < 0).where(0.0, ratio * Term(ctx, i) - bend * Term(ctx, n)).value

    return each_component(ctx, "`refract`", refracted, incident, normal)


def _matrix(ctx: Context, m: Value, role: str) -> Matrix:
    if not isinstance(m, Matrix):
        hint = "make one, as in `mat3(...)`; for arrays there are `.T`, `np.linalg.det` and `np.linalg.inv`"
        raise ctx.error(f"{role} needs a matrix, not {describe(m)}", hint, m)
    return m


def _entries(ctx: Context, m: Value, role: str) -> list[list[Term]]:
    return [[real(ctx, entry) for entry in row.items] for row in _matrix(ctx, m, role).items]


@implements(language.transpose)
def _transpose(ctx: Context, m: Value) -> Value:
    return vectors.transposed(_matrix(ctx, m, "`transpose`"))


@implements(language.determinant)
def _determinant(ctx: Context, m: Value) -> Value:
    size: Term = expanded(_entries(ctx, m, "`determinant`"))
    return size.value


@implements(language.inverse)
def _inverse(ctx: Context, m: Value) -> Value:
    entries = _entries(ctx, m, "`inverse`")
    scale, width = 1.0 / expanded(entries), len(entries)
    numbers = [(entry * scale).value for entry in adjugate(entries)]
    return Matrix(tuple([float_vector(ctx, numbers[k : k + width]) for k in range(0, width**2, width)]))


@implements(language.mix)
def _mix(ctx: Context, a: Value, b: Value, t: Value) -> Value:
    def mix(a: Number, b: Number, t: Number) -> Number:
        rest = binary(ctx, "*", a, binary(ctx, "-", Literal(1.0), t))
        return binary(ctx, "+", rest, binary(ctx, "*", Scalar(as_float(ctx, b)), t))

    return each_element(ctx, "`mix`", mix, a, b, t)


def _clamped(ctx: Context, x: Number, low: Number, high: Number) -> Number:
    return extreme(ctx, "min", extreme(ctx, "max", x, low), high)


@implements(language.clamp)
def _clamp(ctx: Context, x: Value, low: Value, high: Value) -> Value:
    return each_element(ctx, "`clamp`", lambda *numbers: _clamped(ctx, *numbers), x, low, high)


@implements(language.smoothstep)
def _smoothstep(ctx: Context, low: Value, high: Value, x: Value) -> Value:
    def smoothstep(*numbers: Number) -> Number:
        low, high, x = (Scalar(as_float(ctx, n)) for n in numbers)
        ratio = binary(ctx, "/", binary(ctx, "-", x, low), binary(ctx, "-", high, low))
        t = _clamped(ctx, ratio, Literal(0.0), Literal(1.0))
        return binary(
            ctx, "*", binary(ctx, "*", t, t), binary(ctx, "-", Literal(3), binary(ctx, "*", Literal(2), t))
        )

    return each_element(ctx, "`smoothstep`", smoothstep, low, high, x)


@implements(language.step)
def _step(ctx: Context, edge: Value, x: Value) -> Value:
    def step(edge: Number, x: Number) -> Number:
        return select(ctx, compare(ctx, "<", x, edge), Literal(0.0), Literal(1.0))

    return each_element(ctx, "`step`", step, edge, x)


@implements(language.fract)
def _fract(ctx: Context, x: Value) -> Value:
    def fract(x: Number) -> Number:
        value = as_float(ctx, x)
        return Scalar(ctx.build.op("sub", value, ctx.build.op("floor", value)))

    return each_element(ctx, "`fract`", fract, x)
