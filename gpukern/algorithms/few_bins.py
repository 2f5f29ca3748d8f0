"""`bincount` with no writes: each of a few bins looks through all the points."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler.language import thread
from gpukern_transpiler.types import BOOL, F32

from ..runtime.handle import Handle
from .passes import Words, run
from .reduce import Reduction
from .rules import State, add_floats, outputs, rule_for

FEW_BINS = 32
_RUN = 256  # the points that one element looks through; the kernels repeat it


def searched_counts(indices: Handle, bins: int) -> Handle:
    shape = bins, -(-indices.form.size // _RUN)
    counts = run(indices.engine, "bincount", _count_matches, shape, indices)
    return Reduction("bincount", rule_for("sum", BOOL), counts, (1,)).finish((bins,))[0]


def searched_sums(indices: Handle, weights: Handle, bins: int) -> Words:
    shape, rule = (bins, -(-indices.form.size // _RUN)), rule_for("sum", F32)
    lift = rule.lift if weights.form.element.is_float else _whole_weight
    totals = run(indices.engine, "bincount", _add_matches, shape, indices, weights, lift)
    return Reduction("bincount", rule.on_states().to_states(), totals, (1,)).finish((bins,))


def _count_matches(indices: Any) -> dict[str, Any]:
    count = 0
    for k in range(256):
        j = thread.x + k * thread.shape[1]
        count += _is_in_bin(indices, j)
    return outputs((count,))


def _add_matches(indices: Any, weights: Any, lift: Any) -> dict[str, Any]:
    total: State = 0.0, 0.0
    for k in range(256):
        j = thread.x + k * thread.shape[1]
        if _is_in_bin(indices, j):
            total = add_floats(total, lift((weights[j],), j))
    return outputs(total)


def _is_in_bin(indices: Any, j: Any) -> Any:
    return np.uint32(j) < np.uint32(len(indices)) and np.int32(indices[j]) == thread.y


def _whole_weight(element: State, index: Any) -> State:
    """An integer as a float total, with none of its digits lost."""
    low = element[0] * 1 & 255
    return add_floats((float(element[0] - low), 0.0), (float(low), 0.0))
