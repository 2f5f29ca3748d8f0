"""What a driver's GLSL can do, and which of its known faults a shader has to avoid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..errors import Span

ShaderStage: TypeAlias = Literal["fragment", "compute", "vertex", "geometry"]


class NeedsDoubles(Exception):
    """The program has float64 arithmetic, first at `span`, and the dialect has none."""

    def __init__(self, span: Span | None) -> None:
        super().__init__()
        self.span = span


@dataclass(frozen=True, slots=True)
class Dialect:
    version: int = 330  # 330, 400 (`precise`, `fma`, doubles, `umulExtended`) or 430 (storage buffers)
    exact_maths: bool = False  # `/` and `sqrt` round correctly; `exp` and `log` are accurate
    loop_budget: int | None = None  # passes of all loops together, after which the driver silently stops
    thrifty: bool = False  # spend few of those passes, even if the shader is then slow to compile
    # Whether `list[i] = x` works. softpipe writes four fragments' values at the first one's index.
    indexed_stores: bool = True
    # Whether a fragment gets its numbers through the vertex shader. Older llvmpipe is slow to load a uniform.
    relays_words: bool = False
    # Whether texels of bytes are fractions of 255. llvmpipe fetches those twice as fast as any other kind.
    normalised_bytes: bool = False
    compute: bool = False  # a compute shader, not a fragment shader
    inline: bool = False  # and, for a program without loops, a vertex shader that does the same
    doubles: bool = True  # before 400 they are an extension; without them a float64 is only its two words
    # Whether `int(x)` of a float is dear. Newer llvmpipe makes it saturate, one lane at a time.
    slow_conversions: bool = False

    @property
    def stage(self) -> ShaderStage:
        return "compute" if self.compute else "fragment"

    @property
    def precise(self) -> bool:
        return self.version >= 400

    @property
    def precise_tests(self) -> bool:
        """Whether `precise` keeps a comparison right for NaN. It does in llvmpipe; GLSL need not."""
        return self.precise and self.exact_maths

    @property
    def precise_doubles(self) -> bool:
        return self.doubles and self.precise

    @property
    def double_extension(self) -> bool:
        return self.doubles and not self.precise

    @property
    def fewest_steps(self) -> bool:
        """Whether to take the forms of `sin` and `cos` that are tuned for llvmpipe."""
        return self.precise and self.exact_maths

    @property
    def storage_buffers(self) -> bool:
        return self.version >= 430
