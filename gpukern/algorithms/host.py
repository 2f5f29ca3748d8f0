"""The algorithms in NumPy, for arrays in ordinary memory and for empty ones, which leave nothing to draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gpukern_transpiler.types import Type

from ..core.form import Array, Form
from ..core.sites import caller
from ..core.verdicts import Verdict
from ..runtime.handle import Handle, new_handle
from .overflow import too_large_a_total


def is_for_host(handle: Handle) -> bool:
    return handle.engine.backend.in_host_memory or not handle.form.size


def total_type(element: Type) -> type[np.generic]:
    """What NumPy adds integers in on 64-bit Linux; for floats, what matches the device's two words."""
    return np.float64 if element.is_float else np.uint64 if element.is_unsigned else np.int64


def compute(
    name: str, function: Callable[..., Array], inputs: Sequence[Handle], form: Form, pipeline: bool
) -> Array | Handle:
    """`function` of the inputs' values. With `pipeline` it is kept as a texture of that form.

    Without `pipeline`, `function` must give a new array, since it may be given the textures' own memory.
    Either way the pool lends storage for the result, so `memory_limit` holds as it does on a device.
    """
    engine, site = inputs[0].engine, caller()
    backend = engine.backend

    def reserve() -> Handle:
        return new_handle(engine, engine.pool.acquire(backend.footprint(form)), site)

    def fill() -> None:
        storages = [handle.computed() for handle in inputs]
        with np.errstate(all="ignore"):
            exact = function(*(backend.view(storage.buffer, storage.footprint) for storage in storages))
            values = np.asarray(exact, form.element.dtype, order="C")
        own = result.storage()
        backend.write(own.buffer, own.footprint, values)
        own.verdict = Verdict([storage.verdict for storage in storages if storage.verdict is not None])
        engine.verdicts.pending.append(own.verdict)
        if not form.element.is_float and not np.array_equal(values, exact):
            own.verdict.fault = too_large_a_total(name, result)
        engine.settle()

    def answer() -> Array:
        storages = [handle.computed() for handle in inputs]
        for storage in storages:
            engine.raise_fault(storage)
        with np.errstate(all="ignore"):
            return np.asarray(function(*(backend.view(one.buffer, one.footprint) for one in storages)))

    result = engine.perform(reserve)
    if pipeline:
        engine.perform(fill)
        return result
    return engine.perform(answer)
