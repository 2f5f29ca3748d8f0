"""Short ways to record the commonest calls, whose arguments take longer to check than to record."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from gpukern_transpiler.types import BOOL

from ..lazy.nodes import REMEMBERED, Node, Operation, number
from ._apply import apply_ufunc
from ._array import (
    Array,
    cell_of,
    engine_of,
    node_of,
    plain_node,
    selection_of,
    wrap,
)

F = TypeVar("F", bound=Callable[..., Any])

# An operation, the numbers of its operands among those made so far, and its value. The array is number 0.
Recipe: TypeAlias = list[tuple[Operation, tuple[int, ...], Any]]

_PLAIN = frozenset([int, bool, type(None)])
_REPLAYED_KEYWORDS = frozenset(["axis", "keepdims", "shift", "dtype", "out", "ord"])


def replayed(function: F) -> F:
    """For a function that only records: what it did for an array and some integers, it will do again."""
    recipes: dict[Hashable, Recipe] = {}

    def learn(key: Hashable, args: Any, kwargs: Any) -> Recipe | None:
        is_usual = len(args) <= 3 and _REPLAYED_KEYWORDS.issuperset(kwargs)
        # With fewer elements, there may be something to warn of.
        if not (is_usual and args[0].size > 1 and all(map(_is_plain, (*args[1:], *kwargs.values())))):
            return None
        if (recipe := _recipe(function, args[0], args[1:], kwargs)) is not None:
            if len(recipes) >= REMEMBERED:
                recipes.clear()
            recipes[key] = recipe
        return recipe

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not args or (node := plain_node(args[0])) is None:
            return function(*args, **kwargs)
        key = (node.form, args[1:], *kwargs.items()) if kwargs else (node.form, args[1:])
        try:
            recipe = recipes.get(key)
        except TypeError:  # a list or an array is among the arguments
            recipe = None
        if (recipe := recipe or learn(key, args, kwargs)) is None:
            return function(*args, **kwargs)
        if len(recipe) == 1:
            return wrap(engine_of(args[0]), Node(recipe[0][0], (node,)))
        nodes = [node]
        for operation, operands, value in recipe:
            own = (nodes[operands[0]],) if len(operands) == 1 else tuple([nodes[k] for k in operands])
            nodes.append(Node(operation, own, value))
        return wrap(engine_of(args[0]), nodes[-1])

    return cast(F, call)


def _is_plain(value: Any) -> bool:
    return type(value) in _PLAIN or (type(value) is tuple and _PLAIN.issuperset(map(type, value)))


def _recipe(function: Callable[..., Any], x: Array, args: Any, kwargs: Any) -> Recipe | None:
    """None if some of it has been computed already, or if it names a line."""
    node = node_of(x)
    marker = apply_ufunc("where", number(True, BOOL), node, node)  # which no function looks behind
    result = node_of(function(wrap(engine_of(x), marker), *args, **kwargs))
    recipe: Recipe = []
    numbers = {marker: 0}

    def add(node: Node) -> bool:
        if node not in numbers:
            operands = node.operands
            if node.reference is not None or node.operation.fault or not all(map(add, operands)):
                return False
            recipe.append((node.operation, tuple([numbers[each] for each in operands]), node.value))
            numbers[node] = len(recipe)
        return True

    return recipe if add(result) and (len(recipe) > 1 or result.operands == (marker,)) else None


def takes_a_mask(function: F) -> F:
    """For a reduction with an identity: `f(a[mask])` is `f(a, where=mask)`, which gathers nothing."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs and (selection := selection_of(args[0])) is not None:
            engine, node = engine_of(args[0]), cell_of(args[0]).node
            with engine.lock:
                is_waiting = selection_of(args[0]) is selection
            if is_waiting and node.form.shape == selection.mask.form.shape:
                return function(wrap(engine, node), where=wrap(engine, selection.mask))
        return function(*args, **kwargs)

    return cast(F, call)
