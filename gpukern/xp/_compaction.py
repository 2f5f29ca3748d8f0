"""Results whose length depends on the data. Finding that length waits for the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler.types import BOOL, I32, I64, INT_MAX

from ..algorithms.searching import search
from ..core.form import Shape
from ..errors import OutOfMemoryError
from ..lazy.elementwise import iota
from ..lazy.moves import filled, reshape, update, view
from ..lazy.nodes import Node, number
from ..lazy.transfers import item, on_host
from ..lazy.windows import Window
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._array import Array, wrap
from ._operands import nodes_of
from ._reducers import reduced
from ._scans import accumulated

__all__ = ["argwhere", "flatnonzero", "nonzero"]


def true_places(engine: Engine, node: Node) -> Node:
    """The indexes, in the flattened array, of the elements that are not zero."""
    if not node.form.size:
        return iota(0)
    mask = cast(node, BOOL)
    if engine.backend.in_host_memory:
        return on_host(engine, "nonzero", lambda values: np.flatnonzero(values).astype(np.int32), mask)[0]
    ends = accumulated(engine, "add", cast(reshape(mask, (mask.form.size,)), I32), 0)
    return search(ends, iota(_last(engine, ends)), "right")


def repeated_places(engine: Engine, counts: Node) -> Node:
    """Each index of a line of integers, as many times as it says."""
    if not counts.form.size:
        return iota(0)
    is_negative = apply_ufunc("less", counts, 0)
    capped = apply_ufunc("minimum", counts, INT_MAX + 1) if counts.form.element.is_wide else counts
    ends = accumulated(engine, "add", cast(capped, I64), 0)
    if item(engine, reduced("logical_or", is_negative, (0,), BOOL)):
        raise ValueError("repeats may not contain negative values")
    if (total := _last(engine, ends)) > INT_MAX:
        raise OutOfMemoryError(f"the repeats add up to more than the {INT_MAX:,} elements of an array")
    return search(cast(ends, I32), iota(total), "right")


def _last(engine: Engine, line: Node) -> int:
    return int(item(engine, view(line, Window((), (), line.form.size - 1))))


def unravelled(places: Node, shape: Shape) -> list[Node]:
    """The index along each axis, for places in a flattened array."""
    indices = []
    for length in reversed(shape[1:]):
        rest = apply_ufunc("floor_divide", places, length)
        indices.append(apply_ufunc("subtract", places, apply_ufunc("multiply", rest, length)))
        places = rest
    return [places, *reversed(indices)][: len(shape)]


def nonzero(x: Any, /) -> tuple[Array, ...]:
    """The indexes of the elements that are not zero, in C order, as an array for each axis."""
    engine, (node,) = nodes_of(x)
    if not node.form.shape:
        raise ValueError("nonzero takes an array of at least one dimension; use nonzero(atleast_1d(x))")
    return tuple(wrap(engine, index) for index in unravelled(true_places(engine, node), node.form.shape))


def flatnonzero(a: Any) -> Array:
    """`nonzero` of the flattened array."""
    engine, (node,) = nodes_of(a)
    return wrap(engine, true_places(engine, node))


def argwhere(a: Any) -> Array:
    """As `nonzero`, but with a row for each element."""
    engine, (node,) = nodes_of(a)
    places, rank = true_places(engine, node), len(node.form.shape)
    count = places.form.size
    table = filled((count, rank), number(0, I32))
    for axis, index in enumerate(unravelled(places, node.form.shape)):
        table = update(table, Window((count,), (rank,), axis), index)
    return wrap(engine, table)
