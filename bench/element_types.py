"""What doubles cost as machine code, and what bytes save: the memory of a photo, and the time of a frame.

Each result is checked against NumPy's. The tables are printed, and written to bench/out/element_types.md.
"""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from statistics import geometric_mean

import frame
import numpy as np
import photo
from run import against_targets, figure, report, table
from runners import Run, best_in_turns, check, on_arrays, open_context
from workloads import STANDARD

import gpukern

Target = tuple[str, float, float]  # what is measured, its value, and the most that it may be
Findings = Iterator[str | Target]


def doubles_of(name: str, gpu: gpukern.GPU, seconds: float) -> dict[str, float]:
    single = STANDARD[name]
    double = dataclasses.replace(single, settings=single.settings | {"precision": "double"})
    narrow = single.inputs()
    wide = [array.astype(np.float64) for array in narrow]
    expected = double.with_numpy(*wide)
    runs: dict[str, Run] = {"double": next(iter(on_arrays(gpu, double, wide).values()))}
    if find_spec("numba"):
        import peer_numba

        for label, parallel in (("serial", False), ("parallel", True)):
            step = peer_numba.compiled(double.kernel, parallel, double=True)
            runs[label] = peer_numba.stepping(step, double, wide, expected)
    for label, run in runs.items():
        check(f"{name} in {label}", double, run(), expected)
    runs["single"] = next(iter(on_arrays(gpu, single, narrow).values()))
    check(f"{name} in single", single, runs["single"](), single.with_numpy(*narrow))
    times = best_in_turns(runs, seconds)
    print(name, *(f"{label} {ms:.2f}" for label, ms in times.items()), sep="; ", file=sys.stderr)
    return times


def doubles(seconds: float) -> Findings:
    gpu = gpukern.GPU("cpu", stage="llvm")
    rows, costs, leads = [], [], []
    for name in STANDARD:
        t = doubles_of(name, gpu, seconds)
        costs.append(t["double"] / t["single"])
        lead = [t["double"] / min(t["serial"], t["parallel"])] if "serial" in t else []
        leads += lead
        times = [figure(t.get(label)) for label in ("single", "double", "serial", "parallel")]
        rows.append([name, *times, f"{costs[-1]:.2f}", f"{lead[0]:.2f}" if lead else ""])
    peers = "Serial Numba, float64", "Parallel Numba, float64"
    yield table(["ms", "Single", "Double", *peers, "Double / single", "Double / faster Numba"], rows)
    yield "Double against single, as machine code: worst of the eight", max(costs), 2.2
    if leads:
        yield "Double against the faster Numba in float64: geometric mean", geometric_mean(leads), 1


def photos(seconds: float) -> Findings:
    found = {(mode, kind): photo.in_child(mode, kind) for mode in photo.MODES for kind in photo.KINDS}
    rows = [[f"{mode}, {kind}", *(f"{n:.2f}" for n in sizes)] for (mode, kind), sizes in found.items()]
    yield table(["A 12-megapixel photo, in its own bytes", "On the device", "The process's peak"], rows)
    yield "A photo on the device, in its own bytes: worst", max(n for n, _ in found.values()), 1.4
    yield "The process's peak above its baseline, in the same: worst", max(n for _, n in found.values()), 4


def frames(seconds: float) -> Findings:
    pixels = np.random.default_rng(0).integers(0, 256, frame.SHAPE, np.uint8)
    expected = frame.with_numpy(pixels)
    contests = [
        (gpukern.GPU("cpu", stage="llvm"), "as machine code", "OpenCV", frame.with_opencv(pixels), 1.5),
        (
            gpukern.GPU("gpu"),
            "on OpenGL",
            "a hand-written shader",
            frame.by_hand(open_context(), pixels),
            1.25,
        ),
    ]
    for gpu, where, peer, theirs, most in contests:
        runs = {kernel.__name__: frame.with_gpukern(gpu, kernel, pixels) for kernel in frame.KERNELS}
        ours = list(runs)
        runs |= {peer: theirs} if theirs else {}
        for label, run in runs.items():
            # Only a shader's own conversion to bytes may round a tie either way.
            slack, result = int(run is theirs and peer != "OpenCV"), run()
            if result.dtype != np.uint8 or np.abs(result.astype(int) - expected).max() > slack:
                raise SystemExit(f"the frame of {label} disagrees with NumPy")
        times = best_in_turns(runs, 2 * seconds)
        yield table([f"A 1080p frame {where}", "ms"], [[label, figure(ms)] for label, ms in times.items()])
        if theirs:
            worst = max(times[label] for label in ours)
            yield f"A 1080p frame {where}, against {peer}: worst", worst / times[peer], most


PARTS = {part.__name__: part for part in (doubles, photos, frames)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--seconds", type=float, default=1.5, help="to spend on each comparison")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    findings = [found for name in options.parts or PARTS for found in PARTS[name](options.seconds)]
    targets = [found for found in findings if not isinstance(found, str)]
    parts = [against_targets("Ratio", targets), *(f for f in findings if isinstance(f, str))]
    report("element_types.md", parts)


if __name__ == "__main__":
    main()
