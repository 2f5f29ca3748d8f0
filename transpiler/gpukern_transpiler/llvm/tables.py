"""Local lists. Where lanes have lists of their own, an item of all of them is one vector in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from .. import ir
from .tile import Parts, Tile
from .writer import TRUE, Register, literal, literals, stored_element_of, vector_type

_LONGEST_SELECTED = 8  # in a list up to this long, each lane's item is picked by comparing the index
_SHORTEST_FILL = 8  # equal items that are set by a loop


@dataclass(frozen=True, slots=True)
class _Storage:
    pointer: Register
    element: str
    length: int
    width: int  # 1 if the lanes share the list
    mask: Register  # the lanes that made it; no others will read it


class Tables:
    def __init__(self, tile: Tile) -> None:
        self.tile, self.out, self.gathers = tile, tile.out, tile.frame.gathers
        self.storage: dict[ir.Table, list[_Storage]] = {}
        self.gathered: list[ir.Read | ir.Store] = []

    def make(self, table: ir.Table, masks: Parts) -> None:
        out, element, length = self.out, stored_element_of(table.type), len(table.items)
        if table.is_constant:
            pointer = out.constant(element, [getattr(item, "value", 0) for item in table.items])
            self.storage[table] = [_Storage(pointer, element, length, 1, TRUE)] * len(masks)
            return
        self.storage[table] = []
        shared: dict[Parts, _Storage] = {}
        for mask, items in zip(
            masks, zip(*[self.tile[item] for item in table.items], strict=True), strict=True
        ):
            if table.written or items not in shared:
                width = self.tile.lanes if table.written else max(item.width for item in items)
                pointer = out.allocate(f"[{length + 1} x {vector_type(element, width)}]")
                shared[items] = _Storage(pointer, element, length, width, mask)
                self._fill(shared[items], items)
            self.storage[table].append(shared[items])

    def _fill(self, storage: _Storage, items: Sequence[Register]) -> None:
        out, start = self.out, 0
        for item, run in groupby(items):
            stop = start + len(list(run))
            value = out.splat(out.to_stored(item), storage.width)
            if stop - start < _SHORTEST_FILL or storage.length <= 4 * _SHORTEST_FILL:
                for index in range(start, stop):
                    out.store(self._item(storage, index), value)
            else:
                with out.count(literal("i64", start), literal("i64", stop)) as counter:
                    out.store(self._item(storage, counter), value)
            start = stop

    def _item(self, storage: _Storage, index: Register | int) -> Register:
        return self.out.offset(storage.pointer, vector_type(storage.element, storage.width), index)

    def _place(self, storage: _Storage, index: Register) -> Register:
        """Where a scalar index points, once it is forced into range."""
        return self._item(
            storage, self.out.cast("zext", self.out.binary("umin", index, storage.length - 1), "i64")
        )

    def _offsets(self, storage: _Storage, index: Register, mask: Register = TRUE) -> Register:
        """The same for each lane, in elements. Those outside the mask point at a spare item past the end."""
        out = self.out
        index = out.select(
            mask, out.binary("umin", index, storage.length - 1), literal("i32", storage.length)
        )
        if storage.width == 1:
            return index
        return out.binary("add", out.binary("mul", index, storage.width), literals("i32", range(index.width)))

    def _load(self, storage: _Storage, pointer: Register) -> Register:
        element, width = storage.element, storage.width
        return self.out.effect(element, width, self.out.load(pointer, element, width))

    def item(self, table: ir.Table, part: int, index: Register) -> Register:
        """The item at an i64 that is in range."""
        storage = self.storage[table][part]
        return self.out.from_stored(self._load(storage, self._item(storage, index)), table.type)

    def read(self, read: ir.Read) -> None:
        out, results = self.out, {}
        accesses = list(zip(self.storage[read.table], self.tile[read.index], strict=True))
        for storage, index in dict.fromkeys(accesses):
            if index.width > 1 and storage.length <= _LONGEST_SELECTED:
                value, *others = [self._load(storage, self._item(storage, k)) for k in range(storage.length)]
                for number, item in enumerate(others, 1):
                    value = out.select(out.compare("eq", index, number), item, value)
            elif index.width == 1:
                value = self._load(storage, self._place(storage, index))
            else:
                value = self.gathers.gather(storage.pointer, storage.element, self._offsets(storage, index))
                self.gathered.append(read)
            results[storage, index] = out.from_stored(value, read.type)
        self.tile[read] = [results[access] for access in accesses]

    def store(self, store: ir.Store, masks: Parts) -> None:
        out, tile = self.out, self.tile
        for storage, index, value, mask in zip(
            self.storage[store.table], tile[store.index], tile[store.value], masks, strict=True
        ):
            value = out.splat(out.to_stored(value), storage.width)
            mask = TRUE if mask == storage.mask else mask
            if index.width == 1:
                self._blend(storage, self._place(storage, index), value, mask)
            elif storage.length <= _LONGEST_SELECTED:
                for k in range(storage.length):
                    self._blend(
                        storage, self._item(storage, k), value, out.both(mask, out.compare("eq", index, k))
                    )
            else:
                self.gathers.scatter(storage.pointer, self._offsets(storage, index, mask), value)
                self.gathered.append(store)

    def _blend(self, storage: _Storage, pointer: Register, value: Register, mask: Register) -> None:
        """Not a masked store: this lets LLVM keep a list in registers, and a load follow without delay."""
        self.out.store(
            pointer, value if mask == TRUE else self.out.select(mask, value, self._load(storage, pointer))
        )
