"""Arrays for the reductions of `xp`, and their comparison with NumPy's."""

import warnings

import numpy as np

from gpukern import xp

_WITH_NAN = ["sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std"]
NAMES = [*_WITH_NAN, *[f"nan{name}" for name in _WITH_NAN], "all", "any", "count_nonzero", "ptp", "average"]


def sample(shape, dtype):
    """With many ties, and products that stay in range. Floats have two NaNs, which share no line."""
    rng = np.random.default_rng(7)
    if dtype.kind in "biu":
        return (
            rng.integers(-100, 100, shape).astype(dtype)
            if dtype.kind != "b"
            else np.asarray(rng.random(shape) < 0.5)
        )
    values = np.asarray(rng.choice([0.875, 1, 1.125, -1], shape), dtype)
    if dtype.kind == "c":
        values.imag = rng.choice([0, 0.125, -0.125], shape)
    if values.size > 20:
        values.flat[[1, 8]] = np.nan
    return values


def check_reductions(gpu, names, values, axis, keepdims=False):
    array, pending = xp.asarray(values, device=gpu), []
    for name in names:
        keywords = {"axis": axis, "keepdims": keepdims}
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore", RuntimeWarning)
                want = np.asarray(getattr(np, name)(values, **keywords))
                if want.dtype == np.float16:  # NumPy rounds each step
                    want = getattr(np, name)(values.astype("f4"), **keywords).astype("f2")
        except ZeroDivisionError:  # for an `average` of no elements, in some versions
            continue
        except (TypeError, ValueError) as error:
            with np.testing.assert_raises(type(error)):
                np.asarray(getattr(xp, name)(array, **keywords))
            continue
        if name.endswith(("sum", "prod")) and want.dtype.kind in "iu":  # NumPy 1 takes 32 bits on Windows
            want = getattr(np, name)(values, dtype=f"{want.dtype.kind}8", **keywords)
        is_index = "arg" in name or name == "count_nonzero"
        pending.append((name, getattr(xp, name)(array, **keywords), want.astype("i4") if is_index else want))
    for name, got, want in pending:
        assert (name, got.dtype, got.shape) == (name, want.dtype, want.shape)
        if want.dtype.kind in "fc":
            tolerance = np.finfo(want.dtype).eps * (2 if want.dtype == np.float16 else 100)
            np.testing.assert_allclose(np.asarray(got), want, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(np.asarray(got), want, name)
