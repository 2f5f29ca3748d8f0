"""Products of matrices, in tiles. A texel of a tile is four columns of up to eight rows, to share loads."""

from __future__ import annotations

from functools import lru_cache, reduce
from math import prod

import numpy as np

from gpukern_transpiler.formulas.expressions import Value
from gpukern_transpiler.types import Type

from ..core.form import Form, form_of
from ..lazy.nodes import REMEMBERED, Emit, Lowerer, Node, Operation, Parts, Position, broadcast_position
from ..lazy.reductions import loop
from .stages import Pass, Reader, either

_LONGEST_STRETCH, _SHORTEST_STRETCH = 4096, 128  # of the inner axis, for one element to go through
_ENOUGH_ELEMENTS = 2**16  # to keep a device busy


def partial_products(a: Node, b: Node) -> Node:
    """`a @ b` is the sum of these over their first axis, which has one for each stretch of the inner axis.

    The operands have one type and at least two axes, and are not empty. Narrow types give their carrier.
    """
    return Node(_product_of(a.form, b.form), (a, b))


def _times(a: Parts, b: Parts) -> Parts:
    if len(a) == 2:
        return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]
    return (a[0] & b[0] if a[0].type.is_bool else a[0] * b[0],)


def _plus(a: Parts, b: Parts) -> Parts:
    return tuple(x | y if x.type.is_bool else x + y for x, y in zip(a, b, strict=True))


class _Product(Operation):
    name, has_numpy = "matmul", False

    def __init__(self, a: Form, b: Form) -> None:
        self.a, self.b, self.inner = a.shape, b.shape, a.shape[-1]
        element: Type = a.element if a.element.is_complex else a.element.carrier
        self.batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        shape = (*self.batch, a.shape[-2], b.shape[-1])
        most = 8 * 32 // max(element.bits, 32)  # a draw has eight targets of 32 bits
        self.rows = most if a.shape[-2] > 12 else min(most, 4)
        stretch = min(max(self.inner * prod(shape) // _ENOUGH_ELEMENTS, _SHORTEST_STRETCH), _LONGEST_STRETCH)
        self.quads = -(-stretch // 4)
        self.form = form_of((-(-self.inner // (4 * self.quads)), *shape), element)

    def expand(self, emit: Emit, operands: tuple[int, ...]) -> int:
        *leading, rows, columns = self.form.shape
        form = form_of((*leading, -(-rows // self.rows), columns), self.form.element)
        tiles = [Pass(self.name, form, self._tile, row, self.quads + 4) for row in range(self.rows)]
        slots = [emit(tile, *operands) for tile in tiles]
        return emit(Pass(self.name, self.form, self._interleaved, is_kept=False), *slots)

    def _tile(self, to: Lowerer, position: Position, a: Reader, b: Reader) -> list[Parts]:
        stretch, *batch, tile, column = position
        of_a, of_b = (broadcast_position(tuple(batch), own[:-2], self.batch) for own in (self.a, self.b))
        element, rows = self.form.element, [tile * self.rows + k for k in range(self.rows)]

        def split(state: Parts) -> list[Parts]:
            return [state[k : k + element.parts] for k in range(0, len(state), element.parts)]

        def added(places: list[Value], state: Parts) -> list[Value]:
            after: list[Value] = []
            for row, total in zip(rows, split(state), strict=True):
                terms = [_times(a((*of_a, row, k)), b((*of_b, k, column))) for k in places]
                after += _plus(total, reduce(_plus, terms))
            return after

        inner, quads = to.size(self.inner), to.size(self.quads)
        first = stretch * quads
        length = (inner - first * 4).apply("min", quads * 4)
        state = (column.constant(element.carrier, 0),) * (self.rows * element.parts)
        whole = length >> 2
        state = loop(
            to, whole, state, lambda k, s: added([(first + k).apply("quad") + c for c in range(4)], s)
        )
        return split(loop(to, length & 3, state, lambda k, s: added([(first + whole) * 4 + k], s)))

    def _interleaved(self, to: Lowerer, position: Position, *tiles: Reader) -> list[Parts]:
        *leading, row, column = position
        place = (*leading, row.apply("floordiv", self.rows), column)
        found = tiles[0](place)
        for k in range(1, self.rows):
            found = either(row.apply("mod", self.rows) == k, tiles[k](place), found)
        return [found]


_product_of = lru_cache(REMEMBERED)(_Product)
