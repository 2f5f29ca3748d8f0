"""Finds what stored pickles name, wherever it has moved since.

A pickle names a class or a function by its module, and `pickle.loads` imports that module. Each module
below that has gone from the package is therefore made up on demand, and looks its names up in their
present places. One that still exists must itself keep the names that pickles take from it.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# As format 1 spells them. Never change or remove one.
MODULES = frozenset(
    f"gpukern.{name}"
    for name in (
        *("algorithms", "algorithms.histogram", "algorithms.scan", "backends", "backends.base"),
        *("configurable", "default", "device", "errors", "fusion", "fusion.combine", "gpu", "kernels"),
        *("pictures", "pictures.animation", "pictures.canvas", "pictures.errors", "pictures.files"),
        *("pictures.window", "pool", "profiling", "readable", "reducible", "registry", "scopes", "settings"),
        *("texture", "transport", "transport.blueprint", "transport.pickler"),
    )
)

# A name in format 1, and its present module and name. Any other is a public name of gpukern.
PLACES = {
    "Blueprint": ("gpukern.transport.blueprint", "Blueprint"),
    "Combined": ("gpukern.api.combine", "Combined"),
    "Configurable": ("gpukern", "Kernel"),  # base classes are only named on the way to their methods
    "Costs": ("gpukern.core.profiling", "Costs"),
    "Device": ("gpukern", "GPU"),
    "Info": ("gpukern.backends.base", "Info"),
    "Memory": ("gpukern.storage.pool", "Memory"),
    "Picture": ("gpukern.pictures.canvas", "Picture"),
    "Profile": ("gpukern.core.profiling", "Profile"),
    "Readable": ("gpukern.core.readable", "Readable"),
    "Reducible": ("gpukern", "Texture"),
    "Registry": ("gpukern.api.registry", "Registry"),
    "Scope": ("gpukern.runtime.scopes", "Scope"),
    "Settings": ("gpukern.core.settings", "Settings"),
    "Stats": ("gpukern.api.kernels", "Stats"),
    "_kept_code": ("gpukern.transport.pickler", "_kept_code"),
    "_kept_native": ("gpukern.transport.pickler", "_kept_native"),
    "arrived": ("gpukern.transport", "arrived"),
    "blank_kernel": ("gpukern.transport.blueprint", "blank_kernel"),
    "load_kernel": ("gpukern.transport", "load_kernel"),
    "load_texture": ("gpukern.transport", "load_texture"),
    "rebuild": ("gpukern.transport.blueprint", "rebuild"),
}


def _find(name: str) -> Any:
    if name not in PLACES and name not in import_module("gpukern").__all__:
        raise AttributeError(f"gpukern has no {name!r} here: this module only serves stored pickles")
    module, name = PLACES.get(name, ("gpukern", name))
    return getattr(import_module(module), name)


class _Importer:
    """It comes last in `sys.meta_path`, so it is only asked for modules that have no file."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _find


def serve_old_modules() -> None:
    sys.meta_path.append(_Importer())
