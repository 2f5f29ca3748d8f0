"""The formulas for doubles and for halves, with NumPy standing in for each kind of target."""

import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern_transpiler import ir
from gpukern_transpiler.building.builder import Builder
from gpukern_transpiler.formulas import expand, is_expanded
from gpukern_transpiler.formulas.expansion import FORMULAS
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import F32, F64, I64, U64
from tests import fit_constants
from tests.double_cases import DOUBLE_CASES, EDGES, WHOLE_DOUBLES, Draws, around_every_half, trial
from tests.formula_machines import FLUSHING, FUSED, PLAIN, SLOPPY

EXPANDED = [intrinsic for intrinsic in INTRINSICS.values() if is_expanded(intrinsic)]


def expanded(make, *types):
    build = Builder()
    results = make(build, *map(ir.Variable, types))
    return list(ir.walk(expand(ir.Program("f", 1, (), (), (), build.end(results))).body))


@pytest.mark.parametrize("machine", [PLAIN, FUSED, FLUSHING, SLOPPY], ids=str)
@pytest.mark.parametrize("name", DOUBLE_CASES)
def test_formula_keeps_its_promise(name, machine):
    sample = trial(DOUBLE_CASES[name])
    got = machine.apply(name, sample.operands)
    if name == "floordiv" and machine.sloppy:  # a quotient this large is as accurate as the division
        large = np.abs(sample.nearest) > 2.0**49
        assert sample.errors(got)[large].max() <= 2
        got[large] = sample.nearest[large]
    sample.check(got, machine.flushes)


@pytest.mark.parametrize("machine", [PLAIN, FUSED, FLUSHING], ids=str)
def test_whole_results_are_exact(machine):
    for name, operands, result in WHOLE_DOUBLES:
        assert_array_equal(machine.apply(name, list(map(np.array, operands))), result, err_msg=name)


@pytest.mark.parametrize("name", ["fmod", "remainder", "mod", "floordiv"])
def test_a_constant_divisor_changes_nothing(name):
    draw = Draws(500, 0)
    x = np.concatenate([draw.sizes(), draw.between(-9, 9), draw.integers(-9, 9) / 2, EDGES])
    for divisor in map(np.float64, [*EDGES, 0.25, -4, 2.0**999, 2.0**1023, math.tau]):
        with np.errstate(all="ignore"):
            want = DOUBLE_CASES[name].rough(x, np.full_like(x, divisor))
        got = PLAIN.apply(name, [x, divisor])
        assert_array_equal(got, want, err_msg=str(divisor))
        assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]), err_msg=str(divisor))


@pytest.mark.parametrize("machine", [PLAIN, FUSED], ids=str)
def test_bounded_functions_stay_within_their_bounds(machine):
    peaks = np.add.outer(np.arange(1, 50) * np.pi / 2, Draws(200, 0).sizes(1e-16, 1e-6)).ravel()
    for name, x in [("sin", peaks), ("cos", peaks), ("tanh", peaks - 40), ("erf", peaks - 40)]:
        got = machine.apply(name, [x])
        assert (got.min(), got.max()) == (-1, 1), name
    assert machine.apply("cosh", [Draws(2000, 0).sizes(1e-17, 1e-6)]).min() == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("machine", [PLAIN, FLUSHING], ids=str)
def test_rounding_to_half_is_numpys_at_every_tie(machine, dtype):
    x, want = around_every_half(dtype)
    got = machine.apply("round_to_half", [x])
    assert_array_equal(got, want)
    assert_array_equal(np.signbit(got), np.signbit(want))


def test_rounding_to_half_takes_no_arithmetic_in_double():
    ops = expanded(lambda build, x: [build.op("round_to_half", x)], F64)
    assert {op.name for op in ops if op.args[0].type is F64} == {"high_word", "low_word", "to_float32"}


@pytest.mark.parametrize("intrinsic", EXPANDED, ids=lambda i: f"{i.name}-{i.parameters[0]}")
def test_a_formula_has_only_primitives_and_no_loop(intrinsic):
    statements = expanded(lambda build, *args: [build.op(intrinsic.name, *args)], *intrinsic.parameters)
    for op in [statement for statement in statements if type(statement) is not ir.If]:
        assert type(op) is ir.Op and op.type not in (I64, U64)
        assert not is_expanded(INTRINSICS[op.name, tuple(arg.type for arg in op.args)])


def test_every_formula_is_used_and_has_a_case():
    assert {intrinsic.name for intrinsic in EXPANDED} == set(FORMULAS) == {*DOUBLE_CASES, "round_to_half"}


@pytest.mark.parametrize(("names", "count"), [(("sin", "cos", "tan"), 1), (("mod", "floordiv", "fmod"), 2)])
def test_related_functions_share_their_long_path(names, count):
    statements = expanded(lambda build, *args: [build.op(name, *args) for name in names], *[F64] * count)
    assert sum(type(statement) is ir.If for statement in statements) == 1


def test_a_long_path_inside_a_branch_is_not_shared_outside_it():
    def make(build, x):
        arms = []
        for name in ("sin", "tan"):
            build.begin()
            arms.append(build.end([build.op(name, x)]))
        return [*build.branch(build.op("lt", x, ir.const(F64, 0)), *arms), build.op("cos", x)]

    assert sum(type(statement) is ir.If for statement in expanded(make, F64)) == 4


def test_a_single_precision_program_is_left_alone():
    build = Builder()
    program = ir.Program("f", 1, (), (), (), build.end([build.op("sin", ir.Variable(F32))]))
    assert expand(program) is program


def test_a_single_precision_kernel_imports_no_formula(pytestconfig):
    script = (
        "import sys; sys.path[:0] = ['.', 'transpiler']; import gpukern\n"
        "gpukern.GPU().kernel('lambda: math.sin(thread.x)', shape=4)()\n"
        "assert not [name for name in sys.modules if '.formulas.' in name or name == 'mpmath']"
    )
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)


def test_the_constants_are_those_that_the_script_derives():
    assert fit_constants.FILE.read_text("utf-8") == fit_constants.text()
