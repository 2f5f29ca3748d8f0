"""Times gpukern's machine code beside Numba and NumPy, and says how far it is from the processor's limits.

Each result is checked before it is timed. The tables are printed, and written to bench/out/cpu.md.
"""

from __future__ import annotations

import argparse
import dataclasses
import math
import platform
import sys
import time
from collections.abc import Iterator
from importlib.metadata import version
from statistics import geometric_mean

import cpu_limits
import llvmlite.binding as llvm
import numba
import numpy as np
import peer_numba
import peer_tuned
from cpu_start import start_times
from overheads import call_times
from run import SMALL, Times, against_targets, figure, report, table
from runners import Run, best_in_turns, check, on_arrays
from workloads import FURTHER, STANDARD, UNLIKE, WORD, Workload

import gpukern

ALL = STANDARD | FURTHER | UNLIKE
STARTED = ("heat", "wave")
GROWN = ("axpb", "wave", "heat", "life", "matmul", "nbody")

# Arithmetic and comparisons for each number of a result, as the kernel is written. A division or a root
# counts as one, and exp, log, sin or cos as 20. `mandelbrot` has so many for each pass of its loop.
OPERATIONS = {
    "chain": 1,
    "pingpong": 1,
    "axpb": 2,
    "wave": 87,
    "heat": 5,
    "matmul": 2 * 512,
    "mandelbrot": 11,
    "nbody": 19 * 4096 / 4,
    "guarded": 4,
    "convolve": 18,
    "blur": 14,
    "life": 15,
    "heat3d": 8,
    "transpose": 0,
    "gather": 0,
    "odd-heat": 5,
    "odd-matmul": 2 * 509,
    "edit-distance": 6 * WORD**2,
    "recurrence": 4 * 1000,
    "nearest": 11 * 4096,
}


def numba_run(work: Workload, inputs: list[np.ndarray], like: np.ndarray, parallel: bool) -> Run:
    return peer_numba.stepping(peer_numba.compiled(work.kernel, parallel), work, inputs, like)


def measure(name: str, gpu: gpukern.GPU, seconds: float, others: bool) -> dict[str, float]:
    work = ALL[name]
    inputs = work.inputs()
    expected = work.with_numpy(*inputs)
    runs = on_arrays(gpu, work, inputs)
    if others:
        runs["serial"] = numba_run(work, inputs, expected, parallel=False)
        runs["parallel"] = numba_run(work, inputs, expected, parallel=True)
        if tuned := peer_tuned.prepare(work, inputs, expected):
            runs["tuned"] = tuned
    for label, run in runs.items():
        check(f"{name} in {label}", work, run(), expected)
    times = best_in_turns(runs, seconds)
    if others:
        times |= best_in_turns({"NumPy": lambda: work.with_numpy(*inputs)}, seconds / 8, rounds=2)
        times["Numba"] = min(times["serial"], times["parallel"])
        time.sleep(0.2)  # BLAS's threads spin for long
    print(name, *(f"{label} {ms:.2f}" for label, ms in times.items()), sep="; ", file=sys.stderr)
    count = expected.sum(dtype=float) if name == "mandelbrot" else expected.size
    footprint = expected.nbytes + sum(array.nbytes for array in inputs if name != "mandelbrot")
    return times | {"operations": work.steps * count * OPERATIONS[name], "footprint": footprint}


def ratios(times: Times, ours: str, theirs: str) -> list[float]:
    return [found[ours] / found[theirs] for found in times.values()]


def comparison(times: Times) -> str:
    labels = {
        "repeat": "`repeat`",
        "calls": "Plain calls",
        "serial": "Serial Numba",
        "parallel": "Parallel Numba",
    }
    labels |= {"tuned": "Tuned", "NumPy": "NumPy"}
    pairs = {
        "`repeat` / faster Numba": ("repeat", "Numba"),
        "`repeat` / parallel": ("repeat", "parallel"),
        "Calls / parallel": ("calls", "parallel"),
    }
    rows = [
        [
            name,
            *(figure(t.get(label)) for label in labels),
            *(f"{t[a] / t[b]:.2f}" for a, b in pairs.values()),
        ]
        for name, t in times.items()
    ]
    means = [f"{geometric_mean(ratios(times, *pair)):.2f}" for pair in pairs.values()]
    return table(["ms", *labels.values(), *pairs], [*rows, ["geometric mean", *[""] * len(labels), *means]])


def limits(times: Times) -> Iterator[str]:
    separate, fused = cpu_limits.peak(fused=False), cpu_limits.peak(fused=True)
    yield (
        f"The arithmetic peak is {separate / 1e9:,.0f} G float32 operations a second, "
        f"or {fused / 1e9:,.0f} G with fused multiply-adds. "
        f"Copying 1 GiB moves {cpu_limits.bandwidth(2**30) / 1e9:,.0f} GB/s."
    )
    rows = []
    for name, t in times.items():
        seconds, footprint = t["repeat"] / 1e3, int(t["footprint"])
        speed, copying = footprint * ALL[name].steps / seconds, cpu_limits.bandwidth(footprint)
        shares = {
            "bandwidth": speed / copying,
            "arithmetic": t["operations"] / seconds / max(separate, fused),
        }
        nearer = max(shares, key=shares.__getitem__)
        figures = (footprint / 2**20, speed / 1e9, copying / 1e9, t["operations"] / seconds / 1e9)
        rows.append([name, *map(figure, figures), f"{shares[nearer]:.0%} of {nearer}"])
    yield table(["", "Data, MiB", "GB/s", "A copy's GB/s", "G operations/s", "Nearer limit"], rows)


