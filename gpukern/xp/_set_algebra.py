"""Unions, intersections and differences of the values of two arrays."""

from __future__ import annotations

from typing import Any

from ._assembling import concat
from ._operands import as_arrays
from ._sets import isin, unique
from ._sorting import searchsorted, sort

__all__ = ["in1d", "intersect1d", "setdiff1d", "setxor1d", "union1d"]


def _distinct(ar1: Any, ar2: Any, assume_unique: bool) -> list[Any]:
    return [x.ravel() if assume_unique else unique(x) for x in as_arrays([ar1, ar2])]


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return isin(ar1, ar2, assume_unique, invert).ravel()


def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(concat([ar1, ar2], None))


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    a, b = _distinct(ar1, ar2, assume_unique)
    return a[isin(a, b, invert=True)]


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    a, b = _distinct(ar1, ar2, assume_unique)
    return sort(concat([setdiff1d(a, b, True), setdiff1d(b, a, True)]))


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The values of both, sorted. With `return_indices`, also where each first occurs in either."""
    found = [unique(x, return_index=True) for x in as_arrays([ar1, ar2])]
    (a, _), (b, _) = found
    common = concat([a[isin(a, b)], b[:0]])
    if not return_indices:
        return common
    return common, *[firsts[searchsorted(values, common)] for values, firsts in found]
