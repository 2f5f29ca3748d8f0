"""A bounded cache of compiled programs."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

MOST_PROGRAMS = 256


class ProgramCache:
    """Least recently used out first. A program with a `release` method is released when it leaves."""

    def __init__(self) -> None:
        self.entries: OrderedDict[Hashable, Any] = OrderedDict()
        self.compiles = 0

    def __len__(self) -> int:
        return len(self.entries)

    def get(self, key: Hashable, compile: Callable[[], Any]) -> Any:
        program = self.entries.get(key)
        if program is not None and not getattr(program, "released", False):
            self.entries.move_to_end(key)
            return program
        self.discard(key)  # Ctrl-C may have stopped that half way
        while len(self.entries) >= MOST_PROGRAMS:
            self.discard(next(iter(self.entries)))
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
