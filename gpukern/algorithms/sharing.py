"""NumPy's work shared among threads. It lets go of the GIL while it sorts and transforms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..core.form import Array

LEAST_SHARE = 2**16  # elements, for which a thread is worth starting


def side_by_side(function: Callable[..., Any], shares: Iterable[Sequence[Any]]) -> None:
    """`function(*share)` for each of two or more."""
    own, *others = shares
    with ThreadPoolExecutor(len(others), "gpukern") as pool:
        futures = [pool.submit(function, *share) for share in others]
        function(*own)
    for future in futures:
        future.result()


def by_lines(
    function: Callable[[Array, Array], Any], axis: int, threads: int, values: Array, out: Array
) -> None:
    """`function(values, out)` for shares of the lines along an axis."""
    lengths = [1 if k == axis else length for k, length in enumerate(out.shape)]
    count = min(threads, max(lengths), out.size // LEAST_SHARE)
    if count < 2:
        function(values, out)
        return
    across = next((k for k, length in enumerate(lengths) if length >= 8 * count), lengths.index(max(lengths)))
    side_by_side(function, zip(*[np.array_split(each, count, across) for each in (values, out)], strict=True))
