"""Replaces the operations that have no spelling in GLSL by ones that have.

The library has no loops. Those made here are in the IR, where `loops.py` counts them and shaders watch them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ... import formulas, ir
from ...building.builder import Builder
from ...building.cost import intrinsic_of
from ...intrinsics import Intrinsic
from ...passes.hoist import hoist
from ...passes.rewrite import Rewriter
from ...types import INDEX, U64, Type

_MOST_DIVISIONS = 93  # Euclid needs the most for neighbouring Fibonacci numbers, and the 94th has 65 bits
_ZERO, _ONE = ir.const(U64, 0), ir.const(U64, 1)


def is_expanded(intrinsic: Intrinsic) -> bool:
    return has_loop(intrinsic.name, intrinsic.result) or formulas.is_expanded(intrinsic)


def expand(program: ir.Program, may_hoist: bool = False) -> ir.Program:
    """An operation can be hoisted out of a loop, and the branch or loop that takes its place cannot."""
    ops = [s for s in ir.walk(program.body) if type(s) is ir.Op]
    if not any(map(is_expanded, set(map(intrinsic_of, ops)))):
        return program
    program = formulas.expand(hoist(program) if may_hoist else program)
    return _Expander().program(program) if any(has_loop(op.name, op.type) for op in ops) else program


def has_loop(name: str, result: Type) -> bool:
    return result.is_wide and name in ("gcd", "ipow")


class _Expander(Rewriter):
    def op(self, op: ir.Op) -> ir.Value:
        if not has_loop(op.name, op.type):
            return super().op(op)
        build, args = self.build, self.each(op.args)
        if op.type.is_signed:
            args = [build.op("to_uint64", build.op("abs", arg) if op.name == "gcd" else arg) for arg in args]
        result = (_gcd if op.name == "gcd" else _power)(build, *args)
        return build.op("to_int64", result) if op.type.is_signed else result


def _until_zero(
    build: Builder, most: int, initial: Sequence[ir.Value], step: Callable[..., Sequence[ir.Value]]
) -> ir.Value:
    """The first of some numbers, after steps that go on until the last of them is zero."""
    carried = [ir.Variable(U64) for _ in initial]
    build.begin()
    following = step(*carried)
    body = build.end([*following, build.op("eq", following[-1], _ZERO)])
    return build.loop(ir.const(INDEX, most), ir.Variable(INDEX), carried, initial, body)[0]


def _gcd(build: Builder, a: ir.Value, b: ir.Value) -> ir.Value:
    def step(a: ir.Value, b: ir.Value) -> list[ir.Value]:
        done = build.op("eq", b, _ZERO)
        return [build.op("select", done, a, b), build.op("select", done, b, build.op("mod", a, b))]

    return _until_zero(build, _MOST_DIVISIONS, [a, b], step)


def _power(build: Builder, x: ir.Value, n: ir.Value) -> ir.Value:
    def step(power: ir.Value, square: ir.Value, n: ir.Value) -> list[ir.Value]:
        odd = build.op("ne", build.op("and", n, _ONE), _ZERO)
        power = build.op("select", odd, build.op("mul", power, square), power)
        return [power, build.op("mul", square, square), build.op("shr", n, _ONE)]

    if type(n) is not ir.Const or n.value >= 64:
        return _until_zero(build, 64, [_ONE, x, n], step)
    state = [_ONE, x, n]
    for _ in range(n.value.bit_length()):
        state = step(*state)
    return state[0]
