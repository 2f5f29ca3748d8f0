"""Many random programs, on NumPy, and some in every mode. Two more run on each driver, in conformance/xp."""

import pytest

import gpukern
from tests.generated_array_programs import check


@pytest.mark.parametrize(("seeds", "sizes"), [(range(80), {}), (range(100, 104), {"large": True})])
def test_random_programs_give_what_numpy_does(seeds, sizes):
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        for seed in seeds:
            check(gpu, seed, **sizes)


@pytest.mark.slow
@pytest.mark.parametrize("disabled", ["", "interpret", "interpret,fusion"])
def test_more_of_them_in_every_mode(new_gpu, monkeypatch, disabled):
    monkeypatch.setenv("GPUKERN_DISABLE", disabled)
    gpu, first = new_gpu(), 200 + 10 * len(disabled)
    for seed, sizes in enumerate([{}, {}, {}, {"longest": 20}, {"large": True}], first):
        check(gpu, seed, **sizes)
