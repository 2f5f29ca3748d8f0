"""`combine`: the same values and faults as separate calls, with fewer draws and little memory."""

import random
from collections import deque, namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import combine, thread, vec3
from gpukern.calls import launch
from gpukern.testing import assert_no_leaks

DATA = np.arange(21, dtype=np.int32)


def add_one(a):
    return a[thread.x] + 1


def add(a, b):
    return a[thread.x] + b[thread.x]


def rotate(a):
    return a[thread.x - 1]


@pytest.fixture
def draws(monkeypatch):
    """The name of each program drawn."""
    names, draw = [], launch.draw

    def counting(engine, plan, *rest):
        names.append(plan.program.name)
        draw(engine, plan, *rest)

    monkeypatch.setattr(launch, "draw", counting)
    return names


def fuses(gpu):
    return gpu.mode != "dev" and gpu._engine.backend.optimisations.fusion


def test_calls_keep_their_values_whatever_the_kernels_settings(gpu):
    mutable, plain = gpu.kernel(add_one, pipeline=True), gpu.kernel(add)
    before = mutable(DATA)
    function = gpu.combineKernels(mutable, plain, lambda a: plain(mutable(a), mutable(a * 10)))
    assert_array_equal(function(DATA), 11 * DATA + 2, strict=True)
    assert_array_equal(before, DATA + 1)
    assert isinstance(plain(DATA, DATA), np.ndarray)
    mutable(DATA)
    assert before.deleted


def test_only_what_is_returned_is_read_back(gpu):
    Pair = namedtuple("Pair", "left right")

    @dataclass(frozen=True)
    class Box:
        inside: object

    step = gpu.kernel(add_one)

    def nested(a):
        return {"pair": Pair([step(a)], "text"), "box": Box(step(step(a)))}

    with gpukern.profile() as profile:
        result = combine(nested)(DATA)
    assert profile.total.bytes_read == 2 * DATA.nbytes
    assert result["pair"].right == "text"
    assert_array_equal(result["pair"].left[0], DATA + 1, strict=True)
    assert result["box"].inside.tolist() == (DATA + 2).tolist()
    texture = combine(pipeline=True)(nested)(DATA)["box"].inside
    assert isinstance(texture, gpukern.Texture)
    assert_array_equal(texture, DATA + 2)


@pytest.mark.parametrize("kind", ["elementwise", "stencil", "uploading"])
def test_a_long_chain_needs_little_memory_and_few_programs(new_gpu, kind):
    gpu = new_gpu()
    one_input, adding = gpu.kernel(rotate if kind == "stencil" else add_one), gpu.kernel(add)

    @combine
    def chain(texture):
        for _ in range(1000):
            texture = adding(texture, DATA) if kind == "uploading" else one_input(texture)
        return texture

    start = gpu.upload(DATA)
    size = gpu.memory().bytes_in_use
    expected = {"elementwise": DATA + 1000, "stencil": np.roll(DATA, 1000), "uploading": DATA * 1001}
    assert_array_equal(chain(start), expected[kind])
    memory = gpu.memory()
    assert memory.peak_bytes - size <= 3 * size
    assert memory.programs <= 3
    assert (memory.textures, memory.bytes_in_use) == (1, size)


def test_elementwise_results_are_never_stored(gpu, draws):
    step, total, turn = gpu.kernel(add_one), gpu.kernel(add), gpu.kernel(rotate)

    @combine
    def function(a):
        doubled = step(turn(step(a)))
        doubled = total(doubled, doubled)
        return total(doubled, step(a))

    assert_array_equal(function(DATA), 2 * (np.roll(DATA, 1) + 2) + DATA + 1)
    assert len(draws) == (2 if fuses(gpu) else 6)


def test_vectors_and_scalars_fuse(gpu, draws):
    spread = gpu.kernel(lambda a, by: vec3(a[thread.x], by, len(a)))
    gather = gpu.kernel(
        lambda v, by: v[thread.x].x * v[thread.x][1] + v[thread.x].z * by + v.shape[1] + len(v)
    )
    assert_array_equal(combine(lambda: gather(spread(DATA, 2), 10))(), DATA * 2 + 210 + 3 + 21)
    assert len(draws) == (1 if fuses(gpu) else 2)


def test_arguments_are_read_when_the_call_is_made(gpu):
    data, factor = DATA.copy(), [2]
    scale = gpu.kernel(lambda a: a[thread.x] * factor[0])

    @combine
    def function(texture):
        first, second = scale(data), scale(texture)
        data[:], factor[0] = 0, 3
        texture.clear()
        return scale(first), scale(second)

    assert_array_equal(function(gpu.upload(DATA)), [DATA * 6] * 2)


def test_a_value_can_be_read_part_way(gpu):
    step = gpu.kernel(add_one)

    @combine
    def count_up(texture):
        while texture[0] < 7:
            texture = step(step(texture))
        return texture

    assert_array_equal(count_up(DATA), DATA + 8)


def test_random_draws_are_those_of_separate_calls(gpu):
    noisy = gpu.kernel(lambda a: a[thread.x] + gpukern.random())

    def function():
        noisy.set_seed(5)
        return noisy(noisy(noisy(np.zeros(21))))

    assert_array_equal(combine(function)(), function())


