"""These tests need the `cpu` extra. With GPUKERN_STAGE=llvm its absence is a failure, never a skip."""

import pytest

import gpukern
from tests.conftest import STAGE


@pytest.fixture(autouse=True)
def _llvmlite():
    if STAGE != "llvm":
        pytest.importorskip("llvmlite")


@pytest.fixture
def new_cpu(monkeypatch):
    """Makes GPUs that run machine code, under some more variables: `new_cpu(THREADS=3)`."""
    made = []

    def make(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"GPUKERN_{name}", str(value))
        made.append(gpukern.GPU("cpu", stage="llvm"))
        return made[-1]

    yield make
    for gpu in made:
        gpu.destroy()
