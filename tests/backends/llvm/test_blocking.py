"""`repeat` in passes of several steps. The caches are made to seem tiny, so that small arrays need many."""

import os
import random
import signal
import threading

import numpy as np
import pytest

from gpukern import KernelAssertionError, KernelIndexError, thread
from gpukern import random as draw

PADDING = {
    "clamp": "edge",
    "wrap": "wrap",
    "zero": "constant",
    "reflect": "reflect",
    "symmetric": "symmetric",
}


@pytest.fixture
def plans(_llvmlite, monkeypatch):
    """The plan of each repetition, or None for one that went step by step."""
    from gpukern.backends.llvm import blocking, routine

    made = []
    for name, size in {"_FIRST_LEVEL": 2**11, "_SECOND_LEVEL": 2**12, "_LAST_LEVEL": 2**17}.items():
        monkeypatch.setattr(blocking, name, size)
    monkeypatch.setattr(routine, "_WORTH_BLOCKING", 0)
    monkeypatch.setattr(routine, "_MEMORY_BOUND", 10**9)
    monkeypatch.setattr(
        routine, "blocking_for", lambda *args: made.append(blocking.blocking_for(*args)) or made[-1]
    )
    return made


def moved(a, offsets, rule):
    padded = np.pad(a, 5, PADDING[rule])
    return padded[tuple(slice(5 + k, 5 + k + n) for k, n in zip(offsets, a.shape, strict=True))]


@pytest.mark.parametrize("seed", range(40))
def test_a_random_stencil_gives_what_numpy_does(new_cpu, plans, seed):
    rng, rule = random.Random(seed), list(PADDING)[seed % 5]
    shape = rng.choice([(30_011,), (401, 37), (330, 530), (257, 9, 11), (300, 70, 3), (190, 3, 5, 6)])
    offsets = [[rng.randint(-3, 3) for _ in shape] for _ in range(3)]
    position = [f"thread.index[{axis}]" for axis in range(len(shape))]
    reads = [", ".join(f"{p} + {k}" for p, k in zip(position, own, strict=True)) for own in offsets]
    text = f"lambda a, b: a[{reads[0]}] * 3 + a[{reads[1]}] - a[{reads[2]}] + b[{reads[0]}]"
    precision, dtype = ("double", np.int64) if seed % 3 == 0 else ("single", np.int32)
    gpu, times = new_cpu(THREADS=rng.choice([1, 2, 3])), rng.randrange(4, 30)
    kernel = gpu.kernel(text, bounds=rule, overflow="wrap", precision=precision, shape=shape)
    expected, b = np.random.default_rng(seed).integers(-99, 99, (2, *shape), dtype)
    result = kernel.repeat(times, expected, b)
    for _ in range(times):
        first, second, third = (moved(expected, own, rule) for own in offsets)
        expected = first * 3 + second - third + moved(b, offsets[0], rule)
    assert np.array_equal(result, expected)
    assert plans[0].depth > 1


def guarded(a):
    y, x = thread.y, thread.x
    return a[y, x] if y == 0 or y == len(a) - 1 else a[y - 1, x] + 2 * a[y + 1, x]


def guarded_numpy(a):
    return np.concatenate([a[:1], a[:-2] + 2 * a[2:], a[-1:]])


def window(a, radius):
    total = 0
    for k in range(-radius, radius + 1):
        total += a[(thread.y + k + len(a)) % len(a), thread.x]
    return total


def along_rows(a):
    total = 0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * (k - thread.x)
    return total


def along_rows_numpy(a):
    k = np.arange(a.shape[1], dtype=a.dtype)
    return a @ (k[:, None] - k)


def shared_columns(a, weights):
    """Its tiles have several rows, and the last overlaps the one before."""
    total = a[thread.y - 1, thread.x]
    for k in range(len(weights)):
        total += a[thread.y, k] * weights[k, thread.x]
    return total


