"""A user's kernels are ordinary Python to mypy and ruff."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.extras import need


@pytest.fixture
def python(tmp_path):
    """Runs outside the checkout, so that none of the project's settings apply."""
    shutil.copy(Path(__file__).with_name("user_program.py"), tmp_path)
    return lambda *args: subprocess.run([sys.executable, *args], cwd=tmp_path, capture_output=True, text=True)


def test_the_program_runs(python):
    result = python("user_program.py")
    assert result.stdout == "144.0 (8, 6) 3 0\n", result.stderr


@pytest.mark.slow
def test_mypy_passes_it_and_finds_a_mistake_in_another(python, tmp_path):
    need("mypy")
    (tmp_path / "mistake.py").write_text("from gpukern import thread\n\nrow = thread.row\n")
    result = python("-m", "mypy", "--strict", "user_program.py", "mistake.py")
    errors = [line for line in result.stdout.splitlines() if ": error:" in line]
    assert errors == ['mistake.py:3: error: "Thread" has no attribute "row"  [attr-defined]'], result.stderr


@pytest.mark.slow
def test_ruff_passes_it(python):
    need("ruff")
    rules = "E,W,F,N,B,UP,ANN,ARG,SIM,RET,NPY,RUF"
    result = python("-m", "ruff", "check", "--isolated", "--line-length=110", f"--select={rules}", ".")
    assert result.returncode == 0, result.stdout + result.stderr
