"""The errors that gpukern raises. Each is a GpuKernError, and also the built-in error that fits."""

from gpukern_transpiler.errors import ArgumentError, CompileError, GpuKernError

__all__ = [
    "ArgumentError",
    "BackendError",
    "CompileError",
    "ContextLostError",
    "DeletedTextureError",
    "FallbackWarning",
    "GpuKernError",
    "KernelAssertionError",
    "KernelIndexError",
    "KernelOverflowError",
    "KernelValueError",
    "KernelWarning",
    "KernelZeroDivisionError",
    "LoopLimitError",
    "OutOfMemoryError",
    "StaleTextureError",
]


class KernelIndexError(GpuKernError, IndexError):
    """An index was outside its array or list."""


class KernelOverflowError(GpuKernError, OverflowError):
    """A number given to a kernel, or computed in one, does not fit in 32 bits."""


class KernelZeroDivisionError(GpuKernError, ZeroDivisionError):
    """An integer was divided by zero."""


class KernelAssertionError(GpuKernError, AssertionError):
    """An `assert` in a kernel failed."""


class KernelValueError(GpuKernError, ValueError):
    """A value is one for which Python or NumPy raises ValueError, such as a negative shift count."""


class LoopLimitError(GpuKernError, RuntimeError):
    """A `while` loop passed `loop_max_iterations`, or the driver cut a loop short."""


class DeletedTextureError(GpuKernError, RuntimeError):
    """A texture was used after it had been deleted."""


class StaleTextureError(GpuKernError, RuntimeError):
    """A texture was used after its mutable kernel had drawn over it."""


class OutOfMemoryError(GpuKernError, MemoryError):
    """An allocation is over `memory_limit` or the device's limits, or the driver refused it."""


class BackendError(GpuKernError, RuntimeError):
    """There is no usable OpenGL, or it cannot do what was asked."""


class ContextLostError(BackendError):
    """The OpenGL context is gone, and its textures with it. `GPU.reset()` makes a new one."""

    _just_happened = False  # as against the error of a texture from before the last reset


class FallbackWarning(RuntimeWarning):
    """`mode="auto"` found no usable OpenGL, so kernels run on NumPy."""


class KernelWarning(RuntimeWarning):
    """A kernel does what it says, but that is probably not what its author meant."""
