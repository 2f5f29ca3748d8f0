"""Kernels that write, against NumPy, Numba and scikit-image. Every run starts and ends with NumPy arrays.

Each result is checked against NumPy's. The tables are printed, and written to bench/out/writes.md.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
from run import against_targets, figure, report, table
from runners import Run, best_in_turns

import gpukern
from gpukern import thread

try:
    from numba import njit, prange
except ImportError:
    njit, prange = None, range

MACHINE, OPENGL = "Machine code", "OpenGL"
SIDE = 256
COUNTS = (2**14, 2**18, 2**22)  # of writes
ONE = np.float32(1)


@dataclass
class Contest:
    title: str
    ours: Callable[[gpukern.GPU], Run]
    peers: dict[str, Run]  # the first is NumPy's, which gives the expected result
    targets: dict[str, tuple[str, float]]  # a peer, or "1 s", and the most that the ratio to it may be
    tolerance: float = 0


def with_numba(function: Callable[..., None], call: Callable[..., np.ndarray], parallel: bool = False):
    runs = {"Numba": partial(call, njit(function))} if njit else {}
    return runs | (
        {"Parallel Numba": partial(call, njit(function, parallel=True))} if njit and parallel else {}
    )


def cloud_in_cell(position, density):
    y, x = position[thread.x, 0], position[thread.x, 1]
    i, j = int(y), int(x)
    v, u = y - i, x - j
    density[i, j] += (1 - v) * (1 - u)
    density[i, (j + 1) % SIDE] += (1 - v) * u
    density[(i + 1) % SIDE, j] += v * (1 - u)
    density[(i + 1) % SIDE, (j + 1) % SIDE] += v * u


def cloud_in_cell_loop(position, density):
    for n in range(len(position)):
        y, x = position[n, 0], position[n, 1]
        i, j = int(y), int(x)
        v, u = y - np.float32(i), x - np.float32(j)
        density[i, j] += (ONE - v) * (ONE - u)
        density[i, (j + 1) % SIDE] += (ONE - v) * u
        density[(i + 1) % SIDE, j] += v * (ONE - u)
        density[(i + 1) % SIDE, (j + 1) % SIDE] += v * u


def cloud_in_cell_at(position, density):
    """With flat indexes, for which `np.add.at` has its quick path."""
    corner = position.astype(np.int32)
    (i, j), (v, u) = corner.T, (position - corner.astype(np.float32)).T
    for row, row_share in (i * SIDE, 1 - v), ((i + 1) % SIDE * SIDE, v):
        for column, share in (j, 1 - u), ((j + 1) % SIDE, u):
            np.add.at(density.reshape(-1), row + column, row_share * share)


def deposit() -> Contest:
    position = np.random.default_rng(0).random((1_000_000, 2), np.float32) * SIDE

    def call(function):
        function(position, density := np.zeros((SIDE, SIDE), np.float32))
        return density

    return Contest(
        "Cloud-in-cell deposit, 1M particles on 256x256",
        lambda gpu: partial(call, gpu.kernel(cloud_in_cell)),
        {"NumPy": partial(call, cloud_in_cell_at), **with_numba(cloud_in_cell_loop, call)},
        {MACHINE: ("Numba", 1), OPENGL: ("NumPy", 1)},
        1e-4,
    )


def bincount(equal: bool = False) -> Contest:
    values = np.random.default_rng(0).integers(255 * equal, 256, 4_000_000, np.int32)

    def run(gpu):
        gpukern.set_default_gpu(gpu)
        return gpukern.bincount(values, minlength=256)

    return Contest(
        f"`bincount` of 4M {'equal ' * equal}values into 256 bins",
        lambda gpu: partial(run, gpu),
        {"NumPy": lambda: np.bincount(values, minlength=256)},
        {MACHINE: ("NumPy", 1), OPENGL: ("NumPy", 4)},
    )


def smooth(signal, out):
    out[thread.x, 0] = signal[thread.x, 0]
    for k in range(1, signal.shape[1]):
        out[thread.x, k] = 0.875 * out[thread.x, k - 1] + 0.125 * signal[thread.x, k]


def smooth_loop(signal, out):
    for row in prange(len(signal)):
        out[row, 0] = signal[row, 0]
        for k in range(1, signal.shape[1]):
            out[row, k] = np.float32(0.875) * out[row, k - 1] + np.float32(0.125) * signal[row, k]


def smooth_columns(signal, out):
    out[:, 0] = signal[:, 0]
    for k in range(1, signal.shape[1]):
        out[:, k] = 0.875 * out[:, k - 1] + 0.125 * signal[:, k]


def recurrence() -> Contest:
    signal = np.random.default_rng(0).random((4096, 1024), np.float32)
    out = np.empty_like(signal)

    def call(function):
        out[:, -1] = 0  # so that no run can pass on the result of the one before
        function(signal, out)
        return out

    return Contest(
        "A recurrence along each of 4,096 rows of 1,024",
        lambda gpu: partial(call, gpu.kernel(smooth)),
        {"NumPy": partial(call, smooth_columns), **with_numba(smooth_loop, call, parallel=True)},
        {MACHINE: ("Parallel Numba", 1), OPENGL: ("Numba", 3)},
        1e-5,
    )


def solve(lower, middle, upper, x):
    """Thomas's algorithm. `x` starts as the right side, and `middle` is used up."""
    row, n = thread.x, x.shape[1]
    for k in range(1, n):
        factor = lower[row, k] / middle[row, k - 1]
        middle[row, k] -= factor * upper[row, k - 1]
        x[row, k] -= factor * x[row, k - 1]
    x[row, n - 1] /= middle[row, n - 1]
    for k in range(n - 2, -1, -1):
        x[row, k] = (x[row, k] - upper[row, k] * x[row, k + 1]) / middle[row, k]


