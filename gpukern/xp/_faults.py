"""Faults that name the line of the user's program that recorded the work."""

from __future__ import annotations

import linecache
from functools import lru_cache

from gpukern_transpiler.errors import Span
from gpukern_transpiler.ir import Fault, FaultKind

from ..core.sites import Site, file_and_line


@lru_cache(1024)
def fault_at(site: Site, kind: FaultKind, cause: str, name: str, hint: str | None = None) -> Fault:
    """`site` is from `caller()`, and `name` is the function's."""
    file, line = file_and_line(site)
    text = linecache.getline(file, line).rstrip()
    return Fault(kind, cause, Span(file, line, 0, len(text), text, site[0].co_name), name, hint)
