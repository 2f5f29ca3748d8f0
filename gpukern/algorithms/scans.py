"""Scans of nodes: merge blocks of four, scan those totals, then run through each block."""

from __future__ import annotations

from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from ..core.form import Array, Form, form_of
from ..lazy.elementwise import Function
from ..lazy.nodes import REMEMBERED, Emit, Lowerer, Node, Operation, Parts, Position
from ..lazy.transfers import handles_of, node_of
from ..runtime.engine import Engine
from ..runtime.scopes import tidy
from .cumsum import cumsum
from .stages import Pass, Reader, either, filled_on_host, line_of
from .totals import running_totals
from .walks import SHORTEST_WALKED, Walker, summing, walked


def scan(engine: Engine, node: Node, function: Function, ufunc: np.ufunc, axis: int) -> Node:
    """As `ufunc.accumulate`. `function` is the same for the node's type, and has to be associative."""
    form = node.form
    if not form.size or form.shape[axis] == 1:
        return node
    if _is_walked(engine, form):
        return walked(engine, node, axis, Walker("scan", function, tuple, function.merge, tuple))
    if engine.backend.in_host_memory:
        fill = partial(ufunc.accumulate, axis=axis, dtype=form.dtype)
        return filled_on_host(engine, "scan", form, fill, node)
    return Node(_scan_of(function, form, axis), (node,))


def float_sums(engine: Engine, node: Node, axis: int) -> Node:
    """The running totals of real or complex floats, each made in twice the bits and then rounded."""

    def fill(values: Array, out: Array) -> None:
        out[...] = running_totals(values, axis)

    if not node.form.size:
        return node
    if _is_walked(engine, node.form):
        return walked(engine, node, axis, summing(node.form.element))
    if engine.backend.in_host_memory:
        return filled_on_host(engine, "cumsum", node.form, fill, node)
    return node_of(_float_sums(engine, node, axis))


def _is_walked(engine: Engine, form: Form) -> bool:
    return engine.backend.works_in_place and form.size >= SHORTEST_WALKED and not form.element.is_half


@tidy
def _float_sums(engine: Engine, node: Node, axis: int) -> Any:
    return cumsum(engine, handles_of(engine, node)[0], axis, True)


class _Scan(Operation):
    name, has_numpy = "scan", False

    def __init__(self, function: Function, form: Form, axis: int) -> None:
        self.function, self.form, self.axis = function, form, axis

    def expand(self, emit: Emit, operands: tuple[int, ...]) -> int:
        shape, axis = self.form.shape, self.axis
        # The last block's total is never needed, so every block that is merged is whole.
        if blocks := (shape[axis] - 1) // 4:
            fewer = form_of((*shape[:axis], blocks, *shape[axis + 1 :]), self.form.element)
            totals = emit(Pass(self.name, fewer, self._block_total), *operands)
            operands += (_Scan(self.function, fewer, axis).expand(emit, (totals,)),)
        return emit(Pass(self.name, self.form, self._running_total, is_kept=False), *operands)

    def _block_total(self, to: Lowerer, position: Position, values: Reader) -> list[Parts]:
        line, first = line_of(values, position, self.axis), position[self.axis].apply("quad")
        return [reduce(self.function.merge, [line(first + k) for k in range(4)])]

    def _running_total(
        self, to: Lowerer, position: Position, values: Reader, totals: Reader | None = None
    ) -> list[Parts]:
        line, index = line_of(values, position, self.axis), position[self.axis]
        block = index >> 2
        total = line(block.apply("quad"))
        if totals is not None:
            before = line_of(totals, position, self.axis)(block - 1)
            total = either(block > 0, self.function.merge(before, total), total)
        result = total
        for k in (1, 2, 3):
            total = self.function.merge(total, line(block.apply("quad") + k))
            result = either((index & 3) == k, total, result)
        return [result]


_scan_of = lru_cache(REMEMBERED)(_Scan)
