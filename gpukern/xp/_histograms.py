"""Counting in bins. NumPy chooses the edges, and the device compares each element with them."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpukern_transpiler.types import C64, C128, F32, F64, I32, U8, Type

from ..algorithms import bincount as counting
from ..algorithms.searching import search
from ..core.form import Array as HostArray
from ..core.form import form_of
from ..lazy import transfers
from ..lazy.moves import reshape
from ..lazy.nodes import Node
from ..lazy.transfers import looking_at, read, upload
from ..runtime.engine import Engine
from ..runtime.scopes import tidy
from ._apply import apply_ufunc, cast
from ._array import Array, wrap
from ._nodes import flat, index_last
from ._operands import as_node, engine_for, nodes_of
from ._reducers import reduced

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def _binned(engine: Engine, indices: Node, weights: Node | None, least: int) -> Node:
    """Counts are int32. Sums of floats keep their type, but are at least float32; of integers, float64."""

    @tidy
    def count(*nodes: Node) -> Any:
        points, *others = transfers.handles_of(engine, *nodes)
        return counting.bincount(engine, points, others[0] if others else None, least, True)

    if weights is None:
        return transfers.node_of(count(indices))
    own = weights.form.element
    element = own if own.is_complex else own.carrier if own.is_float else F64
    return cast(transfers.node_of(count(indices, cast(weights, element))), element)


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    """How often each whole number from 0 occurs, or the sum of its weights."""
    engine, nodes = nodes_of(x) if weights is None else nodes_of(x, weights)
    if weights is not None and nodes[1].form.element.is_complex:
        raise TypeError("bincount takes real weights")
    return wrap(engine, _binned(engine, nodes[0], None if weights is None else nodes[1], minlength))


def _real(node: Node) -> Node:
    if node.form.element.is_complex:
        raise TypeError("a histogram is of real numbers")
    return cast(node, U8) if node.form.element.is_bool else node


def _sample(engine: Engine, line: Node, bins: Any, limits: Any) -> HostArray:
    """As little of the data as gives NumPy the same edges."""
    if isinstance(bins, str):
        return read(engine, line)
    if limits is not None or np.ndim(bins) or not line.form.size:
        return np.empty(0, line.form.dtype)
    ends = [reduced(name, line, (0,), line.form.element) for name in ("minimum", "maximum")]
    return looking_at(engine, ends, lambda *values: np.array(values))


def _on_host(value: Any) -> Any:
    """A setting, which may be or hold arrays of ours."""
    if isinstance(value, list | tuple):
        return [_on_host(each) for each in value]
    return np.asarray(value)[()] if type(value) is Array else value


def _rounded(edges: HostArray, dtype: Any, direction: int) -> HostArray:
    """To floats of that dtype: up if the direction is 1, and down if it is -1."""
    with np.errstate(over="ignore"):
        near = edges.astype(dtype)
        further = np.nextafter(near, np.array(direction * np.inf, dtype))
    return np.where(near < edges if direction > 0 else near > edges, further, near)


def _bin_of(engine: Engine, line: Node, edges: HostArray) -> Node:
    """Each element's bin, counted from 1, or 0 if it has none. The last bin includes its upper edge.

    The edges are rounded to the data's own type, in the direction that changes no comparison.
    """
    element = line.form.element
    if element.is_float:
        starts, end = _rounded(edges[:-1], element.dtype, 1), _rounded(edges[-1:], element.dtype, -1).item()
    else:
        low, high = element.limits
        whole = [math.ceil(max(edge, low)) for edge in edges[:-1].tolist() if edge <= high]
        starts, end = np.array(whole, element.dtype), math.floor(min(max(edges[-1].item(), low - 1), high))
    places = search(upload(engine, starts), line, "right")
    return apply_ufunc("where", apply_ufunc("less_equal", line, end), places, 0)


def _counted(engine: Engine, lines: Sequence[Node], edges: Sequence[HostArray], weights: Node | None) -> Node:
    """Whatever is outside the edges goes to one more bin, which is then dropped."""
    shape = tuple(len(own) - 1 for own in edges)
    engine.backend.footprint(form_of((size := math.prod(shape),), I32))
    index: Any = 0
    is_inside: Any = True
    for line, own, length in zip(lines, edges, shape, strict=True):
        place = apply_ufunc("subtract", _bin_of(engine, line, own), 1)
        is_inside = apply_ufunc("logical_and", is_inside, apply_ufunc("greater_equal", place, 0))
        index = apply_ufunc("add", apply_ufunc("multiply", index, length), place)
    totals = _binned(engine, apply_ufunc("where", is_inside, index, size), weights, size + 1)
    return reshape(index_last(totals, slice(size)), shape)


def _density(engine: Engine, counts: Node, edges: Sequence[HostArray], element: Type) -> Node:
    density = cast(counts, element)
    whole = reduced("add", density, tuple(range(len(edges))), element)
    for axis, own in enumerate(edges):
        widths = np.diff(own).astype(element.carrier.dtype).reshape(-1, *[1] * (len(edges) - 1 - axis))
        density = apply_ufunc("divide", density, upload(engine, widths))
    return apply_ufunc("divide", density, whole)


def _float_for(*nodes: Node | None) -> Type:
    """Single precision if all of them are."""
    elements = [node.form.element for node in nodes if node is not None]
    is_single = all(element.carrier.is_float and not element.is_wide for element in elements)
    if elements[-1].is_complex:
        return C64 if is_single else C128
    return F32 if is_single else F64


def _edges(engine: Engine, line: Node, bins: Any, limits: Any, weights: Any) -> HostArray:
    if isinstance(bins, str) and weights is not None:
        raise TypeError("the number of bins cannot be estimated for weighted data")
    bins, limits = _on_host(bins), _on_host(limits)
    return np.histogram_bin_edges(_sample(engine, line, bins, limits), bins, limits)


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    """The edges that `histogram` would use."""
    engine, (node,) = nodes_of(a)
    return wrap(engine, upload(engine, _edges(engine, _real(flat(node)), bins, range, weights)))


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array]:
    """The count or the total weight in each bin, and the edges of the bins."""
    engine = engine_for(a, weights)
    node, given = as_node(engine, a), None if weights is None else as_node(engine, weights)
    if given is not None and given.form.shape != node.form.shape:
        raise ValueError(f"`weights` has shape {given.form.shape}, and the array {node.form.shape}")
    line = _real(flat(node))
    edges = _edges(engine, line, bins, range, weights)
    counts = _counted(engine, [line], [edges], given and flat(given))
    if density:
        counts = _density(engine, counts, [edges], _float_for(line, given))
    elif given is not None:
        counts = cast(counts, given.form.element)
    return wrap(engine, counts), wrap(engine, upload(engine, edges))


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, list[Array]]:
    """`histogram` of points: an array with a row for each, or a list with an array for each coordinate."""
    is_list = isinstance(sample, list | tuple) and len(sample) > 0 and np.ndim(sample[0]) > 0
    engine = engine_for(*(sample if is_list else [sample]), weights)
    lines = [_real(as_node(engine, each)) for each in (sample if is_list else [sample])]
    if not is_list and len(shape := lines[0].form.shape) == 2:
        lines = [index_last(lines[0], k) for k in np.arange(shape[1]).tolist()]
    given = None if weights is None else _real(as_node(engine, weights))
    shapes = {node.form.shape for node in (*lines, given) if node is not None}
    if len(shapes) != 1 or len(shapes.pop()) != 1:
        raise ValueError("the coordinates and the weights must each have one dimension, and the same length")
    bins, limits = _on_host(bins), _on_host([None] * len(lines) if range is None else range)
    bins = bins if np.iterable(bins) else [operator.index(bins)] * len(lines)
    if not len(bins) == len(limits) == len(lines):
        raise ValueError("`bins` and `range` must have an entry for each dimension of the sample")
    common = np.result_type(*[line.form.dtype for line in lines])
    edges = [
        np.histogramdd(_sample(engine, line, own, ends).astype(common)[:, None], [own], [ends])[1][0]
        for line, own, ends in zip(lines, bins, limits, strict=True)
    ]
    counts, element = _counted(engine, lines, edges, given), _float_for(*lines, given)
    counts = _density(engine, counts, edges, element) if density else cast(counts, element)
    return wrap(engine, counts), [wrap(engine, upload(engine, own)) for own in edges]


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array, Array]:
    """`histogram` of points in a plane, with `x` along the first axis, and the edges along each."""
    bins = _on_host(bins)
    shared = np.iterable(bins) and len(list(bins)) > 2
    counts, (along_x, along_y) = histogramdd(
        [x, y], [bins, bins] if shared else bins, range, density, weights
    )
    return counts, along_x, along_y
