"""Narrow texels, planes and bands: every stored type in every layout, and with the rest of the back end."""

import os
import tracemalloc
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import gpukern
from gpukern import BackendError, thread
from gpukern.backends.gl import transfers
from gpukern_transpiler.types import STORED_TYPES
from tests.gl_objects import assert_driver_agrees

DTYPES = [dtype.name for dtype in STORED_TYPES]
ONE_OF_EACH_SIZE = ["int8", "float16", "float32", "int64", "complex128"]
# Rows, pixels, folded and folded items, each with and without padding, and rows that span several bands.
SHAPES = [
    (),
    (0,),
    (1,),
    (3, 0),
    (8, 12),
    (9, 13),
    (300, 9),
    (40, 30, 3),
    (5, 7, 4),
    (5, 6, 1),
    (1001,),
    (2048,),
]
SHAPES += [(2, 1003), (3, 600), (1500, 3), (700, 2), (700, 7), (20_000, 5), (1, 1, 333)]


def any_bits(dtype, shape):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    return np.frombuffer(rng.bytes(dtype.itemsize * int(np.prod(shape))), dtype).reshape(shape)


def numbers(dtype, shape):
    """With no NaN or denormal among them."""
    if np.dtype(dtype).kind in "biu":
        return any_bits(dtype, shape)
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def kept(gpu, values):
    return gpu.upload(values, dtype=values.dtype)


