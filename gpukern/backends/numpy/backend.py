"""Kernels as operations on whole NumPy arrays."""

from __future__ import annotations

import numpy as np

from gpukern_transpiler.compiler import apply_facts

from ..base import Info, Variant
from ..host import MOST_ELEMENTS, HostBackend, Runner
from .evaluate import prepare


class NumpyBackend(HostBackend):
    mode = "cpu"
    works_in_place = True

    def info(self) -> Info:
        return Info(self.mode, "NumPy", np.__version__, True, "numpy", {"elements": MOST_ELEMENTS})

    def compile(self, variant: Variant) -> Runner:
        return prepare(apply_facts(variant.program, variant.facts))
