"""Local lists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .lanes import Lanes


@dataclass(slots=True)
class SharedTable:
    """A list that is the same in every lane, and is never written."""

    items: Any

    def pick(self, positions: Any) -> SharedTable:
        return self

    def read(self, lanes: Lanes, index: Any) -> Any:
        return self.items.take(index, mode="clip")


@dataclass(slots=True)
class LaneTable:
    """A row for each item, and a column for each of the lanes that made the list."""

    cells: Any
    columns: Any = None  # of the present lanes; None if they are still those that made it

    def pick(self, positions: Any) -> LaneTable:
        return LaneTable(self.cells, positions if self.columns is None else self.columns.take(positions))

    def read(self, lanes: Lanes, index: Any) -> Any:
        if index.ndim:
            return self.cells.take(self._addresses(lanes, index), mode="clip").reshape(lanes.shape)
        row = self._row(index)
        if row.size == 1:
            return row[0]
        return row.reshape(lanes.shape).copy() if self.columns is None else row.take(self.columns)

    def store(self, lanes: Lanes, index: Any, value: Any) -> None:
        if not index.ndim and lanes.live is None:
            if self.columns is None:
                self._row(index).reshape(lanes.shape)[...] = value
            else:
                self._row(index)[self.columns] = value
            return
        # Clamped, so that a stray index stays in its own lane's list.
        index = np.minimum(np.maximum(index, np.int32(0)), np.int32(len(self.cells) - 1))
        addresses = self._addresses(lanes, index)
        if lanes.live is None:
            self.cells.ravel()[addresses] = lanes.flat(value)
        else:
            positions = lanes.where(lanes.live)
            self.cells.ravel()[addresses.take(positions)] = lanes.pick(value, positions)

    def _row(self, index: Any) -> Any:
        return self.cells[index if 0 <= index < len(self.cells) else 0]

    def _addresses(self, lanes: Lanes, index: Any) -> Any:
        addresses = lanes.flat(index).astype(np.intp)
        addresses *= self.cells.shape[1]
        addresses += np.arange(lanes.size) if self.columns is None else self.columns
        return addresses


def table(lanes: Lanes, items: Sequence[Any], written: bool) -> SharedTable | LaneTable:
    if not any(item.ndim for item in items):
        column = np.array(items)
        return LaneTable(np.repeat(column[:, None], lanes.size, 1)) if written else SharedTable(column)
    cells = np.empty((len(items), *lanes.shape), items[0].dtype)
    for number, item in enumerate(items):
        cells[number] = item
    return LaneTable(cells.reshape(len(items), -1))
