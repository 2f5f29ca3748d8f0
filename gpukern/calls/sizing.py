"""The size of a call's output, where the settings do not simply state it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from gpukern_transpiler.interface import Lowered

from ..errors import ArgumentError
from ..form import Form, Shape
from ..settings import as_shape

_ASK = "Hint: say how large the output is, with shape=(...) or output=[...]."


def _coordinate(axis: int) -> str:
    return f"thread.{'xyz'[axis]}" if axis < 3 else f"thread.index[{-1 - axis}]"


def infer_shape(lowered: Lowered, forms: Sequence[Form]) -> Shape:
    """Each axis is as long as the array axes that its coordinate indexes, or follows the largest array."""
    program = lowered.program
    arguments = [form for form, path in zip(forms, lowered.arrays, strict=True) if path.step == "argument"]
    candidates = [form for form in arguments if len(form.shape) - form.picture >= program.rank]
    shape = []
    for axis, coord in enumerate(reversed(range(program.rank))):
        lengths = {forms[use.array].shape[use.axis]: use for use in lowered.direct if use.coord == coord}
        if len(lengths) > 1:
            uses = " and ".join(
                f"axis {use.axis} of `{program.arrays[use.array].name}` (length {length})"
                for length, use in lengths.items()
            )
            raise ArgumentError(f"kernel {program.name}: {_coordinate(coord)} indexes {uses}.\n{_ASK}")
        if not lengths and not candidates:
            raise ArgumentError(
                f"kernel {program.name}: no argument tells how far {_coordinate(coord)} runs.\n{_ASK}"
            )
        shape.append(
            next(iter(lengths)) if lengths else max(candidates, key=lambda form: form.size).shape[axis]
        )
    return tuple(shape)


def shape_from(
    function: Callable[..., Any], parameters: Sequence[str], bound: int
) -> Callable[[tuple[Any, ...]], Shape]:
    """A `shape` function takes the kernel's arguments that it names, or else as many as it has room for.

    The first `bound` arguments, a method's `self`, are given only to a function that names them.
    """
    try:
        own = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in, such as `len`
        own = [inspect.Parameter("array", inspect.Parameter.POSITIONAL_ONLY)]
    if all(p.name in parameters and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in own):
        places = {p.name: parameters.index(p.name) for p in own}
        return lambda args: as_shape(function(**{name: args[i] for name, i in places.items()}), "shape")
    count = sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in own)
    most = None if any(p.kind is p.VAR_POSITIONAL for p in own) else count
    return lambda args: as_shape(function(*args[bound:][:most]), "shape")
