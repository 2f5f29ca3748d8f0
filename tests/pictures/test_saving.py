import io
import os
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import Canvas

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 13, 4), np.uint8)
PIXELS[0, 0, 3] = 0


@pytest.mark.parametrize("name", ["a.png", "A.PNG", "a.tiff", "a.webp", "a.tga"])
def test_formats_with_alpha_keep_every_byte(tmp_path, name):
    Canvas(PIXELS).save(tmp_path / name)
    assert_array_equal(gpukern.load_image(tmp_path / name), PIXELS)
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", ["a.bmp", "a.ppm"])
def test_formats_without_alpha_get_the_picture_over_white(tmp_path, name):
    Canvas(PIXELS).save(tmp_path / name)
    alpha = PIXELS[..., 3:] / 255
    assert_array_equal(
        gpukern.load_image(tmp_path / name), np.rint(PIXELS[..., :3] * alpha + 255 * (1 - alpha))
    )


def test_jpeg_too(tmp_path):
    Canvas(np.full((8, 8, 4), (0, 0, 255, 102), np.uint8)).save(tmp_path / "a.jpg")
    assert_allclose(gpukern.load_image(tmp_path / "a.jpg").getpixel((4, 4)), (153, 153, 255), atol=2)


def test_gif_keeps_the_pixels_that_are_at_least_half_opaque(tmp_path):
    Canvas(PIXELS).save(tmp_path / "a.gif")
    saved = np.asarray(gpukern.load_image(tmp_path / "a.gif").convert("RGBA"))
    solid = PIXELS[..., 3] >= 128
    assert_array_equal(saved[..., 3], solid * 255)
    assert_array_equal(saved[solid][:, :3], PIXELS[solid][:, :3])


@pytest.mark.parametrize("extension", ["jpg", "webp"])
def test_options_reach_pillow(tmp_path, extension):
    good, poor = tmp_path / f"good.{extension}", tmp_path / f"poor.{extension}"
    Canvas(PIXELS).save(good)
    Canvas(PIXELS).save(poor, quality=5)
    assert poor.stat().st_size < good.stat().st_size


def test_a_format_given_outweighs_the_name(tmp_path):
    Canvas(PIXELS).save(tmp_path / "a.dat", format="png")
    assert (tmp_path / "a.dat").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "pixels", "options", "cause"),
    [
        ("a.xyz", PIXELS, {}, "cannot write '.xyz'"),
        ("a.psd", PIXELS, {}, "cannot write PSD"),
        ("a", PIXELS, {}, "no extension"),
        ("a.png", PIXELS[:0], {}, "13x0"),
        ("a.xbm", PIXELS, {}, "a.xbm.*mode RGB"),
        ("a.jpg", PIXELS, {"quality": "superb"}, "a.jpg.*quality"),
        ("a.webp", np.zeros((1, 16384, 4), np.uint8), {}, "cannot write.*a.webp"),
    ],
)
def test_a_failed_save_names_the_cause_and_leaves_the_old_file(tmp_path, name, pixels, options, cause):
    (tmp_path / name).write_bytes(b"precious")
    with pytest.raises(gpukern.GpuKernError, match=cause):
        Canvas(pixels).save(tmp_path / name, **options)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: b"precious"}


def test_places_that_cannot_be_written(tmp_path):
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        Canvas(PIXELS).save(tmp_path / "absent" / "a.png")
    (tmp_path / "b.png").mkdir()
    with pytest.raises(gpukern.GpuKernError, match="is a folder"):
        Canvas(PIXELS).save(tmp_path / "b.png")
    with pytest.raises(gpukern.ArgumentError, match="to_image"):
        Canvas(PIXELS).save(io.BytesIO())


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX links and permissions")
def test_saving_over_a_file_keeps_its_links_and_permissions(tmp_path):
    target, link = tmp_path / "target.png", tmp_path / "link.png"
    target.touch(0o600)
    link.symlink_to(target)
    Canvas(PIXELS).save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert_array_equal(Image.open(io.BytesIO(target.read_bytes())), PIXELS)


@pytest.mark.parametrize("wrong", [PIXELS[..., :3], PIXELS / 255, PIXELS.tolist()])
def test_a_canvas_holds_rgba_bytes(wrong):
    with pytest.raises(gpukern.ArgumentError, match="uint8"):
        Canvas(wrong)
