"""A cache of compiled programs, bounded by what the live kernels use."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable
from typing import Any
from weakref import ref

MOST_PROGRAMS = 256
_VARIANTS_PER_STEP = 128  # half of that, since a variant may need several programs, alone and fused


class Demand:
    """What one kernel has compiled: the variants of each of its bindings. Kernels may share bindings."""

    def __init__(self) -> None:
        self.variants: dict[Any, Collection[Any]] = {}


class ProgramCache:
    """Least recently used out first. A program with a `release` method is released when it leaves."""

    def __init__(self) -> None:
        self.entries: OrderedDict[Hashable, Any] = OrderedDict()
        self.compiles = 0
        self._demands: set[ref[Demand]] = set()

    def new_demand(self) -> Demand:
        """The cache makes room for it, for as long as it lives."""
        demand = Demand()
        self._demands.add(ref(demand, self._demands.discard))
        return demand

    def demanded(self) -> list[Any]:
        """The variants of the live kernels."""
        variants: dict[Any, Collection[Any]] = {}
        for reference in self._demands.copy():
            if (demand := reference()) is not None:
                variants.update(demand.variants)
        return [variant for own in variants.values() for variant in own]

    def scale(self) -> int:
        """By how many times the cache is enlarged, so that kernels used in turn do not put each other out."""
        return 1 + len(self.demanded()) // _VARIANTS_PER_STEP

    def shrink(self, room: int = 0) -> None:
        """Put out the programs that are over the bound, and `room` more."""
        if len(self.entries) + room > MOST_PROGRAMS:
            most = MOST_PROGRAMS * self.scale()
            while len(self.entries) + room > most:
                self.discard(next(iter(self.entries)))

    def __len__(self) -> int:
        return len(self.entries)

    def get(self, key: Hashable, compile: Callable[[], Any]) -> Any:
        program = self.entries.get(key)
        if program is not None and not getattr(program, "released", False):
            self.entries.move_to_end(key)
            return program
        self.discard(key)  # Ctrl-C may have stopped that half way
        self.shrink(room=1)
        program = self.entries[key] = compile()
        self.compiles += 1
        return program

    def discard(self, key: Hashable) -> None:
        release = getattr(self.entries.get(key), "release", None)
        if release is not None:
            release()
        self.entries.pop(key, None)

    def clear(self) -> None:
        for key in list(self.entries):
            self.discard(key)
