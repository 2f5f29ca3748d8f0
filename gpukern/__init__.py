"""Plain Python functions as GPU kernels, on any OpenGL 3.3 driver."""

import importlib
from typing import TYPE_CHECKING

from gpukern_transpiler.language import (
    clamp,
    color,
    constants,
    cross,
    distance,
    dot,
    fract,
    length,
    mat2,
    mat3,
    mat4,
    mix,
    native,
    normalize,
    random,
    reflect,
    sign,
    smoothstep,
    step,
    thread,
    vec2,
    vec3,
    vec4,
)

from ._version import __version__
from .default import default_gpu, is_gpu_supported, kernel, memory, set_default_gpu, upload
from .errors import (
    ArgumentError,
    BackendError,
    CompileError,
    ContextLostError,
    DeletedTextureError,
    FallbackWarning,
    GpuKernError,
    KernelAssertionError,
    KernelIndexError,
    KernelOverflowError,
    KernelValueError,
    KernelWarning,
    KernelZeroDivisionError,
    LoopLimitError,
    OutOfMemoryError,
    StaleTextureError,
)
from .fusion.combine import combine, combine_kernels
from .gpu import GPU
from .kernels import Kernel
from .lazy_imports import make_safe_to_fork as _make_safe_to_fork
from .old_names import serve_old_modules as _serve_old_modules
from .pictures.canvas import Canvas
from .pictures.errors import PictureError, PictureNotFoundError
from .profiling import profile
from .scopes import dispose, keep, scope, tidy
from .texture import Texture

_make_safe_to_fork()
_serve_old_modules()

# These are imported when they are first used, to keep start-up short.
_LATER = {
    "bincount": ".algorithms.histogram",
    "cumsum": ".algorithms.scan",
    "save_animation": ".pictures.animation",
    "load_image": ".pictures.files",
    "Frame": ".pictures.window",
    "show": ".pictures.window",
}

if TYPE_CHECKING:
    from .algorithms.histogram import bincount
    from .algorithms.scan import cumsum
    from .pictures.animation import save_animation
    from .pictures.files import load_image
    from .pictures.window import Frame, show
else:

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module 'gpukern' has no attribute {name!r}")
        return getattr(importlib.import_module(_LATER[name], __name__), name)

    def __dir__():
        return [*globals(), *_LATER]


__all__ = [
    "GPU",
    "ArgumentError",
    "BackendError",
    "Canvas",
    "CompileError",
    "ContextLostError",
    "DeletedTextureError",
    "FallbackWarning",
    "Frame",
    "GpuKernError",
    "Kernel",
    "KernelAssertionError",
    "KernelIndexError",
    "KernelOverflowError",
    "KernelValueError",
    "KernelWarning",
    "KernelZeroDivisionError",
    "LoopLimitError",
    "OutOfMemoryError",
    "PictureError",
    "PictureNotFoundError",
    "StaleTextureError",
    "Texture",
    "__version__",
    "bincount",
    "clamp",
    "color",
    "combine",
    "combine_kernels",
    "constants",
    "cross",
    "cumsum",
    "default_gpu",
    "dispose",
    "distance",
    "dot",
    "fract",
    "is_gpu_supported",
    "keep",
    "kernel",
    "length",
    "load_image",
    "mat2",
    "mat3",
    "mat4",
    "memory",
    "mix",
    "native",
    "normalize",
    "profile",
    "random",
    "reflect",
    "save_animation",
    "scope",
    "set_default_gpu",
    "show",
    "sign",
    "smoothstep",
    "step",
    "thread",
    "tidy",
    "upload",
    "vec2",
    "vec3",
    "vec4",
]
