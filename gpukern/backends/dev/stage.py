"""Copies of a kernel's function and of whatever it reaches, with views in place of arrays.

The front end has listed the path to everything that the kernel reads. Those paths form a tree, which is
copied from the leaves up; the user's own objects are never changed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, EnumMeta
from functools import partial
from inspect import getattr_static
from types import CellType, FunctionType, MethodType
from typing import Any, Literal, TypeAlias

import numpy as np

from gpukern_transpiler.classes.named_tuples import is_named
from gpukern_transpiler.classes.records import (
    Fields,
    Layout,
    declared_fields,
    is_dataclass,
    is_keyed,
    is_structured,
)
from gpukern_transpiler.errors import CompileError
from gpukern_transpiler.interface import Lowered, Path, Request
from gpukern_transpiler.language import Matrix, Vector
from gpukern_transpiler.language.synonyms import meaning_of
from gpukern_transpiler.source import annotations_of, read
from gpukern_transpiler.source.bytecode import nested_code
from gpukern_transpiler.types import F32, computed

from .annotations import Annotations
from .bounds import PYTHONS
from .faults import SourceLocation
from .hooks import Hooks
from .library import stand_in
from .numbers import Numbers
from .records import Records, class_copy, instance_copy, record, structured_copy, use_defaults
from .views import Access, view
from .writes import WrittenView, extreme, written_view

_KERNEL = Path(None, "function")

# The copies one step on from an object: step -> key -> copy.
Parts: TypeAlias = defaultdict[str, dict[Any, Any]]


class Stage:
    """One call's `function`, `arguments` and `constants`, ready to run."""

    def __init__(
        self, request: Request, lowered: Lowered, arrays: Sequence[np.ndarray[Any, Any]], hooks: Hooks
    ) -> None:
        self.locations: dict[int, SourceLocation] = {}  # by the id of a code object
        self.last: dict[str, Any] = {}  # what each function of a kernel map last returned
        self.numbers = Numbers.of(lowered, request.options.overflow == "wrap")
        self._writes = bool(lowered.program.written)
        self.written: dict[Path, WrittenView] = {}
        self._request, self._hooks, self._rank = request, hooks, lowered.program.rank
        self._arrays = dict(
            zip(lowered.arrays, zip(arrays, lowered.program.arrays, strict=True), strict=True)
        )
        self._functions = {guard.path for guard in lowered.guards if guard.test == "code"}
        self._namespaces: list[dict[str, Any]] = []
        self._branches: dict[Path | None, set[Path]] = defaultdict(set)
        path: Path | None
        for path in (*lowered.arrays, *[guard.path for guard in lowered.guards]):
            while path is not None:
                self._branches[path.parent].add(path)
                path = path.parent

        self._layouts = {guard.path: guard.expected for guard in lowered.guards if guard.test == "records"}
        roots = [path for path in self._branches[None] if path.step == "class" and _is_record(path.key)]
        self._classes = {path.key: class_copy(path.key) for path in roots}
        for path in roots:
            self._fill_class(path)
        self.function = self._copy(request.function, _KERNEL)
        self.arguments = list(self._copy_each(dict(enumerate(request.arguments)), "argument").values())
        self.constants = self._copy_each(request.constants, "constant")
        registered = self._copy_each(request.functions, "registered")
        for namespace in self._namespaces:
            namespace.update(registered)

    def clear(self) -> None:
        """Break the cycles through copied globals, which would keep textures alive until a collection."""
        for namespace in self._namespaces:
            namespace.clear()

    def _fill_class(self, path: Path) -> None:
        """Give the copy of a record's class the copies of its properties, methods and constants."""
        for branch in self._branches[path]:
            copy = self._copy(getattr(path.key, branch.key), branch)
            if branch.key == "__dataclass_fields__":
                use_defaults(self._classes[path.key], copy)
                continue
            is_static = branch.key == "__new__" or isinstance(
                getattr_static(path.key, branch.key), staticmethod
            )
            setattr(self._classes[path.key], branch.key, staticmethod(copy) if is_static else copy)

    def _copy_each(
        self, values: Mapping[Any, Any], step: Literal["argument", "constant", "registered"]
    ) -> dict[Any, Any]:
        return {key: self._copy(value, Path(None, step, key)) for key, value in values.items()}

    def _class_for(self, kind: type) -> type:
        if is_dataclass(kind) and kind not in self._classes:
            self._classes[kind] = class_copy(kind)
        return self._classes.get(kind, kind)

    def _records(self, layout: Layout, has_axes: bool) -> Any:
        """Without `has_axes`, a dataclass of arrays is a record too."""
        has_axes = has_axes or not is_dataclass(layout.kind)
        fields = dict.fromkeys(() if is_keyed(layout.kind) else declared_fields(layout.kind))
        for name, part in layout.fields:
            fields[name] = self._records(part, has_axes) if type(part) is Layout else self._copy(None, part)
        kind = self._class_for(layout.kind)
        return Records(kind, fields, layout.axes) if has_axes else record(kind, fields)

    def _copy(self, value: Any, path: Path) -> Any:
        if path in self._layouts:
            return self._records(self._layouts[path], isinstance(value, list | tuple))
        if path in self._arrays:
            data, array = self._arrays[path]
            is_picture, stored = array.type.picture, array.type.element
            if is_picture and stored.is_integer:
                data = (data / stored.limits[1]).astype(computed(F32, self.numbers.double).dtype)
            rules = self._request.options.rules(path, array.type, array.name) or PYTHONS
            access = Access(array.name, rules, is_picture, self._classes, self.numbers)
            if array.use:
                if path not in self.written:
                    self.written[path] = written_view(data, array, access, self._rank)
                return self.written[path]
            whole = view(data, access, schema=array.type.schema)
            if isinstance(value, tuple) and path.step != "argument":  # long, or it would be no array
                plain = access._replace(rules=PYTHONS * len(rules), numbers=Numbers(self.numbers.double))
                return _as_tuples(view(data, plain, schema=array.type.schema))
            return whole if array.type.rank else whole[0]
        if isinstance(value, Enum | EnumMeta):  # they are known by identity
            return value
        value = meaning_of(value)
        if self._writes and (value is min or value is max):
            return partial(extreme, value)
        parts: Parts = defaultdict(dict)
        for branch in self._branches.get(path, ()):
            parts[branch.step][branch.key] = self._copy(_follow(value, branch), branch)
        copy = value if is_structured(value) else stand_in(self.numbers.from_numpy(value), self.numbers)
        if _is_record(value):
            copy = _with(self._class_for(value), parts)
        elif is_dataclass(type(value)) and not parts["item"]:
            copy = instance_copy(value, self._class_for(type(value)), parts["attribute"])
        elif isinstance(value, Fields) or (is_structured(value) and not value.ndim):
            copy = structured_copy(value, parts["item"])
        elif type(value) in self._classes:
            copy = tuple.__new__(self._classes[type(value)], _with(value, parts))
        elif copy is value:
            is_function = path in self._functions
            copy = self._copy_function(value, parts, path == _KERNEL) if is_function else _with(value, parts)
        for name in self._request.options.mapped if path != _KERNEL else ():
            if _is_same_helper(value, self._request.functions[name]):
                copy = self._recording(name, copy)
        return copy

    def _recording(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        last = self.last

        def call(*args: Any, **keywords: Any) -> Any:
            result = last[name] = function(*args, **keywords)
            return result

        return call

    def _copy_function(self, function: FunctionType, parts: Parts, is_kernel: bool) -> Any:
        try:
            source = read(function)
        except CompileError:  # then the kernel does not call it, or it would have been refused
            return _with(function, parts)
        code = self._hooks.code(source, function.__code__, is_kernel)
        shift = source.first_line - code.co_firstlineno if code is function.__code__ else 0
        self.locations.update(dict.fromkeys(map(id, nested_code(code)), SourceLocation(source, shift)))

        annotations = Annotations(function, self.numbers)
        namespace = {**function.__globals__, **parts["global"], **self._hooks.names(annotations)}
        self._namespaces.append(namespace)
        closure = list(function.__closure__ or ())
        for number, contents in parts["cell"].items():
            closure[number] = CellType(contents)
        # Code that was compiled again, without a type checker's additions, may need fewer cells.
        closure = [closure[function.__code__.co_freevars.index(name)] for name in code.co_freevars]
        attributes = parts["attribute"]
        defaults = attributes.pop("__defaults__", function.__defaults__)
        copy = FunctionType(code, namespace, function.__name__, defaults, tuple(closure))
        if function.__kwdefaults__:
            replaced = attributes.pop("__kwdefaults__", function.__kwdefaults__)
            copy.__kwdefaults__ = {name: replaced[name] for name in function.__kwdefaults__}
        copy.__annotations__ = annotations_of(function)
        outermost = annotations.converting(copy)
        vars(outermost).update(attributes)
        return outermost


def _is_record(kind: object) -> bool:
    return is_named(kind) or is_dataclass(kind)


def _as_tuples(rows: Any) -> tuple[Any, ...]:
    return tuple(rows if rows.ndim == 1 else map(_as_tuples, rows))


def _is_same_helper(value: object, helper: object) -> bool:
    if isinstance(value, FunctionType) and isinstance(helper, FunctionType) and not helper.__closure__:
        return value.__code__ is helper.__code__
    return value is helper


def _follow(parent: Any, path: Path) -> Any:
    if path.step == "global":
        return (parent.__globals__ if path.key in parent.__globals__ else parent.__builtins__)[path.key]
    if path.step == "cell":
        return parent.__closure__[path.key].cell_contents
    return getattr(parent, path.key) if path.step == "attribute" else parent[path.key]


def _with(value: Any, parts: Parts) -> Any:
    """`value` with some of its attributes or items replaced."""
    if not parts or isinstance(value, Vector | Matrix | complex):
        return value
    if isinstance(value, MethodType):
        return MethodType(parts["attribute"]["__func__"], parts["attribute"]["__self__"])
    if isinstance(value, property):
        return property(parts["attribute"]["fget"])
    if isinstance(value, list | tuple) and not parts["attribute"]:
        items = list(value)
        for index, item in parts["item"].items():
            items[index] = item
        return items if isinstance(value, list) else tuple.__new__(type(value), items)
    attributes = parts["attribute"]
    if isinstance(value, Mapping) and not attributes:
        return {**value, **parts["item"]}
    if isinstance(value, partial) and "func" in attributes:
        args, keywords = attributes.get("args", value.args), attributes.get("keywords", value.keywords)
        value = partial(attributes["func"], *args, **keywords)
    return _Overlay(value, attributes, parts["item"])


class _Overlay:
    """Stands for any object, be it frozen or a module. What is not replaced is there for a debugger."""

    def __init__(self, original: Any, attributes: Mapping[str, Any], items: Mapping[Any, Any]) -> None:
        self.__original, self.__items = original, items
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__original, name)

    def __getitem__(self, key: Any) -> Any:
        return self.__items[key] if key in self.__items else self.__original[key]

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        # The only wrappers that a kernel may call are those that compile the function in them.
        return vars(self).get("__wrapped__", self.__original)(*args, **keywords)

    def __repr__(self) -> str:
        return repr(self.__original)