WEIGHTS = np.arange(40 * 40, dtype=np.int32).reshape(40, 40)
# A kernel, its other arguments, its step in NumPy, and whether it can go in passes.
PROGRAMS = {
    "own element": ("lambda a: a[thread.y, thread.x] * 3 + 1", (), lambda a: a * 3 + 1, True),
    "guarded": (guarded, (), guarded_numpy, True),
    "window": (window, (2,), lambda a: sum(np.roll(a, k, 0) for k in range(-2, 3)), True),
    "along rows": (along_rows, (), along_rows_numpy, True),
    "tiles of rows": (shared_columns, (WEIGHTS,), lambda a: np.roll(a, 1, 0) + a @ WEIGHTS, True),
    "one cell": ("lambda a: a[thread.y, thread.x] + a[0, 0]", (), lambda a: a + a[0, 0], False),
    "mirror": ("lambda a: a[-1 - thread.y, thread.x] * 3", (), lambda a: a[::-1] * 3, False),
    "halved": (
        "lambda a: a[thread.y // 2, thread.x] + 1",
        (),
        lambda a: a[np.arange(len(a)) // 2] + 1,
        False,
    ),
    "short ring": (
        "lambda a: a[(thread.y + 1) % 500, thread.x] + 1",
        (),
        lambda a: a[(np.arange(len(a)) + 1) % 500] + 1,
        False,
    ),
    "by data": (
        "lambda a: a[(thread.y + a[thread.y, 0]) % len(a), thread.x] + 1",
        (),
        lambda a: a[(np.arange(len(a)) + a[:, 0]) % len(a)] + 1,
        False,
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_only_a_kernel_that_reads_nearby_goes_in_passes(new_cpu, plans, name):
    function, others, step, is_near = PROGRAMS[name]
    expected = np.random.default_rng(0).integers(-99, 99, (32 * 40 + 1, 40), np.int32)
    result = new_cpu(THREADS=2).kernel(function, overflow="wrap").repeat(12, expected, *others)
    for _ in range(12):
        expected = step(expected)
    assert np.array_equal(result, expected)
    assert (plans[0] is not None) == is_near


def test_one_row_that_reads_one_cell(new_cpu, plans):
    kernel = new_cpu(THREADS=2).kernel("lambda a: a[thread.y, thread.x] + a[0, 0]")
    assert (kernel.repeat(9, np.ones((1, 9000), np.int32)) == 2**9).all()


def test_fields_that_feed_each_other_and_random_numbers(new_cpu, plans):
    def step(u, v):
        i = thread.x
        return {"u": u[i] + v[i - 1] + int(draw() * 100), "v": u[i + 1] - v[i], "seen": u[i]}

    gpu, start = new_cpu(THREADS=2), np.arange(20_000, dtype=np.int32)
    together, singly = (gpu.kernel(step, bounds="wrap", overflow="wrap", seed=3) for _ in range(2))
    expected = {"u": start, "v": start}
    for _ in range(21):
        expected = singly(expected["u"], expected["v"])
    result = together.repeat(21, start, start)
    assert all(np.array_equal(result[key], expected[key]) for key in expected)
    assert plans[0].skew


def test_the_fault_of_the_earliest_step_is_the_one_raised(new_cpu, plans):
    def count(a, table):
        assert a[thread.x] != 6
        return a[thread.x] + table[a[thread.x] // 100]

    kernel, start = new_cpu(THREADS=1).kernel(count), np.zeros(20_000, np.int32)
    start[-1] = 97
    with pytest.raises(KernelIndexError):
        kernel.repeat(10, start, [1])
    start[-1] = 90
    with pytest.raises(KernelAssertionError):
        kernel.repeat(20, start, [1])
    assert all(plans)


def test_one_that_outlasts_its_estimate_is_started_again(new_cpu, plans):
    def slowly(a, passes):
        total = a[thread.x]
        for _ in range(passes[0]):
            total = total * 3 + 1
        return total

    kernel, start = new_cpu(THREADS=2).kernel(slowly, overflow="wrap"), np.arange(4096, dtype=np.int32)
    for _ in range(3):
        kernel.repeat(50, start, [1])
    factor, total = pow(3, 50 * 20_000, 2**33), start.astype(object)
    expected = ((total * factor + (factor - 1) // 2) % 2**32).astype(np.uint32).view(np.int32)
    assert np.array_equal(kernel.repeat(50, start, [20_000]), expected)
    assert all(plans)


@pytest.mark.skipif(os.name == "nt", reason="it sends itself a signal")
def test_ctrl_c_ends_it(new_cpu, plans, request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    kernel = new_cpu(THREADS=2).kernel("lambda a: a[thread.x - 1] + 1", bounds="wrap")
    start = np.zeros(100_000, np.float32)
    kernel.repeat(3, start)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        kernel.repeat(10**12, start)
    assert plans[-1]
    assert (kernel.repeat(30, start) == 30).all()
