"""The memory that a 12-megapixel photo of bytes takes, measured in a process of its own. It needs Linux.

The photo is made, uploaded, and summed down its columns by a kernel, while the program keeps its own copy.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import gpukern
from gpukern import thread

SHAPE = 3000, 4000, 3
MODES = {"OpenGL": ("gpu", "auto"), "machine code": ("cpu", "llvm"), "NumPy": ("cpu", "numpy")}
KINDS = "array", "picture"


def column_totals(photo):
    total = 0.0
    for y in range(len(photo)):
        total += photo[y, thread.x, 0] + photo[y, thread.x, 1] + photo[y, thread.x, 2]
    return total


def resident(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def hold(gpu: gpukern.GPU, kind: str, shape: tuple[int, int, int]) -> int:
    """The bytes that the photo took on the device."""
    height, width, _ = shape
    rng, totals = np.random.default_rng(0), np.zeros(width)
    photo = np.empty(shape, np.uint8) if kind == "array" else Image.new("RGB", (width, height))
    for top in range(0, height, 10):  # in strips, so that making it takes no more than keeping it
        strip = rng.integers(0, 256, (10, *shape[1:]), np.uint8)
        totals += strip.sum((0, 2)) / (1 if kind == "array" else 255)
        if kind == "array":
            photo[top : top + 10] = strip
        else:
            photo.paste(Image.fromarray(strip), (0, top))
    texture = gpu.upload(photo, dtype=np.uint8) if kind == "array" else gpu.upload(photo)
    taken = gpu.memory().bytes_in_use
    if not np.allclose(gpu.kernel(column_totals, shape=width)(texture), totals, rtol=1e-5, atol=0):
        raise SystemExit(f"the totals of the {kind} disagree with NumPy")
    return taken


def in_child(mode: str, kind: str) -> tuple[float, float]:
    """What the device holds, and how far the process peaks above its baseline, in the photo's own bytes."""
    device, process = map(int, subprocess.check_output([sys.executable, __file__, mode, kind]).split())
    return device / np.prod(SHAPE), process / np.prod(SHAPE)


if __name__ == "__main__":
    (mode, stage), kind = MODES[sys.argv[1]], sys.argv[2]
    gpu = gpukern.GPU(mode, stage=stage)
    hold(gpu, kind, (30, 40, 3))  # the baseline includes the driver and the compiler
    baseline = resident("VmRSS")
    print(hold(gpu, kind, SHAPE), resident("VmHWM") - baseline)
