"""From the start of a process to its first result, with an empty cache of code and with a full one."""

from __future__ import annotations

import inspect
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import peer_numba
from runners import check
from workloads import Workload

OURS = """from gpukern import GPU, dot, thread, vec3, vec4
{source}
result = GPU("cpu", stage="llvm").kernel({name}, **{settings})(*inputs)
"""
NUMBA = """from numba import float32, njit, prange
@njit(cache=True, parallel={parallel})
{source}
result = np.empty_like(inputs[0])
{name}(*inputs, result)
"""
PROGRAM = """import math
import numpy as np
inputs = list(np.load("inputs.npz").values())
{body}
np.save("result.npy", result)
"""


def start_times(work: Workload, rounds: int = 2) -> dict[tuple[str, str], float]:
    """The best time in ms of one step, by who ran it and by "cold" or "cached"."""
    name, inputs = work.kernel.__name__, work.inputs()
    twin = inspect.getsource(getattr(peer_numba, name))
    bodies = {
        "gpukern": OURS.format(source=inspect.getsource(work.kernel), name=name, settings=work.settings),
        "serial": NUMBA.format(source=twin, name=name, parallel=False),
        "parallel": NUMBA.format(source=twin, name=name, parallel=True),
    }
    expected = work.numpy(*inputs)
    times: dict[tuple[str, str], float] = {}
    for label, body in list(bodies.items()) * rounds:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "inputs.npz"), *inputs)
            Path(folder, "program.py").write_text(PROGRAM.format(body=body))
            caches = dict.fromkeys(("GPUKERN_CACHE_DIR", "NUMBA_CACHE_DIR"), f"{folder}/cache")
            for state in ("cold", "cached"):
                start = time.perf_counter()
                subprocess.run(
                    [sys.executable, "program.py"], cwd=folder, env=os.environ | caches, check=True
                )
                ms = 1e3 * (time.perf_counter() - start)
                times[label, state] = min(ms, times.get((label, state), ms))
                check(
                    f"{name} in a new process of {label}", work, np.load(Path(folder, "result.npy")), expected
                )
                if not any(Path(folder, "cache").rglob("*")):
                    raise SystemExit(f"{label} did not use the cache that it was given")
    return times
