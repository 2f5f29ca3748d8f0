"""A graphical texture is colours to its reductions, and bytes to NumPy."""

import inspect
import io
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from gpukern import KernelWarning, load_image, save_animation

pytestmark = pytest.mark.filterwarnings("error::gpukern.KernelWarning")

PIXELS = np.uint8([[[0, 51, 102, 255], [255, 204, 153, 255]]])
AS_BYTES = {
    "percentile": lambda t: np.percentile(t, 100),
    "median": lambda t: np.median(t),
    "std": lambda t: np.std(t),
    "nanmax": lambda t: np.nanmax(t),
    "histogram": lambda t: np.histogram(t)[1],
    "clip": lambda t: np.clip(t, 0, 1),
    "ufunc": lambda t: np.sqrt(t),
    "array arithmetic": lambda t: np.ones(4) - t,
    "scalar arithmetic": lambda t: t / np.float32(2),
    "scalar first": lambda t: np.float32(2) * t,
    "scalar comparison": lambda t: np.float32(2) < t,
    "comparison": lambda t: t > 100,
    "indexing": lambda t: t[..., 0],
}


@pytest.fixture
def texture(gpu):
    return gpu.upload(Image.fromarray(PIXELS))


@pytest.mark.parametrize("use", AS_BYTES.values(), ids=AS_BYTES)
def test_bytes_after_colours_warn_once_at_the_users_line(texture, use):
    assert np.max(texture) == 1
    with pytest.warns(KernelWarning, match=r"(?s)`max`.*0 to 1.*0 to 255.*to_array.*get_pixels") as caught:
        assert_array_equal(use(texture), use(PIXELS), strict=True)
        use(texture), texture.min()
    assert [(w.filename, w.lineno) for w in caught] == [(__file__, use.__code__.co_firstlineno)]


@pytest.mark.parametrize("reduction", [np.sum, np.mean, np.min, np.max])
def test_colours_after_bytes_warn(texture, reduction):
    assert np.percentile(texture, 100) == 255
    with pytest.warns(KernelWarning, match="np.percentile") as caught:
        assert reduction(texture) == pytest.approx(reduction(PIXELS / 255))
    assert [w.filename for w in caught] == [__file__]


def test_a_comparison_with_a_fraction_warns(texture):
    with pytest.warns(KernelWarning, match="fraction.*0 to 255"):
        assert_array_equal(texture > 0.5, PIXELS > 0.5)


def test_one_unit_does_not_warn(texture):
    for use in AS_BYTES.values():
        assert_array_equal(use(texture), use(PIXELS))
    assert (texture.any(), texture.argmax()) == (True, 3)


def test_saving_showing_and_naming_the_unit_do_not_warn(texture, tmp_path):
    assert texture.max() == texture.to_array().max() == 1
    texture.save(tmp_path / "a.png")
    save_animation([texture], tmp_path / "a.gif")
    np.save(io.BytesIO(), texture)
    texture._repr_png_(), np.flipud(texture), np.hstack([texture] * 2), np.transpose(texture)
    inspect.getmembers(texture)
    for pixels in (np.asarray(texture), texture.get_pixels(), texture.to_image(), Image.fromarray(texture)):
        assert np.percentile(pixels, 100) == 255
    image = load_image(tmp_path / "a.png")
    assert np.max(image) == np.percentile(image, 100) == 255


def test_matplotlib_does_not_warn(texture):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    texture.mean()
    assert_array_equal(figure.subplots().imshow(texture).get_array(), PIXELS)


def test_other_textures_have_one_unit(gpu):
    texture = gpu.upload(PIXELS / 255)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.max(texture) == np.percentile(texture, 100) == np.sqrt(texture).max() == 1
        assert (texture > 0.5).sum() == 5
