import ast
import functools
import gc
import importlib.util
import linecache
import marshal
import math
import pickle
import types
import weakref

import numpy as np
import pytest

from gpukern_transpiler.errors import CompileError
from gpukern_transpiler.source import adopt, export, read


@pytest.fixture
def load(tmp_path):
    """Write a module and import it."""

    def load(text, name="module"):
        path = tmp_path / f"{name}.py"
        path.write_text(text, encoding="utf-8")
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


def edit(module, old, new):
    with open(module.__file__, "r+", encoding="utf-8") as file:
        text = file.read()
        assert old in text
        file.seek(0)
        file.truncate()
        file.write(text.replace(old, new))


def body(function):
    node = read(function).node
    return ast.unparse(node.body if isinstance(node, ast.Lambda) else node.body[-1])


def test_a_function_is_read_once():
    def root(a, /, b=2, *, c=lambda: 3):
        return math.sqrt(a) + sum(x for x in (b, c()) if x in {1, 2, 3})

    source = read(root)
    assert (source.name, source.file, source.node.lineno) == ("root", __file__, root.__code__.co_firstlineno)
    assert read(root) is source


def test_closures_share_their_source():
    def scaler(k):
        def scale(x):
            nonlocal k
            return scale(x) * k

        return scale

    assert read(scaler(1)) is read(scaler(2))
    assert body(scaler(1)) == "return scale(x) * k"


def test_methods_with_private_names_and_a_comment_at_the_margin(load):
    module = load("""
class _Grid:
    def at(self, __i):
# at the margin
        return self.__cells[__i] + super().__len__()

    @staticmethod
    def origin():
        return 0
""")
    assert body(module._Grid().at) == "return self._Grid__cells[_Grid__i] + super().__len__()"
    assert body(module._Grid.origin) == "return 0"


def test_lambdas_on_one_line_are_told_apart():
    functions = [lambda x: x + 1, lambda x: x + 1.0, lambda x: x - 1, lambda x: lambda x: x + True]
    assert [body(f) for f in functions] == ["x + 1", "x + 1.0", "x - 1", "lambda x: x + True"]
    assert body(functions[3](0)) == "x + True"


def test_lambdas_in_a_dict_a_default_and_over_several_lines(load):
    module = load("""
table = {
    "zero": lambda: 0.0, "minus zero": lambda: -0.0,
    "long": lambda a: (a +
                       2),
}
def outer(f=lambda q: q * 5): ...
""")
    assert [body(f) for f in module.table.values()] == ["0.0", "-0.0", "a + 2"]
    assert body(module.outer.__defaults__[0]) == "q * 5"


@pytest.mark.skipif(not hasattr(types.CodeType, "co_positions"), reason="3.10 records no columns")
def test_twin_lambdas_keep_their_own_columns(load):
    line = "twins = [lambda a: a[0], lambda a: a[0]]"
    columns = [read(f).node.col_offset for f in load(line).twins]
    assert columns == [line.index("lambda"), line.rindex("lambda")]


def test_a_redefined_function_keeps_its_own_body(load):
    module = load("def f(): return 1\nfirst = f\ndef f(): return 2\n")
    assert (body(module.first), body(module.f)) == ("return 1", "return 2")


def test_equal_code_from_two_files_keeps_its_own_file(load):
    one, two = (load("def f(): return 1\n", name) for name in ("one", "two"))
    assert one.f.__code__ == two.f.__code__
    assert (read(one.f).file, read(two.f).file) == (one.__file__, two.__file__)


def test_future_annotations_and_decorators(load):
    module = load("""
from __future__ import annotations
import math

@(lambda f: f)
def f(a: Missing) -> Missing:
    def inner(b: Missing) -> float:
        return math.sin(b)
    return inner(a)
""")
    assert body(module.f) == "return inner(a)"


def test_spans_count_characters(load):
    source = read(load("\f\ndef f(θ):\n    return 'é' and θ[0] + (1 +\n        2)\n").f)
    total = source.node.body[0].value.values[1]
    caller = source.span(source.node.args, "kernel", None)
    span = source.span(total.left, "f", caller)
    assert (span.line, span.text[span.start : span.end], span.caller) == (3, "θ[0]", caller)
    span = source.span(total.right, "f", None)
    assert span.text[span.start : span.end] == "1 +"
    assert caller.text == "def f(θ):"


