"""A draw: one shader over one set of targets, with everything that its sizes decide worked out."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import Declined
from gpukern_transpiler.glsl.dialect import ShaderStage
from gpukern_transpiler.glsl.layout import Layout
from gpukern_transpiler.glsl.near_angles import for_near_angles
from gpukern_transpiler.glsl.shader import Shader
from gpukern_transpiler.types import BOOL, F32, F64, I32, I64, U32, U64

from ...core.form import Form, Shape
from ..base import Scalars
from . import inline, watch
from .angles import may_pay
from .buffers import is_small
from .shaders import Program, groups_over

_CODES = {F32: "f", I32: "i", U32: "I", BOOL: "I", F64: "d", I64: "q", U64: "Q"}


@dataclass(frozen=True, slots=True)
class Pass:
    """The shader for some of a program's outputs."""

    shader: Shader
    outputs: tuple[int, ...]
    declined: Sequence[Declined]
    rerunnable: bool


class Draw:
    def __init__(
        self,
        name: str,
        source: Pass,
        stage: ShaderStage,
        shape: Shape,
        target: Layout,
        forms: Sequence[Form],
        layouts: Sequence[Layout],
        loop_passes: int,
        wide: Layout | None = None,
        tries_near: bool = False,
    ) -> None:
        """`target` is the grid that the shader runs over, and `wide` the outputs' layout if that differs.

        angles.py explains `tries_near`.
        """
        self.name = name
        self.shader = shader = source.shader
        self.outputs, self.declined, self.rerunnable = source.outputs, source.declined, source.rerunnable
        self.size = target.size
        stage = "compute" if shader.by_element and stage != "geometry" else stage
        self.stage, self.text, self.vertices = stage, shader.text, 3 if is_small(target.size) else 4
        if shader.inline_text is not None and inline.suits(shader.cost, texels := prod(target.size)):
            self.stage, self.text = "vertex", shader.inline_text
            self.vertices = texels + -texels % 3  # whole triangles, which are dropped faster than points
        pays = tries_near and may_pay(shader, prod(target.size))
        near = for_near_angles(self.text) if pays and source.rerunnable and not shader.natives else None
        self.texts = [near, self.text] if near else [self.text]
        if self.stage == "compute":
            self.texts = [watch.counting_groups(shader, text) for text in self.texts]
        self.text, self.is_near = self.texts[0], near is not None
        self.watched = self.stage != "vertex" and watch.may_be_long(shader, prod(target.size), loop_passes)
        self.waits = self.stage == "fragment" and shader.corners_fetch  # for the draws before it
        self.plain = not self.watched and not self.waits
        arrays = [array for _, array in shader.samplers]
        # The unit of each buffer's first plane.
        self.units = tuple((arrays.index(array), array) for array in dict.fromkeys(arrays))
        self.images = tuple(zip(accumulate(shader.planes, initial=0), source.outputs, strict=False))
        self.groups = groups_over(target.size)
        self.program: Program | None = None

        def fixed(source: ir.Source) -> int:
            kind, item, axis = source
            if kind == "layout":
                return [*layouts, wide or target, target][item].words[axis]
            if kind == "extent":
                return shape[-1 - axis] if axis < len(shape) else 1
            return forms[item].shape[axis] if kind == "length" else 0

        codes = "".join(_CODES[uniform.type] for uniform in shader.uniforms)
        self._pack = struct.Struct(f"={codes}{-struct.calcsize('=' + codes) % 16}x").pack
        self._words: list[ir.Number] = [fixed(uniform.source) for uniform in shader.uniforms]
        self._scalars = [
            (n, u.source.item) for n, u in enumerate(shader.uniforms) if u.source.kind == "scalar"
        ]
        self.fixed_words = None if self._scalars else self._pack(*self._words)

    def take_the_long_way(self) -> None:
        """In one statement, so that Ctrl-C cannot leave the near shader with no one watching it."""
        self.program, self.text, self.is_near = None, self.texts[-1], False

    def words(self, scalars: Scalars) -> bytes:
        words = self._words
        for place, number in self._scalars:
            words[place] = scalars[number]
        return self._pack(*words)
