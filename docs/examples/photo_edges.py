"""Your photo in ink and wash: blur, find the edges, draw them. In the window, the pointer wipes between."""

import argparse
import math

import numpy as np

import gpukern
from gpukern import dot, kernel, mix, smoothstep, thread, vec3, vec4

PAPER, INK = vec3(0.99, 0.97, 0.92), vec3(0.1, 0.09, 0.16)


@kernel(graphical=True, pipeline=True, bounds="clamp", shape=lambda image, weights, dx, dy: image.shape[:2])
def smear(image, weights, dx, dy):
    total = vec4(0.0)
    for i, weight in enumerate(weights):
        offset = i - len(weights) // 2
        total += weight * image[thread.y + offset * dy][thread.x + offset * dx]
    return total


def blur(image, sigma):
    """A Gaussian blur: across, then down."""
    reach = math.ceil(3 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    weights /= weights.sum()
    return smear(smear(gpukern.upload(image), weights, 1, 0), weights, 0, 1)


@kernel(pipeline=True, bounds="clamp")
def edges(image):
    """Sobel's estimate of how much the colour changes from one pixel to the next."""
    y, x = thread.y, thread.x
    across = down = vec3(0.0)
    for offset, weight in ((-1, 1), (0, 2), (1, 1)):
        across += weight / 8 * (image[y + offset][x + 1] - image[y + offset][x - 1]).rgb
        down += weight / 8 * (image[y + 1][x + offset] - image[y - 1][x + offset]).rgb
    return math.sqrt((dot(across, across) + dot(down, down)) / 3)


@kernel(graphical=True, pipeline=True)
def ink(soft, slope, sigma):
    pixel = soft[thread.y][thread.x]
    line = smoothstep(0.015, 0.1, sigma * slope[thread.y][thread.x])
    return vec4(mix(mix(PAPER, pixel.rgb, 0.5), INK, line), pixel.a)


@kernel(graphical=True)
def wipe(left, right, at):
    return left[thread.y][thread.x] if thread.x < at else right[thread.y][thread.x]


def sketch(photo, sigma=1.5):
    soft = blur(photo, sigma)
    return ink(soft, edges(soft), sigma)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("output", nargs="?", default="photo_edges.png")
    parser.add_argument("--blur", type=float, default=1.5, help="in pixels; more drops the finer lines")
    parser.add_argument("--frames", type=int, help="close the window after this many")
    parser.add_argument("--window", action="store_true", help="compare it with the photo")
    args = parser.parse_args()
    if args.blur <= 0:
        parser.error("--blur must be more than 0")
    try:
        photo = gpukern.upload(gpukern.load_image(args.photo))
    except OSError as error:
        parser.error(str(error))
    if args.window:
        gpukern.show(
            lambda frame: wipe(photo, sketch(photo, frame.controls["blur"]), frame.mouse[0]),
            controls={"blur": gpukern.Slider(args.blur / 4, args.blur * 4, args.blur, log=True)},
            frames=args.frames,
        )
    else:
        sketch(photo, args.blur).save(args.output)
        print("Wrote", args.output)
