"""`random()` for one element at a time, from the stream that the other modes use."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import U32

_BLOCK = 64  # draws made at once: a call of NumPy costs the same for one as for these


def draw(key0: int, key1: int, flat_index: int, number: int) -> float:
    block, position = divmod(number, _BLOCK)
    return _block(key0, key1, flat_index, block)[position]


def draw_double(key0: int, key1: int, flat_index: int, number: int) -> float:
    """53 bits: two far-off draws give the next 24 and the last 5."""
    first, middle, last = (draw(key0, key1, flat_index, number ^ far) for far in (0, 0x80000000, 0xC0000000))
    return first + middle * 2.0**-24 + int(last * 32) * 2.0**-53


@lru_cache(maxsize=8)
def _block(key0: int, key1: int, flat_index: int, block: int) -> list[float]:
    numbers = np.arange(_BLOCK, dtype=np.uint32) + np.uint32(block * _BLOCK)
    same = [np.full(_BLOCK, word, np.uint32) for word in (key0, key1, flat_index)]
    values: list[float] = INTRINSICS["random", (U32, U32, U32, U32)].numpy(*same, numbers).tolist()
    return values
