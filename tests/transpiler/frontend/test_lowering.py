"""The shape of the IR and the bindings, where the passes and the runtime rely on it."""

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.interface import DirectIndex
from gpukern_transpiler.language import thread
from gpukern_transpiler.types import F32, I32, U32

ROW, GRID = np.zeros(8, np.float32), np.zeros((8, 9), np.float32)


def found(result, kind):
    return [statement for statement in ir.walk(result.program.body) if isinstance(statement, kind)]


def operations(result):
    return [op.name for op in found(result, ir.Op)]


def test_a_captured_number_is_bound_in_each_type_that_it_is_used_in(lowered):
    k, unused = 2654435761, 10**30

    def kernel(u, a):
        ignored = unused  # noqa: F841
        h = 0
        for _ in range(3):
            h = h * k + u[thread.x]  # the first try at this loop takes `k` for an int32
        return h + a[thread.x] * k

    scalars = lowered(kernel, ROW.astype(np.uint32), ROW).program.scalars
    assert scalars == (ir.ScalarInput("k", U32), ir.ScalarInput("k", F32))


def test_only_a_number_that_sizes_a_list_is_guarded_by_value(lowered):
    size, steps = 3, 4
    result = lowered(lambda a: len([0] * (size + 1)) + sum(range(steps)), ROW)
    assert [guard.expected for guard in result.guards if guard.test == "equal"] == [3]


def test_direct_indexes_are_seen_through_names_and_helpers(lowered):
    def kernel(a, m):
        x = thread.x
        return (lambda i: m[i])(x)[thread.y] + a[x + 1]

    assert lowered(kernel, ROW, GRID).direct == (DirectIndex(0, 1, 0), DirectIndex(1, 1, 1))


def test_a_counter_does_not_depend_on_which_elements_have_left_the_loop(lowered):
    def kernel(a):
        i = 0
        while a[i] < a[thread.x]:
            i += 1
        return i

    (loop,) = found(lowered(kernel, ROW), ir.Loop)
    (branch,) = [statement for statement in loop.body.statements if isinstance(statement, ir.If)]
    position = branch.results.index(loop.body.yields[0])
    assert loop.open_ended and loop.initial[0] is ir.ZERO
    assert branch.otherwise.yields[position] is ir.undefined(I32)


def test_what_follows_an_early_return_is_under_its_condition(lowered):
    def kernel(a):
        if thread.x == 0:
            return 0.0
        return a[thread.x - 1]

    (branch,) = found(lowered(kernel, ROW), ir.If)
    assert branch.condition.name == "eq"
    assert any(isinstance(statement, ir.Load) for statement in branch.otherwise.statements)


def test_literal_powers_and_divisors_take_cheap_forms(lowered):
    result = lowered(lambda a: (a[0] ** 2 + 1) ** -1.5 / 8, ROW)
    assert operations(result) == ["in_range", "mul", "add", "rsqrt", "mul", "mul", "mul"]


def test_wrapping_arithmetic_has_no_checks(lowered):
    kernel = lambda n: abs(-n * n + 1) ** 9 << 2
    assert found(lowered(kernel, 3, rank=1), ir.Check)
    assert not found(lowered(kernel, 3, rank=1, overflow="wrap"), ir.Check)


def test_statements_carry_their_lines_and_variables_their_names(lowered):
    result = lowered("def kernel(a):\n s = 0.0\n for k in range(9):\n  s += a[k]\n return -s", ROW)
    (loop,) = found(result, ir.Loop)
    assert (loop.index.name, loop.carried[0].name) == ("k", "s")
    assert [
        statement.span.line for statement in (loop, *found(result, ir.Load), found(result, ir.Op)[-1])
    ] == [3, 4, 5]
