"""Gravity gathers a nearly even sheet of matter into a web, by the particle-mesh method.

Kernels move between the particles and the grid, and array code does the rest. Nothing leaves the device
until the picture is saved. Time is in units in which linear theory has a ripple at rest grow as cosh(t).
"""

import argparse
import math

from gpukern import kernel, sample, save_image, thread, xp

DT = 0.05


@kernel(bounds="wrap")
def deposit(position, density):
    """Each particle shares its mass among the four cells around it."""
    y, x = position[thread.x]
    row, column = math.floor(y), math.floor(x)
    for down in range(2):
        for across in range(2):
            share = (1 - abs(y - row - down)) * (1 - abs(x - column - across))
            density[row + down, column + across] += share


@kernel(bounds={"potential": "wrap"})
def pull(position, potential):
    y, x = position[thread.x]
    return [
        (sample(potential, y - 1, x) - sample(potential, y + 1, x)) / 2,
        (sample(potential, y, x - 1) - sample(potential, y, x + 1)) / 2,
    ]


def contrast_of(position, cells):
    density = xp.zeros((cells, cells))
    deposit(position, density)
    return density / density.mean() - 1


def squared_wavenumbers(cells):
    squared = math.tau**2 * (xp.fft.fftfreq(cells)[:, None] ** 2 + xp.fft.rfftfreq(cells) ** 2)
    squared[0, 0] = xp.inf  # the mean pulls nowhere
    return squared


def lattice(cells, across):
    """Particles in the middles of the squares of an even grid."""
    line = (xp.arange(across, dtype=xp.float32) + 0.5) * (cells / across)
    return xp.stack(xp.meshgrid(line, line, indexing="ij"), axis=-1).reshape(-1, 2)


def advance(position, cells, steps):
    """From rest, by leapfrog."""
    squared, velocity = squared_wavenumbers(cells), xp.zeros_like(position)
    for step in range(steps):
        potential = xp.fft.irfftn(-xp.fft.rfftn(contrast_of(position, cells)) / squared)
        velocity += (DT if step else DT / 2) * pull(position, potential)
        position = (position + DT * velocity) % cells
    return position


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=256)
    parser.add_argument("--output", default="cosmic_web.png")
    options = parser.parse_args()
    cells = options.cells
    noise = xp.fft.rfftn(xp.random.default_rng(0).normal(size=(cells, cells)))
    squared = squared_wavenumbers(cells)
    ripples = xp.fft.irfftn(noise * xp.exp(-4 * squared) / squared**0.75)
    start = lattice(cells, 2 * cells)
    end = advance((start + 0.25 * pull(start, ripples)) % cells, cells, 100)
    contrast = contrast_of(end * 2, 2 * cells)
    print(f"The densest place holds {float(contrast.max()) + 1:.0f} times the mean.")
    light = xp.clip(xp.log1p(contrast + 1)[..., None] * xp.asarray([70, 95, 130]), 0, 255)
    save_image(light.astype(xp.uint8), options.output)
