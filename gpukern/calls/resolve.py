"""Finds, or compiles, the plan for a call that is not simply like the one before it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import repeat
from time import perf_counter
from typing import Any, NamedTuple

from gpukern_transpiler.interface import Options, Request, Rules

from ..core import profiling
from ..core.compiling import with_deep_recursion
from ..core.form import Shape
from ..core.settings import Settings
from ..errors import ArgumentError
from ..runtime.engine import Engine
from ..runtime.handle import Handle, Holder, handle_of
from .bindings import Binding
from .gather import Gathered
from .held import Held, held
from .operands import HostArray, array_shape, array_type, as_operand, forms_of, is_exact, stored_type
from .pitfalls import Pitfalls
from .plans import Plan

_MOST_FAMILIES = 256
_MOST_BINDINGS = 64


class Definition(NamedTuple):
    """A kernel, as it stands for one call."""

    function: Callable[..., Any]
    name: str
    parameters: tuple[str, ...]
    settings: Settings
    functions: Mapping[str, Any]
    mapped: tuple[str, ...]
    pitfalls: Pitfalls

    def request(self, engine: Engine, arguments: tuple[Any, ...], shape: Shape | None) -> Request:
        settings, bounds = self.settings, self.settings.bounds
        if settings.graphical and shape is not None and len(shape) != 2:
            raise ArgumentError(f"kernel {self.name} is graphical, so its output has two axes, not {shape}")
        options = Options(
            name=self.name,
            rank=None if shape is None else len(shape),
            bounds="raise" if isinstance(bounds, Mapping) else bounds,
            argument_bounds=self._by_position(bounds) if isinstance(bounds, Mapping) else (),
            overflow=settings.overflow,
            precision=settings.precision,
            dtype=settings.stored_type,
            integer_result=settings.dtype
            if settings.dtype is not None and settings.dtype.kind in "iu"
            else None,
            graphical=settings.graphical,
            mapped=self.mapped,
            python_only=engine.backend.runs_function,
        )
        return Request(
            self.function,
            arguments,
            options,
            array_type,
            settings.constants,
            self.functions,
            array_shape,
            is_exact,
            stored_type=stored_type,
        )

    def _by_position(self, bounds: Mapping[str, Rules]) -> tuple[Rules, ...]:
        for name in bounds:
            if name not in self.parameters:
                known = ", ".join(f"`{parameter}`" for parameter in self.parameters) or "none"
                raise ArgumentError(
                    f"kernel {self.name}: `bounds` names `{name}`, which is no parameter (it has {known}).\n"
                    "Hint: to give a captured array a rule of its own, pass it as an argument."
                )
        return tuple(bounds.get(name, "raise") for name in self.parameters)

    def converted(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """The arguments with each array converted, once, however many programs are tried."""
        precision, handles = self.settings.precision, filter(None, map(_on_device, arguments))
        double = precision == "double" if precision else any(one.form.element.is_wide for one in handles)
        return tuple(map(_converted, arguments, self.parameters, repeat(double)))


def _on_device(value: Any) -> Handle | Held | None:
    return held(value) if isinstance(value, Holder) else handle_of(value)


def _converted(value: Any, name: str, double: bool) -> Any:
    operand = as_operand(value, name, double)
    if isinstance(operand, HostArray) and not operand.form.shape:
        return operand.given[()]
    return value if operand is None else operand


def _form_if_array(value: Any, given: Any) -> Any:
    operand = value if isinstance(value, HostArray | Held) else handle_of(value)
    return value if operand is None or is_exact(operand, "") else forms_of(operand, given)


def resolve(
    engine: Engine, definition: Definition, arguments: tuple[Any, ...], shape: Shape | None
) -> tuple[Binding, Gathered, Plan, int]:
    """The binding, the inputs and the plan for a call, and the number of programs that it had to compile.

    Kernels made from the same code share their bindings, so defining one anew in a loop costs little.
    The user's own code (`__array__`, a property) runs outside the lock: it may wait for another thread.
    """
    request = definition.request(engine, definition.converted(arguments), shape)
    code = definition.function.__code__
    key = (id(code), request.options, tuple(definition.functions))
    with engine.lock:
        _, family = engine.families.setdefault(key, (code, []))  # holding the code keeps its id its own
        engine.families.move_to_end(key)
        if len(engine.families) > _MOST_FAMILIES and not family:
            most = _MOST_FAMILIES * engine.backend.programs.scale()
            while len(engine.families) > most:
                engine.families.popitem(last=False)

    warn = definition.pitfalls.beyond_float32

    def attempt(binding: Binding) -> tuple[Binding, Gathered, Plan, int] | None:
        values = request.arguments
        if binding.written_arguments:  # those must not be converted
            values = tuple(
                [(arguments if n in binding.written_arguments else values)[n] for n in range(len(values))]
            )
        gathered = binding.gather(
            definition.function, values, definition.settings, definition.functions, warn
        )
        if gathered is None:
            return None
        with engine.lock:
            before = engine.backend.programs.compiles
            plan = engine.perform(binding.plan, shape, gathered)
            compiles = engine.backend.programs.compiles - before
        return None if plan is None else (binding, gathered, plan, compiles)

    def search() -> tuple[Binding, Gathered, Plan, int] | None:
        for binding in family[::-1]:
            if found := attempt(binding):
                return found
        # The compiler's garbage has cycles, which would keep the arrays themselves alive until a collection.
        forms = tuple(map(_form_if_array, request.arguments, arguments))
        constants = {name: _form_if_array(value, value) for name, value in request.constants.items()}
        binding = Binding(engine.backend, replace(request, arguments=forms, constants=constants))
        family[:] = [*family[1 - _MOST_BINDINGS :], binding]
        return attempt(binding)

    start = perf_counter()
    if found := with_deep_recursion(search):
        if found[3]:
            profiling.charge(definition.name, compile=perf_counter() - start)
        return found
    raise ArgumentError(
        f"kernel {definition.name}: something that it captures changed type while it was being compiled.\n"
        "Hint: read such a value once, outside the kernel, and pass it as an argument."
    )
