"""What a user is told about typical mistakes."""

import functools
import random as python_random
import traceback

import numpy as np
import pytest

from gpukern import ArgumentError, CompileError, thread

ROW, GRID = np.arange(6, dtype=np.float32), np.ones((6, 5), np.int32)

# The body of `def mistaken(a, m, n)`, with « » around what is underlined; the cause; the remedy.
MISTAKES = [
    ("total = 0\nreturn «totl»", "`totl` is not defined", "did you mean `total`?"),
    ("return «sqrt»(2)", "`sqrt` is not defined", "`math.sqrt`"),
    ("return a[«this».thread.x]", "`this` is not defined", "GPU.js"),
    ("return «math.sqroot»(2)", "`math` has no attribute `sqroot`", "did you mean `sqrt`?"),
    ("return a[«thread.idx»]", "`thread` has no attribute `idx`", "did you mean `index`?"),
    ("return «constants.size»", "no constant named `size`", "constants="),
    ("return «a.length»", "no attribute `length`", "`len(a)`"),
    ("return «a[0.5]»", "an index needs an integer, not a float", "`//`"),
    ("return «a[thread.x / 2]»", "an index needs an integer", "`//`"),
    ("return «a[n > 0]»", "bool index", "`int(...)`"),
    ("return sum(«range(n / 2)»)", "`range` needs an integer", "`//`"),
    ("return sum(«n[1:3]»)", "cannot be sliced", "slice an array"),
    ("return sum(«a[a > 0]»)", "a mask would give", "`np.where("),
    ("«a[0]» = a[thread.x]\nreturn 0", "this is a race", "second parameter"),
    ("v = vec2(0)\n«v.x» = 1\nreturn v", "attribute cannot be assigned", "new vector"),
    ("t = (1, 2)\n«t[0]» = 1\nreturn t", "a tuple of 2 is read-only", "local list"),
    ("if n > 0:\n    x = 1\nreturn «x»", "`x` may be unset", "before the `if`"),
    ("for i in range(n):\n    x = i\nreturn «x»", "`x` may be unset", "loop"),
    ("«x» += 1\nreturn x", "`x` is read before it is given a value", "assign it first"),
    ("«if n > 0:»\n    return 1", "can also end without one", "add a `return`"),
    ("x = 1\nif n:\n    x = vec2(1)\nreturn «x»", "a vec2 on one path and an int on another", "same kind"),
    ("return («a if n else m»)[0]", "on one path", "choose between their elements"),
    ("return «np.uint32(n) + thread.x»", "mixes an int32 with a uint32", "`np.uint32(...)`"),
    ("return «thread.x * 5000000000»", "5000000000 does not fit in int32", "32 bits"),
    ("return «a[0] * 1e300»", "does not fit in float32", "`math.inf`"),
    ("return «a[0] ^ 2»", "`^` needs integers", "`**`"),
    ("return «~(n > 0)»", "`~` of a bool", "`not x`"),
    ("return «1j < n»", "complex numbers", "`abs(z)`"),
    ("return «vec2(1) + vec3(1)»", "cannot combine a vec2 with a vec3", "sizes must agree"),
    ("return «vec2(1).z»", "a vec2 has no component `z`", "x, y"),
    ("return 1 if «vec2(1) < 2» else 0", "neither true nor false", "`.any()`"),
    ("return «(1, 2) * 0.5»", "cannot combine a tuple of 2 with a float", "vector"),
    ("«x, y» = 1, 2, 3\nreturn x", "has 3 items, but there are 2 names", "one name for each"),
    ("xs = []\n«xs.append»(1)\nreturn xs[0]", "no attribute `append`", "fixed size"),
    ("xs = «[0] * thread.x»\nreturn xs[0]", "must be known when the kernel is compiled", "captured number"),
    ("return len([k for k in range(3) if «a[k]»])", "size of a list vary", "`sum`"),
    ("xs = [0, 0]\n«ys» = xs\nys[0] = 1\nreturn xs", "second name for the list `xs`", "`list(...)`"),
    ("g = «[[0] * 2] * 2»\ng[0][0] = 1\nreturn g[1]", "also another row", "afresh"),
    ("r = [0, 0]\ng = «[r, [1, 1]]»\nr[0] = 1\nreturn g[0]", "inside another list", "`list(...)`"),
    ("g = [([0], 1), ([1], 2)]\n«g[n]»[0][0] = 5\nreturn g[0][0][0]", "one of several lists", "literal"),
    ("r = -1 if n else 0\nif n > 1:\n    r = np.uint32(n)\nreturn «r»", "a uint32 on another", "`int(...)`"),
    ("x = [0]\nx[0] = n\nt = «(x, x)» if n else ([1], [2])\nreturn t[1][0]", "in two places", "`list(...)`"),
    (
        "def make():\n    x = [0]\n    return x, lambda: x[0]\n"
        "y, get = make()\nif n:\n    y = [1]\n«y»[0] = 5\nreturn get()",
        "one of several lists",
        "`list(...)`",
    ),
    (
        "def own(x=[0]):\n    return x\ny = «own() if n else [7]»\ny[0] = 5\nreturn own()[0]",
        "one of several lists",
        "`list(...)`",
    ),
    ("x, y = [0], [1]\nz = «x if n else y»\nz[0] = 5\nreturn x[0]", "one of several lists", "`list(...)`"),
    (
        "xs = [1, 2]\nfor k, x in enumerate(xs):\n    «xs»[1] = 5\n    xs = [x, k]\nreturn x",
        "may be one of several lists",
        "`list(...)`",
    ),
    ("«g» = (x for x in a)\nreturn sum(g)", "generator cannot be kept", "where it is made"),
    ("for x in «n»:\n    pass\nreturn 0", "cannot be iterated over", "`range(...)`"),
    ("return «1, (2, 3)»", "differ in shape", "a record or a dict"),
    ("return «a»", "cannot return the argument `a`", "index every axis"),
    ("return «a + 1»", "an expression of whole arrays", "`a[thread.x]`"),
    ("def f(k):\n    return «f(k - 1)»\nreturn f(3)", "cannot recurse", "loop"),
    (
        "def f(k, scale=1):\n    return k\nreturn «f(1, scal=2)»",
        "no parameter `scal`",
        "did you mean `scale`?",
    ),
    ("def f(k, j):\n    return k\nreturn «f(1)»", "missing its argument `j`", "(k, j)"),
    (
        "def make():\n    f = lambda: «y»\n    y = 1\n    if n:\n        y = 2\n        return f\n"
        "    return f\nreturn make()()",
        "has returned from inside a branch",
        "in one place",
    ),
    ("return «a(0)»", "cannot be called", "square brackets"),
    ("return «np.pad(a, 1)»", "`np.pad` cannot be called in a kernel", "`bounds`"),
    ("return «np.random.poisson(2)»", "runs only on the host", "pass them as an array"),
    ("return «dot(a[0])»", "missing a required argument", "(a, b)"),
    ("«color(1, 0, 0)»", "needs a graphical kernel", "graphical=True"),
    ("«try:»\n    return 1\nfinally:\n    pass", "`try` is not supported", "`if`"),
    ("«raise ValueError»", "`raise` is not supported", "assert"),
    ("«global count»\nreturn 0", "`global` is not supported", "return"),
    ("«import os»\nreturn 0", "`import` is not supported", "top of the module"),
]


