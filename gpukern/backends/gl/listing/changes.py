"""Applies listed writes to a copy of an array on the host. The context is current."""

from __future__ import annotations

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.glsl.listing.geometry import words_of

from ....core.form import Array
from ...combining import Combiner, combiner_for
from ..buffers import Buffer
from ..transfers import Transfers

_SPARSE = 16  # with this many cells for each write, only the rows of texels that are written are moved


class Changes:
    """The array itself stays as it is until `upload`."""

    def __init__(self, transfers: Transfers, buffer: Buffer, array: ir.ArrayInput) -> None:
        self._transfers, self._buffer, self._array = transfers, buffer, array
        self._element = array.type.element
        self._line, self._height = 4 * buffer.size[0], buffer.size[1]  # in cells
        self._waiting: list[tuple[Array, Array]] = []
        self._count = 0
        self._runs: list[tuple[int, Array]] = []  # of rows that follow each other: the first, and their cells
        self._combiner: Combiner | None = None

    def add(self, records: Array) -> None:
        if not len(records):
            return
        words = records[:, 2 : 2 + words_of(self._element)].copy().reshape(-1)
        values = words if self._element.is_bool else words.view(self._element.carrier.dtype)
        self._waiting.append((records[:, 1].astype(np.intp), values))
        self._count += len(records)
        if self._count * _SPARSE >= self._line * self._height:
            self._combiner = self._combiner or self._download(np.arange(self._height))
            for places, values in self._waiting:
                self._put(self._combiner, places, values)
            self._waiting.clear()

    def finish(self) -> ir.Fault | None:
        """The fault, if a total does not fit."""
        if self._waiting:
            places, values = map(np.concatenate, zip(*self._waiting, strict=True))
            rows, within = np.divmod(places, self._line)
            written = np.bincount(rows) > 0
            self._combiner = self._download(np.flatnonzero(written))
            self._put(self._combiner, (np.cumsum(written) - 1)[rows] * self._line + within, values)
        with np.errstate(all="ignore"):
            return self._combiner.finish() if self._combiner else None

    def upload(self) -> None:
        for top, cells in self._runs:
            self._transfers.write_rows(self._buffer, top, cells)

    def _download(self, rows: Array) -> Combiner:
        cells = np.empty((len(rows), self._line), self._element.dtype)
        starts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
        self._runs = list(zip(rows[starts].tolist(), np.split(cells, starts[1:]), strict=True))
        for top, run in self._runs:
            self._transfers.read_rows(self._buffer, top, run)
        return combiner_for(self._array, cells.reshape(-1).view(cells.real.dtype))

    def _put(self, combiner: Combiner, places: Array, values: Array) -> None:
        if self._element.is_complex:
            places = (2 * places[:, None] + np.arange(2)).reshape(-1)
        with np.errstate(all="ignore"):
            combiner.put(places, values)
