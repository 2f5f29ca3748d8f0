"""Kernels that take, write and return arrays."""

import asyncio
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import Array, Texture, thread, xp
from gpukern.calls import launch

DATA = np.arange(12, dtype=np.float32)
LONG = np.arange(1500, dtype=np.float32)


def double(a):
    return a[thread.x] * 2


def add(a, b):
    return a[thread.x] + b[thread.x]


def bump(a):
    a[thread.x] += 1


def smear(source, out):
    out[thread.x] = source[thread.x - 1]


def swap(a, b):
    a[thread.x], b[thread.x] = b[thread.x], a[thread.x]


class Body(NamedTuple):
    mass: float
    speed: float


@dataclass
class State:
    height: float
    speed: float


@pytest.fixture
def on(gpu):
    return lambda values, dtype=None: xp.asarray(values, dtype, device=gpu)


@pytest.fixture
def draws(compiled_gpu, monkeypatch):
    """The name of each program drawn."""
    backend = compiled_gpu._engine.backend
    if not (backend.compiles and backend.optimisations.fusion):
        pytest.skip("nothing is fused here")
    names, draw = [], launch.draw

    def counting(engine, plan, *rest):
        names.append(plan.program.name)
        draw(engine, plan, *rest)

    monkeypatch.setattr(launch, "draw", counting)
    return names


def check(result, expected):
    assert type(result) is Array
    assert_array_equal(np.asarray(result), expected, strict=True)


def test_an_array_anywhere_in_a_call_makes_the_result_one(gpu, on):
    a, adding = on(DATA), gpu.kernel(add)
    check(adding(a, DATA), DATA * 2)
    check(adding(gpu.upload(DATA), a[::-1]), DATA + DATA[::-1])
    check(gpu.kernel(lambda b: a[thread.x] + b[thread.x])(DATA), DATA * 2)
    check(gpu.kernel(lambda b, by: b[thread.x] * by)(DATA, a.max()), DATA * 11)
    check(gpu.kernel(lambda b, by: b[thread.x] * by)(DATA, on(3.0)), DATA * 3)
    check(gpu.kernel(lambda b, w: b[thread.x] * w[0] + w[1])(DATA, [2.0, a.max()]), DATA * 2 + 11)
    check(gpu.kernel(lambda rows: rows[thread.x % 2][thread.x], shape=4)([a, -a]), np.float32([0, -1, 2, -3]))
    for record in Body(a, DATA), State(a, DATA):
        check(gpu.kernel(lambda p: p.speed[thread.x] + 1, shape=12)(type(record)(DATA, a)), DATA + 1)
    check(gpu.kernel(lambda p: p["v"][thread.x], shape=12)({"v": a}), DATA)
    constant = gpu.kernel(lambda: gpukern.constants.table[thread.x], constants={"table": a}, shape=12)
    check(constant(), DATA)
    assert type(adding(DATA, DATA)) is np.ndarray
    check(adding(a[:0], a[:0]), DATA[:0])


def test_settings_choose_the_kind_of_result(gpu, on):
    a = on(DATA)
    step = gpu.kernel(double, pipeline=True)
    assert type(texture := step(a + 1)) is Texture and list(texture) == list(DATA * 2 + 2)
    picture = gpu.kernel(lambda a: gpukern.vec3(a[thread.y, thread.x], 0, 0), graphical=True)
    assert picture(a.reshape(3, 4) / 11).get_pixels()[2, 3].tolist() == [255, 0, 0, 255]
    check(gpu.kernel(double, dtype=np.uint8)(a), (DATA * 2).astype(np.uint8))
    check(gpukern.combine(lambda: gpu.kernel(add)(gpu.kernel(double)(DATA), a))(), DATA * 3)
    check(asyncio.run(gpu.kernel(double).call_async(a)), DATA * 2)


def test_precision_follows_64_bit_arrays(gpu, on, doubles):
    third = gpu.kernel(lambda a, b: a[thread.x] / 3 + b[thread.x])
    wide = np.arange(12) + 1e-9
    check(third(on(wide), wide), wide / 3 + wide)
    assert third(wide, wide).dtype == third(on(DATA), wide).dtype == np.float32
    with pytest.warns(gpukern.KernelWarning, match="precision"):
        check(gpu.kernel(double, dtype=np.float64)(on(DATA)), DATA.astype(np.float64) * 2)


def test_what_a_call_reads_is_taken_when_it_is_made(gpu, on):
    a, host, factor, texture = on(LONG), LONG.copy(), [2.0], gpu.upload(LONG)
    result = gpu.kernel(lambda a, b, c: (a[thread.x] + b[thread.x] + c[thread.x]) * factor[0])(
        a, host, texture
    )
    a[:], host[:], factor[0] = 0, 0, 0
    texture.clear()
    check(result, LONG * 6)


