"""Small arrays and slices mean what they do in NumPy, or are refused."""

import numpy as np
import pytest

from gpukern import CompileError, KernelIndexError, thread
from tests.array_cases import CASES, GRID, agrees


@pytest.fixture(scope="module")
def make(cpu):
    return cpu.kernel


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("case", CASES)
def test_numpy_agrees(make, case, precision):
    agrees(case, make, precision=precision)


REFUSALS = [
    ("x, y = np.zeros(3), np.ones(3)\nz = x if i else y\nz[0] = 5\nreturn x[0]", "line 5 writes"),
    ("x, y = np.zeros(3), np.ones(3)\nz = x if i else y\nx[0] = 5\nreturn z[0]", "line 5 writes"),
    (
        "x, y = np.eye(2), np.eye(2)\nfor k in a:\n    x[0] += 1\n    x[1] = y[0]\n    y = x\nreturn 0",
        "writes",
    ),
    ("x = np.eye(3)\ny = x.T.ravel()\ny[0] = 5\nreturn x[0, 0]", "line 5 writes"),
    ("x = a[0, :3]\nx += 1\nreturn x", "this is a race"),
    ("x = a[i] if i else np.zeros(len(a[i]))\nx += 1\nreturn x", "read-only"),
    ("x = np.arange(3)\nx += 0.5\nreturn x", "cannot put float32"),
    ("return np.zeros(3) + np.zeros(5)", "cannot broadcast"),
    ("return np.zeros(10**9).sum()", "at most 4,096"),
    ("return np.zeros(i).sum()", "must be known"),
    ("return a[i, : i + 1 : 0].sum()", "cannot be 0"),
    ("return np.array([[1, 2], [3]])", "rows of the shapes"),
    ("return a[i].sum(axis=1)", "no axis 1"),
    ("return a[np.array([i, 1])]", "one position, or a list of rows"),
    ("x = np.zeros(3)\nif i:\n    x = np.zeros(5)\nreturn x.sum()", "on one path"),
]


@pytest.mark.parametrize(("body", "cause"), REFUSALS)
def test_refusals(make, body, cause):
    text = "\n    ".join(["def f(a):", "i = thread.x", *body.split("\n")])
    with pytest.raises(CompileError, match=cause):
        make(text, shape=6)(GRID)


def test_an_end_from_the_back_is_refused_under_other_rules(make):
    with pytest.raises(CompileError, match="negative end"):
        make(lambda a: a[thread.x, 1:-1].sum(), bounds="clamp")(GRID)
    with pytest.raises(KernelIndexError, match="negative end"):
        make(lambda a, k: a[thread.x, :-k].sum(), bounds="wrap")(GRID, 2)


def test_a_clipped_window_is_a_fault_where_all_of_it_is_needed(make):
    with pytest.raises(ValueError, match="cut short"):
        make(lambda a: a[0, thread.x : thread.x + 3], shape=6)(GRID)
    with pytest.raises(ValueError, match="empty"):
        make(lambda a: a[0, thread.x - 1 : thread.x + 2].max(), shape=6)(GRID)


def test_a_row_that_is_only_reduced_may_be_longer_than_any_local_array(make):
    a = np.arange(10_000, dtype=np.int32).reshape(2, -1) % 7
    assert make(lambda a: ((a[thread.x] - a[0]) ** 2).sum())(a).tolist() == ((a - a[0]) ** 2).sum(1).tolist()
