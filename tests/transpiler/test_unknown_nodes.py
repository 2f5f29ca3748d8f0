"""A pass or printer that meets a node which it does not know fails, and does not leave the node out."""

from collections import defaultdict
from dataclasses import dataclass, replace

import pytest

from gpukern.backends.numpy.translate import translate
from gpukern_transpiler import ir
from gpukern_transpiler.building.cost import cost_of, lightest_weight, weight_of
from gpukern_transpiler.glsl.bit_merges import possible_merges
from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.layout import Packing
from gpukern_transpiler.glsl.lists import in_memory
from gpukern_transpiler.glsl.loops import loop_depth, loop_passes
from gpukern_transpiler.glsl.passes.by_four import unroll_by_four
from gpukern_transpiler.glsl.passes.edges import specialise_and_split_edges
from gpukern_transpiler.glsl.passes.pack import pack
from gpukern_transpiler.glsl.shader import write_shader
from gpukern_transpiler.interface import Lowered, Path
from gpukern_transpiler.passes.gains import gains
from gpukern_transpiler.passes.hoist import hoist
from gpukern_transpiler.passes.precompute import precompute
from gpukern_transpiler.passes.prove import Proof, prove
from gpukern_transpiler.passes.prune import prune
from gpukern_transpiler.passes.rewrite import Rewriter
from gpukern_transpiler.passes.specialise import specialise
from gpukern_transpiler.passes.unroll import unroll
from gpukern_transpiler.passes.variance import varying_values
from gpukern_transpiler.types import I32

PASSES = {
    "rewrite": lambda program: Rewriter().program(program),
    "prune": prune,
    "unroll": unroll,
    "by four": unroll_by_four,
    "prove": lambda program: prove(program, {}),
    "specialise": lambda program: specialise(program, []),
    "edges": lambda program: specialise_and_split_edges(program, []),
    "precompute": lambda program: precompute(with_a_scalar(program)),
    "gains": gains,
    "loop passes": lambda program: loop_passes(Proof(program, frozenset(), defaultdict(int), None)),
    "loop depth": lambda program: loop_depth(program.body.statements),
    "lists": lambda program: in_memory(program.body),
    "lightest weight": lambda program: lightest_weight(program.body.statements),
    "values read": lambda program: ir.values_read(program.body),
    "variance": lambda program: varying_values(program.body),
    "pack": lambda program: pack(program, Packing.ROWS, [], True, True),
    "hoist": hoist,
    "merges": lambda program: possible_merges(program.body),
    "cost": lambda program: (cost_of(program.body), weight_of(program.body.statements)),
    "glsl": lambda program: write_shader(program, Dialect()),
    "numpy": translate,
}


def with_a_scalar(program):
    program = replace(program, scalars=(ir.ScalarInput("n", I32),))
    return Lowered(program, (), (Path(None, "argument", 0),), (), (), False, True)


def program_of(*statements, result=ir.ONE):
    return ir.Program("f", 1, (), (), (ir.Output(None, I32, ()),), ir.Block(statements, (result,)))


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("in_a_loop", [False, True])
def test_an_unknown_statement(name, in_a_loop):
    def around(*statements):
        body = ir.Block(statements, (ir.FALSE,))
        loop = ir.Loop(ir.extent(0), ir.Variable(I32), (), (), body, (), None)
        return program_of(loop) if in_a_loop else program_of(*statements)

    class Novel:
        span = None

    PASSES[name](around())
    with pytest.raises(AssertionError, match="Novel"):
        PASSES[name](around(Novel()))


@pytest.mark.parametrize("name", ["glsl", "numpy"])
def test_a_value_that_nothing_defines(name):
    with pytest.raises(AssertionError, match="nothing defines this Variable"):
        PASSES[name](program_of(result=ir.Variable(I32)))


@dataclass(eq=False)
class Foreign(ir.TargetOp):
    """An operation of some other target."""


@pytest.mark.parametrize("name", ["rewrite", "specialise", "variance", "pack", "glsl", "numpy"])
def test_an_operation_of_another_target(name):
    result = ir.Variable(I32)
    with pytest.raises(AssertionError, match=r"target|packed"):
        PASSES[name](program_of(Foreign((), (result,), None), result=result))


def test_a_targets_own_operation_is_pruned_and_hoisted_like_any_other():
    used, unused = (Foreign((ir.coord(0),), (ir.Variable(I32),), None) for _ in range(2))
    last, result = ir.Variable(I32), ir.Variable(I32)
    body = ir.Block((used, unused), (*used.results, ir.FALSE))
    loop = ir.Loop(ir.extent(0), ir.Variable(I32), (last,), (ir.ZERO,), body, (result,), None)
    ahead, loop = hoist(prune(program_of(loop, result=result))).body.statements
    assert ahead is used and loop.body.statements == ()
