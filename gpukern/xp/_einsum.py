"""`einsum`. Operands are contracted in pairs, each by a product of matrices or by a fused sum of products."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gpukern_transpiler.types import F32

from ..lazy.moves import filled, reshape, view
from ..lazy.nodes import Node, number
from ..lazy.windows import Window, whole
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._array import engine_of, node_of, view_of, window_of
from ._operands import as_arrays, deliver
from ._products import is_fused, product
from ._promotion import promote, stored_type
from ._reducers import reduced
from ._subscripts import Labels, subscripts_and_operands, sum_of

__all__ = ["einsum", "einsum_path"]


class _Term(NamedTuple):
    """An operand, with a different label for each axis. None has length 1."""

    node: Node
    labels: Labels

    def arranged(self, *groups: Labels) -> Node:
        """With its axes in that order, and one of length 1 for each label that it lacks."""
        return view(self.node, _window(whole(self.node.form.shape), self.labels, sum(groups, ())))

    def summed(self, kept: Collection[int]) -> _Term:
        axes = tuple(k for k, label in enumerate(self.labels) if label not in kept)
        labels = tuple(label for label in self.labels if label in kept)
        return _Term(reduced("add", self.node, axes, self.node.form.element), labels) if axes else self


def _window(window: Window, labels: Labels, wanted: Labels) -> Window:
    """An axis for each wanted label. Along one that is repeated, it is the diagonal."""
    shape, strides = dict(zip(labels, window.shape, strict=True)), dict.fromkeys(labels + wanted, 0)
    for label, stride in zip(labels, window.strides, strict=True):
        strides[label] += stride
    return Window(tuple(shape.get(k, 1) for k in wanted), tuple(strides[k] for k in wanted), window.offset)


def _term(node: Node, labels: Labels) -> _Term:
    own = tuple({label: None for label, length in zip(labels, node.form.shape, strict=True) if length != 1})
    return _Term(view(node, _window(whole(node.form.shape), labels, own)), own)


def _contracted(engine: Engine, a: _Term, b: _Term, kept: Labels, lengths: dict[int, int]) -> _Term:
    a, b = a.summed(kept + b.labels), b.summed(kept + a.labels)
    shared = tuple(label for label in a.labels if label in b.labels)
    stack, inner = (tuple(k for k in shared if (k in kept) == is_kept) for is_kept in (True, False))
    rows, columns = (tuple(k for k in term.labels if k not in shared) for term in (a, b))
    count, m, length, n = (prod(lengths[k] for k in labels) for labels in (stack, rows, inner, columns))
    if m == 1 or n == 1 or is_fused(count, m, length, n):
        larger, smaller = sorted((a, b), key=lambda term: -term.node.form.size)
        order = tuple(dict.fromkeys(larger.labels + smaller.labels))
        if m > 1 and n > 1:  # most of the work is then in writing the result, so that is done in its order
            order = (*[k for k in kept if k in order], *inner)
        return _Term(apply_ufunc("multiply", a.arranged(order), b.arranged(order)), order).summed(kept)
    if kept.index(rows[0]) > kept.index(columns[0]):
        a, b, rows, columns, m, n = b, a, columns, rows, n, m
    leading, labels = tuple(lengths[k] for k in stack), stack + rows + columns
    left = reshape(a.arranged(stack, rows, inner), (*leading, m, length))
    right = reshape(b.arranged(stack, inner, columns), (*leading, length, n))
    return _Term(reshape(product(engine, left, right), tuple(lengths[k] for k in labels)), labels)


@lru_cache(256)
def _greedy_path(
    terms: tuple[Labels, ...], result: Labels, lengths: tuple[tuple[int, int], ...]
) -> list[Sequence[int]]:
    """Each step takes the pair that share a label and leave least to store, and then take least work."""
    length_of, sets = dict(lengths), [set(each) for each in terms]
    path: list[Sequence[int]] = []

    def size(labels: set[int]) -> int:
        return prod(length_of[label] for label in labels)

    def left_by(i: int, j: int) -> set[int]:
        return (sets[i] | sets[j]) & set(result).union(*[s for k, s in enumerate(sets) if k not in (i, j)])

    def cost(pair: tuple[int, int]) -> tuple[bool, int, int]:
        a, b = (sets[k] for k in pair)
        return a.isdisjoint(b), size(left_by(*pair)) - size(a) - size(b), size(a | b)

    while len(sets) > 1:
        path.append(pair := min(combinations(range(len(sets)), 2), key=cost))
        sets = [*[each for k, each in enumerate(sets) if k not in pair], left_by(*pair)]
    return path


def _given_path(optimize: Any, count: int) -> list[Sequence[int]] | None:
    """The one from `einsum_path`, if that is what `optimize` is."""
    first, *rest = optimize if isinstance(optimize, list | tuple) and optimize else [optimize]
    if not (isinstance(first, str) and first == "einsum_path"):
        if first not in (None, False, True, "greedy", "optimal"):
            raise ValueError(f'`optimize` is a bool, "greedy", "optimal" or a path, not {optimize!r}')
        return None
    for step in rest:
        if not step or len(set(step)) < len(step) or not set(step) <= set(range(count)):
            raise ValueError(f"einsum: the path's step {step} does not fit the {count} operands left by then")
        count -= len(step) - 1
    if count != 1:
        raise ValueError(f"einsum: the path leaves {count} operands")
    return rest


def einsum(
    *operands: Any,
    out: Any = None,
    dtype: Any = None,
    order: Any = "K",
    casting: Any = "safe",
    optimize: Any = False,
) -> Any:
    """A sum of products in Einstein's notation. It finds a cheap order, unless it is given a path."""
    subscripts, values = subscripts_and_operands(operands)
    if order not in (None, *"CFAKcfak"):  # an array's layout is never seen, so any of them will do
        raise ValueError(f'`order` is "C", "F", "A" or "K", not {order!r}')
    arrays = as_arrays(values)
    labels, result, lengths = sum_of(subscripts, tuple(each.shape for each in arrays))
    engine, shape = engine_of(arrays[0]), tuple(lengths[label] for label in result)
    path = _given_path(optimize, len(arrays))
    if len(arrays) == 1 and out is None and dtype is None and result and set(labels[0]) == set(result):
        return view_of(arrays[0], _window(window_of(arrays[0]), labels[0], result))
    if out is not None and getattr(out, "shape", shape) != shape:
        raise ValueError(f"einsum: `out` has shape {out.shape}, but the result has shape {shape}")
    types = [stored_type(each.dtype) for each in (*arrays, out) if hasattr(each, "dtype")]
    element = promote(types) if dtype is None else stored_type(dtype)
    for each in arrays:
        if not np.can_cast(each.dtype, element.dtype, casting):
            raise TypeError(
                f"einsum cannot cast an operand from {each.dtype} to {element} by the rule {casting!r}"
            )
    if 0 in lengths.values():
        return deliver(engine, filled(shape, number(0, element)), out, casting=casting)
    nodes = [cast(cast(node_of(each), element), F32 if element.is_half else element) for each in arrays]
    terms = list(map(_term, nodes, labels))
    for step in path or _greedy_path(tuple(each.labels for each in terms), result, tuple(lengths.items())):
        (total, *taken), terms = [terms[k] for k in step], [t for k, t in enumerate(terms) if k not in step]
        while taken:
            other = taken.pop()
            kept = tuple(dict.fromkeys(sum([each.labels for each in terms + taken], result)))
            total = _contracted(engine, total, other, kept, lengths)
        terms.append(total)
    return deliver(engine, cast(terms[0].summed(result).arranged(result), element), out, casting=casting)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> Any:
    """NumPy's order of contraction for operands of these shapes, and its account of it. Nothing is read."""
    subscripts, values = subscripts_and_operands(operands)
    blanks = [np.broadcast_to(0.0, np.shape(each)) for each in values]
    return np.einsum_path(subscripts, *blanks, optimize=optimize)
