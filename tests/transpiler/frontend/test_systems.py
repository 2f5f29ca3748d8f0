"""Every form of the linear algebra, sorting and searching, with NumPy itself as the judge."""

import numpy as np
import pytest

from gpukern import CompileError, KernelValueError, clamp, fract, mat2, mix, sample, thread, vec3

RNG = np.random.default_rng(0)


def agrees(gpu, function, stack, precision="double", tolerance=1e-10):
    got = gpu.kernel(lambda stack: function(stack[thread.x]), precision=precision)(stack)
    with np.errstate(all="ignore"):
        expected = np.array([function(item) for item in stack])
    assert got.shape == expected.shape and (got.dtype.kind == "f") == (expected.dtype.kind == "f")
    np.testing.assert_allclose(got, expected, tolerance, tolerance)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8])
def test_systems_of_each_size(cpu, size):
    stack = RNG.normal(size=(20, size, size))
    agrees(cpu, np.linalg.det, stack)
    agrees(cpu, np.linalg.inv, stack)
    agrees(cpu, lambda a: np.linalg.solve(a, a.T[:, :2]), stack)
    agrees(cpu, lambda a: np.linalg.solve(a, a[0]), stack)


def test_a_singular_matrix_has_a_determinant_of_zero(cpu):
    stack = RNG.integers(-3, 4, (3, 5, 5))
    stack[:, :, 1] = 0
    assert not cpu.kernel(lambda a: np.linalg.det(a[thread.x]))(stack).any()


def test_norms_and_crosses(cpu):
    def numbers(a):
        row, norm = a[1], np.linalg.norm
        orders = [
            norm(row, 1),
            norm(row, 2),
            norm(row, np.inf),
            norm(row, -np.inf),
            norm(row, 0),
            norm(row, 3),
        ]
        return [
            *orders,
            norm(a),
            norm(a, "fro"),
            norm(a, axis=0)[1],
            norm(a, 1, 1, True)[2, 0],
            norm(a[:2, 1]),
        ]

    agrees(cpu, numbers, RNG.normal(size=(3, 4, 6)))
    agrees(cpu, numbers, RNG.normal(size=(3, 4, 6)) + 1j * RNG.normal(size=(3, 4, 6)))
    agrees(cpu, lambda a: np.cross(a[0, 1:4], a[1:, 2]), RNG.normal(size=(3, 4, 6)))
    huge = cpu.kernel(lambda a: np.linalg.norm(a), shape=1)(np.float32([[3e30, 0], [0, 4e30]]))
    np.testing.assert_allclose(huge, [5e30], 1e-6)


def test_lists_vectors_and_matrices_are_arrays_too(cpu):
    def forms():
        x = np.linalg.solve([[0, 2], [4, 0]], (2, 8))
        return *x, np.linalg.det(mat2(1, 2, 3, 4)), np.median(vec3(5, 1, 2)), np.linalg.norm([[3, 0], [0, 4]])

    assert cpu.kernel(forms, shape=1)().tolist() == [[2, 1, -2, 2, 5]]


