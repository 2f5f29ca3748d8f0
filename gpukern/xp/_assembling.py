"""New arrays made of the elements of others: joined, repeated or shifted."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.types import Type

from ..lazy.moves import broadcast_to, filled, gather, reshape, shift
from ..lazy.nodes import Node, number
from ..runtime.engine import Engine
from ._apply import apply_ufunc
from ._array import Array, engine_of, new_array, node_of, wrap
from ._compaction import repeated_places
from ._indexing import along
from ._joining import joined, stacked
from ._operands import arrays_in, as_array, as_arrays, as_node, deliver, engine_for, require_castable
from ._promotion import promote, stored_type
from ._shaping import atleast_1d, atleast_2d, atleast_3d, ravel
from ._shortcuts import replayed
from ._windows import axis_from, shape_from, storable, whole_numbers

__all__ = [
    "append",
    "column_stack",
    "concat",
    "concatenate",
    "dstack",
    "hstack",
    "repeat",
    "resize",
    "roll",
    "stack",
    "tile",
    "vstack",
]


def _pieces(arrays: Any) -> list[Array]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays to join are given in a list or a tuple, not in {type(arrays).__name__}")
    if not (pieces := as_arrays(list(arrays))):
        raise ValueError("there must be at least one array to join")
    return pieces


def _of_one_type(pieces: list[Array], out: Any, dtype: Any, casting: str) -> tuple[Engine, list[Node]]:
    engine, types = engine_for(*pieces, out), {stored_type(piece.dtype) for piece in pieces}
    element: Type = promote(types) if dtype is None else stored_type(dtype)
    for own in types:
        require_castable(own, element, casting)
    return engine, [as_node(engine, piece, element) for piece in pieces]


def concat(
    arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    pieces = _pieces(arrays)
    if axis is None:
        pieces, axis = [ravel(piece) for piece in pieces], 0
    if not pieces[0].ndim:
        raise ValueError("arrays with no axes cannot be concatenated; stack() joins them")
    engine, nodes = _of_one_type(pieces, out, dtype, casting)
    return deliver(engine, joined(engine, nodes, axis_from(axis, pieces[0].ndim)), out, casting=casting)


concatenate = concat


def stack(
    arrays: Any, /, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    pieces = _pieces(arrays)
    engine, nodes = _of_one_type(pieces, out, dtype, casting)
    return deliver(engine, stacked(engine, nodes, axis_from(axis, pieces[0].ndim + 1)), out, casting=casting)


def hstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    pieces = [atleast_1d(piece) for piece in _pieces(tup)]
    return concat(pieces, int(pieces[0].ndim > 1), dtype=dtype, casting=casting)


def vstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    return concat([atleast_2d(piece) for piece in _pieces(tup)], 0, dtype=dtype, casting=casting)


def dstack(tup: Any) -> Any:
    return concat([atleast_3d(piece) for piece in _pieces(tup)], 2)


def column_stack(tup: Any) -> Any:
    return concat([piece if piece.ndim > 1 else piece.reshape(piece.size, 1) for piece in _pieces(tup)], 1)


def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concat([arr, values], axis)


def _wrapped(x: Array, node: Node, shape: tuple[int, ...], offsets: tuple[int, ...]) -> Array:
    if not (node.form.size and all(shape)):
        node = filled(shape, number(0, node.form.element))
    elif shape != node.form.shape or any(offsets):
        node = shift(node, shape, offsets, "wrap")
    return new_array(engine_of(x), node)


@replayed
def roll(x: Any, /, shift: Any, axis: Any = None) -> Array:
    x = as_array(x)
    if axis is None:
        flat = roll(x.reshape(x.size), shift, 0)
        return new_array(engine_of(x), reshape(node_of(flat), x.shape))
    offsets = [0] * x.ndim
    for amount, own in np.broadcast(
        np.array(whole_numbers(shift), object), np.array(whole_numbers(axis), int)
    ):
        offsets[axis_from(own, x.ndim)] += amount
    # The shorter way round, since small shifts are compiled in.
    nearest = [(k + n // 2) % n - n // 2 if n else 0 for k, n in zip(offsets, x.shape, strict=True)]
    return _wrapped(x, node_of(x), x.shape, tuple(nearest))


def tile(x: Any, /, reps: Any) -> Array:
    x, counts = as_array(x), shape_from(reps)
    rank = max(x.ndim, len(counts))
    lengths, counts = [(1,) * (rank - len(each)) + each for each in (x.shape, counts)]
    shape = storable(tuple(length * count for length, count in zip(lengths, counts, strict=True)))
    node = reshape(node_of(x), lengths)
    if all(1 in pair for pair in zip(lengths, counts, strict=True)):
        return new_array(engine_of(x), broadcast_to(node, shape))
    return _wrapped(x, node, shape, (0,) * rank)


def resize(a: Any, new_shape: Any) -> Array:
    a, shape = ravel(a), storable(shape_from(new_shape))
    flat = _wrapped(a, node_of(a), (prod(shape),), (0,))
    return new_array(engine_of(a), reshape(node_of(flat), shape))


def repeat(x: Any, /, repeats: Any, axis: int | None = None) -> Array:
    engine = engine_for(x, repeats)
    x = as_arrays([x], engine)[0]
    if axis is None or not x.ndim:
        x, axis = ravel(x), axis or 0
    counts = as_array(repeats) if arrays_in(repeats) else np.asarray(repeats)
    axis, node, rank = axis_from(axis, x.ndim), node_of(x), x.ndim
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if counts.size and counts.dtype.kind not in "biu":
        raise TypeError(f"`repeats` are integers, not {counts.dtype}")
    if counts.ndim > 1 or counts.size not in (1, length):
        raise ValueError(f"`repeats` of shape {counts.shape} do not fit an axis of length {length}")
    if counts.size == 1 or not length:
        if (count := int(counts.item()) if length else 0) < 0:
            raise ValueError("`repeats` cannot be negative")
        places = apply_ufunc("floor_divide", along(length * count, 0, 1), max(count, 1))
    else:
        places = repeated_places(engine, as_node(engine, repeats))
    shape = storable((*before, places.form.size, *after))
    if not all(shape):
        return wrap(engine, filled(shape, number(0, node.form.element)))
    indices = [along(n, k, rank) for k, n in enumerate(x.shape)]
    indices[axis] = reshape(places, (shape[axis], *[1] * len(after)))
    return wrap(engine, gather(node, indices, None))
