"""A kernel's settings, checked as they are given."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from gpukern_transpiler.interface import Bounds, Overflow, Precision, Rule
from gpukern_transpiler.types import BOOL, F32, I32, INT_MAX, MAX_RANK, STORED_TYPES, U32, Type

from ..errors import ArgumentError, KernelValueError
from .form import Shape

_GPUJS_NAMES = {
    "loopMaxIterations": "loop_max_iterations",
    "dynamicOutput": "dynamic_output",
    "dynamicArguments": "dynamic_arguments",
    "randomSeed": "seed",
}
_WORDS = frozenset([None, *(type.dtype for type in (BOOL, I32, U32, F32))])
_RULES = ", ".join(map(repr, get_args(Rule)))
_OTHER_RULES = {
    "edge": 'np.pad\'s "edge" is "clamp" here',
    "nearest": 'scipy.ndimage\'s "nearest" is "clamp" here',
    "constant": 'for a constant of 0, write "zero"',
    "mirror": 'scipy.ndimage\'s "mirror" is "reflect" here, as in np.pad, and its "reflect" is "symmetric"',
    "periodic": 'write "wrap"',
}
_ALWAYS_ON = ("dynamic_output", "dynamic_arguments")
_NOT_NEEDED = {
    "tactic": 'kernels compute in full 32-bit precision, or in 64 with precision="double"',
    "optimizefloatmemory": "storage is always packed, four numbers to a texel",
    "fixintegerdivisionaccuracy": "whole quotients are always exact",
    "strictintegers": "integers are always integers",
    "uselegacyencoder": "numbers are never encoded as bytes",
    "argumenttypes": "types come from the arguments; annotate a parameter to convert it",
    "constanttypes": "types come from the constants themselves",
    "returntype": "the type is inferred; annotate the result, or set dtype",
    "canvas": "a graphical kernel returns its own Canvas",
    "context": "give the context to GPU(context=...)",
    "functions": "helpers need no registering; for source text use add_function",
    "nativefunctions": "use gpukern.native or add_native_function",
}


@dataclass(frozen=True, slots=True)
class Settings:
    """Stored pickles hold these by position, so a new one goes last."""

    shape: Shape | Callable[..., Any] | None = None
    pipeline: bool = False
    immutable: bool = False
    graphical: bool = False
    debug: bool = False
    constants: Mapping[str, Any] = field(default_factory=dict)
    bounds: Bounds = "raise"
    overflow: Overflow = "raise"
    dtype: np.dtype[Any] | None = None
    seed: int | None = None
    loop_max_iterations: int = 1_000_000
    precision: Precision | None = None

    @property
    def stored_type(self) -> Type | None:
        """The type to which the device converts results. With none, the host applies any `dtype`."""
        type = None if self.dtype is None else STORED_TYPES.get(self.dtype)
        if type is None or type.is_integer or not type.is_wide:
            return type
        # Floats that may be single cross over in half the bytes, and need no driver with doubles.
        return type if self.pipeline or self.precision == "double" else None

    @property
    def is_recorded(self) -> bool:
        """Whether `combine` keeps the results as textures. Another `dtype` is taken to ask for an array."""
        if self.precision == "double" and self.stored_type is not None and self.stored_type.is_wide:
            return True  # as an array, the next kernel would narrow it
        return self.pipeline or self.dtype in _WORDS

    def updated(self, changes: Mapping[str, Any]) -> Settings:
        changes = {_GPUJS_NAMES.get(name, name): value for name, value in changes.items()}
        if changes.get("output") is not None and changes.get("shape") is not None:
            raise ArgumentError("give `output` (GPU.js's order) or `shape` (NumPy's order), not both")
        checked: dict[str, Any] = {}
        for name, value in changes.items():
            if name in _ALWAYS_ON:
                continue
            if name not in _CHECKS:
                raise _unknown(name)
            value = _CHECKS[name](value, name)
            if name == "constants":
                value = {**self.constants, **value}
            elif name in ("output", "shape"):
                name, value = "shape", checked.get("shape") if value is None else value
            checked[name] = value
        settings = replace(self, **checked)
        if settings.pipeline and settings.dtype is not None and settings.stored_type is None:
            raise ArgumentError(
                f"with pipeline=True, dtype cannot be {settings.dtype}: textures have the machine's own byte "
                "order, and nothing wider than float64 and complex128"
            )
        if settings.graphical and settings.dtype is not None and settings.dtype != np.float32:
            raise ArgumentError(
                f"a graphical kernel draws float32 colours, so it cannot have dtype={settings.dtype}"
            )
        return settings


def _unknown(name: str) -> ArgumentError:
    if reason := _NOT_NEEDED.get(name.replace("_", "").lower()):
        return ArgumentError(f"GPU.js's setting `{name}` has no use here: {reason}")
    if name in ("mode", "device", "memory_limit", "pool_limit", "stage"):
        return ArgumentError(f"`{name}` is a GPU's setting, not a kernel's: use GPU({name}=...).kernel")
    import difflib  # here, to keep it out of start-up

    nearest = difflib.get_close_matches(name, [*_CHECKS, *_ALWAYS_ON], 1, cutoff=0)[0]
    return ArgumentError(f"there is no setting `{name}`; did you mean `{nearest}`?")


def whole_number(value: Any, name: str, least: int = 0, most: float = float("inf")) -> int:
    try:
        if isinstance(value, bool):
            raise TypeError
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"`{name}` takes whole numbers, not {value!r}") from None
    if not least <= number <= most:
        limit = f"at least {least}" if number < least else f"at most {most}"
        raise KernelValueError(f"`{name}` must be {limit}, not {number}")
    return number


def as_shape(value: Any, name: str) -> Shape:
    lengths = value if isinstance(value, tuple | list) or np.ndim(value) == 1 else (value,)
    if not 1 <= len(lengths) <= MAX_RANK:
        raise KernelValueError(f"`{name}` must have 1 to {MAX_RANK} axes, not {len(lengths)}")
    return tuple(whole_number(length, name) for length in lengths)


def _output(value: Any, name: str) -> Shape | None:
    if isinstance(value, Mapping):
        if not value or set(value) != set("xyz"[: len(value)]):
            raise KernelValueError(f"as a dict, `output` has the keys x, or x and y, or all three: {value!r}")
        value = [value[key] for key in "xyz"[: len(value)]]
    shape = None if value is None else as_shape(value, name)[::-1]
    if shape is not None and len(shape) > 3:
        raise KernelValueError("`output` has at most three axes; use `shape` for more")
    return shape


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.bool_):
        raise ArgumentError(f"`{name}` is True or False, not {value!r}")
    return bool(value)


def _constants(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise ArgumentError("`constants` is a dict from names to numbers, arrays or textures")
    return value


def one_of(*choices: str) -> Callable[[Any, str], Any]:
    def check(value: Any, name: str) -> Any:
        if not isinstance(value, str) or value not in choices:
            raise KernelValueError(f"`{name}` is one of {', '.join(map(repr, choices))}, not {value!r}")
        return value

    return check


def _rules(value: Any, name: str) -> Any:
    rule = one_of(*get_args(Rule))
    if isinstance(value, str) and value in _OTHER_RULES:
        raise KernelValueError(f"`{name}` is one of {_RULES}, not {value!r}.\nHint: {_OTHER_RULES[value]}.")
    if not isinstance(value, tuple | list):
        return rule(value, name)
    if not 1 <= len(value) <= MAX_RANK:
        raise KernelValueError(f"`{name}` has 1 to {MAX_RANK} rules, one for each axis, not {len(value)}")
    return tuple(_rules(one, name) if isinstance(one, str) else rule(one, name) for one in value)


def _bounds(value: Any, name: str) -> Any:
    if not isinstance(value, Mapping):
        return _rules(value, name)
    for key in value:
        if not isinstance(key, str):
            raise ArgumentError(f"as a dict, `{name}` has the names of parameters as its keys, not {key!r}")
    return {key: _rules(rules, f"{name}[{key!r}]") for key, rules in value.items()}


def _precision(value: Any, name: str) -> Any:
    if isinstance(value, str) and value == "unsigned":
        raise ArgumentError(
            'GPU.js\'s `precision` of "unsigned" has no use here: floats are never encoded as bytes.\n'
            'Hint: leave it out, or give "single" or "double"; for results in bytes, set dtype=np.uint8.'
        )
    return None if value is None else one_of(*get_args(Precision))(value, name)


def as_dtype(value: Any, name: str) -> np.dtype[Any] | None:
    if value is None:
        return None
    try:
        dtype: np.dtype[Any] = np.dtype(value)
    except TypeError:
        raise ArgumentError(f"`dtype` is a NumPy dtype, not {value!r}") from None
    if dtype.kind not in "fiubc":
        raise ArgumentError(f"`dtype` must be of numbers or bools, not {dtype}")
    return dtype


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "output": _output,
    "shape": lambda value, name: value if value is None or callable(value) else as_shape(value, name),
    "pipeline": _flag,
    "immutable": _flag,
    "graphical": _flag,
    "debug": _flag,
    "constants": _constants,
    "bounds": _bounds,
    "overflow": one_of(*get_args(Overflow)),
    "precision": _precision,
    "dtype": as_dtype,
    "seed": lambda value, name: None if value is None else whole_number(value, name),
    "loop_max_iterations": lambda value, name: whole_number(value, name, 1, INT_MAX - 2),
}
