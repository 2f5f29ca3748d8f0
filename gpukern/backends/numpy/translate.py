"""Turns each block of the IR into a Python function of NumPy values.

Python source, rather than a walk over the nodes, because loops over few lanes are bound by the time that
a statement takes to dispatch. Nothing that the user wrote appears in it: every name is made up here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.building.algebra import split_offset
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import INDEX

from . import control, lanes, loads, natives, tables

# On scalars an operator is ten times quicker than its ufunc, and the logical forms keep scalars scalar.
_SPELLINGS: dict[object, str] = {
    np.add: "{0} + {1}",
    np.subtract: "{0} - {1}",
    np.multiply: "{0} * {1}",
    np.divide: "{0} / {1}",
    np.floor_divide: "{0} // {1}",
    np.remainder: "{0} % {1}",
    np.negative: "-{0}",
    np.abs: "abs({0})",
    np.bitwise_and: "{0} & {1}",
    np.bitwise_or: "{0} | {1}",
    np.bitwise_xor: "{0} ^ {1}",
    np.invert: "~{0}",
    np.left_shift: "{0} << {1}",
    np.right_shift: "{0} >> {1}",
    np.less: "{0} < {1}",
    np.less_equal: "{0} <= {1}",
    np.greater: "{0} > {1}",
    np.greater_equal: "{0} >= {1}",
    np.equal: "{0} == {1}",
    np.not_equal: "{0} != {1}",
    np.logical_not: "~{0}",
    np.logical_xor: "{0} ^ {1}",
    np.logical_and: "both({0}, {1})",
    np.logical_or: "either({0}, {1})",
    np.where: "choose({0}, {1}, {2})",
}
_RUNTIME = (
    *(lanes.both, lanes.either, lanes.choose),
    *(control.check, control.branch, control.loop),
    *(loads.load, loads.parts, tables.table, natives.call),
)
_ACCESS_COST = 8  # of a load or of a table's item, in additions
_WRITE_COST = 16
_ASSUMED_PASSES = 16

_Node: TypeAlias = ir.Value | ir.Table


@dataclass(frozen=True, slots=True)
class Routine:
    """`run(lanes, *parameters, *inputs)` gives a block's yields. Its first input is the tuple of arrays."""

    run: Callable[..., Sequence[Any]]
    name: str
    inputs: tuple[_Node, ...]  # the others: what it reads from outside
    cost: int  # for one lane, in additions
    footprint: int  # the most words that one lane holds at a time


def translate(program: ir.Program) -> Routine:
    routine = _Translator(program).routine(program.body)
    for node in routine.inputs:
        assert isinstance(node, ir.Uniform | ir.Coord), f"nothing defines this {type(node).__name__}"
    return routine


@dataclass(slots=True)
class _Instruction:
    code: str
    reads: Sequence[_Node]
    defines: Sequence[_Node] = ()
    cost: int = 1
    footprint: int = 0  # while it runs


