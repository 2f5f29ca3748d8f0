"""Large angles in large draws. Older llvmpipe starts those with a shader that has no way to reduce them."""

import math
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import KernelIndexError, thread
from tests.injection import at_every_point, interrupt

SIZES = [4096, 40_001]  # llvmpipe draws the first inline
FAR = np.float32([1e9, -3e38, 98_305])


def angles(size, far=()):
    values = np.random.default_rng(size).uniform(-98_000, 98_000, size).astype(np.float32)
    values[size // 2 : size // 2 + len(far)] = far
    return values


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_a_few_large_angles_are_right_and_change_no_other_bit(gl_gpu, name, size):
    kernel = gl_gpu.kernel(f"lambda a: math.{name}(a[thread.x])")
    near, mixed = angles(size), angles(size, FAR)
    before, result, after = kernel(near), kernel(mixed), kernel(near)
    assert_allclose(result, getattr(np, name)(mixed.astype(float)), rtol=1e-5, atol=1e-6)
    assert_array_equal(result[near == mixed], before[near == mixed])
    assert_array_equal(after, before)


@pytest.mark.parametrize("size", SIZES)
def test_infinities_nan_and_the_peaks(gl_gpu, size):
    kernel = gl_gpu.kernel("lambda a: (math.sin(a[thread.x]), math.cos(a[thread.x]))")
    for given, expected in [
        ([np.nan, 0], [[np.nan, np.nan], [0, 1]]),
        ([np.inf, -np.inf], [[np.nan, np.nan]] * 2),
    ]:
        assert_array_equal(kernel(np.resize(np.float32(given), size))[:2], expected)
    assert list(kernel(np.resize(np.float32([np.pi / 2, -np.pi / 2]), size))[:2, 0]) == [1, -1]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("repeats", [False, True])
def test_angles_that_become_large_in_the_middle_of_a_loop(gl_gpu, size, repeats):
    def step(state):
        angle, total = state[thread.x]
        return angle * 2, total + math.sin(angle)

    gpu, start = gl_gpu, np.stack([angles(size) / 2**30, np.zeros(size, np.float32)], 1)
    kernel, state = gpu.kernel(step, pipeline=True), gpu.upload(start)
    for _ in range(1 if repeats else 50):
        state = kernel.repeat(50, state) if repeats else kernel(state)
    expected = sum(np.sin(start[:, 0].astype(float) * 2**n) for n in range(50))
    assert_allclose(state.to_array()[:, 1], expected, atol=5e-5)


@pytest.mark.parametrize("size", SIZES)
def test_only_a_true_fault_is_raised(gl_gpu, size):
    def look_up(a, table):
        return table[int(math.sin(a[thread.x]) * 2 + 2.5)]

    mixed = angles(size, FAR)
    places = np.sin(mixed.astype(float)) * 2 + 2.5
    assert np.abs(gl_gpu.kernel(look_up)(mixed, np.arange(5.0)) + 0.5 - places).max() < 0.501
    with pytest.raises(KernelIndexError):
        gl_gpu.kernel(look_up)(mixed, np.arange(4.0))


def test_an_interrupt_anywhere_leaves_no_wrong_value(gl_gpu):
    gpu, mixed, kernels, results = gl_gpu, angles(SIZES[0], FAR), [], []
    texture = gpu.upload(mixed)

    def set_up():
        size = SIZES[0] + 4 * len(kernels)  # each size has its own draw, which starts near
        kernels.append(
            gpu.kernel("lambda a: math.sin(a[thread.x])", pipeline=True, shape=size, bounds="wrap")
        )
        results[:] = [kernels[-1](texture)]

    for _ in at_every_point(gpu.finish, interrupt, set_up, 3):
        assert_allclose(results[0].to_array()[: len(mixed)], np.sin(mixed.astype(float)), atol=1e-6)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_in_which_some_angles_are_large(gl_gpu, size, seed):
    """The sign of a sine is exact, so one that was wrong shows however many calls have followed."""
    rng, text = random.Random(seed), "lambda a, b: b[thread.x] + (1 if math.sin(a[thread.x]) > 0 else -1)"
    kernels = [gl_gpu.kernel(text + " + 0" * n, pipeline=True, immutable=True) for n in (seed, seed + 6)]
    kernels.append(gl_gpu.kernel("lambda a, b: b[thread.x] * 1.0", pipeline=True, immutable=True))
    size += 4 * seed
    values = [np.arange(size, dtype=np.float32) % 100 + 1 for _ in range(5)]
    values[0][:50] *= 2**60
    textures = list(map(gl_gpu.upload, values))
    for step in range(150):
        which, target = rng.choice([0, 0, 0, 1, 1, 2]), rng.randrange(1, 5)
        a, b = 0 if step > 20 and rng.random() < 0.05 else rng.randrange(1, 5), rng.randrange(1, 5)
        textures[target] = kernels[which](textures[a], textures[b])
        values[target] = values[b] + (which < 2) * np.where(np.sin(values[a].astype(float)) > 0, 1, -1)
    assert_array_equal([texture.to_array() for texture in textures], values)
