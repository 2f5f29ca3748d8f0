"""A pulse of light in a fibre, by the split-step Fourier method, in complex numbers.

The pulse obeys the nonlinear Schrödinger equation, i u_z + u_tt / 2 + |u|^2 u = 0. Started as 2 sech(t), it
is a second-order soliton: it narrows, splits and recovers, by a formula of Satsuma and Yajima (1974).
"""

import cmath
import math

import numpy as np

import gpukern
from gpukern import kernel, thread


@kernel(pipeline=True)
def butterflies(u, size, turn):
    """One round of Stockham's FFT: it joins transforms of half this size, and needs no reordering."""
    half = size // 2
    place, within = thread.x // size * half + thread.x % half, thread.x % size
    return u[place] + u[place + len(u) // 2] * cmath.exp(turn * 1j * within / size)


@kernel(pipeline=True)
def disperse(spectrum, frequency, dz):
    return spectrum[thread.x] * cmath.exp(-0.5j * frequency[thread.x] ** 2 * dz) / len(spectrum)


@kernel(pipeline=True)
def focus(u, dz):
    return u[thread.x] * cmath.exp(1j * abs(u[thread.x]) ** 2 * dz)


def fft(u, turn=-math.tau):
    """The length is a power of two. With a positive `turn` it is the inverse, apart from a factor."""
    for level in range(1, len(u).bit_length()):
        u = butterflies(u, 2**level, turn)
    return u


def propagate(pulse, dt, distance, steps):
    frequency = gpukern.upload(math.tau * np.fft.fftfreq(len(pulse), dt), dtype=np.float64)
    u, dz = gpukern.upload(pulse, dtype=np.complex128), distance / steps
    u = focus(u, dz / 2)
    for step in range(steps):
        u = fft(disperse(fft(u), frequency, dz), math.tau)
        u = focus(u, dz if step < steps - 1 else dz / 2)
    return u.to_array()


def exact(t, z):
    above = np.cosh(3 * t) + 3 * np.exp(4j * z) * np.cosh(t)
    return 4 * np.exp(0.5j * z) * above / (np.cosh(4 * t) + 4 * np.cosh(2 * t) + 3 * np.cos(4 * z))


if __name__ == "__main__":
    t, dt = np.linspace(-25, 25, 1024, endpoint=False, retstep=True)
    start, z = 2 / np.cosh(t), math.pi / 4
    end = propagate(start, dt, z, steps=2000)
    print(f"peak power: {abs(start).max() ** 2:.4f} at the start, {abs(end).max() ** 2:.4f} at z = pi / 4")
    print(f"largest difference from the formula: {abs(end - exact(t, z)).max():.1e}")
    print(f"change in the pulse's energy: {np.sum(abs(end) ** 2) / np.sum(start**2) - 1:.1e}")
