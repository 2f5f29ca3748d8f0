"""Running sums, products and the like."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler.types import I32

from ..algorithms.scans import float_sums, scan
from ..lazy.elementwise import Map
from ..lazy.moves import filled, reshape, update
from ..lazy.nodes import Node, number
from ..lazy.windows import Window, strides_of
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._array import Array, wrap
from ._operands import deliver, nodes_of
from ._promotion import stored_type
from ._reducers import total_type
from ._windows import axis_from

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "nancumprod", "nancumsum"]


def accumulated(engine: Engine, name: str, node: Node, axis: int) -> Node:
    """`name` is NumPy's for a ufunc that is associative, and whose result has the node's type."""
    element = node.form.element
    if name == "add" and (element.is_float or element.is_complex):
        return float_sums(engine, node, axis)
    operation = apply_ufunc(name, node, node).operation
    assert isinstance(operation, Map) and operation.form is node.form
    return scan(engine, node, operation.function, getattr(np, name), axis)


def _running(name: str, x: Any, axis: Any, dtype: Any, out: Any, initial: bool, flattens: bool) -> Any:
    engine, (node,) = nodes_of(x)
    element, shape = node.form.element, node.form.shape
    if axis is None and len(shape) > 1 and not flattens:
        raise ValueError(f"`axis` is required for an array of {len(shape)} dimensions")
    if axis is None or not shape:
        node = reshape(node, shape := (node.form.size,))
    axis = 0 if axis is None else axis_from(axis, len(shape))
    if dtype is not None or hasattr(out, "dtype"):
        result = stored_type(out.dtype if dtype is None else dtype)
    else:
        result = total_type(element)
    counts = name == "add" and element.is_bool and result.is_integer  # no array is too long for an int32
    node = cast(accumulated(engine, name, cast(node, I32 if counts else result), axis), result)
    if initial:
        longer = (*shape[:axis], shape[axis] + 1, *shape[axis + 1 :])
        strides = strides_of(longer)
        start = filled(longer, number(int(name != "add"), result))
        node = update(start, Window(shape, strides, strides[axis]), node)
    return deliver(engine, node, out)


def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, out: Any = None, include_initial: bool = False
) -> Any:
    """The running totals along an axis. Each total of floats is made in twice the bits, and then rounded."""
    return _running("add", x, axis, dtype, out, include_initial, False)


def cumulative_prod(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, out: Any = None, include_initial: bool = False
) -> Any:
    """The running products along an axis."""
    return _running("multiply", x, axis, dtype, out, include_initial, False)


def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """As `cumulative_sum`, but with no axis it runs through the flattened array."""
    return _running("add", a, axis, dtype, out, False, True)


def cumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """As `cumulative_prod`, but with no axis it runs through the flattened array."""
    return _running("multiply", a, axis, dtype, out, False, True)


def _without_nan(a: Any, substitute: int) -> Array:
    engine, (node,) = nodes_of(a)
    return wrap(
        engine, apply_ufunc("where", apply_ufunc("isnan", node), number(substitute, node.form.element), node)
    )


def nancumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """As `cumsum`, with NaN taken as zero."""
    return cumsum(_without_nan(a, 0), axis, dtype, out)


def nancumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """As `cumprod`, with NaN taken as one."""
    return cumprod(_without_nan(a, 1), axis, dtype, out)