def solve_loop(lower, middle, upper, x):
    n = x.shape[1]
    for row in prange(len(x)):
        for k in range(1, n):
            factor = lower[row, k] / middle[row, k - 1]
            middle[row, k] -= factor * upper[row, k - 1]
            x[row, k] -= factor * x[row, k - 1]
        x[row, n - 1] /= middle[row, n - 1]
        for k in range(n - 2, -1, -1):
            x[row, k] = (x[row, k] - upper[row, k] * x[row, k + 1]) / middle[row, k]


def solve_columns(lower, middle, upper, x):
    for k in range(1, x.shape[1]):
        factor = lower[:, k] / middle[:, k - 1]
        middle[:, k] -= factor * upper[:, k - 1]
        x[:, k] -= factor * x[:, k - 1]
    x[:, -1] /= middle[:, -1]
    for k in range(x.shape[1] - 2, -1, -1):
        x[:, k] = (x[:, k] - upper[:, k] * x[:, k + 1]) / middle[:, k]


def tridiagonal() -> Contest:
    lower, middle, upper, right = np.random.default_rng(0).random((4, 4096, 1024), np.float32)
    middle += 4
    spare, x = np.empty_like(middle), np.empty_like(right)

    def call(function):
        spare[...], x[...] = middle, right
        function(lower, spare, upper, x)
        return x

    return Contest(
        "A tridiagonal solve along each of 4,096 rows of 1,024",
        lambda gpu: partial(call, gpu.kernel(solve)),
        {"NumPy": partial(call, solve_columns), **with_numba(solve_loop, call, parallel=True)},
        {MACHINE: ("Parallel Numba", 1), OPENGL: ("Numba", 3)},
        1e-5,
    )


def histogram(photo, bins):
    for channel in range(3):
        bins[photo[thread.y, thread.x, channel]] += 1


def look_up(photo, levels):
    return levels[photo[thread.z, thread.y, thread.x]]


def equalise() -> Contest:
    """As scikit-image does it: one histogram for all three channels, and a result of floats."""
    rng, sky = np.random.default_rng(0), np.linspace(40, 160, 3000).astype(np.uint8)
    photo = rng.integers(0, 48, (3000, 4000, 3), np.uint8) + sky[:, None, None]

    def levels(bins):
        return (bins.cumsum() / photo.size).astype(np.float32)

    def ours(gpu):
        count, apply = gpu.kernel(histogram), gpu.kernel(look_up)

        def run():
            count(photo, bins := np.zeros(256, np.int32))
            return apply(photo, levels(bins))

        return run

    peers = {"NumPy": lambda: levels(np.bincount(photo.ravel(), minlength=256))[photo]}
    if find_spec("skimage"):
        from skimage.exposure import equalize_hist

        peers["scikit-image"] = lambda: equalize_hist(photo.reshape(3000, -1)).reshape(photo.shape)
    targets = {MACHINE: ("scikit-image", 1), OPENGL: ("1 s", 1)}
    return Contest("Equalising a 12-megapixel photo", ours, peers, targets, 1e-6)


