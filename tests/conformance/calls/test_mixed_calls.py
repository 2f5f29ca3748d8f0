"""Calls that mix precisions and element types."""

import math
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from gpukern import CompileError, combine, thread


def test_earlier_calls_do_not_choose_the_precision(gpu, doubles):
    add = gpu.kernel(lambda a, n: a[thread.x] + n)
    host = np.array([0.1, 0.2])
    precise = gpu.upload(host, dtype=np.float64)
    for small, large in [(3, 2**40), (0.5, 1e300)]:
        assert add(host, small).dtype == np.float32
        assert add(precise, large).tolist() == (host + large).tolist()
        assert add(host, small).dtype == np.float32

    state = SimpleNamespace()
    copy = gpu.kernel(lambda: state.values[thread.x], shape=2)
    for state.values, dtype in [(precise, np.float64), (host, np.float32), (precise, np.float64)]:
        assert copy().dtype == dtype


def test_a_float64_dtype_keeps_a_combined_chain_double(gpu, doubles):
    first = gpu.kernel(lambda a: a[thread.x] / 3, precision="double", dtype=np.float64)
    second = gpu.kernel(lambda a: a[thread.x] / 4)
    assert combine(lambda a: second(first(a)))([0.1]).tolist() == [0.1 / 3 / 4]


def test_a_hash_of_bytes_is_written_as_in_python(gpu):
    def fnv(text):
        h = np.uint64(0xCBF29CE484222325)
        for byte in text:
            h = (h ^ byte) * 0x100000001B3 % 2**64
        return h

    text = np.frombuffer(b"foobar", np.uint8)
    assert gpu.kernel(fnv, shape=1, precision="double")(text).tolist() == [0x85944171F73967E8]
    with pytest.raises(CompileError, match="mixes an int64 with a uint64"):
        gpu.kernel(lambda a, total: a[thread.x] - total, precision="double")(text, np.uint64(633))


def test_a_picture_is_reduced_with_no_copy_in_floats(gpu):
    if gpu.mode == "gpu":
        pytest.skip("the host does not do the work")
    pixels = np.random.default_rng(0).integers(0, 256, (500, 701, 4), np.uint8)
    picture, colours = gpu.upload(Image.fromarray(pixels)), pixels / np.float32(255)
    picture.any()  # so that no import is traced
    for name, axis in [("mean", None), ("sum", (0, 1)), ("max", 0), ("argmin", None), ("all", 1)]:
        tracemalloc.start()
        result = getattr(picture, name)(axis)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < pixels.nbytes / 2
        assert result.dtype == getattr(colours[:1], name)(axis).dtype
        assert np.allclose(result, getattr(np.float64(colours), name)(axis), rtol=2e-7, atol=0)


@pytest.mark.parametrize("shape", [(3, 70_001), (70_001, 3)])
def test_long_float64_totals_survive_cancellation(gpu, shape):
    if gpu.mode == "gpu":
        pytest.skip("the host does not do the work")
    values = np.random.default_rng(0).random(shape)
    values[0] += 1e9
    values[-1] -= 1e9
    texture = gpu.upload(values, dtype=np.float64)
    assert texture.sum() == pytest.approx(math.fsum(values.flat), rel=3e-16)
    for axis, lines in enumerate([values.T, values]):
        assert np.allclose(texture.sum(axis)[-3:], list(map(math.fsum, lines[-3:])), rtol=3e-16, atol=0)
