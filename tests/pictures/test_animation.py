import io
import itertools
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

import gpukern
from gpukern import color, save_animation, thread


@pytest.fixture(params=["gif", "webp"])
def path(request, tmp_path):
    return tmp_path / f"film.{request.param}"


def played(path):
    """Each frame's RGBA pixels, and its milliseconds."""
    with Image.open(path) as film:
        frames = [(np.asarray(f.convert("RGBA")), f.info["duration"]) for f in ImageSequence.Iterator(film)]
    return np.stack([pixels for pixels, _ in frames]), [duration for _, duration in frames]


def grey(level, shape=(3, 5)):
    return np.full(shape, level, np.uint8)


def stripes(number):
    color(number / 255, thread.x / 255, thread.y / 255)


def test_every_kind_of_picture_is_a_frame(gpu, path):
    pixels = np.random.default_rng(0).integers(0, 256, (7, 5, 7, 4), np.uint8)
    pixels[..., 3] = 255
    pixels[5:, ..., :3] = pixels[5:, ..., :1]
    frames = [
        gpukern.Canvas(pixels[0]),
        gpu.upload(Image.fromarray(pixels[1])),
        Image.fromarray(pixels[2, ..., :3]),
        np.asfortranarray(pixels[3]),
        pixels[4, ..., :3],
        pixels[5, ..., 0],
        Image.fromarray(pixels[6, ..., 0] * np.uint16(257)),
    ]
    save_animation(frames, path)
    assert_array_equal(played(path)[0], pixels)


def test_an_array_of_frames_is_a_sequence(path):
    frames = np.random.default_rng(0).integers(0, 256, (3, 4, 4, 3), np.uint8)
    save_animation(frames, str(path))
    assert_array_equal(played(path)[0][..., :3], frames)


@pytest.mark.parametrize("immutable", [False, True])
def test_a_generator_of_textures_needs_one_storage(new_gpu, path, immutable):
    gpu = new_gpu()
    draw = gpu.kernel(stripes, output=[5, 3], graphical=True, pipeline=True, immutable=immutable)
    save_animation((draw(number) for number in range(12)), path)
    expected = [[[(number, x, y, 255) for x in range(5)] for y in range(3)] for number in range(12)]
    assert_array_equal(played(path)[0], expected)
    assert (gpu.memory().allocations, gpu.memory().textures) == (1, 0)


def test_a_list_of_a_mutable_kernels_results_is_stale(gpu, path):
    draw = gpu.kernel(stripes, output=[5, 3], graphical=True, pipeline=True)
    with pytest.raises(gpukern.StaleTextureError):
        save_animation([draw(0), draw(1)], path)


