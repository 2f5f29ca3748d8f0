"""Writes, for one compiled program, the Python function that collects its inputs on each call.

It is generated code because a warm call has a few microseconds in all, and walking paths would use them up.
Nothing of the user's goes into its text: names and keys are passed to it as values.
"""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.classes.records import columns_of
from gpukern_transpiler.errors import Span
from gpukern_transpiler.interface import ExactValues, Formula, Lowered, Path, Term
from gpukern_transpiler.types import F32

from ..backends.base import Scalars
from ..runtime.handle import Face
from .conversion import as_float, as_number
from .held import Held
from .operands import HostArray, Operand, as_operand, exact_values
from .targets import as_target

# The scalars, the arrays, and a key of all that a plan depends on: the arrays' forms, then the integers.
# Last, any one of the arrays that is an `Array`.
Gathered: TypeAlias = tuple[Scalars, tuple[Operand, ...], tuple[Any, ...], Held | None]

Warn: TypeAlias = Callable[[str, float, Span | None], None]  # of a named number that float32 cannot hold
# From the function, its arguments, the settings, the registered functions and the way to warn.
# It gives None if the program does not apply, leaving aside the types of arrays, which the key covers.
Gather: TypeAlias = Callable[[Any, tuple[Any, ...], Any, Any, Warn], Gathered | None]

# From the arguments, and the storage of each array followed by the key, as they were in an earlier call.
# It gives the scalars if this call is like that one.
Match: TypeAlias = Callable[[tuple[Any, ...], tuple[Any, ...]], Scalars | None]

_STEPS = {
    "function": "function",
    "argument": "arguments[{key}]",
    "constant": "settings.constants[{key}]",
    "registered": "functions.get({key})",
    "class": "{key}",
    "literal": "{key}",
    "global": "g[{key}] if {key} in (g := {parent}.__globals__) else {parent}.__builtins__[{key}]",
    "cell": "{parent}.__closure__[{key}].cell_contents",
    "attribute": "getattr({parent}, {key})",
    "item": "{parent}[{key}]",
    "columns": "columns_of({parent})",
}
_RUNTIME = {"loop_limit": "settings.loop_max_iterations", "key0": "0", "key1": "0"}  # keys come later
_BROKEN = {
    "same": "{value} is not {expected}",
    "code": "type({value}) is not FunctionType or {value}.__code__ is not {expected}",
    "own code": "{value}.__code__ is not {expected}",  # the kernel's own is always a function
    "class": "type({value}) is not {expected}",
    "equal": "type({value}) is not type({expected}) or {value} != {expected}",
    "length": "len({value}) != {expected}",
}


class Keyed(NamedTuple):
    """The scalars on which a plan depends, by number."""

    exact: Sequence[int]
    banded: Sequence[int]
    band: Callable[[int], object]


def write_gather(lowered: Lowered, keyed: Keyed) -> Gather:
    namespace, lines, scalars, integers = _gathering(lowered, keyed, only_textures=False)
    arrays = "".join(f"a{number}, " for number in range(len(lowered.arrays)))
    key = arrays.replace(",", ".form,") + "".join(f"{integer}, " for integer in integers)
    lines = ["held = None", *lines, f"return ({scalars}), ({arrays}), ({key}), held"]
    gather: Gather = _function("function, arguments, settings, functions, warn", lines, namespace)
    return gather


def write_match(lowered: Lowered, keyed: Keyed) -> Callable[[type[Face], Any, Any, Any, Warn], Match]:
    """What makes a `Match`, from the class of textures and the arguments of a `Gather` that stay the same."""
    namespace, lines, scalars, integers = _gathering(lowered, keyed, only_textures=True)
    arrays = range(len(lowered.arrays))
    changes = [f"a{n}.reference.storage is not" for n in arrays] + [f"a{n}.form is not" for n in arrays]
    changes += [f"{integer} !=" for integer in integers]
    lines += [f"if {change} given[{n}]: return None" for n, change in enumerate(changes)]
    code = _function("arguments, given", [*lines, f"return ({scalars})"], namespace).__code__

    def bind(face: type[Face], function: Any, settings: Any, functions: Any, warn: Warn) -> Match:
        fixed = {"function": function, "settings": settings, "functions": functions, "warn": warn}
        # Python tunes a code object to its globals, so each function gets a copy.
        return FunctionType(
            code.replace(), namespace | fixed | {"face": face, "own_globals": function.__globals__}
        )

    return bind


