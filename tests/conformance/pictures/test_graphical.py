"""Graphical kernels: what they draw, what they read, and what their results can do."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import gpukern
from gpukern import color, thread, vec3, vec4

HEIGHT, WIDTH = 3, 5


def ramp():
    color(thread.x * 50 / 255, thread.y * 100 / 255, 1.0)


RAMP = np.uint8([[(x * 50, y * 100, 255, 255) for x in range(WIDTH)] for y in range(HEIGHT)])


def copy(image):
    color(image[thread.y][thread.x])


def noise(height=HEIGHT, width=WIDTH, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8)


@pytest.fixture(params=[False, True], ids=["canvas", "texture"])
def pipeline(request):
    return request.param


@pytest.fixture
def draw(gpu, pipeline):
    return gpu.kernel(ramp, output=[WIDTH, HEIGHT], graphical=True, pipeline=pipeline)


def test_row_zero_is_the_top(draw, pipeline):
    picture = draw()
    assert type(picture) is (gpukern.Texture if pipeline else gpukern.Canvas)
    assert picture.shape == RAMP.shape
    for pixels in (picture.get_pixels(), picture.getPixels(), np.asarray(picture), draw.get_pixels()):
        assert_array_equal(pixels, RAMP, strict=True)
    assert_array_equal(picture[2, 1], RAMP[2, 1])
    assert picture.to_image().getpixel((4, 0)) == (200, 0, 255, 255)


def test_flip_puts_the_last_row_first(draw):
    assert_array_equal(draw().get_pixels(flip=True), RAMP[::-1])
    assert_array_equal(draw.getPixels(True), RAMP[::-1])


def test_changing_the_pixels_leaves_the_picture_alone(draw):
    picture = draw()
    picture.get_pixels()[:] = 0
    np.asarray(picture)[:] = 0
    picture[0][:] = 0
    picture.to_image().putpixel((0, 0), (1, 2, 3, 4))
    assert_array_equal(picture.get_pixels(), RAMP)


def test_a_picture_saves_and_shows_in_a_notebook(draw, tmp_path):
    picture = draw()
    picture.save(tmp_path / "ramp.png")
    for data in ((tmp_path / "ramp.png").read_bytes(), picture._repr_png_()):
        assert_array_equal(Image.open(io.BytesIO(data), formats=["PNG"]), RAMP)


def four_numbers():
    color(0.2, 0.4, 0.6, 0.8)


def whole_numbers():
    color(1, 0, 1)


def keyword_alpha():
    color(0.2, 0.4, 0.6, a=0.8)


def one_vec3():
    color(vec3(0.2, 0.4, 0.6))


def one_vec4():
    color(vec4(0.2, 0.4, 0.6, 0.8))


def returned_tuple():
    return 0.2, 0.4, 0.6


def returned_vector():
    return vec4(0.2, 0.4, 0.6, 0.8)


def through_a_helper():
    four_numbers()


@pytest.mark.parametrize(
    ("function", "pixel"),
    [
        (four_numbers, (51, 102, 153, 204)),
        (whole_numbers, (255, 0, 255, 255)),
        (keyword_alpha, (51, 102, 153, 204)),
        (one_vec3, (51, 102, 153, 255)),
        (one_vec4, (51, 102, 153, 204)),
        (returned_tuple, (51, 102, 153, 255)),
        (returned_vector, (51, 102, 153, 204)),
        (through_a_helper, (51, 102, 153, 204)),
    ],
)
def test_ways_to_give_a_colour(gpu, function, pixel):
    assert gpu.kernel(function, output=[1, 1], graphical=True)().get_pixels().tolist() == [[list(pixel)]]


def test_the_last_call_wins(gpu):
    def layers():
        color(1, 0, 0, 0.2)
        if thread.x == 0:
            return
        for i in range(thread.x):
            color(0, i / 255, 0)

    expected = [[255, 0, 0, 51], [0, 0, 0, 255], [0, 1, 0, 255], [0, 2, 0, 255]]
    assert gpu.kernel(layers, output=[4, 1], graphical=True)().get_pixels()[0].tolist() == expected


def test_colours_are_clamped_and_rounded(gpu, pipeline):
    def grey(levels):
        level = levels[thread.y][thread.x]
        color(level, level, level, level)

    levels = np.float32([[-3, 0.4 / 255, 0.6 / 255, 254.6 / 255, 7, np.inf, -np.inf, np.nan]])
    picture = gpu.kernel(grey, graphical=True, pipeline=pipeline)(levels)
    assert picture.get_pixels()[0].T.tolist() == [[0, 0, 1, 255, 255, 255, 0, 0]] * 4


def test_a_path_with_no_colour_is_refused(gpu):
    def patchy():
        if thread.x > 0:
            color(1, 1, 1)

    with pytest.raises(gpukern.CompileError, match="colo"):
        gpu.kernel(patchy, output=[2, 2], graphical=True)()


def test_color_needs_a_graphical_kernel(gpu):
    with pytest.raises(gpukern.CompileError, match="graphical"):
        gpu.kernel(ramp, output=[2, 2])()


@pytest.mark.parametrize("output", [[4], [2, 2, 2]])
def test_a_picture_has_two_axes(gpu, output):
    with pytest.raises(gpukern.GpuKernError, match="graphical"):
        gpu.kernel(ramp, output=output, graphical=True)()


@pytest.mark.parametrize(("height", "width"), [(1, 1), (7, 1), (1, 7), (2, 3), (4, 4), (16, 17)])
def test_partial_alpha_passes_byte_for_byte(gpu, pipeline, height, width):
    pixels = noise(height, width)
    pixels[0, 0] = 9, 99, 199, 0  # a colour that premultiplying would lose
    result = gpu.kernel(copy, graphical=True, pipeline=pipeline)(Image.fromarray(pixels))
    assert_array_equal(result.get_pixels(), pixels, strict=True)


def test_every_byte_value_survives(gpu):
    pixels = np.arange(256, dtype=np.uint8).reshape(8, 8, 4)
    assert_array_equal(gpu.kernel(copy, graphical=True)(Image.fromarray(pixels)), pixels)


def test_every_kind_of_picture_reads_from_zero_to_one(gpu, draw):
    def green(image):
        return image[thread.y][thread.x].g

    expected = RAMP[..., 1] / np.float32(255)
    for picture in (draw(), Image.fromarray(RAMP), gpu.upload(Image.fromarray(RAMP))):
        assert_array_equal(gpu.kernel(green)(picture), expected, strict=True)


def test_a_uint8_array_stays_integers(gpu):
    def green(array):
        return array[thread.y][thread.x][1]

    assert_array_equal(gpu.kernel(green)(RAMP), RAMP[..., 1].astype(np.int32), strict=True)


def test_a_list_of_pictures_has_a_leading_axis(gpu, draw):
    def red(frames):
        return round(frames[thread.z][thread.y][thread.x].r * 255)

    grey = noise()[..., 0]
    reds = gpu.kernel(red)([Image.fromarray(noise(seed=1)), Image.fromarray(grey), draw()])
    assert_array_equal(reds, [noise(seed=1)[..., 0], grey, RAMP[..., 0]])


def test_a_list_of_pictures_of_different_sizes_is_refused(gpu):
    def first(frames):
        color(frames[0][thread.y][thread.x])

    with pytest.raises(gpukern.ArgumentError, match="item 0 is 2x3, item 1 3x2"):
        gpu.kernel(first, graphical=True)([Image.new("RGB", (2, 3)), Image.new("RGB", (3, 2))])


def test_a_chain_keeps_more_than_bytes(gpu):
    def scaled(image, factor):
        return image[thread.y][thread.x] * factor

    first, second, third = (gpu.kernel(scaled, graphical=True, pipeline=True) for _ in range(3))
    pixels = noise()
    too_bright = second(first(Image.fromarray(pixels), 1 / 1024), 4096.0)
    assert_array_equal(too_bright.to_array(), pixels / np.float32(255) * 4, strict=True)
    assert_array_equal(third(too_bright, 0.25), pixels)


def test_a_kernel_reads_its_own_picture(new_gpu):
    def roll(image):
        color(image[thread.y - 1][thread.x - 1])

    gpu = new_gpu()
    step = gpu.kernel(roll, graphical=True, pipeline=True)
    picture = gpu.upload(Image.fromarray(noise()))
    for _ in range(7):
        picture = step(picture)
    assert_array_equal(picture, np.roll(noise(), (7, 7), (0, 1)))
    assert (step.stats.clones, gpu.memory().allocations) == (6, 3)  # the bytes, and two of floats


def test_the_kernel_has_its_latest_picture(gpu, pipeline):
    fill = gpu.kernel(lambda level: vec3(level), output=[1, 1], graphical=True, pipeline=pipeline)
    with pytest.raises(gpukern.ArgumentError, match="has not run"):
        fill.get_pixels()
    fill(0.2)
    earlier = fill.canvas
    fill(0.4)
    assert (earlier[0, 0, 0], fill.canvas[0, 0, 0]) == (51, 102)


def test_the_latest_picture_keeps_no_texture_alive(new_gpu):
    gpu = new_gpu()
    draw = gpu.kernel(ramp, output=[WIDTH, HEIGHT], graphical=True, pipeline=True)
    draw()
    assert (gpu.memory().textures, gpu.memory().bytes_in_use) == (0, 0)
    with gpu.upload(noise() / 255), pytest.raises(gpukern.DeletedTextureError, match="latest"):
        draw.get_pixels()


def test_an_empty_picture_has_no_png(gpu, pipeline):
    picture = gpu.kernel(ramp, output=[0, 2], graphical=True, pipeline=pipeline)()
    assert picture.get_pixels().shape == (2, 0, 4)
    assert picture._repr_png_() is None


def test_reprs_are_short_and_only_live_pictures_show(gpu):
    numbers = gpu.upload(np.zeros((300, 200), np.int32))
    assert repr(numbers) == f"<Texture (300, 200) int32, on {gpu.mode}>"
    assert numbers._repr_png_() is None
    with pytest.raises(gpukern.ArgumentError, match="not a picture"):
        numbers.to_image()

    draw = gpu.kernel(ramp, output=[WIDTH, HEIGHT], graphical=True)
    assert repr(draw()) == "<Canvas 5x3>"
    stale, deleted = draw.set_pipeline(True)(), draw()
    deleted.delete()
    assert (repr(stale), stale._repr_png_()) == ("<Texture (3, 5, 4) picture, stale>", None)
    assert (repr(deleted), deleted._repr_png_()) == ("<Texture (3, 5, 4) picture, deleted>", None)
