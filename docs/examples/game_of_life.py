"""Conway's Game of Life on a torus, with glowing trails. In the window, drag to sow cells."""

import argparse
import itertools
import math

import gpukern
from gpukern import color, kernel, mix, random, thread, vec3

CELL = 4  # pixels


@kernel(pipeline=True, shape=lambda size: size)
def soup(size):
    return int(random() < 0.3)


@kernel(pipeline=True, bounds="wrap")
def generation(cells):
    y, x = thread.index
    block = cells[y - 1 : y + 2, x - 1 : x + 2].sum()
    return int(block == 3 or (block == 4 and cells[y, x] == 1))


@kernel(pipeline=True)
def sow(cells, x, y):
    near = math.hypot(thread.x - x, thread.y - y) < 4
    return int(random() < 0.4) if near else cells[thread.y, thread.x]


@kernel(pipeline=True)
def afterglow(glow, cells):
    return max(0.88 * glow[thread.index], cells[thread.index])


@kernel(graphical=True, shape=lambda glow: (glow.shape[0] * CELL, glow.shape[1] * CELL))
def paint(glow):
    heat = glow[thread.y // CELL, thread.x // CELL]
    color(mix(vec3(0.03, 0.04, 0.1), vec3(0.1, 0.45, 0.75), heat))
    if heat == 1:
        color(1, 0.9, 0.55)


class Life:
    def __init__(self, cells):
        self.cells = self.glow = cells

    def draw(self, frame):
        if frame.pressed:
            self.cells = sow(self.cells, frame.mouse[0] // CELL, frame.mouse[1] // CELL)
        self.cells = generation(self.cells)  # reads its own output, and so takes turns on two textures
        self.glow = afterglow(self.glow, self.cells)
        return paint(self.glow)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="game_of_life.gif")
    parser.add_argument("--frames", type=int, help="how many to draw")
    parser.add_argument("--window", action="store_true", help="watch it live")
    args = parser.parse_args()
    life = Life(soup((120, 160)))
    if args.window:
        gpukern.show(life.draw, frames=args.frames, fps=20)
    else:
        frames = map(life.draw, itertools.repeat(gpukern.Frame(), args.frames or 150))
        gpukern.save_animation(frames, args.output, fps=20)
        print("Wrote", args.output)
