"""Programs as NumPy's users write them. Each is run with `np` as NumPy, and again with it as `gpukern.xp`."""

import math

import numpy as np
from numpy.random import default_rng


def data(*shape, seed=0):
    """The same numbers under either import."""
    return np.array(default_rng(seed).normal(size=shape).astype("float32"))


def heat_equation():
    u = np.zeros((40, 48))
    u[0, :], u[15:25, 20:30] = 1, 2
    for _ in range(20):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
        u[:, 0], u[:, -1] = u[:, 1], u[:, -2]
    return u, np.hypot(*np.gradient(u))


def softmax_and_cross_entropy():
    logits = 5 * data(120, 10)
    labels = np.arange(120) % 10
    p = np.exp(logits - logits.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    return p, -np.log(p[np.arange(len(p)), labels]).mean(), np.sum(p.argmax(1) == labels)


def k_means():
    points = np.vstack([data(200, 2, seed=k) + [8 * k, -5 * k] for k in range(3)])
    centres = points[[0, 250, 599]]
    for _ in range(20):
        labels = np.argmin(((points[:, np.newaxis] - centres) ** 2).sum(axis=2), axis=1)
        moved = np.array([points[labels == k].mean(axis=0) for k in range(3)])
        if np.allclose(moved, centres):
            break
        centres = moved
    return centres, np.bincount(labels)


def gravity():
    position, mass = data(40, 3), 1 + np.abs(data(40, seed=1))
    velocity = np.zeros_like(position)
    for _ in range(4):
        gap = position[None, :, :] - position[:, None, :]
        distance = np.sqrt(np.sum(gap**2, axis=-1) + 0.01)
        np.fill_diagonal(distance, np.inf)
        velocity += 0.001 * np.sum(mass[None, :, None] * gap / distance[..., None] ** 3, axis=1)
        position += 0.001 * velocity
    return velocity, np.sum(np.triu(np.outer(mass, mass) / distance, 1))


def conjugate_gradients():
    n = 50
    A = 4 * np.eye(n) - np.eye(n, k=1) - np.diag(np.ones(n - 1), -1)
    b = np.sin(np.linspace(0, 9, n))
    x = np.zeros(n)
    r = b - A @ x
    p, before = r.copy(), r @ r
    while math.sqrt(before) > 1e-5:
        Ap = A.dot(p)
        step = before / np.dot(p, Ap)
        x += step * p
        r -= step * Ap
        now = r @ r
        p, before = r + now / before * p, now
    return x


def neural_network():
    X = data(64, 5)
    y = np.eye(2)[(X[:, 0] * X[:, 1] > 0).astype(int)]
    weights = {"W1": data(5, 20, seed=1) * np.sqrt(2 / 5), "W2": data(20, 2, seed=2) / 10, "b": np.zeros(20)}
    losses = []
    for _ in range(5):
        hidden = np.maximum(0, X @ weights["W1"] + weights["b"])
        out = 1 / (1 + np.exp(-hidden @ weights["W2"]))
        losses.append(np.mean(np.square(out - y)))
        error = (out - y) * out * (1 - out) / len(X)
        back = error @ weights["W2"].T
        back[hidden <= 0] = 0
        for name, slope in {"W1": X.T @ back, "W2": hidden.T @ error, "b": back.sum(0)}.items():
            weights[name] -= 2 * slope
    return np.array(losses), weights["W1"]


def lattice_boltzmann():
    cx, cy = np.array([0, 0, 1, 1, 1, 0, -1, -1, -1]), np.array([0, 1, 1, 0, -1, -1, -1, 0, 1])
    shares = np.array([4 / 9, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36])
    X, Y = np.meshgrid(range(16), range(10))
    solid = (X - 5) ** 2 + (Y - 5) ** 2 < 5
    F = np.ones((10, 16, 9)) + 0.01 * data(10, 16, 9)
    F[:, :, 3] += 2
    for _ in range(3):
        for i, x, y in zip(range(9), cx, cy, strict=True):
            F[:, :, i] = np.roll(np.roll(F[:, :, i], x, axis=1), y, axis=0)
        bounced = F[solid, :][:, [0, 5, 6, 7, 8, 1, 2, 3, 4]]
        rho = np.sum(F, 2)
        ux, uy = np.sum(F * cx, 2) / rho, np.sum(F * cy, 2) / rho
        settled = np.zeros(F.shape)
        for i, x, y, w in zip(np.arange(9), cx, cy, shares, strict=True):
            along = x * ux + y * uy
            settled[:, :, i] = rho * w * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2))
        F += -(F - settled) / 0.6
        F[solid, :] = bounced
    return F


