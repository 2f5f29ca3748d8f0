"""Lowering takes work in proportion to the kernel, and refuses what is past its limits."""

import sys

import numpy as np
import pytest

from gpukern_transpiler import source
from gpukern_transpiler.errors import CompileError

pytestmark = pytest.mark.lengthy

ROW = np.zeros(8, np.float32)


def kernel(lines):
    return "\n    ".join(["def kernel(a):", "x = a[thread.x]", *"\n".join(lines).split("\n"), "return x"])


def calls_made(lowered, text):
    """How many Python and C functions lowering calls: a measure of work that noise cannot touch."""
    function, count = source.define(text), 0
    source.read(function)

    def profile(frame, event, arg):
        nonlocal count
        count += 1

    sys.setprofile(profile)
    try:
        lowered(function, ROW)
    finally:
        sys.setprofile(None)
    return count


REPEATED = [
    "v{k} = x * {k} + a[thread.x]\nx = v{k}",
    "v{k} = 0\nif x > {k}:\n    v{k} = x\nx += v{k}",
    "if x == {k}:\n    return {k}\nx += 1",
    "s{k} = 0\nfor i in range(len(a)):\n    s{k} += a[i]\nx += s{k}",
    "t{k} = [0, 0]\nt{k}[thread.x % 2] = x\nx += t{k}[0]",
]


@pytest.mark.parametrize("step", REPEATED)
def test_work_is_linear_in_the_number_of_statements(lowered, step):
    small, large = (calls_made(lowered, kernel(step.format(k=k) for k in range(n))) for n in (50, 200))
    assert large < 4.4 * small


@pytest.mark.parametrize("step", REPEATED)
def test_two_thousand_statements_are_lowered(lowered, step):
    count = -(-2000 // (step.count("\n") + 1))
    assert lowered(kernel(step.format(k=k) for k in range(count)), ROW).program.body.statements


def test_nested_loops_that_each_widen_are_not_exponential(lowered):
    def nest(depth):
        opening = [f"{' ' * k}s{k} = 0\n{' ' * k}for i{k} in range(len(a)):" for k in range(depth)]
        closing = [f"{' ' * (k + 1)}s{k} += {f's{k + 1}' if k + 1 < depth else 'x'}" for k in range(depth)]
        return kernel([*opening, *closing[::-1], "x = s0"])

    assert calls_made(lowered, nest(16)) < 10 * calls_made(lowered, nest(8))


def test_a_long_sum_is_not_deep_nesting(lowered):
    assert len(lowered(kernel(["x = " + " + ".join(["x"] * 250)]), ROW).program.body.statements) > 249


DOUBLING = ["f0 = lambda v: v * v", *[f"f{k + 1} = lambda v: f{k}(f{k}(v))" for k in range(40)], "x = f40(x)"]
CHAINED = ["f0 = lambda v: v", *[f"f{k + 1} = lambda v: f{k}(v)" for k in range(300)], "x = f300(x)"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (DOUBLING, "too large"),
        (["x = sorted([x + k for k in range(4000)], key=abs)[0]"], "too large"),
        (CHAINED, "nested too deeply"),
        (["x = " + "-" * 220 + "x"], "nested too deeply"),
        (["if x: pass", *[f"elif x == {k}: x = 1" for k in range(220)]], "nested too deeply"),
        (["t = [0] * 10**9"], "at most 4,096 items"),
        (["t = [k for k in range(10**9)]"], "at most 4,096 items"),
        (["t = (x, x)", *["t = (t, t)"] * 60], "at most 4,096 items"),
        (["x = 10**10**10"], "does not fit"),
        (["x = 1 << 10**12"], "does not fit"),
    ],
)
def test_what_is_past_a_limit_is_refused(lowered, lines, cause):
    with pytest.raises(CompileError, match=cause):
        lowered(kernel(lines), ROW)
