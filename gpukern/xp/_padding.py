"""`pad`, which adds a border to an array."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..lazy.moves import shift
from ._array import Array, engine_of, node_of, wrap
from ._creation import full, zeros
from ._fallback import fall_back
from ._methods import namespace
from ._operands import as_array
from ._windows import storable

_SHIFTS = ("edge", "wrap", "reflect", "symmetric")
_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
_OPTIONS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    "empty": None,
    "edge": None,
    "wrap": None,
}
_OPTIONS |= dict.fromkeys(_SHIFTS[2:], "reflect_type") | dict.fromkeys(_STATISTICS, "stat_length")


def _pairs(given: Any, rank: int) -> list[list[Any]]:
    """A value for before and for after each axis."""
    values = np.asarray(given)
    if values.size == 2 and values.shape != (2, 1):
        values = values.reshape(2)
    pairs: list[list[Any]] = np.broadcast_to(values, (rank, 2)).tolist()
    return pairs


def _widths(given: Any, rank: int) -> list[list[int]]:
    if isinstance(given, dict):
        by_axis = {range(rank)[axis]: np.broadcast_to(widths, 2) for axis, widths in given.items()}
        given = [by_axis.get(axis, (0, 0)) for axis in range(rank)]
    widths = [[operator.index(width) for width in pair] for pair in _pairs(given, rank)]
    if any(width < 0 for pair in widths for width in pair):
        raise ValueError("`pad_width` cannot be negative")
    return widths


def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    """NumPy's modes. A function as the mode, or an odd reflection, runs on the host."""
    x = as_array(array)
    if callable(mode) or kwargs.get("reflect_type") == "odd":
        return fall_back("pad with this mode", np.pad, (x, pad_width, mode), kwargs)
    if mode not in _OPTIONS:
        raise ValueError(f"the modes of pad are {', '.join(_OPTIONS)}, not {mode!r}")
    if unknown := kwargs.keys() - {_OPTIONS[mode]}:
        raise ValueError(f"the mode {mode!r} of pad does not take `{min(unknown)}`")
    widths = _widths(pad_width, x.ndim)
    option: Any = next(iter(kwargs.values()), None)
    shape = storable(tuple(length + sum(pair) for length, pair in zip(x.shape, widths, strict=True)))
    if mode not in ("constant", "empty") and any(
        not old and new for old, new in zip(x.shape, shape, strict=True)
    ):
        raise ValueError(f"an empty axis cannot be padded in the mode {mode!r}")
    if shape == x.shape:
        return x.copy()
    if not all(shape):
        return zeros(shape, x.dtype, device=x.device)
    if mode in _SHIFTS:
        return wrap(engine_of(x), shift(node_of(x), shape, tuple(before for before, _ in widths), mode))
    inside = [slice(before, before + length) for (before, _), length in zip(widths, x.shape, strict=True)]
    if option is None and mode not in _STATISTICS:
        option = 0
    is_uniform = mode in ("constant", "empty") and not np.ndim(option)
    result = full(shape, np.asarray(option).astype(x.dtype) if is_uniform else 0, x.dtype, device=x.device)
    result[tuple(inside)] = x
    for axis, options in enumerate([] if is_uniform else _pairs(option, x.ndim)):
        # A corner is padded from what the axes before have added.
        lines = result[(*[slice(None)] * (axis + 1), *inside[axis + 1 :])].swapaxes(0, axis)
        outwards = (lines, lines[::-1])
        for view, width, value in zip(outwards, widths[axis], options, strict=True):
            if width:
                view[:width] = _margin(mode, view[width : width + x.shape[axis]], width, value)
    return result


def _margin(mode: str, values: Array, width: int, option: Any) -> Any:
    """What comes before the values, along their first axis."""
    xp, is_whole = namespace(), values.dtype.kind in "iu"
    if mode == "constant":
        return np.asarray(option).astype(values.dtype)
    if mode == "linear_ramp":
        dtype = np.result_type(values.dtype, np.float32)
        steps = xp.arange(width, dtype=dtype, device=values.device).reshape(-1, *[1] * (values.ndim - 1))
        ramp = steps * ((values[:1].astype(dtype) - option) / width) + option
        return xp.floor(ramp) if is_whole else ramp
    if option is not None and option < (mode in ("maximum", "minimum")):
        raise ValueError(f"a `stat_length` of {option} leaves nothing to pad with")
    statistic = getattr(xp, _STATISTICS[mode])(values[: None if option is None else round(option)], axis=0)
    return xp.round(statistic) if is_whole else statistic
