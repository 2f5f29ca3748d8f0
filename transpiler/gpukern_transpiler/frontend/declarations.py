"""Annotations that name one of the language's types convert and check. Any other is ignored."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..classes.schema import Schema
from ..language.declared import DECLARED, Declared, declared_class
from ..types import F32, computed
from .complexes import as_complex64
from .context import Context
from .descriptions import describe
from .numbers import as_computed, astype, python_int, rounded, to_int, type_of
from .values import Complex, Items, Matrix, Number, Scalar, Value, Vector
from .vectors import float_vector, settled


def resolve(ctx: Context, annotation: object) -> Declared | None:
    kind = declared_class(annotation, ctx.scope.host.value)
    return DECLARED[kind] if kind and (ctx.double or kind is not np.uint64) else None


def conform(ctx: Context, value: Value, declared: Declared | None, what: str, narrows: bool = False) -> Value:
    """`value` as it was declared. Only a result `narrows` from a float to an int, or to a bool."""
    if declared is None:
        return value
    hint = "change the annotation, or what is given"
    if declared.width > 1:
        whole = settled(ctx, value)
        if declared.is_matrix:
            if isinstance(whole, Matrix) and len(whole.items) == declared.width:
                return whole
        elif isinstance(whole, Vector | Items):
            numbers = [item for item in whole.items if isinstance(item, Number)]
            if len(numbers) == len(whole.items) == declared.width:
                return replace(float_vector(ctx, numbers), schema=Schema(whole.schema.classes))
    elif declared.type.is_complex:
        # To a type checker a real number is a `complex`, so it is left as it is.
        return as_complex64(ctx, value) if isinstance(value, Complex) and not declared.type.is_wide else value
    elif isinstance(value, Complex):
        hint = "declare it `complex`, or take `z.real`, `z.imag` or `abs(z)`"
    elif isinstance(value, Number):
        source, type = type_of(ctx, value), declared.type if ctx.double else computed(declared.type, False)
        if declared.name == "float32" or (type.is_float and type is not ctx.float_type):
            return as_computed(ctx, rounded(ctx, value, F32))
        if source is type and (declared.is_python or not type.is_signed):
            return value
        if type.is_float or (type.is_bool and narrows):
            return Scalar(astype(ctx, value, type))
        if not type.is_bool and (not source.is_float or narrows):
            integer = to_int(ctx, value, type)
            return python_int(ctx, integer) if declared.is_python else as_computed(ctx, integer)
        hint = f"convert it with `{'bool' if type.is_bool else 'int'}(...)`, or change the annotation"
    raise ctx.error(f"{what} is declared `{declared.name}`, but is given {describe(value)}", hint, value)
