"""Running totals: add up blocks of four, scan those totals, then run through each block."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ..core.form import Array, Shape, form_of
from ..runtime.engine import Engine
from ..runtime.handle import Handle
from ..runtime.scopes import tidy
from . import host
from .arguments import on_device, valid_axis
from .lines import Along, Down
from .overflow import checked_totals
from .passes import PassInput, Words, plain_view, run_rule, wide_totals
from .reshape import copied
from .rules import may_overflow, outputs, rule_for, stored_type, total_in_words
from .totals import running_totals


@tidy
def cumsum(engine: Engine, values: Any, axis: int | None, pipeline: bool) -> Array | Handle:
    """What `gpukern.cumsum` gives."""
    handle = on_device(engine, values, "values")
    element, shape = handle.form.value_type, handle.form.shape
    if not pipeline and element.is_integer and element.is_wide:  # these totals may not fit, as a texture's
        return cumsum(engine, handle, axis, True).to_array()  # type: ignore[union-attr]
    along = 0 if axis is None else valid_axis(axis, len(shape))
    if axis is None or not shape:
        shape = (handle.form.size,)
    if host.is_for_host(handle):
        function = partial(_with_numpy, shape, along)
        form = form_of(shape, stored_type("sum", element))
        return host.compute("cumsum", function, [handle], form, pipeline)

    words: Words = (
        copied(handle, "cumsum", shape) if len(shape) < len(handle.form.shape) else plain_view(handle),
    )
    in_words = (element.is_integer or element.is_bool) and not pipeline
    rule = total_in_words(element) if in_words else rule_for("sum", element)
    direction = Along() if along == len(shape) - 1 else Down(np.uint32(prod(shape[along + 1 : -1])))
    source = PassInput(words, rule, direction, np.uint32(shape[along]))
    if pipeline and may_overflow("sum", element):
        return checked_totals(handle.engine, "cumsum", partial(_scan, source, shape, along))
    words = _scan(source, shape, along)
    return wide_totals(words, element) if in_words else words[0] if pipeline else words[0].to_array()


def _with_numpy(shape: Shape, axis: int, values: Array) -> Array:
    totals = running_totals(values.reshape(shape), axis)
    return totals.astype(values.dtype, copy=False) if values.dtype.kind in "fc" else totals


def _scan(source: PassInput, shape: Shape, axis: int) -> Words:
    blocks = -(-shape[axis] // 4)
    fewer = (*shape[:axis], blocks, *shape[axis + 1 :])
    count, rule = np.uint32(blocks), source.rule.on_states().to_states()
    states = replace(source, rule=source.rule.to_states())
    totals = map(plain_view, run_rule("cumsum", _block_totals, fewer, states, count))
    before = PassInput(tuple(totals), rule, source.direction, count)
    if blocks > 1:
        before = replace(before, words=tuple(map(plain_view, _scan(before, fewer, axis))))
    return run_rule("cumsum", _running_totals, shape, source, before)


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
