"""cloudpickle, taught to send each function's source with it, and to arrive as what is compiled already.

Compiled programs are found by the identity of code objects and of native functions, so a process keeps one
of each, however often it is sent.
"""

from __future__ import annotations

import ast
import copy
import io
import pickle
import sys
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache, partial
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from gpukern_transpiler import source
from gpukern_transpiler.frontend.wrappers import is_wrapper
from gpukern_transpiler.language import NativeFunction
from gpukern_transpiler.language.distributions import global_draw

from ..api.combine import Combined
from ..api.default import default_gpu
from ..api.gpu import GPU
from ..api.kernels import Kernel, blueprint_of
from ..api.texture import Texture
from ..core import containers
from ..errors import CompileError
from ..runtime.handle import Holder
from . import old_names
from .blueprint import blank_kernel, rebuild, standalone

_MOST_KEPT = 1024


def dumps(root: object) -> tuple[bytes, list[object], list[str]]:
    """The pickle, the objects that it leaves to the enclosing one, and the names of its seeded kernels."""
    file = io.BytesIO()
    pickler = _Pickler(file, root)
    # The list fills while `root` is written.
    pickler.dump((root, _class_around(root), pickler.annotation_names))
    return file.getvalue(), pickler.outside, pickler.seeded


def loads(payload: bytes, outside: list[object]) -> Any:
    root, _, annotation_names = _Unpickler(payload, outside).load()
    for function, names in annotation_names:
        function.__globals__.update(names)
    return root


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, root: object) -> None:
        super().__init__(file, protocol=5)
        self.root = root
        self.outside: list[object] = []
        self.seeded: list[str] = []
        self.annotation_names: list[tuple[FunctionType, dict[str, object]]] = []
        self._places: dict[int, int] = {}  # in `outside`
        self._records: dict[int, bytes] = {}  # by code
        self._namespaces: set[int] = set()  # the globals of kernels' functions
        self._not_owners: dict[int, object] = {}

    def persistent_id(self, value: object) -> object:
        """What the enclosing pickle may hold too stays one object, so that the kernel sees changes to it.

        That also lets Dask send a large array without copying it.
        """
        if isinstance(self.root, NativeFunction):  # its pickle is its key, so must be complete
            return None
        is_data = isinstance(value, Texture | Holder) or (
            type(value) is np.ndarray and not value.dtype.hasobject
        )
        if id(value) not in self._places:
            if not is_data and not (_is_instance(value) and self._owns_root(value)):
                return None
            self._places[id(value)] = len(self.outside)
            self.outside.append(value)
        # An owner's class comes this way as well, for the source of its methods.
        return self._places[id(value)], None if is_data else type(value)

    def _owns_root(self, instance: object) -> bool:
        seen: dict[int, object] = {}

        def parts(value: object) -> list[object] | None:
            if id(value) in self._not_owners:
                return None
            found = list(vars(value).values()) if _is_instance(value) else []
            if not containers.is_opaque(value):
                found += containers.parts_of(value) or ()
            if found:
                seen[id(value)] = value
            return found

        if any(value is self.root for value in containers.walk(instance, parts)):
            return True
        self._not_owners.update(seen)
        return False

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Kernel):
            blueprint = standalone(value)
            self._namespaces.add(id(blueprint.function.__globals__))
            if blueprint.settings.seed is not None:
                self.seeded.append(value.__name__)
            return blank_kernel, (), blueprint, None, None, rebuild
        if isinstance(value, Combined):
            self._namespaces.add(id(getattr(source.without_checkers(value.__wrapped__), "__globals__", None)))
            return Combined, (value.__wrapped__, value._pipeline)
        if source.is_checker(value):  # these do not pickle; the copy of a function is the function itself
            return copy.copy, (value.__wrapped__,)
        if isinstance(value, FunctionType):
            return self._reduce_function(value)
        if _is_compiled(value):  # Numba has a pickler of its own, which leaves the source behind
            return _wrapping, (cloudpickle.dumps(value), value.__wrapped__)
        if isinstance(value, CodeType):
            return _kept_code, (cloudpickle.dumps(value), self._records.get(id(value)))
        if isinstance(value, NativeFunction) and value is not self.root:
            return _kept_native, (dumps(value)[0],)
        if isinstance(value, MethodType | BuiltinMethodType) and (draw := global_draw(value)):
            return getattr, (sys.modules[draw[0]], draw[1])  # by value, it would be another generator's
        if isinstance(value, GPU):
            return default_gpu, ()
        if isinstance(value, type) and issubclass(value, Enum):
            return _with_aliases(value, super().reducer_override(value))
        return super().reducer_override(value)

    def _reduce_function(self, function: FunctionType) -> Any:
        # By name, a kernel and the helpers beside it would see the worker's globals in place of these.
        beside_kernel = id(function.__globals__) in self._namespaces
        try:
            reduction = super().reducer_override(_unnamed(function) if beside_kernel else function)
        except NameError:  # from Python 3.14, cloudpickle evaluates the annotations
            reduction = super().reducer_override(_unnamed(function))
        if reduction is NotImplemented:  # the worker imports it, and reads the source there
            return reduction
        try:
            record = source.export(function)
        except CompileError:  # if the kernel calls it, the worker says what this process would
            return reduction
        self._records[id(function.__code__)] = pickle.dumps(record)
        if names := _annotation_names(function, record.source.node):
            self.annotation_names.append((function, names))
        return reduction


