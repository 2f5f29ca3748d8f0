"""Small arrays and slices mean what they do in NumPy, or are refused."""

import pytest

from gpukern import GPU
from tests.array_cases import CASES, agrees


@pytest.fixture(scope="module")
def make():
    with GPU(mode="cpu", stage="numpy") as gpu:
        yield gpu.kernel


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("case", CASES)
def test_numpy_agrees(make, case, precision):
    agrees(case, make, precision=precision)
