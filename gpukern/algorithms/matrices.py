"""Stacks of small matrices. An element of a pass factors its own matrix, with the loops written out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial, reduce
from operator import add, and_, mul
from typing import TypeAlias

import numpy as np

from gpukern_transpiler.formulas.expressions import Value, negated_if, sqrt, where
from gpukern_transpiler.types import BOOL

from ..core.form import Form, form_of
from ..lazy.nodes import REMEMBERED, Emit, Lowerer, Node, Operation, Parts, Position, broadcast_position
from .roots import conjugate, minus, times
from .stages import Formula, Pass, Reader, chosen, either

Rows: TypeAlias = list[list[Parts]]

_ALWAYS_SMALL = 4  # rows
_MARGIN = 4  # roundings for each row, within which a determinant might as well be zero


def is_small(form: Form) -> bool:
    """Whether these functions take its matrices."""
    return 0 < form.shape[-1] <= _ALWAYS_SMALL or _column_fits(form, form.shape[-1])


def _column_fits(form: Form, rows: int) -> bool:
    """A draw has eight targets of 32 bits."""
    return 0 < rows * form.element.bits <= 8 * 32


class _ByColumns(Operation):
    """Its formula gives a whole column of a matrix, for a position that has no row."""

    has_numpy = False

    def __init__(self, name: str, form: Form, column: Formula) -> None:
        self.name, self.form, self.column = name, form, column

    def expand(self, emit: Emit, operands: tuple[int, ...]) -> int:
        *stack, rows, columns = self.form.shape
        if not _column_fits(self.form, rows):
            return emit(Pass(self.name, self.form, self._element), *operands)
        form = form_of((*stack, columns) if columns > 1 else tuple(stack), self.form.element)
        slots = [emit(Pass(self.name, form, self._column, row), *operands) for row in range(rows)]
        return emit(Pass(self.name, self.form, self._interleaved, is_kept=False), *slots)

    def _element(self, to: Lowerer, position: Position, *operands: Reader) -> list[Parts]:
        return [chosen(position[-2], self.column(to, (*position[:-2], position[-1]), *operands))]

    def _column(self, to: Lowerer, position: Position, *operands: Reader) -> Sequence[Parts]:
        """A single column has no axis, so that a texel holds four matrices' and not one's."""
        return self.column(
            to, position if self.form.shape[-1] > 1 else (*position, to.constant(0)), *operands
        )

    def _interleaved(self, to: Lowerer, position: Position, *rows: Reader) -> list[Parts]:
        place = (*position[:-2], position[-1]) if self.form.shape[-1] > 1 else position[:-2]
        return [chosen(position[-2], [read(place) for read in rows])]


def pivots(a: Node) -> list[Node]:
    """The diagonal of U, with signs such that its product is the determinant."""
    return [Node(operation, (a,)) for operation in _pivoting(a.form)]


def determinant(a: Node) -> Node:
    return Node(_multiplying(a.form), (a,))


def solved(a: Node, b: Node | None) -> Node:
    """`b` has the type of `a` and at least two axes, and its stack broadcasts. None is the identity."""
    return Node(_solving(a.form, None), (a,)) if b is None else Node(_solving(a.form, b.form), (a, b))


def cholesky_factor(a: Node) -> Node:
    """The lower one. It reads only the lower triangle."""
    return Node(_factoring(a.form), (a,))


def clearly_regular(a: Node, definite: bool) -> Node:
    """For each matrix, whether rounding leaves no doubt that it has an inverse, or is positive `definite`."""
    return Node(_testing(a.form, definite), (a,))


def _rows(to: Lowerer, read: Reader, stack: Sequence[Value], size: int) -> Rows:
    return [[read((*stack, to.constant(i), to.constant(j))) for j in range(size)] for i in range(size)]


def _magnitude(x: Parts) -> Value:
    magnitude: Value = reduce(add, map(abs, x))
    return magnitude


def _over(a: Parts, b: Parts) -> Parts:
    """Equal numbers give exactly 1 even where division is approximate, so that equal rows cancel."""
    if len(b) == 1:
        return tuple(where(part == b[0], 1, part / b[0]) for part in a)
    scale = (_magnitude(b),)
    a, b = _over(a, scale), _over(b, scale)
    return _over(times(a, conjugate(b)), times(b, conjugate(b))[:1])


def _eliminate(rows: Rows) -> Value:
    """Make the rows upper triangular, with partial pivoting. It gives the parity of the swaps."""
    is_odd = rows[0][0][0].constant(BOOL, False)
    for k, top in enumerate(rows):
        for row in rows[k + 1 :]:
            swaps = _magnitude(row[k]) > _magnitude(top[k])
            is_odd ^= swaps
            for j in range(k, len(row)):
                top[j], row[j] = either(swaps, row[j], top[j]), either(swaps, top[j], row[j])
        for row in rows[k + 1 :]:
            factor = either(_magnitude(top[k]) == 0, row[k], _over(row[k], top[k]))
            for j in range(k + 1, len(row)):
                row[j] = minus(row[j], times(factor, top[j]))
    return is_odd


def _factor(rows: Rows) -> list[Value]:
    """Make the rows their Cholesky factor. It gives the squares of its diagonal."""
    squares, zero = [], (rows[0][0][0].like(0),) * len(rows[0][0])
    for i, row in enumerate(rows):
        for j in range(i + 1):
            rest = reduce(minus, [times(row[k], conjugate(rows[j][k])) for k in range(j)], row[j])
            row[j] = _over(rest, rows[j][j][:1]) if j < i else (sqrt(rest[0]), *zero[1:])
        squares.append(rest[0])
        row[i + 1 :] = [zero] * (len(row) - i - 1)
    return squares


def _diagonal(size: int, to: Lowerer, position: Position, a: Reader) -> list[Parts]:
    is_odd = _eliminate(rows := _rows(to, a, position, size))
    first, *others = [row[k] for k, row in enumerate(rows)]
    return [tuple(negated_if(is_odd, part) for part in first), *others]


@lru_cache(REMEMBERED)
def _multiplying(form: Form) -> Pass:
    def product(to: Lowerer, position: Position, a: Reader) -> list[Parts]:
        """Each factor is the one left that best brings it back to 1, so it overflows only if it must."""
        total, *rest = _diagonal(form.shape[-1], to, position, a)
        while rest:
            factor, is_large = rest.pop(), _magnitude(total) > 1
            for k, other in enumerate(rest):
                swaps = (_magnitude(other) > _magnitude(factor)) ^ is_large
                factor, rest[k] = either(swaps, other, factor), either(swaps, factor, other)
            total = times(total, factor)
        return [tuple(where(part == 0, 0, part) for part in total)]

    return Pass("det", form_of(form.shape[:-2], form.element), product)


@lru_cache(REMEMBERED)
def _pivoting(form: Form) -> list[Pass]:
    result, diagonal = form_of(form.shape[:-2], form.element), partial(_diagonal, form.shape[-1])
    return [Pass("slogdet", result, diagonal, k, is_kept=False) for k in range(form.shape[-1])]


@lru_cache(REMEMBERED)
def _solving(form: Form, right: Form | None) -> Operation:
    size, shape = form.shape[-1], (right or form).shape
    stack = np.broadcast_shapes(form.shape[:-2], shape[:-2])

    def solution(to: Lowerer, position: Position, a: Reader, b: Reader | None = None) -> list[Parts]:
        of_a, of_b = (broadcast_position(position[:-1], own[:-2], stack) for own in (form.shape, shape))
        rows, column, real = _rows(to, a, of_a, size), position[-1], form.element.carrier
        for i, row in enumerate(rows):
            unit = (where(column == i, 1, 0, real), column.constant(real, 0))[: form.element.parts]
            row.append(unit if b is None else b((*of_b, to.constant(i), column)))
        _eliminate(rows)
        for i, row in reversed(list(enumerate(rows))):
            known = [times(row[j], rows[j][-1]) for j in range(i + 1, size)]
            row[-1] = _over(reduce(minus, known, row[-1]), row[i])
        return [row[-1] for row in rows]

    result = form_of((*stack, *shape[-2:]), form.element)
    return _ByColumns("inv" if right is None else "solve", result, solution)


@lru_cache(REMEMBERED)
def _factoring(form: Form) -> Operation:
    def factor(to: Lowerer, position: Position, a: Reader) -> list[Parts]:
        _factor(rows := _rows(to, a, position[:-1], form.shape[-1]))
        return [chosen(position[-1], row) for row in rows]

    return _ByColumns("cholesky", form, factor)


@lru_cache(REMEMBERED)
def _testing(form: Form, definite: bool) -> Pass:
    size = form.shape[-1]
    margin = _MARGIN * size * float(np.finfo(form.dtype).eps)
    extreme = float(np.finfo(form.dtype).max) ** 0.4  # within this and its inverse, squares are safe

    def is_clear(to: Lowerer, position: Position, a: Reader) -> list[Parts]:
        """The determinant, with columns of length 1, has to exceed what rounding could make of zero."""
        rows = _rows(to, a, position, size)
        if definite:
            scales = [abs(row[k][0]) for k, row in enumerate(rows)]
            found = _factor(rows)
        else:
            scales = [sqrt(reduce(add, [x * x for row in rows for x in row[k]])) for k in range(size)]
            _eliminate(rows)
            found = [_magnitude(row[k]) for k, row in enumerate(rows)]
        volume = reduce(mul, [x / scale for x, scale in zip(found, scales, strict=True)])
        return [(reduce(and_, [(x > 1 / extreme) & (x < extreme) for x in found], volume > margin),)]

    return Pass("pivots", form_of(form.shape[:-2], BOOL), is_clear)
