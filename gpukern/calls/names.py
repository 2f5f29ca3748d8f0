"""Results that are named tuples. A texture keeps their names, and a NumPy array cannot."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpukern_transpiler.classes.named_tuples import is_named, misread_names

from ..core.form import Form
from ..core.sites import Site, warn
from ..errors import KernelWarning
from ..runtime.engine import Engine
from .launch import upload_to_handle
from .operands import HostArray, as_operand


def warn_of_lost_names(owner: str, form: Form) -> None:
    """For a result that becomes a NumPy array, if another kernel would take a field for something else."""
    if form.schema is None or not form.shape:
        return
    row = form.schema
    for _ in form.shape[:-1]:
        row = row.at(None)
    if names := misread_names(row.classes, form.array_type.width or 0):
        kinds = " or ".join(sorted(kind.__name__ for kind in row.classes if is_named(kind)))
        warn(
            f"{owner}: its result is a NumPy array, which does not keep the fields of {kinds}. A kernel that "
            f"is given this array would read `.{names[0]}` as that of a plain row.\n"
            "Hint: set pipeline=True, since a texture keeps them; or return a plain tuple or a dict.",
            KernelWarning,
        )


def with_names(engine: Engine, result: Any, form: Form, site: Site) -> Any:
    """A result for the next step of `repeat`. One that has lost the names of its form becomes a handle."""
    array = as_operand(result, "result") if form.schema and type(result) is np.ndarray else None
    if not isinstance(array, HostArray):
        return result
    named = HostArray(array.values, array.form.element, schema=form.schema)
    return engine.perform(upload_to_handle, engine, named, site)
