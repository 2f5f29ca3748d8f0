"""Draws the pictures in this folder again, from the examples: `python docs/images/make.py`."""

import math
import sys
from pathlib import Path

import numpy as np

import gpukern

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "examples"))

import game_of_life  # noqa: E402
import gray_scott  # noqa: E402
import mandelbrot_zoom  # noqa: E402
import photo_edges  # noqa: E402
import ray_march  # noqa: E402
import stable_fluids  # noqa: E402

SIZE = (240, 320)


def halved(picture):
    return picture.to_image().reduce(2)


def side_by_side(*pictures):
    return gpukern.Canvas(np.hstack(pictures))


def film(name, frames, fps, quality=None):
    gpukern.save_animation(frames, HERE / f"{name}.webp", fps, quality=quality)


def main():
    film("mandelbrot_zoom", (mandelbrot_zoom.view(depth, SIZE) for depth in np.linspace(0, 1, 40)), 10, 55)

    life = game_of_life.Life(game_of_life.soup.set_seed(1)((60, 80)))
    film("game_of_life", [life.draw(gpukern.Frame()) for _ in range(90)][50:], 10)

    dish = gray_scott.Dish(SIZE, seed=3)
    film("gray_scott", (dish.draw(gpukern.Frame(), steps=300) for _ in range(26)), 8, 45)

    times = np.linspace(0, math.tau, 36, endpoint=False)
    film("ray_march", (halved(ray_march.render(time, (480, 640))) for time in times), 10, 55)

    fluid = stable_fluids.Fluid(SIZE)
    film("stable_fluids", [fluid.draw(gpukern.Frame(number)) for number in range(220)][20::4], 12, 60)

    photo = halved(ray_march.render(0.7, (960, 1280)))
    pair = side_by_side(photo, photo_edges.sketch(photo)).to_image().reduce(2)
    pair.convert("RGB").save(HERE / "photo_edges.jpg", quality=88)

    fluid = stable_fluids.Fluid((300, 300))
    for number in range(330):
        dye = fluid.draw(gpukern.Frame(number))
    spiral, scene = mandelbrot_zoom.view(1, (600, 600)), ray_march.render(0.7, (600, 600))
    side_by_side(halved(spiral), halved(scene), dye).save(HERE / "hero.jpg", quality=92, subsampling=0)


if __name__ == "__main__":
    main()
