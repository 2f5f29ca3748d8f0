"""`bincount`. A few bins each look through all the points. For more, the back end scatters the points."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gpukern_transpiler.language import thread
from gpukern_transpiler.types import BOOL, C128, F32, F64, I32, Type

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
from .reshape import copied
from .rules import State, add_floats, float_sum, outputs, rule_for
from .totals import by_parts, from_parts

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
    element = inputs[1].form.element if weights is not None else None
    search = bins <= _FEW_BINS or not engine.backend.can_scatter
    # Blending is in float32, so NumPy adds up 64-bit weights. Without doubles, the search refuses them.
    is_wide = element is not None and element.is_wide
    if host.is_for_host(inputs[0]) or (is_wide and not search and engine.backend.has_doubles):
        form = form_of((bins,), _stored_type(element))
        return host.compute("bincount", partial(_with_numpy, bins), inputs, form, pipeline)
    engine.backend.footprint(form_of((bins,), I32))  # an index past int32 stops here, before it is narrowed
    points = _converted(inputs[0], I32) if inputs[0].form.element.is_wide else inputs[0]
    if element is None:
        counts = (_searched_counts if search else _scattered_counts)(points, bins)
        return counts if pipeline else counts.to_array().astype(np.intp)
    add = _searched_sums if search or is_wide else _scattered_sums
    parts = [add(points, part, bins) for part in _real_parts(inputs[1])]
    if pipeline:
        words, stored = [word for part in parts for word in part], _stored_type(element)
        function = _rounded_parts if element.is_complex else _rounded
        return run(engine, "bincount", function, (bins,), *words, double=stored.is_wide)[0]
    sums = list(map(_read_sums, parts))
    return from_parts(*sums) if element.is_complex else sums[0]


def _stored_type(weight: Type | None) -> Type:
    """That of a result that is kept as a texture, with weights of this type."""
    if weight is None:
        return I32
    return C128 if weight.is_complex else F32 if weight.is_bool or weight.bits == 32 else F64


def _with_numpy(bins: int, indices: Array, weights: Array | None = None) -> Array:
    if weights is not None and weights.dtype.kind == "c":
        return by_parts(partial(_with_numpy, bins, indices), weights)
    totals = np.bincount(indices.astype(np.intp, copy=False), weights, bins)
    return totals if weights is None else totals.astype(np.float64, copy=False)


def _converted(handle: Handle, element: Type) -> Handle:
    return copied(handle, "bincount", handle.form.shape, element)


def _real_parts(weights: Handle) -> Words:
    """The weights as one or two arrays of bools, 32-bit numbers or float64."""
    element = weights.form.element
    if element.is_complex:
        return run(weights.engine, "bincount", _split, weights.form.shape, weights)
    wanted = F64 if element.is_wide else element.carrier
    return (weights if wanted is element else _converted(weights, wanted),)


def _split(weights: Any) -> dict[str, Any]:
    return outputs((weights[thread.x].real, weights[thread.x].imag))


def _read_sums(totals: Words) -> Array:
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
    if indices.form.element.is_complex:
        raise ArgumentError("`indices` holds complex numbers, and a bin has a whole number")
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


def _rounded_parts(real: Any, real_lost: Any, imag: Any, imag_lost: Any) -> dict[str, Any]:
    return outputs((complex(_rounded(real, real_lost)["first"], _rounded(imag, imag_lost)["first"]),))
