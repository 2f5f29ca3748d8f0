"""Runs a client's calls on NumPy's arrays and on ours, in a process that has SCIPY_ARRAY_API set."""

import sys
import traceback
import warnings
from types import SimpleNamespace

import numpy as np

from gpukern import FallbackWarning, xp


def _leaves(result):
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in _leaves(item)]
    return [result]


def _compare(call, data):
    wanted = _leaves(call(SimpleNamespace(xp=np, **{name: each.copy() for name, each in data.items()})))
    results = _leaves(call(SimpleNamespace(xp=xp, **{name: xp.asarray(each) for name, each in data.items()})))
    for result, want in zip(results, wanted, strict=True):
        assert type(result) is xp.Array or not np.ndim(want), f"a result is a {type(result).__name__}"
        assert np.shape(result) == np.shape(want)
        # Where a client makes an array of its own, that has our default type, float32.
        np.testing.assert_allclose(np.asarray(result), want, rtol=2e-5, atol=2e-6)


def main(calls, data):
    """The arguments are the names of the calls to make. With none, it makes them all."""
    warnings.simplefilter("error", FallbackWarning)
    failed = []
    for name in sys.argv[1:] or calls:
        try:
            _compare(calls[name], data)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    sys.exit(f"these differ from NumPy: {failed}" if failed else 0)
