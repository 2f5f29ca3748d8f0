"""Nodes of one type, joined along an axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..lazy.moves import filled, reshape, update
from ..lazy.nodes import Node, number
from ..lazy.transfers import on_host
from ..lazy.windows import Window, strides_of
from ..runtime.engine import Engine
from ._windows import storable

_MOST_FUSED = 16  # pieces; each costs a test for every element of the result
_MOST_READ_BACK = 2**16  # elements; to read many small pieces is quicker than to compile their joining


def joined(engine: Engine, nodes: Sequence[Node], axis: int) -> Node:
    first = nodes[0].form
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for shape in [node.form.shape for node in nodes]:
        if len(shape) != len(first.shape) or (shape[:axis], shape[axis + 1 :]) != (before, after):
            raise ValueError(f"arrays of shapes {first.shape} and {shape} cannot be joined along axis {axis}")
    if len(nodes) > _MOST_FUSED:
        if engine.backend.in_host_memory or sum(node.form.size for node in nodes) <= _MOST_READ_BACK:
            return on_host(engine, "concat", lambda *pieces: np.concatenate(pieces, axis), *nodes)[0]
        groups = [nodes[k : k + _MOST_FUSED] for k in range(0, len(nodes), _MOST_FUSED)]
        return joined(engine, [joined(engine, group, axis) for group in groups], axis)
    shape = storable((*before, sum(node.form.shape[axis] for node in nodes), *after))
    result, strides, offset = filled(shape, number(0, first.element)), strides_of(shape), 0
    for node in nodes:
        result = update(result, Window(node.form.shape, strides, offset), node)
        offset += node.form.shape[axis] * strides[axis]
    return result


def stacked(engine: Engine, nodes: Sequence[Node], axis: int) -> Node:
    shape = nodes[0].form.shape
    for other in {node.form.shape for node in nodes} - {shape}:
        raise ValueError(
            f"arrays of shapes {shape} and {other} cannot be stacked: they must have the same shape"
        )
    if len(nodes) > _MOST_FUSED and (
        engine.backend.in_host_memory or len(nodes) * nodes[0].form.size <= _MOST_READ_BACK
    ):
        return on_host(engine, "stack", lambda *pieces: np.stack(pieces, axis), *nodes)[0]
    return joined(engine, [reshape(node, (*shape[:axis], 1, *shape[axis:])) for node in nodes], axis)
