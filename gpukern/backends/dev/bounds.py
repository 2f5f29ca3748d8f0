"""Where indexes and slices lead, under each rule of the `bounds` setting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpukern_transpiler.interface import Rule

from .arrays import Plain

PYTHONS: tuple[Rule, ...] = ("raise",)


def position_in(index: int, size: int, rule: Rule) -> int | None:
    """None if the element reads as zero."""
    if 0 <= index < size or (rule == "raise" and -size <= index < 0):
        return index
    if rule == "zero":
        return None
    if rule == "raise" or size == 0:
        raise IndexError(f"index {index} is outside an axis of length {size}")
    if rule == "clamp":
        return min(max(index, 0), size - 1)
    if rule == "wrap":
        return index % size
    period = max(2 * size - 2 * (rule == "reflect"), 1)
    index %= period
    return index if index < size else period - index - (rule == "symmetric")


def picked(data: Plain, rules: Sequence[Rule], parts: Sequence[Any]) -> tuple[Plain, tuple[Rule, ...]]:
    """`data[parts]`, and the rules of its axes. Only an axis that is taken whole keeps its own."""
    used = sum(part is not None and part is not Ellipsis for part in parts)
    at = next((k for k, part in enumerate(parts) if part is Ellipsis), len(parts))
    index: list[Any] = []
    kept: list[Rule] = []
    axis = 0
    for part in (*parts[:at], *[slice(None)] * (data.ndim - used), *parts[at + 1 :]):
        if part is None or isinstance(part, slice):
            kept.append(rules[axis] if part in (slice(None), slice(None, None, 1)) else "raise")
        if part is not None and rules[axis] != "raise":
            data, part = _taken(data, axis, rules[axis], part)
        index.append(part)
        axis += part is not None
    result = np.asarray(data[tuple(index)])
    is_basic = all(part is None or isinstance(part, slice) or not np.ndim(part) for part in index)
    return result, tuple(kept) if is_basic else PYTHONS * result.ndim


def _taken(data: Plain, axis: int, rule: Rule, part: Any) -> tuple[Plain, Any]:
    """What one part of an index reads along its axis, and the part that reads the same from that."""
    size = data.shape[axis]
    wanted: Sequence[int]
    if isinstance(part, slice):
        step = 1 if part.step is None else part.step
        first, beyond = (0, size) if step > 0 else (size - 1, -1)
        wanted = range(
            first if part.start is None else part.start, beyond if part.stop is None else part.stop, step
        )
        if not wanted or (0 <= wanted[0] < size and 0 <= wanted[-1] < size):
            return data, slice(
                wanted[0], None if wanted.stop < 0 else wanted.stop, step
            ) if wanted else slice(0)
        part = slice(None)
    else:
        wanted = np.ravel(part).tolist()
        part = np.arange(len(wanted)).reshape(np.shape(part))
    positions = [position_in(int(k), size, rule) for k in wanted]
    taken = np.zeros((*data.shape[:axis], len(wanted), *data.shape[axis + 1 :]), data.dtype)
    inside = {k: position for k, position in enumerate(positions) if position is not None}
    np.moveaxis(taken, axis, 0)[list(inside)] = np.moveaxis(data, axis, 0)[list(inside.values())]
    return taken, part
