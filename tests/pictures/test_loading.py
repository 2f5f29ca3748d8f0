import io
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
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


def test_sixteen_bit_colour_keeps_its_high_bytes_and_its_key(gpu):
    samples = [0x1234, 0x5678, 0x9ABC, 0x3400, 0x7800, 0xBC00]
    image = load_image(png(2, 16, 2, struct.pack(">6H", *samples), key=samples[:3]))
    assert gpu.upload(image).get_pixels()[0].tolist() == [[0x12, 0x56, 0x9A, 0], [0x34, 0x78, 0xBC, 255]]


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
