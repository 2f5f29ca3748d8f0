"""Kernels as Dask's block functions, on threads and on a cluster of processes."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import constants, random, thread
from tests.extras import need

pytestmark = pytest.mark.slow

# Small whole numbers, so that every order of summing gives the same float.
FIELD = np.random.default_rng(0).integers(0, 100, (203, 150)).astype(np.float32)


def cross_sum(a, y, x):
    return a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]


@gpukern.kernel(bounds="clamp", constants={"centre": 4})
def laplace(a):
    return cross_sum(a, thread.y, thread.x) - constants.centre * a[thread.y][thread.x]


def numpy_laplace(a):
    padded = np.pad(a, 1, "edge")
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * a


@pytest.fixture
def da():
    return need("dask.array")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = need("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def test_tokens_follow_what_a_kernel_computes(worker):
    tokenize = need("dask.base").tokenize

    def token(factor, table=FIELD, **settings):
        texture = gpukern.upload(table)
        kernel = gpukern.kernel(lambda a: factor * a[thread.index] + texture[0][0], **settings)
        before = tokenize(kernel, ensure_deterministic=True)
        kernel(FIELD[:2, :2])
        assert tokenize(kernel, ensure_deterministic=True) == before
        return before

    assert token(2) == token(2)
    with pytest.warns(RuntimeWarning, match="has a seed"):
        seeded = [token(2, seed=1), token(2, seed=2)]
    assert len({token(2), token(3), token(2, FIELD + 1), token(2, bounds="wrap"), *seeded}) == 6


def test_blocks_of_any_type_keep_their_digits_in_double(da, worker, doubles):
    add_one = gpukern.kernel(lambda a: a[thread.index] + 1, precision="double")
    for values in (np.arange(9) + 2**60, np.arange(9) / 7, np.arange(9) * (0.1 + 0.3j)):
        lazy = da.from_array(values, chunks=4).map_blocks(add_one)
        assert lazy.dtype == values.dtype
        assert_array_equal(lazy.compute(), values + 1, strict=True)
    halve = gpukern.kernel(lambda a: a[thread.index] // 2, dtype=np.uint8)
    lazy = da.from_array(np.uint8([255, 4, 9]), chunks=2).map_blocks(halve)
    assert lazy.dtype == np.uint8 and lazy.compute().tolist() == [127, 2, 4]


def test_the_dtype_is_inferred(da, worker):
    blocks = da.from_array(FIELD[:9, :7].astype(np.float64), chunks=4)
    for function, dtype in [
        (lambda a, limit: a[thread.index] - limit, np.float32),
        (lambda a, limit: a[thread.y][thread.x] > limit, np.bool_),
        (lambda a, limit: int(a[thread.index]) // limit, np.int32),
    ]:
        kernel = gpukern.kernel(function)
        lazy = blocks.map_blocks(kernel, limit=50)
        assert lazy.dtype == dtype and type(lazy._meta) is np.ndarray
        assert lazy.compute(scheduler="threads").dtype == dtype
    assert_array_equal(lazy.compute(scheduler="threads"), FIELD[:9, :7] // 50)


def test_a_kernel_that_faults_on_dask_s_samples_needs_only_a_dtype(da, worker):
    blocks = da.arange(1, 13, chunks=4)
    kernel = gpukern.kernel(lambda a: a[3] * 120 // a[thread.x])
    with pytest.raises(ValueError, match="specify the dtype"):
        blocks.map_blocks(kernel)
    lazy = blocks.map_blocks(kernel, dtype=np.int32)
    expected = [120 * 4 * ((n + 3) // 4) // n for n in range(1, 13)]
    assert_array_equal(lazy.compute(scheduler="threads"), np.int32(expected), strict=True)


def test_a_stencil_on_a_cluster_equals_the_one_piece_result(da, client):
    lazy = da.from_array(FIELD, chunks=(64, 50)).map_overlap(laplace, depth=1, boundary="none")
    assert_array_equal(client.compute(lazy).result(), numpy_laplace(FIELD), strict=True)


def test_a_captured_texture_and_two_arrays_on_a_cluster(da, client):
    table = gpukern.upload(np.arange(100, dtype=np.float32) ** 2)
    kernel = gpukern.kernel(lambda a, b: table[int(a[thread.index])] + b[thread.index])
    blocks = da.from_array(FIELD, chunks=100)
    assert_array_equal(client.compute(da.map_blocks(kernel, blocks, -blocks)).result(), FIELD**2 - FIELD)


def test_arrays_as_blocks_and_as_captures(da, client, worker):
    field = gpukern.xp.asarray(FIELD)
    tokenize = need("dask.base").tokenize
    assert tokenize(field, ensure_deterministic=True) == tokenize(field + 0) != tokenize(field + 1)
    lazy = da.from_array(field, chunks=(128, 150)).map_overlap(laplace, depth=1, boundary="none") * 2
    for result in lazy.compute(scheduler="threads"), client.compute(lazy).result():
        assert type(result) is gpukern.Array and result.device is worker
        assert_array_equal(result, 2 * numpy_laplace(FIELD))
    add_row = gpukern.kernel(lambda a: a[thread.x] + field[0, thread.x], shape=len)
    lazy = da.zeros(8, chunks=4).map_blocks(add_row, dtype=np.float32)
    assert_array_equal(client.compute(lazy).result(), np.tile(FIELD[0, :4], 2))


def test_blocks_draw_different_numbers(da, client):
    lazy = da.zeros(128, chunks=8).map_blocks(gpukern.kernel(lambda a: a[thread.x] + random()))
    assert len(np.unique(client.compute(lazy).result().reshape(16, 8), axis=0)) == 16


def test_a_worker_s_fault_reaches_the_client(da, client):
    lazy = da.ones(8, chunks=4).map_blocks(gpukern.kernel(lambda a: a[thread.x + 1]), dtype=np.float32)
    with pytest.raises(gpukern.KernelIndexError, match=r"a\[thread.x \+ 1\]"):
        client.compute(lazy).result()


def test_worker_memory_stays_flat(da, client):
    psutil = need("psutil")

    def measure():
        gc.collect()
        return gpukern.memory(), psutil.Process().memory_info().rss

    def after(rounds):
        for fill in rounds:  # 16 blocks of 1 MiB, in and out
            blocks = da.full((2048, 2048), fill, chunks=512, dtype=np.float32)
            assert client.compute(abs(blocks.map_overlap(laplace, 1, "nearest")).max()).result() == 0
        return client.run(measure)

    before, later = after(range(2)), after(range(2, 9))
    for address, (memory, resident) in later.items():
        earlier, resident_earlier = before[address]
        assert memory.reuses > earlier.reuses
        assert (memory.allocations, memory.programs) == (earlier.allocations, earlier.programs)
        assert memory.bytes_in_use == 0
        assert resident - resident_earlier < 48 * 2**20  # keeping each block's storage would be 112 MiB
