"""Writing values to listed places, for assignment through arrays of integers and for `ufunc.at`."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.formulas.expressions import SharingBuilder, Value, clamp
from gpukern_transpiler.types import INDEX, ArrayType, Type

from ..algorithms.planning import plan_of
from ..calls.plans import Plan
from ..calls.writing import write_handles
from ..core import profiling
from ..core.form import Array, Form
from ..core.sites import Site, caller
from ..lazy import transfers
from ..lazy.graph import Cell, compute
from ..lazy.moves import broadcast_to, reshape
from ..lazy.nodes import Node
from ..lazy.storing import storage_of, stored_node
from ..runtime.engine import Engine
from ..runtime.scopes import Scope

_LARGEST_BY_NUMPY = 2**14  # writes, where arrays are in ordinary memory
_LEAST_IN_PLACE = 2**14  # elements; a smaller array is copied sooner than its places are sorted
_NUMPY: dict[str, Any] = {"add": np.add, "min": np.minimum, "max": np.maximum}
_NUMPY |= {"minimum": np.minimum, "maximum": np.maximum}


def scatter(cell: Cell, places: Node, values: Node, use: ir.Use) -> None:
    """Give a cell its node, `scattered`. A few writes to a large array in ordinary memory copy nothing."""
    engine, count = cell.engine, places.form.size
    with engine.lock:
        size = cell.node.form.size
        is_few = 0 < count <= min(size // 64, _LARGEST_BY_NUMPY) and size >= _LEAST_IN_PLACE
        if not (is_few and engine.backend.in_host_memory and type(cell) is Cell):
            return cell.assign(scattered(engine, cell.node, places, values, use))

        def changes(cells: Array, places: Array, values: Array) -> tuple[Array, Array]:
            distinct, which = np.unique(places.ravel(), return_inverse=True)
            with np.errstate(all="ignore"):
                given = np.broadcast_to(values, places.shape).ravel()
                return distinct, _with_numpy(use, cells.reshape(-1)[distinct], which, given)

        compute(engine, cell.node, places, values)
        changed = transfers.looking_at(engine, [cell.node, places, values], changes)
        return engine.perform(_write, cell, *changed, caller())


def _write(cell: Cell, places: Array, values: Array, site: Site) -> None:
    engine = cell.engine
    backend, pool, storage = engine.backend, engine.pool, storage_of(engine, cell.node)
    # With a new node for the array, the old one lasts only if something else still needs its values.
    cell.node = stored_node(engine, storage, site)
    pool.collect()
    if len(storage.references) > 1:
        source, storage = storage, pool.acquire(storage.footprint)
        backend.copy(source.buffer, storage.buffer, storage.footprint)
        cell.node = stored_node(engine, storage, site)
    storage.writer = None
    backend.view(storage.buffer, storage.footprint).reshape(-1)[places] = values


def scattered(engine: Engine, node: Node, places: Node, values: Node, use: ir.Use = "store") -> Node:
    """The node with the values written at the places, which count in C order. The values are broadcast."""
    count, backend = places.form.size, engine.backend
    if not count:
        return node
    values = values if values.form.size == 1 else broadcast_to(values, places.form.shape)
    places, values = reshape(places, (count,)), reshape(values, (values.form.size,))
    if not node.form.shape:
        return reshape(scattered(engine, reshape(node, (1,)), places, values, use), ())
    if backend.in_host_memory and (count <= _LARGEST_BY_NUMPY or not backend.compiles):
        return transfers.on_host(
            engine, use, lambda *arrays: _with_numpy(use, *arrays), node, places, values
        )[0]
    with Scope():
        handles = transfers.handles_of(engine, node, places, values)
        plan = engine.perform(_plan, engine, use, node.form, places.form, values.form)
        (written,), _ = engine.perform(backend.batch, write_handles, engine, plan, (), handles, caller())
        profiling.charge(plan.program.name, calls=1)
        return transfers.node_of(written)


def _with_numpy(use: ir.Use, cells: Array, places: Array, values: Array) -> Array:
    is_sum = use == "add" and cells.dtype.kind in "fc"  # which is made in 64 bits, as a kernel's is
    result = np.array(cells, np.result_type(cells.dtype, np.float64) if is_sum else None, order="C")
    if use == "store":
        result.reshape(-1)[places] = values
    else:
        _NUMPY[use].at(result.reshape(-1), places, np.broadcast_to(values.astype(result.dtype), places.shape))
    return result.astype(cells.dtype, copy=False)


def _plan(engine: Engine, use: ir.Use, cells: Form, places: Form, values: Form) -> Plan:
    kind = use, cells.element, len(cells.shape), values.size == 1
    return plan_of(engine, _plan, kind, lambda: _program(*kind), places.shape, cells, places, values)


def _program(use: ir.Use, element: Type, rank: int, has_one_value: bool) -> ir.Program:
    build, here = SharingBuilder(), ir.coord(0)
    rest, indices = Value(build, build.load(INDEX, 1, [here], 0)), []
    for axis in reversed(range(rank)):
        length = Value(build, ir.length(0, axis))
        # After a fault the places may be anything, and must still lie inside the array.
        indices.append((rest.apply("mod", length) if axis else clamp(rest, 0, length - 1)).node)
        rest = rest.apply("floordiv", length) if axis else rest
    source = [ir.ZERO if has_one_value else here]
    build.write(0, indices[::-1], [build.load(element.carrier, 2, source, k) for k in range(element.parts)])
    arrays = (
        ir.ArrayInput("cells", ArrayType(element, rank), use),
        ir.ArrayInput("places", ArrayType(INDEX, 1)),
        ir.ArrayInput("values", ArrayType(element, 1)),
    )
    return ir.Program(f"{use} at", 1, (), arrays, (), build.end([]))
