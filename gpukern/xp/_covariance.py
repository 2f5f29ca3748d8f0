"""How variables vary together."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.sites import warn
from ._assembling import concat
from ._operands import as_arrays, asarray
from ._shaping import atleast_2d
from ._universal import sqrt

__all__ = ["corrcoef", "cov"]


def _weights(name: str, given: Any, table: Any) -> Any:
    weights = asarray(given, table.real.dtype, device=table.device)
    if weights.shape != table.shape[1:]:
        raise RuntimeError(f"`{name}` of shape {weights.shape} do not fit {table.shape[1]} observations")
    if (weights < 0).any():
        raise ValueError(f"`{name}` cannot be negative")
    if name == "fweights" and (weights % 1).any():
        raise TypeError("`fweights` are whole numbers")
    return weights


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    """The covariance matrix of the rows, or without `rowvar` of the columns. That of float32 is float32."""
    given = as_arrays([m] if y is None else [m, y])
    if any(each.ndim > 2 for each in given):
        raise ValueError("the observations are in arrays of at most two axes")
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"`ddof` is a whole number, not {ddof}")
    if dtype is None:
        dtype = np.result_type("f4", *[each.dtype if each.dtype.kind in "fc" else "f8" for each in given])
    table = concat([atleast_2d(each if rowvar else each.T).astype(dtype) for each in given])
    lost = int(not bias if ddof is None else ddof)
    if fweights is None and aweights is None:
        weighted = gaps = table - table.mean(1, keepdims=True)
        freedom = table.shape[1] - lost
    else:
        counts, shares = (
            1 if each is None else _weights(name, each, table)
            for name, each in (("fweights", fweights), ("aweights", aweights))
        )
        weights: Any = counts * shares
        total = weights.sum()
        gaps = table - (table * weights).sum(1, keepdims=True) / total
        weighted, freedom = gaps * weights, float(total - lost * (weights * shares).sum() / total)
    if freedom <= 0:
        warn("a covariance of so few observations has no degrees of freedom", RuntimeWarning)
    return (gaps @ weighted.T.conj() / max(freedom, 0)).squeeze()


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    """Pearson's coefficients: the covariances over the products of the standard deviations."""
    matrix = cov(x, y, rowvar, dtype=dtype)
    if not matrix.ndim:
        return matrix / matrix
    spreads = sqrt(matrix.diagonal().real)
    matrix = matrix / spreads[:, None] / spreads
    matrix.real = matrix.real.clip(-1, 1)
    if matrix.dtype.kind == "c":
        matrix.imag = matrix.imag.clip(-1, 1)
    return matrix
