"""A 3x3 filter on a colour frame of bytes. Each run takes a NumPy array, and gives a new one."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec

import moderngl
import numpy as np
from runners import VERTEX, Run
from workloads import BLOCK, shifted

import gpukern
from gpukern import saturate, thread, vec3

SHAPE = 1080, 1920, 3
# It sharpens, so results pass both ends of a byte. No weight is zero, and every sum is exact in float32.
WEIGHTS = np.float32([[-1, -2, -1], [-2, 28, -2], [-1, -2, -1]]) / 16


def by_channel(frame, weights):
    y, x, channel = thread.index
    total = 0.0
    for i in range(3):
        for j in range(3):
            total += frame[y + i - 1, x + j - 1, channel] * weights[i, j]
    return saturate(total, np.uint8)


def by_pixel(frame, weights):
    total = vec3(0)
    for i in range(3):
        for j in range(3):
            total += frame[thread.y + i - 1, thread.x + j - 1] * weights[i, j]
    return saturate(total, np.uint8)


KERNELS = {by_channel: SHAPE, by_pixel: SHAPE[:2]}


def with_numpy(frame: np.ndarray) -> np.ndarray:
    parts = zip(shifted(frame, "edge", *BLOCK), WEIGHTS.flat, strict=True)
    total = sum(part.astype(np.float32) * weight for part, weight in parts)
    return np.rint(total).clip(0, 255).astype(np.uint8)


def with_gpukern(gpu: gpukern.GPU, function: Callable[..., object], frame: np.ndarray) -> Run:
    kernel = gpu.kernel(function, shape=KERNELS[function], bounds="clamp", dtype=np.uint8)
    return lambda: kernel(frame, WEIGHTS)


def with_opencv(frame: np.ndarray) -> Run | None:
    if not find_spec("cv2"):
        return None
    import cv2

    return lambda: cv2.filter2D(frame, -1, WEIGHTS, borderType=cv2.BORDER_REPLICATE)


def by_hand(gl: moderngl.Context, frame: np.ndarray) -> Run:
    height, width, channels = frame.shape
    shader = """#version 330
        uniform sampler2D frame;
        uniform float weights[9];
        out vec3 total;
        void main() {
            ivec2 here = ivec2(gl_FragCoord.xy), last = textureSize(frame, 0) - 1;
            total = vec3(0);
            for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++)
                total += texelFetch(frame, clamp(here + ivec2(j, i) - 1, ivec2(0), last), 0).rgb
                    * weights[3 * i + j];
        }"""
    with gl:
        program = gl.program(VERTEX, shader)
        program["weights"].write(WEIGHTS.tobytes())
        triangle = gl.vertex_array(program, [])
        source, result = (gl.texture((width, height), channels) for _ in range(2))
        source.filter = gl.NEAREST, gl.NEAREST
        target = gl.framebuffer([result])

    def run() -> np.ndarray:
        with gl:
            source.write(frame)
            source.use(0)
            target.use()
            triangle.render(vertices=3)
            values = np.empty_like(frame)
            result.read_into(values)
            return values

    return run
