"""Many random programs, on NumPy. A few more run on each driver, in tests/conformance/xp."""

import pytest

import gpukern
from tests.generated_array_programs import check


@pytest.mark.parametrize("first", [0, 60])
def test_random_programs_give_what_numpy_does(first):
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        for seed in range(first, first + 60):
            check(gpu, seed)


@pytest.mark.slow
@pytest.mark.parametrize("disabled", ["interpret", "interpret,fusion"])
def test_more_of_them_compiled(new_gpu, monkeypatch, disabled):
    monkeypatch.setenv("GPUKERN_DISABLE", disabled)
    gpu = new_gpu()
    for seed in range(200, 206):
        check(gpu, seed)
