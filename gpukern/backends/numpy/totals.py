"""Running totals of a row of cells, in more bits than the cells have. Adding costs nothing for each cell."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gpukern_transpiler import ir

from .control import FailedCheck

_WORD = np.int64(32)
_LOW_WORD = np.int64(2**32 - 1)


def totals_for(initial: Any, overflow: ir.Fault | None) -> Totals:
    """With an `overflow`, integers that do not fit in the end fail. Otherwise they wrap."""
    if initial.dtype.kind == "f":
        return _Doubles(initial) if initial.itemsize == 8 else _Floats(initial)
    return (
        _LongIntegers(initial, overflow)
        if initial.itemsize == 8 and overflow
        else _Integers(initial, overflow)
    )


class Totals(ABC):
    @abstractmethod
    def add(self, cells: Any, values: Any) -> None: ...

    @abstractmethod
    def result(self) -> Any:
        """Assigning it to the cells does the rounding or wrapping."""


def _signed(bits: Any) -> Any:
    return bits.view(f"i{bits.itemsize}").astype(np.int64, copy=False)


class _Integers(Totals):
    def __init__(self, initial: Any, overflow: ir.Fault | None) -> None:
        self.totals, self.limits, self.overflow = initial.astype(np.int64), np.iinfo(initial.dtype), overflow

    def add(self, cells: Any, values: Any) -> None:
        np.add.at(self.totals, cells, _signed(values))

    def result(self) -> Any:
        totals, limits = self.totals, self.limits
        if self.overflow and not limits.min <= int(totals.min()) <= int(totals.max()) <= limits.max:
            raise FailedCheck(self.overflow)
        return totals


class _LongIntegers(Totals):
    """Each word has a total of its own."""

    def __init__(self, initial: Any, overflow: ir.Fault) -> None:
        self.high = (initial >> initial.dtype.type(32)).astype(np.int64)
        self.low = initial.view(np.int64) & _LOW_WORD
        self.limits, self.overflow = np.iinfo(f"{initial.dtype.kind}4"), overflow

    def add(self, cells: Any, values: Any) -> None:
        values = _signed(values)
        np.add.at(self.high, cells, values >> _WORD)
        np.add.at(self.low, cells, values & _LOW_WORD)
        low = self.low.take(cells)  # a cell that comes twice gets the same both times
        self.high[cells] += low >> _WORD
        self.low[cells] = low & _LOW_WORD

    def result(self) -> Any:
        if not self.limits.min <= int(self.high.min()) <= int(self.high.max()) <= self.limits.max:
            raise FailedCheck(self.overflow)
        return self.high << _WORD | self.low


class _Floats(Totals):
    def __init__(self, initial: Any) -> None:
        self.totals = initial.astype(np.float64)

    def add(self, cells: Any, values: Any) -> None:
        np.add.at(self.totals, cells, values.astype(np.float64))

    def result(self) -> Any:
        return self.totals


class _Doubles(Totals):
    """Each value is cut at a bit that is chosen for its cell, so that the upper parts add up exactly."""

    def __init__(self, initial: Any) -> None:
        self.high = initial.copy()
        self.low, self.scratch = np.zeros(initial.size), np.zeros(initial.size)

    def _sums(self, cells: Any, values: Any) -> Any:
        """For each value, the sum of those that go to its cell."""
        self.scratch[cells] = -0.0
        np.add.at(self.scratch, cells, values)
        return self.scratch.take(cells)

    def add(self, cells: Any, values: Any) -> None:
        cut = 4 * self._sums(cells, np.abs(values))
        upper = np.where(np.isfinite(cut), (cut + values) - cut, values)
        old, added = self.high.take(cells), self._sums(cells, upper)
        self.high[cells] = new = old + added
        from_added = new - old
        self.low[cells] += (old - (new - from_added)) + (added - from_added)
        np.add.at(self.low, cells, values - upper)

    def result(self) -> Any:
        return np.where(np.isfinite(self.low) & (self.low != 0), self.high + self.low, self.high)
