"""Fourier transforms of any length, as in `numpy.fft`."""

from __future__ import annotations

import operator
from functools import lru_cache, partial
from math import prod
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.types import Type

from ..algorithms.fourier import transformed
from ..algorithms.host_fourier import Transform, with_numpy
from ..algorithms.stages import filled_on_host
from ..core.form import Form, Shape, form_of
from ..lazy.moves import filled
from ..lazy.nodes import REMEMBERED, number
from ._apply import cast
from ._array import Array
from ._assembling import roll
from ._nodes import conjugate
from ._operands import as_array, deliver, nodes_of
from ._promotion import promote, stored_type
from ._ranges import arange
from ._windows import axis_from, whole_numbers

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft",
    "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Lengths: TypeAlias = tuple[int | None, ...] | None

_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}  # of the length, that divide a forward one
_LAST_TWO = (-2, -1)


def __dir__() -> list[str]:
    return __all__


def _lengths(name: str, shape: Shape, s: Lengths, axes: Any) -> list[tuple[int, int]]:
    """Each axis, with the length of its transform."""
    if axes is None:
        axes = range(-len(shape if s is None else s), 0)
    axes = [axis_from(axis, len(shape)) for axis in axes]
    s = (None,) * len(axes) if s is None else s
    if len(s) != len(axes):
        raise ValueError(f"{name}: `s` has {len(s)} lengths, but `axes` has {len(axes)} axes")
    lengths = [shape[k] if n is None or n == -1 else n for k, n in zip(axes, s, strict=True)]
    if name in ("irfft", "hfft") and axes and s[-1] is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if min(lengths, default=1) < 1:
        raise ValueError(f"{name}: the number of data points must be at least 1, not {min(lengths)}")
    return list(zip(axes, lengths, strict=True))


def _plan(name: str, lengths: list[tuple[int, int]]) -> list[Transform]:
    if name in ("fft", "ifft"):
        return [Transform("fft" if name == "fft" else "ifft", *each) for each in reversed(lengths)]
    if not lengths:
        raise IndexError(f"{name} needs at least one axis to transform")
    *others, last = lengths
    if name in ("rfft", "ihfft"):
        return [Transform("rfft", *last), *_plan("fft", others)]
    return [*[Transform("ifft", *each) for each in others], Transform("irfft", *last)]


@lru_cache(REMEMBERED)
def _outline(
    name: str, given: Form, s: Lengths, axes: Shape | None, norm: Any
) -> tuple[list[Transform], float, Type, Form]:
    """The transforms, the scale, the type that they take, and the result's form."""
    if given.element.is_complex and name in ("rfft", "ihfft"):
        raise TypeError(f"{name} takes real numbers, not {given.element}; use fft, or the array's `real`")
    shape, transforms = given.shape, _plan(name, _lengths(name, given.shape, s, axes))
    for each in transforms:
        shape = each.shape_from(shape)
    power = 1 - _POWERS[norm] if name.startswith("i") else _POWERS[norm]
    element = promote([given.element, complex])
    result = form_of(shape, element.carrier if name in ("irfft", "hfft") else element)
    scale = 1 / prod(each.length for each in transforms) ** power
    return transforms, scale, element if given.element.is_complex else element.carrier, result


def _transform(name: str, a: Any, s: Any, axes: Any, norm: Any, out: Any) -> Any:
    engine, (node,) = nodes_of(a)
    if not (norm is None or (isinstance(norm, str) and norm in _POWERS)):
        raise ValueError(f'`norm` is "backward", "ortho" or "forward", not {norm!r}')
    s = None if s is None else tuple([None if n is None else operator.index(n) for n in s])
    axes = None if axes is None else whole_numbers(axes)
    transforms, scale, element, form = _outline(name, node.form, s, axes, norm)
    if out is not None and getattr(out, "shape", form.shape) != form.shape:
        raise ValueError(f"{name}: `out` has shape {out.shape}, but the result has shape {form.shape}")
    if not transforms:
        return deliver(engine, node, out)
    node = conjugate(cast(node, element)) if name == "hfft" else cast(node, element)
    if not form.size or not node.form.size:
        node = filled(form.shape, number(0, form.element))
    elif engine.backend.in_host_memory:
        fill = partial(with_numpy, transforms, scale, engine.backend.threads)
        node = filled_on_host(engine, "fft", form, fill, node)
    else:
        node = transformed(node, transforms, scale)
    return deliver(engine, conjugate(node) if name == "ihfft" else node, out)


def _along(name: str, a: Any, n: Any, axis: int, norm: Any, out: Any) -> Any:
    if n is not None and operator.index(n) < 1:
        raise ValueError(f"{name}: the number of data points must be at least 1, not {n}")
    return _transform(name, a, [n], [axis], norm, out)


