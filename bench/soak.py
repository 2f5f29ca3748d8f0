"""Plots process memory over a million launches, and fails if it grows after warm-up.

The loop is a careless one: it uploads, clones, changes sizes and defines kernels, and deletes almost nothing.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import gpukern
from gpukern import thread

MIB = 2**20
SAMPLES = 200
WARM_UP = 0.1  # of the run
SIZE = 256
MODULUS = 1009


def resident_mib() -> float:
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MIB
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def advance(state: Any) -> Any:
    return (state[thread.x - 1] + 1) % MODULUS


def look_up(table: Any, indexes: Any) -> Any:
    return table[indexes[thread.x]]


def rounds(gpu: gpukern.GPU) -> Iterator[int]:
    """Yields the number of launches so far. Raises if a result is wrong."""
    mutable, other = (gpu.kernel(advance, pipeline=True) for _ in range(2))
    immutable = gpu.kernel(advance, pipeline=True, immutable=True)
    might_fault = gpu.kernel(look_up, pipeline=True)
    start = np.arange(SIZE, dtype=np.int32)
    table, state = gpu.upload(np.arange(MODULUS, dtype=np.int32)), gpu.upload(start)
    launches = steps = count = 0
    while True:
        for _ in range(12):
            state = other(mutable(mutable(state)))
            state = immutable(immutable(state.clone()))
            state = might_fault(table, state)
        with gpukern.scope():
            gpu.kernel(advance, pipeline=True)(start[: 1 + count % 16 * 16])
        launches, steps, count = launches + 12 * 6 + 1, steps + 12 * 5, count + 1
        if count % 50 == 0 and not np.array_equal(state, (np.roll(start, steps) + steps) % MODULUS):
            raise SystemExit(f"wrong values after {launches:,} launches")
        yield launches


def measure(gpu: gpukern.GPU, most_launches: int, most_seconds: float) -> list[tuple[int, float]]:
    deadline, samples = time.monotonic() + most_seconds, [(0, resident_mib())]
    for launches in rounds(gpu):
        done = launches >= most_launches or time.monotonic() > deadline
        if done or launches - samples[-1][0] >= most_launches / SAMPLES:
            samples.append((launches, resident_mib()))
        if done:
            break
    gpu.finish()
    return samples


def plot(samples: list[tuple[int, float]], warm: int, title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # only now, so that it is not among what is measured

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*samples, strict=True))
    axes.axvspan(0, warm, color="0.9", label="warm-up")
    axes.set(title=title, xlabel="launches", ylabel="resident memory (MiB)")
    axes.set_ylim(0, 1.2 * max(size for _, size in samples))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(loc="lower right")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=480, help="stop early after this long")
    parser.add_argument("--limit", type=float, default=10, help="the growth, in MiB, that is a failure")
    parser.add_argument("--mode", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--plot", type=Path, default=Path(__file__).parent / "out" / "soak.png")
    options = parser.parse_args()

    with gpukern.GPU(options.mode) as gpu:
        renderer, began = gpu.info.renderer, time.monotonic()
        samples = measure(gpu, options.launches, options.seconds)
        seconds, memory = time.monotonic() - began, gpu.memory()
    launches = samples[-1][0]
    later = [sample for sample in samples if sample[0] >= WARM_UP * launches]
    growth = max(size for _, size in later) - later[0][1]
    plot(samples, later[0][0], f"{renderer}: {growth:.1f} MiB of growth after warm-up", options.plot)
    cut = " (out of time)" if launches < options.launches else ""
    print(f"{launches:,} launches in {seconds:.0f} s{cut} on {renderer}\n{memory}")
    print(f"growth after warm-up: {growth:.2f} MiB, from {later[0][1]:.1f} (limit {options.limit:g})")
    print(f"plot: {options.plot}")
    return int(growth >= options.limit)


if __name__ == "__main__":
    sys.exit(main())
