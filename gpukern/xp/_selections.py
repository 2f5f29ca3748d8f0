"""When work on `a[mask]` can be done on all of `a`, so that nothing has to be counted or compacted."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from weakref import ref

import numpy as np

from ..errors import GpuKernError
from ..lazy.graph import Cell, allowance
from ..lazy.nodes import Node, Number
from ..runtime.engine import Engine
from ._array import PYTHON_NUMBERS, Array, cell_of, selection_of, window_of, wrap
from ._cells import Selection
from ._windows import fits

_DEEPEST_COMPARED = 4
_FEWEST_WAITING, _MOST_WAITING = 4, 32  # selections, if they are large and if they are small


def selected(engine: Engine, node: Node, selection: Selection) -> Array:
    """A new `node[mask]`. Each holds on to a whole array, so the oldest are gathered if a program keeps many.

    Whoever finds that an array is a selection must therefore hold the engine's lock until it has the node.
    """
    array = wrap(engine, node, selection)
    with engine.lock:
        earlier = [each() for each in engine.notes.get(Selection, ())]
        waiting = [each for each in earlier if selection_of(each) and type(cell_of(each)) is Cell]
        while len(waiting) >= _FEWEST_WAITING and (
            len(waiting) >= _MOST_WAITING
            or sum(cell_of(each).node.form.nbytes for each in waiting) > 2 * allowance(engine.pool)
        ):
            with suppress(GpuKernError):  # it raises this again when it is read
                window_of(waiting.pop(0))
        engine.notes[Selection] = [*map(ref, waiting), ref(array)]
    return array


def are_equal(a: Node, b: Node, depth: int = _DEEPEST_COMPARED) -> bool:
    """Whether they are sure to have the same values, as the two masks of `x[x < 0] = -x[x < 0]` are."""
    if a is b:
        return True
    if a.operation is not b.operation or not depth:
        return False
    if type(a.operation) is Number:
        return repr(a.value) == repr(b.value)  # which tells 0.0 from -0.0
    if a.operation.is_kernel and repr(a.scalars) != repr(b.scalars):
        return False
    ours, theirs = a.operands, b.operands  # a node that is stored has none
    return len(ours) == len(theirs) > 0 and all(
        are_equal(x, y, depth - 1) for x, y in zip(ours, theirs, strict=True)
    )


def shared_selection(values: Sequence[Any]) -> Selection | None:
    """That of the values, if it is the same for all but those that are alike for every selected row."""
    found = [(selection, cell_of(value).node) for value in values if (selection := selection_of(value))]
    if not found:  # another thread has just had them gathered
        return None
    first, node = found[0]
    if not all(n.form.shape == node.form.shape and are_equal(s.mask, first.mask) for s, n in found):
        return None
    row = node.form.shape[len(first.mask.form.shape) :]
    for value in values:
        if type(value) in PYTHON_NUMBERS or selection_of(value):
            continue
        if not isinstance(value, Array | np.ndarray | np.generic) or not fits(value.shape, row):
            return None
    return first


def stays_whole(result: Node, operands: Sequence[Any]) -> bool:
    """Whether no step from the operands to the result can fault, which elements left out must not do."""
    pending, seen = [result], {id(operand) for operand in operands}
    while pending:
        if id(node := pending.pop()) not in seen:
            if node.operation.fault is not None:
                return False
            seen.add(id(node))
            pending += node.operands
    return True
