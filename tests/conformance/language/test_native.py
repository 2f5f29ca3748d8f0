"""Functions written in GLSL."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import native, thread, vec2

DATA = np.arange(7, dtype=np.float32)

SWAP = """
const float GAIN = 2.0;
#define t_3 1.0
float louder(float x) { return GAIN * x; }
vec2 swap(vec2 p, int n) { return vec2(louder(p.y), p.x + float(n) * t_3); }
"""


def test_a_native_function_and_its_twin(gpu):
    swap = native(SWAP, python=lambda p, n: vec2(2 * p.y, p.x + n))
    result = gpu.kernel(lambda a: swap(vec2(a[thread.x], 1), thread.x))(DATA)
    assert_array_equal(result, np.stack([np.full(7, 2), 2 * DATA], 1))


def test_without_a_twin_only_gpu_mode_runs_it(gpu):
    kernel = gpu.kernel("lambda a: cube(a[thread.x])")
    kernel.addNativeFunction("cube", "float cube(float x) { return x * x * x; }")
    if gpu.mode == "gpu":
        assert_array_equal(kernel(DATA), DATA**3)
    else:
        with pytest.raises(gpukern.CompileError, match=f"`cube`.*{gpu.mode} mode"):
            kernel(DATA)


def test_two_natives_may_use_the_same_names(gl_gpu):
    template = (
        "const float K = {};\nfloat g(float x) {{ return K * x; }}\nfloat f(float x) {{ return g(x); }}"
    )
    double, triple = native(template.format(2.0)), native(template.format(3.0))
    assert_array_equal(gl_gpu.kernel(lambda a: double(a[thread.x]) + triple(1))(DATA), 2 * DATA + 3)


def test_a_native_loop_runs_only_where_it_is_called(gl_gpu):
    halvings = native("int halvings(int n) { int k = 0; while (n != 1) { n /= 2; k++; } return k; }")
    result = gl_gpu.kernel(lambda a: halvings(a[thread.x]) if a[thread.x] else -1)([8, 0, 1, 0, 5])
    assert result.tolist() == [3, -1, 0, -1, 2]


def test_a_glsl_error_points_at_the_users_line(gl_gpu):
    broken = native("""
        float broken(float x) {
            return x * missing;
        }""")
    for _ in range(2):
        with pytest.raises(gpukern.CompileError, match="(?s)missing.*return x \\* missing;") as raised:
            gl_gpu.kernel(lambda a: broken(a[thread.x]))(DATA)
    with open(raised.value.filename) as file:
        assert file.readlines()[raised.value.lineno - 1].strip() == "return x * missing;"


@pytest.mark.parametrize(
    "source, word",
    [
        ("float f(float x) { return fwidth(x); }", "fwidth"),
        ("float f(float x) { return dFdx (x) + dFdy(x); }", "dFdx"),
        ("float f(float x) { return dFdyFine(x); }", "dFdyFine"),
        ("float g(float x) { return dFdy(x); }\nfloat f(float x) { return g(x); }", "dFdy"),
        ("#define SLOPE(axis, v) dFd ## axis(v)\nfloat f(float x) { return SLOPE(x, x); }", "dFdx"),
        ("#define WIDTH fwidth\nfloat f(float x) { return WIDTH(x); }", "fwidth"),
        ("float f(float x) {\n#if __VERSION__ >= 400\nx = fwidth(x);\n#endif\nreturn x; }", "fwidth"),
        ("float f(float x) { return gl_FragCoord.x; }", "gl_FragCoord"),
        ("float left = gl_FragCoord.x;\nfloat f(float x) { return left; }", "gl_FragCoord"),
        ("float f(float x) { return float(gl_GlobalInvocationID.x); }", "gl_GlobalInvocationID"),
        ("float f(float x) { gl_FragDepth = x; return x; }", "gl_FragDepth"),
        ("float f(float x) { if (x > 2.0) discard; return x; }", "discard"),
        ("float f(float x) { return subgroupAdd(x); }", "subgroupAdd"),
        ("uniform sampler2D picture;\nfloat f(float x) { return texture(picture, vec2(x)).r; }", "uniform"),
        ("in vec2 uv;\nfloat f(float x) { return uv.x; }", "in"),
        ("shared float tile[4];\nfloat f(float x) { return tile[0]; }", "shared"),
        ("uniform float iTime;\nfloat f(float x) { return x + iTime; }", "uniform"),
        ("uniform float t;\nfloat f(float x) { { float t = x; } return t; }", "uniform"),
        ("uniform Clock { float now; };\nfloat f(float x) { return x + now; }", "uniform"),
        ("uniform float a = 1.0, b;\nfloat f(float x) { return a + b; }", "uniform"),
    ],
)
def test_what_depends_on_the_layout_or_on_nothing_is_refused(gl_gpu, source, word):
    f = native(source)
    with pytest.raises(gpukern.CompileError, match=f"`{word}` in the native function `f`"):
        gl_gpu.kernel(lambda a: f(a[thread.x]))(DATA)


def test_the_refusal_points_at_the_users_line(gl_gpu):
    edge = native("""
        float edge(float x) { /* one
            and another */
            return fwidth(x);
        }""")
    with pytest.raises(gpukern.CompileError, match="thread.x \\+ 1") as raised:
        gl_gpu.kernel(lambda a: edge(a[thread.x]))(DATA)
    with open(raised.value.filename) as file:
        assert file.readlines()[raised.value.lineno - 1].strip() == "return fwidth(x);"


@pytest.mark.parametrize(
    "source",
    [
        "// fwidth(x), gl_FragCoord\nfloat f(float x) { return /* discard; */ 2.0 * x; }",
        "float f(in float x) { float fwidth = 2.0; return fwidth * x; }",
        "float f(float x) {\n#if 0\nreturn fwidth(x);\n#else\nreturn 2.0 * x;\n#endif\n}",
        "#define AA 0\nfloat f(float x) {\n#if AA > 0 && defined(AA)\nx = dFdx(x);\n#endif\nreturn x + x; }",
        "#define fwidth(v) 2.0\nfloat f(float x) { return fwidth(x) * x; }",
        "float edge(float x) { return fwidth(x); }\nfloat f(float x) { return 2.0 * x; }",
        "float where() { return gl_FragCoord.x; }\nfloat f(float x) { return 2.0 * x; }",
        "void cut(float x) { if (x < 0.0) discard; }\nfloat f(float x) { return 2.0 * x; }",
        "uniform float iTime;\nuniform sampler2D unused;\nfloat f(float x) { return 2.0 * x; }",
        "uniform float t;\nin vec2 uv;\nfloat f(const float t) { vec2 uv = vec2(t); return uv.t + uv.x; }",
        "precision highp float;\nout vec4 colour;\nfloat f(float x) { return 2.0 * x; }",
        "#ifdef GL_ES\nprecision highp float;\n#endif\nfloat f(float x) { return 2.0 * x; }",
        "struct S { float v; };\nS g(float x);\nS g(float x) { return S(x); }\n"
        "float f(float x) { return g(x).v + x; }",
        "uniform float gain = 2.0;\nfloat f(float x) { return gain * x; }",
        "void twice(in float x, out float y) { y = x + x; }\nfloat f(float x) { twice(x, x); return x; }",
        "float f(float x) { float gk_zero = 2.0; return gk_zero * x; }",
    ],
)
def test_what_only_looks_so_is_accepted(gl_gpu, source):
    f = native(source)
    assert_array_equal(gl_gpu.kernel(lambda a: f(a[thread.x]))(DATA), 2 * DATA)


@pytest.mark.parametrize(
    "source",
    [
        "float total = 1.0;\nfloat f(float x) { total += x; return total; }",
        "int n = 0, one = 1;\nint next() { return ++n * one; }\nfloat f(float x) { return x + next(); }",
        "vec2 sums[2] = vec2[](vec2(0), vec2(1));\nfloat f(float x) { sums[1].y += x; return sums[1].y; }",
        "vec2[1] sums = vec2[](vec2(1));\nfloat f(float x) { sums[0] += vec2(x); return sums[0].y; }",
        "struct S { float v; } s = S(1.0);\nfloat f(float x) { s.v += x; return s.v; }",
        "#define STATE float total = 1.0\nSTATE;\nfloat f(float x) { total += x; return total; }",
        "float t;\nvoid add(float x) { t += x; }\nfloat f(float x) { t = 1.0; add(x); return t; }",
    ],
)
def test_elements_do_not_share_a_global_variable(gl_gpu, source):
    f = native(source)
    assert_array_equal(gl_gpu.kernel(lambda a: f(a[thread.x]))(DATA), DATA + 1)


COUNTER = "int calls = 0;\nint next(int step) { calls += step; return calls; }"


@pytest.mark.parametrize("items", [1, 1000], ids=["together", "in turn"])
def test_a_global_variable_lasts_from_call_to_call_of_one_element(gl_gpu, items):
    count = native(COUNTER)

    def counted():
        seen = [0] * items
        for k in range(thread.x):
            seen[k % items] += count(1)
        return seen[0] + 100 * count(2)

    firsts = [sum(range(1, x + 1, items)) for x in range(7)]
    assert_array_equal(gl_gpu.kernel(counted, shape=7)(), firsts + 100 * (DATA + 2))
    pairs = gl_gpu.kernel(lambda: (count(thread.x), count(1)), shape=7)()
    assert_array_equal(pairs, np.stack([DATA, DATA + 1], 1))


def test_combined_kernels_do_not_share_a_global_variable(gl_gpu):
    count = native(COUNTER)
    first = gl_gpu.kernel(lambda a: a[thread.x] + count(1))
    second = gl_gpu.kernel(lambda a: a[thread.x] + a[max(thread.x - 1, 0)] + count(10))
    chain = gpukern.combine(lambda a: second(first(first(a))))
    for _ in range(3):
        assert_array_equal(chain(DATA), DATA + np.maximum(DATA - 1, 0) + 14)