def test_named_rows_keep_their_fields_for_the_next_kernel(gpu, on):
    for values in DATA, LONG:
        bodies = gpu.kernel(lambda a: Body(a[thread.x], 3.0))(on(values))
        check(gpu.kernel(lambda b: b[thread.x].mass * b[thread.x].speed)(bodies), values * 3)


def test_bad_arrays_are_refused(gpu, on):
    a = on(DATA)
    with gpukern.GPU("cpu") as other:
        foreign = xp.asarray(LONG, device=other)
        for kernel in gpu.kernel(double), gpu.kernel(bump), gpu.kernel(double, pipeline=True):
            with pytest.raises(gpukern.ArgumentError, match="`a` is an array of another GPU"):
                kernel(foreign)
    with pytest.raises(gpukern.BackendError, match="destroyed"):
        gpu.kernel(double)(foreign)
    with pytest.raises(gpukern.GpuKernError, match="read-only"):
        gpu.kernel(bump)(xp.broadcast_to(a[0], (3,)))
    with pytest.raises(gpukern.GpuKernError, match="ragged"):
        gpu.kernel(lambda rows: rows[0][thread.x])([a, a[1:]])
    with pytest.raises(gpukern.GpuKernError, match="9 axes"):
        gpu.kernel(double)(a.reshape((12,) + (1,) * 8))


def test_writes_reach_every_view_and_nothing_recorded_before(gpu, on):
    a, kernel = on(DATA), gpu.kernel(bump)
    odd, earlier, wide, texture = a[1::2], a * 10, a[:, None] + a, gpu.upload(a)
    kernel(a)
    kernel(odd)
    kernel(a.reshape(3, 4)[0])
    check(a, DATA + 1 + (DATA % 2) + (DATA < 4))
    check(odd, np.asarray(a)[1::2])
    check(earlier, DATA * 10)
    check(wide, DATA[:, None] + DATA)
    assert_array_equal(texture, DATA)
    shared = xp.asarray(texture)
    kernel(shared)
    assert_array_equal([texture, shared], [DATA, DATA + 1])
    z = on(DATA + 1j * DATA, xp.complex64)
    kernel(z.imag)
    check(z, (DATA + 1j * (DATA + 1)).astype(np.complex64))


def test_an_array_that_nothing_else_needs_is_written_where_it_lies(new_gpu):
    if new_gpu.mode == "dev":
        pytest.skip("dev mode holds on to the arguments of the call")
    gpu = new_gpu()
    a, kernel, engine = xp.asarray(DATA, device=gpu), gpu.kernel(bump), gpu._engine
    (storage,) = engine.pool.storages
    for step in range(1, 4):
        kernel(a)
        assert a[5] == 5 + step and a._cell.node.reference.storage is storage
    assert gpu.memory().clones == 0 and gpu.memory().textures == 1


def test_aliased_arguments(gpu, on):
    a, shifting, swapping = on(DATA), gpu.kernel(smear), gpu.kernel(swap)
    clones = gpu.memory().clones
    shifting(a, a)
    check(a, np.roll(DATA, 1))
    shifting(a[::2], a[1::2])
    assert shifting.stats.clones == gpu.memory().clones - clones == 1
    with pytest.raises(gpukern.ArgumentError, match="share memory"):
        swapping(a[1:], a[:-1])
    a, host = on(DATA), -DATA
    swapping(a[:6], a[6:])
    check(a, np.roll(DATA, 6))
    swapping(a, host)
    check(a, -DATA)
    assert_array_equal(host, np.roll(DATA, 6))
    shifting(a, host)
    assert_array_equal(host, np.roll(-DATA, 1))


def test_a_call_that_writes_may_return_too(gpu, on):
    def tally(places, bins):
        bins[places[thread.x]] += 1
        return places[thread.x] * 2

    bins = on([0, 0, 0])
    check(gpu.kernel(tally)([2, 2, 0], bins), np.int32([4, 4, 0]))
    assert type(gpu.kernel(tally, pipeline=True)([1], bins)) is Texture
    check(bins, np.int32([1, 1, 2]))
    earlier = bins.copy()
    result = gpu.kernel(tally)([3], bins)
    for spoiled in bins, result, bins[:1] + 1:
        with pytest.raises(gpukern.KernelIndexError):
            np.asarray(spoiled)
    check(earlier, np.int32([1, 1, 2]))
    bins[...] = 7
    check(bins, np.int32([7, 7, 7]))


