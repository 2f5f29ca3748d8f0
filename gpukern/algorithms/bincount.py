"""`bincount`. A few bins each look through all the points. For more, the back end scatters the points."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler.language import thread
from gpukern_transpiler.types import BOOL, F32, I32

from ..core.form import Array, Form, form_of
from ..core.settings import whole_number
from ..core.sites import caller
from ..errors import ArgumentError, KernelValueError
from ..runtime.engine import Engine
from ..runtime.handle import Handle, new_handle
from ..runtime.scopes import tidy
from . import host
from .arguments import on_device
from .passes import Words, run
from .reduce import Reduction, reduce
from .rules import State, add_floats, float_sum, outputs, rule_for

_FEW_BINS = 32
_RUN = 256  # the points that one element looks through; the kernels repeat it
_CHUNK = 2**22  # points; few enough for the sums of one scatter to be exact where they have to be


@tidy
def bincount(engine: Engine, indices: Any, weights: Any, minlength: int, pipeline: bool) -> Array | Handle:
    """What `gpukern.bincount` gives."""
    least = whole_number(minlength, "minlength")
    inputs = [on_device(engine, indices, "indices")]
    if weights is not None:
        inputs.append(on_device(engine, weights, "weights"))
    bins = max(_bins_needed(*inputs), least)
    form = form_of((bins,), I32 if weights is None else F32)

    def with_numpy(indices: Array, weights: Array | None = None) -> Array:
        totals = np.bincount(indices.astype(np.intp), weights, bins)
        return totals if weights is None else totals.astype(np.float64, copy=False)

    if host.is_for_host(inputs[0]):
        return host.compute("bincount", with_numpy, inputs, form, pipeline)
    search = bins <= _FEW_BINS or not engine.backend.can_scatter
    if weights is None:
        counts = (_searched_counts if search else _scattered_counts)(inputs[0], bins)
        return counts if pipeline else counts.to_array().astype(np.intp)
    totals = (_searched_sums if search else _scattered_sums)(inputs[0], inputs[1], bins)
    if pipeline:
        return run(engine, "bincount", _rounded, (bins,), *totals)[0]
    rounded, lost = (handle.to_array().astype(np.float64) for handle in totals)
    return rounded + np.where(np.isfinite(lost), lost, 0)


def _bins_needed(indices: Handle, weights: Handle | None = None) -> int:
    if len(indices.form.shape) != 1:
        raise KernelValueError(
            f"`indices` must have one axis, but its shape is {indices.form.shape}.\nHint: pass its ravel()."
        )
    if weights is not None and weights.form.shape != indices.form.shape:
        raise KernelValueError(
            f"`weights` has shape {weights.form.shape}, but `indices` has {indices.form.shape}"
        )
    if not indices.form.size:
        return 0
    if indices.form.element.is_float:
        raise ArgumentError("`indices` holds floats.\nHint: round them to whole numbers first, with int().")
    if indices.form.element.is_signed and (lowest := reduce("min", indices, None, False, False)) < 0:
        raise KernelValueError(f"`indices` holds {lowest}, and there is no bin for a negative number")
    return int(reduce("max", indices, None, False, False)) + 1


def _searched_counts(indices: Handle, bins: int) -> Handle:
    shape = bins, -(-indices.form.size // _RUN)
    counts = run(indices.engine, "bincount", _count_matches, shape, indices)
    return Reduction("bincount", rule_for("sum", BOOL), counts, (1,)).finish((bins,))[0]


def _searched_sums(indices: Handle, weights: Handle, bins: int) -> Words:
    shape, rule = (bins, -(-indices.form.size // _RUN)), rule_for("sum", F32)
    lift = rule.lift if weights.form.element.is_float else _whole_weight
    totals = run(indices.engine, "bincount", _add_matches, shape, indices, weights, lift)
    return Reduction("bincount", rule.on_states().to_states(), totals, (1,)).finish((bins,))


def _count_matches(indices: Any) -> dict[str, Any]:
    count = 0
    for k in range(256):
        j = thread.x + k * thread.shape[1]
        count += _is_in_bin(indices, j)
    return outputs((count,))


def _add_matches(indices: Any, weights: Any, lift: Any) -> dict[str, Any]:
    total: State = 0.0, 0.0
    for k in range(256):
        j = thread.x + k * thread.shape[1]
        if _is_in_bin(indices, j):
            total = add_floats(total, lift((weights[j],), j))
    return outputs(total)


def _is_in_bin(indices: Any, j: Any) -> Any:
    return np.uint32(j) < np.uint32(len(indices)) and np.int32(indices[j]) == thread.y


def _whole_weight(element: State, index: Any) -> State:
    """An integer as a float total, with none of its digits lost."""
    low = element[0] * 1 & 255
    return add_floats((float(element[0] - low), 0.0), (float(low), 0.0))


def _chunks(indices: Handle) -> list[range]:
    return [
        range(start, min(start + _CHUNK, indices.form.size)) for start in range(0, indices.form.size, _CHUNK)
    ]


def _scattered_counts(indices: Handle, bins: int) -> Handle:
    first, *others = _chunks(indices)
    counts = _scattered(first, [indices], form_of((bins,), I32))
    for chunk in others:
        more = _scattered(chunk, [indices], counts.form)
        (counts,) = run(indices.engine, "bincount", _add_counts, (bins,), counts, more)
    return counts


def _scattered_sums(indices: Handle, weights: Handle, bins: int) -> Words:
    totals: Words = ()
    for chunk in _chunks(indices):
        magnitudes = _scattered(chunk, [indices, weights], form_of((bins,), F32))
        parts = _scattered(chunk, [indices, weights, magnitudes], form_of((4 * bins,), F32))
        del magnitudes  # so that the next pass can have its storage
        totals = run(indices.engine, "bincount", _add_sums, (bins,), parts, *(totals or [None, None]))
        del parts
    return totals


def _scattered(points: range, inputs: list[Handle], form: Form) -> Handle:
    engine, site = inputs[0].engine, caller()

    def draw() -> Handle:
        storages = [handle.computed() for handle in inputs]
        result = engine.pool.acquire(engine.backend.footprint(form))
        engine.backend.scatter(engine.pool, points, storages, result)
        # The indices have been read, so only the weights can still turn out to have faulted.
        result.verdict = storages[1].verdict if len(storages) > 1 else None
        return new_handle(engine, result, site)

    return engine.perform(draw)


def _add_counts(a: Any, b: Any) -> dict[str, Any]:
    return outputs((a[thread.x] + b[thread.x],))


def _add_sums(parts: Any, rounded: Any, lost: Any) -> dict[str, Any]:
    coarse, fine, rest, of_integers = [parts[4 * thread.x + k] for k in range(4)]
    total = add_floats((coarse, rest), (fine, of_integers))
    return outputs(total if rounded is None else add_floats((rounded[thread.x], lost[thread.x]), total))


def _rounded(rounded: Any, lost: Any) -> dict[str, Any]:
    return outputs(float_sum((rounded[thread.x], lost[thread.x]), 0))
