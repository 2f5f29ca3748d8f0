"""Calls of a native function's Python twin, which is the one thing here that runs element by element."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.language.vectors import vector_of

from .lanes import Lanes


def call(lanes: Lanes, native: ir.Native, arguments: Sequence[Any]) -> list[Any]:
    """The components of the result. The twin sees only live lanes, whose arguments are meaningful."""
    assert native.python is not None
    if not any(argument.ndim for argument in arguments):
        return list(_results(native, native.python, [[argument.item() for argument in arguments]])[0])
    positions = lanes.where(lanes.live)
    columns = [lanes.flat(argument).take(positions).tolist() for argument in arguments]
    rows = _results(native, native.python, list(zip(*columns, strict=True)))
    results = np.zeros((rows.shape[1], lanes.size), rows.dtype)
    results[:, positions] = rows.T
    return list(results.reshape(-1, *lanes.shape))


def _results(native: ir.Native, twin: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> Any:
    type, width = native.result
    rows = []
    for numbers in map(iter, calls):
        result = twin(
            *[next(numbers) if n == 1 else vector_of(islice(numbers, n)) for _, n in native.parameters]
        )
        rows.append([result] if width == 1 else list(result))
    if type.is_integer:
        return np.array([[type.wrap(int(n)) for n in row] for row in rows], type.dtype)
    return np.array(rows, type.dtype)
