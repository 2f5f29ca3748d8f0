"""Functions of a position that use small arrays and slices. Plain NumPy running each is the judge."""

import numpy as np

from gpukern import kernel, thread

RANDOM = np.random.default_rng(17)
GRID = RANDOM.uniform(-1, 1, (6, 7)).astype(np.float32)
POINTS = RANDOM.uniform(-1, 1, (6, 3)).astype(np.float32)
LONG = RANDOM.uniform(-1, 1, (6, 100)).astype(np.float32)
M = RANDOM.uniform(-1, 1, (3, 3)).astype(np.float32)
PICKS = np.int32([4, 0, 2, 2, 5])


def making(a, p, long, i):
    x = np.array([[a[i, 0], 1], [2, 3]]) + np.eye(2) * np.ones((2, 1)) + np.full(2, 0.5)
    y = np.concatenate([np.arange(3), np.linspace(0, a[i, 1], 4), np.arange(i, i + 2)])
    z = np.stack([p[i], np.zeros_like(p[i]), np.ones(3)], axis=1) + np.vstack([p[0], p[1], p[2]])
    return x.sum() + y @ np.arange(9) + z[1, 2] + z.T[0, 2] + len(y) + x.size + z.shape[0] * z.ndim


def reducing(a, p, long, i):
    row = a[i]
    plain = row.sum() + row.mean() + row.std() + row.var(ddof=1) + row.prod() + np.min(row) + row.max()
    counts = row.argmax() + 7 * np.argmin(a[:, i]) + np.count_nonzero(row > 0) + (row > 0).sum() + a.argmax()
    return plain + counts + int((row > 0.5).any()) + int(np.all(p[i] < 0.5)) + np.cumsum(p[i])[1]


def axes(a, p, long, i):
    centred = a - a.mean(axis=1, keepdims=True)
    return centred[i].max() + a.sum(axis=0)[i] + p.argmax(axis=-1)[i] + np.trace(a) + np.ptp(p, axis=0)[1]


def slicing(a, p, long, i):
    first = (
        a[i, 1:-1].sum() + a[i, ::-2][1] + a[i - 1 : i + 2, -3:].sum() + a[..., i][2] + a[i:, 5:1:-1].sum()
    )
    return first + (a[i, :, None] * p[i][None, :2]).sum() + len(a[i : i + 3]) + a[i, i : 2 * i].sum()


def products(a, p, long, i):
    turned = M @ p[i]
    x, y = turned[:2] / 3
    far = ((long[i] - long[0]) ** 2).sum() + np.dot(long[:, i], a[:, 1]) + (a @ a.T)[i, 2]
    return x - y + far + np.outer(p[i], turned).ravel()[5] + a[i, :6].reshape(2, -1).T.flatten()[1]


def functions(a, p, long, i):
    row = np.where(a[i] > 0, np.sqrt(np.abs(a[i])), np.clip(a[i], -0.5, None))
    mask = ~(row > 0.5) & (row != 0) + (row < -2)
    bytes_ = np.uint8(np.abs(p[i]) * 200)
    return (
        (np.maximum(row, 0.1) * mask).sum()
        + bytes_.sum()
        + (-row).astype(int).sum()
        + abs(row * 1j + 1).sum()
    )


def gathering(a, p, long, i):
    return a[i][PICKS].sum() + a[PICKS, i][3] + a[PICKS, PICKS[::-1]].sum() + p[PICKS].sum(axis=0)[1]


def rows_equal(a, p, long, i):
    return (p[i] == p[2]).sum() + int((p[i] != p[1]).any()) + np.sum(p[i] == p[3])


def aliases(a, p, long, i):
    x = np.zeros((3, 3))
    same, column, flat = x, x[:, 1], x.reshape(9)
    same[i % 3] = p[i]
    column += 2
    x[1:, :] = x[:-1, :]
    x[x < 0] = -5
    flat[i] *= 3
    return (x * np.arange(9).reshape(3, 3)).sum() + column[0]


def _scale(v, factor):
    v *= factor
    if factor > 2:
        return v + 1
    return v - 1


def flow(a, p, long, i):
    acc, v, best, total = np.zeros(7), np.array([1.0, 0, 0]), np.zeros(3), 0
    for k, row in enumerate(a):
        acc += row
        total = total + row[:5]
        v = v + 0.1 * p[k]
        v[0] = -v[1]
        if p[k, 0] > best[0]:
            best = p[k].copy()
        if k > i:
            break
    return acc[i] + _scale(v, i)[1] + v.sum() + best.sum() + total[1]


def swapping(a, p, long, i):
    before, now = np.zeros(7), np.zeros(7)
    for row in a[:i]:
        for k in range(7):
            now[k] = row[k] + before[max(k - 1, 0) : k + 2].min()
        before, now = now, before
    return before[3] + now[2]


def long_arrays(a, p, long, i):
    u = long[i].copy()
    doubled = u * 2
    u[i] = 9
    u[1:] += u[:-1]
    w = long[i] * 1
    for _ in range(i):
        w = w - w.mean() / 2
    return doubled.sum() + u.sum() + w.sum()


def dtypes(a, p, long, i):
    small, whole = np.zeros(2, np.uint8), np.zeros(2, dtype=int)
    small += 200
    small += 100
    whole[i % 2] = a[i, 0] * 10
    z = np.zeros(2, complex)
    z[i % 2] = a[i, 1] * 1j
    return int(small[0]) + whole.sum() + (z * z).real.sum()


def long_ones_through_branches(a, p, long, i):
    before, now, total = np.zeros(100), np.zeros(100), 0
    for k, row in enumerate(long):
        now[:] = row + np.roll(before, k - 2) / 2
        before, now = now, before
        total = total + row
        if k == i + 1:
            break
    picked = long[i] * 2 if i % 2 else total
    return before[3] + picked.sum() + (total, total * 2)[i % 2][5]


def windows(a, p, long, i):
    u = a[0, i : i + 3] if i < 4 else np.zeros(3)
    w = long[1, i : i + 5]
    steps = np.array(w[1:] - w[:-1]) @ np.diff(a[i, 2:]) + np.roll(p, i)[1, 1] + np.roll(p, -i, axis=0)[1, 1]
    state = a[i]
    for _ in range(i):
        state = state - state.mean() / 2
    steps += state[1]
    return u.sum() + steps + int(np.allclose(a[i], a[2])) + int(a[3, 1] in a[i]) + a[i, i : i + 4][-2:3].sum()


def made_afresh(a, p, long, i):
    total = 0.0
    for k in range(3):
        w = np.zeros(4)
        w[k] += 1
        w[i % 4] += 2
        total += w @ np.arange(4)
    return total


CASES = [
    *(making, reducing, axes, slicing, products, functions, gathering, rows_equal),
    *(aliases, flow, swapping, long_arrays, dtypes, long_ones_through_branches, windows, made_afresh),
]


def agrees(case, make=kernel, **settings):
    got = make(lambda a, p, long: case(a, p, long, thread.x), shape=6, **settings)(GRID, POINTS, LONG)
    expected = [case(GRID, POINTS, LONG, i) for i in range(6)]
    np.testing.assert_allclose(got, expected, rtol=2e-5, atol=2e-5)
