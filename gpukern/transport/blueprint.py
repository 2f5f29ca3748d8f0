"""What defines a kernel, as opposed to what its calls have left behind."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

from .. import default
from ..errors import BackendError
from ..home import Home
from ..kernels import Kernel
from ..settings import Settings


class Blueprint(NamedTuple):
    function: Callable[..., Any]
    bound: tuple[object, ...]
    settings: Settings
    functions: dict[str, Any]
    mapped: tuple[str, ...]
    keywords: dict[str, Any] | None = None  # format 1 has none

    @classmethod
    def of(cls, kernel: Kernel) -> Blueprint:
        if kernel._destroyed:
            raise BackendError(f"kernel {kernel.__name__} has been destroyed")
        return cls(
            kernel._function,
            kernel._bound,
            kernel._settings,
            kernel._functions,
            kernel._mapped,
            kernel._parameters.keywords,
        )

    @classmethod
    def standalone(cls, kernel: Kernel) -> Blueprint:
        """With the functions that were added to its GPU, which stays behind."""
        # Making the default GPU here would start a driver in a process that may be about to fork.
        home = default._default if kernel._home is default.default_gpu else kernel._home()
        shared = {} if home is None else home._functions
        return cls.of(kernel)._replace(functions={**shared, **kernel._functions})

    def copy_into(self, blank: Kernel, original: Kernel) -> None:
        """On the original's GPU. A seeded sequence goes on from where it is, as in a copied `Generator`."""
        self._build(blank, original._home, self.settings)
        if self.settings.seed is not None:
            blank._stream = copy(original._stream)

    def _build(self, blank: Kernel, home: Callable[[], Home], settings: Settings) -> None:
        function = partial(self.function, *self.bound, **self.keywords or {})
        Kernel.__init__(blank, function, home, {})
        blank._settings, blank._functions, blank._mapped = settings, self.functions, self.mapped


def blank_kernel() -> Kernel:
    return Kernel.__new__(Kernel)


def rebuild(blank: Kernel, blueprint: Blueprint) -> None:
    """On the default GPU, with fresh random numbers: one pickle may become a kernel for each of many blocks.

    The seed is dropped here and not by the sender, so that Dask's tokens tell two seeds apart.
    """
    stored = blueprint.settings  # an older pickle lacks the later settings, which get their defaults
    known = {f.name: getattr(stored, f.name) for f in fields(Settings) if hasattr(stored, f.name)}
    known["seed"] = None
    blueprint._build(blank, default.default_gpu, Settings(**known))
