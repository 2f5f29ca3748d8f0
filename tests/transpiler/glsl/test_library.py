"""The GLSL library, in every dialect that the driver at hand can run, with no compiler in between."""

import re
import shutil
import subprocess
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern.backends.gl.devices import open_context
from gpukern_transpiler import ir
from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.library import prelude
from gpukern_transpiler.glsl.passes.expand import is_expanded
from gpukern_transpiler.glsl.spellings import (
    declared,
    from_bits,
    literal,
    template,
    to_bits,
    type_name,
    word_count,
)
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import F32, F64, I64, STORED_TYPES, U32, U64
from tests.maths_cases import CASES, WHOLE_RESULTS
from tests.wide_cases import PYTHONS, sample

pytestmark = pytest.mark.lengthy

VERTEX = """#version 330
void main() { gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1); }
"""
WIDTH = 256
SPELLED = [intrinsic for intrinsic in INTRINSICS.values() if not is_expanded(intrinsic)]
WIDE = [i for i in SPELLED if any(t.bits == 64 for t in (*i.parameters, i.result))]
ARITHMETIC = {"add", "sub", "mul", "div", "sqrt", "multiply_add", "floor", "ceil", "trunc", "rint"}
DIALECTS = [Dialect(330, doubles=False), Dialect(330), Dialect(400), Dialect(330, True), Dialect(400, True)]
DIALECTS += [Dialect(400, True, slow_conversions=True)]


def needs_doubles(intrinsic):
    return intrinsic.result is F64 and intrinsic.name in ARITHMETIC


def statement(intrinsic):
    """A block that applies the intrinsic to the words of `w`, the way the emitter writes an operation."""
    names = "abcd"[: len(intrinsic.parameters)]
    lines = [
        f"{type_name(t)} {name} = {from_bits(t, f'w[{i}]' + ('.x' if word_count(t) == 1 else ''))};"
        for i, (t, name) in enumerate(zip(intrinsic.parameters, names, strict=True))
    ]
    value = template(intrinsic).format(*names)
    t = intrinsic.result
    if t.is_bool and intrinsic.parameters[0].is_float:
        lines.append(f"gk_precise bool r = gk_keep_test({value});")
    else:
        lines.append(f"{declared(t)} r = { {F32: 'gk_keep', F64: 'gk_keep_double'}.get(t, '') }({value});")
    return f"{{ {' '.join(lines)} bits = uvec2({to_bits(t, 'r')}); }}"


def shader(intrinsics, dialect):
    body = (
        "uniform usampler2D operands;\nout uvec2 bits;\nvoid main() {\n"
        "ivec2 at = ivec2(gl_FragCoord.xy) * ivec2(2, 1);\n"
        "uvec4 ab = texelFetch(operands, at, 0), cd = texelFetch(operands, at + ivec2(1, 0), 0);\n"
        "uvec2 w[4] = uvec2[](ab.xy, ab.zw, cd.xy, cd.zw);\n"
        + "\n".join(map(statement, intrinsics))
        + "\n}\n"
    )
    return f"#version {dialect.version}\n{prelude(body, dialect)}{body}"


@pytest.fixture(scope="module")
def context():
    own = open_context(None)
    yield own.gl
    own.close()