PARTS = {
    "deposit": deposit,
    "bincount": bincount,
    "equal": partial(bincount, equal=True),
    "recurrence": recurrence,
    "tridiagonal": tridiagonal,
    "equalise": equalise,
}
GPUS = {
    "llvm": (MACHINE, partial(gpukern.GPU, "cpu", stage="llvm")),
    "gpu": (OPENGL, partial(gpukern.GPU, "gpu")),
    "numpy": ("NumPy back end", partial(gpukern.GPU, "cpu", stage="numpy")),
}


def measure(contest: Contest, gpus: dict[str, gpukern.GPU], seconds: float, rounds: int) -> dict[str, float]:
    runs = {label: contest.ours(gpu) for label, gpu in gpus.items()} | contest.peers
    expected = runs["NumPy"]().copy()
    for label, run in runs.items():
        result = run()
        if result.shape != expected.shape or not np.abs(result - expected).max() <= contest.tolerance:
            raise SystemExit(f"{contest.title}: {label} disagrees with NumPy")
    times = best_in_turns(runs, seconds, rounds)
    print(contest.title, *(f"{label} {ms:.2f}" for label, ms in times.items()), sep="; ", file=sys.stderr)
    return times


def add_one(places, cells):
    cells[places[thread.x]] += 1


def store_place(places, cells):
    cells[places[thread.x]] = thread.x


def add_many(places, cells):
    for k in range(len(places) // 256):
        cells[places[256 * k + thread.x]] += 1


def growth(gpus: dict[str, gpukern.GPU], seconds: float, rounds: int) -> str:
    """Each figure is a call's time, and all the storage that it borrows from the pool."""
    rng, rows = np.random.default_rng(0), []
    kinds = {"Adding": add_one, "Storing": store_place, "Adding, from 256 elements": add_many}
    for (kind, function), size in product(kinds.items(), (256, 2**20)):
        runs, borrowed = {}, {}
        for count, (label, gpu) in product(COUNTS, gpus.items()):
            places, cells = rng.integers(0, size, count, np.int32), np.zeros(size, np.float32)
            kernel = gpu.kernel(function, shape=256 if function is add_many else count)
            gpu.trim()
            kernel(places, cells)
            borrowed[label, count] = gpu.memory().bytes_pooled / 2**20
            expected = np.bincount(places, minlength=size)
            if function is store_place:
                np.maximum.at(expected := np.zeros(size, np.intp), places, np.arange(count))
            if not np.array_equal(cells, expected):
                raise SystemExit(f"{kind}, {count:,} writes to {size:,} cells: {label} disagrees with NumPy")
            runs[label, count] = partial(kernel, places, cells)
        times = best_in_turns(runs, seconds, rounds)
        for label in gpus:
            figures = [f"{figure(times[label, n])} ms, {borrowed[label, n]:.1f} MiB" for n in COUNTS]
            rows.append([f"{kind}: {label}", f"{size:,}", *figures])
    return table(["Growth", "Cells", *(f"{count:,} writes" for count in COUNTS)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*PARTS, "growth"]
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--on", action="append", choices=GPUS, help="default: llvm and gpu")
    parser.add_argument("--seconds", type=float, default=1.5, help="to spend on each comparison")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    gpus = {label: make() for label, make in map(GPUS.get, options.on or ("llvm", "gpu"))}
    labels, rows, targets = [*gpus, "NumPy", "Numba", "Parallel Numba", "scikit-image"], [], []
    chosen = options.parts or names
    for name in filter(PARTS.__contains__, chosen):
        contest = PARTS[name]()
        times = measure(contest, gpus, options.seconds, options.rounds) | {"1 s": 1000}
        rows.append([contest.title, *(figure(times.get(label)) for label in labels)])
        for label, (peer, most) in contest.targets.items():
            if label in times and peer in times:
                targets.append((f"{contest.title}: {label} against {peer}", times[label] / times[peer], most))
    tables = [against_targets("Ratio", targets), table(["ms", *labels], rows)] if rows else []
    if "growth" in chosen:
        tables.append(growth(gpus, options.seconds, options.rounds))
    report("writes.md", tables)


if __name__ == "__main__":
    main()
