"""Whole NumPy programs on any GPU: a namespace of the Python array API standard, lazily fused."""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

import numpy as _numpy

from gpukern_transpiler.language.synonyms import add_synonyms as _add_synonyms

from .._version import __version__ as __version__
from . import _kernels  # noqa: F401
from . import lib as lib
from ._array import Array as Array
from ._assembling import *  # noqa: F403
from ._calculus import *  # noqa: F403
from ._choosing import *  # noqa: F403
from ._compaction import *  # noqa: F403
from ._convolution import *  # noqa: F403
from ._covariance import *  # noqa: F403
from ._creation import *  # noqa: F403
from ._dtypes import *  # noqa: F403
from ._editing import *  # noqa: F403
from ._einsum import *  # noqa: F403
from ._elementwise import *  # noqa: F403
from ._explain import explain as explain
from ._fallback import vectorize as vectorize
from ._flags import isfortran as isfortran
from ._histograms import *  # noqa: F403
from ._inspection import __array_namespace_info__ as __array_namespace_info__
from ._operands import asarray as asarray
from ._padding import pad as pad
from ._polynomials import *  # noqa: F403
from ._positions import *  # noqa: F403
from ._products import *  # noqa: F403
from ._protocols import missing_name as __getattr__  # noqa: F401
from ._quantiles import *  # noqa: F403
from ._ranges import *  # noqa: F403
from ._reductions import *  # noqa: F403
from ._scans import *  # noqa: F403
from ._set_algebra import *  # noqa: F403
from ._sets import *  # noqa: F403
from ._shaping import *  # noqa: F403
from ._sorting import *  # noqa: F403
from ._statistics import *  # noqa: F403
from ._taking import *  # noqa: F403
from ._tapers import *  # noqa: F403
from ._universal import *  # noqa: F403

__array_api_version__ = "2025.12"

ndarray = Array
newaxis = None

_add_synonyms(globals(), _numpy)

# As methods these are called directly, which saves a quarter of the time that it takes to record one.
for _name in ("all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var"):
    setattr(Array, _name, globals()[_name])