def _function(parameters: str, lines: Sequence[str], namespace: dict[str, Any]) -> FunctionType:
    text = "\n    ".join([f"def gather({parameters}):", *lines])
    exec(compile(text, "<gpukern: gathering a kernel's inputs>", "exec"), namespace)
    function: FunctionType = namespace.pop("gather")
    return function


def _gathering(
    lowered: Lowered, keyed: Keyed, only_textures: bool
) -> tuple[dict[str, Any], list[str], str, list[str]]:
    """The globals, the lines that set each `a<number>`, and code for the scalars and the key's integers."""
    namespace: dict[str, Any] = {
        "FunctionType": FunctionType,
        "Face": Face,
        "Held": Held,
        "HostArray": HostArray,
        "_beyond_float32": _beyond_float32,
        "as_float": as_float,
        "as_number": as_number,
        "as_operand": as_operand,
        "as_target": as_target,
        "columns_of": columns_of,
        "exact_values": exact_values,
        "_scale_beyond_float32": _scale_beyond_float32,
    }
    lookups: list[str] = []
    variables: dict[Path, str] = {}

    def constant(value: object) -> str:
        name = f"c{len(namespace)}"
        namespace[name] = value
        return name

    def variable(path: Path) -> str:
        if path not in variables:
            parent = variable(path.parent) if path.parent else None
            template = _RUNTIME[path.key] if path.step == "runtime" else _STEPS[path.step]
            if only_textures and path.step == "global" and path.parent and path.parent.step == "function":
                template = "own_globals[{key}]" if path.key not in vars(builtins) else template
            if path.step == "function":
                return template
            variables[path] = f"v{len(variables)}"
            lookups.append(f"{variables[path]} = {template.format(parent=parent, key=constant(path.key))}")
        return variables[path]

    classes = {}
    for path, test, expected in lowered.guards:
        if test not in ("array", "axis", "exact", "records", "written"):
            is_own_code = path.step == "function" and test == "code"
            template = _BROKEN["own code" if is_own_code else test]
            broken = template.format(value=variable(path), expected=constant(expected))
            lookups.append(f"if {broken}: return None")
        if test == "class":
            classes[path] = expected

    conversions = []
    for number, (path, array) in enumerate(zip(lowered.arrays, lowered.program.arrays, strict=True)):
        value, name = variable(path), constant(array.name)
        if only_textures:
            conversions += [f"if type({value}) is not face: return None", f"a{number} = {value}._handle"]
            continue
        converted = f"as_operand({value}, {name}{', True' if lowered.double else ''})"
        converted = f"as_target({value})" if array.use else converted
        if not array.use:
            conversions.append(f"if isinstance({value}, Face): a{number} = {value}._handle")
        conversions.append(f"{'if' if array.use else 'elif'} (a{number} := {converted}) is None: return None")
        conversions.append(
            f"elif type(a{number}) is not HostArray and isinstance(a{number}, Held): held = a{number}"
        )
    if other_precision := _asks_for_other_precision(lowered, constant):
        conversions.append(f"if {other_precision}: return None")
    for path, test, expected in lowered.guards:
        if test == "axis":
            axis, length = expected
            shape = f"a{lowered.arrays.index(path)}.form.shape"
            conversions.append(f"if {shape}[{axis}:{axis + 1}] != ({length},): return None")
        elif test == "exact":
            values = f"e{lowered.arrays.index(path)}"
            conversions.append(f"{values} = exact_values(a{lowered.arrays.index(path)})")
            conversions.append(f"if {values} is {'None' if expected else 'not None'}: return None")
    terms: dict[Term, str] = {}

    def given(path: Path, scalar: ir.ScalarInput) -> str:
        """A number of the host in its type, but with a float still in float64."""
        value, name = variable(path), constant(scalar.name)
        if scalar.type.is_float:
            general = f"as_float({value}, {name}, {constant(scalar.type)})"
            return value if classes.get(path) is float else general
        general = f"as_number({value}, {constant(scalar.type)}, {name})"
        if classes.get(path) is int and scalar.type.is_signed:
            low, high = scalar.type.limits
            return f"{value} if {low} <= {value} <= {high} else {general}"
        return value if path.step == "runtime" else general

    def term(wanted: Term) -> str:
        if not isinstance(wanted, Formula | tuple):
            return constant(wanted)
        if wanted not in terms:
            if isinstance(wanted, Formula):
                code = f"{constant(wanted.function)}({', '.join(map(term, wanted.operands))})"
            elif isinstance(wanted, ExactValues):
                code = f"e{wanted.array}"
            elif isinstance(wanted, ir.Source):
                conversions.append(f"if len(a{wanted.item}.form.shape) <= {wanted.axis}: return None")
                code = f"a{wanted.item}.form.shape[{wanted.axis}]"
            else:
                code = given(*wanted)
            terms[wanted] = f"t{len(terms)}"
            conversions.append(f"{terms[wanted]} = {code}")
        return terms[wanted]

    for number, (path, scalar) in enumerate(zip(lowered.scalars, lowered.program.scalars, strict=True)):
        name = f"s{number}"
        conversions.append(f"{name} = {term(path.key) if path.step == 'formula' else given(path, scalar)}")
        is_single = scalar.type.is_float and not scalar.type.is_wide
        if is_single and classes.get(path) not in (np.float16, np.float32):
            conversions.append(
                f"if {name} and not {scalar.type.underflow} <= abs({name}) < {scalar.type.overflow}: "
                f"{name} = _beyond_float32({name}, {constant(path)}, {constant(scalar.name)}, warn)"
            )

    for formula, names in () if lowered.double else lowered.scales:
        scale = term(formula)
        conversions.append(
            f"if {scale} and not {F32.underflow} <= abs({scale}) < {constant(F32.overflow)}: "
            f"_scale_beyond_float32({scale}, {constant(names)}, {constant(formula.span)}, warn)"
        )

    scalars = "".join(f"s{number}, " for number in range(len(lowered.scalars)))
    integers = [f"s{number}" for number in keyed.exact]
    integers += [f"{constant(keyed.band)}(s{number})" for number in keyed.banded]
    lines = [
        "try:",
        *(f"    {line}" for line in lookups or ["pass"]),
        "except (LookupError, AttributeError, ValueError, TypeError):",
        "    return None  # a name has gone; compiling again will say which",
        *conversions,
    ]
    return namespace, lines, scalars, integers


