"""Video. The files to read are made from luma and chroma that the standards' formulas give."""

import io
import os
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import PictureError, load_frames, save_animation, xp
from tests.extras import need
from tests.pictures import icc

pytestmark = pytest.mark.slow

WEIGHTS = {601: (0.299, 0.114), 709: (0.2126, 0.0722), 2020: (0.2627, 0.0593)}
CORNERS = np.uint8([[(200, 30, 40), (20, 180, 60)], [(0, 0, 0), (255, 255, 255)]])


@pytest.fixture(autouse=True)
def av():
    return need("av")


def card(width=64, height=32):
    return np.asarray(Image.fromarray(CORNERS).resize((width, height), Image.Resampling.NEAREST))


def corners(picture):
    pixels = np.asarray(picture)
    height, width = pixels.shape[:2]
    return pixels[np.ix_([height // 4, 3 * height // 4], [width // 4, 3 * width // 4])][..., :3]


def ycbcr(pixels, matrix=709, full=False):
    (red, blue), (r, g, b) = WEIGHTS[matrix], np.moveaxis(pixels / 255, -1, 0)
    y = red * r + (1 - red - blue) * g + blue * b
    chroma = np.stack([(b - y) / (2 - 2 * blue), (r - y) / (2 - 2 * red)])
    return np.concatenate(
        [y[None] * 255 if full else y[None] * 219 + 16, chroma * (255 if full else 224) + 128]
    )


def film(av, planes, count=2, kind="mp4", codec="libx264", bits=8, prepare=None, options=None, **tags):
    file = io.BytesIO()
    with av.open(file, "w", kind, container_options=options or {}) as container:
        stream = container.add_stream(
            codec, 25, {"qp": "0", "preset": "ultrafast"} if codec == "libx264" else {}
        )
        stream.height, stream.width = planes.shape[1:]
        stream.pix_fmt = "yuv420p" if bits == 8 else "yuv420p10le"
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        for number in range(count):
            levels = np.rint(np.roll(planes, number, 2) * 2 ** (bits - 8)).astype(
                "u1" if bits == 8 else "<u2"
            )
            frame = av.VideoFrame(stream.width, stream.height, stream.pix_fmt)
            for plane, values in zip(frame.planes, (levels[0], *levels[1:, ::2, ::2]), strict=True):
                np.frombuffer(plane, levels.dtype).reshape(len(values), -1)[:, : values.shape[1]] = values
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return io.BytesIO(file.getvalue())


def first(file):
    clip = load_frames(file)
    frame = next(iter(clip))
    assert frame.size == clip.size
    return frame


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("matrix", "code"), [(601, 6), (601, 5), (709, 1), (2020, 9)])
def test_range_and_matrix_are_as_tagged(av, matrix, code, full):
    file = film(av, ycbcr(card(), matrix, full), colorspace=code, color_range=1 + full)
    assert_allclose(corners(first(file)), CORNERS, atol=2)


@pytest.mark.parametrize(("size", "matrix"), [((64, 32), 601), ((1280, 32), 709)])
def test_an_untagged_matrix_is_guessed_from_the_size(av, size, matrix):
    assert_allclose(corners(first(film(av, ycbcr(card(*size), matrix)))), CORNERS, atol=2)


def test_ten_bits_are_kept(av):
    luma = np.tile(np.arange(500, 564) / 4, (32, 1))
    frame = first(film(av, np.stack([luma, luma * 0 + 128, luma * 0 + 128]), bits=10))
    greys = gpukern.image_to_array(frame)[..., 1]
    assert (np.diff(greys) > 0).all()
    assert_allclose(greys, (luma - 16) / 219, atol=0.0005)


@pytest.mark.parametrize("full", [False, True])
def test_ten_bit_colours(av, full):
    planes = ycbcr(card(), 709, full)
    if full:  # such levels are not simply four times those of 8 bits
        planes = np.concatenate([planes[:1] * 1023 / 1020, (planes[1:] - 128) * 1023 / 1020 + 128])
    frame = first(film(av, planes, bits=10, colorspace=1, color_range=1 + full))
    assert_allclose(corners(gpukern.image_to_array(frame)), CORNERS / 255, atol=2 / 1023)


@pytest.mark.parametrize(("curve", "grey", "paper"), [(18, 0.38, 0.75), (16, 0.38, 0.58)])
def test_hdr_is_converted_with_a_warning(av, curve, grey, paper):
    """Those are the signals of a grey card of 26 cd/m² and of paper of 203, in HLG and in PQ."""
    luma = np.tile(16 + 219 * np.repeat([grey, paper, 0.9, 1], 16), (32, 1))
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": curve, "color_range": 1}
    with pytest.warns(gpukern.KernelWarning, match="HDR"):
        frame = first(film(av, np.stack([luma, luma * 0 + 128, luma * 0 + 128]), bits=10, **tags))
    levels = gpukern.image_to_array(frame)[0, 8::16, :3]
    assert_allclose(levels[0], icc.encoded(26 / 203), atol=0.005)
    assert (levels[1] > 0.9).all() and (np.diff(levels, axis=0) > 0).all()


def test_wide_primaries_are_converted(av):
    red = icc.encoded(np.full((32, 64, 3), (0.6274, 0.0691, 0.0164))) * 255  # BT.709's, in BT.2020
    with pytest.warns(gpukern.KernelWarning, match="wide-gamut"):
        frame = first(film(av, ycbcr(red, 2020), bits=10, colorspace=9, color_primaries=9))
    assert_allclose(frame.getpixel((5, 5)), (255, 0, 0), atol=4)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_turned_upright(av, turns, mirrored):
    if int(av.__version__.partition(".")[0]) < 18:
        pytest.skip("this PyAV cannot write a rotation")

    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)  # anticlockwise, and then the mirror

    frame = first(film(av, ycbcr(card(), 601), prepare=turn))
    assert frame.size == ((32, 64) if turns % 2 else (64, 32))
    assert_allclose(corners(frame), np.rot90(CORNERS, turns)[:, :: -1 if mirrored else 1], atol=2)


def test_pixels_become_square(av):
    assert first(film(av, ycbcr(card()), sample_aspect_ratio=Fraction(3, 2))).size == (96, 32)


KINDS = [("mp4", "libx264"), ("matroska", "libx264"), ("avi", "mpeg4"), ("mpegts", "libx264")]


@pytest.mark.parametrize(("kind", "codec"), KINDS)
def test_containers(av, kind, codec):
    clip = load_frames(film(av, ycbcr(card()), 30, kind, codec))
    assert (len(clip), clip.fps, [frame.info["duration"] for frame in clip]) == (30, 25, [40] * 30)


def test_a_trimmed_mp4_starts_where_its_edit_list_says(av, tmp_path):
    save_animation([np.full((16, 16), 8 * n, np.uint8) for n in range(30)], tmp_path / "a.mp4")
    with av.open(str(tmp_path / "a.mp4")) as whole, av.open(str(tmp_path / "b.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(whole.streams[0])
        for packet in whole.demux():
            if packet.size:
                cut = 10 * packet.duration
                packet.pts, packet.dts, packet.stream = packet.pts - cut, packet.dts - cut, stream
                trimmed.mux(packet)
    clip = load_frames(tmp_path / "b.mp4")
    assert (len(clip), clip.duration) == (20, 0.8)
    assert_allclose([frame.getpixel((8, 8))[1] for frame in clip], np.arange(10, 30) * 8, atol=3)


def test_a_fragmented_mp4(av):
    clip = load_frames(
        film(av, ycbcr(card()), 30, options={"movflags": "frag_keyframe+empty_moov"}, gop_size=5)
    )
    assert (len(clip), len(list(clip)), clip.fps) == (30, 30, 25)


@pytest.mark.parametrize("extension", ["mp4", "mov", "mkv", "webm"])
def test_what_is_written_is_tagged_bt709_and_is_so(av, tmp_path, extension):
    path = tmp_path / f"50% a:b.{extension}"
    save_animation([card()] * 3, path)
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    frame = frames[0]
    assert (len(frames), frame.format.name, frame.colorspace, frame.color_range) == (3, "yuv420p", 1, 1)
    planes = [
        np.frombuffer(plane, "u1").reshape(plane.height, -1)[:, : plane.width, None] for plane in frame.planes
    ]
    assert_allclose([corners(plane)[..., 0] for plane in planes], ycbcr(CORNERS), atol=2)
    assert_allclose(corners(first(path)), CORNERS, atol=4)
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("extension", ["mp4", "mkv", "webm"])
@pytest.mark.parametrize("size", [(63, 32), (64, 33), (1, 1)])
def test_odd_sizes_come_back(tmp_path, size, extension):
    save_animation([card(*size)], tmp_path / f"a.{extension}")
    frame = first(tmp_path / f"a.{extension}")
    assert frame.size == size
    assert_allclose(corners(frame), corners(card(*size)), atol=5)


@pytest.mark.parametrize("extension", ["mp4", "webm"])
@pytest.mark.parametrize("fps", [0.5, 24, 29.97, Fraction(30000, 1001), 240])
def test_frame_rates(tmp_path, fps, extension):
    save_animation([card()] * 12, tmp_path / f"a.{extension}", fps)
    clip = load_frames(tmp_path / f"a.{extension}")
    assert (len(clip), clip.fps, clip.duration) == (
        12,
        pytest.approx(fps, 1e-5),
        pytest.approx(12 / fps, 1e-5),
    )


@pytest.mark.parametrize("extension", ["mp4", "mkv", "webm"])
def test_frames_of_different_lengths(tmp_path, extension):
    durations = [0.03, 0.5, 0.07, 0.04, 0.04, 1.25]
    save_animation([card()] * 6, tmp_path / f"a.{extension}", durations=durations)
    assert_allclose(load_frames(tmp_path / f"a.{extension}").durations, durations)


def test_arrays_through_a_colour_map(gpu, tmp_path):
    frames = (xp.full((16, 16), n, device=gpu) * 0.5 for n in range(5))
    save_animation(frames, tmp_path / "a.mp4", cmap="gray", vmin=0, vmax=2)
    levels = [np.asarray(frame)[8, 8, 1] for frame in load_frames(tmp_path / "a.mp4")]
    assert_allclose(levels, [0, 64, 128, 192, 255], atol=2)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"precious")
    with pytest.raises(gpukern.ArgumentError, match="frame 70"):
        save_animation([card()] * 70 + [None], tmp_path / "a.mp4")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"precious"]


@pytest.mark.parametrize(("kind", "codec"), KINDS[:3])
def test_a_file_that_is_cut_short_says_so(av, kind, codec):
    data = film(av, np.random.default_rng(0).uniform(16, 235, (3, 32, 64)), 40, kind, codec).getvalue()
    for length in (30, len(data) // 2):
        with pytest.raises(PictureError, match="cut short"):
            for _ in load_frames(io.BytesIO(data[:length])):
                pass


def test_damage_after_the_index(av, tmp_path):
    save_animation(np.random.default_rng(0).integers(0, 256, (20, 32, 64), np.uint8), tmp_path / "a.mp4")
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(tmp_path / "a.mp4")) as container:
        edge = list(container.demux())[10].pos
    for damaged in (data[:edge], data[: edge + 99], data[:edge] + bytes(300) + data[edge + 300 :]):
        seen = []
        with pytest.raises(PictureError, match="damaged or cut short"):
            for frame in load_frames(io.BytesIO(damaged)):
                seen.append(frame)
        assert_array_equal(seen[0], first(tmp_path / "a.mp4"))


def test_sound_alone_and_huge_frames_are_refused(av, monkeypatch):
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        stream, frame = (
            container.add_stream("aac", 8000),
            av.AudioFrame.from_ndarray(np.zeros((2, 1024), "f4"), "fltp"),
        )
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(PictureError, match="has no video"):
        load_frames(io.BytesIO(file.getvalue()))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for size in ((64, 32), (1280, 720)):
        with pytest.raises(PictureError, match="too large"):
            load_frames(film(av, ycbcr(card(*size))))


def test_memory_is_flat(tmp_path):
    process, sizes = need("psutil").Process(), []

    def measured(frames):
        for frame in frames:
            sizes.append(process.memory_info().rss)
            yield frame

    save_animation([card(320, 240)] * 300, tmp_path / "a.mp4")
    save_animation(measured(load_frames(tmp_path / "a.mp4")), tmp_path / "b.mp4")
    assert sizes[-1] - sizes[150] < 150 * 320 * 240 / 2  # half of those frames' luma
