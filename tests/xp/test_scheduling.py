"""How recorded work is cut into batches and launches, and how much memory those take."""

import numpy as np
import pytest

import gpukern
from gpukern import xp
from gpukern.lazy import graph, overwriting, patches, thrift
from tests.generated_loops import check
from tests.injection import at_every_point, interrupt

LARGE = 2**19  # elements


@pytest.fixture
def compiling(new_gpu, monkeypatch):
    """A GPU that compiles even the smallest arrays' work."""
    monkeypatch.setenv("GPUKERN_DISABLE", "interpret")
    gpu = new_gpu()
    if gpu.info.stage in ("numpy", "python"):
        pytest.skip("it compiles no code")
    return gpu


@pytest.fixture
def machine(compiling):
    if compiling.info.stage != "llvm":
        pytest.skip("only machine code overwrites its operands")
    return compiling


@pytest.fixture
def all_is_large(monkeypatch):
    monkeypatch.setattr(overwriting, "_LEAST_BYTES", 0)
    monkeypatch.setattr(thrift, "_NEGLIGIBLE", 0)
    monkeypatch.setattr(patches, "_LEAST_SIZE", 0)
    monkeypatch.setattr(graph, "_BATCH", 24)
    monkeypatch.setattr(graph, "_SHORTEST_BATCH", 6)


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 22), marks=pytest.mark.slow)])
def test_random_loops_give_what_numpy_does(new_gpu, monkeypatch, all_is_large, seeds):
    monkeypatch.setenv("GPUKERN_DISABLE", "interpret")
    gpu = new_gpu()
    for seed in seeds:
        check(gpu, seed)


def test_a_loop_stores_only_what_its_passes_hand_on(compiling):
    u = xp.ones((8, 8), device=compiling) + xp.asarray(np.eye(8, dtype=np.float32), device=compiling)
    expected = np.asarray(u)
    with gpukern.profile() as profile:
        for _ in range(300):
            up, down = xp.roll(u, 1, 0), xp.roll(u, -1, 0)
            both = up + down
            u = 0.5 * u + 0.25 * both
        found = np.asarray(u)
    for _ in range(300):
        expected = 0.5 * expected + 0.25 * (np.roll(expected, 1, 0) + np.roll(expected, -1, 0))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert sum(row.calls for row in profile.kernels.values()) <= 302


def test_a_second_run_compiles_nothing(compiling):
    def run():
        u = xp.asarray(np.arange(9, dtype=np.float32), device=compiling)
        for k in range(200):
            u = (u + xp.roll(u, 1)) * 0.5 + k
        return np.asarray(u)

    first, programs = run(), compiling.memory().programs
    assert run().tolist() == first.tolist()
    assert compiling.memory().programs == programs


def test_a_total_does_not_hold_on_to_its_terms(compiling):
    u, total = (xp.asarray(np.full(LARGE, k, np.float32), device=compiling) for k in (1, 0))
    for _ in range(12):
        u = (xp.roll(u, 1) + xp.roll(u, -1)) * 0.5
        total = total + u / u.max()
    assert float(total.min()) == 12
    assert compiling.memory().peak_bytes < 6.5 * u.nbytes


def test_an_array_is_updated_in_place(machine):
    a, b = (xp.asarray(np.full(LARGE + 3, k, np.float32), device=machine) for k in (1, 2))
    a += b
    a[1:-1] *= b[2:]
    assert np.asarray(a).tolist() == [3, *[6] * (LARGE + 1), 3]
    assert machine.memory().peak_bytes == 2 * a.nbytes


@pytest.mark.parametrize(
    "holder", ["a.copy()", "a[:, None] + xp.zeros(2, device=a.device)", "(a, a.copy())[1] + 0"]
)
def test_values_that_something_holds_are_not_overwritten(machine, holder):
    a = xp.asarray(np.ones(LARGE, np.float32), device=machine)
    held = eval(holder)
    for _ in range(2):
        a += 1
        assert float(a.min()) == float(a.max())
    assert float(a.max()) == 3
    assert float(held.max()) == 1


def test_a_textures_values_are_not_overwritten(machine):
    texture = machine.upload(np.ones(LARGE, np.float32))
    a = xp.asarray(texture)
    a += 1
    assert float(a.min()) == 2
    assert texture.to_array().max() == 1


@pytest.mark.slow
def test_ctrl_c_neither_loses_an_update_in_place_nor_makes_it_twice(machine, all_is_large):
    arrays = []

    def record():
        arrays[:] = [xp.asarray(np.full(40, k, np.int32), device=machine) for k in (1, 2)]
        arrays[0] += arrays[1]
        arrays[1] *= arrays[0]

    record()
    machine.finish()
    for _ in at_every_point(machine.finish, interrupt, record):
        assert [np.asarray(each).tolist() for each in arrays] == [[3] * 40, [6] * 40]
    arrays.clear()
    assert machine.memory().bytes_in_use == 0


@pytest.mark.parametrize("shape", [(70, 3), (45, 20), (33, 70)])
def test_distances_between_all_pairs_take_no_room(compiling, shape):
    points = np.random.default_rng(0).integers(-9, 9, (2, *shape)).astype(np.float32)
    a, b = (xp.asarray(each, device=compiling) for each in points)
    squares = ((points[0][:, None] - points[1]) ** 2).sum(axis=2)
    for name, axis in ("sum", 1), ("argmin", 1), ("max", 0):
        found = getattr(((a[:, None] - b) ** 2).sum(axis=2), name)(axis=axis)
        assert np.asarray(found).tolist() == getattr(squares, name)(axis=axis).tolist()
    assert compiling.memory().peak_bytes < squares.nbytes * shape[1]


@pytest.mark.parametrize("shape", [(3, 65), (2, 1000), (4100, 70), (1, 2049 + 64)])
def test_rows_of_any_length_are_reduced(compiling, shape):
    values = np.random.default_rng(0).integers(-99, 99, shape, np.int32)
    a = xp.asarray(values, device=compiling)
    assert np.asarray(a.sum(axis=1)).tolist() == values.sum(axis=1).tolist()
    assert np.asarray(a.argmax(axis=1)).tolist() == values.argmax(axis=1).tolist()


def test_a_selection_is_reduced_where_it_lies(gpu):
    values = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)
    a = xp.asarray(values, device=gpu)
    for name in "sum", "prod", "mean", "var", "std", "any", "all", "max":
        assert getattr(a[a > 1], name)().item() == pytest.approx(getattr(values[values > 1], name)())
    assert a[a > 9].sum().item() == 0
    assert a[a[:, 0] > -3].sum().item() == values[1:].sum()


def test_large_arrays_are_copied_whole(gpu):
    values = np.arange(2**18 + 4099, dtype=np.int32)
    for each in values, values[::-1], values[1:]:
        assert np.array_equal(np.asarray(xp.asarray(each, device=gpu)), each)
