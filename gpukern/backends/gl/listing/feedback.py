"""Records what a geometry shader emits, by transform feedback. The context is current."""

from __future__ import annotations

from ctypes import byref, c_int, c_int64, c_ssize_t, c_uint, c_void_p
from typing import TypeAlias

import numpy as np

from ....core.form import Array
from ....errors import BackendError, OutOfMemoryError
from .. import enums
from ..context import Context
from ..shaders import Program

_Calls: TypeAlias = list[tuple[str, tuple[int, ...]]]

MOST_POINTS = 2**16
WORDS = 2**19  # that one draw can record

_PARAMETERS = {
    "glBeginQuery": (c_uint, c_uint),
    "glBeginTransformFeedback": (c_uint,),
    "glBindBuffer": (c_uint, c_uint),
    "glBindBufferBase": (c_uint, c_uint, c_uint),
    "glBindBufferRange": (c_uint, c_uint, c_uint, c_ssize_t, c_ssize_t),
    "glBindVertexArray": (c_uint,),
    "glDeleteQueries": (c_int, c_void_p),
    "glDeleteVertexArrays": (c_int, c_void_p),
    "glDisable": (c_uint,),
    "glDrawArrays": (c_uint, c_int, c_int),
    "glEnable": (c_uint,),
    "glEnableVertexAttribArray": (c_uint,),
    "glEndQuery": (c_uint,),
    "glEndTransformFeedback": (),
    "glGenQueries": (c_int, c_void_p),
    "glGenVertexArrays": (c_int, c_void_p),
    "glGetInteger64i_v": (c_uint, c_uint, c_void_p),
    "glGetIntegeri_v": (c_uint, c_uint, c_void_p),
    "glGetQueryiv": (c_uint, c_uint, c_void_p),
    "glGetQueryObjectuiv": (c_uint, c_uint, c_void_p),
    "glUseProgram": (c_uint,),
    "glVertexAttribIPointer": (c_uint, c_int, c_uint, c_int, c_void_p),
}
_TARGET, _WRITTEN = enums.TRANSFORM_FEEDBACK_BUFFER, enums.TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN


class Feedback:
    """It calls OpenGL itself, since moderngl would hold the GIL. Make it with signals deferred."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._functions = {name: context.function(name, None, *types) for name, types in _PARAMETERS.items()}
        self._points = context.gl.buffer(reserve=16 * (MOST_POINTS + 1), dynamic=True)
        self._records = context.gl.buffer(reserve=4 * WORDS, dynamic=True)
        self._query, self._vertices = c_uint(), c_uint()
        call = self._call
        call("glGenQueries", 1, byref(self._query))
        call("glGenVertexArrays", 1, byref(self._vertices))
        call("glBindVertexArray", self._vertices)
        call("glBindBuffer", enums.ARRAY_BUFFER, self._points.glo)
        call("glVertexAttribIPointer", 0, 4, enums.INT, 0, None)
        call("glEnableVertexAttribArray", 0)
        if context.get_error():
            self.release()
            raise OutOfMemoryError("the driver refused the buffers in which a kernel's writes are listed")

    def _call(self, name: str, *args: object) -> None:
        self._functions[name](*args)

    def record(self, program: Program, points: Array, words: int) -> Array:
        """The records for these rows of four int32, or as many of them as there is room for."""
        call, count = self._call, c_uint()
        hosts = self._hosts_bindings() if self._context.shared else []
        self._points.write(points)
        call("glUseProgram", program.linked.glo)
        call("glBindVertexArray", self._vertices)
        try:
            call("glBindBufferBase", _TARGET, 0, self._records.glo)
            call("glEnable", enums.RASTERIZER_DISCARD)
            call("glBeginQuery", _WRITTEN, self._query)
            call("glBeginTransformFeedback", enums.POINTS)
            call("glDrawArrays", enums.POINTS, 0, len(points))
            self._stop(hosts)
        except BaseException:
            self._stop(hosts)
            self._context.clear_errors()  # from ending what had not begun
            raise
        call("glGetQueryObjectuiv", self._query, enums.QUERY_RESULT, byref(count))
        records = np.empty((min(count.value, WORDS // words), words), np.uint32)
        if len(records):
            self._records.read_into(records, records.nbytes)
        return records

    def _stop(self, hosts: _Calls) -> None:
        self._call("glEndTransformFeedback")
        self._call("glEndQuery", _WRITTEN)
        self._call("glDisable", enums.RASTERIZER_DISCARD)
        for name, args in hosts:
            self._call(name, *args)

    def _hosts_bindings(self) -> _Calls:
        """The calls that put them back."""
        query, buffer, start, size = c_int(), c_int(), c_int64(), c_int64()
        self._call("glGetQueryiv", _WRITTEN, enums.CURRENT_QUERY, byref(query))
        if query.value:
            raise BackendError(
                "below OpenGL 4.3, a kernel that writes cannot run while the host counts its own transform "
                "feedback.\nHint: call it after that query has ended."
            )
        self._call("glGetIntegeri_v", enums.TRANSFORM_FEEDBACK_BUFFER_BINDING, 0, byref(buffer))
        self._call("glGetInteger64i_v", enums.TRANSFORM_FEEDBACK_BUFFER_START, 0, byref(start))
        self._call("glGetInteger64i_v", enums.TRANSFORM_FEEDBACK_BUFFER_SIZE, 0, byref(size))
        name, area = ("Range", (start.value, size.value)) if buffer.value and size.value else ("Base", ())
        general = self._context.integer(enums.TRANSFORM_FEEDBACK_BUFFER_BINDING)
        return [
            (f"glBindBuffer{name}", (_TARGET, 0, buffer.value, *area)),
            ("glBindBuffer", (_TARGET, general)),
        ]

    def release(self) -> None:
        self._call("glDeleteQueries", 1, byref(self._query))
        self._call("glDeleteVertexArrays", 1, byref(self._vertices))
        self._points.release()
        self._records.release()
