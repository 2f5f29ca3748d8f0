"""A kernel's chainable setters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from gpukern_transpiler.interface import Bounds, Overflow, Precision

from ..core.settings import Settings

C = TypeVar("C", bound="Configurable")


class Configurable:
    """Each setter may be called at any time, takes effect from the next call, and returns the kernel."""

    _settings: Settings

    def _configure(self: C, **changes: Any) -> C:
        raise NotImplementedError

    def set_output(self: C, output: Sequence[int] | Mapping[str, int] | None) -> C:
        """The size in GPU.js's order, `[width, height, depth]`. It replaces any `shape`."""
        return self._configure(output=output)

    def set_shape(self: C, shape: int | Sequence[int] | Callable[..., Any] | None) -> C:
        """The size in NumPy's order, or a function of the arguments. It replaces any `output`."""
        return self._configure(shape=shape)

    def set_pipeline(self: C, pipeline: bool = True) -> C:
        """Return textures, not arrays."""
        return self._configure(pipeline=pipeline)

    def set_immutable(self: C, immutable: bool = True) -> C:
        """Never draw over an earlier result."""
        return self._configure(immutable=immutable)

    def set_graphical(self: C, graphical: bool = True) -> C:
        """Draw a picture."""
        return self._configure(graphical=graphical)

    def set_debug(self: C, debug: bool = True) -> C:
        """Log compiles and clone events."""
        return self._configure(debug=debug)

    def set_constants(self: C, constants: Mapping[str, Any] | None = None, /, **more: Any) -> C:
        """Update the constants named, and leave the others."""
        return self._configure(constants={} if constants is None else constants)._configure(constants=more)

    def set_bounds(self: C, bounds: Bounds) -> C:
        """What an index outside an array does: a rule, a tuple with one per axis, or a dict by parameter."""
        return self._configure(bounds=bounds)

    def set_overflow(self: C, overflow: Overflow) -> C:
        """What an integer result that does not fit does."""
        return self._configure(overflow=overflow)

    def set_precision(self: C, precision: Precision | None) -> C:
        """Compute in 32 bits ("single") or 64 ("double"); None to follow the textures of each call."""
        return self._configure(precision=precision)

    def set_dtype(self: C, dtype: Any) -> C:
        """The result's dtype; None to infer it."""
        return self._configure(dtype=dtype)

    def set_seed(self: C, seed: int | None) -> C:
        """Restart the sequence of `random()`; None for a fresh seed."""
        return self._configure(seed=seed)

    def set_loop_max_iterations(self: C, steps: int) -> C:
        """The steps that one `while` loop may take."""
        return self._configure(loop_max_iterations=steps)

    def set_dynamic_output(self: C, dynamic: bool = True) -> C:
        """For GPU.js programs: the size can always change."""
        return self

    def set_dynamic_arguments(self: C, dynamic: bool = True) -> C:
        """For GPU.js programs: arguments can always change size."""
        return self
