"""Calls. A helper is inlined, and so typed, at each of them."""

from __future__ import annotations

import ast
import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from types import FunctionType
from typing import Any

from .. import ir, language, source
from ..classes.enums import is_enum
from ..classes.named_tuples import is_named
from ..classes.records import is_dataclass
from ..errors import CompileError
from ..interface import Path
from ..language.declared import Declared
from ..types import I32
from . import (
    advice,
    captures,
    declarations,
    enums,
    fields,
    flow,
    instances,
    lists,
    named,
    results,
    syntax,
    wrappers,
)
from .context import Context, Frame, did_you_mean
from .descriptions import describe
from .iteration import storable
from .journal import with_parts
from .library import built_in_for
from .numbers import as_computed, known, number, widened
from .values import (
    NONE,
    Cell,
    Choice,
    Closure,
    Host,
    Known,
    Method,
    Partial,
    Primitive,
    Record,
    Scalar,
    Unusable,
    Value,
    Vector,
)
from .vectors import as_vector

# Functions of captured numbers that may still size a list, as in `range(int(3 * sigma))`.
_SIZING: tuple[Any, ...] = (
    int,
    abs,
    min,
    max,
    round,
    math.ceil,
    math.floor,
    math.sqrt,
    math.isqrt,
    math.log2,
)


