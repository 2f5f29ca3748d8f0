"""The algorithms in NumPy: for cpu and dev modes, and for empty arrays, which give a pass nothing to draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gpukern_transpiler.types import F32, Type

from ..form import Array, Form
from ..sites import caller
from ..texture import Texture, make_texture
from ..verdicts import Verdict
from .overflow import too_large_a_total


def is_for_host(texture: Texture) -> bool:
    return texture._engine.backend.mode != "gpu" or not texture.size


def total_type(element: Type) -> type[np.generic]:
    """What NumPy adds integers in on 64-bit Linux; for floats, what matches the device's two words."""
    return np.float64 if element is F32 else np.uint64 if element.dtype.kind == "u" else np.int64


def compute(
    name: str, function: Callable[..., Array], inputs: Sequence[Texture], form: Form, pipeline: bool
) -> Array | Texture:
    """`function` of the inputs' values. With `pipeline` it is kept as a texture of that form.

    Either way the pool lends storage for the result, so `memory_limit` holds as it does on a device.
    """
    engine, site = inputs[0]._engine, caller()
    backend = engine.backend

    def reserve() -> Texture:
        return make_texture(engine, engine.pool.acquire(backend.footprint(form)), site)

    def fill() -> None:
        storages = [texture._drawn() for texture in inputs]
        with np.errstate(all="ignore"):
            exact = function(*(backend.read(storage.buffer, storage.footprint) for storage in storages))
            values = np.asarray(exact, form.element.dtype, order="C")
        own = result._storage()
        backend.write(own.buffer, own.footprint, values)
        own.verdict = Verdict([storage.verdict for storage in storages if storage.verdict is not None])
        engine.ledger.pending.append(own.verdict)
        if form.element is not F32 and not np.array_equal(values, exact):
            own.verdict.fault = too_large_a_total(name, result)
        engine.settle()

    result = engine.perform(reserve)
    if pipeline:
        engine.perform(fill)
        return result
    values = [texture.to_array() for texture in inputs]
    with np.errstate(all="ignore"):
        return np.asarray(function(*values))
