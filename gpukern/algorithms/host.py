"""The algorithms in NumPy, for arrays in ordinary memory and for empty ones, which leave nothing to draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter

import numpy as np

from ..core import profiling
from ..core.form import Array, Form
from ..core.levels import as_colours
from ..core.sites import caller
from ..core.verdicts import Verdict
from ..runtime.handle import Handle, new_handle
from ..storage.storage import Storage
from .overflow import too_large_a_total


def is_for_host(handle: Handle) -> bool:
    return handle.engine.backend.in_host_memory or not handle.form.size


def compute(
    name: str,
    function: Callable[..., Array],
    inputs: Sequence[Handle],
    form: Form,
    pipeline: bool,
    takes_levels: bool = False,
) -> Array | Handle:
    """`function` of the inputs' values. With `pipeline` it is kept as a texture of that form.

    Without `pipeline`, `function` must give a new array, since it may be given the textures' own memory.
    With it, `function` may raise OverflowError, which becomes the texture's fault.
    Either way the pool lends storage for the result, so `memory_limit` holds as it does on a device.
    If it `takes_levels`, it is given a picture as that is stored.
    """
    engine, site = inputs[0].engine, caller()
    backend = engine.backend

    def reserve() -> Handle:
        return new_handle(engine, engine.pool.acquire(backend.footprint(form)), site)

    def view(storage: Storage) -> Array:
        values = backend.view(storage.buffer, storage.footprint)
        return as_colours(values) if storage.footprint.form.picture and not takes_levels else values

    def fill() -> None:
        storages, own = [handle.computed() for handle in inputs], result.storage()
        try:
            with np.errstate(all="ignore"):
                exact = function(*map(view, storages))
                values = np.asarray(exact, form.dtype, order="C")
        except OverflowError:
            fits = False
        else:
            fits = not form.element.is_integer or values.dtype == exact.dtype or np.array_equal(values, exact)
            backend.write(own.buffer, own.footprint, values)
        own.verdict = Verdict([storage.verdict for storage in storages if storage.verdict is not None])
        engine.verdicts.pending.append(own.verdict)
        if not fits:
            own.verdict.fault = too_large_a_total(name, result)
        engine.settle()

    def answer() -> Array:
        storages = [handle.computed() for handle in inputs]
        for storage in storages:
            engine.raise_fault(storage)
        with np.errstate(all="ignore"):
            return np.asarray(function(*map(view, storages)))

    result = engine.perform(reserve)
    start, values = perf_counter(), engine.perform(fill) if pipeline else engine.perform(answer)
    if profiling.active:
        size = 0 if values is None else values.nbytes
        profiling.charge(name, calls=1, run=perf_counter() - start, bytes_read=size)
    return result if values is None else values
