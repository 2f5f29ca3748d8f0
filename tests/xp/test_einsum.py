"""`xp.einsum` against NumPy. Small whole numbers make every order of summing exact."""

import numpy as np
import pytest

from gpukern import xp
from tests.algorithm_cases import DTYPES, agree, sample

pytestmark = pytest.mark.filterwarnings("error")


def check(gpu, subscripts, *shapes, dtype="f4", **options):
    arrays = [sample(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    agree(gpu, lambda m, *each: m.einsum(subscripts, *each, **options), *arrays)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ii", [(4, 4)]),
        ("bA", [(2, 3)]),
        ("i...i->...", [(3, 2, 3)]),
        (",i", [(), (3,)]),
        ("ij, jk -> ki", [(13, 12), (12, 14)]),
        ("...ij,...j", [(2, 1, 3, 4), (5, 4)]),
        ("ij,ij->j", [(1, 4), (3, 1)]),
        ("i,ij,j", [(3,), (3, 4), (4,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
    ],
)
def test_subscripts(gpu, subscripts, shapes):
    check(gpu, subscripts, *shapes)


def check_random(gpu, seed):
    random = np.random.default_rng(seed)
    lengths = dict(zip("abcdE", random.choice([1, 2, 3, 11], 5).tolist(), strict=True))
    terms = ["".join(random.choice(list(lengths), random.integers(4))) for _ in range(random.integers(1, 5))]
    result = "".join(k for k in random.permutation(sorted(set("".join(terms)))) if random.random() < 0.5)
    shapes = [tuple(lengths[k] for k in term) for term in terms]
    check(gpu, ",".join(terms) + ("->" + result if seed % 3 else ""), *shapes, dtype="i4")


@pytest.mark.slow
def test_random_sums(gpu):
    for seed in range(40 if gpu.info.mode == "gpu" else 200):
        check_random(gpu, seed)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_is_kept(gpu, doubles, dtype):
    check(gpu, "bij,bkj->ik", (2, 9, 6), (2, 10, 6), dtype=dtype)


def test_sublists_paths_and_numpys_own_function(gpu):
    a, b, c = sample((2, 3), "f4"), sample((3, 4), "f4"), sample(4, "f4")
    agree(gpu, lambda m, a, b: m.einsum(a, [30, 1], b, [1, 2]), a, b)
    agree(gpu, lambda m, a: m.einsum(a, [..., 1], [1, ...]), a)
    path, _ = xp.einsum_path("ij,jk,k", xp.asarray(a, device=gpu), b, c)
    for optimize in (True, "optimal", path, ["einsum_path", (0, 1, 2)]):
        agree(gpu, lambda _, *each, o=optimize: np.einsum("ij,jk,k", *each, optimize=o), a, b, c)


def test_a_chain_is_never_spelled_out(gpu):
    """Summed naively, this has 10**12 terms."""
    a, v = xp.eye(100, device=gpu), xp.ones(100, device=gpu)
    assert float(xp.einsum("ab,cd,ef,bc,de,f->", a, a, a, a, a, v)) == 100


def test_a_diagonal_is_a_view_that_can_be_written(gpu):
    a = xp.zeros((2, 2), device=gpu)
    xp.einsum("ii->i", a)[:] = 1
    assert a.tolist() == [[1, 0], [0, 1]]


def test_dtype_and_out(gpu):
    a, out = xp.full(3, 100, dtype="i1", device=gpu), xp.zeros((), dtype="i4", device=gpu)
    assert int(xp.einsum("i,i", a, a)) == 30_000 % 256
    assert int(xp.einsum("i,i", a, a, dtype="i2")) == 30_000
    assert xp.einsum("i,i", a, a, out=out) is out and int(out) == 30_000
    with pytest.raises(TypeError, match="from int8 to uint8"):
        xp.einsum("i,i", a, a, dtype="u1")


def test_the_subscripts_are_in_no_program(compiled_gpu):
    a = xp.ones((40, 40, 3), device=compiled_gpu)
    assert "QZ" not in str(xp.explain(xp.einsum("QZx,QZx->QZ", a, a)))


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij", "for 1 operands, but there are 2"),
        ("ij,i", "do not fit operand 1"),
        ("ij,ji", "'j' has the lengths 3 and 2"),
        ("ii,jk", "axes 'i' of operand 0"),
        ("ij,ij->k", "'k', which no operand has"),
        ("ij,ij->ii", "more than once"),
        ("...,...->", "needs one too"),
        ("i.j,ij", r"has '\.'"),
        ("ij,ij->i;}", "has ';'"),
        ("ij,ij->i->j", "has '-'"),
        ("ié,ij", "has 'é'"),
    ],
)
def test_bad_subscripts(gpu, subscripts, message):
    a = xp.ones((2, 3), device=gpu)
    with pytest.raises(ValueError, match=message):
        xp.einsum(subscripts, a, a)


@pytest.mark.parametrize("optimize", ["fast", ["einsum_path", (0, 2)], ["einsum_path"]])
def test_bad_paths(gpu, optimize):
    a = xp.ones(2, device=gpu)
    with pytest.raises(ValueError, match="path"):
        xp.einsum("i,i", a, a, optimize=optimize)
