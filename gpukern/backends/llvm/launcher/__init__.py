"""Everything between Python's call and a kernel's code. It is machine code too, from the .ll files here.

entry.ll    reads the arguments into the kernel's frame
deputy.ll   lets go of the GIL, and keeps the main thread free for Ctrl-C
steps.ll    runs each step of a repetition, and decides how many threads it gets
blocks.ll   takes several steps at a time over each part of the arrays
team.ll     shares a step's items among the workers
bells.ll    waiting and waking
copy.ll     a kernel that only copies
results.ll  an allocator for large results
"""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from enum import IntEnum
from string import Template
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ....core.cancellation import stop_flag
from ....core.form import Array
from .. import jit
from . import results, system

MOST_THREADS = 256

_MICROSECOND, _MILLISECOND = 1000, 1000_000
_LONGEST_WATCHED = 10 * _MILLISECOND  # handing over a longer step adds about a hundredth to its time
_CODE_BITS = 24
_COPIED_BYTES = 2**16
_BYTES_IN_A_NANOSECOND = 8
_CONSTANTS = {
    "LEAST_SHARE": 5 * _MICROSECOND,  # of work, for which a thread is worth calling on
    "SHORTEST_CHUNK": 4 * _MICROSECOND,
    "LONGEST_CHUNK": _MILLISECOND,
    "USUAL_CHUNKS": 32,  # for each thread
    "WORKER_YIELDS_AFTER": 20 * _MICROSECOND,
    "WORKER_SLEEPS_AFTER": 200 * _MICROSECOND,
    "CALLER_SLEEPS_AFTER": 200 * _MICROSECOND,
    "TICK": 25_000,  # microseconds, as locks take them; the deputy stops a call after one or two
    "SIGNALS_EVERY": 20_000,
    "MOST_THREADS": MOST_THREADS,
    "COPIED_BYTES": _COPIED_BYTES,
    "LEAST_KEPT": results.LEAST_KEPT,
    "MOST_KEPT": results.MOST_KEPT,
    "CODE_BITS": _CODE_BITS,
    "CODE_MASK": 2**_CODE_BITS - 1,
    "NO_FAILURE": 2**62,  # later than any item, and with a code of 0
    "OBJECT_HEADER": object.__basicsize__,
    "UNSIGNED_LONG": f"i{8 * ctypes.sizeof(ctypes.c_ulong)}",
    "YIELD": system.YIELD,
}
_FILES = ("bells.ll", "entry.ll", "team.ll", "steps.ll", "blocks.ll", "deputy.ll", "copy.ll", "results.ll")
_METH_FASTCALL = 0x80

Launch: TypeAlias = Callable[..., int]


class Kind(IntEnum):
    """Where a word of the frame comes from. The last four are scalars."""

    CONSTANT = 0
    INPUT = 1
    OUTPUT = 2
    BOOL = 3
    INTEGER = 4
    FLOAT32 = 5
    FLOAT64 = 6


Word: TypeAlias = tuple[Kind, int]  # with the constant itself, or the number of the array or scalar


class Job(NamedTuple):
    """A kernel's code, made ready for one set of sizes."""

    items: int
    expected: int  # a first guess at the nanoseconds that one thread would take
    threads: int  # the most to use; 0 if it is certain to be brief
    rerunnable: bool
    frame: Sequence[Word]
    reversible: bool = False  # its chunks may run from last to first: it cannot fault, and it does not write


class Blocking(NamedTuple):
    """The plan of a repetition that goes in passes. blocks.ll explains the terms."""

    depth: int = 0
    slabs: int = 0
    items: int = 0
    skew: int = 0
    block: int = 0
    sections: int = 0


def source(is_x86: bool) -> str:
    texts = []
    for name in _FILES:
        with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
            texts.append(file.read())
    kinds = {kind.name: kind.value for kind in Kind}
    return Template("\n".join(texts)).substitute(_CONSTANTS, **kinds) + system.definitions(is_x86)


class _MethodDefinition(ctypes.Structure):
    """CPython's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class Launcher:
    """Its code holds the state of its threads, which never end. So there is one, and it is never freed."""

    def __init__(self) -> None:
        processor = jit.host_processor().baseline()
        text = source(processor.is_x86)
        code = jit.load(
            text, processor, ("gk_launch", "gk_begin", "gk_copy", *results.ENTRIES), system.addresses(text)
        )
        self._code, (launch, begin, self._copy, *allocator) = code, code.addresses
        self.results = results.Results(allocator)
        self._begin = ctypes.PYFUNCTYPE(None, ctypes.c_uint64, ctypes.py_object)(begin)
        self._method = _MethodDefinition(b"launch", launch, _METH_FASTCALL, None)
        ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))(self)  # even at exit
        self._new_builtin = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
        )(("PyCFunction_NewEx", ctypes.pythonapi))
        self.begin(threading.main_thread().ident or 0)

    def begin(self, main_thread: int) -> None:
        self._begin(main_thread, stop_flag)

    def bind(self, entry: int, job: Job) -> Launch:
        """`launch(scalars, inputs, outputs)`, which takes a tuple and two lists of arrays on trust.

        It gives 0, a fault's code or `STOPPED`. For a repetition, it also takes what `steps` gives.
        """
        longest = _LONGEST_WATCHED if job.rerunnable else 0
        head = [entry, job.items, job.expected, job.threads, longest, job.reversible, len(job.frame)]
        record = np.array([*head, *(number for word in job.frame for number in word)], np.int64)
        launch: Launch = self._new_builtin(ctypes.addressof(self._method), record, None)
        return launch

    def copy(self, source: Array, target: Array, threads: int) -> None:
        """Both are C-contiguous, and of one size. As with NumPy's own copy, Ctrl-C waits for its end."""
        size, memmove = target.nbytes, ctypes.cast(ctypes.memmove, ctypes.c_void_p).value or 0
        frame = [(Kind.CONSTANT, 0), (Kind.OUTPUT, 0), (Kind.INPUT, 0), (Kind.CONSTANT, size)]
        frame.append((Kind.CONSTANT, memmove))
        job = Job(-(-size // _COPIED_BYTES), size // _BYTES_IN_A_NANOSECOND, threads, False, frame)
        run_to_the_end(launch := self.bind(self._copy, job), True)
        launch((), [source], [target])


def expected_time(launch: Any) -> int:
    """The nanoseconds that one thread would take, going by the latest runs."""
    return int(launch.__self__[2])


def run_to_the_end(launch: Any, is_short: bool) -> None:
    """Say whether the next launches of a job that is not rerunnable are to ignore Ctrl-C and cancelling."""
    launch.__self__[4] = -is_short


def steps(
    times: int,
    state: int,
    keys: Sequence[int],
    swaps: Sequence[tuple[int, Any, Any, Any]],
    blocking: Blocking | None = None,
) -> Array:
    """The `%Steps` of steps.ll. A swap is a place in the frame and three buffers, which the caller keeps."""
    words = [min(times, 2**64 - 1), state, *keys, len(swaps), *(blocking or Blocking())]
    for place, *buffers in swaps:
        words += [place, *(buffer.ctypes.data for buffer in buffers)]
    return np.array(words, np.uint64)


_launchers: dict[None, Launcher] = {}


def launcher() -> Launcher:
    """That of this process. If two threads make one at once, the loser's is never used."""
    return _launchers.get(None) or _launchers.setdefault(None, Launcher())


def _after_fork() -> None:
    for made in _launchers.values():
        made.begin(threading.get_ident())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
