"""`xp.linalg` against NumPy."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import gpukern
from gpukern import xp
from gpukern.algorithms.matrices import clearly_regular
from gpukern.lazy.transfers import read
from gpukern.xp._array import engine_of, node_of
from tests.linear_cases import close, definite, noise, regular

pytestmark = pytest.mark.filterwarnings("error")

MANY = 2100  # enough for machine code too


def check_stacks(gpu, count, size, dtype):
    a, b = regular(count, size, dtype), noise((count, size, 2), dtype)
    close(gpu, lambda m, a, b: (m.linalg.inv(a), m.linalg.solve(a, b)), a, b)
    close(gpu, lambda m, a: (m.linalg.det(a), *m.linalg.slogdet(a * 2)), a)
    close(gpu, lambda m, a: m.linalg.cholesky(np.tril(a)), definite(count, size, dtype))


@pytest.mark.parametrize(("count", "size"), [(MANY, 2), (2, 3), (20, 9)])
def test_stacks(gpu, count, size):
    check_stacks(gpu, count, size, "f4")


@pytest.mark.slow
@pytest.mark.parametrize(("size", "dtype"), [(1, "f4"), (6, "f4"), (4, "f8"), (2, "c8"), (3, "c16")])
def test_stacks_of_each_size_and_type(gpu, doubles, size, dtype):
    check_stacks(gpu, MANY, size, dtype)


def test_a_stack_of_small_matrices_is_not_read(gl_gpu):
    a = xp.asarray(regular(MANY, 2), device=gl_gpu)
    with gpukern.profile() as profile:
        xp.linalg.inv(a)
    assert profile.total.bytes_read < 100


def test_solve_broadcasts_and_takes_a_vector(gpu):
    a, b = regular(MANY, 2), noise((3, 1, 2, 1))
    close(gpu, lambda m, a, b: m.linalg.solve(a, b), a[None], b)
    close(gpu, lambda m, a, b: m.linalg.solve(a, b), a[1], noise((2, MANY)))
    result = xp.linalg.solve(xp.asarray(a[:2], device=gpu), [1.0, 2.0])
    np.testing.assert_allclose(np.asarray(result), np.linalg.inv(a[:2]) @ [1, 2], atol=1e-6)


def test_matrices_in_doubt_get_numpys_answer(gpu):
    a = regular(MANY, 2)
    a[5], a[6], a[7], a[8] = [[3, 1], [1, 1 / 3]], [[1, 1], [1, 1 + 2**-23]], a[7] * 1e-36, a[8] * 1e37
    result = np.asarray(xp.linalg.inv(xp.asarray(a, device=gpu)))
    np.testing.assert_array_equal(result[5:9], np.linalg.inv(a[5:9]))
    np.testing.assert_allclose(result[9:], np.linalg.inv(a[9:]), atol=1e-6)


@pytest.mark.parametrize("count", [1, MANY])
def test_singular_matrices(gpu, count):
    a = definite(count, 2)
    a[-1] = [[1, 2], [2, 4]]
    array = xp.asarray(a, device=gpu)
    for call in (xp.linalg.inv, xp.linalg.cholesky, lambda a: xp.linalg.solve(a, a)):
        with pytest.raises(xp.linalg.LinAlgError, match=r"Singular|positive definite"):
            call(array)
    assert [float(each[-1]) for each in (xp.linalg.det(array), *xp.linalg.slogdet(array))] == [0, 0, -np.inf]


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 8])
def test_no_singular_matrix_passes_for_regular(compiled_gpu, size):
    """Their rank is exactly one short, but float32 seldom leaves a pivot of zero."""
    random = np.random.default_rng(size)
    a = random.integers(-9, 10, (20_000, size, size - 1)) @ random.integers(-9, 10, (20_000, size - 1, size))
    for values, is_definite in ((a, False), (a @ a.swapaxes(1, 2), True)):
        array = xp.asarray(values, "f4", device=compiled_gpu)
        assert not read(engine_of(array), clearly_regular(node_of(array), is_definite)).any()


def test_a_determinant_overflows_only_if_it_must(gpu):
    a = np.broadcast_to(np.diag(np.float32([1e25, 1e25, 1e-30])), (MANY, 3, 3))
    np.testing.assert_allclose(np.asarray(xp.linalg.det(xp.asarray(a, device=gpu))), 1e20, rtol=1e-6)


def test_the_upper_factor_is_made_from_the_upper_triangle(gpu):
    a = definite(2, 3, "c8")
    upper = np.asarray(xp.linalg.cholesky(xp.asarray(np.triu(a), device=gpu), upper=True))
    np.testing.assert_allclose(upper, np.linalg.cholesky(a).conj().swapaxes(1, 2), atol=1e-6)


def test_decompositions_are_numpys(gpu):
    a, square = noise((5, 3)), definite(2, 3)
    for name, values, options in [
        *[("qr", a, {"mode": mode}) for mode in ("reduced", "complete", "r")],
        *[("svd", a, options) for options in ({}, {"full_matrices": False}, {"compute_uv": False})],
        *[(name, square, {}) for name in ("eig", "eigvals", "eigh", "eigvalsh", "cond", "matrix_rank")],
        ("pinv", a, {"rcond": 0.6}),
        ("lstsq", a, {"b": a[:, 0] ** 2, "rcond": None}),
        ("tensorinv", noise((4, 2, 2)), {"ind": 1}),
        ("tensorsolve", noise((2, 4, 2)), {"b": a[:4, 0], "axes": (0, 2)}),
    ]:
        result, want = (
            getattr(np.linalg, name)(x, **options) for x in (xp.asarray(values, device=gpu), values)
        )
        assert getattr(result, "_fields", None) == getattr(want, "_fields", None)
        for own, theirs in zip(result, want, strict=True) if isinstance(want, tuple) else [(result, want)]:
            assert type(own) is xp.Array and own.device is gpu
            np.testing.assert_array_equal(np.asarray(own), theirs)


def test_tolerances_of_rank(gpu):
    a = xp.asarray(np.diag(np.float32([4, 1, 1e-9])), device=gpu)
    ranks = [
        int(xp.linalg.matrix_rank(a, **given)) for given in ({}, {"tol": 0.5}, {"rtol": 0.5}, {"tol": 0})
    ]
    assert ranks == [2, 2, 1, 3]
    assert np.asarray(xp.linalg.pinv(a, rtol=None)).diagonal().tolist() == [0.25, 1, 0]


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_norms(gpu, dtype):
    a = noise((3, 4, 5), dtype)
    orders = (None, 0, 1, 3, -0.5, np.inf, -np.inf)
    close(gpu, lambda m, a: tuple(m.linalg.norm(a, order, 1) for order in orders), a, roundings=8)
    orders = (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
    close(gpu, lambda m, a: tuple(m.linalg.norm(a, order, (2, 0), keepdims=True) for order in orders), a)
    close(gpu, lambda m, a: np.linalg.norm(a), a)
    result = xp.linalg.vector_norm(xp.asarray(a, device=gpu), axis=(0, 2), ord=1)
    np.testing.assert_allclose(np.asarray(result), abs(a).sum((0, 2)), rtol=1e-6)


def test_powers_and_chains(gpu):
    close(gpu, lambda m, a: tuple(m.linalg.matrix_power(a, n) for n in (0, 1, 5, -2)), regular(2, 3))
    assert int(xp.linalg.matrix_power(xp.asarray([[1, 1], [1, 0]], device=gpu), 30)[0, 1]) == 832_040
    factors = [noise(shape, seed=k) for k, shape in enumerate([3, (3, 7), (7, 2), (2, 5), 5])]
    for chosen in (factors, factors[1:], factors[1:-1], factors[:2]):
        close(gpu, lambda m, *each: m.linalg.multi_dot(each), *chosen, roundings=16)


def test_matrices_are_the_last_two_axes(gpu):
    a = np.arange(24, dtype="f4").reshape(2, 4, 3)
    x = xp.asarray(a, device=gpu)
    assert xp.linalg.diagonal(x, offset=-2).tolist() == a.diagonal(-2, 1, 2).tolist()
    assert xp.linalg.trace(x, offset=1).tolist() == a.trace(1, 1, 2).tolist()
    assert xp.linalg.cross(x, x[0, 0]).tolist() == np.cross(a, a[0, 0]).tolist()
    assert xp.matvec(x, x[:, 0]).tolist() == np.einsum("bij,bj->bi", a, a[:, 0]).tolist()
    assert xp.vecmat(x[..., 0] * 1j, x).tolist() == np.einsum("bi,bij->bj", a[..., 0] * -1j, a).tolist()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (xp.linalg.inv, LinAlgError, r"square matrix.*\(2, 3\)"),
        (lambda a: xp.linalg.det(a[0]), LinAlgError, "square matrix"),
        (lambda a: xp.linalg.det(a[:, :2].astype("f2")), TypeError, "float16"),
        (lambda a: xp.linalg.solve(a[:, :2], a.T), ValueError, "does not fit"),
        (lambda a: xp.linalg.matrix_power(a[:, :2], 0.5), TypeError, "integer"),
        (lambda a: xp.linalg.norm(a, 3), ValueError, "not 3"),
        (lambda a: xp.linalg.norm(a[0], "fro"), ValueError, "is a number"),
        (lambda a: xp.linalg.norm(a[None], 1), ValueError, "one axis or two"),
        (lambda a: xp.linalg.cross(a, a, axis=0), ValueError, "3 components"),
        (lambda a: xp.linalg.outer(a, a), ValueError, "two vectors"),
        (lambda a: xp.linalg.multi_dot([a, a[0], a]), LinAlgError, "takes matrices"),
        (lambda a: xp.linalg.pinv(a, 0.1, rtol=0.1), ValueError, "both"),
        (lambda a: xp.matvec(a[0], a[0]), ValueError, "matrices and vectors"),
    ],
)
def test_bad_arguments(gpu, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3), device=gpu))
