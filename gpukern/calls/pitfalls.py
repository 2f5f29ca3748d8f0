"""Warnings about calls that run as written, but probably not as their author meant."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.errors import Span
from gpukern_transpiler.interface import Lowered
from gpukern_transpiler.passes.gains import gains

from ..core.form import Array
from ..core.settings import Settings
from ..core.sites import warn
from ..errors import ArgumentError, KernelWarning
from ..runtime.engine import Engine
from .held import Held
from .operands import HostArray, Operand
from .plans import Plan

_BRIGHT_BYTE = 16  # a constant channel that is only a little over 1 may be a bright light
_LEAST_GAIN = 0.25  # an array that reaches a colour with less than this has been scaled down on purpose


class Pitfalls:
    """One kernel's warnings, each of which is given once."""

    def __init__(self, kernel: str) -> None:
        self._kernel = kernel
        self._given: set[Hashable] = set()

    def _once(self, topic: Hashable, cause: str, hint: str, span: Span | None = None) -> None:
        if topic not in self._given:
            place = f"{span.quote()}\n" if span else ""
            warn(f"kernel {self._kernel}: {cause}\n{place}Hint: {hint}.", KernelWarning)
            self._given.add(topic)

    def beyond_float32(self, what: str, value: float, span: Span | None) -> None:
        """`value` is too close to zero or too large for float32."""
        outcome = (
            "small for float32, so it may count as 0" if abs(value) < 1 else "large for float32, so it is inf"
        )
        self._once(
            what if span is None else (span.file, span.line),
            f"{what} is {value:.6g}, which is too {outcome}.",
            'give the kernel precision="double"; or bring together the numbers that are the same for every '
            "element, which are combined in float64, as in `a[i] * (small * large)`; or work in other units",
            span,
        )

    def review(
        self, engine: Engine, settings: Settings, lowered: Lowered, plan: Plan, operands: Sequence[Operand]
    ) -> None:
        """Look over a call that is unlike the one before it."""
        dtype, outputs = settings.dtype, plan.program.outputs
        if dtype is not None and dtype.kind != "c" and any(output.type.is_complex for output in outputs):
            raise ArgumentError(
                f"kernel {self._kernel} returns a complex number, which dtype={dtype} cannot hold.\n"
                "Hint: return its `.real` or its `abs`, or give a complex dtype."
            )
        widened = dtype is not None and dtype.itemsize > {"f": 4, "c": 8}.get(dtype.kind, dtype.itemsize)
        if widened and not lowered.double and any(map(_may_be_rounded, plan.program.body.yields)):
            self._once(
                "dtype",
                f"its result has dtype={dtype}, but its arithmetic was float32, good for about 7 digits.",
                'give the kernel precision="double"; or convert the result with `.astype`, if a wider type '
                "is all that you need",
            )
        if settings.shape is None and not lowered.varies and any(length > 1 for length in plan.shape):
            same = f"all the elements of its {plan.shape} result are the same"
            if plan.written:
                same = f"each of its {plan.shape} elements makes the same writes"
            self._once(
                "constant",
                f"it never reads `thread`, so {same}.",
                "a kernel computes one element, so index its arrays, as in `a[thread.x]`; "
                "if the result should not vary, give its size, as in shape=1",
            )
        if settings.graphical and plan.program not in self._given:
            self._review_colours(engine, plan, operands)

    def _review_colours(self, engine: Engine, plan: Plan, operands: Sequence[Operand]) -> None:
        channels = [value.value for value in plan.program.body.yields if type(value) is ir.Const]
        if (brightest := max(channels, default=0)) >= _BRIGHT_BYTE:
            cause = f"a channel of its colour is {brightest:g}, and colours run from 0 to 1."
            self._once("colours", cause, "divide bytes by 255")
        for array, gain in gains(plan.program).items():
            values = _values(engine, operands[array]) if gain >= _LEAST_GAIN else None
            if values is not None and _look_like_bytes(values, gain):
                self._once(
                    "colours",
                    f"it draws the values of `{plan.program.arrays[array].name}`, which reach "
                    f"{values.max():g}. Colours run from 0 to 1, so anything above 1 comes out white.",
                    "divide bytes by 255, or pass a picture, such as `load_image` gives, "
                    "which is read as 0 to 1",
                )
        self._given.add(plan.program)


def _may_be_rounded(result: ir.Value) -> bool:
    """Whether it is a float, and neither an integer that became float64 nor the 0 of an imaginary part."""
    if type(result) is ir.Op and result.name == "to_float64":
        return result.args[0].type.is_float
    return result.type.is_float and not (type(result) is ir.Const and result.value == 0)


def _values(engine: Engine, operand: Operand) -> Array | None:
    """An array's values, unless they cannot be bytes or would be costly to look at."""
    form = operand.form
    if form.picture or form.element.is_bool or form.element.is_complex or not form.size:
        return None
    if isinstance(operand, HostArray):
        return operand.values
    if isinstance(operand, Held):
        return None
    storage = operand.reference.storage
    if form.element.is_float or operand.engine is not engine or storage is None or storage.buffer is None:
        return None
    return engine.perform(engine.backend.read, storage.buffer, storage.footprint)


def _look_like_bytes(values: Array, gain: float) -> bool:
    """Floats often pass 1 in a few bright places, which is no mistake."""
    return bool(
        np.mean(values > 2) > 0.5 if values.dtype.kind == "f" else int(values.max()) * min(gain, 1) > 1.001
    )
