"""`show`, in a real window on a virtual display. Each test acts on the window from inside `draw`."""

import ctypes
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageGrab

import gpukern
from gpukern import Slider, Toggle, color, show, thread

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
BLANK = np.zeros((30, 40), np.uint8)
PATIENCE = 600  # frames


def xdotool(*words):
    command = ["xdotool", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=20).stdout


def window():
    return int(xdotool("search", "--onlyvisible", "--pid", os.getpid()))


def screenshot(display):
    place = dict(line.split("=") for line in xdotool("getwindowgeometry", "--shell", window()).split())
    x, y, width, height = (int(place[name]) for name in ("X", "Y", "WIDTH", "HEIGHT"))
    return np.asarray(ImageGrab.grab((x, y, x + width, y + height), xdisplay=display))


def click_the_close_button(display):
    """Send what a window manager would; Xvfb has none."""
    pointer, long = ctypes.c_void_p, ctypes.c_long

    class ClientMessage(ctypes.Structure):
        _fields_ = [
            *[("type", ctypes.c_int), ("serial", long), ("sent", ctypes.c_int), ("display", pointer)],
            *[("window", long), ("message", long), ("format", ctypes.c_int), ("data", long * 24)],
        ]

    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype, x11.XInternAtom.restype = pointer, long
    server = pointer(x11.XOpenDisplay(display.encode()))
    event = ClientMessage(type=33, window=window(), format=32)
    event.message = x11.XInternAtom(server, b"WM_PROTOCOLS", 0)
    event.data[0] = x11.XInternAtom(server, b"WM_DELETE_WINDOW", 0)
    x11.XSendEvent(server, long(event.window), 0, long(0), ctypes.byref(event))
    x11.XCloseDisplay(server)


def play(script, picture=lambda: BLANK, **options):
    """Run a generator beside an open window. At each `yield condition` it waits for such a frame."""
    steps, condition, finished = script(), lambda frame: frame.number > 0, []

    def draw(frame):
        nonlocal condition
        if not finished and condition(frame):
            condition = next(steps, None)
            if condition is None:
                finished.append(frame)
                xdotool("windowfocus", window(), "key", "Escape")
        assert frame.number < PATIENCE - 1, f"still waiting at {frame}"
        return picture()

    show(draw, frames=PATIENCE, **options)
    assert finished


def test_with_no_library_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(gpukern.BackendError, match=r"(?s)pygame-ce.*`window` extra.*save_animation"):
        show(lambda frame: BLANK)


@pytest.mark.parametrize(
    ("draw", "options", "cause"),
    [
        ("photo.png", {}, "load_image"),
        (np.zeros(5), {}, "not a picture"),
        (BLANK, {"cmap": "nonesuch"}, "no colour map"),
        (print, {"controls": [1]}, "dict by name"),
        (print, {"controls": {"speed": 3}}, "'speed' is 3"),
        (print, {"controls": {"speed": (2, 1)}}, "'speed'.*less than"),
        (print, {"frames": 0}, "frames"),
        (print, {"fps": -1}, "fps"),
        (print, {"scale": 1.5}, "scale"),
    ],
)
def test_bad_arguments(draw, options, cause):
    with pytest.raises(gpukern.GpuKernError, match=cause):
        show(draw, **options)


def test_importing_gpukern_loads_no_picture_library():
    code = "import sys, gpukern; print([name for name in ('PIL', 'pygame') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("driver", [None, "x11"])
def test_with_no_display_it_points_to_save_animation(window_extra, tmp_path, driver):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    env = {name: value for name, value in os.environ.items() if name not in unset}
    env |= {"XDG_RUNTIME_DIR": str(tmp_path)} | ({"SDL_VIDEODRIVER": driver} if driver else {})
    code = "import gpukern; gpukern.show(print, frames=1)"
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert "BackendError: there is no display" in result.stderr
    assert "save_animation" in result.stderr
    assert result.stdout == ""