@pytest.mark.parametrize("values", [DATA, pytest.param(LONG, marks=pytest.mark.slow)])
def test_repeat(gpu, on, values):
    a = on(values)
    check(gpu.kernel(double).repeat(5, a), values * 32)
    check(gpu.kernel(add).repeat(4, values, a[::-1]), values + 4 * values[::-1])
    assert gpu.kernel(double).repeat(0, a) is a
    assert type(gpu.kernel(double, pipeline=True).repeat(3, a)) is Texture
    fall = gpu.kernel(lambda s: State(s.height[thread.x] + s.speed[thread.x], s.speed[thread.x] - 1))
    check(fall.repeat(4, State(a, a)).height, 5 * values - 6)
    gpu.kernel(bump).repeat(7, a[1:])
    check(a, bumped := np.where(values > 0, values + 7, values))
    gpu.kernel(smear).repeat(3, a, a)
    check(a, np.roll(bumped, 3))


@pytest.mark.slow
def test_random_draws_are_those_of_plain_calls(gpu, on):
    noisy = gpu.kernel(lambda a: a[thread.x] + gpukern.random(), seed=3)
    expected = noisy(noisy(LONG))[::-2] + 1
    noisy.set_seed(3)
    check(noisy(noisy(on(LONG)))[::-2] + 1, expected)


def test_the_functions_for_textures_take_arrays(gpu, on):
    a = on(np.int16([3, 1, 1, 0]))
    assert gpukern.cumsum(a[::-1]).tolist() == [0, 1, 2, 5]
    assert gpukern.bincount(a, a).tolist() == [0, 2, 0, 3]
    assert gpukern.bincount(a, pipeline=True).to_array().tolist() == [1, 2, 0, 1]
    gpu.finish()
    before = gpu.memory().bytes_in_use
    texture = gpu.upload(a)
    assert gpu.memory().bytes_in_use == before
    a += 1
    assert texture.dtype == np.int16 and texture.sum() == 5
    assert gpu.upload(a, np.float32).to_array().tolist() == [4, 2, 2, 1]
    with gpukern.GPU("cpu") as other:
        assert other.upload(a).to_array().tolist() == [4, 2, 2, 1]


def test_kernels_and_operations_become_one_program(compiled_gpu, draws):
    a, twice, adding = xp.asarray(LONG, device=compiled_gpu), *map(compiled_gpu.kernel, (double, add))
    result = adding(twice(a + 1), a[::-1]) - 3
    assert "double" in (text := xp.explain(result)) and "launch 2" not in text
    with gpukern.profile() as profile:
        check(result, (LONG + 1) * 2 + LONG[::-1] - 3)
    assert len(draws) == 1 and "double" in draws[0] and draws[0] in str(profile)
    largest = twice(a).max()
    assert float(largest) == 2998 and "double + max" in draws


def test_a_kernel_with_nothing_to_fuse_is_not_compiled_again(compiled_gpu, draws):
    wave = compiled_gpu.kernel(lambda u, v: {"u": u[thread.x - 1] + v[thread.x], "v": v[thread.x - 1]})
    state = wave(*[xp.asarray(LONG, device=compiled_gpu)] * 2)
    compiles = compiled_gpu._engine.backend.programs.compiles
    for _ in range(299):
        state = wave(**state)
    check(state["u"], np.roll(LONG, 300) + 300 * np.roll(LONG, 299))
    assert len(draws) == 300 and compiled_gpu._engine.backend.programs.compiles == compiles


@pytest.mark.slow
def test_a_loop_that_never_reads_stays_small(new_gpu):
    if new_gpu.mode == "dev":
        pytest.skip("dev mode records no calls")
    gpu = new_gpu()
    turn, a = gpu.kernel(lambda a, k: a[thread.x - 1] + k), xp.asarray(LONG, device=gpu)
    size = gpu.memory().bytes_in_use
    for step in range(1000):
        a = turn(a, float(step % 3)) - 1
    check(a, np.roll(LONG, 1000) - 1)
    assert gpu.memory().peak_bytes <= 4 * size and gpu.memory().programs <= 4


def test_the_sample_of_a_whole_program(gpu):
    @gpu.kernel(bounds="wrap")
    def deposit(position, density):
        i, j = int(position[thread.x, 0]), int(position[thread.x, 1])
        density[i, j] += 1.0

    points = np.random.default_rng(0).uniform(0, 8, (300, 2)).astype(np.float32)
    density = xp.zeros((8, 8), device=gpu)
    deposit(xp.asarray(points, device=gpu), density)
    expected = np.histogram2d(*points.T, 8, [(0, 8)] * 2)[0]
    assert_allclose(density / density.mean() - 1, expected / expected.mean() - 1, atol=1e-6)


def test_like_programs_in_one_batch_have_their_own_scalars(compiled_gpu):
    turn = compiled_gpu.kernel(lambda a, k: a[thread.x - 1] + k)
    a = xp.asarray(LONG, device=compiled_gpu)
    for k in 1.0, 10.0, 100.0:
        a = turn(a, k) * 2
    check(a, np.roll(LONG, 3) * 8 + 248)
