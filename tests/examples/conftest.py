"""Loads the programs of docs/examples on each compiled mode."""

import runpy
from pathlib import Path

import pytest

import gpukern
from gpukern.testing import assert_no_leaks

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def example(compiled_gpu, monkeypatch):
    monkeypatch.setattr(gpukern.api.default, "_default", compiled_gpu)
    with assert_no_leaks(compiled_gpu):
        yield lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))
