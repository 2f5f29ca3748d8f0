"""Melting balls in a brass ring, ray-marched with soft shadows and reflections."""

import argparse
import math

import numpy as np

import gpukern
from gpukern import clamp, cross, dot, kernel, length, mix, normalize, reflect, smoothstep, thread, vec2, vec3

SUN = normalize(vec3(-0.6, 0.7, 0.45))
CENTRE = vec3(0.0, 1.05, 0.0)
FAR = 30.0


def melt(a, b):
    """The smaller of two distances, with the crease between them filled in."""
    return min(a, b) - max(0.3 - abs(a - b), 0) ** 2 / 1.2


def balls(p, time):
    swing = vec3(0.8 * math.sin(time), 0.72 * math.cos(time), 0.3 * math.sin(2 * time))
    p -= CENTRE
    return melt(melt(length(p) - 0.48, length(p - swing) - 0.27), length(p + swing.yxz) - 0.2)


def ring(p):
    p -= CENTRE
    axis = normalize(vec3(0.3, 1.0, 0.22))
    height = dot(p, axis)
    return length(vec2(length(p - height * axis) - 1.3, height)) - 0.11


def scene(p, time):
    """The distance from p to the nearest object. The floor is flat, so it needs no marching."""
    return min(balls(p, time), ring(p))


def march(origin, ray, time):
    """How far the ray goes before it hits an object or the floor."""
    end = min(-origin.y / ray.y, FAR) if ray.y < 0 else FAR
    travelled = 0.01
    for _ in range(96):
        gap = scene(origin + travelled * ray, time)
        travelled += gap
        if gap < 0.0005 or travelled > end:
            break
    return min(travelled, end)


def sunlight(p, time):
    """1 in the open and 0 in shadow. A ray that only just misses something gives a soft edge."""
    light, travelled = 1.0, 0.03
    while travelled < 4 and light > 0:
        gap = scene(p + travelled * SUN, time)
        light = min(light, 9 * gap / travelled)
        travelled += clamp(gap, 0.03, 0.2)
    return smoothstep(0.0, 1.0, light)


def surface(p, time):
    """The normal, the colour and the mirror's tint at a point that was hit."""
    if p.y < 0.001:
        chequer = math.sin(2.4 * p.x) * math.sin(2.4 * p.z) > 0
        return vec3(0.0, 1.0, 0.0), vec3(0.62, 0.58, 0.52) if chequer else vec3(0.04, 0.1, 0.16), vec3(0.08)
    normal = vec3(0.0)
    for corner in (vec3(1, -1, -1), vec3(-1, 1, -1), vec3(-1, -1, 1), vec3(1, 1, 1)):
        normal += corner * scene(p + 0.001 * corner, time)
    if ring(p) < balls(p, time):
        return normalize(normal), vec3(0.45, 0.2, 0.02), vec3(0.7, 0.42, 0.1)
    return normalize(normal), vec3(0.7, 0.02, 0.02), vec3(0.07)


def sky(ray):
    return mix(vec3(0.95, 0.76, 0.6), vec3(0.12, 0.3, 0.7), smoothstep(-0.05, 0.3, ray.y))


def trace(origin, ray, time):
    seen, share = vec3(0.0), vec3(1.0)
    for _ in range(2):  # what the eye sees, then what that mirrors
        travelled = march(origin, ray, time)
        if travelled >= FAR:
            return seen + share * sky(ray)
        origin += travelled * ray
        normal, paint, mirror = surface(origin, time)
        haze = smoothstep(4.0, FAR, travelled)
        seen += share * haze * sky(ray)
        ray = reflect(ray, normal)
        sun = sunlight(origin, time) * max(dot(normal, SUN), 0) * vec3(1.25, 1.1, 0.9)
        ambient = (0.7 + 0.3 * normal.y) * vec3(0.22, 0.27, 0.38)
        seen += share * (1 - haze) * (paint * (sun + ambient) + sun * max(dot(ray, SUN), 0) ** 60)
        share *= (1 - haze) * mirror
    return seen


@kernel(graphical=True, shape=lambda time, size: size)
def render(time, size):
    height, width = thread.shape
    eye = vec3(4.4 * math.sin(0.4 * math.sin(time)), 1.9, 4.4 * math.cos(0.4 * math.sin(time)))
    ahead = normalize(CENTRE - vec3(0.0, 0.15, 0.0) - eye)
    right = normalize(cross(ahead, vec3(0.0, 1.0, 0.0)))
    u, v = (thread.x + 0.5 - width / 2) / height, (height / 2 - thread.y - 0.5) / height
    ray = normalize(1.35 * ahead + u * right + v * cross(right, ahead))
    return trace(eye, ray, time) ** (1 / 2.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="ray_march.webp")
    parser.add_argument("--frames", type=int, help="how many to draw")
    parser.add_argument("--window", action="store_true", help="watch it live")
    args = parser.parse_args()
    if args.window:
        gpukern.show(lambda frame: render(frame.time, (360, 480)), frames=args.frames)
    else:
        times = np.linspace(0, math.tau, args.frames or 100, endpoint=False)
        gpukern.save_animation((render(time, (360, 480)) for time in times), args.output, quality=90)
        print("Wrote", args.output)
