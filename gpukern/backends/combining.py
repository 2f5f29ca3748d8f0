"""Combines lists of writes with a row of cells, in NumPy. The time goes with the writes, not the cells."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gpukern_transpiler import ir

_BATCH = 1 << 16  # additions that are put off, to be made together
_MOST_PIECES = 1 << 10
_SPARSE = 16  # with this many cells for each addition, only those that were added to get a total
_WORD = np.int64(32)
_LOW_WORD = np.int64(2**32 - 1)


def combiner_for(array: ir.ArrayInput, cells: Any) -> Combiner:
    """`cells` is the array in one row, with two for a complex element. NumPy's warnings must be off."""
    if array.use == "add":
        return _Additions(cells, array.overflow)
    assert array.use is not None
    return Combiner(cells) if array.use in ("own", "store") else _Extremes(cells, array.use)


class Combiner:
    """This one stores, in the order given."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells

    def put(self, places: Any, values: Any) -> None:
        """Rows of cells' numbers and of the carrier's values. They may be kept, so they must not change."""
        self.cells.put(places, values.astype(self.cells.dtype, copy=False))

    def finish(self) -> ir.Fault | None:
        """The cells are right after this, unless a total does not fit."""
        return None


class _Extremes(Combiner):
    def __init__(self, cells: Any, use: ir.Use) -> None:
        super().__init__(cells)
        self.keep = getattr(np, {"min": "minimum", "max": "maximum"}.get(use, use))
        self.skips_nan = use in ("min", "max") and cells.dtype.kind == "f"

    def put(self, places: Any, values: Any) -> None:
        if self.skips_nan and not (is_number := values == values).all():
            places, values = places[is_number], values[is_number]
        self.keep.at(self.cells, places, values.astype(self.cells.dtype, copy=False))


class _Additions(Combiner):
    def __init__(self, cells: Any, overflow: ir.Fault | None) -> None:
        super().__init__(cells)
        self.overflow = overflow
        self.totals: _Totals | None = None
        self.pieces: list[tuple[Any, Any]] = []
        self.waiting = 0

    def put(self, places: Any, values: Any) -> None:
        self.pieces.append((places, values))
        self.waiting += places.size
        if self.waiting >= _BATCH or len(self.pieces) >= _MOST_PIECES:
            self.totals = self.totals or self._totals_from(self.cells)
            self.totals.add(*self._take_waiting())

    def _take_waiting(self) -> tuple[Any, Any]:
        pieces, self.pieces, self.waiting = self.pieces, [], 0
        places, values = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
        return places, values

    def _totals_from(self, initial: Any) -> _Totals:
        if initial.dtype.kind == "f":
            return _Doubles(initial) if initial.itemsize == 8 else _Floats(initial)
        return _LongIntegers(initial) if initial.itemsize == 8 and self.overflow else _Integers(initial)

    def finish(self) -> ir.Fault | None:
        totals = self.totals
        touched: Any = slice(None)
        if self.waiting:
            places, values = self._take_waiting()
            if totals is None and places.size * _SPARSE < self.cells.size:
                touched, places = np.unique(places, return_inverse=True)
            totals = totals or self._totals_from(self.cells[touched])
            totals.add(places, values)
        if totals is not None:
            if self.overflow and not totals.fit():
                return self.overflow
            self.cells[touched] = totals.result()
        return None


class _Totals(ABC):
    """Running totals, in more bits than the cells have."""

    @abstractmethod
    def add(self, cells: Any, values: Any) -> None: ...

    def fit(self) -> bool:
        return True

    @abstractmethod
    def result(self) -> Any:
        """Assigning it to the cells does the rounding or wrapping."""


def _within(numbers: Any, limits: np.iinfo[Any]) -> bool:
    return not numbers.size or limits.min <= int(numbers.min()) <= int(numbers.max()) <= limits.max


def _signed(bits: Any) -> Any:
    return bits.view(f"i{bits.itemsize}").astype(np.int64, copy=False)


class _Integers(_Totals):
    def __init__(self, initial: Any) -> None:
        self.totals, self.limits = initial.astype(np.int64), np.iinfo(initial.dtype)

    def add(self, cells: Any, values: Any) -> None:
        np.add.at(self.totals, cells, _signed(values))

    def fit(self) -> bool:
        return _within(self.totals, self.limits)

    def result(self) -> Any:
        return self.totals


class _LongIntegers(_Totals):
    """Each word has a total of its own."""

    def __init__(self, initial: Any) -> None:
        self.high = (initial >> initial.dtype.type(32)).astype(np.int64)
        self.low = initial.view(np.int64) & _LOW_WORD
        self.limits = np.iinfo(f"{initial.dtype.kind}4")

    def add(self, cells: Any, values: Any) -> None:
        values = _signed(values)
        np.add.at(self.high, cells, values >> _WORD)
        np.add.at(self.low, cells, values & _LOW_WORD)
        low = self.low.take(cells)  # a cell that comes twice gets the same both times
        self.high[cells] += low >> _WORD
        self.low[cells] = low & _LOW_WORD

    def fit(self) -> bool:
        return _within(self.high, self.limits)

    def result(self) -> Any:
        return self.high << _WORD | self.low


class _Floats(_Totals):
    def __init__(self, initial: Any) -> None:
        self.totals = initial.astype(np.float64)

    def add(self, cells: Any, values: Any) -> None:
        np.add.at(self.totals, cells, values.astype(np.float64))

    def result(self) -> Any:
        return self.totals


class _Doubles(_Totals):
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
