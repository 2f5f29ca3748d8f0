"""Element-wise functions on nodes. Each has a table from its operands' forms to what records it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.types import BOOL, Type

from ..core.form import Form, form_of
from ..core.sites import caller
from ..lazy.elementwise import Map, apply, map_of
from ..lazy.moves import filled
from ..lazy.nodes import REMEMBERED, Node, number
from . import _arithmetic, _maths, _powers
from ._arithmetic import COMPARISONS
from ._casts import cast
from ._promotion import Sort
from ._rules import Loop, Rule, function_of

__all__ = ["RECORDERS", "apply_ufunc", "cast", "number_of"]

Key: TypeAlias = tuple[Form | type, ...]
Recorder: TypeAlias = Callable[..., Node]

# NumPy's names, where they are not the standard's.
ALIASES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "absolute": "abs",
    "bitwise_not": "bitwise_invert",
    "conjugate": "conj",
    "deg2rad": "radians",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "mod": "remainder",
    "power": "pow",
    "rad2deg": "degrees",
    "right_shift": "bitwise_right_shift",
    "true_divide": "divide",
}


def number_of(value: Any, type: Type) -> Node:
    """A Python number, as a node of a type whose kind is no lower. An integer has to fit it."""
    if type.is_integer and not type.holds(value):
        raise OverflowError(f"Python integer {value} out of bounds for {type.name}")
    return number(bool(value) if type.is_bool else value, type)


class Recorders(dict[Key, Recorder]):
    """A key has each operand's form, or its class if it is a Python number. A recorder takes the operands."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    def __missing__(self, key: Key) -> Recorder:
        if len(self) >= REMEMBERED:
            self.clear()
        recorder = self[key] = _recorder(self.rule, key)
        return recorder


RECORDERS = {rule.name: Recorders(rule) for part in (_arithmetic, _maths, _powers) for rule in part.RULES}
RECORDERS |= {alias: RECORDERS[name] for alias, name in ALIASES.items()}


def apply_ufunc(function: str | np.ufunc, *operands: Any) -> Node:
    """The operands are nodes and Python's numbers. They are promoted and broadcast."""
    recorders = RECORDERS[function if isinstance(function, str) else function.__name__]
    return recorders[tuple([x.form if type(x) is Node else type(x) for x in operands])](*operands)


def _recorder(rule: Rule, key: Key) -> Recorder:
    sorts: list[Sort] = [each.element if isinstance(each, Form) else each for each in key]
    loop = rule.loop_for(sorts)
    forms = [each if isinstance(each, Form) else form_of((), to) for each, to in zip(key, loop, strict=True)]
    try:
        np.broadcast_shapes(*[form.shape for form in forms])
    except ValueError:
        shapes = " ".join(str(form.shape) for form in forms)
        raise ValueError(f"operands could not be broadcast together with shapes {shapes}") from None
    operation = map_of(function_of(rule, tuple(form.element for form in forms), loop), *forms)
    numbers = [k for k, each in enumerate(key) if not isinstance(each, Form)]
    record = _plain(operation, numbers, loop)
    if rule is _powers.POWER:
        return _power(record, operation, numbers, loop)
    if rule.name in COMPARISONS and len(numbers) == 1:
        return _comparison(record, rule, forms[1 - numbers[0]], numbers[0], loop[0])
    return record


def _plain(operation: Map, numbers: list[int], loop: Loop) -> Recorder:
    if not numbers:
        return lambda *operands: Node(operation, operands)

    def record(*operands: Any) -> Node:
        nodes = list(operands)
        for k in numbers:
            nodes[k] = number_of(nodes[k], loop[k])
        return Node(operation, tuple(nodes))

    to = loop[numbers[0]]
    if len(loop) != 2 or len(numbers) != 1 or not (to.is_integer or (to.is_float and to is to.carrier)):
        return record
    leaf, (low, high), python = number(0, to).operation, to.limits, float if to.is_float else int
    low, high = python(low), python(high)  # type: ignore[assignment]

    def number_last(a: Node, b: Any) -> Node:
        return Node(operation, (a, Node(leaf, (), python(b)))) if low <= b <= high else record(a, b)

    def number_first(a: Any, b: Node) -> Node:
        return Node(operation, (Node(leaf, (), python(a)), b)) if low <= a <= high else record(a, b)

    return number_last if numbers[0] else number_first


def _power(record: Recorder, operation: Map, numbers: list[int], loop: Loop) -> Recorder:
    to, (base, exponent) = loop[0], operation.forms
    fixed: dict[Any, Map] = {}

    def by_number(x: Any, n: Any) -> Node:
        if n in fixed:
            return Node(fixed[n], (x,))
        if to.is_integer and n < 0:
            raise ValueError(_powers.NEGATIVE_POWER)
        if 0 in numbers or not _powers.is_common(n, to):
            return record(x, n)
        fixed[n] = map_of(function_of(_powers.fixed_power(float(n.real)), (base.element,), (to,)), base)
        return Node(fixed[n], (x,))

    def with_check(x: Any, n: Node) -> Node:
        return apply(_powers.checked(operation.function, caller()), *record(x, n).operands)

    if 1 in numbers:
        return by_number
    return with_check if to.is_signed and exponent.element.is_signed else record


def _comparison(record: Recorder, rule: Rule, form: Form, place: int, to: Type) -> Recorder:
    """Integers are compared with any Python number in their own type, which needs no doubles."""
    own, compare = form.element, COMPARISONS[rule.name]
    if not own.is_integer or to.is_complex or (to.is_float and own.is_wide):
        return record
    (low, high), step = own.limits, 1 if place else -1
    whole = RECORDERS[rule.name][(form, int)[::step]] if to.is_float else record

    def compare_exactly(*operands: Any) -> Node:
        node, value = operands[::step]
        if low <= value <= high:
            below = math.floor(value)
            if below == value:
                return whole(*(node, below)[::step])
            before, after = compare(*(0, 0.5)[::step]), compare(*(1, 0.5)[::step])
            if before != after:
                return apply_ufunc("less_equal" if before else "greater", node, below)
        truth = compare(*(0, value)[::step])
        return filled(form.shape, number(truth, BOOL))

    return compare_exactly
