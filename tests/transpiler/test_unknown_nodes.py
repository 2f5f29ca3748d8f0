"""A pass or printer that meets a node which it does not know fails, and does not leave the node out."""

import pytest
from gpukern.backends.cpu.translate import translate

from gpukern_transpiler import ir
from gpukern_transpiler.cost import cost_of, weight_of
from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.merges import possible_merges
from gpukern_transpiler.glsl.shader import write_shader
from gpukern_transpiler.layout import Packing
from gpukern_transpiler.passes.fuse import Stage, fuse
from gpukern_transpiler.passes.hoist import hoist
from gpukern_transpiler.passes.pack import pack
from gpukern_transpiler.passes.prove import prove
from gpukern_transpiler.passes.prune import prune
from gpukern_transpiler.passes.rewrite import Rewriter
from gpukern_transpiler.passes.specialise import specialise
from gpukern_transpiler.passes.unroll import unroll, unroll_by_four
from gpukern_transpiler.passes.variance import varying_values
from gpukern_transpiler.types import I32

PASSES = {
    "rewrite": lambda program: Rewriter().program(program),
    "prune": prune,
    "unroll": unroll,
    "by four": unroll_by_four,
    "prove": lambda program: prove(program, {}),
    "specialise": lambda program: specialise(program, [], split_edges=True),
    "fuse": lambda program: fuse([Stage(program, ())], ()),
    "variance": lambda program: varying_values(program.body),
    "pack": lambda program: pack(program, Packing.ROWS, [], True, True),
    "hoist": hoist,
    "merges": lambda program: possible_merges(program.body),
    "cost": lambda program: (cost_of(program.body), weight_of(program.body.statements)),
    "glsl": lambda program: write_shader(program, Dialect()),
    "numpy": translate,
}


def program_of(*statements, result=ir.ONE):
    return ir.Program("f", 1, (), (), (ir.Output(None, I32, 1),), ir.Block(statements, (result,)))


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
