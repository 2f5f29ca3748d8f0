"""A dive into the Mandelbrot set's Seahorse Valley."""

import argparse
import math

import numpy as np

import gpukern
from gpukern import kernel, thread, vec3

SEAHORSE = (-0.7453, 0.1127)
WIDEST, NARROWEST = 4.0, 0.002  # much deeper, and float32 could not tell neighbouring pixels apart


def escape_time(cx, cy, limit):
    """How long z = z**2 + c takes to fly off, as a smooth number; 0 if it stays."""
    x = y = 0.0
    for n in range(limit):
        x, y = x * x - y * y + cx, 2 * x * y + cy
        if x * x + y * y > 1e4:
            return max(n + 4 - math.log2(math.log2(x * x + y * y)), 0.01)
    return 0.0


def palette(time):
    if time == 0:
        return vec3(0.0)
    wave = 0.5 + 0.5 * np.cos(2.6 * math.log(time + 6) + 0.004 * time + vec3(3.7, 4.3, 4.9))
    return wave * min(0.25 + time / 16, 1)


@kernel(graphical=True, shape=lambda size, centre, span, limit: size)
def mandelbrot(size, centre, span, limit):
    height, width = thread.shape
    pixel = span / width
    total = vec3(0.0)
    for dx, dy in ((0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)):  # four samples smooth the edges
        cx = centre[0] + (thread.x + dx - width / 2) * pixel
        cy = centre[1] - (thread.y + dy - height / 2) * pixel
        total += palette(escape_time(cx, cy, limit))
    return total / 4


def view(depth, size=(360, 480)):
    """The picture at a depth from 0, the whole set, to 1."""
    span = WIDEST * (NARROWEST / WIDEST) ** depth
    centre = (SEAHORSE[0], SEAHORSE[1] * (1 - span / WIDEST))
    return mandelbrot(size, centre, span, int(100 + 400 * depth))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="mandelbrot_zoom.webp")
    parser.add_argument("--frames", type=int, help="how many to draw")
    parser.add_argument("--window", action="store_true", help="watch it live")
    args = parser.parse_args()
    if args.window:
        gpukern.show(lambda frame: view(0.5 - 0.5 * math.cos(frame.time / 4)), frames=args.frames)
    else:
        gpukern.save_animation(map(view, np.linspace(0, 1, args.frames or 120)), args.output)
        print("Wrote", args.output)
