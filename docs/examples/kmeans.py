"""Cluster a million points in the plane by Lloyd's algorithm.

The points are sent once, and the labels and centres stay on the device until the end.
"""

import math

import numpy as np

import gpukern
from gpukern import kernel, thread


@kernel
def nearest(xs, ys, centres):
    label, least = 0, math.inf
    for k, (x, y) in enumerate(centres):
        distance = (xs[thread.x] - x) ** 2 + (ys[thread.x] - y) ** 2
        if distance < least:
            label, least = k, distance
    return label


@kernel
def averages(centres, counts, x_sums, y_sums):
    k = thread.x
    if counts[k] == 0:
        return centres[k][0], centres[k][1]
    return x_sums[k] / counts[k], y_sums[k] / counts[k]


@kernel
def differs(a, b):
    return a[thread.x] != b[thread.x]


@gpukern.combine
def kmeans(points, centres, most_steps=100):
    """The centres and each point's label, once no label changes. Both arguments have shape (n, 2)."""
    xs, ys, k = gpukern.upload(points[:, 0]), gpukern.upload(points[:, 1]), len(centres)
    labels = nearest(xs, ys, centres)
    for _ in range(most_steps):
        totals = [gpukern.bincount(labels, weights, k, pipeline=True) for weights in (None, xs, ys)]
        centres = averages(centres, *totals)
        labels, before = nearest(xs, ys, centres), labels
        if not differs(labels, before).any():
            break
    return centres, labels


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    truth = np.array([[0, 0], [6, 1], [2, 7], [-5, 4], [-2, -6]])
    points = truth[rng.integers(len(truth), size=1_000_000)] + rng.normal(size=(1_000_000, 2))
    centres, labels = kmeans(points, truth + rng.normal(scale=1.5, size=truth.shape))
    for (x, y), count in zip(centres, np.bincount(labels), strict=True):
        print(f"({x:6.3f}, {y:6.3f}): {count:,} points")
