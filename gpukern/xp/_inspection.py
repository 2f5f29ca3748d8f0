"""The standard's inspection API."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler.types import C64, F32, I32, INDEX, MAX_RANK, STORED_TYPES

from ..api.default import default_gpu
from ..api.gpu import GPU
from ._operands import engine_for

_KINDS = {"bool": "b", "signed integer": "i", "unsigned integer": "u", "integral": "iu"}
_KINDS |= {"real floating": "f", "complex floating": "c", "numeric": "iufc"}


class Info:
    """What this namespace, and each device, can do."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> GPU:
        return default_gpu()

    def devices(self) -> tuple[GPU, ...]:
        """Only the default one, though any `GPU` is a device."""
        return (default_gpu(),)

    def default_dtypes(self, *, device: Any = None) -> dict[str, np.dtype[Any]]:
        engine_for(device=device)
        types = {"real floating": F32, "complex floating": C64, "integral": I32, "indexing": INDEX}
        return {kind: element.dtype for kind, element in types.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        """The standard's, less float64 and complex128 where the driver has no doubles."""
        kinds = list(_KINDS) if kind is None else kind if isinstance(kind, tuple) else [kind]
        if unknown := [each for each in kinds if each not in _KINDS]:
            raise ValueError(f"the kinds of dtype are {', '.join(map(repr, _KINDS))}, not {unknown[0]!r}")
        letters, backend = "".join(_KINDS[each] for each in kinds), engine_for(device=device).backend
        lacking = (
            ["float16"] if getattr(backend, "has_doubles", True) else ["float16", "float64", "complex128"]
        )
        return {d.name: d for d in STORED_TYPES if d.kind in letters and d.name not in lacking}


def __array_namespace_info__() -> Info:
    return Info()
