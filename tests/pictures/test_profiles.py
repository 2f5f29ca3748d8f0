"""A photo's colour profile, from loading through kernels and arrays to saving."""

import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

import gpukern
from gpukern import KernelWarning, image_to_array, load_image, save_image, thread, vec4, xp
from tests.pictures import icc

PIXELS = np.random.default_rng(0).integers(90, 180, (5, 7, 3), np.uint8)
IN_SRGB = icc.encoded(icc.light_of_wide(PIXELS / 255)) * 255


def photo(profile=icc.WIDE, image=None, kind="PNG", **options):
    file = io.BytesIO()
    (image or Image.fromarray(PIXELS)).save(file, kind, icc_profile=profile)
    return load_image(io.BytesIO(file.getvalue()), **options)


def copy(image):
    return image[thread.y][thread.x]


def saved(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")), image.info.get("icc_profile")


def as_a_viewer_shows(path):
    with Image.open(path) as image:
        profile = io.BytesIO(image.info["icc_profile"])
        return np.asarray(
            ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
        )


@pytest.mark.parametrize("pipeline", [False, True])
def test_it_survives_a_chain_of_kernels(gpu, tmp_path, pipeline):
    step = gpu.kernel(copy, graphical=True, pipeline=pipeline)
    result = step(step(photo()))
    for name in ("a.png", "a.jpg", "a.tiff", "a.webp"):
        result.save(tmp_path / name)
        assert saved(tmp_path / name)[1] == icc.WIDE
    assert_array_equal(saved(tmp_path / "a.png")[0], PIXELS)
    assert step.canvas.icc_profile == result.to_image().info["icc_profile"] == icc.WIDE
    assert Image.open(io.BytesIO(result._repr_png_())).info["icc_profile"] == icc.WIDE
    assert step(Image.fromarray(PIXELS)).icc_profile is None


def test_it_survives_every_way_of_passing_a_picture(gpu):
    image = photo()

    def captured():
        return image[thread.y][thread.x]

    def first(images):
        return images[0][thread.y][thread.x]

    def scaled(picture, gains):
        return picture[thread.y][thread.x] * gains[0]

    step, options = gpu.kernel(copy, graphical=True, pipeline=True), {"graphical": True, "shape": (5, 7)}
    ways = {
        "upload": lambda: gpu.upload(image),
        "upload in strips": lambda: gpu.upload(image.resize((400, 400))),
        "upload twice": lambda: gpu.upload(gpu.upload(image)),
        "clone": lambda: step(image).clone(),
        "repeat": lambda: step.repeat(4, gpu.upload(image)),
        "combine": lambda: gpukern.combine(lambda picture: step(step(picture)))(image),
        "beside an Array": lambda: gpu.kernel(scaled, **options)(image, xp.ones(2, device=gpu)),
        "captured": gpu.kernel(captured, **options),
        "list": lambda: gpu.kernel(first, **options)([image, gpu.upload(image)]),
        "pickled texture": lambda: pickle.loads(pickle.dumps(step(image))),
        "pickled canvas": lambda: pickle.loads(pickle.dumps(gpu.kernel(copy, **options)(image))),
    }
    assert [name for name, way in ways.items() if way().icc_profile != icc.WIDE] == []


def test_mixing_profiles_warns(gpu):
    def blend(one, other):
        return (one[thread.y][thread.x] + other[thread.y][thread.x]) / 2

    mixer = gpu.kernel(blend, graphical=True)
    assert mixer(Image.fromarray(PIXELS), photo()).icc_profile == icc.WIDE
    assert mixer(photo(), photo(icc.WIDE + bytes(4))).icc_profile == icc.WIDE
    with pytest.warns(KernelWarning, match="different colour profiles") as caught:
        assert mixer(photo(), photo(icc.NARROW)).icc_profile == icc.WIDE
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["a.bmp", "a.gif", "a.tga", "a.ppm"])
def test_a_format_that_holds_no_profile_gets_srgb(tmp_path, name):
    save_image(photo(), tmp_path / name)
    assert_allclose(saved(tmp_path / name)[0], IN_SRGB, atol=2)
    assert np.abs(IN_SRGB - PIXELS).max() > 20


def test_an_animation_gets_srgb(tmp_path):
    gpukern.save_animation([photo()], tmp_path / "a.gif")
    assert_allclose(saved(tmp_path / "a.gif")[0], IN_SRGB, atol=2)


def test_converting_on_loading():
    image = photo(convert="srgb")
    assert_allclose(image, IN_SRGB, atol=2)
    assert "icc_profile" not in image.info
    assert_allclose(photo(None, image, convert=icc.WIDE), PIXELS, atol=2)


