"""Annotations that name one of the language's types convert and check. Any other is ignored."""

from __future__ import annotations

import ast
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import language
from ..types import BOOL, F32, I32, U32, Type
from .captures import peek
from .context import Context
from .numbers import astype, to_int, type_of
from .values import Items, Matrix, Number, Scalar, Value, Vector, describe
from .vectors import float_vector, settled


class Declared(NamedTuple):
    name: str
    type: Type
    width: int = 1
    is_matrix: bool = False
    is_python: bool = False  # Python's own `int`, which adapts to a uint32 as before


_DECLARED: dict[Any, Declared] = {
    float: Declared("float", F32),
    int: Declared("int", I32, is_python=True),
    bool: Declared("bool", BOOL),
    np.float32: Declared("float32", F32),
    np.float64: Declared("float64", F32),
    np.int32: Declared("int32", I32),
    np.int64: Declared("int64", I32),
    np.uint32: Declared("uint32", U32),
    np.bool_: Declared("bool", BOOL),
    **{language.NAMES[f"vec{n}"]: Declared(f"vec{n}", F32, n) for n in (2, 3, 4)},
    **{language.NAMES[f"mat{n}"]: Declared(f"mat{n}", F32, n, is_matrix=True) for n in (2, 3, 4)},
}
_BY_NAME = {declared.name: declared for declared in reversed(_DECLARED.values())}


def resolve(ctx: Context, annotation: object) -> Declared | None:
    """What an annotation declares. It may be an object, its text or its tree."""
    if isinstance(annotation, ast.Constant):
        annotation = annotation.value
    attributes: list[str] = []
    if isinstance(annotation, str):
        first, *attributes = annotation.strip(" '\"").split(".")
    else:
        while isinstance(annotation, ast.Attribute):
            attributes.insert(0, annotation.attr)
            annotation = annotation.value
        if not isinstance(annotation, ast.Name):
            return _DECLARED.get(annotation) if isinstance(annotation, type) else None
        first = annotation.id
    found = peek(ctx.scope.host, first)
    if found is None:  # a name used only in an annotation is not in the closure
        return _BY_NAME.get(attributes[-1] if attributes else first)
    for name in attributes:
        found = getattr(found, name, None) if isinstance(found, ModuleType) else None
    return _DECLARED.get(found) if isinstance(found, type) else None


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
                return float_vector(ctx, numbers)
    elif isinstance(value, Number):
        source, type = type_of(value), declared.type
        if source is type and (declared.is_python or type is not I32):
            return value
        if type is F32 or (type is BOOL and narrows):
            return Scalar(astype(ctx, value, type))
        if type is not BOOL and (source is not F32 or narrows):
            return Scalar(to_int(ctx, value, type))
        hint = f"convert it with `{'bool' if type is BOOL else 'int'}(...)`, or change the annotation"
    raise ctx.error(f"{what} is declared `{declared.name}`, but is given {describe(value)}", hint, value)
