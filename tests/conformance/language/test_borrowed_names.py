"""Names from shaders, NumPy, SciPy and itertools, against those libraries themselves."""

import itertools
import math
import random as pyrandom

import numpy as np
import pytest

from gpukern import (
    KernelIndexError,
    determinant,
    inverse,
    ivec2,
    ivec3,
    mat4,
    normal,
    random,
    refract,
    sample,
    thread,
    transpose,
    vec2,
)

ndimage, special = pytest.importorskip("scipy.ndimage"), pytest.importorskip("scipy.special")
RNG = np.random.default_rng(0)
MODES = {
    "clamp": "nearest",
    "wrap": "grid-wrap",
    "zero": "grid-constant",
    "reflect": "mirror",
    "symmetric": "reflect",
}


def test_sample_follows_bounds(gpu):
    def each(clamp, wrap, zero, reflect, symmetric, points):
        y, x = points[thread.x]
        return {
            "clamp": sample(clamp, y, x),
            "wrap": sample(wrap, y, x),
            "zero": sample(zero, y, x),
            "reflect": sample(reflect, y, x),
            "symmetric": sample(symmetric, y, x),
        }

    a, points = RNG.random((5, 6), np.float32), RNG.uniform(-14, 20, (60, 2)).astype(np.float32)
    points[:20] /= 3
    results = gpu.kernel(each, bounds={rule: rule for rule in MODES})(*[a] * 5, points)
    for rule, mode in MODES.items():
        expected = ndimage.map_coordinates(a, points.T, order=1, mode=mode)
        np.testing.assert_allclose(results[rule], expected, atol=1e-6, err_msg=rule)


def test_sample_of_vectors_up_to_the_last_index(gpu):
    kernel = gpu.kernel(lambda a, points: sample(a, *points[thread.x]))
    a = RNG.integers(0, 256, (2, 3, 5, 3), np.uint8)
    points = np.float32([[1, 2, 4], [0, 0, 0], [0.25, 1.5, 3.75], [1, 0.5, 4]])
    expected = [ndimage.map_coordinates(a[..., c].astype(float), points.T, order=1) for c in range(3)]
    np.testing.assert_allclose(kernel(a, points), np.transpose(expected), rtol=1e-6)
    np.testing.assert_allclose([sample(a, *point) for point in points], np.transpose(expected), rtol=1e-6)
    for outside in (-0.01, 4.01, math.nan, 1e30):
        with pytest.raises(KernelIndexError):
            kernel(a, np.float32([[0, 0, outside]]))


def test_draws_are_made_of_the_same_stream_in_every_mode(gpu):
    def draws(n):
        return normal(), np.random.normal(3, scale=2), np.random.randint(-5, n), pyrandom.uniform(2, 4)

    def stream(n):
        first = random(), random(), random(), random()
        return {"first": first, "then": (random(), random(), random())}

    n = 1000
    made = gpu.kernel(draws, shape=50, seed=1)(n)
    u = np.hstack(list(gpu.kernel(stream, shape=50, seed=1)(n).values())).astype(float).T
    gauss = np.sqrt(-2 * np.log(1 - u[[0, 2]])) * np.cos(2 * np.pi * u[[1, 3]])
    expected = [gauss[0], 3 + 2 * gauss[1], -5 + np.floor((n + 5) * u[5]), 2 + 2 * u[6]]
    np.testing.assert_allclose(made.T, expected, atol=1e-5)


def test_names_from_shaders(gpu):
    def shader(matrices):
        m = mat4(matrices[thread.y])
        p = thread.xy * 2 + ivec2(1.9, -1.9)
        incident = vec2(0.6, -0.8) if thread.x else vec2(0.8, -0.6)
        return {
            "inverse": inverse(m)[thread.x],
            "others": (determinant(m), transpose(m)[0, 1], matrices[0, (p.y + 1) // 2, p.x]),
            "whole": ivec3(p, 7) // 2,
            "bent": refract(incident, vec2(0, 1), 1.5),
        }

    matrices = (RNG.random((2, 4, 4)) + 2 * np.eye(4)).astype(np.float32)
    got = gpu.kernel(shader, shape=(2, 2))(matrices)
    np.testing.assert_allclose(got["inverse"], np.linalg.inv(matrices)[:, :2], atol=1e-6)
    np.testing.assert_allclose(got["others"][:, 0, 0], np.linalg.det(matrices), rtol=1e-5)
    assert np.array_equal(got["others"][:, 0, 1], matrices[:, 1, 0])
    assert np.array_equal(got["others"][..., 2], matrices[0, :2, 1::2])
    assert got["whole"].dtype == np.int32
    assert got["whole"].tolist() == [[[0, -1, 3], [1, -1, 3]], [[0, 0, 3], [1, 0, 3]]]
    # By Snell's law the sine grows from 0.6 to 0.9, and from 0.8 to more than 1.
    np.testing.assert_allclose(got["bent"][0], [[0, 0], [0.9, -math.sqrt(0.19)]], atol=1e-6)


def search(a, wanted):
    steps, found = 0, -1
    for i, j, sign in itertools.product(range(len(a)), range(wanted), (1, -1)):
        if j == 1:
            continue
        steps += 1
        if a[i] * sign + j == wanted:
            found = 10 * i + j
            break
    else:
        steps = -steps
    numbered = sum(k * (y - 2 * x) for k, (y, x) in enumerate(itertools.product(range(wanted), repeat=2)))
    return steps, found, numbered, [p * q for p, q in itertools.product((1, 2), (3, 4))][2]


def test_product_is_nested_loops(gpu):
    a = [9, -2, 5, 1]
    assert gpu.kernel(lambda a: search(a, thread.x), shape=8)(a).tolist() == [
        list(search(a, wanted)) for wanted in range(8)
    ]


def test_special_functions_and_limits(gpu):
    def kernel(a):
        x = a[thread.x]
        return special.erf(x), special.expit(x), special.xlogy(x, abs(x)), x + np.finfo(np.float32).eps

    a = np.float32([-30, -1.5, 0, 0.25, 100])
    expected = [special.erf(a), special.expit(a), special.xlogy(a, abs(a)), a + np.finfo(np.float32).eps]
    np.testing.assert_allclose(gpu.kernel(kernel)(a).T, expected, rtol=2e-6)


def test_a_string_picks_a_branch(gpu):
    def combined(a, how="sum"):
        if how in ("sum", "total"):
            return a[thread.x] + 1
        match how:
            case "half":
                return a[thread.x] / 2
        return a[thread.x] if how != "broken" else open(how)

    kernel = gpu.kernel(combined)
    results = [kernel([3]), kernel([3], "half"), kernel([3], how="other"), kernel([3], "total")]
    assert [result.item() for result in results] == [4, 1.5, 3, 4]


def test_one_number_is_a_grey(gpu):
    canvas = gpu.kernel(lambda: thread.x / 4, graphical=True, shape=(1, 2))()
    assert np.asarray(canvas).tolist() == [[[0, 0, 0, 255], [64, 64, 64, 255]]]
