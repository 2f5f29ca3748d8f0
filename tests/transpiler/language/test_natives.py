import linecache
import operator
import pickle

import pytest

from gpukern_transpiler.errors import CompileError
from gpukern_transpiler.language import native
from gpukern_transpiler.types import BOOL, F32, I32, U32

LIBRARY = """
#define OPEN {
#define TWICE(x) \\
    (2.0 * (x))
const vec2 K = vec2(1.0, 2.0);
struct Ray { vec3 origin; };
float later(float x);
void split(float x, out float whole) { whole = floor(x); }
bool ready(void) { return true; }
/* float hidden(float x) { */
highp uvec3
pick(const in lowp float x, // first, of four
     ivec2, bvec4 mask, uint n)
{
    if (x > 0.0) { return uvec3(n); }
    return uvec3(0);
}
// int last() { return 0; }
"""


def test_the_last_function_is_the_entry():
    function = native(LIBRARY).native
    assert (function.name, function.source, function.result) == ("pick", LIBRARY, (U32, 3))
    assert function.parameters == ((F32, 1), (I32, 2), (BOOL, 4), (U32, 1))


def test_a_name_picks_another():
    function = native(LIBRARY, name="ready").native
    assert (function.parameters, function.result) == ((), (BOOL, 1))
    with pytest.raises(CompileError, match="no function named later\n(.|\n)*split, ready, pick"):
        native(LIBRARY, name="later")


@pytest.mark.parametrize(
    ("source", "message", "underlined"),
    [
        ("float f(float a, out float b) { }", "parameter 2 of f.. is an out parameter", "out float b"),
        ("float f(inout vec2 a) { }", "out parameter", "inout vec2 a"),
        ("float f(float a[3]) { }", "is an array", "float a[3]"),
        ("float[2] f() { }", "result of f.. is an array", "float[2]"),
        ("vec4 f(\n  sampler2D s) { }", "sampler2D", "sampler2D s"),
        ("mat3 f(float a) { }", "mat3", "mat3"),
        ("void f() { }", "void", "void"),
        ("float f(float a,) { }", "has no type", ""),
        ("float f() { return 1.0;", "never closed", "{"),
        ("float f() { } }", "closes nothing", "}"),
        ("float f(float a);", "defines no function", "float f(float a);"),
    ],
)
def test_what_cannot_be_called_is_refused(source, message, underlined):
    with pytest.raises(CompileError, match=message) as error:
        native(source)
    span = error.value.span
    assert span.text[span.start : span.end] == underlined


def test_errors_point_into_the_users_file():
    with pytest.raises(CompileError) as error:
        native("""
            float f(float a,
                    mat2 m) { return a; }
        """)
    assert error.value.filename == __file__
    assert linecache.getline(__file__, error.value.lineno).strip() == "mat2 m) { return a; }"


def test_the_origin_is_the_literal_if_there_is_one():
    origin = native(LIBRARY.partition("#")[0] + "int f() { return 1; }").native.origin
    assert origin is None
    origin = native("int f() { return 2; }").native.origin
    assert (origin.file, origin.text[origin.start : origin.end]) == (__file__, "int f() { return" + " 2; }")
    assert linecache.getline(__file__, origin.line) == origin.text + "\n"


def test_a_call_runs_the_twin_also_after_pickling():
    negate = pickle.loads(pickle.dumps(native("int negate(int x) { return -x; }", operator.neg)))
    assert negate(3) == -3
    assert negate.native.result == (I32, 1)


def test_without_a_twin_the_error_names_the_function():
    with pytest.raises(CompileError, match=r"pick\(\)(.|\n)*python="):
        native(LIBRARY)()
