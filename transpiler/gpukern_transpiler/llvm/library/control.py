"""Functions, branches and loops for formulas. A branch or a loop may only stand inside a function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps

from ...types import BOOL, Type
from .expressions import Code, Value, where

Formula = Callable[..., Value]


def _function(attributes: str) -> Callable[[Formula], Formula]:
    """Makes a decorator. The formula becomes an LLVM function, written once for each module and width."""

    def decorate(formula: Formula) -> Formula:
        @wraps(formula)
        def call(*operands: Value) -> Value:
            code = operands[0].code
            name = f"@gk.{formula.__name__.lstrip('_')}.{code.width}x{operands[0].type}"
            if name not in code.definitions:
                body = Code(code.target, code.width, code.definitions, "%t")
                parameters = [Value(body, x.type, body.fresh_name()) for x in operands]
                result = formula(*parameters)
                results[operands[0].type] = result.type
                signature = f"{body.type_name(result.type)} {name}({', '.join(x.typed for x in parameters)})"
                head = f"define internal {signature} {attributes} nounwind willreturn memory(none) {{"
                code.definitions[name] = "\n".join([head, "entry:", *body.lines, f"ret {result.typed}", "}"])
            type = results[operands[0].type]
            return code.emit(
                type, f"call {code.type_name(type)} {name}({', '.join(x.typed for x in operands)})"
            )

        results: dict[Type, Type] = {}  # by the type of the first operand
        return call

    return decorate


inlined = _function("alwaysinline")
called = _function("noinline")  # so long that a call costs little, and copies would slow the compiler
cold = _function("noinline cold")


def _in_any_lane(condition: Value) -> str:
    code = condition.code
    if code.width == 1:
        return condition.text
    bits = code.emit(BOOL, f"bitcast {condition.typed} to i{code.width}")
    return code.emit(BOOL, f"icmp ne i{code.width} {bits.text}, 0").text


def _start(code: Code, block: str) -> None:
    code.lines.append(f"{block}:")
    code.block = block


def rarely(condition: Value, rare: Callable[[], Value], usual: Value) -> Value:
    """As `where(condition, rare(), usual)`, but `rare` is skipped unless some lane needs it."""
    code = usual.code
    before, taken, after = code.block, code.fresh_name()[1:], code.fresh_name()[1:]
    code.lines.append(f"br i1 {_in_any_lane(condition)}, label %{taken}, label %{after}")
    _start(code, taken)
    mixed = where(condition, rare(), usual)
    arrivals = f"[{usual.text}, %{before}], [{mixed.text}, %{code.block}]"
    code.lines.append(f"br label %{after}")
    _start(code, after)
    return code.emit(usual.type, f"phi {code.type_name(usual.type)} {arrivals}")


def iterate(step: Callable[..., Sequence[Value]], *state: Value) -> Sequence[Value]:
    """Applies `step` to the state at least once, and until every lane is done.

    `step` gives the next state, and last whether the lane goes on. It must not harm a lane that is done.
    """
    code = state[0].code
    before, loop, after = code.block, code.fresh_name()[1:], code.fresh_name()[1:]
    code.lines.append(f"br label %{loop}")
    _start(code, loop)
    top = len(code.lines)
    current = [Value(code, x.type, code.fresh_name()) for x in state]
    *following, going = step(*current)
    code.lines[top:top] = [
        f"{x.text} = phi {code.type_name(x.type)} [{first.text}, %{before}], [{then.text}, %{code.block}]"
        for x, first, then in zip(current, state, following, strict=True)
    ]
    code.lines.append(f"br i1 {_in_any_lane(going)}, label %{loop}, label %{after}")
    _start(code, after)
    return following
