"""The size of a call's output, where the settings do not simply state it."""

from __future__ import annotations

import inspect
import operator
import sys
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

from gpukern_transpiler.classes.records import axes_of
from gpukern_transpiler.interface import Lowered
from gpukern_transpiler.source import signature_of

from ..core.form import Form, Shape
from ..core.settings import as_shape
from ..errors import ArgumentError
from .records import record_forms
from .shaped import shaped

_ASK = "Hint: say how large the output is, with shape=(...) or output=[...]."
_RECORDS = (tuple, dict)


def _coordinate(axis: int) -> str:
    return f"thread.{'xyz'[axis]}" if axis < 3 else f"thread.index[{-1 - axis}]"


def infer_shape(lowered: Lowered, forms: Sequence[Form]) -> Shape:
    """Each axis is as long as the array axes that its coordinate indexes, or follows the largest array."""
    program = lowered.program
    # The size of an array that is written anywhere, such as a histogram, says nothing about the elements.
    arguments = [
        form
        for form, path, array in zip(forms, lowered.arrays, program.arrays, strict=True)
        if path.step == "argument" and array.use in (None, "own")
    ]
    candidates = [form for form in arguments if len(form.shape) - form.picture >= program.rank]
    candidates = candidates or [
        form for form in record_forms(lowered, forms) if len(form.shape) >= program.rank
    ]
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
        own = list(signature_of(function).parameters.values())
    except ValueError:  # a built-in, such as `len`
        own = [inspect.Parameter("array", inspect.Parameter.POSITIONAL_ONLY)]
    if all(p.name in parameters and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in own):
        places = {p.name: parameters.index(p.name) for p in own}

        def by_name(args: Sequence[Any]) -> Any:
            return function(**{name: args[i] for name, i in places.items()})

        return partial(_measure, by_name, frozenset(places.values()))
    count = sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in own)
    end = None if any(p.kind is p.VAR_POSITIONAL for p in own) else bound + count
    return partial(_measure, lambda args: function(*args[bound:end]), range(bound, end or sys.maxsize))


def _measure(function: Callable[[Sequence[Any]], Any], used: Container[int], args: tuple[Any, ...]) -> Shape:
    """The caller's own objects come first, since a function may tell them apart by what they lack."""
    for value in args:
        if isinstance(value, _RECORDS) and axes_of(value):  # its own `len` would count its fields
            args = tuple([shaped(one) if axes_of(one) else one for one in args])
            break
    try:
        lengths = function(args)
    except (AttributeError, TypeError):
        measurable = [shaped(value) if i in used else value for i, value in enumerate(args)]
        if all(map(operator.is_, measurable, args)):
            raise
    else:
        return as_shape(lengths, "shape")
    return as_shape(function(measurable), "shape")
