"""Polynomials at many points. Work on coefficients alone is small, and is left to the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._creation import full, zeros_like
from ._operands import as_array, as_arrays
from ._scans import cumprod

__all__ = ["polyval", "vander"]


def polyval(p: Any, x: Any) -> Any:
    """The polynomial with those coefficients, the highest power's first, by Horner's rule."""
    if isinstance(x, np.poly1d):
        return np.polyval(np.asarray(p), x)
    p, x = as_arrays([p.coeffs if isinstance(p, np.poly1d) else p, x])
    result: Any = zeros_like(x)
    for k in range(len(p)):
        result = result * x + p[k]
    return result


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    """A column for each of the first `N` powers of `x`. Integers become int64."""
    x = as_array(x)
    if x.ndim != 1:
        raise ValueError(f"vander takes an array of one axis, not of {x.ndim}")
    factors = full((len(x), len(x) if N is None else N), x[:, None])
    factors[:, :1] = 1
    powers = cumprod(factors, 1, x.dtype if x.dtype.kind in "fc" else np.int64)
    return powers if increasing else powers[:, ::-1].copy()
