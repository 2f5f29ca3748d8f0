"""Calls of the functions beyond the standard. Each takes a namespace, a line `v` and a matrix `a`."""

import numpy as np

from gpukern import xp

_random = np.random.default_rng(3)
LINE, MATRIX = _random.normal(size=11).astype("f4"), _random.normal(size=(4, 7)).astype("f4")
PLACES = np.array([0, 0.5, 2, 2.25, 3, 5, 9], "f4")


def _trapezoid(m):
    return getattr(m, "trapezoid", None) or m.trapz


def _holes(m, a):
    return m.where((a > 0.7) | (a[:1] < -2), np.float32("nan"), a)


def _whole(v):
    return (v * 3).astype("i4")


def _placed(m, v, a):
    m.place(a[::2].T, a[::2].T > 0, v[:3])
    return a


CASES = {
    "gradient": lambda m, v, a: [m.gradient(v), *m.gradient(a), *m.gradient(a, 0.5, 2, edge_order=2)],
    "uneven gradient": lambda m, v, a: [m.gradient(a, PLACES, axis=-1, edge_order=k) for k in (1, 2)],
    "shortest gradient": lambda m, v, a: [m.gradient(v[:2], PLACES[:2]), m.gradient(v[:3], edge_order=2)],
    "trapezoid": lambda m, v, a: [_trapezoid(m)(a, PLACES), _trapezoid(m)(a, dx=0.25, axis=0)],
    "trapezoid of a grid": lambda m, v, a: [
        _trapezoid(m)(a, a * a, axis=0),
        _trapezoid(m)(a.T, PLACES, axis=0),
    ],
    "ediff1d": lambda m, v, a: m.ediff1d(a, to_begin=v[:2], to_end=v[3]),
    "interp": lambda m, v, a: [m.interp(a * 5, PLACES, v[:7]), m.interp(v * 9, PLACES, v[:7], -1, 4)],
    "interp at its points": lambda m, v, a: [m.interp(PLACES, PLACES, v[:7]), m.interp(v, v[:1], v[1:2])],
    "interp of nan": lambda m, v, a: m.interp(
        _holes(m, a), PLACES, m.where(v[:7] > 0, np.float32("inf"), v[:7])
    ),
    "periodic interp": lambda m, v, a: m.interp(a * 9, PLACES, v[:7] * (1 + 2j), period=7.5),
    "unwrap": lambda m, v, a: [m.unwrap(a * 4, axis=0), m.unwrap(_whole(v), period=4)],
    "convolve": lambda m, v, a: [m.convolve(v[:4], v, mode) for mode in ("full", "same", "valid")],
    "correlate": lambda m, v, a: [
        m.correlate(x, y, mode)
        for x, y in [(v * (1 + 1j), v[:4] + 2j), (v[:4] + 2j, v * (1 + 1j))]
        for mode in ("full", "same", "valid")
    ],
    "convolve of other types": lambda m, v, a: [
        m.convolve(_whole(v), _whole(a[0])),
        m.convolve(v > 1, v[:3] > 0),
    ],
    "convolve with infinity": lambda m, v, a: m.convolve(abs(v), np.float32([1, np.inf, 2])),
    "cov": lambda m, v, a: [m.cov(a), m.cov(v), m.cov(v, v * v, bias=True), m.cov(a, rowvar=False, ddof=2)],
    "weighted cov": lambda m, v, a: m.cov(a + 1j * a[::-1], fweights=[1, 2, 3, 1, 1, 2, 0], aweights=PLACES),
    "corrcoef": lambda m, v, a: [m.corrcoef(a), m.corrcoef(v, -v), m.corrcoef(v)],
    "polynomials": lambda m, v, a: [m.polyval(v[:4], a), m.vander(v, 4), m.vander(v[:3], increasing=True)],
    "triangles": lambda m, v, a: [
        m.triu_indices_from(a, 1),
        m.tril_indices_from(a, -1),
        m.diag_indices_from(a[:, :4]),
    ],
    "unravel_index": lambda m, v, a: [
        m.unravel_index(a.argmax(), a.shape),
        m.unravel_index(v.argsort(), (2, 3, 2), "F"),
    ],
    "ravel_multi_index": lambda m, v, a: m.ravel_multi_index(
        [_whole(v), v.argsort()], (3, 5), ("wrap", "clip")
    ),
    "delete": lambda m, v, a: [
        m.delete(a, -2, 1),
        m.delete(a, [1, 5]),
        m.delete(v, v > 0),
        m.delete(v, np.s_[::3]),
    ],
    "insert": lambda m, v, a: [
        m.insert(a, 2, v[:4], 1),
        m.insert(v, [3, -1, 3, 11], v[:4]),
        m.insert(a, [1], 5, 0),
    ],
    "trim_zeros": lambda m, v, a: [m.trim_zeros(m.pad(v, 2), side) for side in ("f", "b", "fb")],
    "block": lambda m, v, a: [
        m.block([[a, a[:, :1]], [v[:8]]]),
        m.block([v, v[0]]),
        m.diagflat(a[:2, :2], 1),
    ],
    "r_ and c_": lambda m, v, a: [m.r_[v, 0, 1.5, v[:2]], m.r_[a, a], m.c_[a, v[:4]], m.r_[v, 0:1:3j, 2:5]],
    "choose": lambda m, v, a: [m.choose(_whole(a), [a, v[:7], v[0]], mode=mode) for mode in ("wrap", "clip")],
    "place": _placed,
    "piecewise": lambda m, v, a: [
        m.piecewise(a, [a < 0, a > 1], [m.cos, 3, m.sqrt]),
        m.piecewise(v, v > 0, [2]),
    ],
    "sets": lambda m, v, a: [f(_whole(v), _whole(a[0])) for f in (m.union1d, m.setdiff1d, m.setxor1d)],
    "intersect1d": lambda m, v, a: m.intersect1d(_whole(v), _whole(a), return_indices=True),
    "running totals without nan": lambda m, v, a: [m.nancumsum(_holes(m, a)), m.nancumprod(_holes(m, a), 1)],
    "quantiles without nan": lambda m, v, a: [
        *[m.nanmedian(_holes(m, a), axis) for axis in (None, 0, 1)],
        m.nanpercentile(_holes(m, a), [10, 75], axis=1, keepdims=True),
        m.nanquantile(_holes(m, v), 0.3, method="higher"),
    ],
    "sliding windows": lambda m, v, a: [
        m.lib.stride_tricks.sliding_window_view(a, (2, 3)),
        m.lib.stride_tricks.sliding_window_view(a.T[::-1], (2, 3), (0, 0)).max(-1),
        m.lib.stride_tricks.as_strided(a[1:], (2, 3, 2), (a.strides[0], 8, 4)),
    ],
}


def _leaves(result):
    return (
        [leaf for item in result for leaf in _leaves(item)] if isinstance(result, list | tuple) else [result]
    )


def check_case(gpu, name, namespace=xp):
    """NumPy computes some of these in 64 bits, so only the kinds of the dtypes have to agree."""
    wanted = _leaves(CASES[name](np, LINE.copy(), MATRIX.copy()))
    results = _leaves(CASES[name](namespace, xp.asarray(LINE, device=gpu), xp.asarray(MATRIX, device=gpu)))
    for result, want in zip(results, map(np.asarray, wanted), strict=True):
        assert type(result) is xp.Array and result.device is gpu
        assert (result.shape, result.dtype.kind) == (want.shape, want.dtype.kind)
        np.testing.assert_allclose(np.asarray(result), want, rtol=2e-5, atol=2e-6)
