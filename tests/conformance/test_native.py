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
