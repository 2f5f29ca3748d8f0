"""Every way to store a TIFF gives its true colours, or an error with the true cause."""

import copy
import importlib.util
import io
import itertools
import pickle
import random
import struct
import sys
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import PictureError, load_image
from gpukern.pictures.decode import colours_of

tifffile = pytest.importorskip("tifffile")

HEIGHT, WIDTH = 19, 21
CHANNELS = {"minisblack": 1, "miniswhite": 1, "palette": 1, "rgb": 3, "separated": 4, "ycbcr": 3, "cielab": 3}
TYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "1", "2", "4", "12"]
EXTRAS = [(), (0,), (1,), (2,), (0, 0), (2, 0), (0, 2)]
CODINGS = [(None, None), ("zlib", None), ("zlib", True), ("lzw", None), ("lzw", True), ("packbits", None)]
UPRIGHT = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: np.rot90,
}


class Case(NamedTuple):
    space: str
    type: str
    extras: tuple
    planar: bool
    coding: tuple
    order: str
    tiled: bool
    bigtiff: bool
    orientation: int
    pages: int


def cases(share):
    """A seeded share of all the layouts, each with one orientation and page count."""
    rng = random.Random(0)
    both = (False, True)
    for case in itertools.product(CHANNELS, TYPES, EXTRAS, both, CODINGS, "<>", both):
        space, type, extras, _, coding, order, _ = case
        packed = type.isdigit()
        if (
            (space == "palette" and (extras or type not in ("2", "4", "u1", "u2")))
            or (space in ("ycbcr", "cielab") and (extras or type not in ("u1", "u2")))
            or (packed and (coding[1] or (extras and type == "1") or (coding[0] and type != "1")))
            or (type == "1" and CHANNELS[space] > 1)
            or (type[1:] == "8" and type[0] != "f" and coding[1])
            or (type == "12" and order == ">")  # tifffile swaps the bytes before it packs them
        ):
            continue
        common = type in ("u1", "u2") or (CHANNELS[space] == 1 and not extras)
        if rng.random() < share * (8 if common else 1):
            yield Case(*case, rng.random() < 0.2, rng.choice([1] * 8 + [*UPRIGHT]), rng.choice([1, 2]))


def written(samples, pages=1, byteorder="<", bigtiff=False, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, byteorder=byteorder, bigtiff=bigtiff) as writer:
        for page in (samples, np.zeros_like(samples))[:pages]:
            writer.write(page, metadata=None, **options)
    return file.getvalue()


def renumbered(data, old, new):
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        at = tiff.pages[0].tags[old].offset
        return data[:at] + struct.pack(f"{tiff.byteorder}H", new) + data[at + 2 :]


def make(case):
    """The file, the colours that it stands for, and how far a reading may be from them."""
    rng, channels = np.random.default_rng(1), CHANNELS[case.space]
    packed = case.type.isdigit()
    dtype = np.dtype({"1": "?", "2": "u1", "4": "u1", "12": "u2"}.get(case.type, case.type))
    bits = int(case.type) if packed else 8 * dtype.itemsize
    white = 1 if dtype.kind == "f" else 2 ** min(bits, 16) - 1
    values = rng.random((HEIGHT, WIDTH, channels + len(case.extras)))
    kind = next((extra for extra in case.extras if extra), 0)
    place = channels + case.extras.index(kind) if kind else 0
    if kind == 1:
        values[..., place] = 0.5 + values[..., place] / 2
        values[..., :channels] *= values[..., place, None]
    top = min(white, np.iinfo(dtype).max) if dtype.kind == "i" else white
    samples = (values if dtype.kind == "f" else np.rint(values * top)).astype(dtype)
    values = samples.astype(float) / white
    colours, options = np.ones((HEIGHT, WIDTH, 4)), {}
    if kind:
        colours[..., 3] = values[..., place]
    values = values[..., :channels] / (colours[..., 3:] if kind == 1 else 1)
    tolerance = 2 / 255 if kind == 1 and bits == 8 else 1e-6 if bits != 12 else 1e-5
    if case.space == "miniswhite":
        values = 1 - values
    elif case.space == "palette":
        table = rng.integers(0, 256, (3, 65536 if bits == 16 else 256))
        options["colormap"] = (table * 257).astype("u2")
        values = table.T[samples[..., 0].astype(int)] / 255
    elif case.space == "separated":
        values, tolerance = (1 - values[..., :3]) * (1 - values[..., 3:]), 2 / 255
    elif case.space == "ycbcr":
        y, cb, cr = np.moveaxis(values - np.array([0, 1, 1]) * (white + 1) / 2 / white, -1, 0)
        values = np.stack([y + 1.402 * cr, y - 0.344136 * cb - 0.714136 * cr, y + 1.772 * cb], -1).clip(0, 1)
        middle, tolerance = (white + 1) // 2, 2 / 255
        options |= {"subsampling": (1, 1)}
        options["extratags"] = [(532, "2I", 6, (0, 1, white, 1, *(middle, 1, white, 1) * 2))]
    elif case.space == "cielab":
        stored = (samples >> (bits - 8)).astype("u1").tobytes()
        values = np.asarray(Image.frombytes("LAB", (WIDTH, HEIGHT), stored).convert("RGB")) / 255
    colours[..., :3] = values
    if samples.shape[2] == 1:
        samples = samples[..., 0]
    else:
        options["planarconfig"] = "separate" if case.planar else "contig"
    if packed and bits > 1:
        options["bitspersample"] = bits
    options["extratags"] = [*options.get("extratags", []), (274, "H", 1, case.orientation)]
    lone_plane = case.planar and samples.ndim == 2
    options["extratags"] += [(285, "H", 1, 2)] * lone_plane
    data = written(
        np.moveaxis(samples, -1, 0) if case.planar and not lone_plane else samples,
        case.pages,
        case.order,
        case.bigtiff,
        photometric=case.space,
        extrasamples=case.extras or None,
        compression=case.coding[0],
        predictor=case.coding[1],
        **({"tile": (16, 16)} if case.tiled else {"rowsperstrip": 7}),
        **options,
    )
    if lone_plane:  # other writers give it the tag, but tifffile will not
        data = renumbered(data, 285, 284)
    return data, UPRIGHT[case.orientation](colours), tolerance


