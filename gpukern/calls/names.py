"""Results that are named tuples. They keep their names, but what NumPy computes from them cannot."""

from __future__ import annotations

from gpukern_transpiler.classes.named_tuples import is_named, misread_names

from ..core.form import Form
from ..core.sites import warn
from ..errors import KernelWarning


def warn_of_lost_names(owner: str, form: Form, result: str = "a NumPy array") -> None:
    """For a result that becomes a NumPy array, if another kernel would take a field for something else."""
    if form.schema is None or not form.shape:
        return
    row = form.schema
    for _ in form.shape[:-1]:
        row = row.at(None)
    if names := misread_names(row.classes, form.array_type.width or 0):
        kinds = " or ".join(sorted(kind.__name__ for kind in row.classes if is_named(kind)))
        warn(
            f"{owner}: its result is {result}, and what NumPy computes from it does not keep the fields "
            f"of {kinds}. A kernel that is given such an array would read `.{names[0]}` as that of "
            "a plain row.\n"
            "Hint: return a dataclass or a dict, which gives an array for each field; or set pipeline=True.",
            KernelWarning,
        )
