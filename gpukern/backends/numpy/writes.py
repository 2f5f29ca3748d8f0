"""Writes to an argument. Each run has a writer for each written array, which takes that array's place."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpukern_transpiler import ir

from .lanes import Lanes
from .totals import Totals, totals_for

_BATCH = 1 << 16  # additions that are put off, to be made together
_MOST_PIECES = 1 << 10
_SPARSE = 16  # with this many cells for each addition, only those that were added to get a total


def writer_for(array: ir.ArrayInput, values: Any) -> Writer:
    if array.use == "own":
        return _Own(values)
    if array.use == "store":
        return _Stores(values)
    return _Additions(values, array.overflow) if array.use == "add" else _Extremes(values, array.use)


class Writer:
    """This one writes nothing."""

    def __init__(self, array: Any) -> None:
        self.array = array
        flat = array.reshape(-1)
        self.cells = flat.view(flat.real.dtype)  # a complex element is two

    def begin(self, box: tuple[slice, ...], rehearses: bool) -> None:
        """The writes of this chunk come next. Chunks come in C order."""

    def write(self, lanes: Lanes, indices: Sequence[Any], values: Sequence[Any]) -> None:
        """The live lanes' indices are inside the array, since a check that fails ends the run."""
        address = np.intp(0)
        for axis, index in enumerate(indices):
            address = address * np.intp(self.array.shape[axis]) + index if axis else index.astype(np.intp)
        live = None if lanes.live is None else lanes.where(lanes.live)
        addresses = _of_lanes(lanes, address, live)
        for part, value in enumerate(values):
            cells = addresses if len(values) == 1 else 2 * addresses + part
            self.put(lanes, live, cells, _of_lanes(lanes, value, live))

    def put(self, lanes: Lanes, live: Any, cells: Any, values: Any) -> None:
        """One of `cells` and of `values` for each of the lanes at the positions `live`, or for all."""

    def finish(self) -> None:
        """Raises FailedCheck if a total does not fit."""

    @contextmanager
    def rehearsal(self, box: tuple[slice, ...]) -> Iterator[Writer]:
        """A writer for running one element of the chunk from its start, which leaves no trace."""
        yield Writer(self.array)


def _of_lanes(lanes: Lanes, value: Any, positions: Any) -> Any:
    return lanes.flat(value) if positions is None else lanes.flat(value).take(positions)


class _Own(Writer):
    def begin(self, box: tuple[slice, ...], rehearses: bool) -> None:
        self.box, self.initial = box, self.array[box].copy() if rehearses else None

    def write(self, lanes: Lanes, indices: Sequence[Any], values: Sequence[Any]) -> None:
        rank = len(self.box)
        if lanes.live is not None or lanes.places is not None or any(index.ndim for index in indices[rank:]):
            super().write(lanes, indices, values)
            return
        region = self.array[(*self.box, *indices[rank:])]
        region.real[...] = values[0]
        if len(values) > 1:
            region.imag[...] = values[1]

    def put(self, lanes: Lanes, live: Any, cells: Any, values: Any) -> None:
        self.cells[cells] = values

    @contextmanager
    def rehearsal(self, box: tuple[slice, ...]) -> Iterator[Writer]:
        assert self.initial is not None
        part, alone = self.array[box], _Own(self.array)
        so_far = part.copy()
        starts = [one.start - whole.start for one, whole in zip(box, self.box, strict=True)]
        part[...] = self.initial[tuple(slice(start, start + 1) for start in starts)]
        alone.begin(box, False)
        yield alone
        part[...] = so_far


class _Stores(Writer):
    """One element's stores come in its own order, so it is enough to know the last element to reach a cell."""

    def __init__(self, array: Any) -> None:
        super().__init__(array)
        self.owners = np.zeros(self.cells.size, np.uint32)  # the system gives only the pages that are touched
        self.first = self.end = 0

    def begin(self, box: tuple[slice, ...], rehearses: bool) -> None:
        self.first = self.end
        self.end += math.prod([span.stop - span.start for span in box])

    def put(self, lanes: Lanes, live: Any, cells: Any, values: Any) -> None:
        if lanes.places is None:
            places = np.arange(lanes.size) if live is None else live
        else:
            places = lanes.places if live is None else lanes.places.take(live)
        elements = places.astype(np.uint32) + np.uint32(self.first)
        np.maximum.at(self.owners, cells, elements)
        stays = (self.owners.take(cells) == elements).nonzero()[0]
        self.cells[cells.take(stays)] = values.take(stays)


class _Extremes(Writer):
    def __init__(self, array: Any, use: ir.Use | None) -> None:
        super().__init__(array)
        self.keep = np.minimum if use in ("min", "minimum") else np.maximum
        self.skips_nan = use in ("min", "max") and array.dtype.kind == "f"

    def put(self, lanes: Lanes, live: Any, cells: Any, values: Any) -> None:
        if self.skips_nan and not (is_number := values == values).all():
            cells, values = cells[is_number], values[is_number]
        self.keep.at(self.cells, cells, values.astype(self.cells.dtype, copy=False))


class _Additions(Writer):
    def __init__(self, array: Any, overflow: ir.Fault | None) -> None:
        super().__init__(array)
        self.overflow = overflow
        self.totals: Totals | None = None
        self.pieces: list[tuple[Any, Any]] = []
        self.waiting = 0

    def put(self, lanes: Lanes, live: Any, cells: Any, values: Any) -> None:
        self.pieces.append((cells, values))
        self.waiting += cells.size
        if self.waiting >= _BATCH or len(self.pieces) >= _MOST_PIECES:
            self._add_waiting()

    def _take_waiting(self) -> tuple[Any, Any]:
        pieces, self.pieces, self.waiting = self.pieces, [], 0
        cells, values = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
        return cells, values

    def _add_waiting(self) -> None:
        self.totals = self.totals or totals_for(self.cells, self.overflow)
        self.totals.add(*self._take_waiting())

    def finish(self) -> None:
        if self.totals is None and 0 < self.waiting * _SPARSE < self.cells.size:
            cells, values = self._take_waiting()
            touched, cells = np.unique(cells, return_inverse=True)
            totals = totals_for(self.cells.take(touched), self.overflow)
            totals.add(cells, values)
            self.cells[touched] = totals.result()
            return
        if self.pieces:
            self._add_waiting()
        if self.totals is not None:
            self.cells[...] = self.totals.result()
