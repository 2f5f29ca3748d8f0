"""The processor that code is made for, and how many threads run it."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from dataclasses import dataclass

from ...core.settings import one_of
from ...errors import KernelValueError

# LLVM's name for the least processor that has each instruction set, and the features that this implies.
_SSE2 = ("sse2",)
_AVX2 = (*_SSE2, "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
_X86 = {"sse2": ("x86-64", _SSE2), "avx2": ("x86-64-v3", _AVX2), "avx512": ("x86-64-v4", _AVX512)}
_ARM = {"neon": ("generic", ("neon",))}


@dataclass(frozen=True, slots=True)
class Processor:
    """In LLVM's terms."""

    triple: str
    name: str
    features: str  # as in "+avx2,+fma,-avx512f"

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_supported(self) -> bool:
        return self.is_x86 or self.triple.startswith(("aarch64", "arm64"))

    @property
    def instruction_sets(self) -> list[str]:
        """Those that it has, the widest last. Every processor of its kind has the first."""
        present = self.features.split(",")
        least, *others = _X86 if self.is_x86 else _ARM
        return [least, *(name for name in others if all(f"+{one}" in present for one in _X86[name][1]))]

    def limited_to(self, instructions: str) -> Processor:
        name, features = (_X86 | _ARM)[instructions]
        return Processor(self.triple, name, ",".join(f"+{feature}" for feature in features))

    def baseline(self) -> Processor:
        return self.limited_to(self.instruction_sets[0])


def chosen_processor(host: Processor) -> Processor:
    wanted = os.environ.get("GPUKERN_CPU", "").strip().lower() or "native"
    one_of("native", *host.instruction_sets)(wanted, "GPUKERN_CPU")
    return host if wanted == "native" else host.limited_to(wanted)


def chosen_threads() -> int:
    wanted = os.environ.get("GPUKERN_THREADS", "").strip()
    if wanted and not (wanted.isdecimal() and int(wanted)):
        raise KernelValueError(f"GPUKERN_THREADS is a whole number, at least 1, not {wanted!r}")
    return int(wanted) if wanted else _usable_cores()


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container may see every core of its host, yet be allowed only the time of a few.
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max", encoding="ascii") as file:
        quota, period = map(int, file.read().split())
        cores = min(cores, math.ceil(quota / period))
    return cores
