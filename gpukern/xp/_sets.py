"""The distinct values of an array, which come sorted, and membership."""

from __future__ import annotations

from functools import reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gpukern_transpiler.types import BOOL, I32

from ..algorithms.searching import search
from ..algorithms.sorting import sort
from ..lazy.elementwise import iota
from ..lazy.moves import filled, gather, reshape, shift, update
from ..lazy.nodes import Node, number
from ..lazy.transfers import on_host
from ..lazy.windows import Window
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._array import Array, wrap
from ._compaction import true_places
from ._nodes import axis_of, flat, index_last, moved_last, permuted, promoted
from ._operands import nodes_of
from ._reducers import reduced
from ._scans import accumulated
from ._sorting import lexical_order

__all__ = ["isin", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

_MOST_COMPARED = 4  # test elements; more are sorted and searched


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class _Wanted(NamedTuple):
    """What is returned after the values."""

    firsts: bool = False
    inverse: bool = False
    counts: bool = False


def _previous(node: Node) -> Node:
    """Moved one place along the last axis. The first element stays."""
    shape = node.form.shape
    return shift(node, shape, (*[0] * (len(shape) - 1), 1), "edge")


def _runs(engine: Engine, differs: Node, order: Node | None, wanted: _Wanted) -> list[Node]:
    """Where each run of equal items starts once they are in that `order`, and then what is wanted."""
    length = differs.form.size
    is_first = apply_ufunc("logical_or", differs, apply_ufunc("equal", iota(length), 0))
    results = [starts := true_places(engine, is_first)]
    if order is not None and wanted.firsts:
        results.append(gather(order, [starts], None))
    if order is not None and wanted.inverse:
        ranks = apply_ufunc("subtract", accumulated(engine, "add", cast(is_first, I32), 0), 1)
        results.append(gather(ranks, [sort(engine, order, 0, indices=True)], None))
    if wanted.counts:
        count = starts.form.size
        ends = update(
            filled((count,), number(length, I32)),
            Window((count - 1,), (1,)),
            index_last(starts, slice(1, None)),
        )
        results.append(apply_ufunc("subtract", ends, starts))
    return results


def _of_line(engine: Engine, line: Node, wanted: _Wanted, equal_nan: bool) -> list[Node]:
    def with_numpy(values: Any) -> Any:
        found: Any = np.unique(values, *wanted, equal_nan=equal_nan)  # type: ignore[call-overload]
        return (found[0], *[each.astype(np.int32) for each in found[1:]]) if any(wanted) else np.sort(found)

    if not line.form.size:
        return [line, *[iota(0)] * sum(wanted)]
    if engine.backend.in_host_memory:
        return on_host(engine, "unique", with_numpy, line)
    order = sort(engine, line, 0, indices=True) if wanted.firsts or wanted.inverse else None
    ordered = sort(engine, line, 0) if order is None else gather(line, [order], None)
    differs = apply_ufunc("not_equal", ordered, before := _previous(ordered))
    if equal_nan:  # only NaN follows NaN
        differs = apply_ufunc("logical_and", differs, apply_ufunc("equal", before, before))
    starts, *others = _runs(engine, differs, order, wanted)
    return [gather(ordered, [starts], None), *others]


def _of_slices(engine: Engine, node: Node, axis: int, wanted: _Wanted) -> list[Node]:
    """The slices are sorted as words are, by their first elements first."""
    node = moved_last(node, axis)
    *shape, length = node.form.shape
    width, table = prod(shape), reshape(node, (prod(shape), length))
    if not length:
        values, others = table, [iota(0)] * sum(wanted)
    else:
        rows, columns = reshape(iota(width), (width, 1)), permuted(table, (1, 0))
        keys = [index_last(columns, k) for k in reversed(range(width))]
        order = lexical_order(engine, keys, 0) if keys else iota(length)
        ordered = gather(table, [rows, order], None)
        differs = reduced("logical_or", apply_ufunc("not_equal", ordered, _previous(ordered)), (0,), BOOL)
        starts, *others = _runs(engine, differs, order, wanted)
        values = gather(ordered, [rows, starts], None)
    values, last = reshape(values, (*shape, values.form.shape[-1])), len(shape)
    return [permuted(values, [*range(axis), last, *range(axis, last)]), *others]


def _unique(x: Any, wanted: _Wanted, axis: int | None = None, equal_nan: bool = False) -> list[Array]:
    engine, (node,) = nodes_of(x)
    axis = None if axis is None else axis_of(node, axis)
    if axis is not None and len(node.form.shape) > 1:
        results = _of_slices(engine, node, axis, wanted)
    else:
        results = _of_line(engine, flat(node), wanted, equal_nan)
        if wanted.inverse:
            results[1 + wanted.firsts] = reshape(results[1 + wanted.firsts], node.form.shape)
    return [wrap(engine, result) for result in results]


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values, or slices along an axis. If anything else is asked for, it gives a tuple."""
    wanted = _Wanted(bool(return_index), bool(return_inverse), bool(return_counts))
    results = _unique(ar, wanted, axis, equal_nan)
    return tuple(results) if any(wanted) else results[0]


def unique_all(x: Any, /) -> UniqueAllResult:
    """The distinct values, where each first occurs, each element's place among them, and their counts."""
    return UniqueAllResult(*_unique(x, _Wanted(True, True, True)))


def unique_counts(x: Any, /) -> UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    return UniqueCountsResult(*_unique(x, _Wanted(counts=True)))


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """The distinct values, and each element's place among them."""
    return UniqueInverseResult(*_unique(x, _Wanted(inverse=True)))


def unique_values(x: Any, /) -> Array:
    """The distinct values. Every NaN is one, here and in the other `unique_` functions."""
    return _unique(x, _Wanted())[0]


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element equals any of the test elements."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"`kind` is None, 'sort' or 'table', not {kind!r}")
    engine, (values, tests) = promoted(element, test_elements)
    tests, count = flat(tests), tests.form.size
    if count <= _MOST_COMPARED:
        matches = [apply_ufunc("equal", values, index_last(tests, k)) for k in range(count)]
        nowhere = filled(values.form.shape, number(False, BOOL))
        found = reduce(lambda a, b: apply_ufunc("logical_or", a, b), matches, nowhere)
    else:
        ordered = sort(engine, tests, 0)
        places = apply_ufunc("minimum", search(ordered, values, "left"), count - 1)
        found = apply_ufunc("equal", gather(ordered, [places], None), values)
    return wrap(engine, apply_ufunc("logical_not", found) if invert else found)
