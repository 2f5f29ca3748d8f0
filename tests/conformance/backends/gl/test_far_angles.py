"""Large angles in large draws. Older llvmpipe starts those with a shader that has no way to reduce them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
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
def test_the_next_call_may_draw_over_the_angles(gl_gpu, size):
    first, second = (gl_gpu.kernel(f"lambda a: math.sin(a[thread.x]) * {n}", pipeline=True) for n in (1, 1e9))
    near = gl_gpu.upload(angles(size))
    other = gl_gpu.upload(angles(size) / 2)
    large = second(near)
    expected = np.sin(large.to_array().astype(float))
    first.build(large)
    gl_gpu.upload(angles(size)).delete()  # allocating would finish the first call
    result = first(large)
    second(other)
    assert large.deleted
    assert_allclose(result, expected, atol=1e-6)


@pytest.mark.parametrize("size", SIZES)
def test_the_next_call_sees_only_the_right_sines(gl_gpu, size):
    def checked(sines):
        assert abs(sines[thread.x] - 0.5458434) < 1e-6
        return math.cos(sines[thread.x])

    first, second = (gl_gpu.kernel(f, pipeline=True) for f in (lambda a: math.sin(a[thread.x]), checked))
    large = gl_gpu.upload(np.full(size, 1e9, np.float32))
    # Compiling or allocating between the two calls would finish the first.
    first.build(large), second.build(large)
    gpukern.dispose([gl_gpu.upload(large.to_array()) for _ in range(2)])
    assert_allclose(second(first(large)), math.cos(math.sin(1e9)), atol=1e-6)


@pytest.mark.parametrize("ending", ["while", "break"])
def test_a_wrong_sine_keeps_no_loop_going(gl_gpu, ending):
    def with_while(a):
        sine, term, count = math.sin(a[thread.x]), 1.0, 0
        while abs(term) > 1e-3:
            term, count = term * sine, count + 1
        return count

    def with_break(a):
        sine, term = math.sin(a[thread.x]), 1.0
        for _ in range(10**6):
            if abs(term) <= 1e-3:
                break
            term *= sine
        return math.log(abs(term)) / math.log(abs(sine))

    given = np.linspace(0.1, 1, 64, dtype=np.float32)
    given[9] = 1e9
    expected = np.ceil(math.log(1e-3) / np.log(np.abs(np.sin(given.astype(float)))))
    assert_allclose(
        gl_gpu.kernel(with_while if ending == "while" else with_break)(given), expected, rtol=1e-4
    )


@pytest.mark.parametrize("size", [3, 7])
def test_a_small_draw_with_many_angles(gl_gpu, size):
    terms = " + ".join(f"math.sin(a[thread.x] * {2**n})" for n in range(20))
    kernel = gl_gpu.kernel(f"lambda a: {terms}")
    for values in angles(size) / 2**20, angles(size), angles(size) / 2**20:
        expected = sum(np.sin(values.astype(float) * 2**n) for n in range(20))
        assert_allclose(kernel(values), expected, atol=1e-5)
