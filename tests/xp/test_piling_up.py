"""Putting work off does not hold on to what NumPy would have freed, nor slow down as arrays are kept."""

import numpy as np
import pytest

from gpukern import thread, xp
from gpukern.lazy.graph import graph_of
from gpukern.xp._array import node_of

SIZE = 2**14
ROOM = 24 * 4 * SIZE  # bytes: so many of the arrays below
VALUES = np.random.default_rng(0).permutation(SIZE).astype(np.float32)


def repeated(a, count):
    total = 0.0
    for _ in range(count):
        total += a[thread.x]
    return total


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda a: a.device.kernel(repeated)(a, 2), 2 * VALUES),
        (lambda a: xp.asarray(VALUES, device=a.device), VALUES),
        (lambda a: xp.asarray(a.device.upload(VALUES)), VALUES),
        (xp.sort, np.sort(VALUES)),
    ],
    ids=["kernel", "upload", "texture", "sort"],
)
def test_terms_that_are_made_at_once_are_not_all_kept_for_their_sum(new_gpu, make, expected):
    if new_gpu.mode == "dev":
        pytest.skip("a kernel takes long over so many elements")
    gpu = new_gpu(memory_limit=ROOM)
    a, total = xp.asarray(VALUES, device=gpu), xp.zeros(SIZE, device=gpu)
    for _ in range(60):
        total += make(a)
    np.testing.assert_array_equal(np.asarray(total), 60 * expected)


@pytest.mark.parametrize(
    "summary",
    [
        lambda a: a[a > a.size],
        lambda a: 2 * a[a > a.size],
        lambda a: a[:3, None] + a[:3],
        lambda a: a[7:8].repeat(5) * a.max(),
    ],
    ids=["selection", "work on a selection", "outer sum", "repeat"],
)
def test_a_small_summary_does_not_keep_the_array(new_gpu, summary):
    gpu = new_gpu(memory_limit=ROOM)
    a, kept = xp.asarray(VALUES, device=gpu), []
    for step in range(1, 41):
        a += 1
        kept.append(summary(a))
        assert float(a[0]) == VALUES[0] + step
    for step in (1, 20, 40):
        np.testing.assert_array_equal(np.asarray(kept[step - 1]), summary(VALUES + step))


def test_selections_can_be_changed_while_the_oldest_are_gathered(new_gpu):
    a = xp.arange(50, device=new_gpu())
    kept = [a[a >= 47] for _ in range(40)]
    for k, each in enumerate(kept):
        each += a[a >= 47] * k
    assert [each.tolist() for each in kept] == [[n * (k + 1) for n in (47, 48, 49)] for k in range(40)]


def test_the_elements_of_a_list_are_not_gone_through_by_each_batch(new_gpu):
    gpu = new_gpu()
    elements = list(xp.arange(2000, device=gpu))
    gpu.finish()
    assert not graph_of(gpu._engine).left and gpu.memory().textures <= 1
    assert int(elements[-1]) == 1999


def _above(a, level):
    return a[thread.x] > level


def test_masks_from_one_kernel_differ_by_its_numbers(new_gpu):
    a = xp.asarray(VALUES, device=new_gpu())
    above = a.device.kernel(_above)
    with pytest.raises(ValueError, match="broadcast"):
        a[above(a, 5.0)] + a[above(a, 7.0)]
    with pytest.raises(ValueError, match="broadcast"):
        a[above(a, 5.0)] = a[above(a, 7.0)]
    a[above(a, 7.0)] = -a[above(a, 7.0)]
    np.testing.assert_array_equal(np.asarray(a), np.where(VALUES > 7, -VALUES, VALUES))


def test_a_loop_over_an_empty_array_is_stored_as_it_goes(worker):
    a = xp.zeros((0, 3))
    for _ in range(1500):
        a = a + 1
    assert _depth(node_of(a)) < 400 and np.asarray(a).shape == (0, 3)


def _depth(node):
    depth = 0
    while node.operands:
        node, depth = node.operands[0], depth + 1
    return depth


@pytest.mark.parametrize(
    "start",
    [
        lambda np: np.arange(1200) % 77,
        pytest.param(lambda np: np.ones(1200, np.int32), marks=pytest.mark.slow),
    ],
    ids=["values", "broadcast"],
)
@pytest.mark.parametrize(
    "move",
    [lambda np, a: np.roll(a, 1), lambda np, a: a.reshape(30, 40).T.ravel()[::-1].copy()],
    ids=["roll", "views"],
)
def test_a_loop_that_only_moves_elements_is_stored_as_it_goes(worker, start, move):
    a, expected = start(xp), start(np)
    for _ in range(501):
        a, expected = move(xp, a), move(np, expected)
    assert _depth(node_of(a)) < 400
    np.testing.assert_array_equal(np.asarray(a), expected)
