"""The costs around a kernel: transfers, start-up, transpiling, and growth with size."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from runners import best_times, compile_by_hand, texture_of
from workloads import add_one, heat, life

import gpukern

Row = tuple[str, str]

FIRST_RESULT = "import gpukern; assert gpukern.kernel('lambda a: a[thread.x] + 1')([1.0] * 9)[0] == 2"


def transfers(gpus: dict[str, gpukern.GPU], gl, seconds: float) -> Iterator[Row]:
    """A call with NumPy in and out, against upload, draw and read in a context that is current throughout."""
    for size, width, calls in ((4096, 128, 200), (4 * 2**20, 4096, 2)):
        yield _transfer(gpus, gl, np.ones(size, np.float32), width, calls, seconds)


def _transfer(
    gpus: dict[str, gpukern.GPU], gl, data: np.ndarray, width: int, calls: int, seconds: float
) -> Row:
    with gl:
        triangle = compile_by_hand(gl, "o = A(x, y) + 1.;", 4, [data])
        source, result = texture_of(gl, data, width, 4), texture_of(gl, data, width, 4)
        target = gl.framebuffer([result])

    def raw():
        with gl:
            for _ in range(calls):
                source.write(data)
                target.use()
                source.use(0)
                triangle.render(vertices=3)
                result.read_into(values := np.empty_like(data))
        return values

    def ours(kernel):
        for _ in range(calls):
            values = kernel(data)
        return values

    runs = {label: partial(ours, gpu.kernel(add_one)) for label, gpu in gpus.items()} | {"raw": raw}
    assert all((run() == 2).all() for run in runs.values())
    times = {name: 1e3 * ms / calls for name, ms in best_times(runs, seconds).items()}
    ours_us, raw_us = times["gpukern"], times["raw"]
    figures = f"{ours_us:,.0f} µs against {raw_us:,.0f} µs raw: {ours_us / raw_us:.2f}x"
    if "fragment" in times:
        figures += f'; {times["fragment"] / raw_us:.2f}x with `stage="fragment"`'
    return f"NumPy in and out, {data.size:,} elements", figures


def call_times(gpu: gpukern.GPU, seconds: float) -> dict[str, float]:
    """The µs of one pipelined call on eight numbers, in a Python loop.

    OpenGL's draws wait in a queue. A turn is too short to fill that, so the best one has none of their time.
    """
    calls, kernel = 100, gpu.kernel(add_one, pipeline=True)
    textures = [gpu.upload(np.zeros(8, np.float32))]

    def feeds_itself():
        texture = textures.pop()
        for _ in range(calls):
            texture = kernel(texture)
        textures.append(texture)

    def draws_over():
        source, result = textures
        textures.pop()
        for _ in range(calls):
            result = kernel(source)
        textures.append(result)

    times = best_times({"reads its own result": feeds_itself}, seconds / 2)
    textures.append(None)
    times |= best_times({"draws over it": draws_over}, seconds / 2)
    assert (textures[1].to_array() == textures[0].to_array() + 1).all()
    return {name: 1e3 * ms / calls for name, ms in times.items()}


def calls(gpu: gpukern.GPU, seconds: float) -> Row:
    figures = [f"{us:.1f} µs if it {name}" for name, us in call_times(gpu, seconds).items()]
    return "A pipelined call, until its draw is queued", ", and ".join(figures)


def start_up(seconds: float) -> Row:
    """With bytecode cached, as it is in an installed package."""
    programs = {"ours": FIRST_RESULT, "numpy": "import numpy"}
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    runs = {
        name: lambda p=text: subprocess.run([sys.executable, "-c", p], check=True, env=environment)
        for name, text in programs.items()
    }
    times = best_times(runs, 2 * seconds)
    return (
        "Process start to first result",
        f"{times['ours']:.0f} ms, of which Python and NumPy {times['numpy']:.0f} ms",
    )


def transpiling(seconds: float) -> Row:
    """From source text to GLSL, with no driver involved."""
    lines = ["def fifty(a, b, gain):", "    y, x = thread.y, thread.x", "    total = a[y][x]"]
    for n in range(1, 10):
        lines += [
            f"    v = a[y][x] * {n}.5 + b[y][x] / gain",
            f"    if v > {n}:",
            "        total += math.sqrt(v)",
            "    else:",
            f"        total -= math.sin(v) * (x + {n})",
        ]
    text, data = "\n".join([*lines, "    total *= gain", "    return total"]), np.ones((8, 8), np.float32)
    gpu, variants = gpukern.GPU("dev"), iter(range(10**9))
    best = best_times({"": lambda: gpu.kernel(f"{text} + {next(variants)}").glsl(data, data, 2.0)}, seconds)
    return "Transpiling a 50-line kernel", f"{best['']:.1f} ms"


def growth(stage: str, seconds: float) -> Iterator[Row]:
    for function, dtype in ((heat, np.float32), (life, np.int32)):
        runs, gpus = {}, {}
        for height in (1000, 10_000):
            gpu = gpus[height] = gpukern.GPU("gpu", stage=stage)
            kernel = gpu.kernel(function, pipeline=True, bounds="wrap")
            texture = gpu.upload(np.ones((height, 2000), dtype))
            runs[height] = lambda k=kernel, t=texture, g=gpu: (k(k(t)), g.finish())
        times = best_times(runs, seconds)
        memory = gpus[10_000].memory().peak_bytes / gpus[1000].memory().peak_bytes
        yield (
            f"`{function.__name__}` at ten times the size",
            f"{times[10_000] / times[1000]:.1f}x the time, {memory:.1f}x the memory",
        )
        for gpu in gpus.values():
            gpu.destroy()
