"""The names that a kernel uses. The compiler knows them by identity; dev mode runs them as they are."""

from .element import color, constants, random, thread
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
    saturate,
    sign,
    smoothstep,
    step,
)
from .matrices import Matrix, mat2, mat3, mat4
from .natives import NativeFunction, native
from .vectors import Vector, vec2, vec3, vec4

_DEFINITIONS = (
    *(color, random, vec2, vec3, vec4, mat2, mat3, mat4, dot, cross, length, distance, normalize, reflect),
    *(mix, clamp, smoothstep, step, fract, sign, saturate),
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
    "distance",
    "dot",
    "fract",
    "length",
    "mat2",
    "mat3",
    "mat4",
    "mix",
    "native",
    "normalize",
    "random",
    "reflect",
    "saturate",
    "sign",
    "smoothstep",
    "step",
    "thread",
    "vec2",
    "vec3",
    "vec4",
]
