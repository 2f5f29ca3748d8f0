"""What slices, small arrays and records cost, against twins that spell out every number and index.

Each result is checked against NumPy's. The tables are printed, and written to bench/out/forms.md.
"""

from __future__ import annotations

import argparse
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec

import numpy as np
from run import figure, report, table
from runners import best_in_turns

import gpukern
from gpukern import thread

MOST_RATIO, MOST_COLD_SECONDS = 1.15, 2.0
STEPS = 8  # between one wait for the device and the next

WEIGHTS = np.float32([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16


def filter_by_slices(a):
    y, x = thread.y, thread.x
    return (a[y - 1 : y + 2, x - 1 : x + 2] * WEIGHTS).sum()


def filter_by_hand(a):
    y, x, w = thread.y, thread.x, WEIGHTS
    return (
        a[y - 1, x - 1] * w[0, 0] + a[y - 1, x] * w[0, 1] + a[y - 1, x + 1] * w[0, 2]
        + a[y, x - 1] * w[1, 0] + a[y, x] * w[1, 1] + a[y, x + 1] * w[1, 2]
        + a[y + 1, x - 1] * w[2, 0] + a[y + 1, x] * w[2, 1] + a[y + 1, x + 1] * w[2, 2]
    )  # fmt: skip


def filter_in_numpy(a):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(a, 1, "edge"), (3, 3))
    return np.einsum("yxij,ij->yx", windows, WEIGHTS)


OMEGA = 1.2


def lattice_by_arrays(f):
    cx = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
    cy = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
    w = np.array([4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36])
    g = np.array([f[thread.y - cy[k], thread.x - cx[k], k] for k in range(9)])
    rho = g.sum()
    ux, uy = (g * cx).sum() / rho, (g * cy).sum() / rho
    cu = 3 * (cx * ux + cy * uy)
    settled = w * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
    return g + OMEGA * (settled - g)


def relaxed(g, w, rho, cu, still):
    return g + OMEGA * (w * rho * (1 + cu + 0.5 * cu * cu - still) - g)


def collided(g0, g1, g2, g3, g4, g5, g6, g7, g8):
    rho = g0 + g1 + g2 + g3 + g4 + g5 + g6 + g7 + g8
    ux, uy = (g1 - g3 + g5 - g6 - g7 + g8) / rho, (g2 - g4 + g5 + g6 - g7 - g8) / rho
    still = 1.5 * (ux * ux + uy * uy)
    return (
        relaxed(g0, 4 / 9, rho, 0.0, still),
        relaxed(g1, 1 / 9, rho, 3 * ux, still),
        relaxed(g2, 1 / 9, rho, 3 * uy, still),
        relaxed(g3, 1 / 9, rho, 3 * -ux, still),
        relaxed(g4, 1 / 9, rho, 3 * -uy, still),
        relaxed(g5, 1 / 36, rho, 3 * (ux + uy), still),
        relaxed(g6, 1 / 36, rho, 3 * (uy - ux), still),
        relaxed(g7, 1 / 36, rho, 3 * (-ux - uy), still),
        relaxed(g8, 1 / 36, rho, 3 * (ux - uy), still),
    )


def lattice_by_hand(f):
    y, x = thread.y, thread.x
    return collided(
        f[y, x, 0], f[y, x - 1, 1], f[y - 1, x, 2], f[y, x + 1, 3], f[y + 1, x, 4],
        f[y - 1, x - 1, 5], f[y - 1, x + 1, 6], f[y + 1, x + 1, 7], f[y + 1, x - 1, 8],
    )  # fmt: skip


def lattice_in_nine(f0, f1, f2, f3, f4, f5, f6, f7, f8):
    y, x = thread.y, thread.x
    g0, g1, g2, g3, g4, g5, g6, g7, g8 = collided(
        f0[y, x], f1[y, x - 1], f2[y - 1, x], f3[y, x + 1], f4[y + 1, x],
        f5[y - 1, x - 1], f6[y - 1, x + 1], f7[y + 1, x + 1], f8[y + 1, x - 1],
    )  # fmt: skip
    return {"f0": g0, "f1": g1, "f2": g2, "f3": g3, "f4": g4, "f5": g5, "f6": g6, "f7": g7, "f8": g8}


def lattice_in_numpy(f):
    c = np.array([(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)])
    w = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36
    g = np.stack([np.roll(f[..., k], c[k], (0, 1)) for k in range(9)], -1)
    rho = g.sum(-1, keepdims=True)
    u = g @ c / rho
    cu = 3 * u @ c.T
    return g + OMEGA * (w * rho * (1 + cu + cu**2 / 2 - 1.5 * (u**2).sum(-1, keepdims=True)) - g)


DT = 0.01


@dataclass
class Particle:
    x: float
    y: float
    vx: float
    vy: float

    @property
    def distance(self):
        return math.sqrt(self.x * self.x + self.y * self.y + 0.01)

    def pulled(self, pull):
        vx, vy = self.vx - pull * self.x, self.vy - pull * self.y
        return Particle(self.x + DT * vx, self.y + DT * vy, vx, vy)


def particles_as_records(particles):
    p = particles[thread.x]
    return p.pulled(DT / p.distance**3)


def particles_in_arrays(xs, ys, vxs, vys):
    x, y = xs[thread.x], ys[thread.x]
    pull = DT / math.sqrt(x * x + y * y + 0.01) ** 3
    vx, vy = vxs[thread.x] - pull * x, vys[thread.x] - pull * y
    return {"x": x + DT * vx, "y": y + DT * vy, "vx": vx, "vy": vy}


def particles_in_numpy(state):
    place, speed = state[:, :2], state[:, 2:]
    speed = speed - DT * place / ((place**2).sum(1, keepdims=True) + 0.01) ** 1.5
    return np.hstack([place + DT * speed, speed])


def whole(gpu, state):
    return [gpu.upload(state)]


def columns(gpu, state):
    return [gpu.upload(state[..., k].copy()) for k in range(state.shape[-1])]


def record(gpu, state):
    return [Particle(*columns(gpu, state))]


def on_host(result) -> np.ndarray:
    if isinstance(result, gpukern.Texture):
        return result.to_array()
    fields = result if isinstance(result, dict) else vars(result)
    return np.stack([texture.to_array() for texture in fields.values()], -1)


@dataclass
class Job:
    shape: tuple[int, ...]  # of the state
    rank: int  # of the kernel
    numpy: Callable
    kernels: dict[Callable, Callable]  # the new form, its twin and any others, each with its way to upload
    settings: dict = field(default_factory=dict)


JOBS = {
    "filter": Job(
        (2048, 2048),
        2,
        filter_in_numpy,
        {filter_by_slices: whole, filter_by_hand: whole},
        {"bounds": "clamp"},
    ),
    "lattice": Job(
        (512, 512, 9),
        2,
        lattice_in_numpy,
        {lattice_by_arrays: whole, lattice_by_hand: whole, lattice_in_nine: columns},
        {"bounds": "wrap"},
    ),
    "particles": Job(
        (2**20, 4), 1, particles_in_numpy, {particles_as_records: record, particles_in_arrays: columns}
    ),
}


def measure(gpu: gpukern.GPU, job: Job, seconds: float) -> dict[str, tuple[float, float]]:
    """For each kernel, the ms of a step and the seconds to its first result."""
    state = np.random.default_rng(0).uniform(0.5, 1, job.shape).astype(np.float32)
    expected, runs, cold = job.numpy(state), {}, {}
    for function, upload in job.kernels.items():
        arguments, start = upload(gpu, state), time.perf_counter()
        kernel = gpu.kernel(function, shape=job.shape[: job.rank], pipeline=True, **job.settings)
        result = on_host(kernel(*arguments))
        cold[function.__name__] = time.perf_counter() - start
        if result.shape != expected.shape or not np.allclose(result, expected, rtol=1e-5, atol=1e-5):
            raise SystemExit(f"{function.__name__} disagrees with NumPy")

        def run(kernel=kernel, arguments=arguments):
            for _ in range(STEPS):
                kernel(*arguments)
            gpu.finish()

        runs[function.__name__] = run
    return {name: (ms / STEPS, cold[name]) for name, ms in best_in_turns(runs, seconds).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join(JOBS)}")
    parser.add_argument("--seconds", type=float, default=3, help="to spend on each comparison")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    os.environ.update(GPUKERN_CACHE_DIR="off", MESA_SHADER_CACHE_DISABLE="true", __GL_SHADER_DISK_CACHE="0")

    parts = []
    targets = [{"mode": "gpu"}] + [{"mode": "cpu", "stage": "llvm"}] * bool(find_spec("llvmlite"))
    for target in targets:
        with gpukern.GPU(**target) as gpu:
            rows = []
            for name in options.jobs or JOBS:
                found = measure(gpu, JOBS[name], options.seconds)
                twin = list(found.values())[1][0]
                for number, (label, (ms, cold)) in enumerate(found.items()):
                    met = "yes" if ms <= MOST_RATIO * twin and cold < MOST_COLD_SECONDS else "no"
                    rows.append([label, figure(ms), f"{ms / twin:.2f}", f"{cold:.2f}", "" if number else met])
            goal = f"Within {MOST_RATIO} and {MOST_COLD_SECONDS:g} s"
            parts.append(table([gpu.info.renderer, "ms a step", "Ratio to the twin", "Cold, s", goal], rows))
    report("forms.md", parts)


if __name__ == "__main__":
    main()
