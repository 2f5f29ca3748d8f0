"""NumPy programs and plain Python kernels, on any GPU or as machine code on the CPU."""

import importlib
from typing import TYPE_CHECKING

from gpukern_transpiler.language import (
    clamp,
    color,
    constants,
    cross,
    determinant,
    distance,
    dot,
    fract,
    inverse,
    ivec2,
    ivec3,
    ivec4,
    length,
    mat2,
    mat3,
    mat4,
    mix,
    native,
    normal,
    normalize,
    random,
    reflect,
    refract,
    sample,
    saturate,
    sign,
    smoothstep,
    step,
    thread,
    transpose,
    vec2,
    vec3,
    vec4,
)

from ._version import __version__
from .api.combine import combine, combine_kernels
from .api.default import default_gpu, is_gpu_supported, kernel, memory, set_default_gpu, upload
from .api.gpu import GPU
from .api.kernels import Kernel
from .api.texture import Texture
from .core.lazy_imports import make_safe_to_fork as _make_safe_to_fork
from .core.profiling import profile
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
from .pictures.canvas import Canvas
from .pictures.errors import PictureError, PictureNotFoundError
from .runtime.scopes import dispose, keep, scope, tidy
from .transport import register as _register_pickling

_make_safe_to_fork()
_register_pickling()

# These are imported when they are first used, to keep start-up short.
_LATER = {
    "Array": ".xp",
    "bincount": ".api.algorithms",
    "cumsum": ".api.algorithms",
    "save_animation": ".pictures.animation",
    "load_image": ".pictures.files",
    "load_frames": ".pictures.clips",
    "Clip": ".pictures.clips",
    "colorize": ".pictures.images",
    "image_to_array": ".pictures.images",
    "save_image": ".pictures.images",
    "Slider": ".pictures.live.controls",
    "Toggle": ".pictures.live.controls",
    "Frame": ".pictures.window",
    "show": ".pictures.window",
}

if TYPE_CHECKING:
    from . import xp as xp
    from .api.algorithms import bincount, cumsum
    from .pictures.animation import save_animation
    from .pictures.clips import Clip, load_frames
    from .pictures.files import load_image
    from .pictures.images import colorize, image_to_array, save_image
    from .pictures.live.controls import Slider, Toggle
    from .pictures.window import Frame, show
    from .xp import Array
else:

    def __getattr__(name):
        if name == "xp":
            return importlib.import_module(".xp", __name__)
        if name not in _LATER:
            raise AttributeError(f"module 'gpukern' has no attribute {name!r}")
        return getattr(importlib.import_module(_LATER[name], __name__), name)

    def __dir__():
        return {*globals(), *_LATER, "xp"}


__all__ = [
    "GPU",
    "ArgumentError",
    "Array",
    "BackendError",
    "Canvas",
    "Clip",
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
    "Slider",
    "StaleTextureError",
    "Texture",
    "Toggle",
    "__version__",
    "bincount",
    "clamp",
    "color",
    "colorize",
    "combine",
    "combine_kernels",
    "constants",
    "cross",
    "cumsum",
    "default_gpu",
    "determinant",
    "dispose",
    "distance",
    "dot",
    "fract",
    "image_to_array",
    "inverse",
    "is_gpu_supported",
    "ivec2",
    "ivec3",
    "ivec4",
    "keep",
    "kernel",
    "length",
    "load_frames",
    "load_image",
    "mat2",
    "mat3",
    "mat4",
    "memory",
    "mix",
    "native",
    "normal",
    "normalize",
    "profile",
    "random",
    "reflect",
    "refract",
    "sample",
    "saturate",
    "save_animation",
    "save_image",
    "scope",
    "set_default_gpu",
    "show",
    "sign",
    "smoothstep",
    "step",
    "thread",
    "tidy",
    "transpose",
    "upload",
    "vec2",
    "vec3",
    "vec4",
]
