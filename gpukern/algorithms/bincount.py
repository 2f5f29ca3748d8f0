"""`bincount`. Each point adds itself to its bin, in a kernel that writes."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gpukern_transpiler.language import thread
from gpukern_transpiler.types import C128, F32, F64, I32, INT_MAX, Type

from ..core.form import Array, form_of
from ..core.settings import whole_number
from ..errors import ArgumentError, KernelValueError
from ..runtime.engine import Engine
from ..runtime.handle import Handle
from ..runtime.scopes import tidy
from . import host
from .arguments import on_device
from .few_bins import FEW_BINS, searched_counts, searched_sums
from .passes import Words, accumulate, run
from .reduce import reduce
from .reshape import copied
from .rules import float_sum, outputs
from .totals import by_parts, from_parts

_FEWEST_COMPILED = 2**16  # indices; for fewer, machine code would not repay compiling it


@tidy
def bincount(engine: Engine, indices: Any, weights: Any, minlength: int, pipeline: bool) -> Array | Handle:
    """What `gpukern.bincount` gives."""
    least = whole_number(minlength, "minlength")
    bins = _bins_on_host(indices) if weights is None else 0
    if bins and engine.backend.works_in_place:
        return _counts(engine, indices, max(bins, least), pipeline)
    inputs = [on_device(engine, indices, "indices")]
    if weights is not None:
        inputs.append(on_device(engine, weights, "weights"))
    bins = max(bins or _bins_needed(*inputs), least)
    element = inputs[1].form.element if weights is not None else None
    # The order in which threads add floats would show in the last bits, so NumPy adds up a host's weights.
    is_faster = engine.backend.works_in_place and element is None and inputs[0].form.size >= _FEWEST_COMPILED
    if host.is_for_host(inputs[0]) and not is_faster:
        form = form_of((bins,), _stored_type(element))
        return host.compute("bincount", partial(_with_numpy, bins), inputs, form, pipeline)
    engine.backend.footprint(form_of((bins,), I32))  # an index past int32 stops here, before it is narrowed
    points = _converted(inputs[0], I32) if inputs[0].form.element.is_wide else inputs[0]
    if element is None:
        return _counts(engine, points, bins, pipeline)
    stored = _stored_type(element)
    add = (
        searched_sums
        if _searches(engine, bins)
        else partial(_sums, as_doubles=stored.is_wide or not pipeline)
    )
    parts = [add(points, part, bins) for part in _real_parts(inputs[1])]
    if not pipeline:
        sums = list(map(_read_sums, parts))
        return from_parts(*sums) if element.is_complex else sums[0]
    if len(parts) == len(parts[0]) == 1:
        return parts[0][0]
    return run(
        engine, "bincount", _joined, (bins,), *parts, *[None] * (2 - len(parts)), double=stored.is_wide
    )[0]


def _searches(engine: Engine, bins: int) -> bool:
    return bins <= FEW_BINS and engine.backend.lists_writes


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
    rounded, *lost = (handle.to_array().astype(np.float64) for handle in totals)
    return rounded + np.where(np.isfinite(lost[0]), lost[0], 0) if lost else rounded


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


def _bins_on_host(indices: Any) -> int:
    """Those of a large, plain array of good indices, found in one pass where it lies. Else 0."""
    if type(indices) is not np.ndarray or indices.ndim != 1 or indices.size < _FEWEST_COMPILED:
        return 0
    if indices.dtype.kind not in "iu" or not indices.dtype.isnative or not indices.flags.c_contiguous:
        return 0
    highest = int(indices.view(f"u{indices.itemsize}").max())  # a negative one is higher than any other
    return highest + 1 if highest <= min(np.iinfo(indices.dtype).max, INT_MAX) else 0


def _counts(engine: Engine, indices: Array | Handle, bins: int, pipeline: bool) -> Array | Handle:
    points, form = indices.form if isinstance(indices, Handle) else indices, form_of((bins,), I32)
    engine.backend.footprint(form)
    if isinstance(indices, Handle) and _searches(engine, bins):
        counts = searched_counts(indices, bins)
    else:
        is_wide = points.dtype.itemsize == 8
        counts = accumulate(engine, "bincount", _count, points.size, form, indices, double=is_wide)
    return counts if pipeline else counts.to_array().astype(np.intp)


def _count(counts: Any, indices: Any) -> None:
    counts[int(indices[thread.x])] += 1


def _sums(indices: Handle, weights: Handle, bins: int, as_doubles: bool) -> Words:
    """For the digits of a double, sums in float32 come with what their rounding lost."""
    element, size = weights.form.element, indices.form.size
    add = partial(accumulate, indices.engine, "bincount", _add if element.is_float else _add_integers)
    form = form_of((bins,), F64 if element.is_wide else F32)
    rounded = add(size, form, indices, weights, None)
    if element.is_wide or not as_doubles:
        return (rounded,)
    return rounded, add(max(size, bins), form, indices, weights, rounded)


def _add(sums: Any, indices: Any, weights: Any, less: Any) -> None:
    """Past the end of an array, a read gives zero and a write is dropped."""
    sums[int(indices[thread.x])] += weights[thread.x]
    if less is not None:
        sums[thread.x] -= less[thread.x]


def _add_integers(sums: Any, indices: Any, weights: Any, less: Any) -> None:
    """Each in two floats, so that none of its digits is lost."""
    low = weights[thread.x] * 1 & 255
    sums[int(indices[thread.x])] += float(weights[thread.x] - low)
    sums[int(indices[thread.x])] += float(low)
    if less is not None:
        sums[thread.x] -= less[thread.x]


def _total(words: Any) -> Any:
    rounded = words[0][thread.x]
    return rounded if len(words) == 1 else float_sum((rounded, words[1][thread.x]), 0)[0]


def _joined(real: Any, imag: Any) -> dict[str, Any]:
    return outputs((_total(real) if imag is None else complex(_total(real), _total(imag)),))
