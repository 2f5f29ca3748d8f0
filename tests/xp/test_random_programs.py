"""Many random programs, on NumPy, and some in every mode. Two more run on each driver, in conformance/xp."""

import pytest

import gpukern
from tests.generated_array_programs import check


@pytest.mark.parametrize(("count", "sizes"), [(70, {}), (4, {"large": True}), (4, {"loops": True})])
def test_random_programs_give_what_numpy_does(count, sizes):
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        for seed in range(count):
            check(gpu, seed, **sizes)


@pytest.mark.slow
@pytest.mark.parametrize("disabled", ["", "interpret", "interpret,fusion"])
def test_more_of_them_in_every_mode(new_gpu, monkeypatch, disabled):
    monkeypatch.setenv("GPUKERN_DISABLE", disabled)
    gpu, first = new_gpu(), 200 + 10 * len(disabled)
    for seed, sizes in enumerate([{}, {}, {"loops": True}, {"longest": 20}, {"large": True}], first):
        check(gpu, seed, **sizes)
