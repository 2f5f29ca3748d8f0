"""How far from its own position an element reads, along the output's first axis.

A stencil has a small reach. Several of its steps can then be taken over one part of the arrays, while that
part is in the cache.
"""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from .. import ir
from ..types import INDEX
from .intervals import WHOLE, Interval, hull, within

_CONVERSIONS = ("to_int32", "to_int64", "clamp_to_index")


class _Offset(NamedTuple):
    """Bounds on an integer less the element's position."""

    low: int
    high: int
    is_exact: bool = True  # or else they hold only modulo the length of the axis


def reach_of(
    program: ir.Program, arrays: Container[int], length: int, interval: Callable[[ir.Value], Interval]
) -> int:
    """The farthest that it reads in those arrays, whose first axes, like the output's, have that length.

    The axis counts as a ring, so that its two ends are neighbours. `interval` bounds any integer.
    """
    offsets, reach = _Offsets(ir.coord(program.rank - 1), length, interval), 0
    for statement in ir.walk(program.body):
        if type(statement) is ir.Op and statement.type.is_signed:
            offsets.note(statement)
        elif type(statement) is ir.Load and statement.array in arrays:
            low, high, _ = offsets.on_ring(offsets[statement.indices[0]])
            reach = max(reach, -low, high)
    return reach


class _Offsets:
    def __init__(self, position: ir.Value, length: int, interval: Callable[[ir.Value], Interval]) -> None:
        self._known, self._length, self._interval = {position: _Offset(0, 0)}, length, interval

    def __getitem__(self, value: ir.Value) -> _Offset:
        return self._known.get(value) or self._by_size(value)

    def _by_size(self, value: ir.Value) -> _Offset:
        """For a value that is not known to follow the position."""
        low, high = self._interval(value)
        return _Offset(low - (self._length - 1), high)

    def _exact(self, value: ir.Value) -> _Offset:
        return offset if (offset := self[value]).is_exact else self._by_size(value)

    def on_ring(self, offset: _Offset) -> _Offset:
        """With whole turns taken out."""
        turns = (offset.low + offset.high + self._length) // (2 * self._length) * self._length
        return _Offset(offset.low - turns, offset.high - turns, False)

    def note(self, op: ir.Op) -> None:
        if any(arg in self._known for arg in op.args) and (offset := self._of(op)) is not None:
            self._known[op] = offset

    def _of(self, op: ir.Op) -> _Offset | None:
        name, args, interval, length = op.name, op.args, self._interval, self._length
        if name in _CONVERSIONS:
            return self[args[0]] if within(interval(args[0]), WHOLE[INDEX]) else None
        if name in ("add", "sub") and interval(op) != WHOLE[op.type]:  # so it cannot wrap
            moving, other = args if name == "sub" or args[0] in self._known else args[::-1]
            low, high = interval(other) if name == "add" else (-interval(other)[1], -interval(other)[0])
            offset = self[moving]
            return _Offset(offset.low + low, offset.high + high, offset.is_exact)
        if name in ("mod", "from_end") and interval(args[1]) == (length, length):
            return self.on_ring(self[args[0]])
        if name in ("min", "max"):
            choose, (a, b) = min if name == "min" else max, map(self._exact, args)
            return _Offset(choose(a.low, b.low), choose(a.high, b.high))
        if name == "select":
            least, most = interval(args[0])
            a, b = self[args[2 - least]], self[args[2 - most]]
            return _Offset(*hull(a[:2], b[:2]), a.is_exact and b.is_exact)
        return None
