"""`Kernel.repeat`, against the same steps in NumPy or in a Python loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import ArgumentError, KernelIndexError, KernelOverflowError, KernelValueError, random, thread
from gpukern.testing import assert_no_leaks
from tests.injection import at_every_point, interrupt

pytestmark = pytest.mark.lengthy

START = np.arange(21, dtype=np.int32).reshape(3, 7)


def mix(u, by):
    return (3 * u[thread.y][thread.x - 1] + u[thread.y - 1][thread.x] + by) % 1001


def mixed(u, by, times):
    for _ in range(times):
        u = (3 * np.roll(u, 1, 1) + np.roll(u, 1, 0) + by) % 1001
    return u


@pytest.mark.parametrize("times", [1, 2, 3, 4, 5, 8, 601])
@pytest.mark.parametrize("settings", [{}, {"pipeline": True}, {"pipeline": True, "immutable": True}])
@pytest.mark.parametrize("uploaded", [False, True])
def test_each_result_is_fed_back(gpu, times, settings, uploaded):
    kernel, given = gpu.kernel(mix, **settings), gpu.upload(START) if uploaded else START.copy()
    with assert_no_leaks(gpu):
        result = kernel.repeat(times, given, by=5)
        assert isinstance(result, gpukern.Texture if settings else np.ndarray)
        assert_array_equal(result, mixed(START, 5, times))
        del result
    assert_array_equal(given, START)
    assert kernel.stats.calls == times


def test_no_steps_give_the_arguments_back(gpu):
    assert gpu.kernel(mix).repeat(0, START, 1) is START
    kernel = gpu.kernel(lambda a, b: {"b": a[thread.x], "c": 1})
    assert kernel.repeat(0, [1], [2]) == {"b": [2]}


@pytest.mark.parametrize("times", [1, 2, 7, 10])
def test_a_dict_goes_into_the_parameters_of_its_names(gpu, times):
    def fibonacci(scale, a, *, b):
        return {"b": a[thread.x] + b[thread.x], "scaled": scale[thread.x] * a[thread.x], "a": b[thread.x]}

    a, b, scale = np.int32([0, 2]), np.int32([1, 1]), np.float32([0.5, 2])
    result = gpu.kernel(fibonacci).repeat(times, scale, a, b=b)
    for _ in range(times):
        a, b, scaled = b, a + b, scale * a
    assert {key: value.tolist() for key, value in result.items()} == {
        "a": a.tolist(),
        "b": b.tolist(),
        "scaled": scaled.tolist(),
    }


def test_numbers_and_vectors_are_fed_back_together(gpu):
    def move(place, age):
        return {"place": place[thread.x] + age[thread.x], "age": age[thread.x] + 1}

    result = gpu.kernel(move).repeat(9, np.zeros((5, 3), np.float32), np.arange(5, dtype=np.int32))
    assert result["place"].tolist() == [[sum(range(n, n + 9))] * 3 for n in range(5)]


def test_one_array_given_twice_is_replaced_only_once(gpu):
    given = gpu.upload([1, 2])
    assert gpu.kernel(lambda a, b: a[thread.x] + b[thread.x]).repeat(6, given, given).tolist() == [7, 14]


def test_the_type_and_the_shape_may_change_on_the_way(gpu):
    assert gpu.kernel(lambda a: a[thread.x] / 2).repeat(5, [64, 32]).tolist() == [2.0, 1.0]
    transpose = gpu.kernel(lambda a: a[thread.x][thread.y] + 1)
    assert_array_equal(transpose.repeat(5, START), START.T + 5)
    pairs = gpu.kernel(lambda a: a[2 * thread.x] + a[2 * thread.x + 1], shape=lambda a: len(a) // 2)
    assert pairs.repeat(4, np.arange(32)).tolist() == [sum(range(16)), sum(range(16, 32))]


def test_a_shape_function_that_looks_at_values_sees_each_step(gpu):
    kernel = gpu.kernel(lambda a: a[0] + 1, shape=lambda a: 1 + int(a[0]) // 4)
    assert kernel.repeat(9, np.int32([0])).tolist() == [9, 9, 9]


def test_each_step_is_converted_to_the_dtype(gpu):
    kernel = gpu.kernel(lambda a: a[thread.x] * 3 // 2 + 100, dtype=np.uint8)
    expected = 1
    for _ in range(7):
        expected = (expected * 3 // 2 + 100) % 256
    assert kernel.repeat(7, np.uint8([1])).tolist() == [expected]


@pytest.mark.parametrize("pipeline", [False, True])
def test_a_picture_is_fed_back_as_a_loop_would(gpu, pipeline):
    kernel = gpu.kernel(lambda image: image[thread.y][thread.x] * 0.99, graphical=True, pipeline=pipeline)
    picture = start = gpukern.Canvas(np.full((2, 5, 4), 40, np.uint8))
    for _ in range(30):
        picture = kernel(picture)
    expected = picture.get_pixels()
    assert expected[0, 0, 0] == (round(40 * 0.99**30) if pipeline else 40)  # each byte is rounded back up
    result = kernel.repeat(30, start)
    assert_array_equal(result.get_pixels(), expected)
    assert_array_equal(kernel.get_pixels(), expected)


@pytest.mark.parametrize("times", [2, 5, 6])
def test_random_numbers_are_those_of_the_loop(gpu, times):
    looped, repeated = (gpu.kernel(lambda a: a[thread.x] / 2 + random(), seed=3) for _ in range(2))
    values = start = np.zeros(9, np.float32)
    for _ in range(times):
        values = looped(values)
    assert_array_equal(repeated.repeat(times, start), values)
    assert_array_equal(repeated(start), looped(start))


def test_the_earliest_fault_is_raised(gpu):
    def count(a, table):
        n = a[thread.x] + 1
        return n + table[n // 5] + (n // 9 * 2**30) * 4

    with pytest.raises(KernelIndexError):
        gpu.kernel(count, shape=1).repeat(3000, np.int32([0]), np.int32([0]))
    with pytest.raises(KernelOverflowError):
        np.asarray(gpu.kernel(count, shape=1, pipeline=True).repeat(20, np.int32([0]), np.int32([0, 0])))


def test_a_fault_in_the_argument_reaches_the_result(gpu):
    spoiled = gpu.kernel(lambda a: a[a[thread.x]], pipeline=True)(np.int32([5]))
    with pytest.raises(KernelIndexError):
        gpu.kernel(lambda a: a[thread.x] ^ 1).repeat(10, spoiled)


def test_a_mutable_kernel_keeps_the_result_that_it_starts_from(gpu):
    kernel = gpu.kernel(mix, pipeline=True)
    first = kernel(START, 1)
    assert_array_equal(kernel.repeat(6, first, 1), mixed(START, 1, 7))
    assert_array_equal(first, mixed(START, 1, 1))


def test_storage_does_not_grow_with_the_steps(new_gpu):
    gpu = new_gpu()
    given = gpu.upload(START)
    one = gpu.memory().bytes_in_use
    gpu.kernel(mix, pipeline=True).repeat(200, given, 1)
    assert gpu.memory().peak_bytes <= 3 * one


def test_inside_combine_and_a_scope(gpu):
    kernel = gpu.kernel(mix)
    with assert_no_leaks(gpu), gpukern.scope():
        result = gpukern.combine(lambda: kernel(kernel.repeat(7, kernel(START, 2), 2), 2))()
    assert_array_equal(result, mixed(START, 2, 9))


def test_a_method_and_a_kernel_map(gpu):
    class Decay:
        rate = 0.5

        @gpu.kernel
        def step(self, a):
            return a[thread.x] * self.rate

    def twice(x):
        return 2 * x

    assert_allclose(Decay().step.repeat(4, [16.0]), [1.0])
    result = gpu.create_kernel_map([twice], lambda a: twice(a[thread.x]) + 1).repeat(4, np.int32([0]))
    assert (result["result"].tolist(), result["twice"].tolist()) == ([15], [14])


def test_an_empty_array(gpu):
    assert gpu.kernel(lambda a: a[thread.x] + 1).repeat(5, np.zeros(0, np.float32)).shape == (0,)


def test_a_profile_counts_every_step(gpu):
    with gpukern.profile() as profile:
        result = gpu.kernel(mix).repeat(12, START, 1)
    assert profile.kernels["mix"].calls == 12
    assert_array_equal(result, mixed(START, 1, 12))


def test_what_cannot_be_repeated_is_named(gpu):
    with pytest.raises(ArgumentError, match="no parameter"):
        gpu.kernel(lambda: 1, shape=1).repeat(2)
    with pytest.raises(ArgumentError, match=r"(?s)'x'.*Hint.*: a\."):
        gpu.kernel(lambda a: {"x": a[thread.x]}).repeat(2, [1])
    with pytest.raises(KernelValueError, match="at least 0"):
        gpu.kernel(mix).repeat(-1, START, 1)
    with pytest.raises(ArgumentError, match="`times` takes whole numbers"):
        gpu.kernel(mix).repeat(START, 1)


def test_ctrl_c_at_any_point_spoils_nothing(compiled_gpu):
    kernel, given = compiled_gpu.kernel(mix), compiled_gpu.upload(START)
    kernel.repeat(5, given, 1)
    in_use = compiled_gpu.memory().bytes_in_use
    for _ in at_every_point(lambda: kernel.repeat(5, given, 1), interrupt, stride=7):
        assert_array_equal(kernel.repeat(4, given, 1), mixed(START, 1, 4))
        assert compiled_gpu.memory().bytes_in_use == in_use
