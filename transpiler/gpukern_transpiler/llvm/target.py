"""What the generated code needs to know of a processor."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Target:
    lanes: int  # 32-bit numbers in a vector register
    registers: int = 16  # vector registers
    triple: str = "x86_64-unknown-linux-gnu"
    features: frozenset[str] = frozenset()  # those that it has, by LLVM's names: "avx2", "fma"

    @classmethod
    def for_features(cls, triple: str, features: str) -> Target:
        """`features` is in LLVM's form, as in "+avx2,+fma,-avx512f"."""
        present = frozenset(name[1:] for name in features.split(",") if name.startswith("+"))
        if "avx512f" in present:
            return cls(16, 32, triple, present)
        if "avx2" in present:
            return cls(8, 16, triple, present)
        return cls(4, 32 if triple.startswith(("aarch64", "arm64")) else 16, triple, present)

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def has_masked_loads(self) -> bool:
        return "avx2" in self.features or "avx512f" in self.features

    @property
    def gathers_slowly(self) -> bool:
        """Whether a load for each lane beats the gather instruction, as on AMD's processors."""
        return "sse4a" in self.features  # no other maker has it

    @property
    def has_fma(self) -> bool:
        """Whether one instruction multiplies and adds, with a single rounding."""
        return "fma" in self.features or self.triple.startswith(("aarch64", "arm64"))
