"""Reads and writes at a different place for each lane: the last resort, several times slower than a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from .target import Target
from .writer import Register, Writer, bytes_of, zeros

_MOST_BY_LANE = 24  # in a module; each takes far longer to compile than the single instruction

Places: TypeAlias = Callable[[], tuple[Register, list[Register]]]  # a pointer, and distances from it


class Gathers:
    """Every lane is read or written, so every offset has to be in range."""

    def __init__(self, out: Writer, target: Target) -> None:
        self.out = out
        self.allowance = _MOST_BY_LANE if target.gathers_slowly else 0

    def _goes_by_lane(self) -> bool:
        self.allowance -= 1
        return self.allowance >= 0

    def lanes_of(self, vector: Register) -> list[Register]:
        extract = f"extractelement {vector}, i32 "
        return [self.out.pure(vector.element, 1, f"{extract}{lane}") for lane in range(vector.width)]

    def distances(self, offsets: Register) -> list[Register]:
        """Each lane's offset, as an i64."""
        return [self.out.cast("zext", offset, "i64") for offset in self.lanes_of(offsets)]

    def gather(
        self, start: Register, element: str, offsets: Register, places: Places | None = None, unit: str = ""
    ) -> Register:
        """`places` gives the same as scalars, if that takes less than to pull the offsets apart.

        `unit` is the type that offsets count in, if it is not `element`.
        """
        out, width, unit = self.out, offsets.width, unit or element
        # No instruction gathers 8- or 16-bit numbers.
        if bytes_of(element) >= 4 and not self._goes_by_lane():
            return out.effect(element, width, out.load(out.offset(start, unit, offsets), element, width))
        start, distances = places() if places else (start, self.distances(offsets))
        result = zeros(element, width)
        for lane, distance in enumerate(distances):
            item = out.effect(element, 1, out.load(out.offset(start, unit, distance), element, 1))
            result = out.pure(element, width, f"insertelement {result}, {item}, i32 {lane}")
        return result

    def scatter(self, start: Register, offsets: Register, values: Register) -> None:
        out = self.out
        if not self._goes_by_lane():
            out.store(out.offset(start, values.element, offsets), values)
            return
        for distance, value in zip(self.distances(offsets), self.lanes_of(values), strict=True):
            out.store(out.offset(start, values.element, distance), value)
