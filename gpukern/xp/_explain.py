"""`explain`, which says what reading some arrays would run."""

from __future__ import annotations

from ..lazy.describing import describe
from ._array import Array
from ._operands import nodes_of


def explain(array: Array, /, *others: Array) -> str:
    """What reading these arrays now would run: which operations are fused, what is stored, and why."""
    return describe(*nodes_of(array, *others))
