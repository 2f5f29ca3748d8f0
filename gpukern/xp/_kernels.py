"""An array as an operand of a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpukern_transpiler.classes.schema import Schema

from ..calls.held import Held
from ..calls.targets import share_memory
from ..core.form import form_of
from ..core.sites import Site
from ..lazy.graph import Cell
from ..lazy.launching import HeldNode
from ..lazy.nodes import Node
from ..lazy.windows import strided
from ..runtime.engine import Engine
from ._apply import cast
from ._array import Array, assign, cell_of, is_writable, node_of, window_of, wrap
from ._cells import ComplexPart
from ._operands import asarray
from ._promotion import stored_type


class HeldArray(HeldNode):
    __slots__ = ("array",)

    def __init__(self, array: Array, is_written: bool) -> None:
        node = node_of(array)
        self.array, self.engine, self.form = array, cell_of(array).engine, node.form
        if not is_written:
            self.node = node

    def refusal(self) -> str | None:
        if is_writable(self.array):
            return None
        return "is a read-only array, as broadcasts and diagonals are\npass its `.copy()`"

    def overlaps(self, other: Held) -> bool:
        assert isinstance(other, HeldArray)
        cells: list[Any] = [cell_of(self.array), cell_of(other.array)]
        first, second = (cell.base if type(cell) is ComplexPart else cell for cell in cells)
        if first is not second or len({cell.name for cell in cells if type(cell) is ComplexPart}) > 1:
            return False
        windows = window_of(self.array), window_of(other.array)
        if any(0 in window.shape for window in windows):
            return False
        addresses = np.empty(first.node.form.size, np.uint8)  # never touched, so it takes no memory
        return share_memory(*[strided(addresses, *window) for window in windows])

    def stacked(self, items: Sequence[Any]) -> Held:
        return HeldArray(asarray(items), False)

    def present(self) -> Node:
        return node_of(self.array)

    def cell(self) -> Cell | None:
        cell = cell_of(self.array)
        return cell if type(cell) is Cell and cell.node is self.node else None

    def assign(self, node: Node) -> None:
        assign(self.array, node)

    def end(self, reason: str) -> None:
        cell_of(self.array).end(reason)

    def to_arrays(
        self, engine: Engine, plan: Any, scalars: Any, operands: Any, site: Site, dtype: Any
    ) -> list[Any]:
        element = None if dtype is None else stored_type(dtype)
        nodes = self.to_nodes(engine, plan, scalars, operands, site)
        return [wrap(engine, node if element is None else cast(node, element)) for node in nodes]

    def array_of(self, handle: Any) -> Any:
        return wrap(self.engine, self.node_of(handle))


def with_schema(array: Array, schema: Schema) -> Array:
    """A copy whose rows a kernel reads as the named tuples or enums that another kernel returned."""
    held = HeldArray(array, False)
    handle = held.handle()
    handle.form = form_of(held.form.shape, held.form.element, schema=schema)
    return wrap(held.engine, held.node_of(handle))