@pytest.fixture(
    params=DIALECTS,
    ids=lambda d: (
        f"{d.version}{'-exact' * d.exact_maths}{'-words' * (not d.doubles)}{'-bits' * d.slow_conversions}"
    ),
)
def run(request, context):
    dialect = request.param
    with context:
        if dialect.version > context.version_code:
            pytest.skip("the driver's GLSL is older")
        if dialect.exact_maths and "llvmpipe" not in context.info["GL_RENDERER"]:
            pytest.skip("only llvmpipe's own functions are relied on")
        if dialect.double_extension and "GL_ARB_gpu_shader_fp64" not in context.extensions:
            pytest.skip("the driver has no doubles")

    def run(name, operands, edit=lambda source: source):
        intrinsic = INTRINSICS[name, tuple(STORED_TYPES[operand.dtype] for operand in operands)]
        count = len(operands[0])
        size = WIDTH, -(-count // WIDTH)
        words = np.zeros((size[0] * size[1], 4), np.uint64)
        for i, operand in enumerate(operands):
            words[:count, i] = operand.view(f"u{operand.itemsize}")
        with context:
            program = context.program(
                vertex_shader=VERTEX, fragment_shader=edit(shader([intrinsic], dialect))
            )
            source = context.texture((2 * size[0], size[1]), 4, words, dtype="u4")
            target = context.texture(size, 2, dtype="u4")
            frame, triangle = context.framebuffer([target]), context.vertex_array(program, [])
            source.filter = (context.NEAREST, context.NEAREST)
            source.use(0)
            frame.use()
            triangle.render(vertices=3)
            bits = np.frombuffer(target.read(), np.uint64)[:count]
            for resource in (triangle, frame, target, source, program):
                resource.release()
        dtype = intrinsic.result.dtype
        return bits.astype(f"u{dtype.itemsize}").view(dtype)

    run.dialect = dialect
    return run


@pytest.mark.parametrize("case", CASES, ids=str)
def test_function_keeps_its_promise(run, case):
    operands = case.operands()
    case.check(operands, run(case.name, operands))


def test_whole_results_are_exact(run):
    for name, operands, result in WHOLE_RESULTS:
        assert_array_equal(run(name, [np.float32(x) for x in operands]), np.float32(result), err_msg=name)


@pytest.mark.parametrize("ulps", [-2, 2])
@pytest.mark.parametrize("name", ["div", "sqrt", "fmod"])
def test_rough_hardware_reciprocals_are_corrected(run, name, ulps):
    if run.dialect.exact_maths:
        pytest.skip("this dialect trusts the driver")

    def roughen(source):
        """Spoil each reciprocal as the specification allows, leaving zeros and infinities alone."""
        error = f"({1 + ulps * 2.0**-23!r})"
        pattern = r"1\.0 / b|1\.0 / float\(m\)|inversesqrt\(x\)"
        source, edits = re.subn(pattern, rf"(gk_keep(\g<0>) * {error})", source)
        assert edits
        return source

    case = next(case for case in CASES if case.name == name)
    operands = case.operands()
    case.check(operands, run(name, operands, roughen))
    for _, operands, result in (row for row in WHOLE_RESULTS if row[0] == name):
        assert_array_equal(run(name, [np.float32(x) for x in operands], roughen), np.float32(result))


def is_denormal(x):
    return (x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny) if x.dtype.kind == "f" else np.zeros(len(x), bool)


def ties(t):
    """Integers at, and just beside, those that lie half way between two floats of either width."""
    halves = [
        2**top + odd * 2 ** (top - kept) for kept in (24, 53) for top in range(kept, 64) for odd in (1, 3)
    ]
    return np.array(
        [t.wrap(sign * n + step) for n in halves for sign in (1, -1) for step in (-1, 0, 1)], t.dtype
    )


def check_definition(run, intrinsic, edit=lambda source: source, operands=None):
    name, operands, first = intrinsic.name, operands or sample(intrinsic.parameters), intrinsic.parameters[0]
    if name.startswith("to_float") and first in (I64, U64):
        operands = [np.concatenate([operands[0], ties(first)])]
    if name == "to_float32" and first is F64:  # with those at the ends of float32's range
        scaled = np.outer(ties(I64), 2.0 ** np.array([-200, -190, -174, -150, 0, 70]))
        operands = [np.concatenate([operands[0], scaled.ravel(), [2.0**128 - 2.0**103, 2.0**-150]])]
    with np.errstate(all="ignore"):
        wanted = intrinsic.numpy(*operands)
    keep = np.ones(len(wanted), bool)
    if run.dialect.doubles:  # a driver may take a denormal for zero
        keep = ~np.any([is_denormal(x) for x in (*operands, wanted)], axis=0)
    if name.startswith("to_") and first.is_float and intrinsic.result.is_integer:
        low, high = intrinsic.result.limits
        keep &= (operands[0] >= float(low)) & (operands[0] < float(high + 1))
    elif name in ("minimum", "maximum", "fmin", "fmax"):  # either of two zeros will do
        keep &= (operands[0] != 0) | (operands[1] != 0)
    elif name in ("floordiv", "mod"):
        keep &= operands[1] != 0
    elif name in ("shl", "shr", "shl_fits"):
        keep &= operands[1] >= 0
    if name in PYTHONS:
        answers = map(PYTHONS[name], *[operand.tolist() for operand in operands])
        wanted = np.array(list(map(intrinsic.result.wrap, answers)), wanted.dtype)
    got, wanted = run(name, operands, edit)[keep], wanted[keep]
    assert keep.any()
    assert_array_equal(got, wanted, strict=True)
    assert_array_equal(np.signbit(got[got == 0]), np.signbit(wanted[got == 0]))


@pytest.mark.parametrize(
    "intrinsic", [i for i in WIDE if i.name != "multiply_add"], ids=lambda i: f"{i.name}{i.parameters}"
)
def test_an_operation_on_64_bits_is_its_definition(run, intrinsic):
    if needs_doubles(intrinsic) and not run.dialect.doubles:
        pytest.skip("this dialect refuses it")
    check_definition(run, intrinsic)


@pytest.mark.parametrize(
    ("name", "t"),
    [(name, I64) for name in ("mul", "mul_fits", "floordiv", "mod", "shl", "shr")]
    + [(name, F64) for name in ("add", "mul", "div", "lt", "ne", "maximum")],
    ids=str,
)
def test_a_driver_that_sees_a_constant_operand_gives_the_same(run, name, t):
    if t is F64 and not run.dialect.doubles:
        pytest.skip("this dialect refuses it")
    other = sample((t,))[0][::7]
    for number in [0.0, 1.0, -1.0, 0.1, np.inf, np.nan] if t is F64 else [1, 3, 32, 2**32, 2**32 + 1]:
        constant = ir.const(t, number)
        edit = partial(re.sub, r" b = [^;]*w\[1\]\);", f" b = {literal(constant)};")
        assert edit(statement(INTRINSICS[name, (t, t)])) != statement(INTRINSICS[name, (t, t)])
        check_definition(run, INTRINSICS[name, (t, t)], edit, [other, np.full_like(other, number)])


def test_multiply_add_rounds_once_or_twice(run):
    if not run.dialect.doubles:
        pytest.skip("this dialect refuses it")
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    once = [float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a, b, c, strict=True)]
    assert run("multiply_add", [a, b, c]).tolist() in (once, (a * b + c).tolist())


