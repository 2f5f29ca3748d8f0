"""Reading an array between its elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .vectors import NUMBERS, Vector, vector_of

MOST_AXES = 3
FARTHEST = 2.0**31 - 128  # the last float32 that an int32 holds


def sample(a: Any, *coordinates: float) -> Any:
    """`a` at coordinates that need not be whole, by linear interpolation along its first one to three axes.

    They are in index order, so `sample(a, y, x)` is `a[y, x]` where both are whole. What lies outside
    follows the kernel's `bounds`; under "raise", and outside a kernel, they run from 0 to the last index.
    """
    if not 1 <= len(coordinates) <= MOST_AXES:
        raise TypeError(f"sample() takes 1 to {MOST_AXES} coordinates, not {len(coordinates)}")
    result = _between(np.asarray(a) if isinstance(a, list | tuple) else a, coordinates)
    if isinstance(result, np.ndarray) and result.ndim == 1 and result.dtype.kind == "f":
        return vector_of(result.tolist()) if 2 <= len(result) <= 4 else result
    return result


def _between(a: Any, coordinates: Sequence[float]) -> Any:
    if not coordinates:
        if isinstance(a, (*NUMBERS, complex, np.complexfloating)):
            return complex(a) if isinstance(a, complex | np.complexfloating) else float(a)
        items = np.array(list(a) if isinstance(a, Vector) else a)
        return items if items.dtype.kind == "c" else items.astype(float)
    where, *rest = coordinates
    rule = getattr(a, "_rules", ("raise",))[0]  # dev mode's arrays follow `bounds` when they are indexed
    if rule == "raise" and not 0 <= where <= len(a) - 1:
        raise IndexError(f"the coordinate {where} is outside an axis of length {len(a)}")
    if math.isnan(where):
        return _between(a[0], rest) * math.nan
    if abs(where) > FARTHEST and rule in ("clamp", "zero"):
        where = math.copysign(FARTHEST, where)
    elif abs(where) > FARTHEST and isinstance(where, float):
        raise OverflowError(f"the coordinate {where} is too far outside the array")
    index = math.floor(where)
    first, t = _between(a[index], rest), float(where - index)
    return first * (1.0 - t) + _between(a[index + 1], rest) * t if t else first
