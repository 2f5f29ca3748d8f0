"""Evenly spaced numbers, and grids of them."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from gpukern_transpiler.types import C64, F32, F64, I32, I64, Type

from ..lazy.elementwise import iota
from ..lazy.nodes import Node, number
from ..lazy.transfers import upload
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast, number_of
from ._array import Array, wrap
from ._assembling import stack
from ._creation import full
from ._operands import as_arrays, asarray, engine_for
from ._promotion import promote, stored_type
from ._windows import storable

__all__ = ["arange", "geomspace", "ix_", "linspace", "logspace", "meshgrid", "mgrid", "ogrid"]

_LONGEST_UPLOADED = 1024  # floats; the host computes these in 64 bits, sooner than a program is compiled


def _plain(value: Any) -> Any:
    """A number of Python's."""
    return value.item() if hasattr(value, "item") else value


def _float_type(*values: Any) -> Type:
    """The default one, unless a value has a wider type of its own."""
    types = [stored_type(value.dtype) for value in values if hasattr(value, "dtype")]
    is_complex = any(np.iscomplexobj(value) for value in values if not hasattr(value, "dtype"))
    return promote([C64 if is_complex else F32, *[each for each in types if not each.is_integer]])


def _checked(count: int) -> int:
    return storable((count,))[0]


def _integers(start: int, step: int, count: int, element: Type) -> Node:
    """The product may wrap, since the sum then wraps back."""
    number_of(start, element)
    scaled = cast(iota(count), element)
    if step != 1:
        scaled = apply_ufunc("multiply", scaled, element.wrap(step))
    return apply_ufunc("add", scaled, start) if start else scaled


def _floats(start: float, step: float, count: int, element: Type) -> Node | None:
    """None where the host has to do it."""
    largest = abs(start) + abs(step) * count
    if count <= _LONGEST_UPLOADED or not element.is_float:
        return None
    if element.is_wide:
        return apply_ufunc("add", apply_ufunc("multiply", cast(iota(count), F64), step), start)
    if element.is_half or not (abs(step) > 1e-25 and largest < 1e37):
        return None
    # Counted from the element nearest to zero, no sum cancels, so each is right to its own last digit.
    origin = min(max(round(-start / step), 0), count - 1)
    steps = cast(apply_ufunc("subtract", iota(count), origin), F32)
    high = float(np.float32(step))
    rest = apply_ufunc("add", apply_ufunc("multiply", steps, step - high), origin * step + start)
    return apply_ufunc("add", apply_ufunc("multiply", steps, high), rest)


def _uploaded(engine: Engine, values: Any, element: Type) -> Node:
    with np.errstate(all="ignore"):
        return upload(engine, np.asarray(values).astype(element.dtype))