def fft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The discrete Fourier transform along an axis, which is first cut or padded with zeros to length `n`."""
    return _along("fft", a, n, axis, norm, out)


def ifft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The inverse of `fft`."""
    return _along("ifft", a, n, axis, norm, out)


def rfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The first `n // 2 + 1` frequencies of real numbers. The others are their conjugates."""
    return _along("rfft", a, n, axis, norm, out)


def irfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The inverse of `rfft`. `n` is the length of the result, which is even unless it is given."""
    return _along("irfft", a, n, axis, norm, out)


def hfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The real spectrum of a Hermitian signal, whose first half is given."""
    return _along("hfft", a, n, axis, norm, out)


def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The inverse of `hfft`."""
    return _along("ihfft", a, n, axis, norm, out)


def fftn(a: Any, s: Any = None, axes: Any = None, norm: str | None = None, out: Any = None) -> Any:
    """`fft` along several axes, or all. `s` has a length for each."""
    return _transform("fft", a, s, axes, norm, out)


def ifftn(a: Any, s: Any = None, axes: Any = None, norm: str | None = None, out: Any = None) -> Any:
    """The inverse of `fftn`."""
    return _transform("ifft", a, s, axes, norm, out)


def rfftn(a: Any, s: Any = None, axes: Any = None, norm: str | None = None, out: Any = None) -> Any:
    """`rfft` along the last of the axes, and `fft` along the others."""
    return _transform("rfft", a, s, axes, norm, out)


def irfftn(a: Any, s: Any = None, axes: Any = None, norm: str | None = None, out: Any = None) -> Any:
    """The inverse of `rfftn`. `s` has the lengths of the result."""
    return _transform("irfft", a, s, axes, norm, out)


def fft2(a: Any, s: Any = None, axes: Any = _LAST_TWO, norm: str | None = None, out: Any = None) -> Any:
    """`fftn` of the last two axes."""
    return _transform("fft", a, s, axes, norm, out)


def ifft2(a: Any, s: Any = None, axes: Any = _LAST_TWO, norm: str | None = None, out: Any = None) -> Any:
    """`ifftn` of the last two axes."""
    return _transform("ifft", a, s, axes, norm, out)


def rfft2(a: Any, s: Any = None, axes: Any = _LAST_TWO, norm: str | None = None, out: Any = None) -> Any:
    """`rfftn` of the last two axes."""
    return _transform("rfft", a, s, axes, norm, out)


def irfft2(a: Any, s: Any = None, axes: Any = _LAST_TWO, norm: str | None = None, out: Any = None) -> Any:
    """`irfftn` of the last two axes."""
    return _transform("irfft", a, s, axes, norm, out)


def _frequencies(n: Any, d: Any, is_real: bool, dtype: Any, device: Any) -> Array:
    if not hasattr(n, "__index__") or operator.index(n) < 1:
        raise ValueError(f"`n` is a whole number, at least 1, not {n!r}")
    if dtype is None:
        dtype = "float64" if getattr(d, "dtype", None) == np.float64 else "float32"
    element, n = stored_type(dtype), operator.index(n)
    if not element.is_float:
        raise TypeError(f"frequencies are floats, not {element}")
    if type(d) is Array:
        device = device or d.device
    elif isinstance(d, np.generic):
        d = d.item()
    steps = arange(n // 2 + 1 if is_real else n, device=device)
    steps = steps if is_real else steps - (steps > (n - 1) // 2).astype(steps.dtype) * n
    scaled: Array = (steps.astype(element.carrier.dtype) * (1 / (n * d))).astype(element.dtype, copy=False)
    return scaled


def fftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: Any = None) -> Array:
    """The frequencies of an `fft` of `n` samples, `d` apart. They are float32, or as wide as `d`."""
    return _frequencies(n, d, False, dtype, device)


def rfftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: Any = None) -> Array:
    """The same for `rfft`."""
    return _frequencies(n, d, True, dtype, device)


def _shifted(x: Any, axes: Any, sign: int) -> Array:
    x = as_array(x)
    axes = tuple(axis_from(k, x.ndim) for k in (range(x.ndim) if axes is None else whole_numbers(axes)))
    shifted: Array = roll(x, tuple(sign * (x.shape[k] // 2) for k in axes), axes) if axes else x.copy()
    return shifted


def fftshift(x: Any, axes: Any = None) -> Array:
    """Moves the zero frequency to the middle."""
    return _shifted(x, axes, 1)


def ifftshift(x: Any, axes: Any = None) -> Array:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)
