"""Whole array programs on gpukern.xp, against NumPy, and against JAX and numexpr where they are installed.

The inputs are already on the device. A run includes recording, and ends with the result as a NumPy array.
Each result is checked against NumPy's in float64. The tables are printed, and written to bench/out/arrays.md.
"""

from __future__ import annotations

import argparse
import sys
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any

import numpy as np
from array_programs import PROGRAMS, Program, noise
from run import against_targets, figure, report, table
from runners import Run, best_in_turns

import gpukern
from gpukern import thread, xp

Target = tuple[str, float, float]
MACHINE, OPENGL = "Machine code", "OpenGL"


def stepping(program: Program, step: Callable[..., Any], inputs: list[Any], is_own: bool = False) -> Run:
    """A program that takes several steps may change its arrays, so it gets copies."""

    def run() -> np.ndarray:
        state = [each.copy() for each in inputs] if program.steps > 1 and not is_own else inputs
        for _ in range(program.steps):
            state = step(*state)
            if program.reads:
                float(state[-1])
        return np.asarray(state[0])

    return run


def with_xp(gpu: gpukern.GPU, program: Program, inputs: list[np.ndarray]) -> Run:
    run = stepping(program, partial(program.step, xp), [xp.asarray(each, device=gpu) for each in inputs])
    return lambda: gpukern.set_default_gpu(gpu) or run()


def peers(program: Program, inputs: list[np.ndarray]) -> dict[str, Run]:
    runs = {"NumPy": stepping(program, partial(program.step, np), inputs)}
    if find_spec("jax"):
        import jax

        step = jax.jit(partial(program.step, jax.numpy))
        runs["JAX"] = stepping(program, step, list(map(jax.numpy.asarray, inputs)), is_own=True)
    if program.formula and find_spec("numexpr"):
        import numexpr

        runs["numexpr"] = partial(numexpr.evaluate, program.formula, dict(zip("abcd", inputs, strict=False)))
    return runs


def measure(name: str, gpus: dict[str, gpukern.GPU], seconds: float) -> dict[str, float]:
    program = PROGRAMS[name]
    inputs = program.inputs(program.elements)
    exact = [each.astype(np.float64) if each.dtype.kind == "f" else each for each in inputs]
    expected = stepping(program, partial(program.step, np), exact)()
    runs = peers(program, inputs) | {label: with_xp(gpu, program, inputs) for label, gpu in gpus.items()}
    for label, run in runs.items():
        result = run()
        if result.shape != expected.shape or not (
            np.abs(result - expected).mean() <= program.tolerance * np.abs(expected).mean()
        ):
            raise SystemExit(f"{name} in {label} disagrees with NumPy")
    times = best_in_turns(runs, seconds)
    print(name, *(f"{label} {ms:.2f}" for label, ms in times.items()), sep="; ", file=sys.stderr)
    return times


def peak_bytes(program: Program) -> tuple[int, int]:
    """Ours and NumPy's, with the inputs, and in our case the result's copy on the host."""
    inputs = program.inputs(program.elements)
    with gpukern.GPU("cpu", stage="llvm", pool_limit=0) as gpu:
        peaks = []
        for run in with_xp(gpu, program, inputs), stepping(program, partial(program.step, np), inputs):
            run()
            tracemalloc.start()
            run()
            peaks.append(tracemalloc.get_traced_memory()[1] + sum(each.nbytes for each in inputs))
            tracemalloc.stop()
    return peaks[0], peaks[1]


def growth(gpu: gpukern.GPU, program: Program, seconds: float) -> float:
    """How many times as long ten times the size takes, over the same for NumPy."""
    ratios = []
    for elements in program.elements, 10 * program.elements:
        inputs = program.inputs(elements)
        runs = {"xp": with_xp(gpu, program, inputs), "NumPy": peers(program, inputs)["NumPy"]}
        runs["xp"]()
        times = best_in_turns(runs, seconds, rounds=2)
        ratios.append(times["xp"] / times["NumPy"])
    return ratios[1] / ratios[0]


def second_run(gpu: gpukern.GPU, program: Program) -> int:
    """How many programs it compiles."""
    run = with_xp(gpu, program, program.inputs(program.elements))
    run()
    before = gpu.memory().programs
    run()
    return gpu.memory().programs - before


def by_hand(a, b, c):
    x, y, z = a[thread.x], b[thread.x], c[thread.x]
    return np.sqrt(x * x + y * y) * np.exp(-z) + 0.5 * x