def option_prices():
    steps = 0.001 + 0.02 * data(100, 30)
    paths = 100 * np.exp(np.cumsum(np.c_[np.zeros(100), steps], axis=1))
    payoff = np.where(paths.max(axis=1) < 120, np.maximum(paths[:, -1] - 100, 0), 0)
    drawdown = 1 - paths / np.maximum.accumulate(paths, axis=1)
    return np.exp(-0.03) * payoff.mean(), payoff.std(ddof=1), np.percentile(drawdown.max(1), [5, 50, 95])


def image_filters():
    picture = (np.arange(36 * 40 * 3).reshape(36, 40, 3) * 37 % 251).astype(np.uint8)
    grey = picture[..., :3] @ [0.25, 0.5, 0.25]
    padded = np.pad(grey, 1, mode="edge")
    sobel = np.array([[1, 0, -1], [2, 0, -2], [1, 0, -1]])
    edges = sum(sobel[i, j] * padded[i : i + 36, j : j + 40] for i in range(3) for j in range(3))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    counts, _ = np.histogram(picture.ravel(), 256, [0, 256])
    table = (255 * counts.cumsum() // counts.sum()).astype("uint8")
    pooled = grey.reshape(18, 2, 20, 2).max(axis=(1, 3))
    return np.clip(edges, 0, 255).astype(np.uint8), np.median(windows, axis=(2, 3)), table[picture], pooled


def mandelbrot():
    y, x = np.ogrid[-1:1:33j, -2:0.5:41j]
    c = x + 1j * y
    z, alive, counts = np.zeros_like(c), np.full(c.shape, True), np.zeros(c.shape, dtype=int)
    for n in range(6):
        z[alive] = z[alive] ** 2 + c[alive]
        alive[np.abs(z) > 2.01] = False
        counts[alive] = n
    return counts


def game_of_life():
    board = (data(36, 36) > 0.3).astype(np.uint8)
    for _ in range(6):
        near = sum(np.roll(board, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j)
        board = ((near == 3) | (board & (near == 2))).astype(board.dtype)
    return board, np.argwhere(board)[:5]


def sieve():
    is_prime = np.ones(2000, dtype=bool)
    is_prime[:2] = False
    for n in range(2, int(np.sqrt(len(is_prime))) + 1):
        if is_prime[n]:
            is_prime[n * n :: n] = False
    primes = np.flatnonzero(is_prime)
    return primes, np.unique(np.diff(primes), return_counts=True)


def elimination_by_loops():
    A, b = data(5, 5), data(5, seed=1)
    M = np.hstack([A, b.reshape(-1, 1)])
    for k in range(5):
        pivot = k + np.argmax(abs(M[k:, k]))
        M[[k, pivot]] = M[[pivot, k]]
        for row in M[k + 1 :]:
            row -= row[k] / M[k, k] * M[k]
    x = np.empty(5)
    for i in reversed(range(5)):
        x[i] = (M[i, -1] - M[i, i + 1 : 5] @ x[i + 1 :]) / M[i, i]
    x[0], x[1] = x[1], x[0]
    return x


def particles_on_a_grid():
    x = (3 * data(1500)) % 8
    cell = np.floor(x * 2).astype(int)
    share = x * 2 - cell
    charge = np.zeros(16)
    np.add.at(charge, cell, 1 - share)
    np.add.at(charge, (cell + 1) % 16, share)
    smooth = np.convolve(np.r_[charge[-1], charge, charge[0]], np.ones(3) / 3, mode="valid")
    return smooth, np.interp(x, np.arange(16) / 2, smooth, period=8)


def a_report():
    scores = np.array([[3, 9, 4], [8, 1, 7]])
    best = np.unravel_index(np.argmax(scores), scores.shape)
    names, seen = ["ann", "bo", "cy"], {}
    for value in scores.flat:
        seen[value % 2] = seen.get(value % 2, 0) + 1
    lines = [f"{names[k]:>4} {column.sum():3d} {column.max() / 2:.2f}" for k, column in enumerate(scores.T)]
    lines += [
        str(scores),
        "%d at %d" % (scores[best], best[1]),  # noqa: UP031
        names[scores[1].argmin()],
        "-" * scores[0, 0],
    ]
    lines += [str([int(k) for k in sorted(scores[0], reverse=True)]), str(seen[1]), f"{max(scores[1])}"]
    return "\n".join(lines)


PROGRAMS = [
    heat_equation, softmax_and_cross_entropy, k_means, gravity, conjugate_gradients, neural_network,
    lattice_boltzmann, option_prices, image_filters, mandelbrot, game_of_life, sieve, elimination_by_loops,
    particles_on_a_grid, a_report,
]  # fmt: skip
