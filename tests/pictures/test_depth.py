"""Pictures of 16 bits and of floats, in and out."""

import io
import struct
import sys
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import KernelWarning, PictureError, image_to_array, load_image, save_image, thread, xp
from gpukern.pictures.png import chunk
from tests.extras import need
from tests.pictures import icc

LEVELS = np.random.default_rng(0).integers(0, 65536, (5, 9, 4), np.uint16)
FLOATS = np.random.default_rng(0).uniform(0.01, 40, (5, 9, 3)).astype(np.float32)


def png(levels, *chunks):
    height, width, count = levels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[count], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels))
    parts = [(b"IHDR", header), *chunks, (b"IDAT", rows), (b"IEND", b"")]
    return io.BytesIO(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts))


def copy(image):
    return image[thread.y][thread.x]


def levels_in(picture):
    return np.rint(image_to_array(picture) * 65535)


@pytest.mark.parametrize(("count", "order"), [(2, [0, 0, 0, 1]), (3, [0, 1, 2]), (4, [0, 1, 2, 3])])
def test_every_bit_of_a_png_is_read(count, order):
    assert_array_equal(levels_in(load_image(png(LEVELS[..., :count])))[..., : len(order)], LEVELS[..., order])


def test_a_deep_png_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert_array_equal(
        levels_in(load_image(png(LEVELS, (b"eXIf", exif.tobytes()[6:])))), np.rot90(LEVELS, -1)
    )


def test_plain_ppm():
    image = load_image(io.BytesIO(b"P3 1 1 65535\n1 # red\n258 65534\n"))
    assert levels_in(image).tolist() == [[[1, 258, 65534, 65535]]]


