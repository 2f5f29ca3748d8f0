"""The real functions of `math` and NumPy."""

from __future__ import annotations

import math

import numpy as np

from ..types import BOOL, F32
from .record import Intrinsic

MATHS = (
    Intrinsic("sqrt", (F32,), F32, "sqrt({0})", np.sqrt, (math.sqrt, np.sqrt), cost=4),
    Intrinsic("sin", (F32,), F32, "sin({0})", np.sin, (math.sin, np.sin), cost=20),
    Intrinsic("isnan", (F32,), BOOL, "isnan({0})", np.isnan, (math.isnan, np.isnan)),
)
