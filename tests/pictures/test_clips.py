"""Reading the frames of animations."""

import io
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import PictureError, load_frames, save_animation, thread

FRAMES = np.zeros((3, 20, 30, 4), np.uint8)
FRAMES[..., 3] = 255
FRAMES[:, :, :, 2] = np.arange(30) * 8
for n in range(3):
    FRAMES[n, 2:6, 5 * n : 5 * n + 4, 0] = 250  # so that encoders store only what changes


def encoded(kind, frames=FRAMES[..., :3], **options):
    file, (first, *rest) = io.BytesIO(), map(Image.fromarray, frames)
    first.save(file, kind, save_all=True, append_images=rest, lossless=True, **options)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_whole_frames_with_their_durations(kind):
    clip = load_frames(encoded(kind, duration=[30, 500, 70], loop=0))
    assert (len(clip), clip.size, clip.loop, clip.durations, clip.fps) == (
        3,
        (30, 20),
        True,
        (0.03, 0.5, 0.07),
        5,
    )
    assert_array_equal([np.asarray(frame) for frame in list(clip)], FRAMES)
    assert [(a.info["duration"], a == b) for a, b in zip(clip, clip, strict=True)] == [
        (30, True),
        (500, True),
        (70, True),
    ]


def test_an_untimed_gif_plays_as_in_a_browser():
    clip = load_frames(encoded("GIF"))
    assert (clip.durations, clip.loop) == ((0.1, 0.1, 0.1), False)


def test_the_picture_that_an_apng_has_for_old_viewers_is_no_frame():
    clip = load_frames(encoded("PNG", default_image=True, duration=40))
    assert_array_equal([np.asarray(frame) for frame in clip], FRAMES[1:])


def test_a_still_is_one_frame(tmp_path):
    Image.fromarray(FRAMES[0]).save(tmp_path / "a.png")
    (frame,) = load_frames(tmp_path / "a.png")
    assert_array_equal(frame, FRAMES[0])


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_filtering_a_file_in_place_keeps_its_timing(gpu, tmp_path, name):
    def mirror(image):
        return image[thread.y][29 - thread.x]

    save_animation(load_frames(encoded("PNG", duration=[30, 500, 70])), tmp_path / name)
    clip = load_frames(tmp_path / name)
    save_animation(map(gpu.kernel(mirror, graphical=True), clip), tmp_path / name, durations=clip.durations)
    again = load_frames(tmp_path / name)
    assert again.durations == (0.03, 0.5, 0.07)
    assert_array_equal([np.asarray(frame) for frame in again], FRAMES[:, :, ::-1])


def test_a_frame_too_short_for_browsers_borrows_from_the_next(tmp_path):
    save_animation(FRAMES, tmp_path / "a.gif", durations=[0.004, 0.096, 0.1])
    assert_allclose(load_frames(tmp_path / "a.gif").durations, [0.02, 0.08, 0.1])


def test_frames_do_not_pile_up(tmp_path):
    save_animation((np.full((100, 100), n, np.uint8) for n in range(60)), tmp_path / "a.gif")
    clip = load_frames(tmp_path / "a.gif")
    tracemalloc.start()
    try:
        levels = [np.asarray(frame)[0, 0, 0] for frame in clip]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert levels == list(range(60))
    assert peak < 15 * 100 * 100 * 4


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_damaged_and_huge_files(kind, monkeypatch):
    data = encoded(kind, np.random.default_rng(0).integers(0, 256, (3, 20, 30, 3), np.uint8)).getvalue()
    for tenths in (1, 5, 9):
        with pytest.raises(PictureError, match="cut short"):
            list(load_frames(io.BytesIO(data[: len(data) * tenths // 10])))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(PictureError, match="too large"):
        load_frames(io.BytesIO(data))


def test_what_is_no_animation(tmp_path):
    for file, cause in (
        (tmp_path / "absent.gif", "no file"),
        (io.BytesIO(), "empty"),
        (io.BytesIO(b"#EXTM3U\nother.ts\n"), "not a picture"),
        (encoded("TIFF"), "several pages"),
        (3, "load_frames takes a path"),
    ):
        with pytest.raises(gpukern.GpuKernError, match=cause):
            load_frames(file)


def test_video_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    video, frames = b"\0\0\0\x18ftypisom" + bytes(40), iter(FRAMES)
    with pytest.raises(PictureError, match="extra `video`"):
        load_frames(io.BytesIO(video))
    with pytest.raises(PictureError, match="extra `video`"):
        save_animation(frames, tmp_path / "a.mp4")
    assert len(list(frames)) == 3
    with pytest.raises(PictureError, match="load_frames"):
        gpukern.load_image(io.BytesIO(video))
