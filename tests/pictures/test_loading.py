import io
import struct
import sys
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import load_image

PIXELS = np.random.default_rng(0).integers(0, 256, (33, 47, 3), np.uint8)


def encoded(kind, **options):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, kind, **options)
    return file.getvalue()


def png(width, bits, colour_type, samples, key=None):
    """One row, in depths that Pillow does not write."""
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, 1, bits, colour_type, 0, 0, 0))]
    chunks += [(b"tRNS", struct.pack(f">{len(key)}H", *key))] if key else []
    chunks += [(b"IDAT", zlib.compress(b"\0" + samples)), (b"IEND", b"")]
    return io.BytesIO(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(
            struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))
            for tag, data in chunks
        )
    )


def test_paths_and_files_load_and_the_file_is_no_longer_needed(tmp_path):
    path = tmp_path / "misnamed.jpg"
    path.write_bytes(encoded("PNG"))
    images = [load_image(path), load_image(str(path)), load_image(io.BytesIO(encoded("BMP")))]
    path.write_bytes(b"")
    for image in images:
        assert_array_equal(image, PIXELS)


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


@pytest.mark.parametrize("orientation", UPRIGHT)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_exif_orientation_is_applied_once(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.asarray(Image.open(io.BytesIO(encoded(kind))))
    image = load_image(io.BytesIO(encoded(kind, exif=exif)))
    assert_array_equal(image, UPRIGHT[orientation](stored))
    assert image.getexif().get(0x0112, 1) == 1


def test_a_sixteen_bit_grey_file_keeps_every_bit(gpu):
    image = load_image(png(3, 16, 0, struct.pack(">3H", 1, 258, 65535), key=[258]))
    expected = np.float32([[1 / 65535] * 3 + [1], [258 / 65535] * 3 + [0], [1] * 4])
    assert_array_equal(gpu.upload(image).to_array()[0], expected)


def test_sixteen_bit_colour_keeps_every_bit_and_its_key(gpu):
    samples = [0x1234, 0x5678, 0x9ABC, 0x3400, 0x7800, 0xBC00]
    image = load_image(png(2, 16, 2, struct.pack(">6H", *samples), key=samples[:3]))
    assert np.asarray(image)[0].tolist() == [[0x12, 0x56, 0x9A], [0x34, 0x78, 0xBC]]
    expected = np.float32([[*samples[:3], 0], [*samples[3:], 65535]]) / np.float32(65535)
    assert_array_equal(gpu.upload(image).to_array()[0], expected)


@pytest.mark.parametrize(("bits", "samples", "grey"), [(2, 0b01_11_0000, 85), (4, 0x1F, 17)])
def test_the_key_of_a_shallow_grey_file_still_matches(gpu, bits, samples, grey):
    image = load_image(png(2, bits, 0, bytes([samples]), key=[1]))
    assert gpu.upload(image).get_pixels()[0].tolist() == [[grey, grey, grey, 0], [255] * 4]


BROKEN = {
    "empty": (b"", "is empty"),
    "text": (b"<html>404</html>", "not a picture.*<html>"),
    "half a PNG": (encoded("PNG")[:2000], "cut short"),
    "half a JPEG": (encoded("JPEG")[:1000], "cut short"),
    "half a WebP": (encoded("WEBP")[:300], "cut short"),
    "a PNG's first bytes": (encoded("PNG")[:12], "cut short.*PNG"),
    "a PNG with a hole": (encoded("PNG")[:41] + bytes(50) + encoded("PNG")[91:], "damaged"),
    "HEIC": (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_names_the_cause(tmp_path, case):
    data, cause = BROKEN[case]
    (tmp_path / "photo.png").write_bytes(data)
    with pytest.raises(gpukern.GpuKernError, match=f"photo.png.*{cause}") as caught:
        load_image(tmp_path / "photo.png")
    assert isinstance(caught.value, OSError)


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no file.*absent.png") as caught:
        load_image(tmp_path / "absent.png")
    assert isinstance(caught.value, gpukern.GpuKernError)
    with pytest.raises(gpukern.GpuKernError, match="is a folder"):
        load_image(tmp_path)
    for wrong in (3, PIXELS, io.StringIO("text")):
        with pytest.raises(gpukern.ArgumentError, match="a path or a binary file"):
            load_image(wrong)


def test_a_huge_picture_says_how_to_allow_it(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(gpukern.GpuKernError, match="(?s)too large.*MAX_IMAGE_PIXELS"):
        load_image(io.BytesIO(encoded("PNG")))


def test_a_sixteen_bit_key_does_not_hide_its_neighbours(gpu):
    samples = [0x1234, 0x5678, 0x9ABC, 0x1235, 0x5678, 0x9ABC]
    image = load_image(png(2, 16, 2, struct.pack(">6H", *samples), key=samples[:3]))
    assert gpu.upload(image).get_pixels()[0].tolist() == [[0x12, 0x56, 0x9A, 0], [0x12, 0x56, 0x9A, 255]]


def colours(data):
    return gpukern.GPU("cpu").upload(load_image(io.BytesIO(data))).to_array()


@pytest.mark.parametrize("white", [15, 100, 256, 1000, 65535])
@pytest.mark.parametrize(("magic", "channels"), [(b"P5", 1), (b"P6", 3)])
def test_netpbm_is_scaled_by_its_own_white(white, magic, channels):
    levels = np.array([0, white // 3, white], ">u2" if white > 255 else "u1")
    data = b"%s 3 1 %d\n" % (magic, white) + levels.repeat(channels).tobytes()
    steps = 65535 if white > 255 else 255
    assert_allclose(colours(data)[0, :, 0], levels / white, atol=0.51 / steps)


def jpeg2000(bits, channels, container="jp2"):
    imagecodecs = pytest.importorskip("imagecodecs")
    levels = np.random.default_rng(0).integers(0, 2**bits, (40, 40, channels), "u2" if bits > 8 else "u1")
    levels[0, 0] = 2**bits - 1
    data = imagecodecs.jpeg2k_encode(levels.squeeze(), level=0, codecformat=container, bitspersample=bits)
    fractions = np.dstack([levels / (2**bits - 1), np.ones((40, 40))])
    return data, fractions[..., [0, 0, 0, 1] if channels < 3 else [0, 1, 2, 3]]


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("bits", [1, 4, 8, 9, 12, 16])
def test_jpeg_2000_of_every_width(bits, channels, container):
    data, expected = jpeg2000(bits, channels, container)
    assert_allclose(colours(data), expected, atol=1e-5)


def test_deep_jpeg_2000_without_the_extra_is_refused(monkeypatch):
    data, _ = jpeg2000(16, 3)
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    with pytest.raises(gpukern.PictureError, match="(?s)16-bit.*white.*extra `tiff`"):
        colours(data)


def fits(level, **cards):
    cards = {"SIMPLE": "T", "BITPIX": 16, "NAXIS": 2, "NAXIS1": 1, "NAXIS2": 1, **cards}
    header = "".join(f"{key:8}= {value}".ljust(80) for key, value in cards.items()) + "END"
    return header.ljust(2880).encode() + struct.pack(">h", level).ljust(2880, b"\0")


SOUND = {
    "colour PFM": b"PF\n1 1\n-1.0\n" + bytes(12),
    "PAM": b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 1\nMAXVAL 255\nENDHDR\n\x80",
    "12-bit": encoded("JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"),
    "FITS": fits(-5),
    "BZERO": fits(5, BZERO=32768),
}


@pytest.mark.parametrize("kind", SOUND)
def test_a_kind_of_file_that_cannot_be_read_is_named(kind):
    with pytest.raises(gpukern.PictureError, match=kind) as caught:
        colours(SOUND[kind])
    assert "damaged" not in str(caught.value)
