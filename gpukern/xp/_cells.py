"""What an array may have in place of a plain cell or window."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..lazy.graph import Cell
from ..lazy.nodes import Node
from ._apply import apply_ufunc


class Selection(NamedTuple):
    """The window of `a[mask]` until something needs its length. Meanwhile its cell has all of `a`."""

    mask: Node


class ComplexPart:
    """The cell of a complex array's real or imaginary parts, which reads and writes that array's own."""

    __slots__ = ("base", "engine", "name")

    def __init__(self, base: Cell, name: str) -> None:
        self.base, self.engine, self.name = base, base.engine, name

    @property
    def node(self) -> Node:
        return apply_ufunc(self.name, self.base.node)

    def assign(self, node: Node) -> None:
        parts = [
            node if name == self.name else apply_ufunc(name, self.base.node) for name in ("real", "imag")
        ]
        self.base.assign(apply_ufunc("complex", *parts))

    @property
    def reference(self) -> Any:
        return self.base.reference

    def end(self, reason: str) -> None:
        self.base.end(reason)
