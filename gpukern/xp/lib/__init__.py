"""What `numpy.lib` has. Apart from `stride_tricks`, it runs on the host."""

import numpy as np

from .._fallback import fallback_for
from . import stride_tricks as stride_tricks

__getattr__ = fallback_for(np.lib)