@pytest.mark.slow
def test_the_window_shows_what_the_kernel_drew(display, gpu):
    def ramp():
        color(thread.x / 255, thread.y / 255, 1)

    def script():
        expected = np.uint8([[(x // 3, y // 3, 255) for x in range(21 * 3)] for y in range(10 * 3)])
        yield lambda frame: np.array_equal(screenshot(display), expected)

    play(script, gpu.kernel(ramp, output=[21, 10], graphical=True, pipeline=True), scale=3)


@pytest.mark.slow
def test_transparent_parts_are_black(display):
    def script():
        yield lambda frame: (screenshot(display) == (51, 20, 0)).all()

    play(script, lambda: np.full((30, 40, 4), (255, 100, 0, 51), np.uint8))


@pytest.mark.slow
def test_frames_are_numbered_and_paced(display):
    seen = []
    started = time.perf_counter()
    show(lambda frame: seen.append(frame) or BLANK, frames=5, fps=20)
    elapsed = time.perf_counter() - started
    assert [frame.number for frame in seen] == [0, 1, 2, 3, 4]
    assert seen[0].time == 0
    assert all(frame.number / 20 - 1e-6 <= frame.time < elapsed for frame in seen)


@pytest.mark.slow
def test_mouse_and_keys(display):
    def script():
        xdotool("mousemove", "--window", window(), 4 * 31 + 3, 4 * 5)
        yield lambda frame: frame.mouse == (31, 5) and not frame.pressed
        xdotool("click", 1)  # down and up again before the next frame
        yield lambda frame: frame.pressed
        yield lambda frame: not frame.pressed
        xdotool("mousedown", 1, "mousemove", 639, 479)
        yield lambda frame: frame.mouse == (39, 29) and frame.pressed
        xdotool("mouseup", 1, "windowfocus", window(), "keydown", "a", "key", "Left")
        yield lambda frame: frame.keys == {"a", "left"}
        yield lambda frame: frame.keys == {"a"} and not frame.pressed
        xdotool("keyup", "a")
        yield lambda frame: not frame.keys

    play(script, scale=4)


@pytest.mark.slow
def test_every_button_and_the_wheel(display):
    def script():
        xdotool("mousemove", "--window", window(), 5, 5)
        for number, name in {1: "left", 2: "middle", 3: "right", 8: "back", 9: "forward"}.items():
            xdotool("mousedown", number)
            yield lambda frame: frame.buttons == frame.clicked == {name} and frame.pressed == (number == 1)
            yield lambda frame: frame.buttons == {name} and not frame.clicked
            xdotool("mouseup", number)
            yield lambda frame: not frame.buttons
        for number, turn in {4: (1, 0), 5: (-1, 0), 6: (0, -1), 7: (0, 1)}.items():
            xdotool("click", number)
            yield lambda frame: (frame.wheel, frame.wheel_x) == turn and not frame.buttons
            yield lambda frame: frame.wheel == frame.wheel_x == 0

    play(script)


@pytest.mark.slow
def test_a_held_key_is_struck_once(display):
    seen = []

    def script():
        xdotool("windowfocus", window(), "keydown", "space")
        yield lambda frame: seen.append(frame) or (len(seen) > 2 and frame.time > seen[0].time + 1)
        xdotool("keyup", "space")
        yield lambda frame: not frame.keys

    play(script)  # after a second, X has begun to repeat the key
    assert [frame.struck for frame in seen if frame.struck] == [{"space"}]
    assert seen[-1].keys == {"space"}
    assert seen[-1].dt == pytest.approx(seen[-1].time - seen[-2].time)


@pytest.mark.slow
def test_sliders_and_toggles(display):
    size = Slider(1, 9, 5, step=2)
    controls = {"gain": (0, 2, 1), "size": size, "lit": Toggle(key="space")}
    rows = [30 + 18 + 26 * row for row in range(3)]

    def point(x, y, *more):
        xdotool("mousemove", "--window", window(), x, y, *more)

    def script():
        yield lambda frame: frame.controls == {"gain": 1.0, "size": 5, "lit": False}
        xdotool("windowfocus", window())  # as a window manager would; SDL follows a drag only then
        yield lambda frame: True
        before = screenshot(display)
        middle = before.shape[1] // 2
        point(middle + 20, rows[0], "mousedown", 1)
        yield lambda frame: 1 < frame.controls["gain"] < 2
        xdotool("mousemove", 639, 0)  # the drag leaves the window
        yield lambda frame: frame.controls["gain"] == 2 and not frame.buttons and frame.mouse == (0, 0)
        xdotool("mousemove", 0, 0)
        yield lambda frame: frame.controls["gain"] == 0
        xdotool("mouseup", 1)
        point(middle, rows[1])
        yield lambda frame: True
        point(middle, rows[1], "click", 4)
        yield lambda frame: frame.controls["size"] == 7 and not frame.wheel
        point(20, rows[2], "click", 1)
        yield lambda frame: frame.controls["lit"] and not frame.clicked
        assert (screenshot(display) != before).any()
        xdotool("windowfocus", window(), "key", "space")
        yield lambda frame: not frame.controls["lit"]
        size.value = 3
        yield lambda frame: frame.controls["size"] == 3
        point(middle, 10, "mousedown", 1)  # a drag from the picture over a slider leaves that alone
        point(middle, rows[0])
        yield lambda frame: frame.pressed and frame.mouse[1] == 29 and frame.controls["gain"] == 0
        xdotool("mouseup", 1)
        yield lambda frame: not frame.pressed

    xdotool("mousemove", 639, 479)
    play(script, controls=controls)
    assert size.value == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controls", "cause"),
    [({"a": Toggle(key="spacebar")}, "'spacebar'"), ({f"n{n}": (0, 1) for n in range(99)}, "too many")],
)
def test_controls_that_cannot_work_are_refused(display, controls, cause):
    with pytest.raises(gpukern.KernelValueError, match=cause):
        show(BLANK, controls=controls)
    show(BLANK, frames=1)


@pytest.mark.slow
def test_draw_can_end_the_loop(display):
    seen = []

    def draw(frame):
        seen.append(frame.number)
        return frame.stop() if frame.number == 2 else BLANK

    show(draw, frames=PATIENCE)
    assert seen == [0, 1, 2]


@pytest.mark.slow
def test_an_array_is_shown_through_a_colour_map(display, gpu):
    field = gpukern.xp.reshape(gpukern.xp.arange(256, device=gpu), (16, 16)) * 0.5 - 7
    expected = np.arange(256).reshape(16, 16, 1) * [1, 0, 0]

    def script():
        yield lambda frame: np.array_equal(screenshot(display), expected)

    play(script, lambda: field, cmap=["black", "red"])
    show(field, cmap="dusk", frames=2)


@pytest.mark.slow
def test_a_sequence_is_played_once(display):
    def frames():
        yield BLANK + 77
        seen.append(screenshot(display))
        yield BLANK

    seen = []
    show(frames())
    assert (seen[0] == 77).all()


@pytest.mark.slow
def test_a_resized_window_fits_the_picture_and_the_mouse_follows(display):
    def script():
        xdotool("windowsize", window(), 200, 60)
        expected = np.zeros((60, 200, 3), np.uint8)
        expected[:, 60:140] = 255
        yield lambda frame: np.array_equal(screenshot(display), expected)
        xdotool("mousemove", "--window", window(), 60 + 2 * 7, 2 * 20)
        yield lambda frame: frame.mouse == (7, 20)

    play(script, lambda: BLANK + 255)


@pytest.mark.slow
def test_a_picture_larger_than_the_screen_is_shrunk(display):
    def script():
        assert_array_equal(screenshot(display).shape, (50, 640, 3))
        yield lambda frame: screenshot(display).min() > 240

    play(script, lambda: np.full((100, 1280), 255, np.uint8))


@pytest.mark.slow
def test_the_close_button_ends_it(display):
    def draw(frame):
        if frame.number == 1:
            click_the_close_button(display)
        assert frame.number < PATIENCE
        return BLANK

    show(draw)
    with pytest.raises(subprocess.CalledProcessError):
        window()


@pytest.mark.slow
def test_an_error_in_draw_closes_the_window(display):
    with pytest.raises(gpukern.ArgumentError, match="returned for frame 2 is None"):
        show(lambda frame: BLANK if frame.number < 2 else None)
    with pytest.raises(subprocess.CalledProcessError):
        window()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["game_of_life", "gray_scott", "mandelbrot_zoom", "photo_edges", "ray_march", "stable_fluids"]
)
def test_the_examples_open_a_window(display, name, tmp_path, monkeypatch):
    def show_and_look(draw, **options):
        def looking(frame):
            if frame.number == 1:
                windows.append(window())
            return draw(frame)

        show(looking, **options)

    windows = []
    Image.effect_noise((40, 30), 50).save(tmp_path / "photo.png")
    photo = [str(tmp_path / "photo.png")] if name == "photo_edges" else []
    monkeypatch.setattr(sys, "argv", [name, *photo, "--window", "--frames", "2"])
    monkeypatch.setattr(gpukern, "show", show_and_look)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert len(windows) == 1
