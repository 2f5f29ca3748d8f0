import sys

import numpy as np
import pytest

from gpukern import GPU
from gpukern_transpiler import ir, source
from gpukern_transpiler.frontend import lower
from gpukern_transpiler.interface import Options, Request
from gpukern_transpiler.types import BOOL, STORED_TYPES, ArrayType, computed


def array_type(value, name, double):
    if not isinstance(value, np.ndarray):
        return None
    width = value.shape[-1] if 2 <= value.shape[-1] <= 4 else None
    stored = STORED_TYPES[value.dtype]
    return ArrayType(computed(stored, double) if stored.is_wide else stored, value.ndim, width)


def stored_type(value, name):
    return array_type(value, name, True)


def verify(block, visible):
    """Every value is defined before it is used, in a block that is still open, and types agree."""
    visible = set(visible)

    def used(*values):
        assert all(
            isinstance(v, ir.Const | ir.Undefined | ir.Coord | ir.Uniform) or v in visible for v in values
        )

    def types(values):
        return [value.type for value in values]

    for statement in block.statements:
        used(*ir.operands_of(statement))
        if isinstance(statement, ir.Read | ir.Store):
            used(statement.table)
        elif isinstance(statement, ir.If):
            for arm in (statement.then, statement.otherwise):
                verify(arm, visible)
                assert types(arm.yields) == types(statement.results)
        elif isinstance(statement, ir.Loop):
            verify(statement.body, visible | {statement.index, *statement.carried})
            assert types(statement.body.yields) == [*types(statement.carried), BOOL]
            assert types(statement.initial) == types(statement.carried)
        visible.add(statement)
        visible.update(getattr(statement, "results", ()))
    used(*block.yields)


@pytest.fixture(scope="session")
def lowered():
    """Lower a function or source text as the runtime would, and check that the IR is well formed."""

    def lowered(function, *arguments, **options):
        function = source.define(function) if isinstance(function, str) else function
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + 10_000)
        try:
            result = lower(
                Request(
                    function, arguments, Options("kernel", **options), array_type, stored_type=stored_type
                )
            )
            verify(result.program.body, ())
            carriers = [out.type.carrier for out in result.program.outputs for _ in range(out.yields)]
            assert [value.type for value in result.program.body.yields] == carriers
        finally:
            sys.setrecursionlimit(limit)
        return result

    return lowered


@pytest.fixture(scope="module")
def cpu():
    with GPU("cpu", stage="numpy") as gpu:
        yield gpu