@pytest.mark.parametrize("length", [1, 2, 3, 6, 13, 49, 50, 130])
def test_sorts_and_medians_of_each_length(cpu, length):
    stack = RNG.integers(-20, 20, (40, length)).astype(float)
    stack[:20] = RNG.normal(size=(20, length)) ** 9
    stack[::5, 0], stack[::4, -1], stack[::7, length // 2], stack[1] = np.inf, -np.inf, np.nan, np.inf
    agrees(cpu, np.sort, stack, tolerance=0)
    agrees(cpu, np.median, stack, tolerance=0)


@pytest.mark.parametrize("shape", [(3, 5), (9, 11)])
def test_sorts_and_medians_along_axes(cpu, shape):
    stack = RNG.integers(0, 256, (4, *shape), np.uint8)
    for function in [
        np.sort,
        lambda a: np.sort(a, 0),
        lambda a: np.sort(a > 99, axis=None),
        lambda a: np.median(a, 0),
    ]:
        agrees(cpu, function, stack, "single", 0)


def test_a_sorted_array_can_be_written_and_kept_across_branches(cpu):
    def trimmed(row):
        ranked = np.sort(row)
        if row[0] > 0:
            ranked[0] = ranked[1]
        return (ranked if row[1] > 0 else np.sort(-row))[:3].sum()

    for length in (6, 40):
        agrees(cpu, trimmed, RNG.normal(size=(12, length)))


def test_the_median_of_a_window_that_is_cut_short(cpu):
    a = RNG.random((5, 6), np.float32)

    def median(a, y, x):
        return np.median(a[max(y - 1, 0) : y + 2, x : x + 3])

    expected = [[median(a, y, x) for x in range(6)] for y in range(5)]
    assert np.array_equal(cpu.kernel(lambda a: median(a, thread.y, thread.x))(a), expected)
    edge = cpu.kernel(lambda a: np.median(a[thread.x - 1 : thread.x + 2]))(np.float32([1, 5, 2, 4]))
    np.testing.assert_array_equal(edge, [np.nan, 2, 4, 3])


def test_searches_for_arrays_of_keys(cpu):
    table, heights = np.array([-1.0, 0, 0, 0.5, 2, np.inf, np.nan]), np.array([1.0, np.inf, np.inf, 4, 5])
    stack = np.array([[-2, 0, 0.5], [np.nan, np.inf, 1], [-1, -0.5, 0.25]])
    agrees(cpu, lambda keys: np.searchsorted(table, keys), stack)
    agrees(cpu, lambda keys: np.searchsorted(table, keys, "right"), stack)
    agrees(cpu, lambda keys: np.searchsorted(table[:0], keys), stack)
    agrees(cpu, lambda keys: np.interp(keys, table[:5], heights), stack)
    with pytest.raises(KernelValueError, match="differ in length"):
        cpu.kernel(lambda: np.interp(1.0, table, heights), shape=1)()


def test_draws_of_a_size_are_those_of_as_many_calls(cpu):
    def together():
        return *np.random.normal([0, 10], 2), *np.random.rand(2, 2)[1], *np.random.randint(0, 9, size=2)

    def apart():
        normals = np.random.normal(0, 2), np.random.normal(10, 2)
        return *normals, *[np.random.rand() for _ in range(4)][2:], np.random.randint(9), np.random.randint(9)

    assert np.array_equal(*[cpu.kernel(f, shape=5, seed=2)() for f in (together, apart)])


def test_sample_leaves_the_other_axes(cpu):
    a = RNG.random((3, 5, 7), np.float32)
    got = cpu.kernel(lambda a: sample(a, 1.25 + thread.x), shape=1)(a)
    np.testing.assert_allclose(got[0], 0.75 * a[1] + 0.25 * a[2], 1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: np.linalg.inv(a), "takes 1 to 12 rows"),
        (lambda a: np.linalg.inv(a[:2, :3]), "least squares"),
        (lambda a: np.linalg.solve(a[:2, :2], a[0]), "as many rows"),
        (lambda a: np.linalg.norm(a, 2), "only the default"),
        (lambda a: np.sort(a[0] * 1j), "needs real numbers"),
        (lambda a: np.searchsorted(a, 1), "one axis"),
        (lambda a: np.random.normal(a[0], size=2), "cannot"),
        (lambda a: np.random.rand(100), "at most 64"),
    ],
)
def test_what_is_too_large_or_of_the_wrong_shape_is_refused(cpu, function, message):
    with pytest.raises(CompileError, match=message):
        cpu.kernel(function, shape=1)(np.eye(13, dtype=np.float32))


def test_sample_reads_views_and_local_arrays(cpu):
    def kernel(a):
        y, x = thread.x - 0.5, 2.25
        return (
            sample(a[..., 1], y, x),
            sample(a[:, :, 1].T, x, y),
            sample([0, 10, 30], thread.x / 4),
            sample(a, 3, 9, 1),
        )

    a = RNG.random((3, 5, 7), np.float32)
    padded = np.pad(a[:, 2:4, 1] @ [0.75, 0.25], (1, 2))
    between = (padded[:-1] + padded[1:]) / 2
    got = cpu.kernel(kernel, shape=5, bounds="zero")(a)
    np.testing.assert_allclose(got.T, [between, between, [0, 2.5, 5, 7.5, 10], [0] * 5], 1e-6)


def test_the_functions_of_shaders_broadcast(cpu):
    stack = RNG.normal(size=(3, 6))
    got = cpu.kernel(lambda a: mix(clamp(a[thread.x], 0, 1), fract(a[thread.x]), 0.25))(stack)
    np.testing.assert_allclose(got, 0.75 * stack.clip(0, 1) + 0.25 * (stack % 1), atol=1e-6)
