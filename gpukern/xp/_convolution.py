"""Sliding sums of products."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..lazy.transfers import on_host
from ._array import engine_of, node_of, wrap
from ._creation import ones
from ._elementwise import where
from ._operands import as_arrays
from ._padding import pad
from .lib.stride_tricks import sliding_window_view

__all__ = ["convolve", "correlate"]


def _lines(name: str, a: Any, v: Any, mode: Any) -> list[Any]:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f'`mode` is "full", "same" or "valid", not {mode!r}')
    lines = [line if line.ndim else line.reshape(1) for line in as_arrays([a, v])]
    if any(line.ndim > 1 or not line.size for line in lines):
        shapes = " and ".join(str(line.shape) for line in lines)
        raise ValueError(f"{name} takes two arrays of one axis that are not empty, not {shapes}")
    dtype = np.result_type(*[line.dtype for line in lines])
    return [line.astype(dtype, copy=False) for line in lines]


def _slid(long: Any, short: Any, mode: Any) -> Any:
    """The short line's product with each stretch of the long one."""
    engine, width = engine_of(long), len(short)
    if engine.backend.in_host_memory:
        nodes = node_of(long), node_of(short)
        (sums,) = on_host(engine, "correlate", lambda a, v: np.correlate(a, v.conj(), mode), *nodes)
        return wrap(engine, sums)
    margins = {"full": (width - 1, width - 1), "same": (width // 2, (width - 1) // 2), "valid": (0, 0)}[mode]
    products = sliding_window_view(pad(long, margins), width) * short
    if any(margins):  # where an infinite weight would make NaN of the zeros
        inside = pad(ones(len(long), bool, device=long.device), margins)
        products = where(sliding_window_view(inside, width), products, False)
    return products.sum(1, long.dtype)


def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    """The convolution of two lines, by direct sums."""
    long, short = sorted(_lines("convolve", a, v, mode), key=len, reverse=True)
    return _slid(long, short[::-1], mode)


def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    """For each shift `k`, the sum of `a[n + k] * conj(v[n])`."""
    a, v = _lines("correlate", a, v, mode)
    v = v.conj() if v.dtype.kind == "c" else v
    return _slid(a, v, mode) if len(a) >= len(v) else _slid(v, a, mode)[::-1].copy()
