"""A user's file. It passes `mypy --strict` and ruff with no ignores, against the installed package."""

import math

import numpy as np
from numpy.typing import NDArray

import gpukern
from gpukern import Texture, color, constants, kernel, length, mix, random, thread, vec2, vec3

Floats = NDArray[np.float32]


def falloff(distance: float, width: float = 2.0) -> float:
    return math.exp(-distance / width)


@kernel
def scale(a: Floats, factor: float) -> float:
    value: float = a[thread.index]
    return value * factor


@kernel(pipeline=True, bounds="clamp", constants={"rate": 0.25})
def diffuse(a: Floats) -> float:
    y, x = thread.index
    around = a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]
    return float(a[y, x] + constants.rate * (around - 4 * a[y, x]))


@kernel(output=[8, 6], graphical=True, seed=1)
def glow(centre: vec2) -> None:
    heat = falloff(length(vec2(thread.x, thread.y) - centre))
    tint = mix(vec3(0.0, 0.0, 0.2), vec3(1.0, 0.8, 0.1), heat)
    color(tint.r, tint.g, tint.b + 0.01 * random())


def main() -> None:
    field: Floats = scale(np.ones((6, 8), np.float32), 3.0)
    with gpukern.scope():
        state: Texture = gpukern.upload(field)
        for _ in range(3):
            state = diffuse(state)
        total = float(np.asarray(state).sum())
    picture: gpukern.Canvas = glow(vec2(4.0, 3.0))
    print(total, picture.to_image().size, diffuse.set_debug(False).stats.calls, gpukern.memory().textures)


if __name__ == "__main__":
    main()
