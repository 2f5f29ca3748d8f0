"""Annotations that name one of the language's types convert and check. Any other is ignored."""

from __future__ import annotations

from dataclasses import replace

from ..classes.schema import Schema
from ..language.declared import DECLARED, Declared, declared_class
from .context import Context
from .numbers import as_float32, astype, to_int, type_of
from .values import Items, Matrix, Number, Scalar, Value, Vector, describe
from .vectors import float_vector, settled


def resolve(ctx: Context, annotation: object) -> Declared | None:
    kind = declared_class(annotation, ctx.scope.host.value)
    return DECLARED[kind] if kind else None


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
    elif isinstance(value, Number):
        source, type = type_of(value), declared.type
        if declared.name == "float32":
            return Scalar(as_float32(ctx, value))
        if source is type and (declared.is_python or not type.is_signed):
            return value
        if type.is_float or (type.is_bool and narrows):
            return Scalar(astype(ctx, value, type))
        if not type.is_bool and (not source.is_float or narrows):
            return Scalar(to_int(ctx, value, type))
        hint = f"convert it with `{'bool' if type.is_bool else 'int'}(...)`, or change the annotation"
    raise ctx.error(f"{what} is declared `{declared.name}`, but is given {describe(value)}", hint, value)
