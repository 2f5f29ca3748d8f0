"""Determinants, inverses and solutions: of stacks of small matrices on the device, and of others by LAPACK.

Whether a matrix is singular is for LAPACK to say. So the few that rounding leaves in doubt are sent to it,
and an error is raised by the call itself, where a program that expects one can catch it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import prod
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from gpukern_transpiler.types import F64

from ..algorithms import matrices
from ..lazy.nodes import Node
from ._array import Array, engine_of, node_of, wrap
from ._decompositions import by_lapack
from ._methods import namespace
from ._operands import as_array, as_arrays
from ._promotion import promote, stored_type

__all__ = ["cholesky", "det", "inv", "slogdet", "solve", "tensorinv", "tensorsolve"]

_FEWEST, _FEWEST_ON_HOST = 16, 2048  # matrices, or right-hand sides, that repay compiling a program


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def require_square(name: str, a: Array) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(
            f"{name} takes a square matrix, or a stack of them, not an array of shape {a.shape}"
        )


def _operands(name: str, *values: Any) -> list[Array]:
    """Of the one type that NumPy would give the result. The first is square."""
    arrays = as_arrays(values)
    require_square(name, arrays[0])
    types = [stored_type(each.dtype) for each in arrays]
    if any(type.is_half for type in types):
        raise TypeError(f"{name} does not take float16; use astype(float32)")
    element = promote([each if each.is_float or each.is_complex else F64 for each in types])
    return [each.astype(element.dtype, copy=False) for each in arrays]


def _suits_device(a: Array, count: int) -> bool:
    backend = engine_of(a).backend
    fewest = _FEWEST_ON_HOST if backend.in_host_memory and backend.optimisations.interpret else _FEWEST
    can_compute = backend.compiles and (backend.has_doubles or not stored_type(a.dtype).carrier.is_wide)
    return can_compute and matrices.is_small(node_of(a).form) and count >= fewest


def _checked(name: str, result: Node, function: Callable[..., Any], a: Array, *others: Array) -> Array:
    """The result, but with what the function gives for those matrices of `a` that are in doubt."""
    xp, engine = namespace(), engine_of(a)
    array = wrap(engine, result)
    is_clear = wrap(engine, matrices.clearly_regular(node_of(a), name == "cholesky"))
    if is_clear.all():
        return array
    if a.ndim == 2:
        return as_array(by_lapack(name, function, a, *others))
    places = np.nonzero(np.broadcast_to(~np.asarray(is_clear), stack := array.shape[:-2]))
    doubtful = [xp.broadcast_to(each, (*stack, *each.shape[-2:]))[places] for each in (a, *others)]
    array[places] = by_lapack(name, function, *doubtful)
    return array


def det(a: Any) -> Any:
    """The determinant of each matrix."""
    (a,) = _operands("det", a)
    if not _suits_device(a, prod(a.shape[:-2])):
        return by_lapack("det", np.linalg.det, a)
    return wrap(engine_of(a), matrices.determinant(node_of(a)))


def slogdet(a: Any) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude, which does not overflow."""
    (a,) = _operands("slogdet", a)
    if not _suits_device(a, prod(a.shape[:-2])):
        return SlogdetResult(*by_lapack("slogdet", np.linalg.slogdet, a))
    xp, pivots = namespace(), [wrap(engine_of(a), node) for node in matrices.pivots(node_of(a))]
    sign = reduce(mul, map(xp.sign, pivots))
    return SlogdetResult(xp.where(sign == 0, 0, sign), reduce(add, [xp.log(abs(x)) for x in pivots]))


def inv(a: Any) -> Any:
    """The inverse of each matrix. A singular one raises `LinAlgError`."""
    (a,) = _operands("inv", a)
    if not _suits_device(a, prod(a.shape[:-2])):
        return by_lapack("inv", np.linalg.inv, a)
    return _checked("inv", matrices.solved(node_of(a), None), np.linalg.inv, a)


def _solved_by_numpy(a: Any, b: Any) -> Any:
    """NumPy 1 takes `b` for vectors if it has one axis fewer."""
    return np.linalg.solve(a, b[(None,) * (a.ndim - b.ndim)])


def solve(a: Any, b: Any) -> Any:
    """The `x` for which `a @ x` is `b`. That is a vector if it has one axis, and otherwise has columns."""
    a, b = _operands("solve", a, b)
    if not b.ndim or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ValueError(
            f"solve: the right-hand side of shape {b.shape} does not fit matrices of shape {a.shape}.\n"
            "Hint: for a stack of vectors, use solve(a, b[..., None])[..., 0]."
        )
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    try:
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(f"solve: the stacks of shapes {a.shape} and {b.shape} cannot be broadcast") from None
    if not _suits_device(a, prod(stack) * b.shape[-1]):
        return by_lapack("solve", _solved_by_numpy, a, b)
    return _checked("solve", matrices.solved(node_of(a), node_of(b)), _solved_by_numpy, a, b)


def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    """The triangular factor of each Hermitian, positive definite matrix. Any other raises `LinAlgError`."""
    (a,) = _operands("cholesky", a)
    if upper:
        return cholesky(a.mT).mT.copy()
    if not _suits_device(a, prod(a.shape[:-2])):
        return by_lapack("cholesky", np.linalg.cholesky, a)
    return _checked("cholesky", matrices.cholesky_factor(node_of(a)), np.linalg.cholesky, a)


def tensorinv(a: Any, ind: int = 2) -> Any:
    """The inverse with respect to `tensordot(inverse, a, ind)`."""
    a = as_array(a)
    if ind <= 0:
        raise ValueError(f"`ind` must be positive, and is {ind}")
    rows, columns = a.shape[:ind], a.shape[ind:]
    return inv(a.reshape(prod(rows), prod(columns))).reshape(columns + rows)


def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    """The `x` for which `tensordot(a, x, x.ndim)` is `b`, once those `axes` of `a` have been moved last."""
    a, b = as_arrays((a, b))
    if axes is not None:
        a = namespace().moveaxis(a, tuple(axes), tuple(range(-len(axes), 0)))
    shape = a.shape[b.ndim - a.ndim :]
    if a.size != prod(shape) ** 2:
        raise LinAlgError(f"tensorsolve: shape {a.shape} is not square when split after {b.ndim} axes")
    return solve(a.reshape(prod(shape), prod(shape)), b.ravel()).reshape(shape)
