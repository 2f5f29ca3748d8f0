"""Each generated kernel that writes is refused as a race, or does what the Python loop does.

GPUKERN_TEST_PROGRAMS=5000 makes a long run of it, and GPUKERN_TEST_SEED a different one.
"""

import os
import random
from collections import Counter

from tests.generated_writes import generate_writes

PROGRAMS = int(os.environ.get("GPUKERN_TEST_PROGRAMS", "8"))
SEED = int(os.environ.get("GPUKERN_TEST_SEED", "0"))


def test_generated_kernels_write_as_the_python_loop_does(gpu):
    compared = Counter()
    for number in range(SEED * PROGRAMS, (SEED + 1) * PROGRAMS):
        case = generate_writes(random.Random(number), gpu._engine.backend.has_doubles)
        try:
            compared[case.check(gpu)] += 1
        except BaseException:
            print(f"Kernel {number}, with bounds={case.bounds!r} over {case.shape}:\n{case.source}")
            raise
    assert compared["values"] >= PROGRAMS // 3 and compared["refusals"]
