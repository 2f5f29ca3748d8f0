"""`random()`: a hash of the call's key, the element's flat index and the number of the draw.

The key and the draw choose a 64-bit function of the index, so no stream is another one shifted.
Every target does the same, bit for bit.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..types import F32, U32
from .record import Intrinsic

GOLDEN, FIRST, SECOND = np.uint32(0x9E3779B9), np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)
_8, _13, _16 = np.uint32(8), np.uint32(13), np.uint32(16)


def scramble(x: Any) -> Any:
    """A permutation in which each bit affects every other, with the constants of MurmurHash3's last step."""
    x = x ^ (x >> _16)
    x *= FIRST
    x ^= x >> _13
    x *= SECOND
    x ^= x >> _16
    return x


def _random(key0: Any, key1: Any, index: Any, draw: Any) -> Any:
    low = scramble(key0 + GOLDEN)
    high = scramble(key1 + low)
    state = scramble(index ^ scramble(draw + low) ^ high)
    bits = scramble(state + (scramble(draw ^ high) + low)) ^ state
    return (bits >> _8).astype(np.float32) * np.float32(2**-24)


RANDOM = Intrinsic("random", (U32, U32, U32, U32), F32, _random, cost=40)
