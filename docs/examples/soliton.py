"""A pulse of light in a fibre, by the split-step Fourier method, in complex numbers.

The pulse obeys the nonlinear Schrödinger equation, i u_z + u_tt / 2 + |u|^2 u = 0. Started as 2 sech(t), it
is a second-order soliton: it narrows, splits and recovers, by a formula of Satsuma and Yajima (1974).
"""

import math

import numpy as np

from gpukern import xp


def focus(u, dz):
    return u * xp.exp(1j * dz * abs(u) ** 2)


def propagate(pulse, dt, distance, steps):
    u, dz = xp.asarray(pulse, dtype=xp.complex128), distance / steps
    disperse = xp.exp(-0.5j * dz * (math.tau * xp.fft.fftfreq(len(u), dt, dtype=xp.float64)) ** 2)
    u = focus(u, dz / 2)
    for step in range(steps):
        u = xp.fft.ifft(disperse * xp.fft.fft(u))
        u = focus(u, dz if step < steps - 1 else dz / 2)
    return u.to_numpy()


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
