"""The whole-array algorithms that are functions, and not methods of a texture."""

from __future__ import annotations

from typing import Any

from ..algorithms.bincount import bincount as count_in_bins
from ..algorithms.cumsum import cumsum as running_totals
from ..calls.held import held
from ..runtime.engine import Engine
from ..runtime.handle import Holder, handle_of
from .default import default_device
from .texture import as_result


def cumsum(values: Any, axis: int | None = None, *, pipeline: bool = False) -> Any:
    """The running totals of an array or a texture along `axis`, or of all its elements in order.

    Integer totals are exact, as int64 (uint64 for an unsigned texture). With `pipeline` the result is a
    texture, of 32 bits for int32, uint32 and bool. A total that does not fit is a KernelOverflowError.
    """
    return as_result(running_totals(_engine_of(values), values, axis, pipeline))


def bincount(indices: Any, weights: Any = None, minlength: int = 0, *, pipeline: bool = False) -> Any:
    """How often each number occurs in `indices`, or the sum of the `weights` at its places, as in NumPy.

    Both are arrays or textures of one axis. The result is int64, or with weights float64 or complex128. With
    `pipeline` it is a texture, of int32 for counts and float32 for float32, int32, uint32 or bool weights.
    """
    return as_result(count_in_bins(_engine_of(indices, weights), indices, weights, minlength, pipeline))


def _engine_of(*values: Any) -> Engine:
    """That of the first texture or `Array` among the values, else the default GPU's."""
    found = (held(value) if isinstance(value, Holder) else handle_of(value) for value in values)
    return (next(filter(None, found), None) or default_device()).engine
