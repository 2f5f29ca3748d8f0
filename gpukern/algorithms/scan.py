"""Running totals: add up blocks of four, scan those totals, then run through each block."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.types import BOOL, F32, I32, U32, Type

from ..form import Array, Shape, form_of
from ..scopes import tidy
from . import host
from .arguments import engine_of, on_device, valid_axis
from .lines import Along, Down
from .overflow import checked_totals
from .passes import Step, Words, plain_view, run, wide_totals
from .reshape import copied
from .rules import outputs, rule_for


@tidy
def cumsum(values: Any, axis: int | None = None, *, pipeline: bool = False) -> Any:
    """The running totals of an array or a texture along `axis`, or of all its elements in order.

    Integer totals are exact, as int64 (uint64 for uint32). With `pipeline` the result is a texture, and a
    total that does not fit its 32 bits is a KernelOverflowError.
    """
    texture = on_device(engine_of(values), values, "values")
    element, shape = texture._form.element, texture.shape
    along = 0 if axis is None else valid_axis(axis, len(shape))
    if axis is None or not shape:
        shape = (texture.size,)
    if host.is_for_host(texture):
        function = partial(_with_numpy, element, shape, along)
        form = form_of(shape, I32 if element is BOOL else element)
        return host.compute("cumsum", function, [texture], form, pipeline)

    words: Words = (copied(texture, "cumsum", shape) if len(shape) < texture.ndim else plain_view(texture),)
    rule, wide = rule_for("sum", element), element is not F32 and not pipeline
    direction = Along() if along == len(shape) - 1 else Down(np.uint32(prod(shape[along + 1 : -1])))
    step = Step(words, rule.to_states() if wide else rule, direction, np.uint32(shape[along]))
    if pipeline and element in (I32, U32):
        return checked_totals(texture._engine, "cumsum", partial(_scan, step, shape, along))
    words = _scan(step, shape, along)
    return wide_totals(words, element) if wide else words[0] if pipeline else words[0].to_array()


def _with_numpy(element: Type, shape: Shape, axis: int, values: Array) -> Array:
    totals = values.reshape(shape).cumsum(axis, host.total_type(element))
    return totals.astype(np.float32) if element is F32 else totals


def _scan(step: Step, shape: Shape, axis: int) -> Words:
    engine, blocks = step.words[0]._engine, -(-shape[axis] // 4)
    fewer = (*shape[:axis], blocks, *shape[axis + 1 :])
    count, rule = np.uint32(blocks), step.rule.on_states().to_states()
    totals = map(plain_view, run(engine, "cumsum", _block_totals, fewer, step, count))
    before = Step(tuple(totals), rule, step.direction, count)
    if blocks > 1:
        before = replace(before, words=tuple(map(plain_view, _scan(before, fewer, axis))))
    return run(engine, "cumsum", _running_totals, shape, step, before)


def _block_totals(step: Step, blocks: Any) -> dict[str, Any]:
    line, block = step.direction.here(blocks)
    total = step.state(line, 4 * block)
    for k in (1, 2, 3):
        if np.uint32(4 * block + k) < step.length:
            total = step.rule.merge(total, step.state(line, 4 * block + k))
    return outputs(total)


def _running_totals(step: Step, before: Step) -> dict[str, Any]:
    """`before` holds the running totals of whole blocks. Along a row, a block is a texel."""
    line, j = step.direction.here(step.length)
    total = step.state(line, j)
    for k in (1, 2, 3):
        if j & 3 >= k:
            total = step.rule.merge(step.state(line, j - k), total)
    if j >> 2 > 0:
        total = step.rule.merge(before.state(line, (j >> 2) - 1), total)
    return outputs(step.rule.finish(total, 0))
