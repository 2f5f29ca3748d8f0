"""In a kernel, the namespace's functions are NumPy's, since a program may import it as `np`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import CompileError, thread, xp
from gpukern.xp import sqrt
from gpukern_transpiler.frontend.library import BUILT_INS
from gpukern_transpiler.language.synonyms import meaning_of

ROWS = np.random.default_rng(0).random((6, 5), np.float32)


def summary(row):
    total = xp.zeros(3, dtype=xp.float32)
    total[0] = xp.median(row) + xp.pi * xp.linalg.norm(row)
    total[1] = xp.where(row > 0.5, xp.exp(row), sqrt(row)).sum() + xp.finfo(xp.float32).eps
    total[2] = xp.dot(row, xp.linspace(0, 1, 5)) + xp.clip(xp.max(row), 0, 0.9)
    return total


def test_a_function_written_for_the_namespace_is_a_helper(gpu):
    result = gpu.kernel(lambda rows: summary(rows[thread.x]))(xp.asarray(ROWS, device=gpu))
    expected = [
        np.median(ROWS, axis=1) + np.pi * np.linalg.norm(ROWS, axis=1),
        np.where(ROWS > 0.5, np.exp(ROWS), np.sqrt(ROWS)).sum(axis=1),
        ROWS @ np.linspace(0, 1, 5) + np.minimum(ROWS.max(axis=1), 0.9),
    ]
    assert_allclose(np.asarray(result).T, expected, rtol=1e-5)


def test_one_can_be_passed_and_replaced(gpu):
    applied = gpu.kernel(lambda a, function: function(a[thread.x]))
    for name in ("sin", "cos", "sin"):
        assert_allclose(applied(ROWS[0], getattr(xp, name)), getattr(np, name)(ROWS[0]), rtol=1e-5)


def test_one_can_accumulate(gpu):
    def highest(a, out):
        out[thread.x % 2] = xp.maximum(out[thread.x % 2], a[thread.x])

    out = np.zeros(2, np.float32)
    gpu.kernel(highest)(ROWS.ravel(), out)
    assert_array_equal(out, ROWS.reshape(-1, 2).max(axis=0))


def test_draws_come_from_the_kernels_sequence(gpu):
    ours = gpu.kernel(lambda: xp.random.random() + xp.random.normal(0, 2), shape=8, seed=1)
    numpys = gpu.kernel(lambda: np.random.random() + np.random.normal(0, 2), shape=8, seed=1)
    assert_array_equal(ours(), numpys())


def test_a_generator_is_refused_with_the_cure(gpu):
    rng = xp.random.default_rng(0)
    with pytest.raises(CompileError, match=r"write `np\.random\.normal\(\.\.\.\)`"):
        gpu.kernel(lambda: rng.normal(), shape=2)()


@pytest.mark.parametrize(("ours", "numpys"), [(xp, np), (xp.linalg, np.linalg)])
def test_each_function_that_kernels_know_has_its_synonym(ours, numpys):
    known = [name for name, value in vars(numpys).items() if id(value) in BUILT_INS]
    assert known
    assert [name for name in known if id(meaning_of(getattr(ours, name))) not in BUILT_INS] == []
