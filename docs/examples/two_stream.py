"""The two-stream instability of a plasma, by the particle-in-cell method.

Two cold beams of electrons pass through each other, against a background of ions. A ripple in their density
grows until its field traps them, and their paths in phase space roll up into a vortex. Time is in units of
the inverse plasma frequency, in which linear theory gives the fastest ripple a growth rate of 1 / sqrt(8).
"""

import argparse
import math

import numpy as np

from gpukern import kernel, save_image, thread

CELLS = 64
DT = 0.1
SPEED = math.sqrt(3 / 8) * CELLS / math.tau  # in cells: with it, the fastest ripple just fits the grid
SIZE = 384


@kernel(bounds="wrap")
def deposit(position, density):
    """Particles that share a cell all add to it, and none of their charge is lost."""
    cell = math.floor(position[thread.x])
    share, charge = position[thread.x] - cell, CELLS / len(position)
    density[cell] += charge * (1 - share)
    density[cell + 1] += charge * share


@kernel(bounds={"field": "wrap"})
def push(position, velocity, field):
    """Each particle reads and writes its own place in both arrays."""
    cell = math.floor(position[thread.x])
    share = position[thread.x] - cell
    velocity[thread.x] -= DT * (field[cell] * (1 - share) + field[cell + 1] * share)
    position[thread.x] = (position[thread.x] + DT * velocity[thread.x]) % CELLS


@kernel(bounds={"counts": "zero"})
def plot(position, velocity, counts):
    row = math.floor(SIZE * (0.5 - velocity[thread.x] / (6 * SPEED)))
    counts[row, int(position[thread.x] * (SIZE / CELLS)), thread.x % 2] += 1


def field_of(position):
    """Gauss's law, for a ring."""
    density = np.zeros(CELLS, np.float32)
    deposit(position, density)
    ripples = np.fft.rfft(1 - density)
    ripples[1:] /= 1j * math.tau * np.fft.rfftfreq(CELLS)[1:]
    ripples[0] = 0
    return np.fft.irfft(ripples).astype(np.float32)


def beams(particles, speed=SPEED, ripple=1e-3):
    even = (np.arange(particles) + 0.5) * (CELLS / particles)
    position = even - ripple * np.sin(even * (math.tau / CELLS))
    return position.astype(np.float32), np.resize(np.float32([speed, -speed]), particles)


def advance(position, velocity, steps):
    """It gives the field at each step."""
    fields = []
    for _ in range(steps):
        fields.append(field_of(position))
        push(position, velocity, fields[-1])
    return np.array(fields)


def growth_rate(fields):
    """Of the longest ripple, while it is well above its start and well below its peak."""
    height = np.abs(np.fft.rfft(fields)[:, 1])
    first, last = np.argmax(height > 30 * height[0]), np.argmax(height > height.max() / 10)
    return np.polyfit(DT * np.arange(first, last), np.log(height[first:last]), 1)[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--particles", type=int, default=200_000)
    parser.add_argument("--output", default="two_stream.png")
    options = parser.parse_args()
    position, velocity = beams(options.particles)
    rate = growth_rate(advance(position, velocity, 320))
    print(f"The ripple grew at a rate of {rate:.3f}, and theory says {8**-0.5:.3f}.")
    counts = np.zeros((SIZE, SIZE, 2), np.int32)
    plot(position, velocity, counts)
    light = np.minimum(counts, 8) / 8 @ [[1, 0.55, 0.16], [0.16, 0.59, 1]]
    save_image(light.clip(0, 1), options.output)
