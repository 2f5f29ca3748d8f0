"""Sorting, and searching in what is sorted. Every sort is stable, and NaN is greater than any number."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gpukern_transpiler.ir import FaultKind
from gpukern_transpiler.types import I64, INDEX

from ..algorithms import sorting
from ..algorithms.searching import Side, search
from ..core.sites import caller
from ..lazy.elementwise import iota
from ..lazy.moves import gather, reshape
from ..lazy.nodes import Node
from ..lazy.transfers import on_host, read
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._array import Array, wrap
from ._faults import fault_at
from ._nodes import axis_of, flat, index_last, moved_last, promoted
from ._operands import as_node, engine_for, nodes_of

__all__ = ["argpartition", "argsort", "digitize", "lexsort", "partition", "searchsorted", "sort"]


def _lines(x: Any, axis: Any, order: Any) -> tuple[Engine, Node, int]:
    if order is not None:
        raise ValueError("`order` names fields, and an array on a GPU has none")
    engine, (node,) = nodes_of(x)
    return (engine, flat(node), 0) if axis is None else (engine, node, axis_of(node, axis))


def _check_kind(kind: Any) -> None:
    if kind is not None:
        np.empty(0).sort(kind=kind)


def sort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """A sorted copy. With `axis=None` it is of the flattened array."""
    _check_kind(kind)
    engine, node, along = _lines(a, axis, order)
    return wrap(engine, sorting.sort(engine, node, along, bool(descending)))


def argsort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """The indexes that would sort it. Those of equal elements stay in order, even if it is `descending`."""
    _check_kind(kind)
    engine, node, along = _lines(a, None if np.isscalar(a) or getattr(a, "ndim", 1) == 0 else axis, order)
    return wrap(engine, sorting.sort(engine, node, along, bool(descending), indices=True))


def _partitioned(a: Any, kth: Any, axis: Any, kind: str, order: Any, indices: bool) -> Array:
    engine, node, along = _lines(a, axis, order)
    places, length = np.asarray(kth), node.form.shape[along]
    if places.dtype.kind not in "iu":
        raise TypeError("`kth` takes whole numbers")
    if kind != "introselect" or places.ndim > 1:
        raise ValueError("`kind` must be 'introselect', and `kth` a number or a list of them")
    if node.form.size and ((places < -length) | (places >= length)).any():
        raise ValueError(f"kth(={places}) out of bounds ({length})")
    if not engine.backend.in_host_memory or not node.form.size:
        return wrap(engine, sorting.sort(engine, node, along, indices=indices))
    function = partial(np.argpartition if indices else np.partition, kth=places, axis=along)
    dtype = np.int32 if indices else node.form.dtype
    return wrap(engine, on_host(engine, "partition", lambda x: np.asarray(function(x), dtype), node)[0])


def partition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """A copy whose `kth` element is as if sorted, with none greater before it and none less after it."""
    return _partitioned(a, kth, axis, kind, order, False)


def argpartition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """The indexes that would partition it."""
    return _partitioned(a, kth, axis, kind, order, True)


def _taken(node: Node, order: Node, axis: int) -> Node:
    shape = node.form.shape
    indices = [reshape(iota(n), (n, *[1] * (len(shape) - 1 - k))) for k, n in enumerate(shape)]
    return gather(node, [*indices[:axis], order, *indices[axis + 1 :]], None)


def lexical_order(engine: Engine, keys: list[Node], axis: int) -> Node:
    """The last key decides first."""
    order = sorting.sort(engine, keys[0], axis, indices=True)
    for key in keys[1:] if order.form.size else ():
        order = _taken(order, sorting.sort(engine, _taken(key, order, axis), axis, indices=True), axis)
    return order


def lexsort(keys: Any, axis: int = -1) -> Array:
    """The indexes that would sort by the last key, with ties broken by the one before it, and so on."""
    engine, nodes = nodes_of(*keys) if isinstance(keys, list | tuple) else nodes_of(keys)
    if not isinstance(keys, list | tuple):
        stack = moved_last(nodes[0], axis_of(nodes[0], 0))
        nodes = [index_last(stack, k) for k in range(stack.form.shape[-1])]
    if not nodes:
        raise TypeError("lexsort takes at least one key")
    if len({node.form.shape for node in nodes}) > 1:
        raise ValueError("all keys need to be the same shape")
    return wrap(engine, lexical_order(engine, nodes, axis_of(nodes[0], axis)))


def searchsorted(a: Any, v: Any, side: Side = "left", sorter: Any = None) -> Array:
    """Where each of `v` would go in the sorted `a`: before its equals, or with "right" after them."""
    if side not in ("left", "right"):
        raise ValueError(f"`side` is 'left' or 'right', not {side!r}")
    engine, (line, values) = promoted(a, v)
    if len(line.form.shape) != 1:
        raise ValueError(f"searchsorted looks in an array of one dimension, not of shape {line.form.shape}")
    if sorter is not None:
        order = as_node(engine_for(wrap(engine, line), sorter), sorter)
        if not order.form.element.is_integer:
            raise TypeError("sorter must only contain integers")
        if order.form.shape != line.form.shape:
            raise ValueError(f"`sorter` has shape {order.form.shape}, and the array {line.form.shape}")
        fault = fault_at(caller(), FaultKind.INDEX, "an index in `sorter` is out of range", "searchsorted")
        line = gather(line, [order if order.form.element is INDEX else cast(order, I64)], fault)
    return wrap(engine, search(line, values, side))


def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    """The number of each element's bin. The edges may rise or fall; `right` says which one a bin includes."""
    engine, (values, edges) = promoted(x, bins)
    if values.form.element.is_complex:
        raise TypeError("digitize takes real numbers")
    known = read(engine, edges)
    np.digitize(known.ravel()[:0], known)  # it refuses edges that are not in order
    side: Side = "left" if right else "right"
    if not known.size or not known[-1] < known[0]:
        return wrap(engine, search(edges, values, side))
    places = search(index_last(edges, slice(None, None, -1)), values, side)
    return wrap(engine, apply_ufunc("subtract", known.size, places))