def test_linear_light(gpu, tmp_path):
    light = photo(None, convert="linear")
    assert_allclose(icc.encoded(image_to_array(light)[..., :3]) * 255, PIXELS, atol=1e-3)
    result = gpu.kernel(copy, graphical=True)(light)
    result.save(tmp_path / "a.bmp")
    assert_array_equal(saved(tmp_path / "a.bmp")[0], PIXELS)
    result.save(tmp_path / "a.png", depth=8)
    assert_allclose(as_a_viewer_shows(tmp_path / "a.png"), PIXELS, atol=2)


def test_array_work_keeps_it_with_like(gpu, tmp_path):
    image = photo()
    work = 1 - xp.asarray(image_to_array(image), device=gpu)[..., :3]
    save_image(work, tmp_path / "a.png", like=image)
    pixels, profile = saved(tmp_path / "a.png")
    assert_array_equal(pixels, 255 - PIXELS)
    assert profile == icc.WIDE


def test_array_work_without_like_warns_once(tmp_path):
    work = np.asarray(photo())[1:]
    save_image(work, tmp_path / "a.png", profile="srgb")
    save_image(work[..., 0], tmp_path / "a.png", cmap="fire")
    with pytest.warns(KernelWarning, match="(?s)without the colour profile.*like=photo"):
        save_image(work, tmp_path / "a.png")
    save_image(work, tmp_path / "a.png")
    with pytest.warns(KernelWarning, match="taken as sRGB"):
        gpukern.save_animation([np.asarray(photo())], tmp_path / "a.gif")


def test_a_kernel_that_is_not_graphical_drops_it_with_a_warning(gpu, tmp_path):
    numbers = gpu.kernel(copy, pipeline=True)(photo())
    with pytest.warns(KernelWarning, match="without the colour profile"):
        gpu.kernel(copy, graphical=True, shape=(5, 7))(numbers).save(tmp_path / "a.png")


def test_losing_an_srgb_profile_is_no_loss(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save_image(np.asarray(photo(profile)), tmp_path / "a.png")
    assert_array_equal(saved(tmp_path / "a.png")[0], PIXELS)


def test_pillows_own_option_wins(tmp_path):
    save_image(photo(), tmp_path / "a.png", icc_profile=None)
    assert saved(tmp_path / "a.png")[1] is None


def test_a_grey_profile(gpu, tmp_path):
    def tint(image):
        return image[thread.y][thread.x] * vec4(1, 1, 0, 1)

    image = photo(icc.GREY, Image.fromarray(PIXELS[..., 0]))
    greys = icc.encoded((PIXELS[..., :1] / 255) ** 1.5) * 255
    for name in ("a.png", "a.jpg", "a.tiff", "a.bmp"):
        gpu.kernel(copy, graphical=True)(image).save(tmp_path / name)
        assert saved(tmp_path / name)[1] == (None if name == "a.bmp" else icc.GREY)
    assert_allclose(as_a_viewer_shows(tmp_path / "a.png"), greys * [1, 1, 1], atol=1.5)
    assert_allclose(saved(tmp_path / "a.bmp")[0], greys * [1, 1, 1], atol=1.5)
    gpu.kernel(tint, graphical=True)(image).save(tmp_path / "b.png")
    assert_allclose(as_a_viewer_shows(tmp_path / "b.png"), greys * [1, 1, 0], atol=1.5)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_inks_are_converted_by_their_profile(gpu, tmp_path, kind):
    image = photo(icc.INKS, Image.new("CMYK", (8, 8), (255, 0, 255, 0)), kind)
    gpu.kernel(copy, graphical=True)(image).save(tmp_path / "a.png")
    pixels, profile = saved(tmp_path / "a.png")
    assert_allclose(pixels, icc.encoded(((50 + 16) / 116) ** 3) * 255, atol=2)
    assert profile is None


@pytest.mark.parametrize("profile", [b"junk", icc.WIDE[:150]])
def test_a_damaged_profile_is_named_and_left_out(tmp_path, profile):
    with pytest.warns(KernelWarning, match="profile of the file is damaged"):
        image = photo(profile)
    save_image(image, tmp_path / "a.png")
    assert saved(tmp_path / "a.png")[1] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"profile": "p3"}, "ICC profile, not 'p3'"),
        ({"profile": icc.INKS}, "RGB or grey"),
        ({"like": PIXELS}, "`like`"),
    ],
)
def test_bad_arguments(tmp_path, options, cause):
    with pytest.raises(gpukern.GpuKernError, match=cause):
        save_image(PIXELS, tmp_path / "a.png", **options)
