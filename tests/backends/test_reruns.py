"""Which programs may run twice. conformance/backends/test_single_draws.py has those that may not."""

from dataclasses import replace
from typing import get_args

import pytest

from gpukern import thread
from gpukern.backends.reruns import may_rerun
from gpukern_transpiler import ir
from gpukern_transpiler.types import I32


class Unknown:
    """A kind of statement that is still to be invented."""


def block(*statements):
    return ir.Block(statements, ())


def program(*statements):
    return ir.Program("example", 1, (), (), (), block(*statements))


def in_loop(statement):
    return ir.Loop(ir.ONE, ir.Variable(I32), (), (), block(statement), (), None)


def in_branch(statement):
    return ir.If(ir.TRUE, block(), block(statement), (), None)


@pytest.mark.parametrize("place", [lambda s: s, in_loop, in_branch, lambda s: in_loop(in_branch(s))])
def test_a_statement_of_an_unknown_kind_rules_it_out_at_any_depth(place):
    addition = ir.Op(I32, "add", (ir.ONE, ir.ONE), None)
    assert may_rerun(program(addition, place(addition)))
    assert not may_rerun(program(addition, place(Unknown())))


def test_a_kernel_that_writes_only_its_own_lists_and_outputs_may(compiled_gpu):
    def count(a):
        counts = [0] * 40
        for value in a:
            if value > 0:
                counts[value] += 1
        return counts[thread.x]

    plan = compiled_gpu.kernel(count, shape=4)._prepare(([1, 2, 2, 0, 3],), {})
    kinds = {type(statement) for statement in ir.walk(plan.program.body)}
    assert kinds >= set(get_args(ir.Statement)) - {ir.Call, ir.TargetOp, ir.Write, ir.Recall}
    assert may_rerun(plan.program) and plan.routine.rerunnable
    assert not may_rerun(replace(plan.program, body=block(*plan.program.body.statements, Unknown())))
