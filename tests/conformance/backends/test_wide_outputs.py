"""Results that take several texels, and more outputs than one draw can write."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import thread


def reversed_items(added, rank):
    """A kernel that returns the items of its own row, last first, as nested lists."""
    position = ", ".join(f"thread.{axis}" for axis in "zyx"[-rank:])
    items = np.array([f"a[{position}, {k}]" for k in reversed(range(math.prod(added)))]).reshape(added)
    return "lambda a: " + str(items.tolist()).replace("'", "")


# Between them, these have every way in which an array lies in a texture.
@pytest.mark.parametrize(
    ("added", "dtype", "shape"),
    [
        ((1,), "float32", (70,)),
        ((9,), "float32", (5, 21)),
        ((9,), "uint8", (35, 31)),
        ((3, 3), "int16", (3, 7, 5)),
        ((2, 5), "complex64", (40,)),
        ((27,), "float64", (19,)),
        ((5, 2), "float16", (9,)),
        ((1, 3), "bool", (9,)),
        ((5,), "complex128", (3,)),
    ],
)
def test_any_shape_of_any_type(gpu, added, dtype, shape):
    values = np.random.default_rng(0).integers(0, 100, (2, *shape, math.prod(added)))
    a = (
        values[0] + 1j * values[1] if "complex" in dtype else values[0] % (2 if dtype == "bool" else 100)
    ).astype(dtype)
    precision = "double" if dtype in ("float64", "complex128") else "single"
    result = gpu.kernel(reversed_items(added, len(shape)), shape=shape, dtype=dtype, precision=precision)(a)
    assert result.dtype == dtype
    assert_array_equal(result, a[..., ::-1].reshape(*shape, *added))


def test_a_large_result_between_draws_that_write_and_read_it(gpu):
    if gpu.mode == "dev":
        pytest.skip("it is about textures")
    shape = 90, 61
    options = {"shape": shape, "pipeline": True}
    start = gpu.kernel(lambda n: n + thread.x + 100 * thread.y, **options)
    spread = gpu.kernel(lambda a: [a[thread.y, thread.x] * k for k in range(1, 7)], **options)
    total = gpu.kernel(
        lambda f: f[thread.y, thread.x, 0] + f[thread.y, thread.x, 5], immutable=True, **options
    )
    results = [total(spread(start(n))) for n in range(4)]
    y, x = np.indices(shape)
    for n, result in enumerate(results):
        assert_array_equal(result.to_array(), 7 * (n + x + 100 * y))


def test_many_outputs_of_mixed_shapes_share_their_random_numbers(gpu):
    numbers = ", ".join(f"'n{k}': r * {2**k}" for k in range(10))
    text = f"""def many():
        r, x = random(), thread.x
        return {{{numbers}, 'v': (r, -r), 'w': [r] * 5,
                'u': [x + k for k in range(5)], 'm': [[x, 1], [2, x]]}}"""
    result, x = gpu.kernel(text, shape=37)(), np.arange(37)
    r = result["n0"]
    assert len(set(r)) == 37
    for k in range(10):
        assert_array_equal(result[f"n{k}"], r * 2**k)
    assert_array_equal(result["v"], np.stack([r, -r], 1))
    assert_array_equal(result["w"], np.stack([r] * 5, 1))
    assert_array_equal(result["u"], x[:, None] + np.arange(5))
    assert result["m"].tolist() == [[[n, 1], [2, n]] for n in range(37)]


def test_long_lists_that_are_written_at_any_index(gpu):
    def counted(a):
        counts, pairs = [0] * 70, [[0] * 9 for _ in range(8)]
        for value in a[thread.x]:
            counts[value] += 1
            pairs[value % 8][value % 9] += value
        return {"counts": counts, "pairs": pairs}

    a = np.random.default_rng(0).integers(0, 70, (21, 30))
    pairs = np.zeros((21, 8, 9), int)
    np.add.at(pairs, (np.arange(21)[:, None], a % 8, a % 9), a)
    result = gpu.kernel(counted, shape=21)(a)
    assert_array_equal(result["counts"], [np.bincount(row, minlength=70) for row in a])
    assert_array_equal(result["pairs"], pairs)


def test_a_function_of_a_long_array(gpu):
    def shares(a):
        counts = np.zeros(67)
        for value in a[thread.x]:
            counts[value] += 1
        return 1 - counts / counts.sum()

    a = np.random.default_rng(0).integers(0, 67, (21, 32))
    expected = [1 - np.bincount(row, minlength=67) / 32 for row in a]
    assert_allclose(gpu.kernel(shares, shape=21, dtype=np.float16)(a), expected, rtol=1e-6)


def test_a_fault_in_a_wide_result(gpu):
    def looked_up(table, keys):
        return [table[keys[thread.x] + k] for k in range(9)]

    run, table, keys = gpu.kernel(looked_up, shape=50), np.arange(20), np.arange(50) % 12
    assert_array_equal(run(table, keys), keys[:, None] + np.arange(9))
    keys[49] = 12
    with pytest.raises(IndexError, match="table"):
        run(table, keys)


def test_a_wide_result_is_fused_with_its_reader(gpu):
    def reader(m):
        return m[thread.x, 1, 2] - 10 * m[thread.x, 0, 1] + 1000 * m.shape[1] + 100 * m.shape[2]

    make = gpu.kernel(lambda a: [[a[thread.x] * (3 * i + j) for j in range(3)] for i in range(2)])
    read, a = gpu.kernel(reader, shape=30), np.arange(30)
    assert_array_equal(gpukern.combine(lambda a: read(make(a)))(a), 2300 - 5 * a)
