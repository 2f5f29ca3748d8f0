"""Holding back signal handlers, for calls that must not be interrupted.

While it links a program, moderngl calls back into Python and does not check for an exception. If a handler
raises there, as Ctrl-C's does, the process crashes. Blocking the signals would not help: another thread
would receive them, and Python would still run the handlers on this one.
"""

from __future__ import annotations

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeAlias

Handler: TypeAlias = Callable[[int, FrameType | None], Any]

_SIGNALS = tuple(signal.valid_signals())
_SIGACTION_BYTES = 256  # more than the struct takes on any system
_sigaction = None if sys.platform == "win32" else ctypes.PyDLL(None).sigaction


class _Deferral:
    def __init__(self) -> None:
        self.active = True
        self.handlers: dict[int, Handler] = {}
        self.arrived: dict[int, FrameType | None] = {}

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self.active:
            self.arrived[number] = frame
        else:  # it came while the handlers were being put back
            self.handlers[number](number, frame)

    def begin(self) -> None:
        if threading.get_ident() != threading.main_thread().ident:
            return  # no other thread runs handlers
        for number in _SIGNALS:
            if callable(handler := signal.getsignal(number)):
                self.handlers[number] = handler
                try:
                    _set_handler(number, self)
                except ValueError as error:
                    if "main thread" not in str(error):  # then a handler raised it
                        raise
                    return  # nor does any interpreter but the first

    def restore(self) -> None:
        for number, handler in self.handlers.items():
            if signal.getsignal(number) is self:
                _set_handler(number, handler)

    def deliver(self) -> None:
        if self.arrived:
            number = next(iter(self.arrived))
            try:
                self.handlers[number](number, self.arrived.pop(number))
            finally:
                self.deliver()  # the others, even if that one raised


def _set_handler(number: int, handler: Handler) -> None:
    """Change only Python's record. `signal.signal` alone would undo `siginterrupt` and C libraries' hooks."""
    if _sigaction is None:
        signal.signal(number, handler)
        return
    action = ctypes.create_string_buffer(_SIGACTION_BYTES)
    _sigaction(number, None, action)
    try:
        signal.signal(number, handler)
    finally:
        _sigaction(number, action, None)


@contextmanager
def signals_deferred() -> Iterator[None]:
    """The Python handlers of signals that arrive in the block run when it ends, and may raise there."""
    deferral = _Deferral()
    try:
        deferral.begin()
        yield
    finally:
        deferral.active = False
        try:
            deferral.restore()
        finally:
            deferral.restore()  # in case a signal that came just now stopped the first try
            deferral.deliver()
