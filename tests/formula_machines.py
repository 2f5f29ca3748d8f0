"""Runs the IR of a formula with NumPy, as each kind of target might compute it."""

from dataclasses import dataclass

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.building.builder import Builder
from gpukern_transpiler.formulas import expand
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import STORED_TYPES

_FLUSHING = {"add", "sub", "mul", "div", "sqrt", "multiply_add", "floor", "rint"}
_FLUSHING |= {"lt", "le", "gt", "ge", "eq", "ne"}


def _halves(x):
    mantissa, exponent = np.frexp(x)
    high = np.ldexp(np.rint(mantissa * 2.0**26), exponent - 26)
    return high, x - high


def fused(a, b, c):
    """a * b + c from exact parts. It differs from a processor's only very near a tie, or the range's ends."""
    (a1, a2), (b1, b2), product = _halves(a), _halves(b), a * b
    total = product + c
    from_c = total - product
    lost = (a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2) + (product - (total - from_c) + (c - from_c))
    return np.where(np.isfinite(lost) & (lost != 0), total + lost, total)


def _flushed(x):
    return (
        np.where(np.abs(x) < np.finfo(x.dtype).tiny, np.copysign(0, x), x).astype(x.dtype)
        if x.dtype.kind == "f"
        else x
    )


@dataclass(frozen=True)
class Machine:
    name: str
    fuses: bool = False
    flushes: bool = False  # denormals, in arithmetic and comparisons
    sloppy: bool = False  # a quotient or a root that is not exact may be the next double to the right one

    def __str__(self):
        return self.name

    def run(self, make, operands):
        """`make(build, *values)` gives the results. An operand that is no array is a constant."""
        build, values = Builder(), {}
        leaves = []
        for x in operands:
            type = STORED_TYPES[x.dtype]
            leaves.append(ir.Variable(type) if x.ndim else ir.const(type, x.item()))
            values[leaves[-1]] = x
        program = expand(ir.Program("formula", 1, (), (), (), build.end(make(build, *leaves))))
        with np.errstate(all="ignore"):
            results = self._block(program.body, values)
        return [np.broadcast_to(result, np.broadcast(*operands).shape).copy() for result in results]

    def apply(self, name, operands):
        return self.run(lambda build, *args: [build.op(name, *args)], operands)[0]

    def _block(self, block, values):
        def value(node):
            return node.type.dtype.type(node.value) if type(node) is ir.Const else values[node]

        for statement in block.statements:
            if type(statement) is ir.If:
                arms = self._block(statement.then, values), self._block(statement.otherwise, values)
                for result, *choices in zip(statement.results, *arms, strict=True):
                    values[result] = np.where(value(statement.condition), *choices)
            else:
                values[statement] = self._op(statement, [value(arg) for arg in statement.args])
        return [value(node) for node in block.yields]

    def _op(self, op, args):
        function = INTRINSICS[op.name, tuple(arg.type for arg in op.args)].numpy
        if self.fuses and op.name == "multiply_add":
            function = fused
        if self.flushes and op.name in _FLUSHING:
            if op.name == "multiply_add":
                args, function = [_flushed(args[0]) * _flushed(args[1]), args[2]], np.add
            return _flushed(function(*map(_flushed, args)))
        result = function(*args)
        if self.sloppy and op.name in ("div", "sqrt"):
            residue = fused(result, args[1] if op.name == "div" else result, -args[0])
            side = np.random.default_rng(0).choice([-np.inf, np.inf], result.shape)
            inexact = (residue != 0) & (np.abs(result) > 1e-290) & (np.abs(result) < 1e290)
            result = np.where(inexact & np.isfinite(residue), np.nextafter(result, side), result)
        return result


PLAIN, FUSED = Machine("plain"), Machine("fused", fuses=True)
FLUSHING, SLOPPY = Machine("flushing", flushes=True), Machine("sloppy", fuses=True, sloppy=True)
