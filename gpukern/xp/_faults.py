"""Faults that name the line of the user's program that recorded the work."""

from __future__ import annotations

import linecache
from functools import lru_cache
from typing import Any

from gpukern_transpiler.errors import Span
from gpukern_transpiler.ir import Fault, FaultKind
from gpukern_transpiler.types import Type

from ..core.sites import Site, caller, file_and_line
from ..lazy.elementwise import Function, apply
from ..lazy.nodes import Node


@lru_cache(1024)
def fault_at(site: Site, kind: FaultKind, cause: str, name: str, hint: str | None = None) -> Fault:
    """`site` is from `caller()`, and `name` is the function's."""
    file, line = file_and_line(site)
    text = linecache.getline(file, line).rstrip()
    return Fault(kind, cause, Span(file, line, 0, len(text), text, site[0].co_name), name, hint)


@lru_cache(1024)
def _guard(type: Type, fault: Fault) -> Function:
    def with_numpy(x: Any, holds: Any) -> Any:
        if not holds.all():
            raise ValueError(fault.cause)
        return x

    return Function(fault.kernel, type, with_numpy, lambda x, _: x, holds=lambda _, ok: ok, fault=fault)


def required(node: Node, holds: Node, name: str, cause: str, kind: FaultKind = FaultKind.VALUE) -> Node:
    """The node, but with a fault unless all of `holds` is true. Those bools broadcast to its shape."""
    return apply(_guard(node.form.element, fault_at(caller(), kind, cause, name)), node, holds)
