"""`python -m gpukern info`: what kernels will run on, and whether they give the right answers there."""

from __future__ import annotations

import math
import platform
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpukern_transpiler.language import thread

from .._version import __version__
from ..api.default import default_gpu
from ..api.gpu import GPU, device_of
from ..backends.choice import why_no_machine_code
from ..errors import GpuKernError, KernelIndexError

_STAGES: dict[str | None, str] = {
    "fragment": ", with fragment shaders",
    "compute": ", with compute shaders",
    "llvm": ", as machine code",
    "numpy": ", on NumPy",
}
_AVAILABLE = 'installed, and faster than this; GPU(mode="fastest") or GPUKERN_MODE=fastest uses it'


def _arithmetic(a: Any, b: Any) -> Any:
    return a[thread.x] // b[thread.x] * 1000 + a[thread.x] % b[thread.x]


def _maths(a: Any) -> Any:
    return math.sqrt(a[thread.x]) + math.atan(a[thread.x])


def _neighbour(a: Any) -> Any:
    return a[thread.x + 1]


def _checks(gpu: GPU) -> Iterator[tuple[str, Callable[[], bool]]]:
    a, b = np.arange(-50, 51), np.resize([3, -7, 11], 101)
    x = np.linspace(0, 100, 101)

    def pipeline() -> bool:
        step, texture = gpu.kernel(_neighbour, pipeline=True, bounds="wrap"), gpu.upload(a)
        for _ in range(5):
            texture = step(texture)
        return np.array_equal(texture, np.roll(a, -5))

    def faults() -> bool:
        try:
            gpu.kernel(_neighbour)(a)
        except KernelIndexError:
            return True
        return False

    yield "integers", lambda: np.array_equal(gpu.kernel(_arithmetic)(a, b), a // b * 1000 + a % b)
    yield "floats", lambda: np.allclose(gpu.kernel(_maths)(x), np.sqrt(x) + np.arctan(x), rtol=1e-5)
    yield "pipeline", pipeline
    yield "faults", faults


def report() -> bool:
    """Print the report, and say whether the self-test passed."""
    gpu = default_gpu()
    info = gpu.info
    print(f"gpukern {__version__}, Python {platform.python_version()}, NumPy {np.__version__}")
    print(f"mode: {info.mode}{_STAGES.get(info.stage, '')}")
    if gpu.fallback_reason:
        print(f"fell back because {gpu.fallback_reason}")
    print(f"renderer: {info.renderer}, version {info.version}")
    print(f"software: {'yes' if info.software else 'no'}")
    if info.software and info.stage != "llvm":
        obstacle = why_no_machine_code()
        print(f"machine code: {f'no, because {obstacle}' if obstacle else _AVAILABLE}")
    sections = {
        "devices": [
            f"{number}: {line}" for number, line in enumerate(device_of(gpu).engine.backend.devices())
        ],
        "limits": [f"{name}: {limit:,}" for name, limit in info.limits.items()],
        "quirks": list(info.quirks),
    }
    for title, lines in sections.items():
        print(f"{title}:" + ("".join(f"\n  {line}" for line in lines) or " none"))
    print("self-test:")
    outcomes = []
    for name, check in _checks(gpu):
        try:
            outcomes.append("ok" if check() else "FAILED: wrong values")
        except GpuKernError as error:
            outcomes.append(f"FAILED: {error}")
        print(f"  {name}: {outcomes[-1]}")
    return set(outcomes) == {"ok"}