KERNEL = """
def f(a, b):
    assert a > 0, "positive"
    g = lambda: b * 4
    return a + 1.0 - g()
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [("1.0", "2.0"), ("1.0", "1"), ("a +", "a *"), ("a > 0", "a >= 0"), ("* 4", "* 5"), ("a, b", "b, a")],
)
def test_an_edit_after_import_cannot_swap_the_kernel(load, old, new):
    module = load(KERNEL)
    edit(module, old, new)
    with pytest.raises(CompileError, match=r"(?s)changed since it was imported.*line 2.*reload") as error:
        read(module.f)
    assert error.value.filename == module.__file__


def test_an_edit_elsewhere_in_the_file_is_harmless(load):
    module = load(KERNEL)
    edit(module, "def f", "import os\n\ndef f")
    assert body(module.f) == "return a + 1.0 - g()"


def test_a_reloaded_module_is_read_afresh(load):
    assert body(load("def f(): return 1\n").f) == "return 1"
    assert body(load("def f(): return 22\n").f) == "return 22"


def test_a_file_broken_or_deleted_after_import(load, tmp_path):
    module = load(KERNEL)
    edit(module, "def f", "def def")
    with pytest.raises(CompileError, match="changed since"):
        read(module.f)
    (tmp_path / "module.py").unlink()
    linecache.clearcache()
    with pytest.raises(CompileError, match="source text"):
        read(module.f)


def test_asserts_that_pytest_rewrote_are_still_checked(monkeypatch):
    def checked(a):
        assert 0 < a < 12345 and math.isfinite(a), "small"
        return a

    def edited(a):
        assert a < 54321

    assert "@pytest_ar" in checked.__code__.co_names
    assert ast.unparse(read(checked).node.body[0].test) == "0 < a < 12345 and math.isfinite(a)"
    code = edited.__code__
    edited.__code__ = code.replace(co_consts=tuple(1 if c == 54321 else c for c in code.co_consts))
    with pytest.raises(CompileError, match="changed since"):
        read(edited)


def test_exec_leaves_no_source_and_the_error_shows_the_way():
    namespace = {}
    exec("def f(): return 1", namespace)
    with pytest.raises(CompileError, match=r'(?s)not kept the source of f\(\).*kernel\("def '):
        read(namespace["f"])


async def coroutine():
    pass


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (functools.wraps(body)(lambda: 0), r"decorator.*\n.*body\.__wrapped__"),
        (functools.cache(body), "decorator"),
        (functools.partial(body, 1), r"partial.*\n.*lambda"),
        (math.sqrt, r"built in.*\n.*lambda a: sqrt"),
        (np.sqrt, "built in"),
        (coroutine, "async"),
        (dict, "is a class"),
        (3, "not an object of class int"),
    ],
)
def test_what_is_not_a_plain_function_is_refused(function, message):
    with pytest.raises(CompileError, match=message):
        read(function)


def test_a_large_module_is_parsed_once(load, monkeypatch):
    text = "".join(f"def f{n}(a):\n    b = a + {n}\n    return b * 7919\n" for n in range(1000))
    module = load(text)
    parsed, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text, *rest: parsed.append(text) or parse(text, *rest))
    assert [read(getattr(module, f"f{n}")).node.lineno for n in (0, 500, 999)] == [1, 1501, 2998]
    assert parsed.count(text) == 1


def test_the_source_goes_with_its_function(load):
    trees = [weakref.ref(read(load(f"def f(): return {n}\n", f"m{n}").f).node) for n in range(100)]
    gc.collect()
    assert sum(tree() is not None for tree in trees) <= 16


def rebuilt(function):
    return types.FunctionType(marshal.loads(marshal.dumps(function.__code__)), {})


def test_an_exported_source_serves_where_there_is_no_file(load, tmp_path):
    module = load(KERNEL + "def other(a, b): return 0\n")
    record = pickle.loads(pickle.dumps(export(module.f)))
    copy, stranger = rebuilt(module.f), rebuilt(module.other)
    (tmp_path / "module.py").unlink()
    linecache.clearcache()
    with pytest.raises(CompileError):
        read(copy)

    adopt(copy.__code__, record)
    source = read(copy)
    assert source.span(source.node.body[-1], "f", None).text == "    return a + 1.0 - g()"
    adopt(stranger.__code__, record)
    with pytest.raises(CompileError):
        read(stranger)