@pytest.mark.parametrize(("body", "cause", "remedy"), MISTAKES, ids=[cause for _, cause, _ in MISTAKES])
def test_a_mistake_is_underlined_and_explained(gpu, body, cause, remedy):
    lines = ["def mistaken(a, m, n):", *[f"    {line}" for line in body.split("\n")]]
    number, marked = next((k, line) for k, line in enumerate(lines, 1) if "«" in line)
    start, end = marked.strip().index("«"), marked.strip().index("»") - 1
    unmarked = str.maketrans("", "", "«»")
    with pytest.raises(CompileError) as caught:
        gpu.kernel("\n".join(lines).translate(unmarked), shape=6)(ROW, GRID, 2)
    told, place, code, underline, hint = (text := str(caught.value).split("\n"))[:1] + text[-4:]
    assert cause in told
    assert f"line {number}, in " in place
    assert code.strip() == marked.strip().translate(unmarked)
    assert underline == " " * (4 + start) + "^" * (end - start)
    assert hint.startswith("Hint: ") and remedy in hint


def inner(a, i):
    return a[i / 2]


def outer(a):
    return inner(a, thread.x) + 1


def test_an_error_in_a_helper_shows_the_chain_of_calls_and_no_compiler_frames(gpu):
    with pytest.raises(CompileError) as caught:
        gpu.kernel(lambda a: outer(a))(ROW)
    error = caught.value
    assert [line.rpartition(" in ")[2] for line in str(error).split("\n") if __file__ in line] == [
        "<lambda>",
        "outer",
        "inner",
    ]
    assert (error.filename, error.lineno) == (__file__, inner.__code__.co_firstlineno + 1)
    assert not any("frontend" in frame.filename for frame in traceback.extract_tb(error.__traceback__))


@pytest.mark.parametrize("wrong", [2.0, ROW, "text", 1j, None, {"a": 1}, len])
def test_an_argument_of_the_wrong_kind_or_rank_is_named(gpu, wrong):
    with pytest.raises(ArgumentError, match="`grid`"):
        gpu.kernel(lambda grid: grid[thread.y][thread.x] + 1, shape=(6, 5))(wrong)


def test_a_negative_literal_is_refused_where_it_would_not_count_from_the_end(gpu):
    for bounds in ("clamp", "zero"):
        with pytest.raises(CompileError, match="len\\(a\\) - 1"):
            gpu.kernel(lambda a: a[-1], bounds=bounds)(ROW)


def test_a_path_that_returns_nothing_is_refused(gpu):
    with pytest.raises(CompileError, match="returns nothing"):
        gpu.kernel("def forgetful(a):\n    a[thread.x] + 1")(ROW)
    with pytest.raises(CompileError, match="without setting a colour"):
        gpu.kernel("def dark():\n    if thread.x:\n        color(1, 1, 1)", shape=(2, 2), graphical=True)()


def test_what_cannot_be_a_helper_is_refused_with_a_remedy(gpu):
    as_kernel, cached = gpu.kernel(outer), functools.lru_cache(outer)

    @functools.wraps(outer)
    def wrapped(a):
        return -outer(a)

    for function, remedy in [
        (lambda a: as_kernel(a), "plain function with no decorator"),
        (lambda a: cached(a), "remove the decorator"),
        (lambda a: wrapped(a), "remove the decorator"),
        (lambda a: python_random.seed(1), "`seed` setting"),
        (lambda a: python_random.choice(a), "randint"),
    ]:
        with pytest.raises(CompileError, match=remedy):
            gpu.kernel(function)(ROW)


def test_print_works_only_in_dev_mode(gpu, capsys):
    def chatty():
        print(f"at {thread.x}")
        return 0

    kernel = gpu.kernel(chatty, shape=2)
    if gpu.mode == "dev":
        kernel()
        assert capsys.readouterr().out == "at 0\nat 1\n"
    else:
        with pytest.raises(CompileError, match='mode="dev"'):
            kernel()
