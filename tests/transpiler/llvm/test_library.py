"""The LLVM library, for each instruction set that this processor can run, with no compiler in between."""

import ctypes
import re
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern_transpiler.formulas import is_expanded
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.llvm.library import Library
from gpukern_transpiler.llvm.target import Target
from gpukern_transpiler.types import BOOL, F32, F64, I32, I64, INTEGERS, SIGNED, U32, U64
from tests.maths_cases import CASES, INT_EDGES, TINY, WHOLE_RESULTS, signed, sizes
from tests.wide_cases import PYTHONS, sample

llvm = pytest.importorskip("llvmlite.binding")
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
INSTRUCTION_SETS = {
    "avx512": (X86, "+avx512f,+avx512dq,+avx512vl,+avx512bw,+avx2,+fma"),
    "avx2": (X86, "+avx2,+fma"),
    "sse2": (X86, "+sse2"),
    "neon": (ARM, "+neon"),
}
LANES = {BOOL: "i1", I32: "i32", U32: "i32", I64: "i64", U64: "i64", F32: "float", F64: "double"}
TYPES = {t.dtype: t for t in LANES}
SPELLED = {key: intrinsic for key, intrinsic in INTRINSICS.items() if not is_expanded(intrinsic)}


def loop(library, name, intrinsic, width, constants=None):
    """A function that applies the intrinsic along rows of 8 * n bytes, and stores in the row after them."""

    def vector(lane):
        return lane if width == 1 else f"<{width} x {lane}>"

    lines, args = [], []
    for k, t in enumerate([*intrinsic.parameters, intrinsic.result]):
        word = vector(f"i{t.bits}")
        lines += [f"%at{k} = mul i64 %n, {k}", f"%row{k} = getelementptr i64, ptr %rows, i64 %at{k}"]
        lines.append(f"%p{k} = getelementptr i{t.bits}, ptr %row{k}, i64 %i")
        if k in (constants or {}):
            args.append(str(constants[k]) if width == 1 else f"splat (i{t.bits} {constants[k]})")
        elif k < len(intrinsic.parameters):
            lines.append(f"%w{k} = load {word}, ptr %p{k}, align 1")
            lines.append(f"%a{k} = {'trunc' if t is BOOL else 'bitcast'} {word} %w{k} to {vector(LANES[t])}")
            args.append(f"%a{k}")
    lines += library.spell(intrinsic, args, width, "%r")
    lines.append(f"%bits = {'zext' if t is BOOL else 'bitcast'} {vector(LANES[t])} %r to {word}")
    lines.append(f"store {word} %bits, ptr %p{k}, align 1")
    return "\n".join(
        [
            f"define void @{name}(ptr %rows, i64 %n) {{\nentry:\nbr label %loop\nloop:",
            f"%i = phi i64 [0, %entry], [%next, %loop]\n%next = add i64 %i, {width}",
            *lines,
            "%more = icmp ult i64 %next, %n\nbr i1 %more, label %loop, label %done\ndone:\nret void\n}",
        ]
    )


def optimised(text, triple, features, jit=True):
    machine = llvm.Target.from_triple(triple).create_target_machine(
        features=features, jit=jit, codemodel="jitdefault" if jit else "small"
    )
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module, machine


@pytest.fixture(params=INSTRUCTION_SETS)
def run(request):
    """Applies an intrinsic to arrays, and insists that scalars and vectors give the same bits."""
    triple, features = INSTRUCTION_SETS[request.param]
    host, has = llvm.get_process_triple(), llvm.get_host_cpu_features()
    native = host.replace("arm64", "aarch64").split("-")[0] == triple.split("-")[0]
    if not native or (triple == X86 and not all(has.get(name[1:]) for name in features.split(","))):
        pytest.skip("this processor lacks the instructions")
    target = Target.for_features(host, features)

    def run(name, operands, constants=None, widths=(1, target.lanes)):
        intrinsic = INTRINSICS[name, tuple(TYPES[operand.dtype] for operand in operands)]
        library = Library(target)
        functions = [loop(library, f"by{width}", intrinsic, width, constants) for width in widths]
        engine = llvm.create_mcjit_compiler(
            *optimised("\n".join([*functions, library.definitions()]), host, features)
        )
        engine.finalize_object()
        count = len(operands[0])
        rows = np.zeros((len(operands) + 1, count + -count % 64), np.uint64)
        for row, operand in zip(rows, operands, strict=False):
            row.view(operand.dtype)[:count] = operand
        results = []
        for width in widths:
            address = engine.get_function_address(f"by{width}")
            ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)(rows.ctypes.data, rows.shape[1])
            results.append(rows[-1].view(intrinsic.result.dtype)[:count].copy())
        for other in results[1:]:
            assert_same_bits(other, results[0], name)
        return results[0]

    return run


def assert_same_bits(got, wanted, name):
    """Any NaN is as good as another."""
    assert_array_equal(got, wanted, err_msg=name, strict=True)
    assert_array_equal(np.signbit(got[got == 0]), np.signbit(wanted[got == 0]), err_msg=name)


def defined(name, operands):
    with np.errstate(all="ignore"):
        return INTRINSICS[name, tuple(TYPES[operand.dtype] for operand in operands)].numpy(*operands)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_function_keeps_its_promise(run, case):
    operands = case.operands()
    case.check(operands, run(case.name, operands))


def test_whole_results_are_exact(run):
    for name, operands, result in WHOLE_RESULTS:
        assert_array_equal(run(name, [np.float32(x) for x in operands]), np.float32(result), err_msg=name)


