"""Cluster a million points in the plane by Lloyd's algorithm.

The points, labels and centres stay on the device, and the table of distances is never stored.
"""

from gpukern import xp


def nearest(points, centres):
    return ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def kmeans(points, centres, most_steps=100):
    """The centres and each point's label, once no label changes. Both arguments have shape (n, 2)."""
    points, centres = xp.asarray(points, dtype=xp.float32), xp.asarray(centres, dtype=xp.float32)
    labels = nearest(points, centres)
    for _ in range(most_steps):
        counts = xp.bincount(labels, minlength=len(centres))[:, None].astype(xp.float32)
        sums = xp.zeros_like(centres)
        xp.add.at(sums, labels, points)
        centres = xp.where(counts > 0, sums / counts, centres)
        labels, before = nearest(points, centres), labels
        if (labels == before).all():
            break
    return centres, labels


if __name__ == "__main__":
    rng = xp.random.default_rng(0)
    truth = xp.asarray([[0.0, 0], [6, 1], [2, 7], [-5, 4], [-2, -6]])
    points = truth[rng.integers(len(truth), size=1_000_000)] + rng.normal(size=(1_000_000, 2))
    centres, labels = kmeans(points, truth + rng.normal(scale=1.5, size=truth.shape))
    for (x, y), count in zip(centres, xp.bincount(labels), strict=True):
        print(f"({x:6.3f}, {y:6.3f}): {count:,} points")