def test_a_fault_names_the_first_kernel_that_had_one(gpu):
    def divide(a):
        return 100 // a[thread.x]

    def beyond(a):
        return a[thread.x] + DATA[thread.x + 1]

    first, second, ignore = gpu.kernel(divide), gpu.kernel(beyond), gpu.kernel(lambda a: 1)
    with pytest.raises(gpukern.KernelZeroDivisionError, match="kernel divide"):
        combine(lambda: second(first(DATA)))()
    with pytest.raises(gpukern.KernelIndexError, match="kernel beyond"):
        combine(lambda: second(first(DATA + 1)))()
    with (
        pytest.warns(gpukern.KernelWarning, match="never reads"),
        pytest.raises(gpukern.KernelZeroDivisionError),
    ):
        combine(lambda: ignore(first(DATA)))()


def test_a_fault_in_a_result_that_was_dropped_is_raised_by_finish(new_gpu):
    gpu = new_gpu()
    divide = gpu.kernel(lambda a: 100 // a[thread.x])
    assert combine(lambda: divide(DATA).shape)() == DATA.shape
    with pytest.raises(gpukern.KernelZeroDivisionError):
        gpu.finish()
    assert gpu.memory().bytes_in_use == 0


def test_an_exception_in_a_scope_leaks_nothing(new_gpu):
    gpu = new_gpu()
    step = gpu.kernel(add_one)

    @combine
    def failing():
        texture = step(step(DATA))
        raise RuntimeError(texture)

    with pytest.raises(RuntimeError) as raised, gpukern.scope():
        failing()
    assert raised.value.args[0].deleted
    assert (gpu.memory().textures, gpu.memory().bytes_in_use) == (0, 0)


def test_the_memory_limit_holds(new_gpu):
    gpu = new_gpu(memory_limit=3000)
    turn = gpu.kernel(rotate)
    with pytest.raises(gpukern.OutOfMemoryError):
        combine(lambda a: [turn(a) for _ in range(3)])(gpu.upload(np.zeros(256)))
    assert_array_equal(combine(turn)(DATA), np.roll(DATA, 1))


def test_any_graph_of_calls_gives_numpys_answer(new_gpu):
    gpu = new_gpu()
    mixed = gpu.kernel(lambda a, b: {"sum": a[thread.x] + b[thread.x], "bits": a[thread.x] ^ b[thread.x]})
    on_device = (
        gpu.kernel(add_one),
        gpu.kernel(rotate),
        gpu.kernel(lambda a, b: (a[thread.x] + b[thread.x]) % 999),
    )
    in_numpy = lambda a: a + 1, lambda a: np.roll(a, 1), lambda a, b: (a + b) % 999

    def graph(unary, turn, binary, both):
        choices, values = random.Random(1), [DATA, DATA * 2, DATA * 3]
        for _ in range(150):
            a, b, target = (choices.randrange(3) for _ in range(3))
            kind = choices.choice("uuubbbtm")
            if kind == "m":
                values[a], values[b] = both(values[a], values[b]).values()
            else:
                values[target] = (
                    binary(values[a], values[b]) if kind == "b" else {"u": unary, "t": turn}[kind](values[a])
                )
        return values

    expected = graph(*in_numpy, lambda a, b: {"sum": a + b, "bits": a ^ b})
    assert_array_equal(combine(graph)(*on_device, mixed), expected)
    assert gpu.memory().programs <= 4 + 32
    assert gpu.memory().bytes_in_use == 0


def test_finish_raises_the_fault_of_a_call_that_was_put_off(new_gpu):
    gpu = new_gpu()

    @combine
    def run():
        spoiled = gpu.kernel(lambda a: a[a[thread.x]])([0, 5])
        with pytest.raises(IndexError):
            gpu.finish()
        spoiled.delete()

    run()
    gpu.finish()


def test_a_result_that_was_put_off_counts_as_a_texture(new_gpu):
    gpu = new_gpu()
    step = gpu.kernel(add_one)

    @combine
    def run():
        with pytest.raises(AssertionError, match="1 texture"), assert_no_leaks(gpu):
            first = step(DATA)
        second = step(step(first))
        assert gpu.memory().textures == 2
        with assert_no_leaks(gpu):
            assert_array_equal(second, DATA + 3)

    run()


def test_a_reset_spoils_only_the_results_from_before_it(new_gpu):
    gpu = new_gpu()
    step = gpu.kernel(add_one)

    @combine(pipeline=True)
    def run():
        before = step(DATA)
        gpu.reset()
        return before, step(DATA)

    before, after = run()
    assert_array_equal(after, DATA + 1)
    assert before.deleted
    with pytest.raises(gpukern.ContextLostError):
        step(before)


def test_a_deque_is_read_back(gpu):
    result = combine(lambda: deque([gpu.kernel(add_one)(DATA)], 3))()
    assert result.maxlen == 3 and type(result[0]) is np.ndarray
    assert_array_equal(result[0], DATA + 1)


def test_asking_for_the_canvas_says_to_return_the_picture(gpu):
    red = gpu.kernel(lambda: vec3(1, 0, 0), shape=(1, 1), graphical=True)
    assert combine(lambda: red())().tolist() == [[[255, 0, 0, 255]]]
    with pytest.raises(gpukern.ArgumentError, match="return the picture"):
        red.get_pixels()
