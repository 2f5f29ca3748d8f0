"""What the runtime needs of a back end."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import Declined, Optimisations
from gpukern_transpiler.interface import Lowered, Request
from gpukern_transpiler.passes.prove import Fact, Proof

from ..core.form import Array, Form, Shape, fill_from_strips, in_bytes
from ..core.streams import Stream
from ..core.verdicts import Verdict
from ..errors import BackendError, OutOfMemoryError
from ..storage.pool import Pool
from ..storage.storage import Footprint
from .programs import ProgramCache

if TYPE_CHECKING:
    from gpukern_transpiler.glsl.shader import Shader

Scalars: TypeAlias = tuple[ir.Number, ...]
# From the scalars, the inputs and the outputs. If it gives something true, `run` has to say what went wrong.
Launcher: TypeAlias = Callable[[Scalars, list[Any], list[Any]], object]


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
    """ "fragment" or "compute" in gpu mode, and "llvm" or "numpy" in cpu mode."""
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


@dataclass(frozen=True, slots=True)
class Repetition:
    """How a routine is run again and again, with each step reading what the one before it wrote."""

    times: int
    feeds: Sequence[tuple[int, int]]  # an input's number, and that of the output that becomes it
    spares: list[Any]  # a second set of output buffers
    keys: Mapping[int, str]  # the scalars that are "key0" and "key1" of `random()`, by number
    stream: Stream  # at the first step's keys; the routine may advance it
    # How far along the first axis an element reads in the arrays that are fed back.
    reach: Callable[[], int] | None = None

    def first_and_later(
        self, inputs: list[Any], outputs: list[Any]
    ) -> tuple[tuple[list[Any], list[Any]], list[tuple[list[Any], list[Any]]]]:
        """The inputs and outputs of the first step, and those of the two steps that alternate after it.

        The last step writes to `outputs`, and no step writes to `inputs`.
        """
        sets = (outputs, self.spares) if self.times % 2 else (self.spares, outputs)
        later = []
        for source, target in (sets, sets[::-1]):
            fed = list(inputs)
            for number, output in self.feeds:
                fed[number] = source[output]
            later.append((fed, target))
        return (inputs, sets[0]), later


@dataclass(frozen=True, slots=True)
class MachineCode:
    """What `explain` says of a routine that was compiled for the processor."""

    lanes: int
    threads: int  # the most that it uses
    faults: Sequence[ir.Fault]  # those that it checks for


class Routine(ABC):
    """A variant made ready for one set of sizes."""

    can_fault: bool
    rerunnable: bool  # see reruns.py
    all_or_nothing = False  # whether a run that faults or is stopped has changed none of the written arrays
    shaders: Sequence[tuple[Shader, Sequence[Declined]]] = ()
    machine_code: MachineCode | None = None
    declined: Sequence[Declined] = ()  # what is not vectorised, where machine code was wanted
    remarks: Sequence[str] = ()  # for `explain` to show
    inline = False  # it is small enough to be drawn on the calling thread
    # If its program `overwrites`, each run goes through this at once. No signal's handler can come between.
    afterwards: Iterable[object] = ()

    @abstractmethod
    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        """Fill the `outputs` buffers. An input that the program does not read may be None.

        An input that the program writes is changed in place, and shares no memory with any other.
        There is a `verdict` if `can_fault`; its `fault` has been set by the time `collect` returns.
        """

    def launcher(self) -> Launcher | None:
        """A quicker `run`, with no verdict, if there is one. It holds while the back end only runs such."""
        return None

    def repeat(
        self,
        scalars: Scalars,
        inputs: list[Any],
        outputs: list[Any],
        verdict: Verdict | None,
        repetition: Repetition,
    ) -> None:
        """As `run`, for all the steps. The verdict gets the earliest fault, and later steps need not run."""
        first, later = repetition.first_and_later(inputs, outputs)
        stream, keys = repetition.stream, repetition.keys
        for _, step in zip(range(repetition.times), chain([first], cycle(later)), strict=False):
            if keys:
                scalars = stream.fill(scalars, keys)
                stream.advance()
            self.run(scalars, *step, verdict)
            if verdict is not None and verdict.fault is not None:
                return

    def is_cold(self) -> bool:
        """Whether its next run includes compiling that the driver has put off."""
        return False

    @abstractmethod
    def discard(self) -> None:
        """Release its programs. They are compiled again if they are needed."""


class Backend(ABC):
    """Its methods are called with the GPU's lock held."""

    mode: str  # only for showing to users: the layers above go by the capabilities that follow

    uses_opengl = False
    in_host_memory = False  # reading its buffers costs no transfer, so NumPy does its reductions and scans
    compiles = True  # to code of its own, so that fusing array operations pays
    works_in_place = False  # an aligned, C-contiguous NumPy array can serve a routine as a buffer
    survives_fork = False  # a forked child can go on using it
    lists_writes = False  # writes that may meet are read back, to be combined on the host
    has_doubles = True  # it can compute in float64; any back end can store them
    threads = 1  # among which NumPy's work on its memory may be shared
    runs_function = False  # it needs `request`, the call that is being made, and not only the program

    pool: Pool  # the engine's, from which a routine may borrow storage while it runs
    request: Request | None = None
    refusal: Callable[[], str | None] | None = None  # why this thread cannot use it, if some cannot

    def __init__(self) -> None:
        self.optimisations = Optimisations.from_environment()
        self.programs = ProgramCache()

    @abstractmethod
    def info(self) -> Info: ...

    def devices(self) -> list[str]:
        """A line about each device that `GPU(device=n)` can choose."""
        return []

    @abstractmethod
    def footprint(self, form: Form) -> Footprint:
        """Raises OutOfMemoryError if the array is beyond the device's limits."""

    @abstractmethod
    def allocate(self, footprint: Footprint) -> Any: ...

    @abstractmethod
    def free(self, buffer: Any) -> None: ...

    @abstractmethod
    def write(self, buffer: Any, footprint: Footprint, values: Array) -> None:
        """`values` have been read when this returns.

        They are of the form's element, and unless `in_host_memory`, C-contiguous and in native byte order.
        """

    def new_array(self, form: Form) -> Array:
        """A NumPy array for a routine that `works_in_place` to fill, and for the user to have."""
        return np.empty(form.shape, form.element.dtype)

    def abandon(self) -> None:  # noqa: B027
        """A finaliser calls this, with no lock, if its engine is dropped. `close` may be long in coming."""

    def write_strips(self, buffer: Any, footprint: Footprint, strips: Iterable[Array]) -> None:
        """As `write`, for values that come a few rows of the first axis at a time, to save a whole copy."""
        values = np.empty(footprint.form.shape, footprint.form.element.dtype)
        fill_from_strips(values, strips)
        self.write(buffer, footprint, values)

    @abstractmethod
    def read(self, buffer: Any, footprint: Footprint, out: Array | None = None) -> Array:
        """A new array, or else `out`, which is C-contiguous and has the form's element and shape.

        Filling `out` allocates nothing in proportion to the array.
        """

    def view(self, buffer: Any, footprint: Footprint) -> Array:
        """As `read`, but it may be the buffer's own memory: only for looking at, while the lock is held."""
        return self.read(buffer, footprint)

    def copy(self, source: Any, target: Any, footprint: Footprint) -> None:
        """From one buffer to another of the same footprint."""
        self.write(target, footprint, self.view(source, footprint))

    @abstractmethod
    def zero(self, buffer: Any) -> None: ...

    @abstractmethod
    def prepare(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        proof: Proof,
    ) -> Routine:
        """An input is only a Form if the program does not read its values.

        `proof` is for these sizes, and bounds the passes of each loop.
        """

    def loops_are_short(self, proof: Proof) -> bool:
        """Whether an element can make all its passes of loops with no danger that the driver stops it."""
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
        f"a {form} array ({in_bytes(form.nbytes)}) is too large for this device: {limit}.\n"
        "Hint: work on it in pieces. dask.array's map_blocks and map_overlap take a kernel as they take any "
        "function; see docs/ecosystem.md."
    )
