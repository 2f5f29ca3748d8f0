"""Runs every workload in gpukern, in hand-written GLSL, in NumPy and in the peers that are installed.

Each result is checked against NumPy's before it is timed. The tables and a chart go to bench/out/.
"""

from __future__ import annotations

import argparse
import os
import platform
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import overheads
from peers import time_peers
from runners import by_hand, check, open_context, take_turns, with_gpukern
from workloads import FURTHER, STANDARD, WORKLOADS

import gpukern

Times = dict[str, dict[str, float]]  # by workload, then by who ran it
Rounds = dict[str, list[float]]  # every time of one workload, by who ran it

OUT = Path(__file__).parent / "out"
FUSED = ("chain", "axpb")
SMALL = ("chain", "pingpong")


def measure(name: str, gpus: dict[str, gpukern.GPU], gl, seconds: float, on_cpu: bool) -> Rounds:
    work = WORKLOADS[name]
    inputs = work.inputs()
    labels = list(gpus) if name in SMALL else ["gpukern"]
    groups = [{label: with_gpukern(gpus[label], work, inputs) for label in labels}]
    if name in FUSED:
        groups[0]["combine"] = with_gpukern(gpus["gpukern"], work, inputs, combined=True)
    for label, body, lanes in (("packed", work.packed, 4), ("scalar", work.scalar, 1)):
        if body:
            groups[0][label] = by_hand(gl, work, inputs, lanes)
    if on_cpu:
        cpu_mode = with_gpukern(gpukern.GPU("cpu", stage="numpy"), work, inputs)
        groups.append({"NumPy": lambda: work.with_numpy(*inputs), "cpu mode": cpu_mode})
    expected, times = work.with_numpy(*inputs), {}
    for runs in groups:
        for label, run in runs.items():
            check(f"{name} in {label}", work, run(), expected)
        times |= take_turns(runs, seconds, rounds=9) if "gpukern" in runs else take_turns(runs, 0)
    print(name, *(f"{label} {min(ms):.2f}" for label, ms in times.items()), sep="; ", flush=True)
    return times


def table(head: list[str], rows: list[list[str]], align: str = "--:") -> str:
    rule = "|---" + f"|{align}" * (len(head) - 1) + "|"
    first, *rest = (f"| {' | '.join(row)} |" for row in [head, *rows])
    return "\n".join([first, rule, *rest])


def against_targets(heading: str, rows: list[tuple[str, float, float]]) -> str:
    """Each row is what is measured, its value, and the most that it may be."""
    cells = [[text, f"{n:.2f}", f"{most}", "yes" if n <= most else "no"] for text, n, most in rows]
    return table([heading, "Measured", "Target", "Met"], cells)


def report(name: str, parts: list[str]) -> None:
    """Print them, and write them to that file of bench/out/."""
    OUT.mkdir(exist_ok=True)
    (OUT / name).write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    print(*parts, sep="\n\n")


def figure(ms: float | None) -> str:
    return "" if ms is None else f"{ms:,.0f}" if ms >= 20 else f"{ms:.1f}" if ms >= 2 else f"{ms:.2f}"


def comparison(
    times: Times, rounds: dict[str, Rounds], yardstick: str, others: list[str]
) -> tuple[str, float]:
    """The table, and the geometric mean of its ratios."""
    rows, ratios = [], []
    for name, found in times.items():
        by_hand_ms = found[yardstick]
        ratios.append(found["gpukern"] / by_hand_ms)
        typical = median(np.divide(rounds[name]["gpukern"], rounds[name][yardstick]))
        rest = [f"{typical:.2f}", *(figure(found.get(label)) for label in others)]
        rows.append([name, figure(found["gpukern"]), figure(by_hand_ms), f"{ratios[-1]:.2f}", *rest])
    return table(["ms", "gpukern", f"{yardstick} GLSL", "ratio", "median", *others], rows), geometric_mean(
        ratios
    )


