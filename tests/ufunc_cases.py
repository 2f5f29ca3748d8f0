"""Operands for the element-wise functions of `xp`, and what NumPy makes of them."""

import itertools

import numpy as np

from gpukern import xp

DTYPES = [
    np.dtype(code)
    for code in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16")
]
# By NumPy's names, which every version has.
UFUNCS = sorted({each._numpy.__name__ for each in vars(xp).values() if type(each) is type(xp.add)})
TOLERANCES = {"e": 2e-3, "f": 1e-5, "d": 4e-15, "F": 4e-5, "D": 2e-14}
_EXACT = {
    "nextafter",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "fmod",
    "ldexp",
    "frexp",
    "modf",
    "copysign",
    "negative",
}
_ANY_ZERO = {"minimum", "maximum", "fmin", "fmax", "sign", "logaddexp", "logaddexp2"}


def samples(dtype):
    if dtype.kind == "b":
        return np.array([False, True] * 8)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        some = np.array([0, 1, 2, 3, 7, 8, 12, 33, 100, -1, -2, -7]).astype(dtype)
        return np.concatenate([some, np.array([low, low + 1, high - 1, high], dtype)])
    if dtype.kind == "f":
        some = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, 3, -2.5, 0.001, 0.75, 7.3, -9.25, np.inf, -np.inf, np.nan]
        return np.array(some, dtype)
    pairs = itertools.product([0.3, -1.25, 2, 1e-3], [0.6, -2, 1.5, -0.01])
    return np.array([complex(*pair) for pair in pairs], dtype)


def operands(name, first, second=None):
    """Every pair of samples, as flat arrays."""
    a, b = [each.ravel() for each in np.meshgrid(samples(first), samples(second or first))]
    if name == "ldexp":
        b = np.resize(np.array([0, 1, -3, 5, 5000], np.int32), b.shape)
    if name == "power" and b.dtype.kind == "i":
        b = np.maximum(b, b.dtype.type(0))
    return (a, b)[: getattr(np, name).nin]


def expected(name, *arrays):
    """NumPy 2's results, but the standard's where those differ."""
    x = arrays[0]
    if name == "positive":  # older versions refuse bools
        return [x]
    with np.errstate(all="ignore"):
        results = getattr(np, name)(*arrays)
        results = list(results) if type(results) is tuple else [results]
        if name in ("floor", "ceil", "trunc") and x.dtype.kind in "biu":
            return [x]
        if name == "sign" and x.dtype.kind == "c":
            return [x / abs(x)]
        if name == "reciprocal" and x.dtype.kind in "biu":
            results[0][x == 0] = 0
        if name == "frexp":  # C leaves these exponents open, and Wine's library does not set them
            results[1][~np.isfinite(x)] = 0
        if name == "nextafter":
            results[0][x == arrays[1]] = arrays[1][x == arrays[1]]
        if name in ("log1p", "expm1") and x.dtype == np.complex64:
            return [getattr(np, name)(x.astype(complex)).astype(x.dtype)]
    return results


def differences(name, got, want, flushes=False):
    """A line on what is wrong, in a list that is otherwise empty."""
    got = np.asarray(got)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return [f"{name}: {got.dtype}{got.shape} in place of {want.dtype}{want.shape}"]
    right = got == want
    if want.dtype.kind in "fc":
        tolerance = 0 if name in _EXACT else TOLERANCES[want.dtype.char]
        if want.dtype == np.complex128 and name in ("log1p", "expm1"):
            tolerance *= 20  # NumPy's own lose digits near zero
        wide = want.astype(np.result_type(want.dtype, float))
        with np.errstate(all="ignore"):
            right |= np.isfinite(want) & (abs(got - wide) <= tolerance * abs(wide))
        right |= np.isnan(got) & np.isnan(want)
        if want.dtype.kind == "f" and name not in _ANY_ZERO:
            right &= (want != 0) | (np.signbit(got) == np.signbit(want))
        if flushes and want.dtype != np.float16:
            right |= (got == 0) & (abs(want) < np.finfo(want.dtype).tiny)
    wrong = np.flatnonzero(~right)[:4]
    return [f"{name} at {wrong}: {got.flat[wrong]} in place of {want.flat[wrong]}"] if len(wrong) else []


def check_ufuncs(gpu, names, first, second=None, copies=1):
    """All the results are made before any is read, so that they share a few programs."""
    pending, uploaded = [], {}
    for name in names:
        arrays = [np.tile(each, copies) for each in operands(name, first, second)]
        for each in arrays:
            if (key := (each.dtype, each.tobytes())) not in uploaded:
                uploaded[key] = xp.asarray(each, device=gpu)
        ours = [uploaded[each.dtype, each.tobytes()] for each in arrays]
        try:
            wanted = expected(name, *arrays)
        except TypeError:
            np.testing.assert_raises(TypeError, getattr(xp, name), *ours)
            continue
        results = getattr(xp, name)(*ours)
        pending += zip(itertools.repeat(name), results if type(results) is tuple else [results], wanted)
    wrong = [line for each in pending for line in differences(*each, flushes=gpu.mode == "gpu")]
    assert not wrong, "\n".join(wrong)
