"""`python -m gpukern demo`: Gray-Scott reaction-diffusion, pipelined, saved as a picture."""

from __future__ import annotations

import math
import time
from typing import Any

import numpy as np

from gpukern_transpiler.language import clamp, mix, smoothstep, thread, vec3

from ..api.default import default_gpu, kernel
from ..core.form import in_bytes


@kernel(pipeline=True, bounds="wrap")
def react(u: Any, v: Any) -> Any:
    def diffusion(a: Any) -> Any:
        return a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1] - 4 * a[y][x]

    y, x = thread.y, thread.x
    feed = 0.026 + 0.012 * math.sin(math.pi * x / u.shape[1])  # spots at the sides, stripes in the middle
    reaction = u[y][x] * v[y][x] ** 2
    return {
        "u": u[y][x] + 0.2 * diffusion(u) - reaction + feed * (1 - u[y][x]),
        "v": v[y][x] + 0.1 * diffusion(v) + reaction - (feed + 0.06) * v[y][x],
    }


@kernel(graphical=True, bounds="clamp")
def paint(v: Any) -> Any:
    y, x = thread.y, thread.x
    light = clamp(1 + 4 * (v[y + 1][x + 1] - v[y][x]), 0.5, 1.5)
    return mix(vec3(0.03, 0.1, 0.22), vec3(1.0, 0.62, 0.25), smoothstep(0.08, 0.3, v[y][x])) * light


def run(path: str, size: int, steps: int) -> None:
    gpu = default_gpu()
    print(f"{gpu.mode} mode on {gpu.info.renderer}")
    seeds = np.random.default_rng(0).random((-(-size // 8),) * 2) < 0.08
    seeded = np.kron(seeds, np.ones((8, 8)))[:size, :size]
    state = {"u": gpu.upload(1 - 0.5 * seeded), "v": gpu.upload(0.25 * seeded)}

    start = time.perf_counter()
    state = react(**state)
    gpu.finish()
    compiled = time.perf_counter()
    for _ in range(rest := steps - 1):
        state = react(**state)
    gpu.finish()
    elapsed = time.perf_counter() - compiled
    memory = gpu.memory()
    paint(state["v"]).save(path)

    print(f"first step, with compiling: {1e3 * (compiled - start):.0f} ms")
    print(f"{rest:,} more steps of {size}x{size}: {elapsed:.2f} s, {1e3 * elapsed / rest:.3f} ms each")
    print(
        f"memory: {in_bytes(memory.bytes_in_use)} in use, {in_bytes(memory.peak_bytes)} at the peak; "
        f"{memory.allocations} allocations, {memory.reuses:,} reuses, {memory.clones:,} clone events"
    )
    print(f"saved {path}")
    if gpu.info.software and gpu.info.stage != "llvm":
        print("Hint: this was not a hardware GPU. The `cpu` extra with GPUKERN_MODE=fastest is faster here.")
