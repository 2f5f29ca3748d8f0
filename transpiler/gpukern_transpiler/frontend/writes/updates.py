"""The statements that change an array in place: `a[i] += v`, `a[i] = min(a[i], v)` and their like.

In an element's own part they are a read and a store. Elsewhere they are accumulations, which read nothing.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ... import ir
from .. import bounds
from ..arrays import core, writing
from ..context import Context
from ..descriptions import is_argument
from ..expressions import SYMBOLS, evaluate
from ..library import symbols
from ..numbers import as_float, is_bool, is_float, type_of, widened
from ..values import Array, Complex, Host, NDArray, Number, Numeric, Text, Value
from . import cells, races, regions, targets

Term = tuple[str, ast.expr]  # how an operand is combined: an operator, or the name of a function

_EXTREMES = {id(f): f.__name__ for f in (min, max, np.minimum, np.maximum, np.fmin, np.fmax)}
_USES: dict[str, ir.Use] = {
    "min": "min", "max": "max", "minimum": "minimum", "maximum": "maximum",
    "fmin": "fmin", "fmax": "fmax", "&": "min", "|": "max",
}  # fmt: skip
_OF_COMPARISONS = {ast.Lt: "min", ast.LtE: "min", ast.Gt: "max", ast.GtE: "max"}
_TWICE = "put the index and the value in variables first, or write `a[i] += v`"


def owner_and_key(ctx: Context, target: ast.Subscript | ast.Attribute) -> tuple[Value, Value]:
    owner = evaluate(ctx, target.value)
    if isinstance(target, ast.Attribute):
        return owner, Text(target.attr)
    key = evaluate(ctx, target.slice)
    bounds.refuse_in_target(ctx, owner, target.slice)
    return owner, key


def _host(region: NDArray) -> Array:
    assert region.storage.host is not None
    return region.storage.host


def augment(ctx: Context, region: NDArray, node: ast.AugAssign, read: Callable[[], Value]) -> None:
    """`region += ...` and the like. `read` gives its present value."""
    symbol, host = SYMBOLS[type(node.op)], _host(region)
    is_logical = symbol in "&|" and host.type.element.is_bool
    if host.path in ctx.hints.scattered and (symbol in "+-" or is_logical):
        before = len(ctx.writes)
        value = evaluate(ctx, node.value)
        _refuse_writes_since(ctx, host, before)
        _accumulate(ctx, region, symbol, value)
        return
    result = symbols.binary(ctx, symbol, read(), evaluate(ctx, node.value))
    if region.shape:
        writing.check_update(ctx, region, symbol, result)
    if host.path not in ctx.hints.scattered:
        regions.check_distinct(ctx, region)
    regions.write(ctx, region, result)


def is_in_place(ctx: Context, value: Value, is_rebindable: bool) -> bool:
    """Whether `+=` on this value writes to an array of the host's.

    A short row under a name of the kernel's is also a vector, which `+=` replaces. In a kernel that writes,
    either may be meant.
    """
    if not is_rebindable or core.is_array(value):
        return regions.host_of(value) is not None
    if not isinstance(value, Array) or value.type.picture or value.is_list or value.schema.classes:
        return False
    if is_argument(value):
        cause = f"this may change `{value.name}`, as NumPy would, or only the variable"
        hint = "write `p[:] += v` to change the array, or `p = p + v` to leave it"
        ctx.unclear = ctx.unclear or ctx.error(cause, hint)
    return False


def _refuse_writes_since(ctx: Context, host: Array, before: int) -> None:
    """Python reads the cell first, so it would undo such a write."""
    if any(write.array == host.slot for write in islice(reversed(ctx.writes), len(ctx.writes) - before)):
        reason = "between the two, its right side writes to that array too"
        raise races.in_one_line(ctx, host, reason, "compute the right side in a statement of its own")


def _accumulate(ctx: Context, region: NDArray, how: str, value: Value, is_swapped: bool = False) -> None:
    """With `is_swapped`, the cell is not the function's first argument."""
    host = _host(region)
    type = host.type.element

    def change(ctx: Context, cell: Array, item: Numeric) -> None:
        if type.is_bool and (how in "+-" or isinstance(item, Complex) or not is_bool(item)):
            reason = "an array of bools can only be joined with other bools"
            raise races.in_one_line(ctx, host, reason, "write `a[i] |= test`, or count in an array of ints")
        if how not in "+-":
            cells.extreme(ctx, cell, item, _use(ctx, cell, item, how, is_swapped))
        elif type.is_integer and isinstance(item, Number) and is_float(item):
            reason = f"it holds {type}, so each sum with a float is truncated, and their order matters"
            raise races.in_one_line(ctx, host, reason, "write `int(v)`, or pass an array of floats")
        else:
            cells.add(ctx, cell, item, subtracts=how == "-")

    regions.write(ctx, region, value, change)


def _use(ctx: Context, cell: Array, item: Numeric, how: str, is_swapped: bool) -> ir.Use:
    type = cell.type.element
    if type.is_complex:
        raise ctx.error(f"`{how}` cannot compare complex numbers, which have no order")
    if how not in ("min", "max") or not is_swapped:
        return _USES[how]
    if not type.is_float:
        return _USES[f"{how}imum"]  # either one would store a NaN
    # Python keeps its first argument if either is NaN, so the order shows only if `v` is one.
    if isinstance(item, Number) and is_float(item):
        cause = f"this is NaN, which would stay in `{cell.name}` only if it came last, so this is a race"
        hint = f"write `a[i] = {how}(a[i], v)`, which skips a NaN, or `np.{how}imum`, which keeps it"
        op = ctx.build.op
        is_harmless = op("not", op("and", cell.inside, op("isnan", as_float(ctx, item))))
        ctx.check(is_harmless, ir.FaultKind.VALUE, cause, hint)
    return _USES[f"f{how}"]


