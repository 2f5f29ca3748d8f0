"""How a kernel leaves a process as its blueprint, and is built again from it in another."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from ..api.blueprint import Blueprint
from ..api.default import default_device, started_device
from ..api.kernels import Kernel, blank_kernel, blueprint_of, build_from
from ..core.settings import Settings

__all__ = ["Blueprint", "blank_kernel", "rebuild", "standalone"]  # stored pickles name the first three here


def standalone(kernel: Kernel) -> Blueprint:
    """With the functions that were added to its GPU, which stays behind."""
    blueprint, find_device = blueprint_of(kernel), kernel._find_device
    # Making the default GPU here would start a driver in a process that may be about to fork.
    device = started_device() if find_device is default_device else find_device()
    shared = {} if device is None else device.functions
    return blueprint._replace(functions={**shared, **blueprint.functions})


def rebuild(blank: Kernel, blueprint: Blueprint) -> None:
    """On the default GPU, with fresh random numbers: one pickle may become a kernel for each of many blocks.

    The seed is dropped here and not by the sender, so that Dask's tokens tell two seeds apart.
    """
    stored = blueprint.settings  # an older pickle lacks the later settings, which get their defaults
    known: dict[str, Any] = {
        field.name: getattr(stored, field.name) for field in fields(Settings) if hasattr(stored, field.name)
    }
    known["seed"] = None
    build_from(blueprint._replace(settings=Settings(**known)), blank, default_device)