COVERED = {(case.name, case.parameters) for case in CASES if case.parameters[0] is F32} | {
    ("multiply_add", (F64,) * 3)
}


@pytest.mark.parametrize("key", [key for key in SPELLED if key not in COVERED], ids=str)
def test_exact_operation_is_its_definition_for_all_operands(run, key):
    name, types = key
    operands = sample(types)
    keep = slice(None)
    if name.startswith("to_") and types[0].is_float and INTRINSICS[key].result.is_integer:
        low, high = INTRINSICS[key].result.limits
        keep = (operands[0] >= float(low)) & (operands[0] < float(high + 1))
    operands = [operand[keep] for operand in operands]
    if name in ("minimum", "maximum", "fmin", "fmax"):  # either of two zeros will do
        operands = [operand[(operands[0] != 0) | (operands[1] != 0)] for operand in operands]
    assert_same_bits(run(name, operands), defined(name, operands), name)


@pytest.mark.parametrize(
    "key", [key for key in SPELLED if key[0] in PYTHONS and key[1][0].bits == 64], ids=str
)
def test_wide_integers_are_pythons(run, key):
    operands, result = sample(key[1]), INTRINSICS[key].result
    wanted = map(PYTHONS[key[0]], *[operand.tolist() for operand in operands])
    assert run(key[0], operands).tolist() == list(map(result.wrap, wanted))


def test_multiply_add_rounds_once_or_twice(run):
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    once = [float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a, b, c, strict=True)]
    assert run("multiply_add", [a, b, c]).tolist() in (once, (a * b + c).tolist())


@pytest.mark.parametrize(
    ("name", "t"),
    [(name, t) for name in ("floordiv", "mod") for t in INTEGERS]
    + [(name, t) for name in ("add_fits", "sub_fits", "mul_fits") for t in SIGNED]
    + [("natural_div", I32), ("natural_mod", I32)],
    ids=str,
)
def test_a_constant_operand_changes_nothing(run, name, t):
    ends = (I32 if t.bits == 32 else I64).limits
    for number in (0, 1, -1, 7, -7, 8, *ends):
        limits = [limit // (number or 1) + step for limit in ends for step in (-1, 0, 1)]
        limits += [limit + step for limit in ends for step in range(-9, 9)]
        others = np.array([t.wrap(int(n)) for n in (*signed(INT_EDGES), *limits)], t.dtype)
        if name.startswith("natural"):
            others, number = others[others >= 0], max(number, 1)
        constant = np.full(len(others), t.wrap(number), t.dtype)
        for place in (0, 1) if name.endswith("fits") else (1,):
            operands = [others, constant] if place else [constant, others]
            assert_same_bits(
                run(name, operands, {place: number}), defined(name, operands), f"{name} {number}"
            )


@pytest.mark.parametrize("t", SIGNED, ids=str)
def test_a_remainder_is_right_when_no_lane_is_far_from_its_divisor(run, t):
    low, high = t.limits
    for b in (1, 7, -7, high // 2, high // 2 + 1, high // 2 + 2, high, low):
        near = [t.wrap(turns * b + step) for turns in range(-2, 3) for step in (-1, 0, 1)] + [low, high]
        a = np.repeat(np.array(near, t.dtype), 16)
        assert run("mod", [a, np.full_like(a, b)]).tolist() == [n % b for n in a.tolist()]


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.result is F32 and set(case.parameters) == {F32}], ids=str
)
def test_denormals_are_kept(run, case):
    rng = np.random.default_rng(0)
    tiny = np.concatenate(
        [sizes(rng, 1e-45, TINY)[:200], -rng.uniform(87, 150, 100) if "exp" in case.name else []]
    )
    operands = [np.float32(tiny)]
    if len(case.parameters) == 2:
        others = np.concatenate([sizes(rng, 1e-45, 1e-35)[:100], rng.uniform(-1, 1, 100)])
        operands = [np.float32([*tiny, *others]), np.float32([*others, *tiny])]
    with np.errstate(all="ignore"):
        wanted = case.answer(*map(np.float64, operands)).astype(np.float32)
    exact = case.accuracy in ("exact", "rounded")
    tolerance = {"rtol": 0} if exact else {"rtol": 1e-5, "atol": 3e-45}
    np.testing.assert_allclose(run(case.name, operands), wanted, **tolerance)


@pytest.mark.parametrize("name", ["sin", "mod", "gcd", "lgamma", "floordiv"])
def test_every_width_gives_the_same_bits(run, name):
    case = [case for case in CASES if case.name == name][-1 if name == "floordiv" else 0]
    operands = case.operands()
    case.check(operands, run(name, operands, widths=(1, 2, 4, 32)))


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
def test_nothing_calls_the_c_library(instruction_set):
    triple, features = INSTRUCTION_SETS[instruction_set]
    target = Target.for_features(triple, features)
    library = Library(target)
    functions = [
        loop(library, f"f{k}_{width}", intrinsic, width)
        for k, intrinsic in enumerate(SPELLED.values())
        for width in (1, target.lanes)
    ]
    module, machine = optimised("\n".join([*functions, library.definitions()]), triple, features, jit=False)
    assembly = machine.emit_assembly(module)
    callees = set(re.findall(r"^\s+(?:callq?|bl|jmpq?|b)\s+(?!\.L)(\S+)", assembly, re.MULTILINE))
    assert {name.split(".")[0] for name in callees} == {"gk"}
