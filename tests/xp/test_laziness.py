"""Work is recorded and run later, and no program can tell."""

import inspect

import numpy as np
import pytest

import gpukern
from gpukern import xp


@pytest.fixture
def gpu(new_gpu, monkeypatch):
    """One of the test's own, which compiles even for small arrays."""
    monkeypatch.setenv("GPUKERN_DISABLE", "interpret")
    return new_gpu()


def test_changing_what_was_used_changes_nothing_recorded(gpu):
    values, index, mask = np.arange(4, dtype=np.float32), np.array([3, 0]), np.arange(4) > 1
    listed, scale = [1, 2, 3, 4], np.array(2, np.float32)
    a, b = xp.asarray(values, device=gpu), xp.zeros(4, device=gpu)
    b[index] = values[:2]
    b[1:3] = values[2:]
    results = [a + values, a[index], a[mask], xp.where(mask, a, listed), a * scale, a[a > 1], a[1], b]
    values[:], index[:], mask[:], listed[:], scale[...] = 9, 1, False, [0] * 4, 0
    np.asarray(a)[:] = 8
    assert a.tolist() == [0, 1, 2, 3]
    a[:] = -1
    expected = [[0, 2, 4, 6], [3, 0], [2, 3], [1, 2, 2, 3], [0, 2, 4, 6], [2, 3], 1, [1, 2, 3, 0]]
    assert [result.tolist() for result in results] == expected


@pytest.mark.parametrize(
    ("faulty", "error"),
    [(lambda a: a[a + 1], IndexError), (lambda a: a ** (a - 1), ValueError)],
    ids=["index", "power"],
)
def test_a_fault_names_the_line_that_recorded_it(gpu, faulty, error):
    a = xp.arange(4, device=gpu)
    bad, good = faulty(a) * 2, a * 2
    for _ in range(120):  # more than a batch
        good = -good
    assert good.tolist() == [0, 2, 4, 6]
    for spoiled in (bad, bad.sum(), bad):
        with pytest.raises(error) as caught:
            spoiled.tolist()
        assert (caught.value.filename, caught.value.lineno) == (__file__, inspect.getsourcelines(faulty)[1])


def _relax(u, step):
    u[1:-1] += 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])
    u[0] = step % 7
    return u


def _accumulate(total, step):
    return total * 0.5 + np.full(total.shape, step % 7, np.float32)


def _by_element(u, step):
    u[step % 100] = u[(step + 99) % 100] * 0.5 + step % 7
    return u


@pytest.mark.parametrize("steps", [1300, pytest.param(6000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("advance", [_relax, _accumulate, _by_element])
def test_a_loop_that_never_reads_is_bounded(new_gpu, advance, steps):
    gpu, expected, seen = new_gpu(), np.zeros(2000, np.float32), []
    u = xp.asarray(expected, device=gpu)
    for step in range(steps):
        u, expected = advance(u, step), advance(expected, step)
        if step in (800, steps - 1):  # by the first, several batches have run
            seen.append(gpu._engine.memory())  # unlike `gpu.memory()`, it runs nothing
    assert (seen[1].programs, seen[1].peak_bytes) == (seen[0].programs, seen[0].peak_bytes)
    np.testing.assert_allclose(np.asarray(u), expected, rtol=1e-5, atol=1e-6)


def test_changing_a_number_compiles_nothing(gpu):
    def program(np, a, x, n):
        a[n] = x
        return np.where(a > x, a * x + n, np.clip(a, -n, x)) + np.full_like(a, x)[n]

    expected, counts = np.arange(50, dtype=np.float32), set()
    a = xp.asarray(expected, device=gpu)
    for x, n in [(2.5, 7), (0.0, 0), (1.0, 1), (-1.0, 2), (np.inf, 49), (2.0, 3)]:
        with np.errstate(invalid="ignore"):
            wanted = program(np, expected, x, n)
        np.testing.assert_array_equal(np.asarray(program(xp, a, x, n)), wanted)
        counts.add(gpu.memory().programs)
    assert len(counts) == 1


@pytest.mark.parametrize("shape", [(5, 6), (9, 16, 16, 16)])
def test_any_element_is_read_with_the_same_program(gpu, shape):
    expected = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    a, counts = xp.asarray(expected, device=gpu), set()
    with gpukern.profile() as profile:
        for flat in np.random.default_rng(0).integers(0, a.size, 30):
            assert int(a[np.unravel_index(flat, shape)]) == flat
            counts.add(gpu.memory().programs)
    assert len(counts) == 1
    assert sum(row.bytes_read for row in profile.kernels.values()) <= 30 * 16
