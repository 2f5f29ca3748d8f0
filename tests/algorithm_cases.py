"""Scans, sorts, sets, products and histograms of the array namespace, each compared with NumPy's."""

import numpy as np

from gpukern import xp

DTYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()
_INDEXES = {np.dtype(np.intp): np.dtype(np.int32)}


def sample(shape, dtype, seed=0, special=False):
    """With many ties. The `special` numbers are a type's extremes, zeros of either sign, and NaN."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "c":
        values = np.empty(shape, dtype)
        values.real, values.imag = (sample(shape, "f4", seed + k, special) for k in (1, 2))
        return values
    if dtype.kind == "b":
        return random.random(shape) < 0.3
    values = random.integers(0 if dtype.kind == "u" else -9, 10, shape).astype(dtype)
    if special:
        odd = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0] if dtype.kind == "f" else []
        odd = np.array(odd or [np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        values = np.where(random.random(shape) < 0.2, random.choice(odd, shape), values)
    return values


def _leaves(result):
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in _leaves(item)]
    return [result]


def agree(gpu, call, *arrays, expected=None, indexes=False, dtype=None, rtol=0):
    """`call` takes a namespace and the arrays. With `indexes`, NumPy's intp is our int32."""
    with np.errstate(all="ignore"):
        wanted = _leaves(call(np, *arrays) if expected is None else expected)
    results = _leaves(call(xp, *[xp.asarray(array, device=gpu) for array in arrays]))
    assert len(results) == len(wanted)
    for result, want in zip(results, map(np.asarray, wanted), strict=True):
        assert type(result) is xp.Array and result.device is gpu
        assert result.shape == want.shape
        assert result.dtype == (dtype or (_INDEXES.get(want.dtype, want.dtype) if indexes else want.dtype))
        if rtol:
            np.testing.assert_allclose(np.asarray(result), want, rtol=rtol)
        else:
            np.testing.assert_array_equal(np.asarray(result), want)


def check_sort(gpu, values, axis=-1, descending=False):
    if descending:
        backwards = np.argsort(np.flip(values, axis), axis, kind="stable")
        order = values.shape[axis] - 1 - np.flip(backwards, axis)
    else:
        order = np.argsort(values, axis, kind="stable")
    array, wanted = xp.asarray(values, device=gpu), np.take_along_axis(values, order, axis)
    indices, ordered = (f(array, axis=axis, descending=descending) for f in (xp.argsort, xp.sort))
    assert (indices.dtype, ordered.dtype) == (np.int32, values.dtype)
    np.testing.assert_array_equal(np.asarray(indices), order)
    for own, want in ((np.asarray(ordered).real, wanted.real), (np.asarray(ordered).imag, wanted.imag)):
        np.testing.assert_array_equal(own, want)
        np.testing.assert_array_equal(np.signbit(own) & (own == 0), np.signbit(want) & (want == 0))


def check_search(gpu, dtype):
    line, values = np.sort(sample(37, dtype, special=True)), sample((5, 9), dtype, 7, special=True)
    agree(
        gpu, lambda m, a, v: [m.searchsorted(a, v, s) for s in ("left", "right")], line, values, indexes=True
    )


def check_matmul(gpu, left, right, dtype):
    """The numbers are small and whole, so that every sum of floats is exact."""
    a, b = sample(left, dtype), sample(right, dtype, 5)
    expected = (a.astype("f4") @ b.astype("f4")).astype("f2") if dtype == "f2" else a @ b
    agree(gpu, lambda m, x, y: m.matmul(x, y), a, b, expected=expected)


def check_unique(gpu, values, equal_nan=True):
    found = np.unique(values.ravel(), True, True, True, equal_nan=equal_nan)
    expected = [*found[:2], found[2].reshape(values.shape), found[3]]
    call = (lambda m, a: m.unique(a, True, True, True)) if equal_nan else (lambda m, a: m.unique_all(a))
    results = call(xp, xp.asarray(values, device=gpu))
    assert [result.dtype for result in results] == [values.dtype, *[np.int32] * 3]
    for result, want in zip(results, expected, strict=True):
        assert result.shape == want.shape
        np.testing.assert_array_equal(np.asarray(result), want)
