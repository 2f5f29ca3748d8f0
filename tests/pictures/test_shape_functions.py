"""A `shape` function measures every kind of argument as the kernel does."""

import array
import dataclasses
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import gpukern
from gpukern import thread

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 4), np.uint8)


def loaded(mode="RGBA"):
    file = io.BytesIO()
    Image.fromarray(PIXELS).convert(mode).save(file, "PNG")
    return gpukern.load_image(io.BytesIO(file.getvalue()))


def copy(image):
    return image[thread.y][thread.x]


PICTURES = {
    "loaded": lambda gpu: loaded(),
    "canvas": lambda gpu: gpukern.Canvas(PIXELS),
    "texture": lambda gpu: gpu.upload(loaded()),
}
SHAPES = [
    (lambda image: image.shape[:2], (4, 6)),
    (lambda image: image.shape[:-1], (4, 6)),
    (lambda other: (other.shape[0] // 2, other.shape[1] // 2), (2, 3)),
    (lambda *args: (len(args[0]), len(args[0][0])), (4, 6)),
    (lambda image: (image.height, image.width), (4, 6)),
    (lambda image: (image.ndim, np.asarray(image).shape[1]), (3, 6)),
]


@pytest.mark.parametrize("kind", PICTURES)
@pytest.mark.parametrize(("shape", "size"), SHAPES)
def test_every_picture_is_measured_alike(gpu, kind, shape, size):
    kernel, picture = gpu.kernel(copy, graphical=True, shape=shape), PICTURES[kind](gpu)
    for _ in range(2):
        assert_array_equal(kernel(picture).get_pixels(), PIXELS[: size[0], : size[1]])


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_a_picture_has_four_channels_whatever_its_mode(gpu, mode):
    kernel = gpu.kernel(lambda image: image[thread.z][thread.y][thread.x], shape=lambda image: image.shape)
    image = loaded(mode)
    assert_array_equal(kernel(image), np.float32(image.convert("RGBA")) / 255)


def test_a_function_written_for_pillow_still_gets_the_image(gpu):
    for shape in (
        lambda image: image.size[::-1],
        lambda image: image.shape if hasattr(image, "shape") else (image.height, image.width),
        lambda image: (len(image), image.size[0]),
    ):
        assert_array_equal(gpu.kernel(copy, graphical=True, shape=shape)(loaded()).get_pixels(), PIXELS)


def test_inside_combine(gpu):
    def half(image):
        return image[2 * thread.y][2 * thread.x]

    halve = gpu.kernel(half, graphical=True, shape=lambda image: (len(image) // 2, image.shape[1] // 2))
    quarter = gpu.combine_kernels(halve, lambda image: halve(halve(image)))
    assert_array_equal(quarter(loaded()).get_pixels(), PIXELS[:1, :1])


@pytest.mark.parametrize("kind", PICTURES)
@pytest.mark.parametrize("shape", [lambda frames: frames.shape[1:3], lambda frames: frames[0].shape[:2]])
def test_a_list_of_pictures(gpu, kind, shape):
    last = gpu.kernel(lambda frames: frames[1][thread.y][thread.x], graphical=True, shape=shape)
    assert_array_equal(last([PICTURES[kind](gpu)] * 2).get_pixels(), PIXELS)


@pytest.mark.parametrize("values", [[1, 2, 3], (1, 2, 3), range(1, 4), array.array("i", [1, 2, 3])])
@pytest.mark.parametrize("shape", [lambda a: a.shape, lambda a: a.size])
def test_sequences(gpu, values, shape):
    assert gpu.kernel(lambda a: 2 * a[thread.x], shape=shape)(values).tolist() == [2, 4, 6]


def test_nested_lists(gpu):
    turn = gpu.kernel(lambda a: a[thread.x][thread.y], shape=lambda a: a.shape[::-1])
    assert turn([[1, 2, 3], [4, 5, 6]]).tolist() == [[1, 4], [2, 5], [3, 6]]


def test_a_picture_in_a_record(gpu):
    Scene = dataclasses.make_dataclass("Scene", ["image"])
    kernel = gpu.kernel(
        lambda s: s.image[thread.y][thread.x], graphical=True, shape=lambda s: s.image.shape[:2]
    )
    assert_array_equal(kernel(Scene(loaded())).get_pixels(), PIXELS)


def test_a_mistake_in_the_function_is_reported_as_it_is(gpu):
    with pytest.raises(AttributeError, match="no attribute 'shap'"):
        gpu.kernel(copy, shape=lambda image: image.shap)(loaded())
