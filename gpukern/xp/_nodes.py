"""Small steps on nodes that the namespace's functions share: promoting, moving axes and indexing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..lazy.moves import reshape, view
from ..lazy.nodes import Node
from ..lazy.windows import whole
from ..runtime.engine import Engine
from . import _windows
from ._apply import apply_ufunc, cast, number_of
from ._operands import as_node, operands_of
from ._promotion import promote


def promoted(*values: Any) -> tuple[Engine, list[Node]]:
    """Nodes of one type. A Python number takes that of the arrays, unless it is too large for them."""
    engine, operands = operands_of(*values)
    if all(type(x) is Node and x.form.element is operands[0].form.element for x in operands):
        return engine, operands
    element = promote([x.form.element if type(x) is Node else type(x) for x in operands])
    if element.is_integer and any(type(x) is int and not element.holds(x) for x in operands):
        operands = [x if type(x) is Node else as_node(engine, x) for x in operands]
        element = promote([x.form.element for x in operands])
    return engine, [cast(x, element) if type(x) is Node else number_of(x, element) for x in operands]


def axis_of(node: Node, axis: Any) -> int:
    return _windows.axis_from(axis, len(node.form.shape))


def conjugate(node: Node) -> Node:
    return apply_ufunc("conj", node) if node.form.element.is_complex else node


def flat(node: Node) -> Node:
    return reshape(node, (node.form.size,))


def permuted(node: Node, axes: Sequence[int]) -> Node:
    return view(node, _windows.permuted(whole(node.form.shape), axes))


def moved_last(node: Node, *axes: int) -> Node:
    return permuted(node, [*[k for k in range(len(node.form.shape)) if k not in axes], *axes])


def index_last(node: Node, index: int | slice) -> Node:
    """`node[..., index]`"""
    return view(node, _windows.indexed(whole(node.form.shape), [..., index]))
