"""What `numpy.lib` has. Apart from `stride_tricks`, it runs on the host."""

import numpy as _numpy

from .._fallback import fallback_for as _fallback_for
from . import stride_tricks as stride_tricks

__getattr__ = _fallback_for(_numpy.lib)
