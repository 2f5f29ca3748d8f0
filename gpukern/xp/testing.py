"""NumPy's assertions, which read the arrays that they are given."""

from numpy import testing as _testing

from ._fallback import fallback_for as _fallback_for

__getattr__ = _fallback_for(_testing)