class _Unpickler(pickle.Unpickler):
    def __init__(self, payload: bytes, outside: list[object]) -> None:
        super().__init__(io.BytesIO(payload))
        self.outside = outside

    def find_class(self, module: str, name: str) -> Any:
        if module in old_names.MODULES:
            module, name = old_names.PLACES.get(name, (module, name))
        return super().find_class(module, name)

    def persistent_load(self, pid: Any) -> object:
        return self.outside[pid[0]]


@lru_cache(maxsize=_MOST_KEPT)
def _kept_code(pickled: bytes, record: bytes | None) -> CodeType:
    code: CodeType = pickle.loads(pickled)
    if record is not None:
        source.adopt(code, _Unpickler(record, []).load())
    return code


@lru_cache(maxsize=_MOST_KEPT)
def _kept_native(pickled: bytes) -> NativeFunction:
    function: NativeFunction = loads(pickled, [])
    return function


def _wrapping(pickled: bytes, function: FunctionType) -> Any:
    """A wrapper whose function has source is left alone: it may be one that this process is using."""
    wrapper = pickle.loads(pickled)
    try:
        source.read(wrapper.__wrapped__)
    except CompileError:
        wrapper.__wrapped__ = function
    return wrapper


def _class_around(root: object) -> type | None:
    """The class of an unbound method. The enclosing pickle sends its other methods, but not their source."""
    if not isinstance(root, Kernel) or blueprint_of(root).bound:
        return None
    function = blueprint_of(root).function
    found = function.__globals__.get(function.__qualname__.partition(".")[0])
    return found if isinstance(found, type) and found.__module__ == "__main__" else None


def _is_instance(value: object) -> bool:
    is_code = isinstance(value, type | FunctionType | ModuleType | Kernel | Combined)
    # An object may answer for any attribute, as some of llvmlite's do.
    return not is_code and not _is_compiled(value) and isinstance(getattr(value, "__dict__", None), dict)


def _is_compiled(value: object) -> bool:
    """What Numba or JAX makes of a function. It holds no kernel, but does hold a whole compiler."""
    return is_wrapper(value) and not isinstance(value, partial)


def _with_aliases(kind: type[Enum], reduction: Any) -> Any:
    """cloudpickle leaves aliases out of an enum's members, and then fails to set them as attributes."""
    listed = {member.name for member in kind}
    aliases = {name: member.value for name, member in kind.__members__.items() if name not in listed}
    if not aliases or reduction is NotImplemented:
        return reduction
    make, args, (attributes, slots), *rest = reduction
    args = tuple([arg | aliases if isinstance(arg, dict) and arg.keys() == listed else arg for arg in args])
    attributes = {name: value for name, value in attributes.items() if name not in aliases}
    return make, args, (attributes, slots), *rest


def _unnamed(function: FunctionType) -> FunctionType:
    """A twin that no import finds, which cloudpickle therefore sends by value."""
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in ("name", "qualname", "module", "doc", "defaults", "kwdefaults", "dict"):
        setattr(twin, f"__{name}__", getattr(function, f"__{name}__"))
    twin.__annotations__ = source.annotations_of(function)
    return twin


def _annotation_names(function: FunctionType, tree: ast.AST) -> dict[str, object]:
    """The globals that annotations need, as `Real` in `x: Real = 0`. Bytecode does not mention them."""
    found = {name: function.__globals__.get(name) for name in _annotation_roots(tree)}
    return {
        name: value
        for name, value in found.items()
        if isinstance(value, ModuleType)
        or (isinstance(value, type) and value.__module__ in ("builtins", "numpy", "gpukern"))
    }


def _annotation_roots(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        while isinstance(annotation, ast.Attribute):
            annotation = annotation.value
        if isinstance(annotation, ast.Name):
            yield annotation.id
        elif isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
            yield annotation.value.partition(".")[0].strip()