def test_grey_needs_no_extra(gpu, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    monkeypatch.setitem(sys.modules, "tifffile", None)
    for name, values in (("a.png", LEVELS[..., 0]), ("a.tif", LEVELS[..., 0]), ("b.tif", FLOATS[..., 0])):
        save_image(xp.asarray(values, device=gpu), tmp_path / name)
        assert_array_equal(load_image(tmp_path / name), values)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.png", "imagecodecs", "tiff"), ("a.tif", "tifffile", "tiff"), ("a.exr", "OpenEXR", "exr")],
)
def test_a_missing_extra_is_named_and_nothing_is_lost(tmp_path, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_bytes(b"precious")
    with pytest.raises(PictureError, match=f"extra `{extra}`"):
        save_image(LEVELS, tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"precious"]


def test_without_the_extra_a_kernels_result_is_still_saved(gpu, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    with pytest.warns(KernelWarning, match="(?s)only 8 bits.*extra `tiff`"):
        gpu.kernel(copy, graphical=True)(load_image(png(LEVELS))).save(tmp_path / "a.png")
    assert_array_equal(load_image(tmp_path / "a.png"), np.rint(LEVELS / 257))


@pytest.mark.parametrize(
    "save",
    [
        lambda image, path: image.save(path),
        lambda image, path: save_image(image.crop((0, 0, 2, 2)), path),
        lambda image, path: save_image(np.asarray(image), path),
        lambda image, path: save_image(image_to_array(image), path),
    ],
)
def test_bits_are_not_lost_silently(tmp_path, save):
    with pytest.warns(KernelWarning, match="bits"):
        save(load_image(png(LEVELS)), tmp_path / "a.png")


def test_other_ways_of_ending_with_8_bits_warn(tmp_path):
    with pytest.warns(KernelWarning, match="PPM can hold more"):
        save_image(LEVELS, tmp_path / "a.ppm")
    with pytest.warns(KernelWarning, match="only 8 bits.*no option `pnginfo`"):
        save_image(load_image(png(LEVELS)), tmp_path / "a.png", pnginfo=None)
    Image.new("RGB", (2, 2)).save(tmp_path / "a.sgi", bpc=2)
    with pytest.warns(KernelWarning, match="only 8 bits are read"):
        load_image(tmp_path / "a.sgi")


def test_depths_that_cannot_be_had(tmp_path):
    with pytest.raises(gpukern.KernelValueError, match="JPEG is written with 8 bits"):
        save_image(LEVELS, tmp_path / "a.jpg", depth=16)
    with pytest.raises(gpukern.ArgumentError, match="(?s)rounded to 8.*pipeline=True"):
        gpukern.Canvas(np.zeros((2, 2, 4), np.uint8)).save(tmp_path / "a.png", depth=16)
    with pytest.raises(PictureError, match="no option `quality`"):
        save_image(LEVELS, tmp_path / "a.png", quality=3)


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", [False, True])
def test_depth_and_profile_survive_kernels(gpu, tmp_path, pipeline):
    codecs, tifffile = need("imagecodecs"), need("tifffile")
    step = gpu.kernel(copy, graphical=True, pipeline=pipeline)
    result = step(step(load_image(png(LEVELS, (b"iCCP", b"wide\0\0" + zlib.compress(icc.WIDE))))))
    for path, read in ((tmp_path / "a.png", codecs.imread), (tmp_path / "a.tif", tifffile.imread)):
        result.save(path, dpi=(300, 300))
        assert_array_equal(read(path), LEVELS)
        again = load_image(path)
        assert_array_equal(levels_in(again), LEVELS)
        assert again.info["icc_profile"] == icc.WIDE
        assert_allclose(np.float64(again.info["dpi"]), 300, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", [False, True])
@pytest.mark.parametrize(("name", "error"), [("a.tif", 0), ("a.exr", 0), ("a.hdr", 40 / 128)])
def test_floats_survive_kernels(gpu, tmp_path, name, error, pipeline):
    need("imagecodecs"), need("OpenEXR")
    save_image(FLOATS, tmp_path / name)
    gpu.kernel(copy, graphical=True, pipeline=pipeline)(load_image(tmp_path / name)).save(tmp_path / name)
    assert_allclose(image_to_array(load_image(tmp_path / name))[..., :3], FLOATS, rtol=0, atol=error)


@pytest.mark.slow
def test_deep_grey_with_alpha_and_a_profile(tmp_path):
    need("imagecodecs")
    image = load_image(png(LEVELS[..., :2], (b"iCCP", b"grey\0\0" + zlib.compress(icc.GREY))))
    for path in (tmp_path / "a.png", tmp_path / "a.tif"):
        save_image(image, path)
        assert_array_equal(levels_in(load_image(path)), LEVELS[..., [0, 0, 0, 1]])
        assert load_image(path).info["icc_profile"] == icc.GREY


@pytest.mark.slow
def test_deep_colours_are_converted_in_full(tmp_path):
    tifffile = need("tifffile")
    levels = LEVELS[..., :3] // 4 + 25000
    light = icc.light_of_wide(levels / 65535)
    save_image(levels, tmp_path / "a.png", profile=icc.WIDE)
    assert_allclose(
        image_to_array(load_image(tmp_path / "a.png", convert="srgb"))[..., :3], icc.encoded(light), atol=3e-4
    )
    save_image(load_image(tmp_path / "a.png"), tmp_path / "a.exr")
    assert_allclose(image_to_array(load_image(tmp_path / "a.exr"))[..., :3], light, atol=3e-4)
    assert_allclose(
        image_to_array(load_image(tmp_path / "a.exr", convert="srgb"))[..., :3], icc.encoded(light), atol=3e-4
    )
    tifffile.imwrite(tmp_path / "b.tif", LEVELS, photometric="separated", iccprofile=icc.INKS)
    lightness = 100 - 25 * LEVELS.sum(-1) / 65535
    assert_allclose(
        image_to_array(load_image(tmp_path / "b.tif"))[..., 1],
        icc.encoded(((lightness + 16) / 116) ** 3),
        atol=1e-3,
    )


@pytest.mark.slow
def test_colours_that_are_known_to_be_srgb_become_light_in_exr(tmp_path):
    need("OpenEXR")
    for options in ({"profile": "srgb"}, {"cmap": "gray", "vmin": 0, "vmax": 1}):
        save_image(np.full((2, 2), 0.5), tmp_path / "a.exr", **options)
        assert_allclose(icc.encoded(image_to_array(load_image(tmp_path / "a.exr"))[..., :3]), 0.5, atol=1e-4)


@pytest.mark.slow
def test_exr_loaded_as_linear_is_saved_as_it_looks(tmp_path):
    need("OpenEXR")
    save_image(FLOATS / 40, tmp_path / "a.exr")
    save_image(load_image(tmp_path / "a.exr", convert="linear"), tmp_path / "a.bmp")
    assert_allclose(load_image(tmp_path / "a.bmp"), icc.encoded(FLOATS / 40) * 255, atol=0.51)


def exr(channels, **header):
    library, file = need("OpenEXR"), io.BytesIO()
    library.File(header, {name: np.ascontiguousarray(plane) for name, plane in channels.items()}).write(file)
    return io.BytesIO(file.getvalue())


@pytest.mark.slow
def test_exr_as_renderers_write_it(tmp_path):
    planes = dict(zip("RGB", np.moveaxis(FLOATS, -1, 0), strict=True))
    half = np.full((5, 9), 0.5, np.float32)
    layered = {
        f"View.{layer}.{name}": plane for name, plane in planes.items() for layer in ("Combined", "Diffuse")
    }
    image = load_image(exr(layered | {"View.Combined.A": half}))
    assert_array_equal(image_to_array(image), np.dstack([FLOATS * 2, half]))
    save_image(image, tmp_path / "a.exr", depth=16)
    assert_array_equal(
        need("OpenEXR").File(str(tmp_path / "a.exr")).channels()["RGBA"].pixels[..., :3], np.float16(FLOATS)
    )
    windows = {"dataWindow": ((2, -1), (10, 3)), "displayWindow": ((0, 0), (7, 5))}
    expected = np.zeros((6, 8, 3))
    expected[:4, 2:] = FLOATS[1:, :6]
    assert_array_equal(image_to_array(load_image(exr(planes, **windows)))[..., :3], expected)
    assert_array_equal(load_image(exr({"Z": FLOATS[..., 0]})), FLOATS[..., 0])
    with pytest.raises(PictureError, match="channels U, V"):
        load_image(exr({"U": half, "V": half}))
    with pytest.warns(KernelWarning, match="other primaries"):
        load_image(exr(planes, chromaticities=(0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "expected"), [(b"-Y 1 +X 2", [[1, 2]]), (b"-Y 1 -X 2", [[2, 1]]), (b"+X 1 +Y 2", [[2], [1]])]
)
def test_radiance_in_any_order(size, expected):
    need("imagecodecs")
    data = b"#?RGBE\n# made by hand\nFORMAT=32-bit_rle_rgbe\nEXPOSURE=1\n\n%s\n" % size
    image = load_image(io.BytesIO(data + bytes([128, 0, 0, 129, 128, 0, 0, 130])))
    assert_allclose(image_to_array(image)[..., 0], expected, rtol=1 / 256)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.exr", "a.hdr", "a.png"])
def test_damaged_and_huge_files(tmp_path, monkeypatch, name):
    need("imagecodecs"), need("OpenEXR")
    save_image(LEVELS, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    for length in (20, len(data) - 60):
        with pytest.raises(PictureError, match="cut short"):
            load_image(io.BytesIO(data[:length]))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with pytest.raises(PictureError, match="too large"):
        load_image(tmp_path / name)


@pytest.mark.slow
def test_numbers_that_a_format_cannot_hold(tmp_path):
    need("imagecodecs"), need("OpenEXR")
    with pytest.raises(PictureError, match="negative"):
        save_image(-FLOATS, tmp_path / "a.hdr")
    with pytest.raises(PictureError, match="65504"):
        save_image(FLOATS * 1e4, tmp_path / "a.exr", depth=16)
