"""Three jets of dye collide, by Jos Stam's stable fluids. In the window, drag to stir.

A frame is some fifty kernel calls, and nothing but the picture leaves the device. The box wraps round.
"""

import argparse
import math

import numpy as np

import gpukern
from gpukern import kernel, length, mix, sample, thread, vec2, vec3

DYES = (vec3(2.4, 0.35, 0.25), vec3(0.1, 1.1, 2.4), vec3(2.2, 1.4, 0.1))
field = kernel(pipeline=True, bounds="wrap")  # the settings that these kernels share


@field
def splat(values, at, radius, value):
    """Blend a soft spot of `value` into the velocity or the dye."""
    spot = math.exp(-((length(vec2(thread.x, thread.y) - at) / radius) ** 2))
    return mix(values[thread.y, thread.x], value, spot)


@field
def advect(values, velocity, keep):
    """Fetch what the flow brings here, from between four cells."""
    x, y = vec2(thread.x, thread.y) - velocity[thread.y, thread.x]
    return keep * sample(values, y, x)


@field
def curl(velocity):
    y, x = thread.y, thread.x
    return (velocity[y, x + 1].y - velocity[y, x - 1].y - velocity[y + 1, x].x + velocity[y - 1, x].x) / 2


@field
def swirl(velocity, spin):
    """Give back the small eddies that advection smooths away."""
    y, x = thread.y, thread.x
    push = vec2(abs(spin[y + 1, x]) - abs(spin[y - 1, x]), abs(spin[y, x - 1]) - abs(spin[y, x + 1]))
    return velocity[y, x] + 0.1 * spin[y, x] * push / (length(push) + 1e-5)


@field
def divergence(velocity):
    y, x = thread.y, thread.x
    return (velocity[y, x + 1].x - velocity[y, x - 1].x + velocity[y + 1, x].y - velocity[y - 1, x].y) / 2


@field
def relax(pressure, outflow):
    """One Jacobi step towards the pressure that cancels the outflow."""
    y, x = thread.y, thread.x
    around = pressure[y - 1, x] + pressure[y + 1, x] + pressure[y, x - 1] + pressure[y, x + 1]
    return (around - outflow[y, x]) / 4


@field
def project(velocity, pressure):
    y, x = thread.y, thread.x
    slope = vec2(pressure[y, x + 1] - pressure[y, x - 1], pressure[y + 1, x] - pressure[y - 1, x]) / 2
    return velocity[y, x] - slope


@kernel(graphical=True)
def paint(dye):
    return 1 - np.exp(-1.6 * dye[thread.y, thread.x] - vec3(0.02, 0.02, 0.06))


class Fluid:
    def __init__(self, size=(300, 400)):
        self.velocity = gpukern.upload(np.zeros((*size, 2), np.float32))  # in cells a frame
        self.dye = gpukern.upload(np.zeros((*size, 3), np.float32))
        self.pressure = gpukern.upload(np.zeros(size, np.float32))
        self.mouse = vec2(0, 0)

    def squirt(self, at, push, dye):
        radius = self.dye.shape[0] / 40
        self.velocity = splat(self.velocity, at, radius, push)
        self.dye = splat(self.dye, at, radius, dye)

    def step(self):
        velocity = advect(self.velocity, self.velocity, 0.998)
        velocity = swirl(velocity, curl(velocity))
        self.pressure = relax.repeat(40, self.pressure, divergence(velocity))
        self.velocity = project(velocity, self.pressure)
        self.dye = advect(self.dye, self.velocity, 0.992)

    def draw(self, frame):
        height, width = self.pressure.shape
        for jet, dye in enumerate(DYES):
            angle = math.tau * jet / 3 + 0.6
            aim = angle + 0.35 * math.sin(frame.number / 17 + 2 * jet)
            at = vec2(width * (0.5 + 0.4 * math.cos(angle)), height * (0.5 + 0.4 * math.sin(angle)))
            self.squirt(at, -height / 60 * vec2(math.cos(aim), math.sin(aim)), dye)
        mouse = vec2(*frame.mouse)
        if frame.pressed:
            self.squirt(mouse, mouse - self.mouse, vec3(1.5))
        self.mouse = mouse
        self.step()
        return paint(self.dye)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="stable_fluids.webp")
    parser.add_argument("--frames", type=int, help="how many to draw")
    parser.add_argument("--window", action="store_true", help="watch it live")
    args = parser.parse_args()
    fluid = Fluid()
    if args.window:
        gpukern.show(fluid.draw, frames=args.frames, scale=2)
    else:
        frames = (fluid.draw(gpukern.Frame(number)) for number in range(args.frames or 250))
        gpukern.save_animation(frames, args.output, quality=90)
        print("Wrote", args.output)
