"""Functions defined outside files, each read in a real session of its kind."""

import doctest
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

import gpukern_transpiler

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(gpukern_transpiler.__file__).parents[1])}
SHOW = """\
import ast, math
from gpukern_transpiler.source import read
show = lambda f: print("READ", repr(ast.unparse(read(f).node).splitlines()[-1].strip()))
"""


def python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=120, **options)


def shown(output):
    return [line.split("READ '")[1].rstrip("'\r") for line in output.split("\n") if "READ '" in line]


@pytest.mark.parametrize("form", [["-c", "{}", "-c", "extra"], ["-W", "error", "-Bc", "{}"], ["-c{}"]])
def test_command_line(form):
    program = SHOW + "def f(a):\n    return math.sin(a)\nshow(f); show(lambda a: 1); show(lambda a: 2)"
    result = python(*[part.replace("{}", program) for part in form])
    assert shown(result.stdout) == ["return math.sin(a)", "lambda a: 1", "lambda a: 2"], result.stderr


def test_optimised_python_has_no_asserts():
    result = python("-OO", "-c", SHOW + "def f(a):\n    'Text.'\n    assert a\nshow(f)")
    assert shown(result.stdout) == ["pass"], result.stderr


def test_piped_input_has_no_source():
    result = python("-", input=SHOW + "show(lambda a: 1)")
    assert "has not kept the source" in result.stderr
    assert "as source text" in result.stderr


def test_doctest():
    examples = """
    >>> import math
    >>> from gpukern_transpiler.source import read
    >>> def f(a):
    ...     return math.sin(a)
    >>> read(f).lines
    ('def f(a):', '    return math.sin(a)')
    """
    test = doctest.DocTestParser().get_doctest(examples, {}, "examples", None, 0)
    assert doctest.DocTestRunner().run(test) == (0, 4)


TYPED = '''\
def f(a):
    return math.sin(a)

old = f
@(lambda g: g)
def f(a):
    """One.

Two."""
    return math.cos(a)

table = {
"x": lambda a: a + 1,
"y": lambda a: a + 2}
show(f); show(old); show(table["y"]); show(table["x"])
'''


def type_at_the_prompt(lines, **environment):
    pty = pytest.importorskip("pty")
    pytest.importorskip("readline")
    terminal, device = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    output = b""
    with subprocess.Popen([sys.executable, "-q"], env={**ENVIRONMENT, **environment}, **streams) as process:
        os.close(device)
        try:
            for line in [*lines, None]:
                start = len(output)
                while not output[start:].endswith((b">>> ", b"... ")):
                    assert select.select([terminal], [], [], 60)[0], output.decode()
                    output += os.read(terminal, 4096)
                if line is not None:
                    os.write(terminal, line.encode() + b"\n")
        finally:
            process.kill()
            os.close(terminal)
    return output.decode()


def test_plain_repl(tmp_path):
    lines = (SHOW + TYPED).splitlines()
    output = type_at_the_prompt(lines, HOME=str(tmp_path), TERM="dumb", PYTHON_BASIC_REPL="1")
    expected = ["return math.cos(a)", "return math.sin(a)", "lambda a: a + 2", "lambda a: a + 1"]
    assert shown(output) == expected, output


@pytest.mark.slow
def test_ipython(tmp_path):
    pytest.importorskip("IPython")
    cells = [
        SHOW,
        "import math\n%pwd\ndef f(a):\n    return math.sin(a)\nold = f",
        "from __future__ import annotations",
        "import asyncio\nawait asyncio.sleep(0)\ndef f(a):\n    def g(b: int): ...\n    return math.cos(a)",
        "%%time\ndef timed(a):\n    return math.tan(a)",
        "show(old); show(f); show(timed); show(lambda a: 3)",
    ]
    program = f"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(ipython_dir={str(tmp_path)!r})
for cell in {cells!r}:
    shell.run_cell(cell, store_history=True).raise_error()
"""
    result = python("-", input=program)
    expected = ["return math.sin(a)", "return math.cos(a)", "return math.tan(a)", "lambda a: 3"]
    assert shown(result.stdout) == expected, result.stdout + result.stderr
