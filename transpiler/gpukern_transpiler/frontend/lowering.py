"""From a call of a kernel to its program."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

from .. import ir, source
from ..errors import ArgumentError, CompileError
from ..interface import Lowered, Path, Request
from ..passes.precompute import precompute
from . import bounds, calls, captures, coordinates, results, rolling, statements, syntax
from .context import MAX_SIZE, Context, Frame, Hints, NeedsDouble, Restart
from .values import Host
from .writes import races

_MOST_WORK = 3 * MAX_SIZE  # over all attempts


def lower(request: Request) -> Lowered:
    """Compile a kernel for the kinds of its present arguments and captures."""
    rank = 2 if request.options.graphical else request.options.rank
    hints = Hints(rank, request.options.precision == "double")
    work = 0
    while True:
        ctx = Context(request, hints, statements.run_body, calls.apply)
        try:
            return _attempt(ctx)
        except Restart:
            pass
        except NeedsDouble:
            hints = Hints(rank, double=True)
        except CompileError:
            if ctx.left_long_array and not ctx.stale:  # it may come from reading that array
                hints.copies_long_arrays = True
            elif ctx.rolled and not ctx.stale:  # it may come from a literal that a loop has made a variable
                hints.may_roll = False
            elif ctx.read_int_as_float and not ctx.stale:  # it may come from a float where an int is due
                hints.int_fields, hints.lists = True, {}
            elif hints.stored_swapped and not ctx.stale:  # a list with tables may not have two names
                hints = Hints(rank, hints.double, may_store_swapped=False)
            elif not ctx.stale:  # otherwise it may come from a type that has since been corrected
                if ctx.may_take_lists_apart:
                    with suppress(CompileError, ArgumentError):
                        return lower(replace(request, takes_lists_apart=True))
                raise
        except RecursionError:
            cause = "the kernel's code or data is nested too deeply"
            raise CompileError(ctx.build.span, cause, "flatten it") from None
        finally:
            work, span = work + ctx.work + ctx.build.size, ctx.build.span
            ctx.close()
        if work > _MOST_WORK:
            hint = "start each list with items of its final type, such as `[0.0] * n`, or split the kernel"
            raise CompileError(span, "the kernel is too large to work out the types of its lists", hint)


def _attempt(ctx: Context) -> Lowered:
    request, bindings = ctx.request, ctx.bindings
    function: Any = request.function
    code = source.read(function)
    host = Host(function, Path(None, "function"), code.name)
    bindings.guard(host.path, "code", function.__code__)
    ctx.frame = Frame(function, code, code.name, None, None, ctx.journal.cell("result"))
    ctx.scope = ctx.new_scope(host, None, 0)

    if starred := code.node.args.vararg or code.node.args.kwarg:
        ctx.node = starred
        raise ctx.error("a kernel cannot take `*` or `**` parameters", "name each of its parameters")
    arguments = {}
    for position, parameter in enumerate(syntax.parameters(code.node)):
        ctx.node = parameter
        arguments[parameter.arg] = captures.argument(ctx, position, parameter.arg)
    for name in ctx.mapped:
        captures.registered(ctx, name)

    result = calls.run_function(ctx, code.node, arguments, lambda value: results.returned(ctx, value))
    if ctx.stale:
        raise Restart
    if ctx.deferred:
        raise ctx.deferred[0]
    if ctx.has_xy_vectors and ctx.vector_index:
        raise ctx.vector_index
    bounds.check_used(ctx)
    outputs, values = results.outputs(ctx, result)
    body = ctx.build.end(values)
    program = ir.Program(
        request.options.name,
        coordinates.final_rank(ctx),
        tuple([ir.ScalarInput(name, type) for (_, type), (_, name) in bindings.scalars.items()]),
        tuple([ir.ArrayInput(array.name, array.type) for array in bindings.arrays.values()]),
        tuple(outputs),
        ir.Block((*ctx.outermost_tables, *body.statements), body.yields),
    )
    program = races.with_uses(ctx, program)
    if ctx.rolled and rolling.needs_literals(program, ctx.rolled):
        ctx.hints.may_roll = False
        raise Restart
    scalars = tuple([path for path, _ in bindings.scalars])
    guards, arrays, direct = tuple(bindings.guards.values()), tuple(bindings.arrays), tuple(bindings.direct)
    varies = coordinates.reads_thread(ctx) or Path(None, "runtime", "key0") in scalars
    follows = request.options.precision is None
    lowered = precompute(
        Lowered(program, guards, scalars, arrays, direct, ctx.double, varies, follows_textures=follows),
        bindings.exact,
    )
    for path in lowered.scalars:
        if path in ctx.too_large:
            raise ctx.too_large[path]
    return lowered
