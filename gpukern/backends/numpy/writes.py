"""Writes to an argument. Each run has a writer for each written array, which takes that array's place."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpukern_transpiler import ir

from ..combining import combiner_for
from .control import FailedCheck
from .lanes import Lanes


def writer_for(array: ir.ArrayInput, values: Any) -> Writer:
    if array.use == "own":
        return _Own(values)
    return _Stores(values) if array.use == "store" else _Combined(values, array)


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
            wide = index.astype(np.intp)
            address = address * np.intp(self.array.shape[axis]) + wide if axis else wide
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
    """One element's stores come in its own order, so only the last element to reach a cell matters."""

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


class _Combined(Writer):
    def __init__(self, array: Any, input: ir.ArrayInput) -> None:
        super().__init__(array)
        self.combiner = combiner_for(input, self.cells)

    def put(self, lanes: Lanes, live: Any, cells: Any, values: Any) -> None:
        self.combiner.put(cells, values)

    def finish(self) -> None:
        if fault := self.combiner.finish():
            raise FailedCheck(fault)
