"""Statements."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from .. import ir
from ..classes.named_tuples import is_named
from ..interface import Path
from ..types import BOOL, I32
from . import declarations, flow, handover, indexing, instances, lists, operators, syntax, variables
from .arrays import core, sharing, views, writing
from .attributes import attribute
from .context import Context, Exit
from .descriptions import describe
from .expressions import SYMBOLS, assign, closure, condition, evaluate
from .iteration import collect, each
from .library import symbols
from .numbers import is_bool, nonzero
from .operators import boolean, truth
from .values import NONE, Array, Cell, Items, NDArray, Number, StoredList, Value, Vector
from .writes import targets, updates

_DEEPEST_GUARD = 20  # beyond this, what follows a jump goes beside it instead of into its `else`


def run_body(ctx: Context, function: ast.FunctionDef | ast.Lambda) -> None:
    if isinstance(function, ast.FunctionDef):
        block(ctx, function.body)
    else:
        block(ctx, [ast.copy_location(ast.Return(function.body), function.body)])
    if ctx.frame.parent is None and not ctx.stale and (sites := sharing.check(ctx.sharing)):
        ctx.hints.written_arrays |= sites
        ctx.stale = True


def block(ctx: Context, statements: Sequence[ast.stmt]) -> None:
    pending = deque(statements)

    def lower(node: ast.stmt) -> None:
        if len(pending) > 1 and (swap := handover.as_one_swap(ctx, [node, pending[0], pending[1]])):
            node, pending[0], pending[1] = swap
        ctx.descend(node)
        ctx.build.span = ctx.span()
        if isinstance(node, ast.If):
            _if(ctx, node, pending)
        elif (handler := _HANDLERS.get(type(node))) is not None:
            handler(ctx, node)
        else:
            raise ctx.error(*syntax.refusal(node))
        ctx.nesting -= 1

    flow.in_turn(ctx, pending, lower)


def _if(ctx: Context, node: ast.If, following: deque[ast.stmt]) -> None:
    if updates.comparison(ctx, node):
        return
    holds = condition(ctx, node.test)
    arms = [node.body, node.orelse]
    if type(holds) is not ir.Const and ctx.journal.depth < _DEEPEST_GUARD:
        # If one arm jumps, what follows belongs to the other, where the passes can see its condition.
        jumps = [syntax.always_jumps(arm) for arm in arms]
        if jumps.count(True) == 1:
            arms[jumps.index(False)] = [*arms[jumps.index(False)], *following]
            following.clear()
    flow.branch(ctx, holds, lambda: block(ctx, arms[0]), lambda: block(ctx, arms[1]))


def _assign(ctx: Context, node: ast.Assign) -> None:
    if updates.assignment(ctx, node):
        return
    value = evaluate(ctx, node.value)
    pairs = [(target, value) for target in node.targets]
    for target, item in handover.in_place(ctx, *pairs[0]) if len(pairs) == 1 else pairs:
        assign(ctx, target, item)


def _annotated(ctx: Context, node: ast.AnnAssign) -> None:
    if node.value is not None:
        declared = declarations.resolve(ctx, node.annotation)
        name = f"`{node.target.id}`" if isinstance(node.target, ast.Name) else "this"
        assign(ctx, node.target, declarations.conform(ctx, evaluate(ctx, node.value), declared, name))


def _augmented(ctx: Context, node: ast.AugAssign) -> None:
    target, symbol = node.target, SYMBOLS[type(node.op)]
    owner: Value = NONE
    if isinstance(target, ast.Name):
        item = evaluate(ctx, target)
    else:
        owner, key = updates.owner_and_key(ctx, target)

        def read() -> Value:
            if isinstance(target, ast.Attribute):
                return attribute(ctx, owner, target.attr)
            return indexing.subscript(ctx, owner, key)

        if (region := targets.region_of(ctx, owner, key)) is not None:
            updates.augment(ctx, region, node, read)
            return
        if isinstance(owner, NDArray | Array) and any(map(core.is_array_like, views.parts_of(key))):
            hint = "write `a[:] = np.where(mask, a + b, a)`, or assign one element at a time in a loop"
            raise ctx.error("an array cannot be updated through an array as an index", hint)
        ctx.node = target if isinstance(target, ast.Attribute) else node
        item, ctx.node = read(), node
    if updates.is_in_place(ctx, item, not targets.is_container(owner)):
        updates.augment(ctx, targets.whole_region(ctx, item), node, lambda: item)
        return
    if isinstance(item, Items | StoredList) and item.identity:
        raise ctx.error("this would change the size of a list", lists.FIXED_SIZE)
    result = symbols.binary(ctx, symbol, item, evaluate(ctx, node.value))
    if isinstance(item, NDArray):
        writing.update(ctx, item, symbol, result)
    elif isinstance(target, ast.Name):
        assign(ctx, target, result)
    elif isinstance(target, ast.Subscript):
        indexing.assign_item(ctx, owner, key, result)
    else:
        ctx.node = target
        instances.assign_attribute(ctx, owner, target.attr, result)


def _return(ctx: Context, node: ast.Return) -> None:
    frame = ctx.frame
    value = NONE if node.value is None else evaluate(ctx, node.value)
    ctx.node = node.value or node
    ctx.scope.returns_early |= ctx.journal.depth > ctx.scope.depth
    ctx.journal.set(frame.result, frame.finish(value))
    flow.jump(ctx, frame.exits[0])


def _assert(ctx: Context, node: ast.Assert) -> None:
    cause = "this assertion failed"
    if isinstance(node.msg, ast.Constant) and isinstance(node.msg.value, str):
        cause += f": {node.msg.value}"
    ctx.check(condition(ctx, node.test), ir.FaultKind.ASSERTION, cause)


def _define(ctx: Context, node: ast.FunctionDef) -> None:
    if node.decorator_list:
        ctx.node = node.decorator_list[0]
        raise ctx.error("a function inside a kernel cannot have a decorator", "remove it: helpers need none")
    variables.bind(ctx, node.name, closure(ctx, node))


def _cells(ctx: Context, nodes: Sequence[ast.AST]) -> list[Cell]:
    cells = ctx.scope.cells
    return [cells[name] for name in syntax.assigned_names(*nodes) if name in cells]


def _pass(ctx: Context, body: Sequence[ast.stmt], written: Sequence[Cell], broken: Exit) -> None:
    """One pass of a loop."""
    with flow.region(ctx, "continued", written) as continued:
        ctx.frame.loops.append((broken, continued))
        block(ctx, body)
        ctx.frame.loops.pop()


def _for(ctx: Context, node: ast.For) -> None:
    iterable, written = evaluate(ctx, node.iter), _cells(ctx, [node.target, *node.body])

    def visit(item: Value) -> None:
        assign(ctx, node.target, item)
        _pass(ctx, node.body, written, broken)

    with flow.region(ctx, "broken", list(dict.fromkeys(written + _cells(ctx, node.orelse)))) as broken:
        ctx.node = node.iter
        each(ctx, iterable, visit, written, targets=_cells(ctx, [node.target]))
        block(ctx, node.orelse)


def _while(ctx: Context, node: ast.While) -> None:
    written = _cells(ctx, [node.test, *node.body])
    limit = ctx.bindings.scalar(Path(None, "runtime", "loop_limit"), "loop_limit", I32)

    def run(finished: Exit) -> None:
        def body(_: ir.Value) -> None:
            holds = condition(ctx, node.test)
            flow.branch(
                ctx, holds, lambda: _pass(ctx, node.body, written, broken), lambda: flow.jump(ctx, finished)
            )

        flow.loop(ctx, ctx.build.op("add", limit, ir.ONE), body, written, open_ended=True)
        ended = flow.jumped(ctx)
        hint = "check its condition, or raise the `loop_max_iterations` setting"
        ctx.check(
            ended, ir.FaultKind.LOOP_LIMIT, "this loop did not end within `loop_max_iterations` steps", hint
        )
        ctx.dead = ended is not ir.FALSE  # a loop with no way out always faults, and any values will do

    with flow.region(ctx, "ended", list(dict.fromkeys(written + _cells(ctx, node.orelse)))) as broken:
        if node.orelse:
            with flow.region(ctx, "finished", written) as finished:
                run(finished)
            block(ctx, node.orelse)
        else:
            run(broken)


def _match(ctx: Context, node: ast.Match) -> None:
    subject = evaluate(ctx, node.subject)

    def cases(position: int) -> None:
        if position == len(node.cases):
            return
        case = node.cases[position]
        ctx.descend(case.pattern)
        captures: dict[str, Value] = {}
        holds = _matches(ctx, case.pattern, subject, captures)

        def guard() -> Value:
            for name, value in captures.items():
                variables.bind(ctx, name, value)
            return boolean(condition(ctx, case.guard) if case.guard else ir.TRUE)

        if captures or case.guard:
            holds = truth(ctx, flow.conditional(ctx, holds, guard, lambda: boolean(ir.FALSE)))
        flow.branch(ctx, holds, lambda: block(ctx, case.body), lambda: cases(position + 1))
        ctx.nesting -= 1

    cases(0)


def _matches(ctx: Context, pattern: ast.pattern, subject: Value, captures: dict[str, Value]) -> ir.Value:
    ctx.node = pattern
    match pattern:
        case ast.MatchValue():
            return operators.compare(ctx, "==", subject, evaluate(ctx, pattern.value))
        case ast.MatchSingleton(value=None):
            return ir.const(BOOL, subject is NONE)
        case ast.MatchSingleton():
            if not (isinstance(subject, Number) and is_bool(subject)):
                return ir.FALSE  # Python matches these by identity, so 1 is not True
            holds = nonzero(ctx, subject)
            return holds if pattern.value else ctx.build.op("not", holds)
        case ast.MatchAs():
            if pattern.name:
                captures[pattern.name] = subject
            return _matches(ctx, pattern.pattern, subject, captures) if pattern.pattern else ir.TRUE
        case ast.MatchOr() if not syntax.assigned_names(pattern):
            return operators.any_of(ctx, [_matches(ctx, p, subject, captures) for p in pattern.patterns])
        case ast.MatchClass():
            parts = instances.matches(ctx, pattern, evaluate(ctx, pattern.cls), subject)
            if parts is None:
                return ir.FALSE
            return operators.all_of(ctx, [_matches(ctx, p, item, captures) for p, item in parts])
        case ast.MatchSequence() if not any(isinstance(p, ast.MatchStar) for p in pattern.patterns):
            if isinstance(subject, Array | Vector) and all(map(is_named, subject.schema.classes or [None])):
                subject = lists.make_tuple(ctx, collect(ctx, subject))
            if not isinstance(subject, Items | StoredList):
                raise ctx.error(
                    f"this pattern needs a tuple or a list, not {describe(subject)}", None, subject
                )
            items = lists.contents(ctx, subject)
            if len(items) != len(pattern.patterns):
                return ir.FALSE
            pairs = zip(pattern.patterns, items, strict=True)
            return operators.all_of(ctx, [_matches(ctx, p, item, captures) for p, item in pairs])
    hint = "match literals, tuples of them, dataclasses, alternatives with `|`, names and `_`"
    raise ctx.error("this pattern is not supported in a kernel", hint)


def _expression(ctx: Context, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):  # a docstring, or `...`
        evaluate(ctx, node.value)


_HANDLERS: dict[type[ast.AST], Callable[[Context, Any], None]] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.Pass: lambda ctx, node: None,
    ast.Assert: _assert,
    ast.FunctionDef: _define,
    ast.For: _for,
    ast.While: _while,
    ast.Match: _match,
    ast.Return: _return,
    ast.Break: lambda ctx, node: flow.jump(ctx, ctx.frame.loops[-1][0]),
    ast.Continue: lambda ctx, node: flow.jump(ctx, ctx.frame.loops[-1][1]),
}
