import ast
import gc
import inspect
import linecache
import math
import traceback
import zlib

import pytest

from gpukern_transpiler.errors import CompileError
from gpukern_transpiler.source import define, read


@pytest.mark.parametrize(
    "text",
    [
        "def f(a): return math.sqrt(a) + np.abs(-1) + length(vec2(3, 4))",
        "lambda a: math.sqrt(a) + 6",
        "  f = lambda a: a / 2 + 6",
        "\n        def f(a):\n# at the margin\n            return a / 2 + 6\n    ",
        "def f(a):\r\n\treturn a / 2 + 6\r\n",
        "'About.'\nfrom math import sqrt\nSIX: int = 6\ndef g(): return SIX\n"
        "def f(a): return sqrt(a) + g()\nf = 0",
    ],
)
def test_text_becomes_a_function_that_can_be_read(text):
    function = define(text)
    assert function(4) == math.sqrt(4) + 6
    assert [parameter.arg for parameter in read(function).node.args.args] == ["a"]


def test_helpers_can_be_read_after_linecache_is_cleared():
    function = define("def helper(): return 41\ndef f(): return helper() + 1")
    linecache.clearcache()
    assert ast.unparse(read(function.__globals__["helper"]).node.body[0]) == "return 41"


def test_the_same_text_has_the_same_code_but_its_own_globals():
    first, second = (define("n = 1\ndef f(): return n") for _ in range(2))
    first.__globals__["n"] = 2
    assert first.__code__ is second.__code__
    assert (first(), second()) == (2, 1)


def test_the_file_name_depends_on_the_text_alone():
    checksums = f"{zlib.crc32(b'lambda: 0'):08x}{zlib.adler32(b'lambda: 0'):08x}"
    assert define("lambda: 0").__code__.co_filename == f"<kernel-{checksums}>"
    assert define("lambda: 1").__code__.co_filename != "<kernel-e533b7809dfa>"


def test_tracebacks_and_debuggers_show_lines():
    function = define("def f(a):\n    return 1 // a")
    with pytest.raises(ZeroDivisionError) as error:
        function(0)
    assert traceback.extract_tb(error.tb)[-1].line == "return 1 // a"
    assert inspect.getsource(function) == "def f(a):\n    return 1 // a\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("def f(a):\n    return a +* 2", 2, r"not valid Python(.|\n)*return a \+\* 2\n +\^"),
        ("def f():\n    break", 2, "outside loop"),
        ("def f():\n    return 1\nprint(f())", 3, "outside any function"),
        ("import missing_module\nlambda: 0", 1, "ModuleNotFoundError"),
        ("x = 1\n@kernel\ndef f(): return 0", 2, "NameError"),
        ("@str\ndef f(): return 0", None, "decorator"),
        ("a[thread.x] * 2", 1, "write a def or a lambda"),
        ("", None, "defines no function"),
    ],
)
def test_mistakes_are_compile_errors(text, line, message):
    with pytest.raises(CompileError, match=message) as error:
        define(text)
    assert error.value.lineno == line


@pytest.mark.parametrize(
    "text", ["lambda: '\0'", "lambda: '\ud800'", "lambda a: " + "-" * 20_000 + "a"], ids=len
)
def test_text_that_the_parser_cannot_take(text):
    with pytest.raises(CompileError):
        define(text)


def test_two_thousand_kernels_leave_a_bounded_trace():
    kept = define("lambda: -1")
    files = []
    for n in range(2000):
        files.append(read(define(f"lambda a: a + {n}")).file)
    gc.collect()
    assert sum(file in linecache.cache for file in files) <= 128
    assert linecache.getline(kept.__code__.co_filename, 1) == "lambda: -1\n"
    assert define("lambda: -1").__code__ is kept.__code__
