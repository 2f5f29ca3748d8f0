"""Running totals: add up blocks of four, scan those totals, then run through each block."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.types import I32, Type

from ..core.form import Array, Shape, form_of
from ..runtime.engine import Engine
from ..runtime.handle import Handle
from ..runtime.scopes import tidy
from . import host
from .arguments import on_device, valid_axis
from .lines import Along, Down
from .overflow import checked_totals
from .passes import PassInput, Words, plain_view, run, wide_totals
from .reshape import copied
from .rules import outputs, rule_for


@tidy
def cumsum(engine: Engine, values: Any, axis: int | None, pipeline: bool) -> Array | Handle:
    """What `gpukern.cumsum` gives."""
    handle = on_device(engine, values, "values")
    element, shape = handle.form.element, handle.form.shape
    along = 0 if axis is None else valid_axis(axis, len(shape))
    if axis is None or not shape:
        shape = (handle.form.size,)
    if host.is_for_host(handle):
        function = partial(_with_numpy, element, shape, along)
        form = form_of(shape, I32 if element.is_bool else element)
        return host.compute("cumsum", function, [handle], form, pipeline)

    words: Words = (
        copied(handle, "cumsum", shape) if len(shape) < len(handle.form.shape) else plain_view(handle),
    )
    rule, wide = rule_for("sum", element), not element.is_float and not pipeline
    direction = Along() if along == len(shape) - 1 else Down(np.uint32(prod(shape[along + 1 : -1])))
    source = PassInput(words, rule.to_states() if wide else rule, direction, np.uint32(shape[along]))
    if pipeline and element.is_integer:
        return checked_totals(handle.engine, "cumsum", partial(_scan, source, shape, along))
    words = _scan(source, shape, along)
    return wide_totals(words, element) if wide else words[0] if pipeline else words[0].to_array()


def _with_numpy(element: Type, shape: Shape, axis: int, values: Array) -> Array:
    totals = values.reshape(shape).cumsum(axis, host.total_type(element))
    return totals.astype(element.dtype) if element.is_float else totals


def _scan(source: PassInput, shape: Shape, axis: int) -> Words:
    engine, blocks = source.words[0].engine, -(-shape[axis] // 4)
    fewer = (*shape[:axis], blocks, *shape[axis + 1 :])
    count, rule = np.uint32(blocks), source.rule.on_states().to_states()
    totals = map(plain_view, run(engine, "cumsum", _block_totals, fewer, source, count))
    before = PassInput(tuple(totals), rule, source.direction, count)
    if blocks > 1:
        before = replace(before, words=tuple(map(plain_view, _scan(before, fewer, axis))))
    return run(engine, "cumsum", _running_totals, shape, source, before)


def _block_totals(source: PassInput, blocks: Any) -> dict[str, Any]:
    line, block = source.direction.here(blocks)
    total = source.state(line, 4 * block)
    for k in (1, 2, 3):
        if np.uint32(4 * block + k) < source.length:
            total = source.rule.merge(total, source.state(line, 4 * block + k))
    return outputs(total)


def _running_totals(source: PassInput, before: PassInput) -> dict[str, Any]:
    """`before` holds the running totals of whole blocks. Along a row, a block is a texel."""
    line, j = source.direction.here(source.length)
    total = source.state(line, j)
    for k in (1, 2, 3):
        if j & 3 >= k:
            total = source.rule.merge(source.state(line, j - k), total)
    if j >> 2 > 0:
        total = source.rule.merge(before.state(line, (j >> 2) - 1), total)
    return outputs(source.rule.finish(total, 0))
