"""Fixtures for what only a fresh process, or an X server, can show."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATIENCE = 120
PRELUDE = """\
import os, sys
import numpy as np
import gpukern
from gpukern import thread

def increment(v):
    return v[thread.x] + 1

def resident():
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
"""


@pytest.fixture
def python(tmp_path):
    """Runs a script, after PRELUDE, in a new process with no display. It must succeed."""

    def run(script, *, path=(), **environment):
        file = tmp_path / "script.py"
        file.write_text(PRELUDE + textwrap.dedent(script))
        ours = ("GPUKERN_MODE", "GPUKERN_DEVICE", "DISPLAY")
        inherited = {name: value for name, value in os.environ.items() if name not in ours}
        search = os.pathsep.join(map(str, [*path, ROOT, ROOT / "transpiler", *sys.path]))
        done = subprocess.run(
            [sys.executable, file],
            env={**inherited, "PYTHONPATH": search, **environment},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def linux():
    if sys.platform != "linux":
        pytest.skip("this test relies on Linux")


@pytest.fixture(scope="module")
def display():
    """The name of a private X server."""
    if shutil.which("Xvfb") is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "64x64x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            server.terminate()
