"""Running the algorithms' own kernels, and reading their results. Callers hold a scope open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.types import U32, Type

from ..engine import Engine
from ..form import Array, Form, Shape, form_of
from ..fusion.chains import open_combination
from ..kernels import Kernel
from ..sites import caller
from ..texture import Texture, make_texture
from .lines import Direction
from .rules import Rule, State

Words: TypeAlias = tuple[Texture, ...]  # a texture for each word of a state


@dataclass(frozen=True)
class Step:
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


class _Home:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._functions: dict[str, Any] = {}


def run(engine: Engine, name: str, function: Callable[..., Any], shape: Shape, *args: Any) -> Words:
    """One pass of a function that returns a dict. The shape may have any rank, 0 included.

    The kernel is made anew, so it has no previous result to clone and keeps no engine alive. The engine
    remembers what it compiled.
    """
    home = _Home(engine)
    settings = {"shape": _plain_shape(engine, shape), "pipeline": True, "bounds": "zero", "overflow": "wrap"}
    kernel = Kernel(function, lambda: home, settings)
    kernel.__name__ = name
    combination = open_combination.set(None)  # a pass has nothing to gain from being put off
    try:
        words = tuple(kernel(*args).values())
    finally:
        open_combination.reset(combination)
    if settings["shape"] != shape:
        for texture in words:
            engine.perform(_reshape, texture, form_of(shape, texture._form.element))
    return words


def _reshape(texture: Texture, form: Form) -> None:
    texture._storage().footprint = texture._engine.backend.footprint(form)
    texture._form = form


def plain_view(texture: Texture) -> Texture:
    """Another handle on a texture's numbers, with one to three axes. It is only for passes to read."""
    engine, site = texture._engine, caller()

    def share() -> Texture:
        view = make_texture(engine, engine.backend.batch(texture._drawn), site)
        view._form = form_of(_plain_shape(engine, texture.shape), texture._form.element)
        return view

    return engine.perform(share)


def _plain_shape(engine: Engine, shape: Shape) -> Shape:
    """The shape of fewest axes that lies in a texture as this one does, so that few ranks are compiled."""
    if len(shape) < 3:
        return shape or (1,)
    rows = (prod(shape[:-1]), shape[-1])
    own, merged = (engine.backend.footprint(form_of(either, U32)).layout for either in (shape, rows))
    return rows if own == merged else (prod(shape[:-2]), *shape[-2:])


def wide_totals(words: Sequence[Texture], element: Type) -> Array:
    """Read back the integer totals of elements of this type, as the 64-bit numbers that NumPy gives."""
    low, high = (texture.to_array() for texture in words)
    totals = high.astype(np.uint64)
    totals <<= np.uint64(32)
    totals |= low
    return totals if element is U32 else totals.view(np.int64)