@pytest.mark.parametrize("ulps", [-2, 2])
@pytest.mark.parametrize(
    ("name", "types", "pattern"),
    [
        ("floordiv", (U64, U64), r"0\.9+\d+ / max\(.*?, 1\.0\)"),
        ("isqrt", (U64,), r"sqrt\(max\(.*?, 1\.0\)\)"),
        ("div", (F64, F64), r"1\.0LF / b"),
        ("sqrt", (F64,), r"inversesqrt\(x\)"),
    ],
    ids=["floordiv", "isqrt", "div", "sqrt"],
)
def test_64_bits_need_no_more_than_a_floats_accuracy_of_the_driver(run, name, types, pattern, ulps):
    if F64 in types and (run.dialect.exact_maths or not run.dialect.doubles):
        pytest.skip("this dialect has no corrections")

    def roughen(source):
        source, edits = re.subn(pattern, rf"((\g<0>) * {1 + ulps * 2.0**-23!r})", source)
        assert edits
        return source

    check_definition(run, INTRINSICS[name, types], roughen)


def test_random_has_the_same_bits_as_in_numpy(run):
    operands = list(np.random.default_rng(0).integers(0, 2**32, (4, 4096), np.uint32))
    assert_array_equal(run("random", operands), INTRINSICS["random", (U32,) * 4].numpy(*operands))


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs glslang-tools")
@pytest.mark.parametrize("exact_maths", [False, True])
@pytest.mark.parametrize(("version", "doubles"), [(330, False), (330, True), (400, True), (430, True)])
def test_every_intrinsic_is_valid_glsl_without_loops(version, doubles, exact_maths):
    spelled = [intrinsic for intrinsic in SPELLED if doubles or not needs_doubles(intrinsic)]
    source = shader(spelled, Dialect(version, exact_maths, doubles=doubles))
    command = ["glslangValidator", "--stdin", "-S", "frag"]
    validation = subprocess.run(command, input=source, text=True, capture_output=True)
    assert (validation.returncode, validation.stdout.strip()) == (0, "")
    assert not re.search(r"\b(for|while|do)\b", source)


@pytest.mark.parametrize("dialect", [Dialect(330), Dialect(330, True), Dialect(400), Dialect(430)], ids=repr)
def test_doubles_are_kept_from_drivers_that_may_lack_them_or_emulate_them(dialect):
    single = [intrinsic for intrinsic in SPELLED if F64 not in (*intrinsic.parameters, intrinsic.result)]
    assert not re.search(r"double|dvec|\dLF\b", shader(single, dialect))


def test_prelude_holds_only_what_the_body_needs():
    dialect = Dialect(400)
    assert re.findall(r"gk_\w+", prelude("gk_not_ours(1)", dialect)) == ["gk_zero", "gk_precise", "gk_keep"]
    text = prelude("gk_mod_int(a, b)", dialect)
    assert re.findall(r"^\w+ (gk_\w+)\(", text, re.MULTILINE) == ["gk_size", "gk_floordiv_int", "gk_mod_int"]


def test_prelude_does_not_depend_on_the_order_of_use():
    assert prelude("gk_sin gk_pow gk_sin", Dialect()) == prelude("gk_pow gk_sin", Dialect())
