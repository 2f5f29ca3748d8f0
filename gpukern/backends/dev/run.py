"""Calls a kernel's own function once for each element, so that `breakpoint()` and `print` work in it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextvars import Token
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.errors import Span
from gpukern_transpiler.interface import Lowered, Request
from gpukern_transpiler.language.element import Element, running
from gpukern_transpiler.language.vectors import array_maker
from gpukern_transpiler.source import FunctionSource, read
from gpukern_transpiler.types import INT_MAX

from .arrays import local
from .draws import draw, draw_double
from .faults import fault_for, is_on, unsigned_checks
from .hooks import Hooks, own_returns
from .numbers import in_force, refuses_misfits
from .results import Misfit, Results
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
    numbers = zip(lowered.scalars, scalars, strict=True)
    runtime = {path.key: int(number) for path, number in numbers if path.step == "runtime"}
    # An integer result may not fit, and the fault has to name the `return` that gave it.
    has_integers = request.options.integer_result is not None or any(
        output.type.is_integer for output in program.outputs
    )
    hooks = Hooks(
        runtime.get("loop_limit", INT_MAX), has_integers and len(list(own_returns(source.node))) > 1
    )
    stage = Stage(request, lowered, arrays, hooks)
    keys = runtime.get("key0", 0), runtime.get("key1", 0)
    element = Element(shape, stage.constants, partial(draw_double if lowered.double else draw, *keys))
    results = Results(program, request.options, stage.numbers, outputs)
    misfits = partial(is_on, unsigned_checks(program), stage.locations)
    tokens: list[Token[Any]] = [
        refuses_misfits.set(misfits),
        in_force.set(stage.numbers),
        array_maker.set(local),
    ]
    try:
        with running(element), np.errstate(all="ignore"):
            fault = _run_elements(request, program, stage, element, results)
            for array in stage.written.values():
                fault = fault or array.cells.finish()
    except Misfit as misfit:
        kind, cause, hint = misfit.args
        fault = ir.Fault(kind, cause, _result_span(source, hooks), program.name, hint)
    finally:
        for token in tokens:
            token.var.reset(token)
    stage.clear()  # not after an exception, whose frames a debugger may yet visit
    return fault


def _run_elements(
    request: Request, program: ir.Program, stage: Stage, element: Element, results: Results
) -> ir.Fault | None:
    code, arguments = request.function.__code__, stage.arguments
    positional = arguments[: code.co_argcount]
    keywords = {code.co_varnames[n]: arguments[n] for n in range(code.co_argcount, len(arguments))}
    for flat_index, index in enumerate(product(*map(range, element.shape))):
        element.index, element.flat_index, element.draws, element.color = index, flat_index, 0, None
        try:
            result = stage.function(*positional, **keywords)
        except Exception as error:
            if fault := fault_for(error, stage.locations, program):
                return fault
            raise
        results.store(element.color if result is None else result, stage.last, index)
    return None


def _result_span(source: FunctionSource, hooks: Hooks) -> Span:
    if isinstance(source.node, ast.Lambda):
        return source.span(source.node.body, source.name)
    taken = next(
        node for node in own_returns(source.node) if not hooks.returned or node.lineno in hooks.returned
    )
    return source.span(taken.value or taken, source.name)
