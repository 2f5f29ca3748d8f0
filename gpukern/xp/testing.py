"""NumPy's assertions, which read the arrays that they are given."""

import numpy.testing

from ._fallback import fallback_for

__getattr__ = fallback_for(numpy.testing)