def apply(ctx: Context, function: Value, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(function, Method):
        module = isinstance(function.receiver, Host) and advice.generator_module(function.receiver.value)
        if module and isinstance(function.function, Host):
            raise advice.not_drawn(ctx, module, function.function.value.__name__)
        return apply(ctx, function.function, [function.receiver, *args], keywords)
    if isinstance(function, Partial):
        return apply(ctx, function.function, [*function.args, *args], function.keywords | keywords)
    if isinstance(function, Choice):
        return _call_choice(ctx, function, args, keywords)
    if isinstance(function, Primitive):
        return _call_primitive(ctx, function, args, keywords)
    if isinstance(function, Closure):
        return _call_helper(ctx, function, args, keywords)
    if isinstance(function, Record) and (method := instances.special_method(ctx, function, "__call__")):
        return apply(ctx, method, args, keywords)
    if not isinstance(function, Host):
        hint = "index with square brackets, and write a product with `*`"
        raise ctx.error(f"{describe(function)} cannot be called like this", hint, function)
    if (
        function.value is abs
        and len(args) == 1
        and (method := instances.special_method(ctx, args[0], "__abs__"))
    ):
        return apply(ctx, method, [], keywords)
    if (built_in := built_in_for(function.value, args, keywords)) is not None:
        result = built_in.call(ctx, function.name, args, keywords)
        if isinstance(result, Scalar) and not keywords and function.value in _SIZING:
            return _with_known(result, function.value, args)
        return result
    if is_named(function.value):
        return named.construct(ctx, function, args, keywords)
    if function.value is object.__setattr__:
        return _call_primitive(ctx, Primitive(partial(instances.set_field, ctx)), args, keywords)
    if is_dataclass(function.value):
        return instances.construct(ctx, function.value, args, keywords)
    if is_enum(function.value):
        return enums.construct(ctx, function, args, keywords)
    if isinstance(function.value, language.NativeFunction):
        result = _call_native(ctx, function.value.native, args, keywords)
    elif isinstance(function.value, FunctionType) and not _is_library(function.value):
        result = _call_helper(ctx, function, args, keywords)
    elif (inner := wrappers.unwrapped(ctx, function)) is not None:
        result = apply(ctx, inner, args, keywords)
        wrappers.refuse_casts(ctx, function, args, result)
    else:
        raise advice.not_callable(ctx, function)
    for name, cell in ctx.mapped.items():
        if _same_function(ctx.request.functions[name], function.value):
            ctx.journal.set(cell, results.as_numbers(ctx, result, None))
    return result


def _call_choice(ctx: Context, choice: Choice, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    """Each function is inlined in a branch of its own, so only the one picked can fault."""
    site, node = ctx.site, ctx.node
    for value in (*args, *keywords.values()):
        storable(ctx, value)

    def among(low: int, high: int) -> Value:
        ctx.site, ctx.node = site, node
        if high - low == 1:
            ctx.site = ctx.site_of(node, high)
            return apply(ctx, choice.options[low], args, keywords)
        middle = (low + high) // 2
        is_lower = ctx.build.op("lt", choice.position.value, ir.const(I32, middle))
        return flow.conditional(ctx, is_lower, lambda: among(low, middle), lambda: among(middle, high))

    result = among(0, len(choice.options))
    ctx.site = site
    return result


def _call_primitive(
    ctx: Context, method: Primitive, args: Sequence[Value], keywords: dict[str, Value]
) -> Value:
    try:
        inspect.signature(method.run).bind(*args, **keywords)
    except TypeError as error:
        raise ctx.error(f"wrong arguments for this method: {error}") from None
    return method.run(*args, **keywords)


def _same_function(a: Any, b: Any) -> bool:
    if a is b or not (isinstance(a, FunctionType) and isinstance(b, FunctionType)):
        return a is b
    return a.__code__ is b.__code__ and not a.__closure__  # closures of one factory are different helpers


def _with_known(result: Scalar, function: Any, args: Sequence[Value]) -> Scalar:
    facts = [fact for fact in map(known, args) if fact is not None]
    if not facts or len(facts) < len(args):
        return result
    try:
        value = function(*[fact.value for fact in facts])
    except (ArithmeticError, TypeError, ValueError):
        return result
    return replace(result, known=Known(value, frozenset().union(*[f.guards for f in facts])))


def _is_library(function: FunctionType) -> bool:
    ours = advice.package_of(function) == "gpukern" and not function.__module__.startswith(
        "gpukern.algorithms"
    )
    return ours or advice.package_of(function) in ("numpy", "scipy") or hasattr(function, "__wrapped__")


def _call_native(ctx: Context, native: ir.Native, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    from ..native.signature import TYPE_NAMES  # start-up leaves that package out

    if keywords or len(args) != len(native.parameters):
        count = len(native.parameters)
        raise ctx.error(f"`{native.name}` takes {count} argument{'s' * (count != 1)}, by position")
    operands = []
    for position, (arg, (type, width)) in enumerate(zip(args, native.parameters, strict=True), 1):
        role = f"argument {position} of `{native.name}`"
        parts = as_vector(ctx, arg, role).items if width > 1 else [arg]
        if len(parts) != width:
            raise ctx.error(f"{role} needs {width} components, not {len(parts)}", None, arg)
        for part in parts:
            declared = Declared(TYPE_NAMES[type], type)
            conformed = declarations.conform(ctx, part, declared, role)
            operands.append(widened(ctx, number(ctx, conformed), type))
    parts = tuple([as_computed(ctx, result) for result in ctx.build.call(native, operands)])
    return Vector(parts) if len(parts) > 1 else parts[0]


def _call_helper(
    ctx: Context, function: Host | Closure, args: Sequence[Value], keywords: dict[str, Value]
) -> Value:
    if isinstance(function, Host):
        try:
            code = source.read(function.value)
        except CompileError as error:
            if error.span is not None:
                raise
            raise ctx.error(error.cause, error.hint) from None
        node = code.node
    else:
        code, node = function.source, function.node
    name = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
    # One factory's closures may call each other, so it is the function that must not repeat, not its code.
    identity = function.value if isinstance(function, Host) else (node, function.scope)
    frame: Frame | None = ctx.frame
    while frame is not None:
        if frame.function == identity:
            raise ctx.error(f"`{name}` calls itself, and a kernel cannot recurse", "write it as a loop")
        frame = frame.parent
    bound = _bind(ctx, function, node, name, [storable(ctx, arg) for arg in args], keywords)

    outer = ctx.frame, ctx.scope, ctx.node, ctx.site, ctx.build.span
    ctx.site = ctx.site_of(ctx.node)
    result = ctx.journal.cell("result" if name == "<lambda>" else name)
    ctx.frame = Frame(identity, code, name, ctx.span(), ctx.frame, result)
    if isinstance(function, Host):
        ctx.scope = ctx.new_scope(function, None, ctx.journal.depth)
    else:
        ctx.scope = ctx.new_scope(function.scope.host, function.scope, ctx.journal.depth)
    value = run_function(ctx, node, bound, lambda value: value)
    ctx.frame, ctx.scope, ctx.node, ctx.site, ctx.build.span = outer
    return value


def _bind(
    ctx: Context,
    function: Host | Closure,
    node: ast.FunctionDef | ast.Lambda,
    name: str,
    args: Sequence[Value],
    keywords: dict[str, Value],
) -> dict[str, Value]:
    spec = node.args
    positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    names = [parameter.arg for parameter in syntax.parameters(node)]
    bound = dict(zip(positional, args, strict=False))
    if spec.vararg:
        bound[spec.vararg.arg] = lists.make_tuple(ctx, args[len(positional) :])
    elif len(args) > len(positional):
        count = len(positional)
        cause = f"`{name}` takes {count} positional argument{'s' * (count != 1)}, but is given {len(args)}"
        raise ctx.error(cause, f"its parameters are ({', '.join(names)})")
    extra = {}
    for key, value in keywords.items():
        storable(ctx, value)
        if key in names[len(spec.posonlyargs) :]:
            if key in bound:
                raise ctx.error(
                    f"`{name}` is given `{key}` twice", "pass it by position or by name, not both"
                )
            bound[key] = value
        elif spec.kwarg:
            extra[key] = value
        else:
            raise ctx.error(f"`{name}` has no parameter `{key}`", did_you_mean(key, names))
    if spec.kwarg:
        bound[spec.kwarg.arg] = fields.made(ctx, dict, extra)
    for key in names:
        if key not in bound:
            default = _default(ctx, function, key, positional)
            if default is None:
                raise ctx.error(f"`{name}` is missing its argument `{key}`", f"it takes ({', '.join(names)})")
            bound[key] = default
    return bound


def _default(ctx: Context, function: Host | Closure, name: str, positional: list[str]) -> Value | None:
    if isinstance(function, Closure):
        return function.defaults.get(name)
    key: int | str
    defaults: dict[Any, Any]
    if name in positional:
        holder, key = "__defaults__", positional.index(name) - len(positional)
        defaults = dict(enumerate(function.value.__defaults__ or (), -len(function.value.__defaults__ or ())))
    else:
        holder, key, defaults = "__kwdefaults__", name, function.value.__kwdefaults__ or {}
    if key not in defaults:
        return None
    return captures.reach(
        ctx, Path(Path(function.path, "attribute", holder), "item", key), name, defaults[key]
    )


def _annotations(ctx: Context, node: ast.FunctionDef | ast.Lambda) -> dict[str, Any]:
    if ctx.scope.parent is None:
        return source.annotations_of(ctx.scope.host.value)
    written = {parameter.arg: parameter.annotation for parameter in syntax.parameters(node)}
    return {**written, "return": getattr(node, "returns", None)}


def run_function(
    ctx: Context,
    node: ast.FunctionDef | ast.Lambda,
    arguments: dict[str, Value],
    finish: Callable[[Value], Value],
) -> Value:
    """Lower a function's body in the frame and the scope that have just been opened for it."""
    frame, scope = ctx.frame, ctx.scope
    ctx.descend(node)
    body: Sequence[ast.AST] = node.body if isinstance(node, ast.FunctionDef) else [node.body]
    for name in (*arguments, *syntax.assigned_names(*body)):
        scope.cells[name] = Cell(name, scope.depth, scope=scope)
    ctx.spend(len(scope.cells) // 4)
    declared = _annotations(ctx, node)
    for parameter in syntax.parameters(node):
        if (annotation := declared.get(parameter.arg)) is not None:
            ctx.node, name = parameter, parameter.arg
            arguments[name] = declarations.conform(
                ctx, arguments[name], declarations.resolve(ctx, annotation), f"`{name}`"
            )
    for name, value in arguments.items():
        ctx.journal.set(scope.cells[name], value)
    returns = declarations.resolve(ctx, declared.get("return"))

    def returned(value: Value) -> Value:
        if value is not NONE:
            value = declarations.conform(ctx, storable(ctx, value), returns, "the result", narrows=True)
        scope.escapes |= any(isinstance(part, Closure) for part in with_parts(value))
        return finish(value if scope.escapes else lists.released(value, scope))

    frame.finish, ctx.node = returned, node
    with flow.region(ctx, "returned", [frame.result]):
        ctx.run_body(ctx, node)
        if not ctx.dead:
            ctx.journal.set(frame.result, NONE)
    scope.live = False
    ctx.nesting -= 1

    result = frame.result.value
    if isinstance(result, Unusable):
        if not result.missing:
            raise ctx.error(f"the result of `{frame.name}` {result.cause}", result.hint)
        ctx.node = node.body[-1] if isinstance(node, ast.FunctionDef) else node
        cause = f"`{frame.name}` returns a value on some paths, but can also end without one"
        raise ctx.error(cause, "add a `return` with a value at the end, and give every `return` a value")
    return result
