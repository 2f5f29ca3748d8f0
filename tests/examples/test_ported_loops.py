"""Programs as Numba's and scikit-image's users write them.

Each function is the body of its outer loop. Plain Python runs it on NumPy's arrays, and a kernel runs the
same function with `thread` for the loop's variables.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import sample, thread


@pytest.fixture
def rng():
    return np.random.default_rng(17)


def looped(body, shape, *args):
    results = np.array([body(*args, *index) for index in np.ndindex(*shape)])
    return results.reshape(*shape, *results.shape[1:])


def non_local_means(padded, h, patch_size, distance, row, col):
    offset = patch_size // 2
    r, c = row + offset + distance, col + offset + distance
    centre = padded[r - offset : r + offset + 1, c - offset : c + offset + 1]
    total, weights = 0.0, 0.0
    for i in range(r - distance, r + distance + 1):
        for j in range(c - distance, c + distance + 1):
            patch = padded[i - offset : i + offset + 1, j - offset : j + offset + 1]
            weight = np.exp(-np.mean((patch - centre) ** 2) / h**2)
            total += weight * padded[i, j]
            weights += weight
    return total / weights


def test_non_local_means(gpu, rng):
    padded = np.pad(rng.random((6, 7)), 3, mode="reflect")
    kernel = gpu.kernel(lambda a, h, size: non_local_means(a, h, size, 2, thread.y, thread.x), shape=(6, 7))
    assert_allclose(kernel(padded, 0.4, 3), looped(non_local_means, (6, 7), padded, 0.4, 3, 2), rtol=1e-5)


def bilateral(image, radius, sigma_color, sigma_spatial, y, x):
    rows, cols, channels = image.shape
    centre = image[y, x].astype(np.float32)
    total = np.zeros(channels, dtype=np.float32)
    norm = 0.0
    for dy, dx in itertools.product(range(-radius, radius + 1), repeat=2):
        yy, xx = y + dy, x + dx
        if not (0 <= yy < rows and 0 <= xx < cols):
            continue
        pixel = image[yy, xx, :].astype(np.float32)
        difference = np.sum(np.square(pixel - centre))
        weight = math.exp(-difference / (2 * sigma_color**2) - (dy * dy + dx * dx) / (2 * sigma_spatial**2))
        total += weight * pixel
        norm += weight
    return total / max(norm, np.finfo(np.float32).eps)


def test_bilateral_filter(gpu, rng):
    image = rng.integers(256, size=(5, 6, 3), dtype=np.uint8)
    kernel = gpu.kernel(lambda a, radius: bilateral(a, radius, 60.0, 1.5, thread.y, thread.x))
    assert_allclose(kernel(image, 2), looped(bilateral, (5, 6), image, 2, 60.0, 1.5), rtol=1e-5)


def despeckle(padded, threshold, y, x):
    window = padded[y : y + 3, x : x + 3]
    median = np.median(window)
    ordered = np.sort(window.ravel())
    if ordered[-2] - ordered[1] < threshold:
        return window[1, 1]
    return median if np.abs(window[1, 1] - median) > window.std() else window[1, 1]


def test_median_filter(gpu, rng):
    padded = np.pad(rng.random((6, 7), np.float32), 1, mode="symmetric")
    kernel = gpu.kernel(lambda a: despeckle(a, 0.5, thread.y, thread.x), shape=(6, 7))
    assert_array_equal(kernel(padded), looped(despeckle, (6, 7), padded, 0.5))


def harris(ix, iy, k, y, x):
    height, width = ix.shape
    if y < 1 or x < 1 or y >= height - 1 or x >= width - 1:
        return 0.0
    gx = ix[y - 1 : y + 2, x - 1 : x + 2]
    gy = iy[y - 1 : y + 2, x - 1 : x + 2]
    sxy = (gx * gy).sum()
    m = np.array([[(gx**2).sum(), sxy], [sxy, (gy**2).sum()]])
    return np.linalg.det(m) - k * np.trace(m) ** 2


def test_harris_response(gpu, rng):
    iy, ix = np.gradient(rng.random((6, 7)))
    kernel = gpu.kernel(lambda ix, iy: harris(ix, iy, 0.05, thread.y, thread.x), shape=(6, 7))
    assert_allclose(kernel(ix, iy), looped(harris, (6, 7), ix, iy, 0.05), atol=1e-5)


def lucas_kanade(ix, iy, it, corners, w, n):
    i, j = corners[n]
    a = np.zeros((2, 2))
    fx = ix[i - w : i + w + 1, j - w : j + w + 1].flatten()
    fy = iy[i - w : i + w + 1, j - w : j + w + 1].flatten()
    ft = it[i - w : i + w + 1, j - w : j + w + 1].flatten()
    a[0, 0] = fx @ fx
    a[0, 1] = a[1, 0] = fx @ fy
    a[1, 1] = fy @ fy
    b = -np.array([np.dot(fx, ft), np.dot(fy, ft)])
    if abs(np.linalg.det(a)) < 1e-6:
        return np.zeros(2)
    return np.linalg.solve(a, b)


def test_lucas_kanade(gpu, rng):
    ix, iy, it = rng.normal(size=(3, 9, 12))
    ix[:, :5] = 0
    corners = np.array([[2, 2], [4, 7], [6, 9], [3, 5], [6, 2]])
    kernel = gpu.kernel(lambda ix, iy, it, corners, w: lucas_kanade(ix, iy, it, corners, w, thread.x))
    expected = looped(lucas_kanade, (5,), ix, iy, it, corners, 2)
    assert_allclose(kernel(ix, iy, it, corners, 2), expected, atol=1e-5)


def warp(image, matrix, row, col):
    source = matrix @ np.array([col, row, 1.0])
    x, y = source[:2] / source[2]
    if x < 0 or y < 0 or x > image.shape[1] - 1 or y > image.shape[0] - 1:
        return np.zeros(3)
    return sample(image, y, x)


def test_affine_warp(gpu, rng):
    image = rng.random((6, 7, 3))
    matrix = np.linalg.inv([[0.93, -0.31, 1.17], [0.31, 0.93, -0.71], [0, 0, 1]])
    kernel = gpu.kernel(lambda a, matrix: warp(a, matrix, thread.y, thread.x), shape=(6, 7))
    assert_allclose(kernel(image, matrix), looped(warp, (6, 7), image, matrix), atol=1e-5)


SEPIA = np.array([[0.375, 0.75, 0.1875], [0.34375, 0.6875, 0.15625], [0.28125, 0.53125, 0.125]])


def sepia(image, y, x):
    pixel = image[y, x]
    out = np.empty(4, np.uint8)
    rgb = SEPIA @ pixel[:3]
    if pixel[:3].max() < 100:
        rgb[:] = pixel[:3].min()
    out[:3] = np.clip(rgb, 0, 255).astype(np.uint8)
    out[3] = pixel[3]
    return out


def test_colour_matrix(gpu, rng):
    image = rng.integers(256, size=(6, 7, 4), dtype=np.uint8)
    kernel = gpu.kernel(lambda a: sepia(a, thread.y, thread.x), dtype=np.uint8)
    assert_array_equal(kernel(image), looped(sepia, (6, 7), image), strict=True)


def pairwise(xs, ys, metric, i, j):
    u, v = xs[i], ys[j, :]
    if metric == "euclidean":
        return np.sqrt(((u - v) ** 2).sum())
    elif metric == "cosine":
        return 1 - np.dot(u, v) / (np.linalg.norm(u) * np.linalg.norm(v))
    elif metric == "correlation":
        u, v = u - u.mean(), v - v.mean()
        return 1 - (u @ v) / np.sqrt((u @ u) * (v @ v))
    elif metric == "hamming":
        return np.count_nonzero((u > 0) != (v > 0)) / u.size
    else:
        return np.max(np.abs(u - v))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "hamming", "chebyshev"])
def test_pairwise_distances(gpu, rng, metric):
    xs, ys = rng.normal(size=(4, 70)), rng.normal(size=(5, 70))
    kernel = gpu.kernel(lambda xs, ys, metric: pairwise(xs, ys, metric, thread.y, thread.x))
    assert_allclose(kernel(xs, ys, metric), looped(pairwise, (4, 5), xs, ys, metric), rtol=1e-5)


def csr_product(data, indices, indptr, x, i):
    start, end = indptr[i], indptr[i + 1]
    return np.dot(data[start:end], x[indices[start:end]])


def test_sparse_product(gpu, rng):
    dense, x = rng.normal(size=(7, 9)) * (rng.random((7, 9)) < 0.4), rng.normal(size=9)
    dense[3] = 0
    matrix = dense[dense != 0], np.nonzero(dense)[1], np.r_[0, np.count_nonzero(dense, axis=1).cumsum()]
    kernel = gpu.kernel(lambda data, cols, starts, x: csr_product(data, cols, starts, x, thread.x), shape=7)
    assert_allclose(looped(csr_product, (7,), *matrix, x), dense @ x)
    assert_allclose(kernel(*matrix, x), dense @ x, atol=1e-5)


def lorenz(state, sigma=10.0, rho=28.0, beta=8 / 3):
    x, y, z = state
    return np.array([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])


def runge_kutta(starts, dt, steps, n):
    y = starts[n].copy()
    path = np.empty((steps, len(y)))
    for step in range(steps):
        k1 = lorenz(y)
        k2 = lorenz(y + 0.5 * dt * k1)
        k3 = lorenz(y + 0.5 * dt * k2)
        k4 = lorenz(y + dt * k3)
        y += dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        path[step] = y
    return path


def test_runge_kutta(gpu, rng):
    starts = rng.normal(size=(5, 3))
    kernel = gpu.kernel(lambda starts, dt, steps: runge_kutta(starts, dt, steps, thread.x))
    assert_allclose(kernel(starts, 0.01, 10), looped(runge_kutta, (5,), starts, 0.01, 10), atol=1e-5)


VELOCITIES = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])


def lattice_step(f, obstacle, omega, y, x):
    ny, nx = obstacle.shape
    fin = np.empty(9)
    for q, (cx, cy) in enumerate(VELOCITIES):
        fin[q] = f[(y - cy) % ny, (x - cx) % nx, q]
    if obstacle[y, x]:
        return fin[OPPOSITE]
    rho = fin.sum()
    u = fin @ VELOCITIES / rho
    cu = 3 * VELOCITIES.dot(u)
    feq = rho * WEIGHTS * (1 + cu + 0.5 * cu**2 - 1.5 * np.sum(u**2))
    return fin - omega * (fin - feq)


def test_lattice_boltzmann(gpu, rng):
    f, obstacle = WEIGHTS * rng.uniform(0.9, 1.1, (5, 6, 9)), rng.random((5, 6)) < 0.2
    kernel = gpu.kernel(lambda f, obstacle: lattice_step(f, obstacle, 1.7, thread.y, thread.x))
    assert_allclose(kernel(f, obstacle), looped(lattice_step, (5, 6), f, obstacle, 1.7), rtol=1e-5)


def gravity(particles, softening, i):
    p = particles[i]
    acceleration = np.zeros(3)
    for j, other in enumerate(particles):
        if i != j:
            r = other["position"] - p["position"]
            acceleration += other["mass"] * r / (np.linalg.norm(r) ** 2 + softening**2) ** 1.5
    return acceleration


def test_particles_in_a_structured_array(gpu, rng):
    particles = np.zeros(6, [("position", "f8", 3), ("mass", "f4"), ("id", "i8")])
    particles["position"], particles["mass"] = rng.normal(size=(6, 3)), rng.random(6)
    kernel = gpu.kernel(lambda particles: gravity(particles, 0.1, thread.x))
    assert_allclose(kernel(particles), looped(gravity, (6,), particles, 0.1), atol=1e-5)


@dataclass
class Ball:
    position: np.ndarray
    velocity: np.ndarray
    mass: float = 1.0
    bounces: int = 0

    @property
    def energy(self):
        return 0.5 * self.mass * self.velocity.dot(self.velocity)

    def moved(self, dt):
        return replace(self, position=self.position + dt * self.velocity)


def bounce(balls, dt, i):
    ball = balls[i]
    for _ in range(5):
        ball = ball.moved(dt)
        outside = np.abs(ball.position) > 1
        if outside.any() and ball.energy > 0.5:
            velocity = np.where(outside, -ball.velocity, ball.velocity)
            ball = Ball(np.clip(ball.position, -1, 1), velocity, ball.mass, ball.bounces + 1)
    return ball


def test_particles_as_dataclasses(gpu, rng):
    balls = [Ball(rng.uniform(-1, 1, 2), rng.normal(0, 2, 2), 1 + rng.random()) for _ in range(6)]
    result = gpu.kernel(lambda balls, dt: bounce(balls, dt, thread.x))(balls, 0.2)
    expected = [bounce(balls, 0.2, i) for i in range(6)]
    assert isinstance(result, Ball)
    assert result.bounces.tolist() == [ball.bounces for ball in expected]
    assert_allclose(result.position, [ball.position for ball in expected], atol=1e-5)
    assert_allclose(result.velocity, [ball.velocity for ball in expected], atol=1e-5)
