"""A fresh start for each test, and a virtual X display for those that open a real window."""

import importlib.util
import os
import shutil
import subprocess

import pytest

from gpukern.pictures.origins import latest_photo


@pytest.fixture(autouse=True)
def _no_latest_photo():
    """Or one test's photo would cause a warning in the next."""
    latest_photo.forget()
    yield
    latest_photo.forget()


def _need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")


@pytest.fixture(scope="session")
def window_extra():
    _need(importlib.util.find_spec("pygame"), "the extra `window`")


@pytest.fixture(scope="module")
def _xvfb(window_extra):
    for program in ("Xvfb", "xdotool"):
        _need(shutil.which(program), program)
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            server.terminate()


@pytest.fixture
def display(_xvfb, monkeypatch):
    monkeypatch.setenv("DISPLAY", _xvfb)
    monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
    return _xvfb
