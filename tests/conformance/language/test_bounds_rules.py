"""The mirroring rules of `bounds`, and rules for each axis and each parameter, against np.pad."""

import pickle

import numpy as np
import pytest

from gpukern import ArgumentError, KernelIndexError, combine, thread

PAD = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "reflect": "reflect", "symmetric": "symmetric"}


def padded(a, rules, width):
    for axis, rule in enumerate(rules):
        a = np.pad(a, [(width, width) if k == axis else (0, 0) for k in range(a.ndim)], PAD[rule])
    return a


def pick(a, where):
    return a[where[thread.x]]


def stencil(a):
    y, x = thread.index
    return a[y - 1, x + 2] + 100 * a[y + 1, x - 1] + 10_000 * a[y, x - 3]


def stencil_of(a, rules):
    p, (h, w) = padded(a, rules, 3), a.shape
    return p[2 : h + 2, 5 : w + 5] + 100 * p[4 : h + 4, 2 : w + 2] + 10_000 * p[3 : h + 3, :w]


@pytest.mark.parametrize("rule", ["reflect", "symmetric"])
def test_mirrors_at_any_distance(gpu, rule):
    kernel = gpu.kernel(pick, bounds=rule)
    where = np.int32([*range(-30, 30), -(2**31), 2**31 - 1])
    for length in (1, 2, 7):
        a = np.arange(length, dtype=np.int32) + 1
        period = max(2 * length - 2 * (rule == "reflect"), 1)
        ends = np.pad(a, (0, period), rule)[where[-2:] % period]
        assert kernel(a, where).tolist() == [*np.pad(a, 30, rule)[:60], *ends]


@pytest.mark.parametrize("rules", [("wrap", "reflect"), ("zero", "symmetric")])
def test_a_rule_for_each_axis(gpu, rules):
    kernel = gpu.kernel(stencil, bounds=rules)
    for shape in [(3, 70), (1, 2)]:
        a = np.random.default_rng(0).integers(0, 100, shape, np.int32)
        assert np.array_equal(kernel(a), stencil_of(a, rules))


def test_next_neighbours_wrap_wherever_a_row_ends_in_its_texel(gpu):
    kernel = gpu.kernel(lambda a: a[thread.y, thread.x - 1] + 100 * a[thread.y, thread.x + 1], bounds="wrap")
    for width in range(1, 10):
        a = np.arange(2 * width, dtype=np.int32).reshape(2, width)
        assert np.array_equal(kernel(a), np.roll(a, 1, 1) + 100 * np.roll(a, -1, 1))


def test_indexes_that_are_a_multiple_of_four_plus_a_constant(gpu):
    def windows(a):
        return sum((k + 6) * a[8 * thread.y + 4 * thread.x + k] for k in range(-5, 6))

    a, (y, x) = np.arange(50, dtype=np.int32) ** 2, np.indices((3, 7))
    expected = sum((k + 6) * a[8 * y + 4 * x + k] for k in range(-5, 6))
    assert np.array_equal(gpu.kernel(windows, shape=(3, 7))(a), expected)
    shifted = gpu.kernel(lambda a: a[12 * thread.y + thread.x + 1], shape=(3, 7))
    assert np.array_equal(shifted(a), a[12 * y + x + 1])


def test_a_rule_for_each_parameter(gpu):
    def three(a, b, c, shift):
        return a[thread.x - 2] + 10 * b[0, thread.x + 2] + 100 * c[shift]

    rules = {"a": "symmetric", "b": ("raise", "zero")}
    kernel = gpu.kernel(three, bounds=rules, shape=5)
    rules["a"] = "wrap"  # the kernel has its own copy
    a = np.int32([1, 2, 3, 4, 5])
    assert kernel(a, a[None], a, -1).tolist() == [532, 541, 551, 502, 503]
    with pytest.raises(KernelIndexError, match="axis 0 of `c`"):
        kernel(a, a[None], a, 5)


def test_set_pickled_and_fused(gpu):
    a = np.arange(40, dtype=np.int32).reshape(5, 8)
    kernel = gpu.kernel(stencil, bounds="clamp").set_bounds({"a": ["reflect", "wrap"]})
    expected = stencil_of(a, ["reflect", "wrap"])
    assert np.array_equal(pickle.loads(pickle.dumps(kernel))(a), expected)
    negated = gpu.kernel(lambda b: -b[thread.index], bounds=("zero", "symmetric"))
    assert np.array_equal(combine(lambda a: negated(kernel(a)))(a), -expected)
    with pytest.raises(ArgumentError, match="`a` has 2 axes, but `bounds` has 1 rule"):
        kernel.set_bounds(("wrap",))(a)
