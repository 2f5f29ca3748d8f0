"""Generated kernels of small arrays, slices and records give what plain NumPy gives for the same source.

GPUKERN_TEST_PROGRAMS=5000 makes a long run of it, and GPUKERN_TEST_SEED a different one.
"""

import itertools
import os
import random
import re

import pytest

from tests.generated_arrays import generate_arrays

PROGRAMS = int(os.environ.get("GPUKERN_TEST_PROGRAMS", "25")) // 5
SEED = int(os.environ.get("GPUKERN_TEST_SEED", "0"))


def is_quick(case):
    """Long kernels and long arrays are slow to compile, so they are left to `tests.campaign --arrays`."""
    return 500 < len(case.source) < 1000 and not re.search(r"70|9, 9", case.source)


def compare_with_numpy(gpu, programs, precision):
    compared = 0
    numbers = random.Random(f"{SEED} {precision}")
    cases = (generate_arrays(numbers, precision) for _ in itertools.count())
    for case in itertools.islice(filter(is_quick, cases), programs):
        print(f"bounds={case.bounds!r}", case.source, sep="\n")
        compared += case.check(gpu)
    assert compared > programs / 2, "most kernels should be compared"


@pytest.mark.timeout(300 + PROGRAMS)
def test_generated_arrays_in_single(gpu):
    compare_with_numpy(gpu, PROGRAMS - 1, "single")


@pytest.mark.timeout(300 + PROGRAMS)
def test_generated_arrays_in_double(gpu, doubles):
    compare_with_numpy(gpu, PROGRAMS // 2, "double")
