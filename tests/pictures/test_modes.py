"""What a kernel reads from each of Pillow's modes."""

import colorsys
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import thread

GREYS = [0, 77, 255]
DEEP = [0, 1, 256, 257, 40000, 65535]
PALETTE = [10, 20, 30, 40, 50, 60, 70, 80, 90]


@pytest.fixture
def read(compiled_gpu):
    """The one row of a picture, as a kernel sees it."""
    copy = compiled_gpu.kernel(lambda image: image[thread.y][thread.x])
    return lambda image: copy(image)[0]


def row(mode, pixels, palette=None, **info):
    image = Image.new(mode, (len(pixels), 1))
    if palette:
        image.putpalette(palette, "RGBA" if len(palette) == 8 else "RGB")
    image.putdata(pixels)
    image.info.update(info)
    return image


EXACT = {
    "RGB": (row("RGB", [(1, 2, 3)]), [(1, 2, 3, 255)]),
    "RGBA": (row("RGBA", [(1, 2, 3, 4), (5, 6, 7, 0)]), [(1, 2, 3, 4), (5, 6, 7, 0)]),
    "RGBX": (row("RGBX", [(1, 2, 3, 4)]), [(1, 2, 3, 255)]),
    "RGBa": (row("RGBa", [(10, 20, 51, 51)]), [(50, 100, 255, 51)]),
    "L": (row("L", GREYS), [(g, g, g, 255) for g in GREYS]),
    "LA": (row("LA", [(7, 9)]), [(7, 7, 7, 9)]),
    "La": (Image.frombytes("La", (1, 1), bytes([10, 51])), [(50, 50, 50, 51)]),
    "1": (row("1", [0, 255, 0]), [(0, 0, 0, 255), (255, 255, 255, 255), (0, 0, 0, 255)]),
    "P": (row("P", [2, 0], PALETTE), [(70, 80, 90, 255), (10, 20, 30, 255)]),
    "P, one clear entry": (row("P", [2, 0], PALETTE, transparency=2), [(70, 80, 90, 0), (10, 20, 30, 255)]),
    "P, alpha table": (
        row("P", [0, 1, 2], PALETTE, transparency=b"\x05\x80"),
        [(10, 20, 30, 5), (40, 50, 60, 128), (70, 80, 90, 255)],
    ),
    "P, RGBA palette": (row("P", [1, 0], PALETTE[:8]), [(50, 60, 70, 80), (10, 20, 30, 40)]),
    "PA": (row("PA", [(1, 99)], PALETTE), [(40, 50, 60, 99)]),
    "RGB, colour key": (
        row("RGB", [(1, 2, 3), (1, 2, 4)], transparency=(1, 2, 3)),
        [(1, 2, 3, 0), (1, 2, 4, 255)],
    ),
    "L, colour key": (row("L", [76, 77], transparency=77), [(76, 76, 76, 255), (77, 77, 77, 0)]),
    "1, colour key": (row("1", [0, 255], transparency=255), [(0, 0, 0, 255), (255, 255, 255, 0)]),
    "CMYK": (
        row("CMYK", [(255, 0, 55, 0), (0, 0, 0, 255)]),
        [(0, 255, 200, 255), (0, 0, 0, 255)],
    ),
}


@pytest.mark.parametrize("case", EXACT)
def test_modes_of_bytes(read, case):
    image, expected = EXACT[case]
    assert_array_equal(read(image), np.float32(expected) / 255, strict=True)


@pytest.mark.parametrize(
    ("mode", "dtype"), [("I;16", "<u2"), ("I;16L", "<u2"), ("I;16B", ">u2"), ("I;16N", "=u2"), ("I", "=i4")]
)
def test_sixteen_bit_grey_keeps_every_bit(read, mode, dtype):
    image = Image.frombytes(mode, (len(DEEP), 1), np.array(DEEP, dtype).tobytes())
    image.info["transparency"] = 257
    expected = [(level / 65535,) * 3 + (level != 257,) for level in DEEP]
    assert_array_equal(read(image), np.float32(expected))


@pytest.mark.parametrize("level", [-1, 65536])
def test_integers_beyond_sixteen_bits_are_refused(read, level):
    with pytest.raises(gpukern.ArgumentError, match=rf"(?s)`image`.*{level}.*np\.asarray"):
        read(row("I", [0, level]))


def test_floats_are_read_as_they_are(read):
    levels = [-1.5, 0.1, 300.0]
    assert_array_equal(read(row("F", levels)), np.float32([(level,) * 3 + (1,) for level in levels]))


def test_other_colour_spaces_become_rgb(read):
    """Pillow converts them in bytes, which rounds by up to a level and a half."""
    y, cb, cr = 120, 100 - 128, 160 - 128
    ycbcr = (y + 1.402 * cr, y - 0.344136 * cb - 0.714136 * cr, y + 1.772 * cb, 255)
    hsv = (*colorsys.hsv_to_rgb(100 / 255, 200 / 255, 180), 255)
    mid_grey = 255 * (1.055 * (((128 / 2.55 + 16) / 116) ** 3) ** (1 / 2.4) - 0.055)
    lab = Image.merge("LAB", [row("L", [128])] * 3)
    assert_allclose(read(row("YCbCr", [(120, 100, 160)]))[0] * 255, ycbcr, atol=1.5)
    assert_allclose(read(row("HSV", [(100, 200, 180)]))[0] * 255, hsv, atol=1.5)
    assert_allclose(read(lab)[0] * 255, (mid_grey,) * 3 + (255,), atol=1.5)


@pytest.mark.parametrize("mode", Image.MODES)
def test_no_mode_is_left_out(read, mode):
    assert read(Image.new(mode, (3, 1))).shape == (3, 4)


def test_a_mode_that_pillow_cannot_convert_is_named(read, monkeypatch):
    def without_colour_management(*args):
        raise ImportError("no littlecms")

    monkeypatch.setattr(Image.Image, "convert", without_colour_management)
    with pytest.raises(gpukern.ArgumentError, match="`image` is a picture of mode LAB"):
        read(Image.new("LAB", (1, 1)))


def test_an_opened_file_that_turns_out_broken_names_the_argument(read):
    file = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(file, "PNG")
    with pytest.raises(gpukern.GpuKernError, match="`image` is a picture that cannot be read.*truncated"):
        read(Image.open(io.BytesIO(file.getvalue()[:500])))
