"""The decompositions of matrices, which NumPy's LAPACK makes on the host as soon as they are asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..lazy.transfers import on_host
from ._array import Array, wrap
from ._operands import nodes_of

__all__ = [
    "cond", "eig", "eigh", "eigvals", "eigvalsh", "lstsq", "matrix_rank", "pinv", "qr", "svd", "svdvals",
]  # fmt: skip

_UNSET: Any = object()


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def by_lapack(name: str, function: Callable[..., Any], *values: Any) -> Any:
    """An array for each that the function gives."""
    engine, nodes = nodes_of(*values)
    arrays = tuple(wrap(engine, node) for node in on_host(engine, name, function, *nodes))
    return arrays if len(arrays) > 1 else arrays[0]


def _as_complex(values: Any) -> Any:
    return values.astype(np.result_type(values.dtype, np.complex64), copy=False)


def eig(a: Any) -> EigResult:
    """Eigenvalues, and eigenvectors as columns. They are always complex, as the standard asks."""
    return EigResult(*by_lapack("eig", lambda x: tuple(map(_as_complex, np.linalg.eig(x))), a))


def eigvals(a: Any) -> Any:
    """The eigenvalues of `eig`."""
    return by_lapack("eigvals", lambda x: _as_complex(np.linalg.eigvals(x)), a)


def eigh(a: Any, UPLO: Any = "L") -> EighResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns."""
    return EighResult(*by_lapack("eigh", partial(np.linalg.eigh, UPLO=UPLO), a))


def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    """The eigenvalues of `eigh`."""
    return by_lapack("eigvalsh", partial(np.linalg.eigvalsh, UPLO=UPLO), a)


def qr(a: Any, mode: Any = "reduced") -> Any:
    """Orthonormal columns, and an upper triangular matrix."""
    result = by_lapack("qr", partial(np.linalg.qr, mode=mode), a)
    return QRResult(*result) if mode in ("reduced", "complete") else result


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """The singular value decomposition, or only the singular values."""
    options: dict[str, Any] = {"full_matrices": full_matrices, "compute_uv": compute_uv}
    result = by_lapack("svd", partial(np.linalg.svd, hermitian=hermitian, **options), a)
    return SVDResult(*result) if compute_uv else result


def svdvals(x: Any, /) -> Any:
    """The singular values, in descending order."""
    return svd(x, compute_uv=False)


def _usual_rtol(x: Any) -> Any:
    return max(x.shape[-2:], default=0) * np.finfo(x.dtype if x.dtype.kind in "fc" else float).eps


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _UNSET) -> Any:
    """The pseudo-inverse. As in NumPy, `rtol=None` is the standard's tolerance, and the default is 1e-15."""
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("`rtol` and `rcond` cannot both be given")
    given = rcond if rcond is not None else 1e-15 if rtol is _UNSET else rtol
    given = None if given is None else np.asarray(given)
    return by_lapack(
        "pinv", lambda x: np.linalg.pinv(x, _usual_rtol(x) if given is None else given, hermitian), a
    )


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    """How many singular values exceed `tol`, or else `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` cannot both be given")
    tol, rtol = (None if each is None else np.asarray(each) for each in (tol, rtol))

    def rank(x: Any) -> Any:
        if x.ndim < 2:
            return np.int32(x.any())
        values = np.linalg.svd(x, compute_uv=False, hermitian=hermitian)
        least = values.max(-1, initial=0) * (_usual_rtol(x) if rtol is None else rtol) if tol is None else tol
        return (values > np.asarray(least)[..., None]).sum(-1, np.int32)

    return by_lapack("matrix_rank", rank, A)


def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    """The least-squares solution, its squared residuals, and the rank and singular values of `a`."""
    rcond = None if rcond is None else float(rcond)
    return by_lapack("lstsq", lambda x, y: np.linalg.lstsq(x, y, rcond), a, b)


def cond(x: Any, p: Any = None) -> Any:
    """The condition number in the norm `p`."""
    return by_lapack("cond", partial(np.linalg.cond, p=p), x)
