"""`xp.random`: its distributions against SciPy's, its seeds and its refusals."""

import pickle

import numpy as np
import pytest

import gpukern
from gpukern import xp

stats = pytest.importorskip("scipy.stats")

COUNT = 200_000
UNLIKELY = 1e-4


@pytest.fixture(scope="module")
def host():
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        yield gpu


@pytest.fixture
def rng(host):
    return xp.random.default_rng(2024, device=host)


def is_even(labels, kinds):
    counts = np.bincount(np.asarray(labels).astype(int).ravel(), minlength=kinds)
    return len(counts) == kinds and stats.chisquare(counts).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("name", "parameters", "law"),
    [
        ("random", (), stats.uniform()),
        ("uniform", (-3, 5), stats.uniform(-3, 8)),
        ("standard_normal", (), stats.norm()),
        ("normal", (2, 0.5), stats.norm(2, 0.5)),
        ("lognormal", (0, 0.5), stats.lognorm(0.5)),
        ("standard_exponential", (), stats.expon()),
        ("exponential", (3,), stats.expon(scale=3)),
        ("laplace", (1, 2), stats.laplace(1, 2)),
        ("logistic", (1, 2), stats.logistic(1, 2)),
        ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
        ("rayleigh", (2,), stats.rayleigh(scale=2)),
    ],
)
def test_distributions(rng, name, parameters, law, dtype):
    values = np.asarray(getattr(rng, name)(*parameters, size=COUNT, dtype=dtype))
    assert values.dtype == dtype and stats.kstest(values, law.cdf).pvalue > UNLIKELY
    assert stats.binomtest(int((values > law.isf(1e-3)).sum()), COUNT, 1e-3).pvalue > UNLIKELY


def test_uniform_never_reaches_its_end(rng):
    low, high = 2.0**20, 2.0**20 + 1  # with only eight numbers of float32 between them
    for ends in ((low, high), ([low], [high])):
        assert is_even((np.asarray(rng.uniform(*ends, 8000)) - low) * 8, 8)


def test_binomial(rng, host):
    counts = np.bincount(np.asarray(rng.binomial(5, 0.3, COUNT)))
    assert stats.chisquare(counts, stats.binom(5, 0.3).pmf(range(6)) * COUNT).pvalue > UNLIKELY
    trials = np.asarray(rng.binomial(1, xp.asarray([0, 0.25, 1], device=host), (COUNT, 3)))
    never, sometimes, always = trials.sum(0).tolist()
    assert (trials.dtype, never, always) == ("i4", 0, COUNT)
    assert stats.binomtest(sometimes, COUNT, 0.25).pvalue > UNLIKELY


def test_multivariate_normal(rng):
    cov = [[4, 2, 0], [2, 1, 0], [0, 0, 0.25]]  # it is singular
    values = np.asarray(rng.multivariate_normal([1, -2, 3], cov, COUNT))
    assert (values.dtype, values.shape) == ("f4", (COUNT, 3))
    np.testing.assert_allclose([values.mean(0), *np.cov(values.T)], [[1, -2, 3], *cov], atol=0.05)
    assert rng.multivariate_normal(np.zeros(2), np.eye(2)).shape == (2,)
    with pytest.raises(ValueError, match="positive-semidefinite"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], 3, "raise")


