"""Whole NumPy programs on any GPU: a namespace of the Python array API standard, lazily fused."""

from ._array import Array as Array
from ._compaction import *  # noqa: F403
from ._dtypes import *  # noqa: F403
from ._elementwise import *  # noqa: F403
from ._explain import explain as explain
from ._operands import asarray as asarray
from ._reductions import *  # noqa: F403
from ._scans import *  # noqa: F403
from ._statistics import *  # noqa: F403
from ._universal import *  # noqa: F403

__array_api_version__ = "2025.12"
