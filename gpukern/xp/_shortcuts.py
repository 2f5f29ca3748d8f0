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

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not args or (node := plain_node(x := args[0])) is None:
            return function(*args, **kwargs)
        others = (*args[1:], *kwargs.values())
        if others and not (_PLAIN.issuperset(map(type, others)) or all(map(_is_plain, others))):
            return function(*args, **kwargs)
        nodes = [node]
        recipe = recipes.get(key := (node.form, others, *kwargs))
        if recipe is None:
            if node.form.size < 2 or not _REPLAYED_KEYWORDS.issuperset(kwargs) or len(args) > 3:
                return function(*args, **kwargs)  # which may have something to warn of
            if (recipe := _recipe(function, x, args[1:], kwargs)) is None:
                return function(*args, **kwargs)
            if len(recipes) >= REMEMBERED:
                recipes.clear()
            recipes[key] = recipe
        for operation, operands, value in recipe:
            own = (nodes[operands[0]],) if len(operands) == 1 else tuple([nodes[k] for k in operands])
            nodes.append(Node(operation, own, value))
        return wrap(engine_of(x), nodes[-1])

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

    return recipe if add(result) else None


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
