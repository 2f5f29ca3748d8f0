"""Large NumPy results take the memory of the one that was dropped last.

The system clears new memory page by page, which takes longer than a light kernel does to fill it. NumPy lets
an array have an allocator of its own (NEP 49), so a result is still an ordinary array that owns its data.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from contextvars import Context
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object
from typing import Any

import numpy as np

from ....core.form import Array, Shape

LEAST_KEPT, MOST_KEPT = 4 * 2**20, 256 * 2**20  # bytes
ENTRIES = ("gk_malloc", "gk_calloc", "gk_realloc", "gk_free", "gk_trim")

_NAME = b"mem_handler"
_SET_HANDLER, _GET_HANDLER = 304, 305  # in the table of NumPy's C API
_pointer_in = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


class _Handler(ctypes.Structure):
    """NumPy's `PyDataMem_Handler`."""

    _fields_ = (("name", ctypes.c_char * 127), ("version", ctypes.c_uint8), ("allocator", c_void_p * 5))


class Results:
    """Arrays may outlive all else, so its owner must never be freed."""

    def __init__(self, addresses: Sequence[int]) -> None:
        """They are those of `ENTRIES`."""
        module = np.promote_types.__self__  # type: ignore[attr-defined]  # NumPy 2 has moved it
        table = ctypes.cast(_pointer_in(module._ARRAY_API, None), ctypes.POINTER(c_void_p))
        self._context = Context()  # NumPy keeps its choice in a context variable, and a new context has none
        usual = self._context.run(PYFUNCTYPE(py_object)(table[_GET_HANDLER]))
        self._numpys = _pointer_in(usual, _NAME) + _Handler.allocator.offset
        self._handler = _Handler(b"gpukern", 1, (self._numpys, *addresses[:4]))
        self._name = ctypes.create_string_buffer(_NAME)
        capsule = _new_capsule(ctypes.addressof(self._handler), ctypes.addressof(self._name), None)
        self._context.run(PYFUNCTYPE(py_object, py_object)(table[_SET_HANDLER]), capsule)
        self._trim = PYFUNCTYPE(None, c_void_p)(addresses[4])

    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        return self._context.copy().run(np.empty, shape, dtype)

    def trim(self) -> None:
        self._trim(self._numpys)
