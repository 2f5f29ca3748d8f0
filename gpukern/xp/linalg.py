"""Linear algebra, as in `numpy.linalg`. The last two axes of an array are its matrices."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpukern_transpiler.language.synonyms import add_synonyms

from . import _products, _shaping
from ._array import Array, engine_of, node_of
from ._creation import eye
from ._decompositions import cond, eig, eigh, eigvals, eigvalsh, lstsq, matrix_rank, pinv, qr, svd, svdvals
from ._norms import matrix_norm, norm, vector_norm
from ._operands import as_array, as_arrays, deliver
from ._products import matmul, tensordot, vecdot
from ._shaping import matrix_transpose
from ._solving import cholesky, det, inv, require_square, slogdet, solve, tensorinv, tensorsolve
from ._windows import axis_from

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh",
    "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot",
    "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals", "tensordot", "tensorinv",
    "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of three components."""
    a, b = as_arrays((x1, x2))
    if any(each.shape[axis_from(axis, each.ndim)] != 3 for each in (a, b)):
        raise ValueError(
            f"cross needs 3 components on axis {axis}, but the shapes are {a.shape} and {b.shape}"
        )
    return _products.cross(a, b, axis=axis)


def diagonal(x: Any, /, *, offset: int = 0) -> Array:
    """A diagonal of each matrix, as a read-only view."""
    return _shaping.diagonal(x, offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Any:
    """The sum of a diagonal of each matrix."""
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: Any, x2: Any, /) -> Any:
    """The outer product of two vectors."""
    a, b = as_arrays((x1, x2))
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer takes two vectors, not arrays of shapes {a.shape} and {b.shape}")
    return _products.outer(a, b)


def matrix_power(a: Any, n: int) -> Any:
    """By repeated squaring. A negative power is that of the inverse."""
    require_square("matrix_power", a := as_array(a))
    if not (n := operator.index(n)):
        return _shaping.broadcast_to(eye(a.shape[-1], dtype=a.dtype, device=a.device), a.shape).copy()
    result = base = inv(a) if n < 0 else a.copy()
    for digit in f"{abs(n):b}"[1:]:
        result = matmul(result, result)
        result = matmul(result, base) if digit == "1" else result
    return result


def _cheapest_splits(lengths: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to split each run of matrices, for the fewest multiplications. Matrix k has `lengths[k]` rows."""
    costs, splits = {(k, k + 1): 0 for k in range(len(lengths))}, {}
    for count in range(2, len(lengths)):
        for start, end in enumerate(range(count, len(lengths))):
            costs[start, end], splits[start, end] = min(
                (costs[start, k] + costs[k, end] + lengths[start] * lengths[k] * lengths[end], k)
                for k in range(start + 1, end)
            )
    return splits


def multi_dot(arrays: Any, *, out: Any = None) -> Any:
    """The product of several matrices, in the cheapest order. The first and the last may be vectors."""
    factors = as_arrays(list(arrays))
    if len(factors) < 2:
        raise ValueError("multi_dot takes at least two arrays")
    if len(factors) == 2:
        return _products.dot(factors[0], factors[1], out)
    first, *middle, last = factors
    if any(each.ndim != 2 for each in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError(
            f"multi_dot takes matrices, not arrays of shapes {[each.shape for each in factors]}"
        )
    lengths = [first.shape[0] if first.ndim == 2 else 1, *[each.shape[0] for each in factors[1:]]]
    splits = _cheapest_splits([*lengths, last.shape[1] if last.ndim == 2 else 1])

    def product(start: int, end: int) -> Any:
        if end == start + 1:
            return factors[start]
        return matmul(product(start, splits[start, end]), product(splits[start, end], end))

    return deliver(engine_of(first), node_of(product(0, len(factors))), out)


add_synonyms(globals(), np.linalg)