def read(data):
    return colours_of(load_image(io.BytesIO(data)), "image")


@pytest.fixture
def core_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tifffile", None)


@pytest.fixture(scope="module")
def matrix():
    chosen = cases(0.03)
    if importlib.util.find_spec("imagecodecs") is None:  # tifffile alone writes no others
        chosen = (c for c in chosen if c.coding in CODINGS[:2] and not c.type.isdigit())
    return [(case, *make(case)) for case in chosen]


def test_every_layout_gives_its_true_colours(matrix):
    assert len(matrix) > 300
    for case, data, expected, tolerance in matrix:
        assert_allclose(read(data), expected, rtol=1e-6, atol=tolerance, err_msg=str(case))


@pytest.mark.filterwarnings("ignore:only 8 bits")
def test_without_the_extra_every_layout_is_right_or_asks_for_it(matrix, core_install):
    right = 0
    for case, data, expected, tolerance in matrix:
        if case.type == "u2" and case.space in ("rgb", "separated"):  # Pillow keeps the high bytes
            tolerance = (4 if 1 in case.extras or case.space == "separated" else 1) / 255
        try:
            colours = read(data)
        except PictureError as error:
            assert "install the extra `tiff`" in str(error) and "damaged" not in str(error), case
        else:
            assert_allclose(colours, expected, rtol=1e-6, atol=tolerance, err_msg=str(case))
            right += 1
    assert right > 50


PLANAR = written(np.full((3, 4, 5), 30000, "u2"), photometric="rgb", planarconfig="separate")
FLOAT_RGB = written(np.full((4, 5, 3), (0.25, -1, 7.5), "f4"), photometric="rgb")
GREY = np.full((4, 5), 30000, "u2")
CORE = {
    "big-endian float": (written(np.full((4, 5), 0.25, "f4"), byteorder=">", compression="zlib"), 0.25),
    "big-endian signed": (written(GREY.astype("i2"), byteorder=">", compression="zlib"), 30000 / 65535),
    "white is zero": (written(GREY, photometric="miniswhite"), 35535 / 65535),
    "no photometric tag": (renumbered(written(GREY, photometric="minisblack"), 262, 263), 30000 / 65535),
}


def test_without_the_extra_16_bit_colour_is_cut_with_a_warning(core_install):
    with pytest.warns(gpukern.KernelWarning, match="(?s)only 8 bits.*extra `tiff`"):
        assert_allclose(read(PLANAR)[..., :3], 117 / 255, rtol=1e-6)


@pytest.mark.parametrize("case", CORE)
def test_what_needs_no_extra(core_install, case):
    data, level = CORE[case]
    assert_allclose(read(data), np.full((4, 5, 4), (level, level, level, 1)), rtol=1e-6)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "I", "I;16", "F", "RGB", "RGBA", "CMYK", "LAB"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_what_pillow_saves_comes_back_in_its_mode(core_install, tmp_path, mode, compression):
    image = Image.frombytes(mode, (5, 4), bytes(range(80)))
    image.save(tmp_path / "a.tif", compression=compression)
    loaded = load_image(tmp_path / "a.tif")
    assert (loaded.mode, loaded.tobytes()) == (mode, image.tobytes())


