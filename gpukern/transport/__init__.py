"""Pickling kernels, textures and arrays, to send them to another process.

Pickles name `load_kernel`, `load_texture` and `load_array`, and in format 1 `arrived`. Those must stay here,
with the format as the loaders' first argument, so that an older release can say why it refuses a newer one.
"""

from __future__ import annotations

import copyreg
import pickle
import sys
import warnings
from importlib.util import find_spec
from typing import Any

from gpukern_transpiler.types import STORED_TYPES

from .._version import __version__
from ..api.combine import Combined
from ..api.default import upload
from ..api.kernels import Kernel
from ..api.texture import Texture
from ..calls.operands import HostArray
from ..core.form import Array
from ..core.origin import ORDINARY, Origin
from ..core.sites import caller, file_and_line
from ..errors import GpuKernError
from ..pictures.origins import origin_on
from ..runtime.handle import Holder
from .old_names import serve_old_modules

FORMAT = 2
"""Raise it in any release whose pickles the release before could not load."""

_PYTHON = f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"


class CannotPickleError(GpuKernError, pickle.PicklingError):
    """A kernel holds something that cannot leave this process."""


class OtherVersionError(GpuKernError, pickle.UnpicklingError):
    """A pickle was made by a newer gpukern, or holds the code of another version of Python."""


class NoCloudpickleError(GpuKernError, ImportError):
    """Kernels travel by cloudpickle, which is an extra."""


def register() -> None:
    """Tell `pickle` of the reducers here, so that the classes themselves need not know of them."""
    copyreg.pickle(Texture, reduce_texture)
    copyreg.pickle(Holder, reduce_array)
    copyreg.pickle(Kernel, reduce_callable)
    copyreg.pickle(Combined, reduce_callable)
    serve_old_modules()


def reduce_texture(texture: Texture) -> tuple[Any, ...]:
    handle = texture._handle
    form = handle.form
    names = () if form.schema is None else (form.schema,)
    contents: tuple[Any, ...] = handle.stored_values(), form.picture, *names
    if (origin := origin_on(handle)) != ORDINARY:
        contents = *contents[:2], form.schema, tuple(origin)
    return load_texture, (FORMAT, *contents)


def load_texture(written_as: int | str, *contents: Any) -> Texture:
    _require_known("texture", written_as)
    values: Array = contents[0]
    values = values.astype(values.dtype.newbyteorder("="), order="C", copy=False)
    dtype = None if contents[1] else values.dtype  # a picture is always stored as it comes
    array = HostArray(values, STORED_TYPES[values.dtype], *contents[1:3])
    if len(contents) > 3:
        array.origin = Origin(*contents[3])
    return upload(array, dtype)


def reduce_array(array: Any) -> tuple[Any, ...]:
    from ..xp._array import is_scalar, node_of, to_numpy  # here, to keep xp out of start-up

    return load_array, (FORMAT, to_numpy(array), is_scalar(array), node_of(array).form.schema)


def load_array(written_as: int, *contents: Any) -> Any:
    from ..xp import asarray
    from ..xp._kernels import with_schema

    _require_known("array", written_as)
    values, is_scalar, schema = contents
    array = asarray(values) if schema is None else with_schema(asarray(values), schema)
    return array[()] if is_scalar else array


def reduce_callable(root: Kernel | Combined) -> tuple[Any, ...]:
    _require_cloudpickle()
    from .pickler import dumps

    try:
        payload, outside, seeded = dumps(root)
    except (TypeError, pickle.PicklingError) as error:
        raise CannotPickleError(
            f"{root!r} cannot be pickled: {error}.\n"
            "Hint: an object that it captures travels whole; capture only the values that it reads."
        ) from error
    for name in seeded:
        warnings.warn_explicit(
            f"kernel {name} has a seed, which its unpickled copies do not keep: they would all draw the "
            "same numbers. Call set_seed where each copy runs; see docs/ecosystem.md.",
            RuntimeWarning,
            *file_and_line(caller()),
        )
    return load_kernel, (FORMAT, _PYTHON, payload, outside)


def arrived(kernel: Kernel) -> Kernel:
    """Format 1 passes each kernel through this."""
    return kernel


def load_kernel(written_as: int | str, *contents: Any) -> Any:
    _require_known("kernel", written_as)
    python, payload, outside = contents
    if python != _PYTHON:
        raise OtherVersionError(
            f"this kernel was pickled by {python}, and this process has {_PYTHON}.\n"
            "Hint: the pickle holds bytecode, so load it with the same minor version of Python."
        )
    _require_cloudpickle()
    from .pickler import loads

    return loads(payload, outside)


def _require_known(what: str, written_as: int | str) -> None:
    number = 1 if written_as == "0.1.0" else written_as  # format 1 has its release's version in this place
    if number not in range(1, FORMAT + 1):
        raise OtherVersionError(
            f"this {what} was pickled in format {number}, and gpukern {__version__} reads formats up to "
            f"{FORMAT}.\nHint: upgrade gpukern in this process."
        )


def _require_cloudpickle() -> None:
    if find_spec("cloudpickle") is None:
        raise NoCloudpickleError(
            "pickling or unpickling a kernel needs cloudpickle.\nHint: python -m pip install cloudpickle"
        )
