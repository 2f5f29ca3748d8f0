"""Windows for signals. The host computes them in 64 bits, and they arrive as the default float."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ._array import Array
from ._operands import asarray

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _taper(numpys: Callable[[Any], Any]) -> Callable[..., Array]:
    def taper(M: int, *, device: Any = None) -> Array:
        return asarray(numpys(operator.index(M)), np.float32, device=device)

    taper.__name__ = taper.__qualname__ = numpys.__name__
    return taper


bartlett, blackman, hamming, hanning = map(_taper, (np.bartlett, np.blackman, np.hamming, np.hanning))


def kaiser(M: int, beta: float, *, device: Any = None) -> Array:
    return asarray(np.kaiser(operator.index(M), float(beta)), np.float32, device=device)
