"""The names that a kernel uses. The compiler knows them by identity; dev mode runs them as they are."""

from .distributions import is_global_draw
from .element import color, constants, normal, random, thread
from .functions import (
    clamp,
    cross,
    distance,
    dot,
    fract,
    length,
    mix,
    normalize,
    reflect,
    refract,
    saturate,
    sign,
    smoothstep,
    step,
)
from .matrices import Matrix, determinant, inverse, mat2, mat3, mat4, transpose
from .natives import NativeFunction, native
from .sampling import sample
from .vectors import Vector, ivec2, ivec3, ivec4, vec2, vec3, vec4

_DEFINITIONS = (
    *(color, random, vec2, vec3, vec4, mat2, mat3, mat4, dot, cross, length, distance, normalize, reflect),
    *(mix, clamp, smoothstep, step, fract, sign, saturate),
    *(normal, sample, refract, inverse, determinant, transpose, ivec2, ivec3, ivec4),
)

# What a kernel given as text sees.
NAMES: dict[str, object] = {"thread": thread, "constants": constants}
NAMES.update({definition.__name__: definition for definition in _DEFINITIONS})

for _definition in (*_DEFINITIONS, native):
    _definition.__module__ = "gpukern"  # where users import them from, and where pickle finds them

__all__ = [
    "NAMES",
    "Matrix",
    "NativeFunction",
    "Vector",
    "clamp",
    "color",
    "constants",
    "cross",
    "determinant",
    "distance",
    "dot",
    "fract",
    "inverse",
    "is_global_draw",
    "ivec2",
    "ivec3",
    "ivec4",
    "length",
    "mat2",
    "mat3",
    "mat4",
    "mix",
    "native",
    "normal",
    "normalize",
    "random",
    "reflect",
    "refract",
    "sample",
    "saturate",
    "sign",
    "smoothstep",
    "step",
    "thread",
    "transpose",
    "vec2",
    "vec3",
    "vec4",
]
