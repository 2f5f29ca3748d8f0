import numpy as np
import pytest
from PIL import Image

import gpukern
from gpukern.__main__ import main
from gpukern.cli import diagnosis


@pytest.fixture
def default(compiled_gpu):
    gpukern.set_default_gpu(compiled_gpu)
    yield compiled_gpu
    gpukern.set_default_gpu(None)


def test_info_reports_the_renderer_and_passes_its_self_test(default, capsys):
    assert main(["info"]) == 0
    printed = capsys.readouterr().out
    for expected in (f"mode: {default.mode}", default.info.renderer, "software:", "elements:", "faults: ok"):
        assert expected in printed


def test_the_self_test_can_fail(default, capsys, monkeypatch):
    monkeypatch.setattr(diagnosis, "_maths", lambda a: a[gpukern.thread.x])
    assert main(["info"]) == 1
    assert "floats: FAILED" in capsys.readouterr().out


def test_demo_saves_a_pattern_and_prints_its_figures(default, capsys, tmp_path):
    assert main(["demo", "--size", "50", "--steps", "200", "--output", str(tmp_path / "demo.png")]) == 0
    with Image.open(tmp_path / "demo.png") as picture:
        red = np.asarray(picture)[..., 0]
    assert red.shape == (50, 50)
    assert 0.02 < (red > 128).mean() < 0.9
    printed = capsys.readouterr().out
    assert "ms each" in printed
    assert "at the peak" in printed
    info = gpukern.default_gpu().info
    assert ("GPUKERN_MODE=fastest" in printed) == (info.software and info.stage != "llvm")


def test_a_picture_that_cannot_be_saved_is_one_line(default, capsys, tmp_path):
    assert main(["demo", "--size", "8", "--steps", "2", "--output", str(tmp_path / "no" / "demo.png")]) == 1
    assert "demo.png" in capsys.readouterr().err
