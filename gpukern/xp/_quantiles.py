"""Order statistics. The lines are sorted, and the host works out from their length which places to read."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler.types import F32, F64, I32, Type

from ..algorithms.sorting import sort
from ..core.form import Array as HostArray
from ..core.form import Shape
from ..lazy.elementwise import iota
from ..lazy.moves import filled, gather, reshape
from ..lazy.nodes import Node, number
from ..lazy.transfers import read, upload
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._elementwise import where
from ._nodes import index_last, moved_last
from ._operands import deliver, nodes_of
from ._reducers import count_along, counted
from ._reductions import axes_of

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Alpha and beta of Hyndman and Fan's continuous definitions.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_CHOOSING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")  # they give an element


def _places(q: HostArray, length: Any, method: str) -> Any:
    """The index of each quantile in a sorted line. It may lie between two elements, or beyond the ends."""
    linear, below = (length - 1) * q, length * q - 1
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return length * q + (alpha + q * (1 - alpha - beta)) - 1
    places = {
        "linear": linear,
        "lower": np.floor(linear),
        "higher": np.ceil(linear),
        "nearest": np.rint(linear),
        "midpoint": (np.floor(linear) + np.ceil(linear)) / 2,
        "inverted_cdf": np.ceil(below),
        "averaged_inverted_cdf": np.where(below % 1, np.ceil(below), below + 0.5),
        "closest_observation": np.rint(length * q) - 1,
    }
    if method not in places:
        raise ValueError(f"{method!r} is not a valid method. Use one of: {[*places, *_PLOTTING_POSITIONS]}")
    return places[method]


def _sorted_lines(engine: Engine, node: Node, axis: Any, keepdims: bool) -> tuple[Node, Shape]:
    """The axes that are reduced become the last one. Also the shape of a result with one number a line."""
    shape = node.form.shape
    axes = axes_of(axis, len(shape))
    kept = tuple(length for k, length in enumerate(shape) if k not in axes)
    lines = reshape(moved_last(node, *axes), (*kept, count_along(shape, axes)))
    ones = tuple(1 if k in axes else length for k, length in enumerate(shape))
    return sort(engine, lines, len(kept)), ones if keepdims else kept


def _types(element: Type) -> tuple[Type, Type]:
    """That of a result that may lie between two elements, and that in which it is computed."""
    result = element if element.is_float or element.is_complex else F64
    return result, F32 if result.is_half else result


def _unless_nan(lines: Node, result: Node) -> Node:
    if not lines.form.element.is_float and not lines.form.element.is_complex:
        return result
    return apply_ufunc("where", apply_ufunc("isnan", last := index_last(lines, -1)), last, result)


def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    """The middle element in order, or the mean of the two there. It is NaN if any element is."""
    engine, (node,) = nodes_of(a)
    lines, shape = _sorted_lines(engine, node, axis, keepdims)
    (result, working), length = _types(node.form.element), lines.form.shape[-1]
    if not length:
        return deliver(engine, filled(shape, number(np.nan, result)), out)
    middle = cast(index_last(lines, length // 2), working)
    if length % 2 == 0:
        both = apply_ufunc("add", cast(index_last(lines, length // 2 - 1), working), middle)
        middle = apply_ufunc("divide", both, 2)
    return deliver(engine, reshape(_unless_nan(lines, cast(middle, result)), shape), out)


def _quantiles(
    a: Any, q: Any, whole: int, axis: Any, out: Any, method: str, keepdims: bool, skips_nan: bool = False
) -> Any:
    engine, (node,) = nodes_of(a)
    shares, element = np.asarray(q, np.float64) / whole, node.form.element
    if element.is_complex:
        raise TypeError("a must be an array of real numbers")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"{'Quantiles' if whole == 1 else 'Percentiles'} must be in the range [0, {whole}]")
    _places(shares, 1, method)
    lines, shape = _sorted_lines(engine, node, axis, keepdims)
    *kept, length = lines.form.shape
    if not length and skips_nan:
        return deliver(engine, filled(shares.shape + shape, number(np.nan, _types(element)[0])), out)
    if not length:
        raise IndexError("an axis of length 0 has no quantiles")
    counts: Any = length
    if skips_nan and element.is_float:  # NaN is sorted last, so a line of nothing else gives NaN
        numbers = counted(apply_ufunc("equal", lines, lines), lines.form.shape, (len(kept),))
        counts = np.maximum(read(engine, numbers), 1)
    places = np.clip(_places(shares.reshape(shares.shape + (1,) * len(kept)), counts, method), 0, counts - 1)
    rows = [reshape(iota(n), (n, *[1] * (len(kept) - 1 - k))) for k, n in enumerate(kept)]

    def at(indices: Any) -> Node:
        return gather(lines, [*rows, upload(engine, np.asarray(indices, np.int32))], None)

    found = at(below := np.floor(places))
    if method not in _CHOOSING:
        result, working = _types(element)
        low, high = cast(found, working), cast(at(np.ceil(places)), working)
        # It is measured from the nearer element, so that it cannot pass either.
        is_high = np.asarray(places - below >= 0.5)
        share = upload(engine, np.asarray(places - below - is_high, working.dtype))
        step = apply_ufunc("multiply", apply_ufunc("subtract", high, low), share)
        between = apply_ufunc("add", apply_ufunc("where", upload(engine, is_high), high, low), step)
        found = cast(between, result)
    found = found if skips_nan else _unless_nan(lines, found)
    return deliver(engine, reshape(found, shares.shape + shape), out)


def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """The value below which a share `q` of the elements lie, by any of NumPy's methods. `q`'s axes lead."""
    return _quantiles(a, q, 1, axis, out, method, keepdims)


def percentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """As `quantile`, with `q` from 0 to 100."""
    return _quantiles(a, q, 100, axis, out, method, keepdims)


def nanquantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """`quantile` of the elements that are not NaN."""
    return _quantiles(a, q, 1, axis, out, method, keepdims, skips_nan=True)


def nanpercentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """`percentile` of the elements that are not NaN."""
    return _quantiles(a, q, 100, axis, out, method, keepdims, skips_nan=True)


def _complex_nanmedian(engine: Engine, node: Node, axis: Any, keepdims: bool) -> Node:
    lines, shape = _sorted_lines(engine, node, axis, keepdims)
    *kept, length = lines.form.shape
    if not length:
        return filled(shape, number(np.nan, node.form.element))
    counts = cast(counted(apply_ufunc("equal", lines, lines), lines.form.shape, (len(kept),)), I32)
    rows = [reshape(iota(n), (n, *[1] * (len(kept) - 1 - k))) for k, n in enumerate(kept)]
    before = apply_ufunc("maximum", apply_ufunc("subtract", counts, 1), 0)
    low, high = (gather(lines, [*rows, apply_ufunc("right_shift", n, 1)], None) for n in (before, counts))
    return reshape(apply_ufunc("divide", apply_ufunc("add", low, high), 2), shape)


def nanmedian(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    """`median` of the elements that are not NaN."""
    engine, (node,) = nodes_of(a)
    if node.form.element.is_complex:
        return deliver(engine, _complex_nanmedian(engine, node, axis, keepdims), out)
    if not node.form.element.is_float:
        return median(a, axis, out, keepdims=keepdims)
    low, high = nanquantile(a, [0.5, 0.5 + 1e-12], axis, method="inverted_cdf", keepdims=keepdims)
    return deliver(engine, nodes_of(where(low == high, low, low / 2 + high / 2))[1][0], out)
