"""The attributes of arrays. A method is NumPy's function of the same name, with the array first."""

from __future__ import annotations

import numpy as np

from ..context import Context
from ..values import (
    Array,
    Host,
    Items,
    Literal,
    Matrix,
    Method,
    NDArray,
    Primitive,
    Scalar,
    Text,
    Value,
    Vector,
)
from .core import as_array
from .storage import length_number
from .views import size_of

_REDUCTIONS = ("sum", "prod", "mean", "std", "var", "min", "max", "argmin", "argmax", "any", "all")
_FUNCTIONS = (
    *_REDUCTIONS,
    "cumsum",
    "cumprod",
    "dot",
    "copy",
    "ravel",
    "round",
    "trace",
    "conj",
    "conjugate",
)
_OWN = ("astype", "flatten", "reshape", "transpose", "clip", "fill", "sort", "tolist")
_PROPERTIES = {"T": np.transpose, "real": np.real, "imag": np.imag}
NAMES = (*_FUNCTIONS, *_OWN, *_PROPERTIES, "shape", "ndim", "size", "dtype")


def attribute(ctx: Context, value: Value, name: str) -> Value | None:
    is_array = isinstance(value, NDArray | Array | Vector | Matrix)
    if name not in NAMES or not (is_array or (isinstance(value, Scalar) and value.each)):
        return None
    if (isinstance(value, Matrix) and name == "T") or (isinstance(value, Array) and name in NAMES[-4:-1]):
        return None
    if isinstance(value, Array | Vector) and any(hasattr(kind, name) for kind in value.schema.classes):
        return None

    def host(function: object) -> Host:
        return Host(function, ctx.scope.host.path, name)

    if name in _PROPERTIES:
        return ctx.apply(ctx, host(_PROPERTIES[name]), [value], {})
    is_conjugate = name.startswith("conj") and isinstance(value, NDArray | Array)
    if is_conjugate and not (same := as_array(ctx, value, f"`.{name}`")).dtype.is_complex:
        return Primitive(lambda: same)  # unlike the function, the method makes no copy of real numbers
    if name in _FUNCTIONS or name in _OWN:
        method = Method(host(getattr(np.ndarray if name in _OWN else np, name)), value)
        return Primitive(lambda *args, **keywords: ctx.apply(ctx, method, args, keywords))
    array = as_array(ctx, value, f"`.{name}`")
    if name == "dtype":
        return Text(array.dtype.name)
    if name == "shape":
        return Items(tuple([length_number(ctx, length) for length in array.shape]))
    return Literal(array.ndim) if name == "ndim" else length_number(ctx, size_of(ctx, array.shape))
