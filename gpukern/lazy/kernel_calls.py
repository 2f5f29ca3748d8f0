"""A kernel's call as an operation of the graph. Its program is copied into the one that is being built."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import Any

from gpukern_transpiler import ir
from gpukern_transpiler.building.cost import weight_of
from gpukern_transpiler.compiler import apply_facts
from gpukern_transpiler.errors import Span
from gpukern_transpiler.formulas.expressions import Value
from gpukern_transpiler.passes.prove import prove
from gpukern_transpiler.passes.rewrite import Rewriter
from gpukern_transpiler.types import INDEX

from ..backends.base import Scalars
from ..calls import launch
from ..calls.plans import Plan
from ..core.compiling import with_deep_recursion
from ..core.sites import Site
from ..core.verdicts import called_at
from ..runtime.engine import Engine
from ..storage.storage import Storage
from .nodes import Lowerer, Node, Operation, Parts, Position, Reach, Source, number
from .steps import Step

_MOST_SITES = 256
_NOWHERE = Span("", 0, 0, 0, "", "")


@dataclass(frozen=True)
class _Components:
    """A reach: the row at the element's own position, which has so many axes, by constant indexes."""

    rank: int


class Body:
    """A plan, as fusion sees it: without the checks that its sizes rule out. Made by `body_of`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        facts = with_deep_recursion(prove, plan.program, plan.known).facts
        self.program = program = with_deep_recursion(apply_facts, plan.program, facts)
        statements = list(ir.walk(program.body))
        self.cost = weight_of(program.body.statements) + len(program.scalars) + 1
        self.loops = any(isinstance(statement, ir.Loop | ir.Call) for statement in statements)
        self.fault = next((statement.fault for statement in statements if type(statement) is ir.Check), None)
        if self.loops and self.fault is None:  # a driver may cut any loop short
            self.fault = ir.Fault(ir.FaultKind.LOOP_LIMIT, "", _NOWHERE, program.name)
        loads = [statement for statement in statements if type(statement) is ir.Load]
        self.reaches = [
            self._reach(n, [load for load in loads if load.array == n]) for n in range(len(plan.forms))
        ]
        self.calls: dict[Site | None, list[Call]] = {}
        # For `combine`: the arrays that a chain can go through, its nodes' operations, and its schedules.
        self.in_place = [reach is None or type(reach.key) is _Components for reach in self.reaches]
        self.first = Call(self, 0, None)
        self.sources = list(map(Source, plan.forms))
        self.schedules: dict[Hashable, Any] = {}

    def _reach(self, array: int, loads: Sequence[ir.Load]) -> Reach | None:
        shape, own = self.plan.forms[array].shape, self.plan.shape
        position = tuple(ir.coord(axis) for axis in reversed(range(len(own))))
        rests = {load.indices[len(own) :] for load in loads}
        if (
            shape[: len(own)] != own
            or any(load.indices[: len(own)] != position for load in loads)
            or any(type(index) is not ir.Const for rest in rests for index in rest)
        ):
            return Reach((self, array), repeats=True, skips=True)
        if shape == own:
            return None
        rest = shape[len(own) :]
        read = {tuple([k.value for k in indices if type(k) is ir.Const]) for indices in rests}
        if not all(0 <= k < length for item in read for k, length in zip(item, rest, strict=True)):
            return Reach((self, array), repeats=True, skips=True)
        return Reach(_Components(len(own)), skips=len(read) < prod(rest))

    def record(self, arrays: Sequence[Node], scalars: Scalars, site: Site | None) -> list[Node]:
        """A node for each output. A fault will name `site` as the line of the call."""
        site = site if self.fault else None
        if (calls := self.calls.get(site)) is None:
            if len(self.calls) >= _MOST_SITES:
                self.calls.clear()
            calls = self.calls[site] = [Call(self, n, site) for n in range(len(self.plan.outputs))]
        if len(calls) == 1:
            node = Node(calls[0], tuple(arrays))
            node.scalars = scalars
            return [node]
        operands = (*arrays, number(0, INDEX))  # the last tells this call's outputs from those of another
        nodes = [Node(call, operands) for call in calls]
        for node in nodes:
            node.scalars = scalars
        return nodes


def body_of(plan: Plan) -> Body:
    body: Body = plan.notes.get(Body) or plan.notes.setdefault(Body, Body(plan))
    return body


class Call(Operation):
    """One output of a call. Its operands start with the kernel's arrays, and its node has the scalars."""

    has_numpy, is_kernel = False, True

    def __init__(self, body: Body, output: int, site: Site | None) -> None:
        outputs = body.program.outputs
        self.body, self.output, self.site = body, output, site
        self.name, self.form = body.program.name, body.plan.outputs[output].form
        self.cost = -(-body.cost // len(outputs))
        self.own_axes = len(outputs[output].shape)
        self.fault = body.fault
        self.family = (body, site) if len(outputs) > 1 else None
        self._first = [0, *accumulate(each.yields for each in outputs)][output]

    def reach(self, operand: int) -> Reach | None:
        return self.body.reaches[operand] if operand < len(self.body.reaches) else None

    def why_apart(self, paths: Sequence[Sequence[Reach]], others: Iterable[Operation]) -> str | None:
        row = _Components(len(self.body.plan.shape))
        if self.own_axes and not all(path and path[-1].key == row for path in paths):
            return "its kernel computes a whole row at once"
        if self.body.loops and (len(paths) > 1 or any(r.key != row for path in paths for r in path)):
            return "its kernel has a loop"
        if self.body.loops and any(o.passes or (type(o) is Call and o.body.loops) for o in others):
            return "two loops together might be over a driver's limit"
        return None

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        output, rank = self.body.program.outputs[self.output], len(self.body.plan.shape)
        key = self.family or slot, operands, *[index.node for index in position[:rank]]
        yields = to.build.once(key, lambda: _Inliner(to, self, slot, operands, position[:rank]).results())
        component = 0
        for index, length in zip(position[rank:], output.shape, strict=True):
            component = component * length + index.known
        start = self._first + component * output.type.parts
        return tuple(yields[start : start + output.type.parts])

    def alone(self, steps: Sequence[Step], outputs: list[int], computed: Container[int]) -> OwnLaunch | None:
        operands = steps[outputs[0]].operands
        arrays, calls = operands[: len(self.body.reaches)], [steps[slot].operation for slot in outputs]
        if len(calls) != len(self.body.plan.outputs):
            return None
        for slot, call in zip(outputs, calls, strict=True):
            if call.family != self.family or steps[slot].operands != operands:
                return None
        if len(set(calls)) < len(calls) or any(slot in computed for slot in arrays):
            return None
        outputs.sort(key=lambda slot: steps[slot].operation.output)  # type: ignore[attr-defined]
        return OwnLaunch(self, outputs[0], arrays)


class OwnLaunch:
    """A call that has nothing to fuse with runs by the kernel's own plan, which is already compiled."""

    def __init__(self, call: Call, slot: int, arrays: Sequence[int]) -> None:
        self.plan, self.site, self.slot, self.arrays = call.body.plan, call.site, slot, arrays

    def __call__(self, engine: Engine, nodes: Sequence[Any], outputs: Sequence[Storage]) -> None:
        scalars = nodes[self.slot].scalars
        launch.draw(engine, self.plan, scalars, [nodes[k].reference.storage for k in self.arrays], outputs)
        if self.site is not None:
            name_the_caller(self.plan, outputs[0], self.site)


def name_the_caller(plan: Plan, result: Storage, site: Site) -> None:
    """For a call that has just been drawn."""
    if plan.routine is not None and plan.routine.can_fault and result.verdict is not None:
        result.verdict.site = site


class _Inliner(Rewriter):
    def __init__(
        self, to: Lowerer, call: Call, slot: int, operands: Sequence[int], position: Position
    ) -> None:
        super().__init__(to.build)
        self.to, self.call, self.operands, self.position = to, call, operands, position
        self.plan = plan = call.body.plan
        bounds = {source.item: known for source, known in plan.known.items() if source.kind == "scalar"}
        self.scalars = to.scalars_of(slot, [scalar.type for scalar in plan.program.scalars], bounds)
        # An operand that is stored is read just as the kernel would, and passes on its verdict if not read.
        self.stored = [to.array(each) for each in operands[: len(plan.forms)]]

    def results(self) -> list[Value]:
        body, to = self.call.body, self.to
        # What is read in place comes first, so that its checks hold for every element, and fail first.
        for slot, reach in zip(self.operands, body.reaches, strict=False):
            if reach is None:
                to.element(slot, self.position)
        for load in ir.walk(body.program.body):
            if (
                type(load) is ir.Load
                and (reach := body.reaches[load.array])
                and type(reach.key) is _Components
            ):
                self.load(load)
        results = [Value(to.build, node) for node in self.inline(body.program.body)]
        to.build.span = None
        return results

    def value(self, old: ir.Value) -> ir.Value:
        if type(old) is ir.Coord:
            return self.position[-1 - old.axis].node
        if type(old) is not ir.Uniform:
            return super().value(old)
        (kind, item, axis), to, plan = old.source, self.to, self.plan
        if kind == "scalar":
            return self.scalars[item].node
        if kind == "extent":
            return to.size(plan.shape[-1 - axis], self.position[-1 - axis]).node
        if (array := self.stored[item]) is not None:
            return ir.length(array, axis)
        along = self.position[axis] if axis < len(self.position) else None
        return to.size(plan.forms[item].shape[axis], along).node

    def load(self, load: ir.Load) -> ir.Value:
        indices = self.each(load.indices) if self.plan.forms[load.array].shape else []
        position = tuple(Value(self.to.build, index) for index in indices)
        return self.to.element(self.operands[load.array], position)[load.part].node

    def check(self, check: ir.Check) -> None:
        site = self.call.site
        self.build.check(
            self.value(check.holds), check.fault if site is None else called_at(check.fault, site)
        )

    def arm(self, branch: ir.If, block: ir.Block) -> ir.Block:
        return self.to.scoped(lambda: self.block(block))

    def one_pass(self, loop: ir.Loop, index: ir.Value, carried: Sequence[ir.Value]) -> list[ir.Value]:
        return self.to.scoped(lambda: Rewriter.one_pass(self, loop, index, carried))
