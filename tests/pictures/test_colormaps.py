"""Arrays as pictures, with and without a colour map."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import colorize, load_frames, load_image, save_animation, save_image, xp
from tests.extras import need

INF, NAN = np.inf, np.nan


def greys(values, **ends):
    pixels = colorize(np.atleast_2d(values), "gray", **ends).get_pixels()[0]
    return [int(pixel[0]) if pixel[3] else None for pixel in pixels]


@pytest.mark.parametrize(
    ("values", "ends", "expected"),
    [
        ([-1.0, 0, 3], {}, [0, 64, 255]),
        ([-1.0, 0.5, 3], {"vmin": 0, "vmax": 2}, [0, 64, 255]),
        ([1, 2, 4], {"vmin": 0}, [64, 128, 255]),
        ([1, 2, 4], {"vmax": np.float32(5)}, [0, 64, 192]),
        ([1, 2], {"vmin": 7}, [0, 0]),
        ([1, 2], {"vmax": 0}, [255, 255]),
        ([NAN, -INF, 1, 2, INF], {}, [None, 0, 0, 255, 255]),
        ([NAN, NAN], {}, [None, None]),
        ([-INF, INF], {}, [0, 255]),
        ([7.0, 7.0], {}, [0, 0]),
        ([False, True], {}, [0, 255]),
        (np.int8([-128, 0, 127]), {}, [0, 128, 255]),
        (np.float16([-6e4, 0, 6e4]), {}, [0, 128, 255]),
        ([-1e308, 0, 1e308], {}, [0, 128, 255]),
        ([0, 5e-324], {}, [0, 255]),
        (np.int64([2**62, 2**62 + 1, 2**62 + 4]), {}, [0, 64, 255]),
        (np.int64([-(2**63), 0, 2**63 - 1]), {}, [0, 128, 255]),
        (np.uint64([2**64 - 5, 2**64 - 4, 2**64 - 1]), {}, [0, 64, 255]),
        (np.ma.array([0, 999, 2], mask=[0, 1, 0]), {}, [0, None, 255]),
    ],
)
def test_ranges(values, ends, expected):
    assert greys(values, **ends) == expected


@pytest.mark.parametrize("name", ["dusk", "fire", "ice", "gray"])
def test_the_sequential_maps_grow_lighter(name):
    ramp = np.arange(256)[None]
    pixels = colorize(ramp, name).get_pixels()[0]
    assert (np.diff((pixels[::4, :3] / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722]) > 0).all()
    assert_allclose(colorize(ramp, f"{name}_r").get_pixels()[0], pixels[::-1], atol=1)


def test_a_grey_image_is_its_numbers(tmp_path):
    save_image(np.float32([[-40, 0, 120]]), tmp_path / "heights.tif")
    assert colorize(load_image(tmp_path / "heights.tif"), "gray").get_pixels()[0, :, 0].tolist() == [
        0,
        64,
        255,
    ]


def test_maps_of_ones_own():
    ends = np.array([[0, 1]])
    assert colorize(ends, ["teal", (1, 0, 0, 0.2)]).tolist() == [[[0, 128, 128, 255], [255, 0, 0, 51]]]
    assert colorize(ends, lambda t: np.stack([t, t, 1 - t], 1)).tolist() == [
        [[0, 0, 255, 255], [255, 255, 0, 255]]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["viridis", "RdBu_r", "tab10"])
def test_matplotlibs_maps_give_its_colours(name):
    cmap, values = need("matplotlib").colormaps[name], np.random.default_rng(0).random((20, 20))
    for given in (name, cmap):
        assert_allclose(colorize(values, given, 0, 1).get_pixels(), cmap(values) * 255, atol=0.501)


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(gpukern.KernelValueError, match="(?s)dusk.*extra `colormaps`"):
        colorize(np.eye(2), "cividis")


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (np.eye(2), {"vmin": 1, "vmax": 1}, "less than"),
        (np.eye(2), {"vmin": NAN}, "finite"),
        (np.eye(2), {"vmax": "3"}, "a number"),
        (np.eye(2), {"cmap": 3}, "`cmap` is a name"),
        (np.eye(2), {"cmap": ["red", "bleu"]}, "'bleu'"),
        (np.eye(2), {"cmap": [(0, 0, 0), (255, 0, 0)]}, "from 0 to 1"),
        (np.eye(2) * 1j, {"cmap": "gray"}, "abs"),
        (np.zeros((2, 2, 3)), {"cmap": "gray"}, "2-D"),
        (np.zeros((0, 2)), {"cmap": "gray"}, "no pixels"),
        (colorize(np.eye(2)), {"cmap": "gray"}, "colours already"),
        (np.eye(2, dtype=int) * 300, {}, "(?s)from 0 to 300.*cmap"),
        (np.eye(2) * 1e300, {}, "too large for float32"),
        ([[1, 2]], {}, "of type list"),
    ],
)
def test_bad_input(tmp_path, values, options, cause):
    with pytest.raises(gpukern.GpuKernError, match=cause):
        save_image(values, tmp_path / "a.png", **options)
    assert not list(tmp_path.iterdir())


def test_arrays_and_textures_are_saved_in_one_call(gpu, tmp_path):
    values, path = np.arange(256).reshape(8, 32), tmp_path / "a.png"
    field = xp.asarray(np.float32(values), device=gpu) * 2.5 - 9
    save_image(field, path, cmap="gray", vmax=field.max())
    assert_array_equal(np.asarray(load_image(path))[..., 0], values)
    gpu.upload(-values).save(path, cmap="gray_r")
    assert_array_equal(np.asarray(load_image(path))[..., 0], values)


@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
@pytest.mark.parametrize("unit", [np.uint8, np.int32, lambda a: a / 255])
def test_without_a_map_an_array_is_grey_or_colour(tmp_path, channels, unit):
    levels = np.random.default_rng(0).integers(0, 256, (6, 5, *channels))
    given = unit(levels)
    save_image(given[::-1], tmp_path / "a.png")
    assert_array_equal(load_image(tmp_path / "a.png"), levels[::-1].squeeze())
    assert_array_equal(given, unit(levels))


def test_floats_in_another_unit_warn(tmp_path):
    with pytest.warns(gpukern.KernelWarning, match="divide levels by 255"):
        save_image(np.full((4, 4, 3), 200.0), tmp_path / "a.png")
    with pytest.warns(gpukern.KernelWarning, match="cmap"):
        save_animation([np.full((4, 5), -3.0)], tmp_path / "a.gif")


def test_frames_share_a_range_if_they_are_all_known(gpu, tmp_path):
    def brightest(frames):
        save_animation(frames, tmp_path / "a.gif", cmap="gray")
        return [np.asarray(frame)[0, 1, 0] for frame in load_frames(tmp_path / "a.gif")]

    stack = np.float32([[[0, 1]], [[0, 4]]])
    assert brightest(xp.asarray(stack, device=gpu)) == brightest(list(stack)) == [64, 255]
    assert brightest(iter(stack)) == [255, 255]
