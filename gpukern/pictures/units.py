"""Warns when one graphical texture is computed with in both of its units."""

from __future__ import annotations

import dis
import warnings
from types import FrameType

import numpy as np

from ..core.sites import callers_frame
from ..errors import KernelWarning

COLOURS = "colours from 0 to 1"
BYTES = "bytes from 0 to 255"

_HINT = (
    "Hint: choose the unit first, and compute with that array: texture.to_array() gives colours, and "
    "texture.get_pixels() gives bytes."
)
_ONLOOKERS = ("matplotlib", "PIL", "inspect")
# These only store, test or rearrange an array, so the unit is no more at stake than in `np.asarray`.
_MOVING = (
    *("assert_", "save", "as", "atleast_", "copy", "require", "broadcast", "flip", "rot90", "roll", "tile"),
    *("repeat", "pad", "transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims", "reshape", "ravel"),
    *("stack", "hstack", "vstack", "dstack", "block", "split", "zeros_like", "ones_like", "full_like", "is"),
)


class Units:
    """The first use of a texture in each unit."""

    __slots__ = ("_uses", "_warned")

    def __init__(self) -> None:
        self._uses: dict[str, str] = {}
        self._warned = False

    def add(self, unit: str, use: str) -> None:
        self._uses.setdefault(unit, use)
        if len(self._uses) == 2:
            self._warn(
                f"this graphical texture is used in two units: {self._uses[COLOURS]} takes it as {COLOURS}, "
                f"but {self._uses[BYTES]} takes it as {BYTES}."
            )

    def compare(self, other: object) -> None:
        self.add(BYTES, "a comparison")
        if isinstance(other, float | np.floating) and 0 < other < 1:
            self._warn(
                "this graphical texture is compared with a fraction, but a comparison takes it as "
                f"{BYTES}, not as {COLOURS}."
            )

    def _warn(self, message: str) -> None:
        if self._warned:
            return
        self._warned = True
        frame, level = callers_frame()
        while _package(frame) in ("gpukern", "numpy") and frame.f_back is not None:
            frame, level = frame.f_back, level + 1
        warnings.warn(f"{message}\n{_HINT}", KernelWarning, stacklevel=level)


def computing_with(compiled: str | None = None) -> str | None:
    """The NumPy function, if any, that is converting a texture to compute with it.

    One written in C has no frame, and is called `compiled`.
    `__array_function__` would tell, but xarray and Dask take an object that has it for an array of its dtype.
    """
    frame: FrameType | None = callers_frame()[0]
    name = None
    while frame is not None and _package(frame) == "numpy":
        name, frame = frame.f_code.co_name, frame.f_back
    if frame is not None and _package(frame) in _ONLOOKERS:
        return None
    if name is None:
        return "arithmetic" if frame is not None and _at_operator(frame) else compiled
    return None if name.startswith(_MOVING) else f"`np.{name}`"


def _at_operator(frame: FrameType) -> bool:
    """A NumPy scalar converts the other operand as `np.asarray` does: `texture / texture.max()`."""
    instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
    return instruction.startswith(("BINARY_", "INPLACE_", "COMPARE_OP"))


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