class _Translator:
    def __init__(self, program: ir.Program) -> None:
        self.namespace: dict[str, Any] = {function.__name__: function for function in _RUNTIME}
        self.names: dict[_Node, str] = {}
        self.arrays = program.arrays
        self.filename = f"<gpukern cpu: {program.name}>"
        self.read = set(program.body.yields)
        for statement in ir.walk(program.body):
            self.read.update(ir.operands_of(statement), *[b.yields for b in ir.blocks_of(statement)])

    def bind(self, thing: object) -> str:
        name = f"g{len(self.namespace)}"
        self.namespace[name] = thing
        return name

    def name(self, node: _Node) -> str:
        if node not in self.names:
            if isinstance(node, ir.Const | ir.Undefined):
                self.names[node] = self.bind(node.type.dtype.type(getattr(node, "value", 0)))
            else:
                self.names[node] = f"v{len(self.names)}"
        return self.names[node]

    def listed(self, nodes: Iterable[_Node]) -> str:
        return "".join(f"{self.name(node)}, " for node in nodes)

    def routine(self, block: ir.Block, parameters: Sequence[ir.Value] = ()) -> Routine:
        steps = [self.step(statement) for statement in block.statements]
        steps.append(_Instruction(f"return ({self.listed(block.yields)})", block.yields, cost=0))
        last_use = {node: step for step in steps for node in (*step.defines, *step.reads)}
        own = {node for step in steps for node in step.defines}
        bound = own.union(parameters)
        inputs = [n for n in last_use if n not in bound and not isinstance(n, ir.Const | ir.Undefined)]
        lines = []
        held = footprint = 0
        for step in steps:
            lines += step.code.split("\n")
            held += sum(map(_words, step.defines))
            footprint = max(footprint, held + step.footprint)
            dead = [
                n for n in dict.fromkeys((*step.reads, *step.defines)) if n in own and last_use[n] is step
            ]
            if dead and step is not steps[-1]:
                lines.append(f"del {self.listed(dead)}")
                held -= sum(map(_words, dead))
        name = self.bind(None)
        head = f"def {name}(lanes, {self.listed(parameters)}arrays, {self.listed(inputs)}):"
        exec(compile("\n    ".join([head, *lines]), self.filename, "exec"), self.namespace)
        cost = sum(step.cost for step in steps)
        return Routine(self.namespace[name], name, tuple(inputs), cost, footprint + len(inputs))

    def step(self, statement: ir.Statement) -> _Instruction:
        operands = ir.operands_of(statement)
        listed = self.listed(operands)
        match statement:
            case ir.Op(_, name, args):
                intrinsic = INTRINSICS[name, tuple([arg.type for arg in args])]
                spelling = _SPELLINGS.get(intrinsic.numpy)
                code = (
                    spelling.format(*map(self.name, args))
                    if spelling
                    else f"{self.bind(intrinsic.numpy)}({listed})"
                )
                return _Instruction(f"{self.name(statement)} = {code}", args, [statement], intrinsic.cost)
            case ir.Load() | ir.Recall():
                code = f"{self.name(statement)} = {self.load(statement)}"
                return _Instruction(code, operands, [statement], _ACCESS_COST)
            case ir.Write(array, indices, values):
                code = f"arrays[{array}].write(lanes, ({self.listed(indices)}), ({self.listed(values)}))"
                return _Instruction(code, operands, (), _WRITE_COST)
            case ir.Table(element, items, written):
                code = f"table(lanes, ({listed}), {written})"
                if statement.is_constant:
                    numbers = [getattr(item, "value", 0) for item in items]
                    code = self.bind(tables.SharedTable(np.array(numbers, element.dtype)))
                return _Instruction(f"{self.name(statement)} = {code}", items, [statement], _words(statement))
            case ir.Read(_, table):
                code = f"{self.name(statement)} = {self.name(table)}.read(lanes, {listed})"
                return _Instruction(code, [table, *operands], [statement], _ACCESS_COST)
            case ir.Store(table):
                return _Instruction(
                    f"{self.name(table)}.store(lanes, {listed})", [table, *operands], (), _ACCESS_COST
                )
            case ir.Check(_, fault):
                return _Instruction(f"check(lanes, {listed}{self.bind(fault)})", operands)
            case ir.Call(function, args, results):
                code = f"({self.listed(results)}) = call(lanes, {self.bind(function)}, ({listed}))"
                return _Instruction(code, args, results)
            case ir.If():
                return self.branch(statement)
            case ir.Loop():
                return self.loop(statement)
            case ir.TargetOp():
                raise AssertionError("this operation belongs to another target")
            case _:
                ir.assert_never(statement)

    def load(self, load: ir.Load | ir.Recall) -> str:
        stored, array, indices = self.arrays[load.array].type.element, f"arrays[{load.array}]", load.indices
        is_own = type(load) is ir.Recall
        array += ".array" * is_own
        if stored.is_complex:
            array, indices = f"parts({array})", (*(indices or [ir.ZERO]), ir.const(INDEX, load.part))
        ramps = tuple(type(split_offset(index)[0]) is ir.Coord for index in indices)
        code = f"load(lanes, {array}, ({self.listed(indices)}), {ramps})"
        code += ".copy()" * is_own  # it may be a view, and a later write must not change it
        return f"{code}.astype({self.bind(load.type.dtype)})" if stored.bits < load.type.bits else code

    def branch(self, branch: ir.If) -> _Instruction:
        blocks = ir.blocks_of(branch)
        then, otherwise = routines = [self.routine(block) for block in blocks]
        arms = tuple(
            control.Arm(routine.run, routine.cost, tuple(type(v) is not ir.Undefined for v in block.yields))
            for routine, block in zip(routines, blocks, strict=True)
        )
        condition, results = self.name(branch.condition), f"({self.listed(branch.results)})"
        first, second = (f"arrays, {self.listed(routine.inputs)}" for routine in routines)
        code = (
            f"if {condition}.ndim:\n"
            f"    {results} = branch(lanes, {condition}, {self.bind(arms)}, (({first}), ({second})))\n"
            f"elif {condition}: {results} = {then.name}(lanes, {first})\n"
            f"else: {results} = {otherwise.name}(lanes, {second})"
        )
        reads = [branch.condition, *then.inputs, *otherwise.inputs]
        return _Instruction(
            code, reads, branch.results, then.cost + otherwise.cost, then.footprint + otherwise.footprint
        )

    def loop(self, loop: ir.Loop) -> _Instruction:
        body = self.routine(loop.body, (loop.index, *loop.carried))
        wanted = {number: result for number, result in enumerate(loop.results) if result in self.read}
        code = (
            f"({self.listed(wanted.values())}) = loop(lanes, "
            f"{self.bind(control.Body(body.run, tuple(wanted), loop.open_ended))}, {self.name(loop.count)}, "
            f"({self.listed(loop.initial)}), (arrays, {self.listed(body.inputs)}))"
        )
        reads = [*ir.operands_of(loop), *body.inputs]
        cost = min(body.cost * _ASSUMED_PASSES, 10**6)
        return _Instruction(code, reads, [*wanted.values()], cost, body.footprint + len(loop.carried))


def _words(node: _Node) -> int:
    numbers = len(node.items) if isinstance(node, ir.Table) and not node.is_constant else 1
    return 2 * numbers if node.type.is_wide else numbers
