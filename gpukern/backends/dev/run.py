"""Calls a kernel's own function once for each element, so that `breakpoint()` and `print` work in it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.interface import Lowered, Request
from gpukern_transpiler.language.element import Element, running
from gpukern_transpiler.source import read
from gpukern_transpiler.types import BOOL, F32, INT_MAX

from .draws import draw
from .faults import fault_for
from .hooks import Hooks, own_returns
from .results import Misfit, store
from .stage import Stage


def run_function(
    request: Request,
    lowered: Lowered,
    shape: tuple[int, ...],
    scalars: Sequence[int | float | bool],
    arrays: Sequence[np.ndarray[Any, Any]],
    outputs: Sequence[np.ndarray[Any, Any]],
) -> ir.Fault | None:
    """Fill `outputs`, or give the first element's fault. Exceptions that are not faults pass through."""
    program, source = lowered.program, read(request.function)
    runtime = {
        path.key: int(n) for path, n in zip(lowered.scalars, scalars, strict=True) if path.step == "runtime"
    }
    # An integer result may not fit, and the fault has to name the `return` that gave it.
    returns = list(own_returns(source.node))
    mark_returns = len(returns) > 1 and any(output.type not in (F32, BOOL) for output in program.outputs)
    hooks = Hooks(runtime.get("loop_limit", INT_MAX), mark_returns)
    stage = Stage(request, lowered, arrays, hooks)

    code = request.function.__code__
    function, positional = stage.function, stage.arguments[: code.co_argcount]
    keywords = dict(
        zip(code.co_varnames[code.co_argcount :], stage.arguments[code.co_argcount :], strict=False)
    )
    targets = list(zip(program.outputs, outputs, strict=True))
    element = Element(shape, stage.constants, partial(draw, runtime.get("key0", 0), runtime.get("key1", 0)))
    with running(element), np.errstate(all="ignore"):
        for element.flat_index, element.index in enumerate(product(*map(range, shape))):
            element.draws, element.color = 0, None
            stage.last.clear()
            try:
                result = function(*positional, **keywords)
            except Exception as error:
                if fault := fault_for(error, stage.homes, program):
                    return fault
                raise
            try:
                store(
                    element.color if result is None else result,
                    stage.last,
                    request.options,
                    targets,
                    element.index,
                )
            except Misfit as misfit:
                taken = [
                    node.value or node
                    for node in returns
                    if node.lineno in hooks.returned or not mark_returns
                ]
                place = source.node.body if isinstance(source.node, ast.Lambda) else taken[0]
                kind, cause, hint = misfit.args
                return ir.Fault(kind, cause, source.span(place, source.name), program.name, hint)
    return None
