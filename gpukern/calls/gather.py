"""Writes, for one compiled program, the Python function that collects its inputs on each call.

It is generated code because a warm call has a few microseconds in all, and walking paths would use them up.
Nothing of the user's goes into its text: names and keys are passed to it as values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeAlias

from gpukern_transpiler.interface import Lowered, Path
from gpukern_transpiler.types import F32, FLOAT_LIMIT, I32, INT_MAX, INT_MIN

from ..backends.base import Scalars
from ..operands import Operand, as_number, as_operand
from ..texture import Texture

# The scalars, the arrays, and a key of all that a plan depends on: the arrays' forms, then the integers.
Gathered: TypeAlias = tuple[Scalars, tuple[Operand, ...], tuple[Any, ...]]

# From the function, its arguments, the settings and the registered functions.
# It gives None if the program does not apply, leaving aside the types of arrays, which the key covers.
Gather: TypeAlias = Callable[[Any, tuple[Any, ...], Any, Any], Gathered | None]

_STEPS = {
    "function": "function",
    "argument": "arguments[{key}]",
    "constant": "settings.constants[{key}]",
    "registered": "functions.get({key})",
    "class": "{key}",
    "global": "g[{key}] if {key} in (g := {parent}.__globals__) else {parent}.__builtins__[{key}]",
    "cell": "{parent}.__closure__[{key}].cell_contents",
    "attribute": "getattr({parent}, {key})",
    "item": "{parent}[{key}]",
}
_RUNTIME = {"loop_limit": "settings.loop_max_iterations", "key0": "0", "key1": "0"}  # keys come later
_BROKEN = {
    "same": "{value} is not {expected}",
    "code": "type({value}) is not FunctionType or {value}.__code__ is not {expected}",
    "class": "type({value}) is not {expected}",
    "equal": "type({value}) is not type({expected}) or {value} != {expected}",
    "length": "len({value}) != {expected}",
}


def write_gather(
    lowered: Lowered, exact: Sequence[int], banded: Sequence[int] = (), band: Callable[[int], object] = int
) -> Gather:
    """The key holds the value of each scalar numbered in `exact`, and the `band` of those in `banded`."""
    namespace: dict[str, Any] = {
        "FunctionType": FunctionType,
        "Texture": Texture,
        "as_number": as_number,
        "as_operand": as_operand,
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
            variables[path] = f"v{len(variables)}"
            lookups.append(f"{variables[path]} = {template.format(parent=parent, key=constant(path.key))}")
        return variables[path]

    classes = {}
    for path, test, expected in lowered.guards:
        if test != "array":
            broken = _BROKEN[test].format(value=variable(path), expected=constant(expected))
            lookups.append(f"if {broken}: return None")
        if test == "class":
            classes[path] = expected

    conversions = []
    for number, (path, array) in enumerate(zip(lowered.arrays, lowered.program.arrays, strict=True)):
        value, name = variable(path), constant(array.name)
        conversions.append(
            f"a{number} = {value} if type({value}) is Texture else as_operand({value}, {name})"
        )
        conversions.append(f"if a{number} is None: return None")
    for number, (path, scalar) in enumerate(zip(lowered.scalars, lowered.program.scalars, strict=True)):
        value = variable(path)
        general = f"as_number({value}, {constant(scalar.type)}, {constant(scalar.name)})"
        if path.step == "runtime":
            general = value
        elif classes.get(path) is float and scalar.type is F32:
            general = f"{value} if {-FLOAT_LIMIT} < {value} < {FLOAT_LIMIT} else {general}"
        elif classes.get(path) is int and scalar.type is I32:
            general = f"{value} if {INT_MIN} <= {value} <= {INT_MAX} else {general}"
        conversions.append(f"s{number} = {general}")

    scalars = "".join(f"s{number}, " for number in range(len(lowered.scalars)))
    arrays = "".join(f"a{number}, " for number in range(len(lowered.arrays)))
    key = arrays.replace(",", "._form,") + "".join(f"s{number}, " for number in exact)
    key += "".join(f"{constant(band)}(s{number}), " for number in banded)
    lines = [
        "def gather(function, arguments, settings, functions):",
        "    try:",
        *(f"        {line}" for line in lookups or ["pass"]),
        "    except (LookupError, AttributeError, ValueError, TypeError):",
        "        return None  # a name has gone; compiling again will say which",
        *(f"    {line}" for line in conversions),
        f"    return ({scalars}), ({arrays}), ({key})",
    ]
    exec(compile("\n".join(lines), "<gpukern: gathering a kernel's inputs>", "exec"), namespace)
    gather: Gather = namespace["gather"]
    return gather
