"""From any mixture of arrays, textures, lists and numbers to nodes of one engine, and back to arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpukern_transpiler.types import I32, STORED_TYPES, Type

from ..api.default import default_device
from ..api.gpu import GPU, device_of
from ..core.form import Array as HostArray
from ..lazy import transfers
from ..lazy.nodes import Node
from ..runtime.engine import Engine
from ..runtime.handle import handle_of
from ._array import Array, assign, engine_of, node_of, wrap

PYTHON_NUMBERS = (bool, int, float, complex)


def engine_for(*values: Any, device: Any = None) -> Engine:
    """That of `device`, or else of the arrays and textures among the values, or else the default one."""
    if device is not None:
        if not isinstance(device, GPU):
            raise ValueError(f"a device is a gpukern.GPU, not {device!r}")
        return device_of(device).engine
    found = None
    for value in values:
        if type(value) is Array:
            engine = engine_of(value)
        elif (handle := handle_of(value)) is not None:
            engine = handle.engine
        else:
            continue
        if found is not None and engine is not found:
            raise ValueError("these arrays are on different GPUs; move one with to_device()")
        found = engine
    return found or default_device().engine


def _on_host(value: Any, element: Type | None) -> HostArray:
    values = np.asarray(value, element and element.dtype)
    if element is None and (type(value) in PYTHON_NUMBERS or isinstance(value, list | tuple | range)):
        if values.dtype.kind in "fc":
            values = values.astype(np.float32 if values.dtype.kind == "f" else np.complex64)
        elif values.dtype.kind == "i" and I32.holds(values.min()) and I32.holds(values.max()):
            values = values.astype(np.int32)
    if values.dtype not in STORED_TYPES:
        raise TypeError(f"an array on a GPU holds bools or numbers, not {values.dtype}")
    return values


def as_node(engine: Engine, value: Any) -> Node:
    """Python's numbers, and lists of them, take the default types."""
    if type(value) is Array:
        return node_of(value)
    if (handle := handle_of(value)) is not None and not handle.form.picture:
        return transfers.node_of(handle)
    return transfers.upload(engine, _on_host(value, None))


def nodes_of(*values: Any) -> tuple[Engine, list[Node]]:
    engine = engine_for(*values)
    return engine, [as_node(engine, value) for value in values]


def operands_of(*values: Any) -> tuple[Engine, list[Any]]:
    """As `nodes_of`, but Python's numbers stay as they are, to take their type from the others."""
    engine = engine_for(*values)
    return engine, [value if type(value) in PYTHON_NUMBERS else as_node(engine, value) for value in values]


def deliver(engine: Engine, node: Node, out: Any = None, where: Any = True) -> Any:
    """A new array of the node, or `out` with its values."""
    if out is None and where is True:
        return wrap(engine, node)
    if type(out) is not Array or where is not True or out.dtype != node.form.dtype:
        raise TypeError("`out` is an array of the result's type")
    assign(out, node)
    return out


def mapped(compute: Callable[..., Node], *values: Any, out: Any = None, where: Any = True) -> Any:
    """The result of an element-wise function, which is given what `operands_of` makes of the values."""
    engine, operands = operands_of(*values)
    return deliver(engine, compute(*operands), out, where)


def asarray(obj: Any, /, dtype: Any = None, *, device: Any = None) -> Array:
    if type(obj) is Array and dtype is None and device is None:
        return obj
    engine = engine_for(obj, device=device)
    if dtype is None and device is None:
        return wrap(engine, as_node(engine, obj))
    element = None if dtype is None else STORED_TYPES[np.dtype(dtype)]
    return wrap(engine, transfers.upload(engine, _on_host(obj, element)))
