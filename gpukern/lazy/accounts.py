"""The arrays that an engine has, for `memory()` and the leak check. Asking imports nothing more."""

from __future__ import annotations

import gc
import sys
from contextlib import suppress
from typing import Any
from weakref import ref

from ..core.sites import caller
from ..errors import GpuKernError
from ..runtime.engine import WORKING, Engine


def _graph_module(engine: Engine) -> Any:
    """None unless the engine has had arrays."""
    module = sys.modules.get("gpukern.lazy.graph")
    return module if getattr(module, "Graph", None) in engine.notes else None


def unstored_arrays(engine: Engine) -> set[Any]:
    """Run what is recorded, which may let go of storage, and give the cells that still have none."""
    if (module := _graph_module(engine)) is None:
        return set()
    graph = module.graph_of(engine)
    if graph.cells and engine.state != WORKING:
        with suppress(GpuKernError):  # the array that it concerns raises it when it is read
            engine.perform(engine.backend.batch, graph.run, engine, (), caller())
    return {cell for cell in module.pending(graph.left + graph.cells) if cell.node.form.shape}


def live_arrays(engine: Engine) -> dict[object, str]:
    """What each is, by a key that stays the same when it is assigned to. No list is kept, so it searches."""
    if (module := _graph_module(engine)) is None:
        return {}
    cells = [each for each in gc.get_objects() if type(each) is module.Cell]
    return {ref(cell): f"{cell.node.form} array" for cell in cells if getattr(cell, "engine", None) is engine}
