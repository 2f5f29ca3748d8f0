"""What the runtime needs of a back end."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import Optimisations
from gpukern_transpiler.glsl.shader import Shader
from gpukern_transpiler.interface import Lowered, Request
from gpukern_transpiler.passes.lanes import Declined
from gpukern_transpiler.passes.prove import Fact

from ..errors import BackendError, OutOfMemoryError
from ..form import Array, Form, Shape, in_bytes
from ..pool import Footprint
from ..verdicts import Verdict
from .programs import ProgramCache

Scalars: TypeAlias = tuple[ir.Number, ...]


class NotOffered(BackendError):
    """The driver works, but lacks the device or stage that was asked for. Even "auto" raises it."""


@dataclass(frozen=True, slots=True)
class Info:
    """What a GPU runs on."""

    mode: str
    renderer: str
    version: str
    software: bool
    stage: str | None = None
    """ "fragment" or "compute", in gpu mode."""
    limits: Mapping[str, int] = field(default_factory=dict)
    quirks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Variant:
    """A program, and the facts on which it may be specialised."""

    program: ir.Program
    facts: frozenset[Fact]
    short_loops: bool
    lowered: Lowered | None  # None for a fused chain
    built: dict[Any, Any] = field(default_factory=dict)  # the back end's own


class Routine(ABC):
    """A variant made ready for one set of sizes."""

    can_fault: bool
    shaders: Sequence[tuple[Shader, Sequence[Declined]]] = ()
    inline = False  # it is small enough to be drawn on the calling thread

    @abstractmethod
    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        """Fill the `outputs` buffers. An input that the program does not read may be None.

        There is a `verdict` if `can_fault`; its `fault` has been set by the time `collect` returns.
        """

    def is_cold(self) -> bool:
        """Whether its next run includes compiling that the driver has put off."""
        return False

    @abstractmethod
    def discard(self) -> None:
        """Release its programs. They are compiled again if they are needed."""


class Backend(ABC):
    """Its methods are called with the GPU's lock held."""

    mode: str
    runs_function = False  # it needs `request`, the call that is being made, and not only the program
    request: Request | None = None
    refusal: Callable[[], str | None] | None = None  # why this thread cannot use it, if some cannot

    def __init__(self) -> None:
        self.optimisations = Optimisations.from_environment()
        self.programs = ProgramCache()

    @abstractmethod
    def info(self) -> Info: ...

    @abstractmethod
    def footprint(self, form: Form) -> Footprint:
        """Raises OutOfMemoryError if the array is beyond the device's limits."""

    @abstractmethod
    def allocate(self, footprint: Footprint) -> Any: ...

    @abstractmethod
    def free(self, buffer: Any) -> None: ...

    @abstractmethod
    def write(self, buffer: Any, footprint: Footprint, values: Array) -> None:
        """`values` are C-contiguous and of the form's dtype, and have been read when this returns."""

    @abstractmethod
    def read(self, buffer: Any, footprint: Footprint) -> Array:
        """A new array."""

    @abstractmethod
    def zero(self, buffer: Any) -> None: ...

    @abstractmethod
    def prepare(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        loop_passes: int,
    ) -> Routine:
        """An input is only a Form if the program does not read its values.

        No element makes more than `loop_passes` passes of all its loops together.
        """

    def loops_are_short(self, passes: int) -> bool:
        """Whether an element can make this many passes of loops with no danger that the driver stops it."""
        return True

    def batch(self, work: Callable[..., Any], *args: Any) -> Any:
        """`work(*args)`, for work that makes several calls of the back end and can share their set-up."""
        return work(*args)

    def sweep(self, wanted: Iterable[Any]) -> None:  # noqa: B027
        """Free every buffer but these."""

    def trim(self) -> None:  # noqa: B027
        """Return to the system the memory of the buffers that have been freed."""

    def collect(self) -> None:  # noqa: B027
        """Set the `fault` of every verdict given to a routine so far."""

    def finish(self) -> None:  # noqa: B027
        """Wait for all the work given so far."""

    def close(self) -> None:
        self.programs.clear()


def too_large(form: Form, limit: str) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"a {form} array ({in_bytes(4 * form.size)}) is too large for this device: {limit}.\n"
        "Hint: work on it in pieces. dask.array's map_blocks and map_overlap take a kernel as they take any "
        "function; see docs/ecosystem.md."
    )
