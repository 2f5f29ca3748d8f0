"""Running the algorithms' own kernels, and reading their results. Callers hold a scope open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.types import U32, Type

from ..calls import launch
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

Words: TypeAlias = tuple[Handle, ...]  # an array for each word of a state

_SETTINGS = Settings(pipeline=True, bounds="zero", overflow="wrap")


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


def run(engine: Engine, name: str, function: Callable[..., Any], shape: Shape, *args: Any) -> Words:
    """One pass of a function that returns a dict. The shape may have any rank, 0 included.

    It is drawn at once, even inside `combine`, as it has nothing to gain from being put off. The engine
    remembers what it compiled.
    """
    plain, parameters = _plain_shape(engine, shape), function.__code__.co_varnames[: len(args)]
    definition = Definition(function, name, parameters, _SETTINGS, {}, (), Pitfalls(name))
    _, (scalars, operands, _), plan, _ = resolve(engine, definition, args, plain)
    words = tuple(engine.perform(launch.to_new_handles, engine, plan, scalars, operands, caller()))
    profiling.charge(name, calls=1)
    if plain != shape:
        for handle in words:
            engine.perform(give_form, handle, form_of(shape, handle.form.element))
    return words


def give_form(handle: Handle, form: Form) -> None:
    """For a new handle, and a form that lies in a texture as its present one does."""
    handle.storage().footprint = handle.engine.backend.footprint(form)
    handle.form = form


def plain_view(handle: Handle) -> Handle:
    """Another handle on the same numbers, with one to three axes. It is only for passes to read."""
    engine, site = handle.engine, caller()

    def share() -> Handle:
        view = new_handle(engine, engine.backend.batch(handle.computed), site)
        view.form = form_of(_plain_shape(engine, handle.form.shape), handle.form.element)
        return view

    return engine.perform(share)


def _plain_shape(engine: Engine, shape: Shape) -> Shape:
    """The shape of fewest axes that lies in a texture as this one does, so that few ranks are compiled."""
    if len(shape) < 3:
        return shape or (1,)
    rows = (prod(shape[:-1]), shape[-1])
    own, merged = (engine.backend.footprint(form_of(either, U32)).layout for either in (shape, rows))
    return rows if own == merged else (prod(shape[:-2]), *shape[-2:])


def wide_totals(words: Sequence[Handle], element: Type) -> Array:
    """Read back the integer totals of elements of this type, as the 64-bit numbers that NumPy gives."""
    low, high = (handle.to_array() for handle in words)
    totals = high.astype(np.uint64)
    totals <<= np.uint64(32)
    totals |= low
    return totals if element.is_unsigned else totals.view(np.int64)
