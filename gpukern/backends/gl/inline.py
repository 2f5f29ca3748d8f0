"""When to draw on the calling thread.

llvmpipe hands every fragment or compute shader to its own threads, and waking them and hearing back takes
30 to 100 µs: many times the work of a small draw. It runs vertex shaders on the thread that calls it. So a
small draw is made with a vertex for each texel, which stores its result as a compute shader would.
"""

from __future__ import annotations

import os

from . import enums
from .context import Context

_OLDEST_MESA = (22, 3)  # that this has been tested on

# Each of these takes about as long as the quickest hand-over: a vertex costs some 7 ns more than a fragment,
# and the threads would share the arithmetic.
_MOST_TEXELS = 4096
_MOST_WORK = 2**20  # in additions

# For images, textures, storage buffers and uniforms: the most in a vertex shader, and in a fragment shader.
_LIMITS = (
    (enums.MAX_VERTEX_IMAGE_UNIFORMS, enums.MAX_DRAW_BUFFERS),
    (enums.MAX_VERTEX_TEXTURE_IMAGE_UNITS, enums.MAX_TEXTURE_IMAGE_UNITS),
    (enums.MAX_VERTEX_SHADER_STORAGE_BLOCKS, enums.MAX_FRAGMENT_SHADER_STORAGE_BLOCKS),
    (enums.MAX_VERTEX_UNIFORM_COMPONENTS, enums.MAX_FRAGMENT_UNIFORM_COMPONENTS),
)


def pays(context: Context) -> bool:
    """Whether small draws should run inline. The context is current, and has OpenGL 4.3."""
    return (
        context.llvmpipe is not None
        and context.llvmpipe >= _OLDEST_MESA
        and not context.shared  # the host's state for vertices, such as depth clamping, would have a say
        and driver_threads() > 0
        and all(context.integer(vertex) >= context.integer(fragment) for vertex, fragment in _LIMITS)
    )


def driver_threads() -> int:
    """How many llvmpipe has. With none, it runs fragment shaders inline too."""
    if (asked := os.environ.get("LP_NUM_THREADS", "").strip()).isdecimal():
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores if cores > 1 else 0


def suits(cost: float, texels: int) -> bool:
    return texels <= _MOST_TEXELS and texels * cost <= _MOST_WORK
