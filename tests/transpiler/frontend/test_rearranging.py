"""Sorting in place, assigning through a list of indexes, and the hints for NumPy's other orderings."""

import re

import numpy as np
import pytest

from gpukern import GPU, CompileError, thread

A = np.random.default_rng(3).uniform(-1, 1, (4, 6)).astype(np.float32)


@pytest.fixture(scope="module", params=[{"mode": "cpu", "stage": "numpy"}, {"mode": "dev"}], ids=str)
def make(request):
    with GPU(**request.param) as gpu:
        yield gpu.kernel


def sorting(a, i):
    m = a * (i - 1.5)
    row = m[i]
    row[1:].sort()
    m.sort(axis=0)
    return m + row


def sorting_many(a, i):
    v = np.arange(70) * (i + 3) % 11
    v[::-1].sort()
    return v


def swapping(a, i):
    m = a.copy()
    for k in range(i):
        m[[k, i]] = m[[i, k]]
    m[1:, [0, -1]] = m[1:, [-1, 0]]
    return m


def scattering(a, i):
    v = np.zeros(5)
    v[[0, 0, i]] = a[i, :3]
    order = np.array([2, 0, 1, 4, 3])
    order[order.copy()] = np.arange(5) + i  # NumPy 1 would read the indexes while it writes them
    return v + order


def comparing(a, i):
    return np.where(np.array(a[i, :3]) == a[0, :3] * 1, 1, 5)


@pytest.mark.parametrize("case", [sorting, sorting_many, swapping, scattering, comparing])
def test_numpy_agrees(make, case):
    result = make(lambda a: case(a, thread.x), shape=4)(A)
    np.testing.assert_allclose(result, [case(A, i) for i in range(4)], atol=1e-6)


def run(body):
    with GPU(mode="cpu", stage="numpy") as gpu:
        return gpu.kernel(f"def f(rows):\n    a, q = rows[thread.x], 0.3\n    {body}", shape=4)(A)


def test_bad_writes_are_refused():
    with pytest.raises(CompileError, match="this is a race"):
        run("rows[0].sort(); return a")
    with pytest.raises(IndexError):
        run("v = a.copy(); v[[0, thread.x + 3]] = 1; return v")


@pytest.mark.parametrize(
    "call", ["argsort(a)", "percentile(a, q)", "quantile(a, q)", "nansum(a)", "nanmean(a)"]
)
def test_the_hint_is_the_same_program(call):
    with pytest.raises(CompileError) as refusal:
        run(f"return np.{call}")
    cure = re.search("Hint: write `(.*?)`", str(refusal.value))[1]
    expected = [eval(f"np.{call}", {"np": np, "a": a, "q": 0.3}) for a in A]
    np.testing.assert_allclose(run(f"return {cure}"), expected, atol=1e-6)