def growth(name: str, gpu: gpukern.GPU, seconds: float) -> dict[str, float]:
    """How many times as long ten times the work takes. The larger result is checked against Numba's."""
    work = dataclasses.replace(ALL[name], steps=min(ALL[name].steps, 10))
    small = work.inputs()
    length = round(len(small[0]) * (math.sqrt(10) if name == "nbody" else 10))
    large = [np.resize(small[0], (length, *small[0].shape[1:])), *small[1:]]
    found = []
    for inputs in (small, large):
        ours, theirs = (
            next(iter(on_arrays(gpu, work, inputs).values())),
            numba_run(work, inputs, inputs[0], True),
        )
        check(f"{name} at {len(inputs[0])} rows", work, ours(), theirs())
        footprint = inputs[0].nbytes + sum(array.nbytes for array in inputs)
        times = best_in_turns({"gpukern": ours, "Parallel Numba": theirs}, seconds / 2, rounds=2)
        found.append(times | {"A copy of the data": footprint / cpu_limits.bandwidth(footprint)})
    return {label: found[1][label] / found[0][label] for label in found[0]}


def targets(
    times: Times, starts: dict[str, dict[tuple[str, str], float]], grown: Times, calls: dict[str, float]
) -> str:
    eight, further, unlike = ({name: times[name] for name in group} for group in (STANDARD, FURTHER, UNLIKE))
    large = {name: found for name, found in eight.items() if name not in SMALL}
    mean = geometric_mean
    rows = [
        ("The eight by `repeat`, against the faster Numba: worst", max(ratios(eight, "repeat", "Numba")), 1),
        ("The same: geometric mean", mean(ratios(eight, "repeat", "Numba")), 0.35),
        ("The eight by `repeat`, against parallel Numba", mean(ratios(eight, "repeat", "parallel")), 0.3),
        ("The eight by plain calls, against parallel Numba", mean(ratios(eight, "calls", "parallel")), 0.55),
        ("The same: worst of the six large ones", max(ratios(large, "calls", "parallel")), 1.1),
        ("The further nine, against the faster Numba", mean(ratios(further, "repeat", "Numba")), 0.6),
        ("The three unlike them, against the faster Numba", mean(ratios(unlike, "repeat", "Numba")), 1),
    ]
    for state in ("cold", "cached"):
        worst = max(
            t["gpukern", state] / min(t["serial", state], t["parallel", state]) for t in starts.values()
        )
        rows.append((f"Start to first result, {state}, against the faster Numba: worst", worst, 1))
    rows.append(
        ("Ten times the work, against the original: worst", max(t["gpukern"] for t in grown.values()), 10)
    )
    rows += [(f"A pipelined call that {name}, in µs", us, 2) for name, us in calls.items()]
    return against_targets("Ratio of times", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"default: all of {', '.join(ALL)}")
    parser.add_argument("--seconds", type=float, default=1.5, help="to spend on each comparison")
    parser.add_argument("--alone", action="store_true", help="leave out Numba and NumPy")
    parser.add_argument("--stage", default="llvm", choices=["llvm", "numpy"])
    options = parser.parse_args()
    if unknown := set(options.names) - set(ALL):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    gpu = gpukern.GPU("cpu", stage=options.stage)
    times = {name: measure(name, gpu, options.seconds, not options.alone) for name in options.names or ALL}
    parts = [
        f"{cpu_limits.CORES} cores of {llvm.get_host_cpu_name()}, with {cpu_limits.TARGET.lanes} lanes; "
        f"Python {platform.python_version()}, NumPy {np.__version__}, llvmlite {version('llvmlite')}"
        + ("." if options.alone else f", Numba {numba.__version__} on its {numba.threading_layer()} threads.")
    ]
    if not options.alone:
        groups = (
            {name: times[name] for name in group if name in times} for group in (STANDARD, FURTHER, UNLIKE)
        )
        parts += [comparison(group) for group in groups if group]
    parts += limits(times)
    if not options.names and not options.alone:
        starts = {name: start_times(ALL[name]) for name in STARTED}
        rows = [
            [f"{name}, {state}", *(figure(t[label, state]) for label in ("gpukern", "serial", "parallel"))]
            for name, t in starts.items()
            for state in ("cold", "cached")
        ]
        parts.append(table(["Start to first result, ms", "gpukern", "Serial Numba", "Parallel Numba"], rows))
        grown = {name: growth(name, gpu, options.seconds) for name in GROWN}
        rows = [[name, *(f"{ratio:.1f}x" for ratio in found.values())] for name, found in grown.items()]
        parts.append(table(["Time for ten times the work", *grown[GROWN[0]]], rows))
        parts.insert(1, targets(times, starts, grown, call_times(gpu, options.seconds)))
    report("cpu.md", parts)


if __name__ == "__main__":
    main()
