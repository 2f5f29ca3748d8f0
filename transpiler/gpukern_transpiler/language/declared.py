"""Which annotations declare one of the language's types. Compiled kernels and dev mode both go by this."""

from __future__ import annotations

import ast
import builtins
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import language
from ..types import BOOL, C64, C128, F32, F64, I32, I64, U32, U64, Type


class Declared(NamedTuple):
    name: str
    type: Type  # in double precision
    width: int = 1
    is_matrix: bool = False
    is_python: bool = False  # Python's own `int`, which adapts to a uint32 as before


DECLARED: dict[Any, Declared] = {
    float: Declared("float", F64),
    int: Declared("int", I64, is_python=True),
    complex: Declared("complex", C128),
    bool: Declared("bool", BOOL),
    np.float32: Declared("float32", F32),
    np.float64: Declared("float64", F64),
    np.complex64: Declared("complex64", C64),
    np.complex128: Declared("complex128", C128),
    np.int32: Declared("int32", I32),
    np.int64: Declared("int64", I64),
    np.uint32: Declared("uint32", U32),
    np.uint64: Declared("uint64", U64),  # it is ignored in single precision
    np.bool_: Declared("bool", BOOL),
    **{language.NAMES[f"vec{n}"]: Declared(f"vec{n}", F64, n) for n in (2, 3, 4)},
    **{language.NAMES[f"mat{n}"]: Declared(f"mat{n}", F64, n, is_matrix=True) for n in (2, 3, 4)},
}
_BY_NAME = {declared.name: kind for kind, declared in reversed(DECLARED.items())} | {"bool_": np.bool_}


def declared_class(annotation: object, function: FunctionType) -> type | None:
    """The key of `DECLARED` that an annotation in `function` names. It may be an object, text or a tree."""
    if isinstance(annotation, ast.expr):
        annotation = ast.unparse(annotation)
    if isinstance(annotation, str):
        first, *attributes = names = annotation.strip(" '\"").split(".")
        annotation = _look_up(function, first)
        if annotation is None:  # a name used only in an annotation is not in the closure
            return _BY_NAME.get(names[-1])
        for name in attributes:
            annotation = getattr(annotation, name, None) if isinstance(annotation, ModuleType) else None
    return annotation if isinstance(annotation, type) and annotation in DECLARED else None


def _look_up(function: FunctionType, name: str) -> object:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if name not in cells:
        return function.__globals__.get(name, getattr(builtins, name, None))
    try:
        return cells[name].cell_contents
    except ValueError:  # the enclosing function has not assigned it yet
        return None