def assert_same(texture, wanted):
    got = texture.to_array()
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("band", [64, 5000, 2**18])
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_every_bit_comes_back_whatever_the_bands(gl_gpu, monkeypatch, dtype, band):
    monkeypatch.setattr(transfers, "_BAND", band)
    monkeypatch.setattr(transfers, "_SMALL", band // 32)
    for shape in SHAPES:
        values = any_bits(dtype, shape)
        assert_same(kept(gl_gpu, values), values)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_kernel_finds_each_element_and_stores_it_in_its_place(gl_gpu, monkeypatch, dtype):
    monkeypatch.setattr(transfers, "_BAND", 2000)
    monkeypatch.setattr(transfers, "_SMALL", 0)
    mirror = gl_gpu.kernel(lambda a: a[thread.y][-1 - thread.x], dtype=dtype, pipeline=True)
    for shape in [(9, 13), (2, 1003)]:
        values = numbers(dtype, shape)
        assert_same(mirror(kept(gl_gpu, values)), values[:, ::-1])


@pytest.mark.parametrize("dtype", ["int16", "float64", "complex64", "complex128"])
def test_a_vector_result_takes_one_texel_of_each_plane(gl_gpu, dtype):
    def rotated(a):
        pixel = a[thread.y][thread.x]
        return pixel[1], pixel[2], pixel[0]

    values = numbers(dtype, (6, 50, 3))
    result = gl_gpu.kernel(rotated, shape=(6, 50), dtype=dtype, pipeline=True)(kept(gl_gpu, values))
    assert_same(result, np.roll(values, -1, axis=2))


def test_every_float16_passes_through_a_kernel(gl_gpu):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    texture = kept(gl_gpu, halves)
    assert_same(gl_gpu.kernel(lambda a: a[thread.x], dtype=np.float16, pipeline=True)(texture), halves)
    assert_array_equal(gl_gpu.kernel(lambda a: a[thread.x])(texture), halves.astype(np.float32), strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_array_takes_its_own_bytes_and_can_be_cleared(dtype, gl_gpu):
    values, before = any_bits(dtype, (32, 64)), gl_gpu.memory().bytes_in_use
    with gpukern.scope():
        texture = kept(gl_gpu, values)
        assert gl_gpu.memory().bytes_in_use - before == values.nbytes
        texture.clear()
        assert_same(texture, np.zeros_like(values))


def test_the_pool_keeps_formats_apart_and_accounts_for_every_plane(gl_gpu):
    with gpukern.GPU("gpu", stage=gl_gpu.info.stage) as gpu:
        for dtype in DTYPES * 2:
            values = any_bits(dtype, (16, 20))
            assert_same(kept(gpu, values), values)
        assert_driver_agrees(gpu)


def test_outputs_with_more_planes_than_a_draw_has_targets(gl_gpu):
    def many(a, z):
        n, w = a[thread.x], z[thread.x]
        return {"odd": n % 2 == 1, "w": w, "n": n, "v": w.conjugate(), "pair": (n, ~n), "re": w.real, "u": -w}

    a, z = numbers("int64", (37,)), numbers("complex128", (37,))
    results = gl_gpu.kernel(many)(kept(gl_gpu, a), kept(gl_gpu, z))
    wanted = {
        "odd": a % 2 == 1,
        "w": z,
        "n": a,
        "v": z.conj(),
        "pair": np.stack([a, ~a], 1),
        "re": z.real,
        "u": -z,
    }
    for key, values in wanted.items():
        assert_array_equal(results[key], values, key, strict=True)


@pytest.mark.parametrize(("dtype", "count"), [("uint8", 260), ("int16", 9), ("int64", 9)])
def test_a_fault_is_traced_to_its_line_whatever_the_first_target_holds(gl_gpu, dtype, count):
    checks = "".join(f"    assert a[thread.x] != {n}, 'it is {n}'\n" for n in range(count))
    kernel = gl_gpu.kernel(f"def strict(a):\n{checks}    return 1", dtype=dtype, pipeline=True)
    with pytest.raises(AssertionError, match=f"it is {count - 3}"):
        kernel([300, count - 3, 300, 300, 300]).to_array()


@pytest.mark.parametrize("rank", [1, 2])
def test_weights_that_reach_fragments_through_the_vertex_shader_are_the_latest(gl_gpu, rank):
    def slow_weights(step):
        total = step
        for k in range(3000):
            total = (total * 5 + k) & 1023
        return total + thread.x

    frame, place = any_bits("uint8", (200, 401)), "[0]" * (rank - 1)
    source = f"lambda a, w: a[thread.y][thread.x] * w{place}[1] + w{place}[6]"
    weigh, texture = gl_gpu.kernel(source, pipeline=True, immutable=True), kept(gl_gpu, frame)
    make = gl_gpu.kernel(slow_weights, shape=(1, 7)[-rank:], pipeline=True)
    results = [weigh(texture, make(step)) for step in range(6)]
    assert ("gk_steady" in weigh.glsl(texture, make(0))) == (
        "llvmpipe" in gl_gpu.info.renderer
        and gl_gpu.info.stage == "fragment"
        and os.environ.get("GPUKERN_DISABLE") != "all"
    )
    for step, result in enumerate(results):
        total = reduce(lambda total, k: (total * 5 + k) & 1023, range(3000), step)
        assert_array_equal(result.to_array(), frame.astype(int) * (total + 1) + total + 6)


@pytest.mark.parametrize("weights", [None, "bool", "uint8", "uint16", "float32"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_narrow_indices_and_weights_are_scattered(gl_gpu, dtype, weights):
    indices = any_bits("uint8", (5000,)).astype(dtype)
    weights = weights and (indices[::-1] // 2).astype(weights)
    counts = gpukern.bincount(kept(gl_gpu, indices), None if weights is None else kept(gl_gpu, weights))
    assert_array_equal(counts, np.bincount(indices, weights))


def test_planes_count_towards_the_limit_on_arrays(gl_gpu):
    count = gl_gpu.info.limits["arrays per kernel"] // 2

    def joined(count):
        names = [f"a{n}" for n in range(count)]
        kernel = gl_gpu.kernel(f"lambda {', '.join(names)}: {' | '.join(f'{a}[thread.x]' for a in names)}")
        return kernel(*[kept(gl_gpu, np.full(5, 2**40 + 2**n)) for n in range(count)])

    assert joined(count).tolist() == [2**40 + 2**count - 1] * 5
    with pytest.raises(
        BackendError, match=f"reads {2 * count + 2} arrays, counting one of an 8-byte type as two"
    ):
        joined(count + 1)


@pytest.mark.parametrize(
    ("dtype", "shape"), [("uint8", (1500, 2000, 3)), ("uint8", (3000, 3001)), ("float64", (1_000_001,))]
)
def test_transfers_make_no_copy_of_the_array(gl_gpu, dtype, shape):
    values = any_bits(dtype, shape)
    out, backend = np.empty_like(values), gl_gpu._engine.backend
    storage = (texture := kept(gl_gpu, np.zeros_like(values)))._handle.computed()
    tracemalloc.start()
    try:
        gl_gpu._engine.perform(backend.write, storage.buffer, storage.footprint, values)
        texture.to_array(out=out)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2**20
    assert out.tobytes() == values.tobytes()


@pytest.mark.parametrize("shape", [(700, 500, 4), (2, 90_000, 4)])
def test_a_picture_that_is_sent_in_strips_arrives_whole(gl_gpu, shape):
    pixels = any_bits("uint8", shape)
    assert_array_equal(np.rint(gl_gpu.upload(Image.fromarray(pixels)).to_array() * 255), pixels)
