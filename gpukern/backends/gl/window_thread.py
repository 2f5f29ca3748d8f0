"""The thread that owns a context's hidden window, on Windows.

Windows destroys a window when the thread that made it ends, and the context is useless without it. So the
window cannot belong to whichever thread first used the GPU: that may be a web server's, for one request.
"""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from ctypes import byref, c_int, c_size_t, c_ssize_t, c_uint, c_ulong, c_void_p, wintypes

from .context import OwnContext
from .current import function

_WM_QUIT = 0x0012


def make_on_own_thread(make: Callable[[], OwnContext]) -> OwnContext:
    """`make()`, on a thread that answers the window's messages until the context is closed."""
    user32 = getattr(ctypes, "WinDLL")("user32")  # noqa: B009 (it exists on Windows alone)
    receive = function(user32, "GetMessageW", c_int, c_void_p, c_void_p, c_uint, c_uint)
    dispatch = function(user32, "DispatchMessageW", c_ssize_t, c_void_p)
    post = function(user32, "PostThreadMessageW", c_int, c_ulong, c_uint, c_size_t, c_ssize_t)
    made: Future[OwnContext] = Future()

    def own() -> None:
        try:
            context = make()
        except BaseException as error:
            made.set_exception(error)
            return
        release, context.release = context.release, end  # only this thread can destroy the window
        made.set_result(context)
        message = wintypes.MSG()
        while receive(byref(message), None, 0, 0) > 0:  # unanswered, other programs' broadcasts would hang
            dispatch(byref(message))
        release()

    def end() -> None:
        if thread.is_alive() and not sys.is_finalizing():  # by then, daemon threads no longer run
            post(thread.native_id, _WM_QUIT, 0, 0)
            thread.join()

    thread = threading.Thread(target=own, name="gpukern window", daemon=True)
    thread.start()
    if made.exception() is not None:
        thread.join()
    return made.result()
