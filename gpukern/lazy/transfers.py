"""Between nodes and the rest: NumPy's arrays, and the handles that kernels and textures have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from gpukern_transpiler.types import STORED_TYPES

from ..core import profiling
from ..core.form import Array, form_of
from ..core.sites import caller
from ..runtime.engine import Engine
from ..runtime.handle import Handle, new_handle
from .elementwise import Map
from .graph import compute, make_room
from .moves import View
from .nodes import Node, Number, number
from .storing import storage_of, stored_node

T = TypeVar("T")

_LARGEST_MIRRORED = 2**14  # elements; the host keeps a copy of such an array once it has read any of it


def upload(engine: Engine, values: Array) -> Node:
    """A node with a copy of the values, whose dtype is one of `STORED_TYPES`."""
    element, backend, site = STORED_TYPES[values.dtype], engine.backend, caller()
    if not values.ndim:
        return number(values[()], element)

    def work() -> Node:
        storage, start = (
            engine.pool.acquire(backend.footprint(form_of(values.shape, element))),
            perf_counter(),
        )
        backend.write(storage.buffer, storage.footprint, np.ascontiguousarray(values))
        if profiling.active:
            profiling.charge(profiling.TRANSFERS, upload=perf_counter() - start, bytes_uploaded=values.nbytes)
        return stored_node(engine, storage, site)

    make_room(engine)
    node: Node = engine.perform(backend.batch, work)
    return node


def node_of(handle: Handle) -> Node:
    """A node that shares a handle's storage. A picture that is stored as integers gives those."""
    engine, site = handle.engine, caller()
    make_room(engine)
    node: Node = engine.perform(engine.backend.batch, lambda: stored_node(engine, handle.computed(), site))
    return node


def handles_of(engine: Engine, *nodes: Node) -> list[Handle]:
    """Handles on the nodes' storage, which must not be written. They belong to the open scope."""
    compute(engine, *nodes)
    site = caller()

    def share(node: Node) -> Handle:
        handle = new_handle(engine, storage_of(engine, node), site)
        handle.form, handle.reference.pinned = node.form, True
        return handle

    return [engine.perform(share, node) for node in nodes]


def looking_at(engine: Engine, nodes: Sequence[Node], function: Callable[..., T]) -> T:
    """`function` of the nodes' values, as NumPy arrays that it must neither change nor keep.

    Where the back end's arrays are in ordinary memory, nothing is copied. A fault in a node is raised.
    """
    views = [_as_view(engine, node) for node in nodes]
    compute(engine, *[base for base, _, _ in views if type(base.operation) is not Number])

    def work() -> T:
        arrays = [_values(engine, base) for base, _, _ in views]
        for k, (_, view, starts) in enumerate(views):
            if view is not None:
                arrays[k] = view.interpret(arrays[k], *[start.value for start in starts])
        return function(*arrays)

    return engine.perform(work)


def _as_view(engine: Engine, node: Node) -> tuple[Node, View | None, Sequence[Node]]:
    """The node to read in place of one, and the view to take of that on the host."""
    operation, operands = node.operation, node.operands
    if type(operation) is View and operands:
        base = operands[0]
        if base.form.size <= _LARGEST_MIRRORED or (engine.backend.in_host_memory and base.reference):
            return base, operation, operands[1:]
    return node, None, ()


def _values(engine: Engine, node: Node) -> Array:
    if node.value is not None:
        return np.asarray(node.value, node.form.element.dtype)
    storage = storage_of(engine, node)
    if engine.backend.in_host_memory:
        engine.raise_fault(storage)
        return engine.backend.view(storage.buffer, storage.footprint).reshape(node.form.shape)
    values: Array = engine.backend.batch(engine.read, storage).reshape(node.form.shape)
    if values.size <= _LARGEST_MIRRORED:
        node.value = values
    return values


def read(engine: Engine, node: Node, out: Array | None = None) -> Array:
    """The node's values, in a new array or in `out`, which is C-contiguous and of its dtype and shape."""
    if node.form.size > _LARGEST_MIRRORED and _as_view(engine, node)[1] is None:
        return handles_of(engine, node)[0].stored_values(out)
    result = np.empty(node.form.shape, node.form.element.dtype) if out is None else out
    looking_at(engine, [node], lambda values: np.copyto(result, values))
    if profiling.active and engine.backend.in_host_memory:
        profiling.charge(profiling.TRANSFERS, bytes_read=result.nbytes)
    return result


def item(engine: Engine, node: Node) -> Any:
    """The one element of a node, as a number of Python's."""
    operation, operands = node.operation, node.operands
    if type(operation) is Map and operands and node.form.element.is_bool and operation.fault is None:
        # Python's `max`, `sorted` and `if` compare elements that the host has, which needs no batch.
        known = [np.asarray(x.value, x.form.element.dtype) for x in operands if type(x.operation) is Number]
        if len(known) == len(operands):
            with np.errstate(all="ignore"):
                return engine.perform(operation.interpret, *known).item()
    return looking_at(engine, [node], np.ndarray.item)


def on_host(engine: Engine, name: str, function: Callable[..., Any], *nodes: Node) -> list[Node]:
    """Nodes for what a NumPy function gives, which is a new array or a tuple of them. It runs at once."""

    def run(*arrays: Array) -> Any:
        start = perf_counter()
        with np.errstate(all="ignore"):
            results = function(*arrays)
        profiling.charge(name, calls=1, run=perf_counter() - start)
        return results

    results = looking_at(engine, nodes, run)
    return [
        upload(engine, np.asarray(each)) for each in (results if isinstance(results, tuple) else [results])
    ]