def _scattered(ctx: Context, target: ast.expr) -> NDArray | None:
    if not isinstance(target, ast.Subscript | ast.Attribute):
        return None
    region = targets.region_of(ctx, *owner_and_key(ctx, target))
    return region if region is not None and _host(region).path in ctx.hints.scattered else None


def _trial(ctx: Context, look: Callable[[], Any]) -> Any:
    """What `look` finds out, with all that it did undone."""
    mark, events = ctx.build.mark(), len(ctx.sharing)
    ctx.journal.open()
    found = look()
    ctx.journal.close()
    ctx.build.rewind(mark)
    del ctx.sharing[events:]
    return found


def _reads(node: ast.expr, target: ast.expr) -> bool:
    return type(node) is type(target) and ast.unparse(node) == ast.unparse(target)


def _terms(ctx: Context, node: ast.expr, target: ast.expr) -> list[Term]:
    """The operands of a sum, of `|` or `&`, or of a call of `min` and its like."""
    if isinstance(node, ast.Call):
        if node.keywords or len(node.args) < 2 or any(isinstance(arg, ast.Starred) for arg in node.args):
            return []
        function = _trial(ctx, partial(evaluate, ctx, node.func))
        name = _EXTREMES.get(id(function.value)) if isinstance(function, Host) else None
        return [(name, arg) for arg in node.args] if name else []
    if not isinstance(node, ast.BinOp) or (outermost := SYMBOLS[type(node.op)]) not in ("+", "-", "|", "&"):
        return []
    family = ("+", "-") if outermost in "+-" else (outermost,)
    terms: list[Term] = []
    while isinstance(node, ast.BinOp) and (symbol := SYMBOLS[type(node.op)]) in family:
        terms.append((symbol, node.right))
        node = node.left
        if _reads(terms[-1][1], target):  # what comes before it is one operand, with its own overflow
            break
    return [(family[0], node), *reversed(terms)]


def _region(ctx: Context, target: ast.expr) -> NDArray:
    region = _scattered(ctx, target)
    assert region is not None
    return region


def _require_same(ctx: Context, read: NDArray, written: NDArray) -> None:
    if not regions.are_same(ctx, read, written):
        raise races.in_one_line(ctx, _host(read), "its two indexes are not sure to be equal", _TWICE)


def assignment(ctx: Context, node: ast.Assign) -> bool:
    """Lower `a[i] = a[i] + v` or `a[i] = min(a[i], v)` as an accumulation, and say whether it was one."""
    target = node.targets[0]
    if not ctx.hints.scattered or len(node.targets) > 1 or isinstance(target, ast.Name | ast.Tuple):
        return False
    terms = _terms(ctx, node.value, target)
    at = next((k for k, (how, term) in enumerate(terms) if how != "-" and _reads(term, target)), None)
    if at is None or (tried := _trial(ctx, partial(_scattered, ctx, target))) is None:
        return False
    host = _host(tried)
    if terms[0][0] in "&|" and not host.type.element.is_bool:
        return False
    before = len(ctx.writes)
    values: Sequence[Value] = [
        _region(ctx, term) if k == at else evaluate(ctx, term) for k, (_, term) in enumerate(terms)
    ]
    read, region = values[at], _region(ctx, target)
    assert isinstance(read, NDArray)
    _refuse_writes_since(ctx, host, before)
    _require_same(ctx, read, region)
    for k, ((how, _), value) in enumerate(zip(terms, values, strict=True)):
        if k != at:
            _accumulate(ctx, region, how, value, is_swapped=at > 0)
    return True


def comparison(ctx: Context, node: ast.If) -> bool:
    """Lower `if v < a[i]: a[i] = v` as the minimum that it is, and say whether it was one."""
    if not ctx.hints.scattered:
        return False
    match node:
        case ast.If(ast.Compare(left, [test], [right]), [ast.Assign([target], new) as assign], []):
            how = _OF_COMPARISONS.get(type(test))
        case _:
            return False
    is_first = _reads(left, target)
    if how is None or not _reads(left if is_first else right, target):
        return False
    if not _reads(right if is_first else left, new) or _trial(ctx, partial(_scattered, ctx, target)) is None:
        return False
    if is_first:
        how, read, value = "max" if how == "min" else "min", _region(ctx, left), evaluate(ctx, right)
    else:
        value, read = evaluate(ctx, left), _region(ctx, right)
    ctx.node, before = assign, len(ctx.writes)
    again, region = evaluate(ctx, new), _region(ctx, target)
    _require_same(ctx, read, region)
    compared, stored = (
        widened(ctx, x, type_of(ctx, x)) if isinstance(x, Number) else x for x in (value, again)
    )
    if compared is not stored or len(ctx.writes) > before:
        raise races.in_one_line(ctx, _host(read), "it may not store the value that it compared", _TWICE)
    _accumulate(ctx, region, how, value)
    return True
