"""Two vortices merge in a periodic box, by the pseudo-spectral method. It is plain NumPy but for its import.

The state is the spectrum of the vorticity. Derivatives are products there, and the advection is a product
in space, so each evaluation takes five Fourier transforms. Nothing is read until the end.
"""

from gpukern import xp as np


class Flow:
    """The Navier-Stokes equations on n by n points of a square whose side is 2 pi."""

    def __init__(self, n, viscosity):
        self.ky, self.kx = np.fft.fftfreq(n, 1 / n)[:, None], np.fft.rfftfreq(n, 1 / n)
        squares = self.kx**2 + self.ky**2
        self.damping = viscosity * squares
        self.inverse = 1 / np.where(squares == 0, np.inf, squares)
        self.resolved = squares < (n / 3) ** 2  # products of these modes leave no aliases among them

    def gradient(self, spectrum):
        return np.fft.irfft2(1j * self.kx * spectrum), np.fft.irfft2(1j * self.ky * spectrum)

    def change(self, vorticity):
        stream_x, stream_y = self.gradient(vorticity * self.inverse)
        along_x, along_y = self.gradient(vorticity)
        return (
            self.resolved * np.fft.rfft2(stream_x * along_y - stream_y * along_x) - self.damping * vorticity
        )

    def advance(self, vorticity, time, steps):
        """By Shu and Osher's Runge-Kutta method of third order."""
        w, dt = self.resolved * np.fft.rfft2(vorticity), time / steps
        for _ in range(steps):
            first = w + dt * self.change(w)
            second = 0.75 * w + 0.25 * (first + dt * self.change(first))
            w = (w + 2 * (second + dt * self.change(second))) / 3
        return np.fft.irfft2(w)

    def energy(self, vorticity):
        velocity = np.stack(self.gradient(np.fft.rfft2(vorticity) * self.inverse))
        return float(np.einsum("cij,cij", velocity, velocity)) / (2 * vorticity.size)


def two_vortices(n):
    x = np.linspace(-np.pi, np.pi, n, endpoint=False)
    return sum(np.exp(-np.pi * ((x - centre) ** 2 + x[:, None] ** 2)) for centre in (-np.pi / 4, np.pi / 4))


if __name__ == "__main__":
    flow, start = Flow(128, viscosity=5e-4), two_vortices(128)
    end = flow.advance(start, time=30, steps=400)
    for name, vorticity in (("start", start), ("end", end)):
        middle, energy = vorticity[64, 64], flow.energy(vorticity)
        print(f"{name}: vorticity {middle:.4f} in the middle, energy {energy:.6f}")