def against_a_kernel(gpu: gpukern.GPU, seconds: float) -> float:
    inputs = noise(2**22, count=3)
    x, y, z = (xp.asarray(each, device=gpu) for each in inputs)
    kernel = partial(gpu.kernel(by_hand, pipeline=True, immutable=True), *map(gpu.upload, inputs))
    runs = {
        "xp": lambda: np.asarray(xp.sqrt(x * x + y * y) * xp.exp(-z) + 0.5 * x),
        "kernel": lambda: kernel().to_array(),
    }
    if not np.allclose(runs["xp"](), runs["kernel"]()):
        raise SystemExit("the fused expression disagrees with the kernel")
    times = best_in_turns(runs, seconds)
    return times["xp"] / times["kernel"]


def recording(gpu: gpukern.GPU) -> dict[str, float]:
    """Microseconds for each. The results are dropped, so nothing is computed."""
    names = {"xp": xp} | {name: xp.ones((64, 64), device=gpu) for name in "ab"}
    statements = ("a + b", "a * 2.0", "xp.sin(a)", "a[1:-1, 2:]", "xp.roll(a, 1, 0)", "a.sum(axis=0)")
    return {text: min(timeit.repeat(text, number=2000, repeat=9, globals=names)) * 500 for text in statements}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=f"default: all of {', '.join(PROGRAMS)}")
    parser.add_argument("--seconds", type=float, default=1.5, help="to spend on each program")
    parser.add_argument("--only", choices=("cpu", "gpu"), help="time just this mode, and nothing but speed")
    parser.add_argument("--growth", action="store_true", help="also try ten times the size")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")

    modes = {MACHINE: ("cpu", "llvm"), OPENGL: ("gpu", "auto")}
    gpus = {
        k: gpukern.GPU(mode, stage=stage)
        for k, (mode, stage) in modes.items()
        if options.only in (None, mode)
    }
    times = {name: measure(name, gpus, options.seconds) for name in options.names or PROGRAMS}

    def mean(label: str, over: str = "NumPy") -> float:
        return geometric_mean(t[label] / t[over] for t in times.values())

    targets: list[Target] = []
    if MACHINE in gpus:
        targets.append(("As machine code, against NumPy: geometric mean", mean(MACHINE), 0.25))
        if find_spec("jax"):
            targets.append(("The same against JAX under `jit`", mean(MACHINE, "JAX"), 1))
        large = [t[MACHINE] / t["NumPy"] for name, t in times.items() if PROGRAMS[name].elements >= 10**6]
        targets.append(("Against NumPy, with a million elements or more: worst", max(large, default=0), 1))
    if OPENGL in gpus:
        targets.append(("On OpenGL, against NumPy: geometric mean", mean(OPENGL), 1))
    labels = list(dict.fromkeys(label for t in times.values() for label in t))
    rows = [[name, *(figure(t.get(label)) for label in labels)] for name, t in times.items()]
    head = ["ms", *labels]
    if options.only is None:
        for label, gpu in gpus.items():
            targets.append((f"{label}, against one kernel", against_a_kernel(gpu, options.seconds), 1.15))
        targets += [(f"Recording `{text}`, in µs", us, 3) for text, us in recording(gpus[MACHINE]).items()]
        with gpukern.GPU("cpu", stage="llvm") as fresh:
            again = sum(second_run(fresh, PROGRAMS[name]) for name in times)
        targets.append(("Programs compiled by a second run", again, 0))
        peaks = [ours / theirs for ours, theirs in (peak_bytes(PROGRAMS[name]) for name in times)]
        large = [n for name, n in zip(times, peaks, strict=True) if PROGRAMS[name].elements >= 10**6]
        targets.append(("Peak memory as machine code, against NumPy's: worst", max(peaks), 1))
        targets.append(("The same, with a million elements or more", max(large, default=0), 1))
        head, rows = (
            [*head, "Memory / NumPy's"],
            [[*row, f"{n:.2f}"] for row, n in zip(rows, peaks, strict=True)],
        )
    if options.growth and MACHINE in gpus:
        grown = [growth(gpus[MACHINE], PROGRAMS[name], options.seconds) for name in times]
        head, rows = (
            [*head, "Growth / NumPy's"],
            [[*row, f"{n:.2f}"] for row, n in zip(rows, grown, strict=True)],
        )
    report("arrays.md", [against_targets("Ratio", targets), table(head, rows)])


if __name__ == "__main__":
    main()