def arange(
    start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None, *, device: Any = None
) -> Array:
    if stop is None:
        start, stop = None, start
    given = 0 if start is None else start, stop, 1 if step is None else step
    engine, (start, stop, step) = engine_for(*given, device=device), map(_plain, given)
    if not all(isinstance(value, int | float) for value in (start, stop, step)):
        raise TypeError(f"arange takes real numbers, not {start!r}, {stop!r} and {step!r}")
    if not step:
        raise ZeroDivisionError("the step of a range cannot be zero")
    element = None if dtype is None else stored_type(dtype)
    if all(isinstance(value, int) for value in (start, stop, step)):
        count = _checked(max(-((start - stop) // step), 0))
        element = element or (
            I32 if I32.holds(start) and I32.holds(start + step * max(count - 1, 0)) else I64
        )
    else:
        if not math.isfinite(steps := (stop - start) / step):
            raise ValueError(f"a range from {start} to {stop} by {step} has no length")
        count = _checked(
            max(math.ceil(steps), int(not steps and start != stop and (stop > start) == (step > 0)))
        )
        element = element or _float_type(*given)
    if element.is_integer:
        first = int(start) if count else 0
        return wrap(engine, _integers(first, int(start + step) - first, count, element))
    if element.is_bool and count > 2:
        raise TypeError("a range of bools has at most two elements")
    start, step = (
        float(start),
        float((start + step) - start if element.is_float and element.is_wide else step),
    )  # as NumPy has it
    with np.errstate(all="ignore"):
        node = _floats(start, step, count, element) or _uploaded(engine, _line(start, step, count), element)
    return wrap(engine, node)


def _line(start: float, step: float, count: int) -> Any:
    values = np.arange(count) * step + start
    values[:1] = start
    return values


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """Its first element is exactly `start`, and with `endpoint` its last is exactly `stop`."""
    engine, count = engine_for(start, stop, device=device), _checked(operator.index(num))
    element = _float_type(start, stop) if dtype is None else stored_type(dtype)
    ends = [np.asarray(end, complex if np.iscomplexobj(np.asarray(end)) else float) for end in (start, stop)]
    step: Any = None
    node = None
    if count > 1 and all(not end.ndim and end.dtype.kind == "f" for end in ends):
        first, last = map(float, ends)
        step = (last - first) / (count - bool(endpoint))
        node = _floats(first, step, count, element) if step and math.isfinite(step) else None
        for place, end in [(0, first), (count - 1, last)][: 1 + bool(endpoint)] if node else ():
            node = apply_ufunc("where", apply_ufunc("equal", iota(count), place), number(end, element), node)
    if node is None:
        with np.errstate(all="ignore"):
            values, step = np.linspace(ends[0], ends[1], count, endpoint, retstep=True, axis=axis)
        node = _uploaded(engine, np.floor(values) if element.is_integer else values, element)
        step = (
            wrap(engine, _uploaded(engine, step, _float_type(start, stop))) if np.ndim(step) else _plain(step)
        )
    return (wrap(engine, node), step) if retstep else wrap(engine, node)


def _from_host(function: Any, ends: tuple[Any, Any], dtype: Any, device: Any, **options: Any) -> Array:
    """A power would magnify the rounding of its exponent, so the host computes these in 64 bits."""
    engine, element = (
        engine_for(*ends, device=device),
        _float_type(*ends) if dtype is None else stored_type(dtype),
    )
    wide = [values.astype(np.result_type(values.dtype, float)) for values in map(np.asarray, ends)]
    return wrap(engine, _uploaded(engine, function(*wide, **options), element))


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Array:
    options = {"num": _checked(num), "endpoint": endpoint, "base": np.asarray(base), "axis": axis}
    return _from_host(np.logspace, (start, stop), dtype, device, **options)


def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Array:
    return _from_host(
        np.geomspace, (start, stop), dtype, device, num=_checked(num), endpoint=endpoint, axis=axis
    )


def meshgrid(
    *arrays: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> tuple[Array, ...]:
    """The grids are broadcasts, which take no room until they are changed."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'`indexing` is "xy" or "ij", not {indexing!r}')
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    lines = [
        line.reshape([line.size if axis == own else 1 for axis in range(len(axes))])
        for line, own in zip(as_arrays(arrays), axes, strict=True)
    ]
    shape = [lines[axis].size for axis in axes]
    return tuple(line.copy() if sparse else full(shape, line) for line in lines)


def ix_(*sequences: Any) -> tuple[Array, ...]:
    lines = [line if line.size else line.astype(np.int32) for line in as_arrays(sequences)]
    if any(line.ndim != 1 for line in lines):
        raise ValueError("each index of a cross product has one axis")
    lines = [line.nonzero()[0] if line.dtype == bool else line for line in lines]
    return meshgrid(*lines, indexing="ij", sparse=True)


class _Grid:
    """Indexed by slices, it gives their ranges. A step such as `5j` is a count, which includes the end."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            if isinstance(key.step, complex):
                return linspace(key.start or 0, key.stop, int(abs(key.step)))
            return arange(key.start or 0, key.stop, key.step)
        lines = [self[each] for each in key]
        floats = [line.dtype for line in lines if line.dtype.kind == "f"]
        dtype = np.result_type(*(floats or [line.dtype for line in lines]))
        grids = meshgrid(*[asarray(line, dtype) for line in lines], indexing="ij", sparse=self._sparse)
        return grids if self._sparse else stack(grids)


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
