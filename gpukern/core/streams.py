"""The keys from which `random()` draws: a new pair for each call of a kernel."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

_MASK = 2**64 - 1
_GOLDEN = 0x9E3779B97F4A7C15


def _mix(state: int) -> int:
    """SplitMix64's finaliser."""
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    state = (state ^ state >> 27) * 0x94D049BB133111EB & _MASK
    return state ^ state >> 31


class Stream:
    __slots__ = ("key0", "key1", "state")

    def __init__(self, seed: int | None) -> None:
        rest = int.from_bytes(os.urandom(8), "little") if seed is None else seed
        self.state = _mix(rest & _MASK)
        while rest := rest >> 64:
            self.state = _mix(self.state + _GOLDEN + rest & _MASK)
        self.advance()

    def advance(self, calls: int = 1) -> None:
        """The keys of a call are the low and the high half of `_mix(state)`."""
        self.state = self.state + calls * _GOLDEN & _MASK
        self.key1, self.key0 = divmod(_mix(self.state), 2**32)

    def fill(self, scalars: tuple[T, ...], places: Mapping[int, str]) -> tuple[T, ...]:
        """The scalars of a call, with the present keys in their places."""
        return tuple(getattr(self, places[n]) if n in places else value for n, value in enumerate(scalars))
