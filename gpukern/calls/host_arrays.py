"""Arrays of the host, on their way to a device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.classes.schema import Schema, schema_of
from gpukern_transpiler.types import F64, Type

from ..core.form import Array, form_of
from ..core.origin import Origin
from .conversion import narrowed

Convert: TypeAlias = Callable[[Array, Type, str], Array]


class HostArray:
    """An array that is ready to upload: C-contiguous, and of a dtype that a texture can have."""

    __slots__ = ("exact", "form", "origin", "values")
    origin: Origin  # set only on pictures

    def __init__(
        self, values: Array, element: Type, picture: bool = False, schema: Schema | None = None
    ) -> None:
        self.values = values
        self.exact: Array | None = None  # the values in float64, if they came as a few of Python's floats
        self.form = form_of(values.shape, element, picture, schema)

    @property
    def given(self) -> Array:
        """Its values before any conversion."""
        return self.values

    def in_double(self) -> HostArray:
        """As a kernel in double precision takes it."""
        return self

    def widened(self) -> HostArray:
        """With 8- and 16-bit numbers in 32 bits, which is how `upload` stores them unless it is told."""
        element = self.form.element
        return self if self.form.picture or element.bits >= 32 else self.converted(element.carrier)

    def converted(self, element: Type, convert: Convert = narrowed) -> HostArray:
        return Unconverted(self.given, element, element, "array", convert).with_schema(self.form.schema)


class Unconverted(HostArray):
    """It is converted when its values are first read, which is after the device has found room for them.

    By then the kernel's precision is known too, which a texture that it captures may decide.
    """

    __slots__ = ("_convert", "_given", "_name", "_wide", "_wide_schema")

    def __init__(
        self, given: Array, element: Type, wide: Type, name: str, convert: Convert = narrowed
    ) -> None:
        """`element` is its type in single precision, and `wide` that in double."""
        self._given, self._wide, self._name, self._convert = given, wide, name, convert
        self._wide_schema: Schema | None = None
        self.form, self.exact = form_of(given.shape, element), None

    def __getattr__(self, name: str) -> Array:
        if name != "values":
            raise AttributeError(name)
        self.values = self._convert(self._given, self.form.element, self._name)
        return self.values

    @property
    def given(self) -> Array:
        return self._given

    def in_double(self) -> HostArray:
        if self._wide is self.form.element:
            return self
        wide = Unconverted(self._given, self._wide, self._wide, self._name).with_schema(self._wide_schema)
        wide.exact = self.exact
        return wide

    def with_schema(self, schema: Schema | None) -> Unconverted:
        self.form = form_of(self.form.shape, self.form.element, schema=schema)
        self._wide_schema = schema
        return self

    def made_of(self, items: Any) -> Unconverted:
        """With the schema of the sequence that it was made of."""
        given = self._given
        if given.dtype.kind == "O":  # Python's own numbers, and what counts is the type that they will have
            given = np.empty(given.shape, self.form.dtype)
        self.with_schema(schema := schema_of(items, given))
        if any(leaf.is_rounded for leaf in schema.leaves()):
            self._wide_schema = schema_of(items, given, F64.exact_to)
        return self