def test_a_kernel_reads_every_bit_of_deep_colour(gpu, tmp_path):
    copy = gpu.kernel(lambda image: image[gpukern.thread.y][gpukern.thread.x])
    for data, colour in ((PLANAR, (30000 / 65535,) * 3), (FLOAT_RGB, (0.25, -1, 7.5))):
        (tmp_path / "a.tif").write_bytes(data)
        assert_array_equal(copy(load_image(tmp_path / "a.tif")), np.full((4, 5, 4), (*colour, 1), "f4"))


def test_deep_colour_survives_copies_but_not_changes():
    image = load_image(io.BytesIO(FLOAT_RGB))
    assert image == Image.new("RGB", (5, 4), (64, 0, 255)) == image
    for same in (image.copy(), copy.copy(image), copy.deepcopy(image), pickle.loads(pickle.dumps(image))):
        assert colours_of(same, "image")[0, 0].tolist() == [0.25, -1, 7.5, 1]
    assert_allclose(colours_of(image.crop((0, 0, 2, 2)), "image")[0, 0], [64 / 255, 0, 1, 1])
    image.putpixel((0, 0), (0, 255, 0))
    assert colours_of(image, "image")[0, 0].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("orientation", UPRIGHT)
@pytest.mark.parametrize("options", [{}, {"bigtiff": True, "byteorder": ">"}])
def test_jpeg_inside(orientation, options):
    pytest.importorskip("imagecodecs")
    pixels = (np.indices((16, 32)).transpose(1, 2, 0) @ [[4, 0, 1], [0, 4, 1]] + 40).astype("u1")
    data = written(pixels, compression="jpeg", extratags=[(274, "H", 1, orientation)], **options)
    assert_allclose(read(data)[..., :3], UPRIGHT[orientation](pixels) / 255, atol=0.04)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_tiles_left_out_are_black(compression):
    tiles = iter([np.full((16, 16), 51, "u1"), None])
    file = io.BytesIO()
    tifffile.imwrite(file, tiles, shape=(16, 32), dtype="u1", tile=(16, 16), compression=compression)
    assert_allclose(read(file.getvalue())[..., 0], np.tile(np.repeat([0.2, 0], 16), (16, 1)))


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8"])
def test_negative_levels_are_kept_but_are_no_colours(dtype):
    image = load_image(io.BytesIO(written(np.array([[-3, 5]], dtype))))
    assert np.asarray(image).tolist() == [[-3, 5]]
    with pytest.raises(gpukern.ArgumentError, match="from -3 to 5"):
        colours_of(image, "image")


REFUSED = {
    "wide levels": (written(np.uint32([[0, 4_000_000_000]])), "32-bit grey.*from 0 to 4000000000"),
    "negative colour": (written(np.full((2, 2, 3), -1, "i2"), photometric="rgb"), "signed RGB.*from -1"),
    "huge floats": (written(np.full((2, 2), 1e300)), "too large for float32"),
    "complex": (written(np.zeros((2, 2), "c8")), "not real numbers"),
    "sensor": (written(GREY, photometric="cfa"), "raw sensor.*no conversion"),
    "inks": (
        written(np.zeros((2, 2, 4), "u1"), photometric="separated", extratags=[(332, "H", 1, 2)]),
        "inks are not",
    ),
    "cut floats": (FLOAT_RGB[:-10], "cut short: its last 10 bytes"),
    "cut planes": (PLANAR[:-10], "cut short"),
    "cut header": (PLANAR[:12], "cut short.*TIFF"),
    "bad deflate": (written(GREY.astype("f8"), compression="zlib")[:-12] + bytes(12), "damaged"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_gives_the_true_cause(case):
    data, cause = REFUSED[case]
    with pytest.raises(PictureError, match=cause) as caught:
        load_image(io.BytesIO(data))
    assert ("damaged" in str(caught.value)) == case.startswith(("cut", "bad"))


def test_a_compression_that_nothing_decodes_is_not_damage():
    file = io.BytesIO(written(GREY))
    with tifffile.TiffFile(file) as tiff:
        tiff.pages[0].tags[259].overwrite(12345)
    with pytest.raises(PictureError, match=r"\(compression 12345\), which neither"):
        read(file.getvalue())


@pytest.mark.parametrize(
    "data",
    [
        written(np.zeros((20, 20, 3), "f4"), photometric="rgb"),
        written(np.zeros((2, 2, 400), "f4"), photometric="minisblack", planarconfig="contig"),
        written(np.zeros((2, 2), "f8"), tile=(32, 32)),
    ],
    ids=["pixels", "samples", "tiles"],
)
def test_the_limit_on_pixels_comes_before_decoding(monkeypatch, data):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.delattr(tifffile, "TiffFile")
    with pytest.raises(PictureError, match="(?s)too large.*limit is 200.*MAX_IMAGE_PIXELS"):
        read(data)
