"""A small sample of `python -m tests.campaign`, for each instruction set that this processor has."""

import pytest

import gpukern
from tests import campaign

jit = pytest.importorskip("gpukern.backends.llvm.jit")

INSTRUCTION_SETS = jit.host_processor().instruction_sets


@pytest.mark.parametrize("instructions", INSTRUCTION_SETS)
def test_generated_kernels_agree_with_python(instructions, monkeypatch):
    monkeypatch.setenv("GPUKERN_CPU", instructions)
    first = 100 * INSTRUCTION_SETS.index(instructions)
    with gpukern.GPU("cpu", stage="llvm") as machine, gpukern.GPU("cpu", stage="numpy") as numpy:
        compared = [kind for n in range(first, first + 25) for kind in campaign.check(n, machine, numpy)]
        typed = [
            kind for n in range(first, first + 12) for kind in campaign.check(n, machine, numpy, "types")
        ]
    assert compared.count("values") >= 20 and typed.count("values") >= 9
