"""Vectors and matrices, which are taken apart into their components."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum
from functools import reduce

from .. import ir
from ..building.algebra import is_op
from ..classes.enums import is_number
from ..classes.named_tuples import Row, is_misplaced
from ..classes.schema import PLAIN, Schema
from ..types import I32
from .arithmetic import binary
from .arrays.storage import short_row
from .complexes import numeric
from .context import Context
from .descriptions import describe, kind_name
from .elements import load, load_real
from .numbers import (
    USE_DOUBLE,
    as_float,
    cast,
    convert,
    either_bool,
    nonzero,
    number,
    promote,
    truncates_into,
)
from .values import Array, Complex, Items, Matrix, Member, NDArray, Number, Numeric, Scalar, Value, Vector


def vector(ctx: Context, components: Sequence[Number]) -> Vector:
    type, _ = promote(ctx, *components)
    parts = [Scalar(convert(ctx, x, type), bool_ceiling=either_bool(type, x)) for x in components]
    return Vector(tuple(parts))


def float_vector(ctx: Context, components: Sequence[Number]) -> Vector:
    return Vector(tuple([Scalar(as_float(ctx, component)) for component in components]))


def as_given(ctx: Context, element: Scalar | Complex, schema: Schema) -> Numeric | Member:
    """An element as the int, the bool or the member of an enum that it was before it went into an array."""
    if isinstance(element, Complex):
        if schema.number is None:
            return element
        element = Scalar(as_float(ctx, element.real))
    type = element.value.type
    if schema.number is not None and issubclass(schema.number, Enum):
        kind = schema.number
        if kind is Enum:
            cause = "this may be a member of an enum, or a field of another kind"
            raise ctx.error(cause, "read the fields by name, or by a literal index")
        if type.is_float and not issubclass(kind, float):
            element = _as_int(ctx, element.value)
        return replace(element, enum=kind) if is_number(kind) else Member(kind, element)
    if schema.number is bool and not type.is_bool:
        return Scalar(nonzero(ctx, element))
    if schema.number is int and type.is_float and not schema.is_rounded:
        if ctx.hints.int_fields:
            return _as_int(ctx, element.value)
        ctx.read_int_as_float = True
    return element


def _as_int(ctx: Context, whole: ir.Value) -> Scalar:
    """An int that an array holds as a float. A float64 may hold one that its float32 has rounded."""
    for wide in is_op(whole, "to_float32"):
        ctx.check(
            truncates_into(ctx, wide, I32.dtype),
            ir.FaultKind.OVERFLOW,
            "this field does not fit in int32",
            USE_DOUBLE,
        )
        whole = wide
    return Scalar(cast(ctx, whole, ctx.int_type))


def array_part(ctx: Context, array: Array, position: ir.Value) -> Numeric | Member | Array:
    schema = array.schema.at(position.value if type(position) is ir.Const else None)
    if array.rank == 1:
        if schema.is_member and array.inside is not ir.TRUE:
            cause = f'under bounds="zero", `{array.name}` has no member of its enum to give outside it'
            raise ctx.error(cause, "pass their values, or use an `IntEnum`")
        return as_given(ctx, load(ctx, array, position), schema)
    return replace(array, indices=(*array.indices, position), schema=schema)


def settled(ctx: Context, value: Value) -> Value:
    """`value`, with a short last axis of an array read as a vector."""
    if isinstance(value, NDArray) and (row := short_row(ctx, value)):
        return Vector(row)
    if isinstance(value, Array) and value.width:
        return Vector(
            tuple([load_real(ctx, value, ir.const(I32, k)) for k in range(value.width)]), value.schema
        )
    return value


def as_vector(ctx: Context, value: Value, role: str) -> Vector:
    """`value`, which has to be a vector or a sequence that could be one."""
    result = settled(ctx, value)
    if isinstance(result, Items) and 2 <= len(result.items) <= 4:
        components = [number(ctx, item, f"a component of {role}") for item in result.items]
        return replace(vector(ctx, components), schema=_contested(result))
    if not isinstance(result, Vector):
        hint = "a vector has 2 to 4 components: `vec3(x, y, z)`, or a last axis of that length"
        raise ctx.error(f"{role} needs a vector, not {describe(value)}", hint, value)
    return result


def componentwise(ctx: Context, role: str, function: Callable[..., Number], *values: Value) -> Value:
    """Apply a function of numbers to numbers, or to vectors or matrices of one size."""
    operands = [settled(ctx, value) for value in values]
    shaped = [operand for operand in operands if isinstance(operand, Vector | Matrix)]
    if not shaped:
        for operand in operands if Complex in map(type, operands) else ():
            numeric(ctx, operand, role)  # what is no number at all is the better thing to report
        return function(*[number(ctx, operand, role) for operand in operands])
    first = shaped[0]
    if Complex in map(type, operands):
        cause = f"{role} cannot combine {kind_name(first)} with a complex number"
        raise ctx.error(cause, "vectors and matrices are real: keep complex numbers in a tuple", *values)
    operands = [as_vector(ctx, x, role) if isinstance(x, Items) else x for x in operands]
    shaped = [operand for operand in operands if isinstance(operand, Vector | Matrix)]
    for other in shaped:
        if type(other) is not type(first) or len(other.items) != len(first.items):
            hint = "their sizes must agree" if type(other) is type(first) else "multiply them with `@`"
            raise ctx.error(
                f"{role} cannot combine {kind_name(first)} with {kind_name(other)}", hint, *values
            )
    parts = [
        componentwise(
            ctx, role, function, *[x.items[k] if isinstance(x, Vector | Matrix) else x for x in operands]
        )
        for k in range(len(first.items))
    ]
    if isinstance(first, Matrix):
        return Matrix(tuple([as_vector(ctx, row, role) for row in parts]))
    return replace(vector(ctx, [number(ctx, part) for part in parts]), schema=_contested(*values))


def _contested(*sources: Value) -> Schema:
    """For a vector made from these. Its `.x` is refused if a named tuple among them has `x` elsewhere."""
    schemas = [source.schema for source in sources if isinstance(source, Items | Array | Vector)]
    kinds = {kind for schema in schemas for kind in schema.classes if is_misplaced(kind)}
    return Schema(frozenset([*kinds, Row])) if kinds else PLAIN


def dot(ctx: Context, a: Vector, b: Vector, role: str) -> Number:
    if len(a.items) != len(b.items):
        raise ctx.error(f"{role} cannot combine {kind_name(a)} with {kind_name(b)}", "their sizes must agree")
    products = [binary(ctx, "*", x, y) for x, y in zip(a.items, b.items, strict=True)]
    return reduce(lambda total, product: binary(ctx, "+", total, product), products)


def transposed(matrix: Matrix) -> Matrix:
    return Matrix(
        tuple([Vector(column) for column in zip(*[row.items for row in matrix.items], strict=True)])
    )


def matmul(ctx: Context, left: Value, right: Value) -> Value:
    a, b = settled(ctx, left), settled(ctx, right)
    if isinstance(a, Matrix) or isinstance(b, Matrix):
        a, b = (as_vector(ctx, x, "`@`") if isinstance(x, Items) else x for x in (a, b))
    if not isinstance(a, Vector | Matrix) or not isinstance(b, Vector | Matrix):
        cause = f"`@` needs vectors or matrices, not {describe(left)} and {describe(right)}"
        raise ctx.error(
            cause, "multiply by a number with `*`; make a list an array with `np.array`", left, right
        )
    if len(a.items) != len(b.items):
        cause = f"`@` cannot combine {kind_name(a)} with {kind_name(b)}"
        raise ctx.error(cause, "their sizes must agree", left, right)
    if isinstance(b, Vector):
        if isinstance(a, Vector):
            return dot(ctx, a, b, "`@`")
        return vector(ctx, [dot(ctx, row, b, "`@`") for row in a.items])
    columns = transposed(b).items
    rows = [
        vector(ctx, [dot(ctx, row, column, "`@`") for column in columns])
        for row in (a.items if isinstance(a, Matrix) else [a])
    ]
    return Matrix(tuple(rows)) if isinstance(a, Matrix) else rows[0]