def test_neighbours_and_successive_draws_are_independent(rng):
    first, second = (np.asarray(rng.random(COUNT) * 2**24).astype(int) for _ in range(2))
    for shift in (0, 10, 20):
        a, b = first >> shift & 15, second >> shift & 15
        assert is_even(a * 16 + b, 256)
        for lag in (1, 2, 256, 2**16):
            assert is_even(a[lag:] * 16 + a[:-lag], 256)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (-3, 3, None),
        (0, 3 * 2**30, "u4"),
        (-(2**31), 2**31, None),
        (-128, 128, "i1"),
        (0, 2, "?"),
        (5, 2**40 + 5, None),
        (0, 3 * 2**62, "u8"),
        (-(2**63), 2**63, "i8"),
        (2**50, 2**50 + 6, "i8"),
    ],
)
def test_integers_are_unbiased(rng, low, high, dtype):
    values = np.asarray(rng.integers(low, high, 30_000, dtype))
    assert values.dtype == (dtype or ("i8" if high > 2**31 else "i4"))
    offsets, kinds = [int(each) - low for each in values.tolist()], 3 if (high - low) % 3 == 0 else 2
    assert min(offsets) >= 0 and is_even([each * kinds // (high - low) for each in offsets], kinds)
    assert is_even([each % kinds for each in offsets], kinds)


def test_parameters_broadcast(rng, host):
    ends = xp.asarray([1, 4, 9], device=host)
    values = np.asarray(rng.integers(-1, ends, (2000, 3), endpoint=True))
    assert (values.min(0).tolist(), values.max(0).tolist()) == ([-1] * 3, [1, 4, 9])
    values = np.asarray(rng.normal([0, 10], [[1], [3]], (20_000, 2, 2)))
    np.testing.assert_allclose([values.mean(0), values.std(0)], [[[0, 10]] * 2, [[1, 1], [3, 3]]], atol=0.1)
    assert rng.uniform(0, ends).shape == (3,) and rng.normal(0, np.sqrt(2), 3).dtype == "f4"
    assert [type(each) for each in (rng.random(), rng.normal(1), rng.integers(5), rng.choice(5))] == [
        float,
        float,
        int,
        int,
    ]


def test_permutations(rng, host):
    orders = [tuple(np.asarray(rng.permutation(3)).tolist()) for _ in range(300)]
    assert is_even(np.unique(orders, axis=0, return_inverse=True)[1], 6)
    values = np.arange(600).reshape(2, 100, 3)
    array = xp.asarray(values, device=host)
    rng.shuffle(array, axis=1)
    order = np.asarray(array)[0, :, 0] // 3
    assert sorted(order) == list(range(100)) != list(order) and (np.asarray(array) == values[:, order]).all()


def test_choice(rng):
    chances = np.array([0.5, 0, 0.125, 0.375])
    counts = np.bincount(np.asarray(rng.choice(4, COUNT, p=chances)))
    assert (
        counts[1] == 0
        and stats.chisquare(counts[chances > 0], chances[chances > 0] * COUNT).pvalue > UNLIKELY
    )
    assert is_even(rng.choice([2, 0, 1], (100, 100)), 3)
    assert len(set(np.asarray(rng.choice(50, (5, 8), replace=False)).flat)) == 40
    picks = np.array([np.asarray(rng.choice(4, 3, False, chances)) for _ in range(300)])
    assert (np.sort(picks) == [0, 2, 3]).all()
    assert stats.binomtest(int((picks[:, 0] == 2).sum()), 300, 0.125).pvalue > UNLIKELY
    assert len(set(rng.choice(2**40, 5, replace=False).tolist())) == 5
    assert rng.choice(["a", "b"], p=[0, 1]) == "b" and sorted(rng.permutation(["b", "a"])) == ["a", "b"]
    rows = np.asarray(rng.choice(np.arange(12).reshape(3, 4), (2, 5), axis=1))
    assert rows.shape == (3, 2, 5) and (rows[2] == rows[0] + 8).all()


def test_seeds(rng, host, monkeypatch):
    copy = pickle.loads(pickle.dumps(xp.random.default_rng(2024)))
    monkeypatch.setattr(gpukern.api.default, "_default", host)
    assert xp.array_equal(first := rng.random(9), copy.random(9)) and not xp.any(first == rng.random(9))
    assert not xp.any(xp.equal(*[child.random(9) for child in rng.spawn(2)]))
    runs = []
    for _ in range(2):
        xp.random.seed(5)
        runs.append([xp.random.rand(2, 3), xp.random.randn(4), xp.random.randint(9, size=5)])
    assert all(map(xp.array_equal, *runs)) and [each.shape for each in runs[0]] == [(2, 3), (4,), (5,)]
    state, first = xp.random.get_state(), xp.random.sample(9)
    xp.random.set_state(state)
    assert xp.array_equal(xp.random.rand(9), first)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "negative", lambda rng: rng.normal(0, -1, 3)),
        (ValueError, "negative", lambda rng: rng.exponential([1, -1])),
        (ValueError, "negative", lambda rng: rng.random(-1)),
        (ValueError, "empty", lambda rng: rng.integers(3, 3, 2)),
        (ValueError, "empty", lambda rng: rng.integers([0, 5], 3)),
        (ValueError, "does not fit in int8", lambda rng: rng.integers(200, size=2, dtype="i1")),
        (ValueError, "from 0 to 1", lambda rng: rng.binomial(1, 1.5, 3)),
        (ValueError, "from 0 to 1", lambda rng: rng.binomial(1, [0.5, np.nan])),
        (ValueError, "at once", lambda rng: rng.random((2**20, 2**20))),
        (ValueError, "broadcast", lambda rng: rng.uniform([[0], [1]], 2, 3)),
        (TypeError, "float32 or float64", lambda rng: rng.random(3, "i4")),
        (ValueError, "without replacement", lambda rng: rng.choice(3, 4, replace=False)),
        (ValueError, "add up to 1", lambda rng: rng.choice(2, 4, p=[0.5, 0.6])),
    ],
)
def test_refusals(rng, error, message, call):
    with pytest.raises(error, match=message):
        np.asarray(call(rng))


def test_other_distributions_are_drawn_on_the_host(rng, host):
    with pytest.warns(gpukern.FallbackWarning, match="random.poisson"):
        values = rng.poisson(3, 50)
    assert (values.dtype, values.device) == ("i4", host)
    assert xp.array_equal(values, np.random.default_rng(2024).poisson(3, 50))
