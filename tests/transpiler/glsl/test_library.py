"""The GLSL library, in every dialect that the driver at hand can run, with no compiler in between."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern.backends.gl.devices import open_context
from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.library import prelude
from gpukern_transpiler.glsl.spellings import template, type_name
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import BOOL, F32, I32, U32
from tests.maths_cases import CASES, WHOLE_RESULTS

VERTEX = """#version 330
void main() { gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1); }
"""
FROM_BITS = {F32: "uintBitsToFloat({})", I32: "int({})", U32: "{}", BOOL: "bool({})"}
WIDTH = 256


def statement(intrinsic):
    """A block that applies the intrinsic to the words of `w`, the way the emitter writes an operation."""
    names = "abcd"[: len(intrinsic.parameters)]
    lines = [
        f"{type_name(t)} {name} = {FROM_BITS[t].format(f'w[{i}]')};"
        for i, (t, name) in enumerate(zip(intrinsic.parameters, names, strict=True))
    ]
    value = template(intrinsic).format(*names)
    if intrinsic.result is F32:
        return f"{{ {' '.join(lines)} gk_precise float r = gk_keep({value}); bits = floatBitsToUint(r); }}"
    return f"{{ {' '.join(lines)} bits = uint({value}); }}"


def shader(intrinsics, dialect):
    body = (
        "uniform usampler2D operands;\nout uint bits;\nvoid main() {\n"
        "uvec4 w = texelFetch(operands, ivec2(gl_FragCoord.xy), 0);\n"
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
    params=[Dialect(330), Dialect(400), Dialect(330, True), Dialect(400, True)],
    ids=lambda d: f"{d.version}{'-exact' * d.exact_maths}",
)
def run(request, context):
    dialect = request.param
    with context:
        if dialect.version > context.version_code:
            pytest.skip("the driver's GLSL is older")
        if dialect.exact_maths and "llvmpipe" not in context.info["GL_RENDERER"]:
            pytest.skip("only llvmpipe's own functions are relied on")

    def run(name, operands, edit=lambda source: source):
        types = {t.dtype: t for t in FROM_BITS}
        intrinsic = INTRINSICS[name, tuple(types[operand.dtype] for operand in operands)]
        count = len(operands[0])
        size = WIDTH, -(-count // WIDTH)
        words = np.zeros((size[0] * size[1], 4), np.uint32)
        for i, operand in enumerate(operands):
            words[:count, i] = operand.view(np.uint32)
        with context:
            program = context.program(
                vertex_shader=VERTEX, fragment_shader=edit(shader([intrinsic], dialect))
            )
            source, target = context.texture(size, 4, words, dtype="u4"), context.texture(size, 1, dtype="u4")
            frame, triangle = context.framebuffer([target]), context.vertex_array(program, [])
            source.filter = (context.NEAREST, context.NEAREST)
            source.use(0)
            frame.use()
            triangle.render(vertices=3)
            bits = np.frombuffer(target.read(), np.uint32)[:count]
            for resource in (triangle, frame, target, source, program):
                resource.release()
        return bits != 0 if intrinsic.result is BOOL else bits.view(intrinsic.result.dtype)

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


def test_random_has_the_same_bits_as_in_numpy(run):
    operands = list(np.random.default_rng(0).integers(0, 2**32, (4, 4096), np.uint32))
    assert_array_equal(run("random", operands), INTRINSICS["random", (U32,) * 4].numpy(*operands))


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs glslang-tools")
@pytest.mark.parametrize("exact_maths", [False, True])
@pytest.mark.parametrize("version", [330, 400, 430])
def test_every_intrinsic_is_valid_glsl_without_loops(version, exact_maths):
    source = shader(INTRINSICS.values(), Dialect(version, exact_maths))
    command = ["glslangValidator", "--stdin", "-S", "frag"]
    validation = subprocess.run(command, input=source, text=True, capture_output=True)
    assert (validation.returncode, validation.stdout.strip()) == (0, "")
    assert not re.search(r"\b(for|while|do)\b", source)


@pytest.mark.parametrize("dialect", [Dialect(330), Dialect(330, True), Dialect(400), Dialect(430)], ids=repr)
def test_doubles_are_kept_from_drivers_that_may_lack_them_or_emulate_them(dialect):
    assert not re.search(r"double|dvec|\dLF\b", shader(INTRINSICS.values(), dialect))


def test_prelude_holds_only_what_the_body_needs():
    dialect = Dialect(400)
    assert re.findall(r"gk_\w+", prelude("gk_not_ours(1)", dialect)) == ["gk_zero", "gk_precise", "gk_keep"]
    text = prelude("gk_mod_int(a, b)", dialect)
    assert re.findall(r"^\w+ (gk_\w+)\(", text, re.MULTILINE) == ["gk_size", "gk_floordiv_int", "gk_mod_int"]


def test_prelude_does_not_depend_on_the_order_of_use():
    assert prelude("gk_sin gk_pow gk_sin", Dialect()) == prelude("gk_pow gk_sin", Dialect())
