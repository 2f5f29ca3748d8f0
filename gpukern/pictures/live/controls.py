"""The named values that a window lets its user change."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from ...errors import ArgumentError, KernelValueError


class Slider:
    """A number from `low` to `high`, which starts at `value`, or else at `low`.

    It is a float, or an int if `low` and `step` are ints. With `log`, equal distances are equal ratios.
    """

    def __init__(
        self,
        low: float,
        high: float,
        value: float | None = None,
        *,
        step: float | None = None,
        log: bool = False,
    ) -> None:
        self.low, self.high, self.log = _number(low, "low"), _number(high, "high"), bool(log)
        self.step = None if step is None else _number(step, "step")
        if not 0 < self.high - self.low < math.inf:
            raise KernelValueError(
                f"a slider's `low` must be less than its `high`, but they are {low} and {high}"
            )
        if self.step is not None and not 0 < self.step <= self.high - self.low:
            raise KernelValueError(f"a slider's `step` must be above 0 and fit between its ends, not {step}")
        if self.log and self.low <= 0:
            raise KernelValueError(f"a slider with log=True must start above 0, not at {low}")
        self.value = low if value is None else value

    @property
    def value(self) -> Any:
        """Setting it moves the slider, to the nearest step."""
        return self._value

    @value.setter
    def value(self, value: float) -> None:
        number = _number(value, "value")
        if not self.low <= number <= self.high:
            raise KernelValueError(f"the value {value} is outside its slider's {self.low} to {self.high}")
        if self.step is None:
            self._value = float(number)
            return
        most = math.floor((self.high - self.low) / self.step + 1e-9)
        number = self.low + min(round((number - self.low) / self.step), most) * self.step
        if isinstance(number, float):  # 3 steps of 0.1 make 0.3
            number = min(round(number, 9 - math.floor(math.log10(self.step))), float(self.high))
        self._value = number

    def __repr__(self) -> str:
        extras = f", step={self.step}" * (self.step is not None) + ", log=True" * self.log
        return f"Slider({self.low}, {self.high}, {self.value}{extras})"


class Toggle:
    """A bool, which a click changes, and so does the key with the name `key`."""

    def __init__(self, value: bool = False, *, key: str | None = None) -> None:
        if not isinstance(value, bool | np.bool_):
            raise ArgumentError(f"a toggle's value is True or False, not {value!r}")
        if not (key is None or isinstance(key, str)):
            raise ArgumentError(f'a toggle\'s `key` is a name such as "space" or "p", not {key!r}')
        self.value, self.key = bool(value), key and key.lower()

    def __repr__(self) -> str:
        return f"Toggle({self.value}{f', key={self.key!r}' * (self.key is not None)})"


Control: TypeAlias = Slider | Toggle


def knob_position(slider: Slider) -> float:
    """From 0 to 1."""
    scale: Any = math.log if slider.log else float
    return float((scale(slider.value) - scale(slider.low)) / (scale(slider.high) - scale(slider.low)))


def move_knob(slider: Slider, position: float) -> None:
    """It stops at the ends."""
    low, high, part = slider.low, slider.high, min(max(position, 0), 1)
    value = low ** (1 - part) * high**part if slider.log else low * (1 - part) + high * part
    slider.value = min(max(value, low), high)


def _number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ArgumentError(f"a slider's `{name}` is a number, not {value!r}")
    if not math.isfinite(value):
        raise KernelValueError(f"a slider's `{name}` must be finite, not {value}")
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def as_controls(controls: Any) -> dict[str, Control]:
    """A tuple stands for a slider's arguments, and a bool for a toggle."""
    if not isinstance(controls, Mapping) or not all(isinstance(name, str) for name in controls):
        raise ArgumentError(
            '`controls` is a dict by name, such as {"speed": Slider(0, 5), "paused": Toggle()}'
        )
    return {name: _as_control(name, control) for name, control in controls.items()}


def _as_control(name: str, control: Any) -> Control:
    if isinstance(control, Slider | Toggle):
        return control
    if isinstance(control, bool | np.bool_):
        return Toggle(bool(control))
    if not isinstance(control, tuple | list) or len(control) not in (2, 3):
        raise ArgumentError(
            f"the control {name!r} is {control!r}, not a Slider, a Toggle, (low, high) or a bool"
        )
    try:
        return Slider(*control)
    except (ArgumentError, KernelValueError) as error:
        raise type(error)(f"in the control {name!r}: {error}") from None


def values_of(controls: Mapping[str, Any]) -> dict[str, Any]:
    """A number stands for itself."""
    return {
        name: control if isinstance(control, numbers.Real) else _as_control(name, control).value
        for name, control in controls.items()
    }