def test_frames_do_not_pile_up_on_the_host(path):
    shape = (100, 100, 4)
    save_animation([grey(255, shape)], path)  # the imports are not what is measured
    tracemalloc.start()
    try:
        save_animation((grey((level, 0, 0, 255), shape) for level in range(60)), path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * np.prod(shape)


def test_each_frame_is_read_before_the_next_is_made(path):
    def reusing_one_array():
        array = grey(0)
        for level in range(3):
            array[:] = level
            yield array

    save_animation(reusing_one_array(), path)
    assert played(path)[0][:, 0, 0, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("fps", [0.5, 24, 29.97, 50])
def test_timing_does_not_drift(path, fps):
    save_animation([grey(0)] * 40, path, fps=fps)
    ends = list(itertools.accumulate(played(path)[1]))
    half_a_tick = 5 if path.suffix == ".gif" else 0.5
    assert_allclose(ends, np.arange(1, 41) * 1000 / fps, rtol=0, atol=half_a_tick)


def test_one_frame_is_enough(path):
    save_animation([grey(9)], path, fps=4)
    pixels, durations = played(path)
    assert (pixels[:, 0, 0].tolist(), durations) == ([[9, 9, 9, 255]], [250])


@pytest.mark.parametrize("loop", [True, False])
def test_looping(path, loop):
    save_animation([grey(0), grey(1)], path, loop=loop)
    with Image.open(path) as film:
        assert film.info.get("loop", 1) == (0 if loop else 1)


def test_a_frame_does_not_show_through_the_next(path):
    frames = np.zeros((3, 2, 3, 4), np.uint8)
    for number in range(3):
        frames[number, :, number] = 200, 100, number, 255
    save_animation(frames, path)
    pixels = played(path)[0]
    assert_array_equal(pixels * (pixels[..., 3:] > 0), frames)


@pytest.mark.parametrize("quality", [None, 50])
def test_webp_keeps_partial_alpha_and_is_lossless_unless_told(tmp_path, quality):
    frames = np.random.default_rng(0).integers(0, 256, (2, 9, 11, 4), np.uint8)
    frames[0, ..., 3] = 255
    save_animation(frames, tmp_path / "a.webp", quality=quality)
    pixels = played(tmp_path / "a.webp")[0]
    assert_array_equal(pixels[..., 3], frames[..., 3])
    assert (pixels == frames).all() == (quality is None)


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        ([], {}, "empty"),
        ([grey(0), grey(0), grey(0, (5, 3))], {}, "frame 0 is 5x3, frame 2 is 3x5"),
        ([grey(0), None], {}, "frame 1 is None"),
        ([grey(0) * 1j], {}, "frame 0 is an array of complex"),
        ([grey(0)] * 2, {"durations": [1]}, "more frames than the 1"),
        ([grey(0)], {"durations": [1, 1]}, "fewer frames than the 2"),
        ([grey(0)], {"durations": [0]}, "any time"),
        ([grey(0)], {"durations": [-1]}, "seconds from 0"),
        ([grey(0)], {"durations": [0.001]}, "browsers"),
        ([grey(0)], {"durations": 1}, "list of seconds"),
        ([grey(0)], {"durations": [1], "fps": 1}, "not both"),
        ([grey(0, (3, 5, 2))], {}, "frame 0 is a .3, 5, 2. uint8 array"),
        ([grey(0, (0, 5))], {}, "frame 0 has no pixels"),
        ([grey(0, (1, 65536))], {}, "pixels a side"),
        (grey(0, (3, 5, 3)), {}, "one picture"),
        (Image.new("RGB", (2, 2)), {}, "one picture"),
        (stripes, {}, "not function"),
        ([grey(0)], {"fps": 0}, "fps"),
        ([grey(0)], {"fps": float("nan")}, "fps"),
        ([grey(0)], {"fps": "25"}, "fps"),
        ([grey(0)], {"fps": 120}, "browsers"),
        ([grey(0)], {"quality": 101}, "quality"),
    ],
)
def test_a_refusal_leaves_the_old_file(path, frames, options, cause):
    path.write_bytes(b"precious")
    with pytest.raises(gpukern.GpuKernError, match=cause):
        save_animation(frames, path, **options)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: b"precious"}


def test_a_texture_of_numbers_that_are_no_levels_is_refused_by_number(gpu, path):
    with pytest.raises(gpukern.ArgumentError, match="(?s)frame 1.*cmap"):
        save_animation([grey(0), gpu.upload(np.full((3, 5), 300))], path)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.xyz", {}, ".gif or .webp"),
        ("a.gif", {"fps": 60}, "save a .webp"),
        ("absent/a.gif", {}, "folder does not exist"),
    ],
)
def test_a_bad_request_is_refused_before_any_frame_is_drawn(tmp_path, name, options, cause):
    frames = iter([grey(0)])
    with pytest.raises(gpukern.GpuKernError, match=cause):
        save_animation(frames, tmp_path / name, **options)
    assert len(list(frames)) == 1


@pytest.mark.parametrize("error", [KeyboardInterrupt(), FileNotFoundError("the user's own")])
def test_the_generators_error_passes_unchanged(path, error):
    def failing():
        yield grey(0)
        raise error

    with pytest.raises(type(error)) as caught:
        save_animation(failing(), path)
    assert caught.value is error
    assert os.listdir(path.parent) == []


@pytest.mark.parametrize(
    ("terminal", "wanted", "frames", "last_line"),
    [
        (True, True, [grey(0)] * 3, f"[{'#' * 24}] 3/3 frames  a.gif\n"),
        (True, True, (grey(0) for _ in range(3)), "frame 3  a.gif\n"),
        (True, False, [grey(0)], ""),
        (False, True, [grey(0)], ""),
    ],
)
def test_progress_shows_only_on_a_terminal(tmp_path, monkeypatch, terminal, wanted, frames, last_line):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("COLUMNS", "80")
    save_animation(frames, tmp_path / "a.gif", progress=wanted)
    assert stream.getvalue().split("\r")[-1] == last_line


def test_the_bar_leaves_no_thread_and_no_start_method(tmp_path):
    program = """
import multiprocessing, sys, threading, numpy, gpukern
sys.stderr.isatty = lambda: True
gpukern.save_animation([numpy.zeros((2, 2), "u1")], sys.argv[1])
print(threading.active_count(), multiprocessing.get_start_method(allow_none=True))
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "a.gif"], capture_output=True, text=True)
    assert "1/1 frames" in done.stderr
    assert done.stdout == "1 None\n"
