"""Fourier transforms by NumPy, for a back end whose arrays are in its memory. Threads share out the lines."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ..core.form import Array, Shape
from .sharing import by_lines

_LEAST_DIVIDED = 2**12  # elements; fewer are not worth two more roundings
_TAKES_OUT = np.lib.NumpyVersion(np.__version__) >= "2.0.0"


class Transform(NamedTuple):
    """NumPy's function of that name along one axis, but not scaled."""

    name: Literal["fft", "ifft", "rfft", "irfft"]
    axis: int
    length: int  # of the real line, if there is one

    def shape_from(self, shape: Shape) -> Shape:
        length = self.length // 2 + 1 if self.name == "rfft" else self.length
        return (*shape[: self.axis], length, *shape[self.axis + 1 :])


def with_numpy(
    transforms: Sequence[Transform], scale: float, threads: int, values: Array, out: Array
) -> None:
    """The transforms in turn, and then the scale. Those that keep the shape work in place."""
    given, dtype = values, np.result_type(out.dtype, np.complex64)
    for number, transform in enumerate(transforms, 1):
        shape, is_last = transform.shape_from(values.shape), number == len(transforms)
        if is_last or (values is not out and (shape, dtype) == (out.shape, out.dtype)):
            target = out
        else:
            target = values if values is not given and shape == values.shape else np.empty(shape, dtype)
        by_lines(partial(_lines, transform, scale if is_last else 1), transform.axis, threads, values, target)
        values = target


def _lines(transform: Transform, scale: float, values: Array, out: Array) -> None:
    """NumPy 2 is three times as slow for float32 unless it divides by the length, so it is asked to."""
    name, axis, length = transform
    function, is_forward = getattr(np.fft, name), name in ("fft", "rfft")
    divides = scale == 1 / length or (out.real.itemsize == 4 and out.size >= _LEAST_DIVIDED)
    norm, scale = "forward" if divides == is_forward else "backward", scale * length if divides else scale
    with np.errstate(all="ignore"):
        if _TAKES_OUT:
            function(values, length, axis, norm, out)
        else:
            out[...] = function(values, length, axis, norm)
        if abs(scale - 1) > 1e-15:
            parts = out[..., None].view(out.real.dtype)  # a complex factor would turn infinities into NaN
            parts *= scale
