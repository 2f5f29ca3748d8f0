"""Ways to run a workload. The inputs are already on the device; a run ends with the result read back."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping

import moderngl
import numpy as np
from workloads import Workload

import gpukern

Run = Callable[[], np.ndarray]

VERTEX = """#version 330
void main() { gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1); }
"""


def take_turns(
    runs: Mapping[str, Callable[[], object]], seconds: float, rounds: int = 3
) -> dict[str, list[float]]:
    """Each run's times in ms. They take turns, so that a drift in the machine's speed falls on all."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    deadline = time.perf_counter() + seconds
    while rounds > 0 or time.perf_counter() < deadline:
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            times[name].append(1e3 * (time.perf_counter() - start))
        rounds -= 1
    return times


def best_times(runs: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    return {name: min(times) for name, times in take_turns(runs, seconds).items()}


def best_in_turns(runs: dict[str, Run], seconds: float, rounds: int = 4) -> dict[str, float]:
    """The best time of each in ms. A turn is one run or more, and starts once idle threads are asleep."""
    best = dict.fromkeys(runs, math.inf)
    for label, run in list(runs.items()) * rounds:
        time.sleep(0.02)
        now = time.perf_counter()
        deadline = now + seconds / rounds / len(runs)
        while now <= deadline:
            run()
            start, now = now, time.perf_counter()
            best[label] = min(best[label], 1e3 * (now - start))
    return {"repeat": best["calls"]} | best if "calls" in best else best  # one step is one call


def check(label: str, work: Workload, result: np.ndarray, expected: np.ndarray) -> None:
    if result.shape != expected.shape or not work.agrees(result, expected):
        raise SystemExit(f"{label} disagrees with NumPy")


def with_gpukern(gpu: gpukern.GPU, work: Workload, inputs: list[np.ndarray], combined: bool = False) -> Run:
    kernel = gpu.kernel(work.kernel, pipeline=True, **work.settings)
    first, *rest = map(gpu.upload, inputs)

    def steps(texture):
        for _ in range(work.steps):
            texture = kernel(texture, *rest)
        return texture

    if combined:
        fused = gpukern.combine(steps)
        return lambda: fused(first)
    return lambda: steps(first).to_array()


def on_arrays(gpu: gpukern.GPU, work: Workload, inputs: list[np.ndarray]) -> dict[str, Run]:
    """Both take NumPy arrays and give a new one."""
    kernel = gpu.kernel(work.kernel, **work.settings)
    if work.steps == 1:
        return {"calls": lambda: kernel(*inputs)}
    pipelined = gpu.kernel(work.kernel, pipeline=True, **work.settings)

    def calls() -> np.ndarray:
        first, *rest = inputs
        for _ in range(work.steps - 1):
            first = pipelined(first, *rest)
        return kernel(first, *rest)

    return {"repeat": lambda: kernel.repeat(work.steps, *inputs), "calls": calls}


def open_context() -> moderngl.Context:
    """A context for the hand-written shaders, left not current. Enter it around each use."""
    try:
        gl = moderngl.create_context(standalone=True, backend="egl")
    except Exception:
        gl = moderngl.create_context(standalone=True)
    gl.__exit__(None, None, None)
    return gl


def compile_by_hand(gl: moderngl.Context, body: str, lanes: int, inputs: list[np.ndarray]):
    prefixes = ["i" if array.dtype.kind == "i" else "" for array in (inputs[0], inputs[-1])]
    result = f"{prefixes[0]}vec4" if lanes == 4 else "int" if prefixes[0] else "float"
    program = gl.program(
        VERTEX,
        f"""#version 330
        uniform {prefixes[0]}sampler2D a;
        uniform {prefixes[1]}sampler2D b;
        out {result} o;
        #define A(x, y) texelFetch(a, ivec2(x, y), 0)
        #define B(x, y) texelFetch(b, ivec2(x, y), 0)
        void main() {{ int x = int(gl_FragCoord.x), y = int(gl_FragCoord.y); {body} }}""",
    )
    if "b" in program:
        program["b"] = 1
    return gl.vertex_array(program, [])


def texture_of(gl: moderngl.Context, array: np.ndarray, width: int, lanes: int) -> moderngl.Texture:
    width = min(width, array.size)
    texture = gl.texture((width // lanes, array.size // width), lanes, array, dtype=f"{array.dtype.kind}4")
    texture.filter = gl.NEAREST, gl.NEAREST
    return texture


def by_hand(gl: moderngl.Context, work: Workload, inputs: list[np.ndarray], lanes: int) -> Run:
    with gl:
        triangle = compile_by_hand(gl, work.packed if lanes == 4 else work.scalar, lanes, inputs)
        textures = [texture_of(gl, array, work.width, lanes) for array in inputs]
        results = [texture_of(gl, inputs[0], work.width, lanes) for _ in range(2)]
        targets = [gl.framebuffer([texture]) for texture in results]

    def run() -> np.ndarray:
        with gl:
            source = textures[0]
            textures[-1].use(1)
            for step in range(work.steps):
                targets[step & 1].use()
                source.use(0)
                triangle.render(vertices=3)
                source = results[step & 1]
            values = np.empty_like(inputs[0])
            source.read_into(values)
            return values

    return run
