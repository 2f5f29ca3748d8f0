"""A stable merge sort in which every pass gathers, so that it needs no writes.

Blocks of four are sorted, and then runs are merged in pairs. The first so many elements of a merged run are
the start of one run and the start of the other, and a *split* is where the former ends. Splits are found by
binary search: for every 64th place, and from those for every fourth. Four steps of merging do the rest.
"""

from __future__ import annotations

from functools import lru_cache, partial
from itertools import combinations
from typing import Literal

import numpy as np

from gpukern_transpiler.formulas.expressions import Value, where
from gpukern_transpiler.types import INDEX, INT_MAX

from ..core.form import Array, Form, form_of
from ..lazy.moves import filled
from ..lazy.nodes import REMEMBERED, Emit, Lowerer, Node, Operation, Parts, Position, number
from ..runtime.engine import Engine
from .searching import bisect, precedes
from .stages import Formula, Pass, Reader, either, filled_on_host, line_of

_FINE, _COARSE = 2, 6  # the places between splits, as powers of two
_SHORTEST_COARSE = 1024  # a run's length; the search in a shorter one is not worth another pass
_SHORTEST_PACKED = 512  # a line's length, for NumPy


def sort(engine: Engine, node: Node, axis: int, descending: bool = False, indices: bool = False) -> Node:
    """The elements in order along an axis, or their `indices`."""
    form = node.form
    if not form.size or form.shape[axis] == 1:
        return filled(form.shape, number(0, INDEX)) if indices else node
    operation = _sort_of(form, axis, descending, indices)
    if engine.backend.in_host_memory:
        return filled_on_host(engine, operation.name, operation.form, operation.with_numpy, node)
    return Node(operation, (node,))


