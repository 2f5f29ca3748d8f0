"""Fourier transforms and linear algebra of the array namespace, each compared with NumPy's in 64 bits."""

import numpy as np

from gpukern import xp


def noise(shape, dtype="f4", seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=shape) + 1j * random.normal(size=shape)
    return np.asarray(values if np.dtype(dtype).kind == "c" else values.real, dtype)


def regular(count, size, dtype="f4"):
    """Matrices of condition 3 at most. Some have a zero where the first pivot would be."""
    turns = np.linalg.qr(noise((count, size, size), np.result_type(dtype, "f8")))[0]
    turns[::3] = np.roll(np.eye(size), 1, 0)
    return (turns * np.linspace(1, 3, size)).astype(dtype)


def definite(count, size, dtype="f4"):
    a = regular(count, size, dtype).swapaxes(-1, -2)
    return a.conj().swapaxes(-1, -2) @ a


def _leaves(result):
    return list(result) if isinstance(result, tuple) else [result]


def close(gpu, call, *arrays, roundings=4):
    """`call` takes a namespace and the arrays. The error is measured against the size of the whole result."""
    wide = [each.astype(np.result_type(each.dtype, "f8")) for each in arrays]
    real = np.finfo(np.result_type(*[each.dtype for each in arrays])).dtype
    results = _leaves(call(xp, *[xp.asarray(each, device=gpu) for each in arrays]))
    for result, want in zip(results, map(np.asarray, _leaves(call(np, *wide))), strict=True):
        assert type(result) is xp.Array and result.device is gpu
        assert result.shape == want.shape
        assert result.dtype == (np.result_type(real, "c8") if want.dtype.kind == "c" else real)
        error = np.linalg.norm((np.asarray(result) - want).ravel())
        assert error <= roundings * np.finfo(real).eps * np.linalg.norm(want.ravel())
