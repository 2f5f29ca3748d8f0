"""Running the algorithms' own kernels, and reading their results. Callers hold a scope open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gpukern_transpiler.interface import Precision
from gpukern_transpiler.types import U32, Type

from ..calls import launch, writing
from ..calls.pitfalls import Pitfalls
from ..calls.resolve import Definition, resolve
from ..core import profiling
from ..core.form import Array, Form, Shape, form_of
from ..core.settings import Settings
from ..core.sites import caller
from ..runtime.engine import Engine
from ..runtime.handle import Handle, new_handle
from .lines import Direction
from .rules import Rule, State

T = TypeVar("T")
Words: TypeAlias = tuple[Handle, ...]  # an array for each word of a state


@dataclass(frozen=True)
class PassInput:
    """What a pass reads, as an argument of its kernel."""

    words: Words
    rule: Rule
    direction: Direction
    length: np.uint32  # of a line

    def state(self, line: Any, j: Any, whole: Any = False) -> State:
        """That of a line's `j`-th element. Its index is `j`, or with `whole` its place in the whole array."""
        length = np.int32(self.length)
        words = tuple([self.direction.read(array, line, length, j) for array in self.words])
        return self.rule.lift(words, self.direction.position(self.words[0], line, length, j) if whole else j)


@cache
def _settings(result: Type | None, precision: Precision | None) -> Settings:
    dtype = None if result is None else result.dtype
    return Settings(pipeline=True, bounds="zero", overflow="wrap", dtype=dtype, precision=precision)


def run(
    engine: Engine,
    name: str,
    function: Callable[..., Any],
    shape: Shape,
    *args: Any,
    result: Type | None = None,
    double: bool = False,
) -> Words:
    """One pass of a function that returns a dict. The shape may have any rank, 0 included.

    It is drawn at once, even inside `combine`, as it has nothing to gain from being put off. The engine
    remembers what it compiled. It is in double precision if `double`, or if it reads 64-bit numbers.
    """
    plain, settings = _plain_shape(engine, shape), _settings(result, "double" if double else None)
    words = tuple(_call(launch.to_new_handles, engine, name, function, settings, plain, args))
    if plain != shape:
        for handle in words:
            engine.perform(give_form, handle, form_of(shape, handle.form.element))
    return words


def accumulate(
    engine: Engine,
    name: str,
    function: Callable[..., Any],
    size: int,
    form: Form,
    *args: Any,
    double: bool = False,
) -> Handle:
    """A pass of that many elements, whose function writes to its first parameter. That starts as zeros."""
    args = np.zeros(form.shape, form.element.dtype), *args
    settings = _settings(None, "double" if double else None)
    written, _ = _call(writing.write_handles, engine, name, function, settings, (size,), args)
    return written[0]


def _call(
    draw: Callable[..., T],
    engine: Engine,
    name: str,
    function: Callable[..., Any],
    settings: Settings,
    shape: Shape,
    args: tuple[Any, ...],
) -> T:
    parameters = function.__code__.co_varnames[: len(args)]
    definition = Definition(function, name, parameters, settings, {}, (), Pitfalls(name))
    _, (scalars, operands, *_), plan, _ = resolve(engine, definition, args, shape)
    result = engine.perform(draw, engine, plan, scalars, operands, caller())
    profiling.charge(name, calls=1)
    return result


def give_form(handle: Handle, form: Form) -> None:
    """For a new handle, and a form that lies in a texture as its present one does."""
    handle.storage().footprint = handle.engine.backend.footprint(form)
    handle.form = form


def plain_view(handle: Handle) -> Handle:
    """Another handle on the same numbers, with one to three axes. It is only for passes to read."""
    engine, site = handle.engine, caller()

    def share() -> Handle:
        view = new_handle(engine, engine.backend.batch(handle.computed), site)
        form = handle.form
        is_levels = form.picture and form.element.is_integer  # which a kernel must still read as colours
        view.form = form_of(_plain_shape(engine, form.shape), form.element, is_levels)
        return view

    return engine.perform(share)


def _plain_shape(engine: Engine, shape: Shape) -> Shape:
    """The shape of fewest axes that lies in a texture as this one does, so that few ranks are compiled."""
    if len(shape) < 3:
        return shape or (1,)
    rows = (prod(shape[:-1]), shape[-1])
    own, merged = (engine.backend.footprint(form_of(either, U32)).layout for either in (shape, rows))
    return rows if own == merged else (prod(shape[:-2]), *shape[-2:])


def run_rule(name: str, function: Callable[..., Any], shape: Shape, source: PassInput, *args: Any) -> Words:
    """A pass in the precision of its source's rule, and with that rule's type of result."""
    engine, rule = source.words[0].engine, source.rule
    return run(engine, name, function, shape, source, *args, result=rule.result, double=rule.double)


def wide_totals(words: Sequence[Handle], element: Type) -> Array:
    """Read back the totals of integers of up to 32 bits, as the 64-bit numbers that NumPy gives."""
    low, high = (handle.to_array() for handle in words)
    totals = high.astype(np.uint64)
    totals <<= np.uint64(32)
    totals |= low
    return totals if element.is_unsigned else totals.view(np.int64)


def rounded_totals(words: Sequence[Handle]) -> Array:
    """Read back the totals of 64-bit integers, as float64."""
    low, high = (handle.to_array() for handle in words)
    # With a signed low word, a small negative total is not the difference of two large floats.
    with np.errstate(over="ignore"):
        carried = np.asarray(high + (low >> np.uint64(63)))
    return np.asarray(carried.view(np.int64) * 2.0**64 + low.view(np.int64))
