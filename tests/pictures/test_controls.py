import numpy as np
import pytest

import gpukern
from gpukern import Frame, Slider, Toggle
from gpukern.pictures.live.controls import move_knob


@pytest.mark.parametrize(
    ("slider", "position", "value"),
    [
        (Slider(0, 1), 0.25, 0.25),
        (Slider(0, 1), 7, 1.0),
        (Slider(0, 10, step=1), 0.26, 3),
        (Slider(0, 10, step=4), 1, 8),
        (Slider(0, 1, step=0.1), 0.31, 0.3),
        (Slider(0, 0.3, step=0.1), 1, 0.3),
        (Slider(1, 10000, log=True), 0.5, 100.0),
    ],
)
def test_where_the_knob_is_decides_the_value(slider, position, value):
    move_knob(slider, position)
    assert (slider.value, type(slider.value)) == (value, type(value))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Slider(1, 1), "less than"),
        (lambda: Slider(0, np.inf), "finite"),
        (lambda: Slider("0", 1), "a number"),
        (lambda: Slider(0, 1, 2), "outside"),
        (lambda: Slider(0, 1, step=0), "step"),
        (lambda: Slider(0, 1, log=True), "above 0"),
        (lambda: Toggle("yes"), "True or False"),
        (lambda: Toggle(key=3), "a name"),
    ],
)
def test_bad_controls(make, cause):
    with pytest.raises(gpukern.GpuKernError, match=cause):
        make()


def test_a_frame_made_by_hand_takes_controls_or_values():
    frame = Frame(controls={"a": Slider(2, 5), "b": (0, 1, 0.5), "c": Toggle(True), "d": 3, "e": False})
    assert frame.controls == {"a": 2, "b": 0.5, "c": True, "d": 3, "e": False}
    assert not frame.stopped
    frame.stop()
    assert frame.stopped
    assert len({Frame(1, 0.5, (2, 3), True, frozenset("a")), Frame()}) == 2