def chart(times: Times, title: str) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("the chart needs matplotlib")
        return
    labels = [
        label
        for label in next(iter(times.values()))
        if label not in ("combine", "cpu mode", "scalar", "fragment")
    ]
    picture = Figure((10, 4), layout="constrained")
    axes = picture.subplots()
    width = 0.85 / len(labels)
    for number, label in enumerate(labels):
        places = [place + (number - (len(labels) - 1) / 2) * width for place in range(len(times))]
        name = "hand-packed GLSL" if label == "packed" else label
        axes.bar(places, [found[label] for found in times.values()], width, label=name)
    axes.set(yscale="log", ylabel="ms (lower is better)", title=title)
    axes.set_xticks(range(len(times)), list(times))
    picture.legend(loc="outside lower center", ncols=len(labels), frameon=False)
    picture.savefig(OUT / "results.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="WORKLOAD", help=f"default: all of {', '.join(WORKLOADS)}"
    )
    parser.add_argument("--seconds", type=float, default=4, help="to spend on each comparison")
    parser.add_argument("--stage", default="auto", choices=["auto", "fragment", "compute"])
    parser.add_argument("--gl-only", action="store_true", help="leave out NumPy, cpu mode and the peers")
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    gpu, gl = gpukern.GPU("gpu", stage=options.stage), open_context()
    info, gpus = gpu.info, {"gpukern": gpu}
    if any("inline" in quirk for quirk in info.quirks):  # show what small calls cost without that, too
        gpus["fragment"] = gpukern.GPU("gpu", stage="fragment")
    rounds = {
        name: measure(name, gpus, gl, options.seconds, not options.gl_only)
        for name in options.names or WORKLOADS
    }
    times = {name: {label: min(ms) for label, ms in found.items()} for name, found in rounds.items()}
    standard, further = ({n: times[n] for n in group if n in times} for group in (STANDARD, FURTHER))
    peers = {} if options.gl_only or not standard else time_peers(list(standard))
    for peer, found in peers.items():
        for name, ms in found.items():
            standard[name][peer] = ms

    on_cpu = [] if options.gl_only else ["NumPy", "cpu mode"]
    parts = [
        f"{info.renderer}, OpenGL {info.version}, {info.stage} shaders; "
        f"{os.cpu_count()} cores, Python {platform.python_version()}."
    ]
    OUT.mkdir(exist_ok=True)
    if standard:
        text, mean = comparison(standard, rounds, "packed", ["scalar", *peers, *on_cpu])
        parts += [text, f"Geometric mean against packed GLSL: {mean:.2f}x the time."]
        for peer in peers:
            lead = geometric_mean(found[peer] / found["gpukern"] for found in standard.values())
            parts[-1] += f" {peer} takes {lead:.2f}x our time."
        chart(standard, info.renderer)
    if further:
        parts.append(comparison(further, rounds, "scalar", ["packed", *on_cpu])[0])
    rows = [
        (
            f"`{name}` inside `combine`",
            f"{figure(t['combine'])} ms: {t['packed'] / t['combine']:.1f}x faster than packed GLSL",
        )
        for name, t in times.items()
        if "combine" in t
    ]
    rows += [
        (
            f'`{name}` with `stage="fragment"`',
            f"{figure(t['fragment'])} ms: {t['fragment'] / t['packed']:.2f}x the time of packed GLSL",
        )
        for name, t in times.items()
        if "fragment" in t
    ]
    if not options.names:
        seconds = options.seconds
        rows += [
            *overheads.transfers(gpus, gl, seconds),
            overheads.calls(gpus["gpukern"], seconds),
            overheads.start_up(seconds),
            overheads.transpiling(seconds),
        ]
        rows += overheads.growth(options.stage, seconds / 2)
    if rows:
        parts.append(table(["Cost", "Measured"], [list(row) for row in rows], "---"))
    print("\n")
    report("results.md", parts)


if __name__ == "__main__":
    main()
