"""Kernels as the plain Python functions that they are written as."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from ...core.form import Array, Shape
from ..base import Info, Scalars, Variant
from ..host import MOST_ELEMENTS, HostBackend, Runner
from .run import run_function


class DevBackend(HostBackend):
    mode = "dev"
    runs_function = True

    def info(self) -> Info:
        return Info(self.mode, "Python", sys.version.split()[0], True, limits={"elements": MOST_ELEMENTS})

    def compile(self, variant: Variant) -> Runner:
        def run(shape: Shape, scalars: Scalars, arrays: Sequence[Array], outputs: Sequence[Array]) -> Any:
            assert self.request is not None and variant.lowered is not None
            return run_function(self.request, variant.lowered, shape, scalars, arrays, outputs)

        return run
