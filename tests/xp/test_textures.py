"""Textures among arrays."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import Array, Texture, thread, xp

DATA = np.int32([[1, 2], [3, 5]])
BINARY = "add sub mul matmul floordiv mod pow and_ or_ xor lshift rshift"


@pytest.mark.parametrize("name", BINARY.split())
def test_arithmetic_gives_an_array_unless_numpy_takes_part(name):
    with gpukern.GPU("cpu") as gpu:
        function, texture = getattr(operator, name), gpu.upload(DATA)
        others = [(texture, DATA), (xp.asarray(DATA.T, device=gpu), DATA.T), (DATA.T, DATA.T)]
        for other, plain in others + ([] if name == "matmul" else [(3, 3), (np.int32(3), np.int32(3))]):
            for order in 1, -1:
                result = function(*(texture, other)[::order])
                assert type(result) is (np.ndarray if isinstance(other, np.ndarray | np.generic) else Array)
                assert_array_equal(np.asarray(result), function(*(DATA, plain)[::order]), strict=True)


def test_the_other_operators(gpu):
    t = same = gpu.upload(DATA)
    results = -t, +t, abs(t - 3), ~t, *divmod(t, 2), *divmod(7, t)
    assert all(type(result) is Array for result in results)
    assert_array_equal(results, [-DATA, DATA, abs(DATA - 3), ~DATA, *divmod(DATA, 2), *divmod(7, DATA)])
    assert_allclose(1 / gpu.upload([2.0, 4.0]) / 2, [0.25, 0.125], 1e-6)
    t += 1
    assert type(t) is Array and t.tolist() == (DATA + 1).tolist() and same.tolist() == DATA.tolist()
    with pytest.raises(TypeError):
        same + [1, 2]


def test_what_gave_numpys_objects_still_does(gpu):
    t = gpu.upload(DATA)
    for result in t[0], t > 1, t == t, np.sqrt(t), t * np.float64(2), np.float64(2) * t, t.sum(0):
        assert type(result) is np.ndarray
    assert type(t.sum()) is np.int64 and type(t.reshape(4)) is Texture


def test_an_array_shares_a_textures_storage_and_neither_changes_the_other(new_gpu):
    gpu = new_gpu()
    fill = gpu.kernel(lambda value: value + thread.x, shape=3, pipeline=True)
    texture = fill(1)
    size = gpu.memory().bytes_in_use
    a, b = xp.asarray(texture), xp.asarray(texture, copy=False)
    assert gpu.memory().bytes_in_use == size and a.device is gpu
    fill(10)
    a[0] = 9
    assert texture.tolist() == [1, 2, 3]
    texture.clear()
    texture.delete()
    assert (a.tolist(), b.tolist()) == ([9, 2, 3], [1, 2, 3])
    with pytest.raises(gpukern.DeletedTextureError):
        texture + 1
    with pytest.raises(ValueError, match="copy=False"):
        xp.asarray(fill(1), xp.float32, copy=False)


def test_a_picture_is_its_colours(gpu):
    photo = gpu.upload(Image.new("RGBA", (2, 1), (255, 51, 0, 255)))
    drawn = gpu.kernel(lambda: gpukern.vec3(1, 0.2, 0), shape=(1, 2), graphical=True, pipeline=True)()
    for picture in photo, drawn:
        assert xp.asarray(picture).dtype == picture.dtype
        assert_allclose(1 - picture, [[[0, 0.8, 1, 0]] * 2], atol=1e-6)
    with pytest.warns(gpukern.KernelWarning, match="two units"):
        photo[0]
