"""Gray-Scott reaction-diffusion: two chemicals that grow into coral. In the window, drag to add more.

The sliders change the pattern: a feed of 0.0367 and a kill of 0.0649 give dividing cells.
"""

import argparse
import itertools
import math

import numpy as np

import gpukern
from gpukern import dot, kernel, mix, normalize, smoothstep, thread, vec2, vec3

FEED, KILL = 0.0545, 0.062
DIFFUSION = vec2(0.2, 0.1)


@kernel(pipeline=True, bounds="wrap")
def react(dish, feed=FEED, kill=KILL):
    """Each cell holds (u, v), and u + 2v turns into 3v."""
    y, x = thread.y, thread.x
    here = dish[y, x]
    laplacian = dish[y - 1, x] + dish[y + 1, x] + dish[y, x - 1] + dish[y, x + 1] - 4 * here
    u, v = here
    reaction = u * v * v
    return here + DIFFUSION * laplacian + vec2(feed * (1 - u) - reaction, reaction - (feed + kill) * v)


@kernel(pipeline=True)
def drip(dish, x, y):
    return vec2(0.5, 0.25) if math.hypot(thread.x - x, thread.y - y) < 5 else dish[thread.y, thread.x]


@kernel(graphical=True, bounds="wrap")
def paint(dish):
    """Light v as if it were a height."""
    y, x = thread.y, thread.x
    normal = normalize(vec3(dish[y, x - 1].y - dish[y, x + 1].y, dish[y - 1, x].y - dish[y + 1, x].y, 0.22))
    light = max(dot(normal, normalize(vec3(-0.5, -0.6, 0.75))), 0)
    sea = mix(vec3(0.02, 0.1, 0.18), vec3(0.0, 0.3, 0.36), smoothstep(1.0, 0.6, dish[y, x].x))
    coral = vec3(1.0, 0.5, 0.38) * (0.35 + 0.8 * light) + 0.35 * light**24
    return mix(sea, coral, smoothstep(0.14, 0.24, dish[y, x].y))


class Dish:
    def __init__(self, size=(240, 320), drops=12, seed=None):
        self.state = gpukern.upload(np.full((*size, 2), (1, 0), np.float32))
        for y, x in np.random.default_rng(seed).uniform(0.1, 0.9, (drops, 2)) * size:
            self.state = drip(self.state, x, y)

    def draw(self, frame, steps=50):
        if frame.pressed:
            self.state = drip(self.state, *frame.mouse)
        self.state = react.repeat(steps, self.state, **frame.controls)
        return paint(self.state)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="gray_scott.webp")
    parser.add_argument("--frames", type=int, help="how many to draw")
    parser.add_argument("--window", action="store_true", help="watch it live")
    args = parser.parse_args()
    dish = Dish()
    if args.window:
        controls = {"feed": (0.02, 0.07, FEED), "kill": (0.05, 0.07, KILL)}
        gpukern.show(dish.draw, controls=controls, frames=args.frames, scale=3)
    else:
        frames = map(dish.draw, itertools.repeat(gpukern.Frame(), args.frames or 150))
        gpukern.save_animation(frames, args.output, quality=90)
        print("Wrote", args.output)
