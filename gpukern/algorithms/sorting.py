"""A stable merge sort in which every pass gathers, so that it needs no writes.

Blocks of four are sorted, and then runs are merged in pairs. The first so many elements of a merged run are
the start of one run and the start of the other, and a *split* is where the former ends. Splits are found by
binary search: for every 64th place, and from those for every fourth. Four steps of merging do the rest.
"""

from __future__ import annotations

from functools import lru_cache, partial
from itertools import combinations

from gpukern_transpiler.formulas.expressions import Value, where
from gpukern_transpiler.types import INDEX

from ..core.form import Form, form_of
from ..lazy.moves import filled
from ..lazy.nodes import REMEMBERED, Emit, Lowerer, Node, Operation, Parts, Position, number
from ..runtime.engine import Engine
from .host_sorting import with_numpy
from .searching import bisect, precedes
from .stages import Formula, Pass, Reader, either, filled_on_host, line_of

_FINE, _COARSE = 2, 6  # the places between splits, as powers of two
_SHORTEST_COARSE = 1024  # a run's length; the search in a shorter one is not worth another pass


def sort(engine: Engine, node: Node, axis: int, descending: bool = False, indices: bool = False) -> Node:
    """The elements in order along an axis, or their `indices`."""
    form = node.form
    if not form.size or form.shape[axis] == 1:
        return filled(form.shape, number(0, INDEX)) if indices else node
    operation = _sort_of(form, axis, descending, indices)
    if engine.backend.in_host_memory:
        fill = partial(with_numpy, axis, descending, indices, engine.backend.threads)
        return filled_on_host(engine, operation.name, operation.form, fill, node)
    return Node(operation, (node,))


class _Sort(Operation):
    has_numpy = False

    def __init__(self, keys: Form, axis: int, descending: bool, indices: bool) -> None:
        self.keys, self.axis, self.descending, self.indices = keys, axis, descending, indices
        self.name, self.length = "argsort" if indices else "sort", keys.shape[axis]
        self.form = form_of(keys.shape, INDEX) if indices else keys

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
        places = [(index >> 2).apply("quad") + k for k in range(4)]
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
        place = (index >> 2).apply("quad")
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