def _asks_for_other_precision(lowered: Lowered, constant: Callable[[object], str]) -> str:
    """The test for it, where comparing the arrays' forms afterwards would not do."""
    if not lowered.follows_textures:
        return ""
    arrays = list(enumerate(lowered.program.arrays))
    if lowered.double:  # host data would have the very forms of the textures that chose it
        if any(array.use and array.type.element.is_wide for _, array in arrays):
            return ""
        return " and ".join(
            f"isinstance(a{n}, HostArray)" for n, array in arrays if array.type.element.is_wide
        )
    # A number that needs 64 bits would have been refused by then.
    changed = (f"a{n}.form.element is not {constant(array.type.element)}" for n, array in arrays)
    return " or ".join(changed) if lowered.scalars else ""


def _beyond_float32(value: float, path: Path, name: str, warn: Warn) -> float:
    """What to send for a float that is not of an ordinary size."""
    if not math.isfinite(value):
        return value
    if path.step == "formula":
        if abs(value) > 1 or not path.key.decays:
            warn(f"a value worked out from {_quoted(name)}", value, path.key.span)
        return value if abs(value) < 1 else math.copysign(math.inf, value)
    as_number(value, F32, name)  # one that is too large is refused
    warn(f"the constant `{name}`" if path.step == "literal" else f"`{name}`", value, None)
    return value


def _scale_beyond_float32(scale: float, names: str, span: Span | None, warn: Warn) -> None:
    if math.isfinite(scale):
        warn(f"the product of the factors so far{f', from {_quoted(names)},' if names else ''}", scale, span)


def _quoted(names: str) -> str:
    return " and ".join(f"`{name}`" for name in names.split(" and "))