class _Sort(Operation):
    has_numpy = False

    def __init__(self, keys: Form, axis: int, descending: bool, indices: bool) -> None:
        self.keys, self.axis, self.descending, self.indices = keys, axis, descending, indices
        self.name, self.length = "argsort" if indices else "sort", keys.shape[axis]
        self.form = form_of(keys.shape, INDEX) if indices else keys

    def with_numpy(self, values: Array, out: Array) -> None:
        values, out = values.swapaxes(self.axis, -1), out.swapaxes(self.axis, -1)
        if self.indices and self.descending:
            np.subtract(self.length - 1, _stable_order(values[..., ::-1])[..., ::-1], out=out)
        elif self.indices:
            out[...] = _stable_order(values)
        elif self.descending:
            out[...] = np.sort(values[..., ::-1], kind=_kind_for(values))[..., ::-1]
        else:
            out[...] = values
            out.sort(kind=_kind_for(values))

    def expand(self, emit: Emit, operands: tuple[int, ...]) -> int:
        """Each round leaves the keys, and then their indices if those are wanted."""
        forms = [self.keys, self.form][: 1 + self.indices]
        formula: Formula = self._sorted_block
        width = 4
        while width < self.length:
            runs = [emit(Pass(self.name, form, formula, k), *operands) for k, form in enumerate(forms)]
            # The splits are given the indices too, so that the schedule makes those along with the keys.
            coarse = [emit(self._splits(width, _COARSE, False), *runs)] if width >= _SHORTEST_COARSE else []
            operands = (emit(self._splits(width, _FINE, bool(coarse)), *runs, *coarse), *runs)
            formula, width = partial(self._merged, width), 2 * width
        return emit(Pass(self.name, self.form, formula, len(forms) - 1), *operands)

    def _precedes(self, a: Parts, b: Parts) -> Value:
        return precedes(b, a) if self.descending else precedes(a, b)

    def _sorted_block(self, to: Lowerer, position: Position, keys: Reader) -> list[Parts]:
        index, length = position[self.axis], to.size(self.length)
        places = [(index >> 2) * 4 + k for k in range(4)]
        items = list(map(line_of(keys, position, self.axis), places))
        ranks = [to.constant(0)] * 4
        for early, late in combinations(range(4), 2):
            swaps = ((places[late] < length) & self._precedes(items[late], items[early])).to(INDEX)
            ranks[early], ranks[late] = ranks[early] + swaps, ranks[late] + 1 - swaps
        found = (*items[0], places[0])
        for k in (1, 2, 3):
            found = either(ranks[k] == (index & 3), (*items[k], places[k]), found)
        return [found[:-1], found[-1:]]

    def _runs(self, to: Lowerer, width: int, place: Value) -> tuple[Value, Value, Value]:
        """Where the two runs that are merged into a place start, and where the second ends."""
        run, length = to.size(width), to.size(self.length)
        start = place & ~(run - 1 + run)
        middle = start + run.apply("min", length - start)
        return start, middle, middle + run.apply("min", length - middle)

    def _splits(self, width: int, shift: int, refines: bool) -> Pass:
        shape, axis = self.keys.shape, self.axis
        most = 2**_COARSE - 1 if refines else width

        def split(to: Lowerer, position: Position, *operands: Reader) -> list[Parts]:
            key, place = line_of(operands[0], position, axis), position[axis] * 2**shift
            start, middle, end = self._runs(to, width, place)
            low, high = start.apply("max", place - (end - middle)), middle.apply("min", place)
            if refines:
                (coarse,) = line_of(operands[-1], position, axis)(position[axis] >> (_COARSE - shift))
                low, high = low.apply("max", coarse), high.apply("min", coarse + (place & most))

            def is_taken(index: Value) -> Value:
                return ~self._precedes(key(middle + (place - index) - 1), key(index))

            return [(bisect(to, low, high, most, is_taken),)]

        form = form_of((*shape[:axis], -(-self.length // 2**shift), *shape[axis + 1 :]), INDEX)
        return Pass(self.name, form, split, passes=most.bit_length())

    def _merged(
        self, width: int, to: Lowerer, position: Position, splits: Reader, keys: Reader, *indices: Reader
    ) -> list[Parts]:
        key, index = line_of(keys, position, self.axis), position[self.axis]
        place = (index >> 2) * 4
        _, middle, end = self._runs(to, width, place)
        (left,) = line_of(splits, position, self.axis)(index >> 2)
        right = middle + (place - left)
        a, b = key(left), key(right)
        found: Parts = ()
        for k in range(4):
            is_right = (right < end) & ((left >= middle) | self._precedes(b, a))
            taken = either(is_right, (*b, right), (*a, left))
            found = either((index & 3) == k, taken, found or taken)
            following = key(taken[-1] + 1)
            *parts, left = either(is_right, (*a, left), (*following, left + 1))
            a = tuple(parts)
            b, right = either(is_right, following, b), where(is_right, right + 1, right)
        return [found[:-1], *[line_of(read, position, self.axis)(found[-1]) for read in indices]]


_sort_of = lru_cache(REMEMBERED)(_Sort)


def _kind_for(values: Array) -> Literal["stable"] | None:
    """NumPy's unstable sort is many times as fast, and differs only if equal numbers can be told apart."""
    kind = values.dtype.kind
    return "stable" if kind in "bc" or (kind == "f" and (np.signbit(values) & (values == 0)).any()) else None


def _stable_order(values: Array) -> Array:
    """Along the last axis. A 32-bit key and its index make one int64, which the faster sort can take."""
    length = values.shape[-1]
    if values.itemsize != 4 or length < _SHORTEST_PACKED:
        return np.argsort(values, kind="stable")
    keys = values.view(np.int32)
    if values.dtype.kind == "f":
        signs = keys >> 31
        keys = ((keys & INT_MAX) ^ signs) - signs
        keys[np.isnan(values)] = INT_MAX
    elif values.dtype.kind == "u":
        keys = keys ^ np.int32(~INT_MAX)
    packed = keys.astype(np.int64, order="C")
    packed <<= 32
    packed |= np.arange(length, dtype=np.int32)
    packed.sort()
    return packed.astype(np.int32)
