"""Expressions, and the targets of assignments."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from .. import ir
from ..types import I32
from . import (
    bounds,
    calls,
    complexes,
    coordinates,
    fields,
    flow,
    indexing,
    instances,
    lists,
    operators,
    syntax,
    variables,
)
from .arrays import core, views
from .attributes import attribute
from .choices import is_portable
from .context import Context
from .descriptions import describe
from .iteration import collect, each, storable
from .library import symbols
from .merging import as_record
from .numbers import is_bool
from .operators import boolean, truth
from .values import (
    ELLIPSIS,
    FALSE,
    NONE,
    TRUE,
    Array,
    Cell,
    Closure,
    Generator,
    Host,
    Items,
    Literal,
    Marker,
    NDArray,
    Number,
    Numeric,
    Record,
    Slice,
    Text,
    Value,
    Visit,
)
from .writes import targets

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


def evaluate(ctx: Context, node: ast.expr) -> Value:
    """Lower an expression. Afterwards, errors point where they did before."""
    outer = ctx.node
    ctx.descend(node)
    handler = _HANDLERS.get(type(node))
    if handler is None:
        raise ctx.error(*syntax.refusal(node))
    value = handler(ctx, node)
    ctx.node = outer
    ctx.nesting -= 1
    return value


def condition(ctx: Context, node: ast.expr) -> ir.Value:
    """Lower an expression of which only the truth is wanted."""
    outer = ctx.node
    ctx.descend(node)
    if isinstance(node, ast.BoolOp):
        result = condition(ctx, node.values[0])
        for operand in node.values[1:]:
            result = _then_maybe(ctx, result, isinstance(node.op, ast.And), partial(condition, ctx, operand))
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        result = ctx.build.op("not", condition(ctx, node.operand))
    else:
        result = truth(ctx, evaluate(ctx, node))
    ctx.node = outer
    ctx.nesting -= 1
    return result


def _then_maybe(ctx: Context, first: ir.Value, both: bool, second: Callable[[], ir.Value]) -> ir.Value:
    """`first and second()`, or with `both` false, `first or second()`."""
    arms = (lambda: boolean(second())), (lambda: FALSE if both else TRUE)
    return truth(ctx, flow.conditional(ctx, first, *(arms if both else arms[::-1])))


def _constant(ctx: Context, node: ast.Constant) -> Value:
    if isinstance(node.value, int | float):
        return Literal(node.value)
    if isinstance(node.value, str):
        return Text(node.value)
    if node.value is None:
        return NONE
    if node.value is Ellipsis:
        return ELLIPSIS
    if isinstance(node.value, complex):
        return complexes.literal(node.value)
    raise ctx.error(f"`{ast.unparse(node)}` is not supported in a kernel", "kernels compute with numbers")


def _binary(ctx: Context, node: ast.BinOp) -> Value:
    chain = [node]  # a long sum leans left, and should not count as deep nesting
    while isinstance(left := chain[-1].left, ast.BinOp):
        chain.append(left)
    value = evaluate(ctx, chain[-1].left)
    for link in reversed(chain):
        ctx.node = link
        value = symbols.binary(ctx, SYMBOLS[type(link.op)], value, evaluate(ctx, link.right))
    return value


def _unary(ctx: Context, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return boolean(condition(ctx, node))
    return symbols.unary(ctx, SYMBOLS[type(node.op)], evaluate(ctx, node.operand))


def _boolean(ctx: Context, node: ast.BoolOp) -> Value:
    def combined(first: Value, operand: ast.expr) -> Value:
        holds, both = truth(ctx, first), isinstance(node.op, ast.And)
        if isinstance(first, Number) and is_bool(first):
            first = FALSE if both else TRUE  # which lets the result fold to a plain `and` or `or`
        arms = (lambda: evaluate(ctx, operand)), (lambda: first)
        return flow.conditional(ctx, holds, *(arms if both else arms[::-1]))

    return reduce(combined, node.values[1:], evaluate(ctx, node.values[0]))


def _compare(ctx: Context, node: ast.Compare) -> Value:
    def chain(left: Value, position: int) -> ir.Value:
        right = evaluate(ctx, node.comparators[position])
        holds = operators.compare(ctx, SYMBOLS[type(node.ops[position])], left, right)
        if position + 1 < len(node.ops):
            ctx.descend(node)
            holds = _then_maybe(ctx, holds, True, lambda: chain(right, position + 1))
            ctx.nesting -= 1
        return holds

    left = evaluate(ctx, node.left)
    if len(node.ops) == 1:
        symbol, right = SYMBOLS[type(node.ops[0])], node.comparators[0]
        if isinstance(right, ast.Set) and symbol in ("in", "not in"):  # it is only searched, as a tuple is
            return operators.comparison(ctx, symbol, left, lists.make_tuple(ctx, _spread(ctx, right.elts)))
        return operators.comparison(ctx, symbol, left, evaluate(ctx, right))
    return boolean(chain(left, 0))


def _conditional(ctx: Context, node: ast.IfExp) -> Value:
    holds = condition(ctx, node.test)
    return flow.conditional(ctx, holds, lambda: evaluate(ctx, node.body), lambda: evaluate(ctx, node.orelse))


def _named(ctx: Context, node: ast.NamedExpr) -> Value:
    value = evaluate(ctx, node.value)
    assign(ctx, node.target, value)
    return value


def _slice(ctx: Context, node: ast.Slice) -> Slice:
    return Slice(*[evaluate(ctx, part) if part else NONE for part in (node.lower, node.upper, node.step)])


def _subscript(ctx: Context, node: ast.Subscript) -> Value:
    chain = [node]
    while isinstance(inner := chain[-1].value, ast.Subscript):
        chain.append(inner)
    value = evaluate(ctx, chain[-1].value)
    array = None  # the one that `value` is an element of, to blame if it is indexed further
    for link in reversed(chain):
        ctx.node = link
        if isinstance(link.slice, ast.Slice):
            value = indexing.sliced(ctx, value, _slice(ctx, link.slice))
            continue
        if array is not None and isinstance(value, Numeric):
            raise indexing.too_many_indexes(ctx, array, array.rank + 1)
        array = value if isinstance(value, Array) else None
        index = evaluate(ctx, link.slice)
        if array is not None and views.is_basic(index):  # a view has its own test
            bounds.refuse_negative_literals(ctx, array, link.slice)
        value = indexing.subscript(ctx, value, index)
    return value


def _spread(ctx: Context, nodes: Sequence[ast.expr]) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += collect(ctx, evaluate(ctx, node.value))
        else:
            values.append(evaluate(ctx, node))
    return values


def _display(ctx: Context, node: ast.Tuple | ast.List) -> Value:
    items = [storable(ctx, item) for item in _spread(ctx, node.elts)]
    return lists.make_tuple(ctx, items) if isinstance(node, ast.Tuple) else lists.make_list(ctx, items)


def _entries(ctx: Context, node: ast.expr) -> dict[str, Value]:
    """What `**node` stands for."""
    value = as_record(ctx, evaluate(ctx, node))
    if not isinstance(value, Record) or not issubclass(value.kind, dict):
        raise ctx.error(f"`**` cannot unpack {describe(value)}", "write the entries out")
    return fields.present(ctx, value)


def _dict(ctx: Context, node: ast.Dict) -> Value:
    entries: dict[str, Value] = {}
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            entries.update(_entries(ctx, value))
        elif isinstance(name := evaluate(ctx, key), Text):
            entries[name.value] = storable(ctx, evaluate(ctx, value))
        else:
            ctx.node = key
            raise ctx.error(
                f"the key of a dict must be a string, not {describe(name)}", "use a tuple as a table"
            )
    return fields.made(ctx, dict, entries)


def _call(ctx: Context, node: ast.Call) -> Value:
    function = evaluate(ctx, node.func)
    if isinstance(function, Host) and (function.value is print or function.value is breakpoint):
        return NONE if ctx.options.python_only else calls.apply(ctx, function, [], {})
    args = _spread(ctx, node.args)
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        given = {keyword.arg: evaluate(ctx, keyword.value)} if keyword.arg else _entries(ctx, keyword.value)
        for name in given.keys() & keywords.keys():
            raise ctx.error(f"this call is given `{name}` twice")
        keywords.update(given)
    return calls.apply(ctx, function, args, keywords)


def closure(ctx: Context, node: ast.FunctionDef | ast.Lambda) -> Value:
    spec = node.args
    positional = [*spec.posonlyargs, *spec.args]
    pairs = [
        *zip(positional[len(positional) - len(spec.defaults) :], spec.defaults, strict=True),
        *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
    ]
    defaults = {name.arg: storable(ctx, evaluate(ctx, value)) for name, value in pairs if value is not None}
    for name, default in defaults.items():  # the function is one more name for a list among them
        ctx.journal.set(Cell(name, ctx.journal.depth, scope=ctx.scope), default)
    portable = all(map(is_portable, defaults.values()))
    return Closure(
        node, ctx.frame.source, ctx.scope, defaults, ctx.scope.depth if portable else ctx.journal.depth
    )


def _generator(ctx: Context, node: ast.GeneratorExp | ast.ListComp) -> Generator:
    outermost, parent = evaluate(ctx, node.generators[0].iter), ctx.scope

    def run(visit: Visit, written: Sequence[Cell], fixed: bool) -> None:
        outer = ctx.scope, ctx.node
        scope = ctx.new_scope(parent.host, parent, ctx.journal.depth)
        for name in syntax.assigned_names(*[clause.target for clause in node.generators]):
            scope.cells[name] = Cell(name, scope.depth, scope=scope)

        def clause(position: int) -> None:
            if position == len(node.generators):
                item = storable(ctx, evaluate(ctx, node.elt))
                ctx.scope = outer[0]
                visit(item)
                ctx.scope = scope
                return
            loop = node.generators[position]
            ctx.descend(loop.iter)

            def enter(item: Value) -> None:
                assign(ctx, loop.target, item)
                filtered(position, loop.ifs)

            each(ctx, evaluate(ctx, loop.iter) if position else outermost, enter, written, fixed)
            ctx.nesting -= 1

        def filtered(position: int, tests: Sequence[ast.expr]) -> None:
            holds: ir.Value = ir.TRUE
            for test in tests:
                holds = _then_maybe(ctx, holds, True, partial(condition, ctx, test))
            if fixed and type(holds) is not ir.Const:
                ctx.node = tests[-1]
                hint = "filter inside `sum`, `min` and the like, or write `x if ... else y` for each item"
                raise ctx.error("this filter would make the size of a list vary", hint)
            flow.branch(ctx, holds, lambda: clause(position + 1), lambda: None)

        ctx.scope = scope
        clause(0)
        scope.live = False
        ctx.scope, ctx.node = outer

    return Generator(run)


def assign(ctx: Context, target: ast.expr, value: Value) -> None:
    outer = ctx.node
    ctx.descend(target)
    if isinstance(target, ast.Name):
        variables.bind(ctx, target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        for part, item in zip(target.elts, _unpacked(ctx, value, target.elts), strict=True):
            assign(ctx, part.value if isinstance(part, ast.Starred) else part, item)
    elif isinstance(target, ast.Subscript):
        owner, key = evaluate(ctx, target.value), evaluate(ctx, target.slice)
        bounds.refuse_in_target(ctx, owner, target.slice)
        if not targets.assign(ctx, owner, key, value):
            indexing.assign_item(ctx, owner, key, value)
    else:
        assert isinstance(target, ast.Attribute)
        if not targets.assign(ctx, owner := evaluate(ctx, target.value), Text(target.attr), value):
            instances.assign_attribute(ctx, owner, target.attr, storable(ctx, value))
    ctx.node = outer
    ctx.nesting -= 1


def _unpacked(ctx: Context, value: Value, targets: Sequence[ast.expr]) -> Sequence[Value]:
    star = next((k for k, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    count = len(targets)
    if isinstance(value, Items) and value.per_axis and star is None:
        coordinates.note_unpacking(ctx, count)
    if isinstance(value, Array) and star is None and not (value.width or value.schema.classes):
        length = indexing.axis_length(ctx, value, 0)
        holds = operators.compare(ctx, "==", length, Literal(count))
        ctx.check(
            holds, ir.FaultKind.VALUE, f"this axis of `{value.name}` does not have {count} items to unpack"
        )
        return [indexing.array_item(ctx, value, ir.const(I32, k)) for k in range(count)]
    if isinstance(value, NDArray) and star is None and not isinstance(value.shape[0], int):
        holds = ctx.build.op("eq", core.count(value.shape[0]), core.count(count))
        ctx.check(holds, ir.FaultKind.VALUE, f"this array does not have {count} items to unpack")
        return [core.row(ctx, value, core.count(k)) for k in range(count)]
    if isinstance(value, Numeric | Marker):
        raise ctx.error(f"{describe(value)} cannot be unpacked into {count} names", None, value)
    items = collect(ctx, value)
    if len(items) != count if star is None else len(items) < count - 1:
        cause = (
            f"{describe(value)} has {len(items)} item{'s' * (len(items) != 1)}, but there are {count} names"
        )
        raise ctx.error(cause, "give one name for each item", value)
    if star is None:
        return items
    end = len(items) - (count - star - 1)
    return [*items[:star], lists.make_list(ctx, items[star:end]), *items[end:]]


_HANDLERS: dict[type[ast.AST], Callable[[Context, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: lambda ctx, node: variables.read(ctx, node.id),
    ast.Attribute: lambda ctx, node: attribute(ctx, evaluate(ctx, node.value), node.attr),
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Tuple: _display,
    ast.List: _display,
    ast.Dict: _dict,
    ast.Call: _call,
    ast.Lambda: closure,
    ast.GeneratorExp: _generator,
    ast.ListComp: lambda ctx, node: lists.make_list(ctx, collect(ctx, _generator(ctx, node))),
}
