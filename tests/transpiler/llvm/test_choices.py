"""Which instructions and tiles the vectoriser chooses, and what it says of those that are slow."""

import numpy as np
import pytest

from gpukern import thread
from gpukern_transpiler import source
from gpukern_transpiler.errors import CompileError
from gpukern_transpiler.llvm.affine import Affine, X
from gpukern_transpiler.llvm.passes.interior import interior_of
from gpukern_transpiler.llvm.pipeline import short_axes
from gpukern_transpiler.llvm.target import Target
from tests.transpiler.llvm.test_vector_code import CASES, halvings, long_lists, looked_up

SHAPE = 64, 200


def module_of(built, name, **options):
    case = CASES[name]
    return built(case.kernel, case.arguments(SHAPE), SHAPE, bounds=case.bounds, **options).module


@pytest.mark.parametrize(
    "name",
    ["clamp", "wrap", "zero", "guarded", "sliding", "product", "causal", "pixels", "strided", "transposed"],
)
def test_regular_reads_are_not_gathered(built, name):
    assert module_of(built, name).declined == ()


def test_a_border_is_not_gathered_either(built):
    assert "masked.gather" not in module_of(built, "clamp").text
    assert "masked.gather" in module_of(built, "clamp", off=["edges"]).text


def test_a_gather_is_reported_at_its_line(built):
    (declined,) = module_of(built, "looked-up").declined
    assert declined.span.line == looked_up.__code__.co_firstlineno + 1
    assert "`table`" in declined.reason


def test_a_list_with_a_varying_index_is_reported(built):
    assert any("list" in declined.reason for declined in module_of(built, "histogram").declined)


def test_the_interior_of_a_stencil(built):
    def smooth(a):
        return a[thread.x - 2] + a[thread.x + 5]

    interior = interior_of(built(smooth, [np.ones(9, np.float32)], (9,), bounds="clamp").program)
    assert Affine({X: 1}, -2) in interior.conditions
    assert len(interior.inside) == 2


def test_a_tile_shares_the_loads_of_a_product(built):
    """Four rows by four vectors take sixteen multiplications and four loads. The border has one vector."""
    text = module_of(built, "product").text
    assert text.count("fmul") == 20
    assert text.count("load <16 x float>") == 4
    assert module_of(built, "product", off=["tiles"]).text.count("fmul") == 2


def test_a_loop_of_unknown_length_polls_the_stop_flag(built):
    a = np.ones(SHAPE, np.int32)
    once_a_row = module_of(built, "bools").text.count("load volatile")
    assert built(halvings, [a], SHAPE).module.text.count("load volatile") == once_a_row + 2


@pytest.mark.parametrize(
    ("shape", "short"),
    [
        ((512, 512, 3), (3,)),
        ((999, 3, 3), (3, 3)),
        ((999, 8), ()),
        ((9, 3), ()),
        ((4,) * 6, ()),
        ((5000,), ()),
    ],
)
def test_short_axes(shape, short):
    assert short_axes(shape) == short


def test_lists_fit_the_stack_or_are_refused(built):
    a = np.ones(9, np.int32)
    assert any("room for 4" in declined.reason for declined in built(long_lists, [a], (9,)).module.declined)
    lines = [
        f"    v{n} = [0] * 4096\n    v{n}[a[thread.x]] = 1\n    total += v{n}[a[0]]\n" for n in range(13)
    ]
    with pytest.raises(CompileError, match="local lists take"):
        built(source.define("def f(a):\n    total = 0\n" + "".join(lines) + "    return total"), [a], (9,))


@pytest.mark.parametrize("name", CASES)
def test_the_code_compiles_for_arm(built, name):
    jit = pytest.importorskip("gpukern.backends.llvm.jit")
    jit.llvm.initialize_all_targets()
    jit.llvm.initialize_all_asmprinters()
    arm = jit.Processor("aarch64-unknown-linux-gnu", "generic", "+neon")
    text = module_of(built, name, target=Target.for_features(arm.triple, arm.features)).text
    assert jit.object_code(text, arm).startswith(b"\x7fELF")
