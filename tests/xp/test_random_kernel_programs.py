"""Random programs of kernels and array operations give NumPy's answer, as arrays and inside `combine`."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import ivec2, thread, xp

SHAPE = (36, 30)  # too large to be left to NumPy


def mix(a, b, k):
    return (a[thread.y, thread.x] * 3 + b[thread.y, thread.x] + k) % 101


def stencil(a):
    return a[thread.y - 1, thread.x] + a[thread.y, thread.x + 1] + len(a)


def branching(a, b):
    if a[thread.y, thread.x] % 2:
        return b[thread.y, thread.x] + thread.x
    return b[0, thread.x] - thread.y


def looping(a):
    total = 0
    for k in range(a[thread.y, thread.x] % 5):
        total += k
    return total


def pair(a):
    return ivec2(a[thread.y, thread.x], thread.x)


def unpair(v):
    return v[thread.y, thread.x].x - v[thread.y, thread.x].y * v.shape[2]


def both(a, b):
    return {"sum": a[thread.y, thread.x] + b[thread.y, thread.x], "bits": a[thread.y, thread.x] ^ 5}


def bump(a, b):
    a[thread.y, thread.x] += b[thread.y, thread.x] % 7


def bump_in_numpy(a, b):
    a += b % 7


Y, X = np.indices(SHAPE, np.int32)
IN_NUMPY = {
    mix: lambda a, b, k: (a * 3 + b + k) % 101,
    stencil: lambda a: np.roll(a, 1, 0) + np.roll(a, -1, 1) + len(a),
    branching: lambda a, b: np.where(a % 2, b + X, b[0] - Y),
    looping: lambda a: (a % 5) * (a % 5 - 1) // 2,
    pair: lambda a: np.stack([a, X], -1),
    unpair: lambda v: v[..., 0] - v[..., 1] * 2,
    both: lambda a, b: {"sum": a + b, "bits": a ^ 5},
    bump: bump_in_numpy,
}
WITH_KERNELS = [
    lambda k, a, b, n: k[mix](a, b, n),
    lambda k, a, b, n: k[mix](k[mix](a, a, 1), b, n),
    lambda k, a, b, n: k[stencil](a),
    lambda k, a, b, n: k[branching](a, b),
    lambda k, a, b, n: k[looping](a),
    lambda k, a, b, n: k[unpair](k[pair](a)),
    lambda k, a, b, n: k[mix](*k[both](a, b).values(), n),
    lambda k, a, b, n: k[both](a, b)["bits"],
]
WITH_ARRAYS = [
    lambda k, a, b, n: a[::-1] + b * n,
    lambda k, a, b, n: k[stencil](a[:, ::-1]),
    lambda k, a, b, n: k[mix](a, b, n)[::-1, ::-1],
    lambda k, a, b, n: k[stencil](a).max(0) + b,
    lambda k, a, b, n: k[unpair](k[pair](a)[..., ::-1] + 1),
    lambda k, a, b, n: k[pair](a)[..., 1] + b,
    lambda k, a, b, n: k[branching](a, b.T.reshape(SHAPE)),
    lambda k, a, b, n: k[bump](a, b) or a.copy(),
    lambda k, a, b, n: k[bump](a[::-1], b) or a + 0,
]


def program(seed, statements, kernels, values):
    choices = random.Random(seed)
    for _ in range(14):
        a, b, target = (choices.randrange(3) for _ in range(3))
        values[target] = choices.choice(statements)(kernels, values[a], values[b], choices.randrange(3))
    return values


def check(gpu, seed):
    start = list(np.random.default_rng(seed).integers(0, 100, (3, *SHAPE), np.int32))
    kernels = {function: gpu.kernel(function, bounds="wrap") for function in IN_NUMPY}
    combined = gpukern.combine(program)(seed, WITH_KERNELS, kernels, list(map(gpu.upload, start)))
    assert_array_equal(combined, program(seed, WITH_KERNELS, IN_NUMPY, start.copy()))
    arrays = program(seed, WITH_KERNELS + WITH_ARRAYS, kernels, [xp.asarray(a, device=gpu) for a in start])
    assert_array_equal(arrays, program(seed, WITH_KERNELS + WITH_ARRAYS, IN_NUMPY, start))


@pytest.mark.parametrize("seed", [0, *[pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6)]])
def test_random_programs(compiled_gpu, seed):
    check(compiled_gpu, seed)


def test_a_result_that_takes_its_operands_storage_keeps_its_own_type(compiled_gpu):
    values, gpu = np.arange(2**17, dtype=np.float32), compiled_gpu
    a = xp.asarray(values, device=gpu).astype(xp.int32)
    assert_array_equal(np.asarray(a), values.astype(np.int32), strict=True)
    halve, truth = gpu.kernel(lambda a: a[thread.x] / 2), gpu.kernel(lambda a: np.uint32(a[thread.x] > 4))
    result = gpukern.combine(lambda: truth(halve(values)))()
    assert_array_equal(result, (values > 8).astype(np.uint32), strict=True)
