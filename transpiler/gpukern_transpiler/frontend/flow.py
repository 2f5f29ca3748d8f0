"""Branches, loops and jumps, in an IR that has no jumps.

A jump sets its exit's flag and copies the variables that matter there into the exit's slots. From then on
the ordinary variables of that path do not matter, and neither do the slots on the paths that go on. So
nothing has to be selected between the two until the exit is reached, and a loop counter stays the same
for every element that is still running.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from .. import ir
from ..types import I32
from .arrays.sharing import Either, Event, Repeated, take_since
from .context import Context, Exit
from .kinds import is_numeric, loosen, widen
from .merging import choose, flatten, rebuild
from .values import DONT_CARE, FALSE, TRUE, UNSET, Cell, MaybeSet, Scalar, Unusable, Value

T = TypeVar("T")
NOT_YET_SET = MaybeSet(DONT_CARE, FALSE)


@dataclass(slots=True)
class _Arm:
    block: ir.Block
    changes: dict[Cell, Value]
    dead: bool
    events: list[Event]

    def value_of(self, cell: Cell) -> Value:
        return DONT_CARE if self.dead and not cell.control else self.changes.get(cell, cell.value)


def _arm(ctx: Context, lower: Callable[[], None]) -> _Arm:
    ctx.build.begin()
    ctx.journal.open()
    mark = len(ctx.sharing)
    lower()
    arm = _Arm(ctx.build.end(), ctx.journal.close(), ctx.dead, take_since(ctx.sharing, mark))
    ctx.dead = False
    return arm


def _defined_in(block: ir.Block) -> set[object]:
    defined: set[object] = set(block.statements)
    for statement in block.statements:
        if isinstance(statement, ir.If | ir.Loop | ir.Call):
            defined.update(statement.results)
    return defined


def branch(
    ctx: Context,
    condition: ir.Value,
    then: Callable[[], None],
    otherwise: Callable[[], None],
    check_unset: bool = False,
) -> None:
    """Lower both arms and merge what they changed.

    With `check_unset`, a variable that only one arm sets is checked when read instead of being refused.
    """
    if type(condition) is ir.Const:
        (then if condition.value else otherwise)()
        return
    build, span, node = ctx.build, ctx.build.span, ctx.node
    arms = _arm(ctx, then), _arm(ctx, otherwise)
    build.span, ctx.node = span, node
    ctx.dead = arms[0].dead and arms[1].dead

    merged: list[tuple[Cell, Value, list[Value]]] = []
    for cell in {**arms[0].changes, **arms[1].changes}:
        values = [arm.value_of(cell) for arm in arms]
        if all(value is cell.value or value is DONT_CARE for value in values):
            continue
        if check_unset:
            values = [NOT_YET_SET if value is UNSET else value for value in values]
        merged.append((cell, widen(ctx, values[0], values[1], cell.saves or cell), values))
    ctx.spend(len(merged) // 4)

    blocks = []
    names: list[str] = []
    mark = len(ctx.sharing)
    for side, arm in enumerate(arms):
        build.resume(arm.block)
        yields: list[ir.Value] = []
        for cell, kind, values in merged:
            flatten(ctx, values[side], kind, yields)
            names += [cell.name] * (len(yields) - len(names))
        blocks.append(build.end(yields))
        arm.events += take_since(ctx.sharing, mark)
    if arms[0].events or arms[1].events:
        ctx.sharing.append(Either(arms[0].events, arms[1].events))
    results = iter(build.branch(condition, *_share_outer_values(*blocks), names))
    for cell, kind, _ in merged:
        ctx.journal.set(cell, rebuild(ctx, kind, results))


def _share_outer_values(a: ir.Block, b: ir.Block) -> tuple[ir.Block, ir.Block]:
    """Where one arm does not care and the other yields a value from outside, let both yield that."""
    if not any(type(value) is ir.Undefined for value in (*a.yields, *b.yields)):
        return a, b
    inner = _defined_in(a) | _defined_in(b)

    def shared(own: ir.Block, other: ir.Block) -> ir.Block:
        pairs = zip(own.yields, other.yields, strict=True)
        yields = [y if type(x) is ir.Undefined and y not in inner else x for x, y in pairs]
        return ir.Block(own.statements, tuple(yields))

    return shared(a, b), shared(b, a)


def conditional(
    ctx: Context, condition: ir.Value, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    """The value of one of two expressions; the other is not evaluated."""
    result, write = ctx.journal.cell(""), ctx.journal.set
    branch(ctx, condition, lambda: write(result, then()), lambda: write(result, otherwise()), True)
    if isinstance(result.value, Unusable):
        raise ctx.error(f"this value {result.value.cause}", result.value.hint)
    return result.value


def _flag(cell: Cell) -> ir.Value:
    assert isinstance(cell.value, Scalar)
    return cell.value.value


def jumped(ctx: Context) -> ir.Value:
    """Whether an element is on its way to an exit."""
    result: ir.Value = ir.FALSE
    for exit in ctx.frame.exits:
        if (taken := _flag(exit.taken)) is not ir.FALSE:
            result = ctx.build.op("or", result, taken)
    return result


@contextmanager
def region(ctx: Context, name: str, saved: Sequence[Cell]) -> Iterator[Exit]:
    """Code that can be left by a jump to its end. It may change only `saved` and the hidden variables."""
    exit = Exit(Cell(name, ctx.journal.depth, FALSE, control=True), [*saved, *ctx.hidden])
    span, node, exits = ctx.build.span, ctx.node, ctx.frame.exits
    exits.append(exit)
    yield exit
    exits.pop()
    ctx.build.span, ctx.node = span, node
    taken = _flag(exit.taken)
    if taken is not ir.FALSE:
        for cell, slot in exit.slots.items():
            ctx.journal.set(cell, choose(ctx, ir.TRUE if ctx.dead else taken, slot.value, cell.value, cell))
        ctx.dead = False


def jump(ctx: Context, exit: Exit) -> None:
    if not exit.slots:
        for cell in exit.saved:
            exit.slots[cell] = Cell(cell.name, exit.taken.depth, DONT_CARE, control=True, saves=cell)
    for cell, slot in exit.slots.items():
        ctx.journal.set(slot, cell.value)
    ctx.spend(len(exit.slots) // 4)
    ctx.journal.set(exit.taken, TRUE)
    ctx.dead = True


def in_turn(ctx: Context, pending: deque[T], lower: Callable[[T], None]) -> None:
    """Lower each step for the elements that have not jumped. Groups of steps stand side by side."""
    exits, write = ctx.frame.exits, ctx.journal.set

    def group() -> None:
        while pending and not ctx.dead and all(_flag(exit.taken) is ir.FALSE for exit in exits):
            lower(pending.popleft())

    def later_group() -> None:
        flags = [exit.taken.value for exit in exits]
        for exit in exits:
            write(exit.taken, FALSE)
            for slot in exit.slots.values():
                write(slot, DONT_CARE)
        group()
        for exit, flag in zip(exits, flags, strict=True):
            if _flag(exit.taken) is ir.FALSE:
                write(exit.taken, flag)  # false here too, and it saves merging the two

    def skipped() -> None:
        ctx.dead = True

    group()
    while pending and not ctx.dead:
        branch(ctx, ctx.build.op("not", jumped(ctx)), later_group, skipped)


@dataclass(slots=True)
class _Pass:
    """One try at lowering a loop's body. Its block is left open."""

    index: ir.Variable
    variables: list[ir.Variable]
    changes: dict[Cell, Value]
    stop: ir.Value
    dead: bool


def _holds_value(value: Value) -> bool:
    return value is not UNSET and not isinstance(value, Unusable)


def _lower_pass(ctx: Context, kinds: dict[Cell, Value], body: Callable[[ir.Value], None], name: str) -> _Pass:
    ctx.build.begin()
    ctx.journal.open()
    variables: list[ir.Variable] = []
    for cell, kind in kinds.items():
        own = [ir.Variable(leaf.type, cell.name) for leaf in flatten(ctx, DONT_CARE, kind, [])]
        ctx.journal.set(cell, rebuild(ctx, kind, iter(own)))
        variables += own
    index = ir.Variable(I32, name)
    body(index)
    stop, dead = ir.TRUE if ctx.dead else jumped(ctx), ctx.dead
    ctx.dead = False
    return _Pass(index, variables, ctx.journal.close(), stop, dead)


def _settle(
    ctx: Context, written: Sequence[Cell], body: Callable[[ir.Value], None], name: str
) -> tuple[dict[Cell, Value], _Pass]:
    """Lower the body until the kinds of the variables that it carries stop widening."""
    span, node = ctx.build.span, ctx.node
    site = ctx.site_of(node)
    kinds: dict[Cell, Value] = {}
    for cell in (*written, *[cell for cell in ctx.hidden if (site, f" {cell.name}") in ctx.loop_kinds]):
        if _holds_value(cell.value):
            kinds[cell] = loosen(ctx, cell.value)
            # An outer loop lowers this one again and again. Starting from the last answer keeps that cheap.
            wider = widen(ctx, kinds[cell], ctx.loop_kinds.get((site, _key(cell)), DONT_CARE), cell)
            if is_numeric(wider):
                kinds[cell] = wider
    while True:
        before = ctx.work, ctx.build.size, len(ctx.bindings.scalars), len(ctx.deferred)
        mark = len(ctx.sharing)
        ctx.sharing += [Repeated(())] if mark else []  # so that no read is taken for one before the loop
        attempt = _lower_pass(ctx, kinds, body, name)
        ctx.build.span, ctx.node = span, node
        settled = True
        for cell, value in {} if attempt.dead else attempt.changes.items():
            if cell in kinds or (not cell.control and _holds_value(cell.value) and value is not cell.value):
                wider = widen(ctx, kinds[cell] if cell in kinds else loosen(ctx, cell.value), value, cell)
                if wider is not kinds.get(cell):
                    kinds[cell], settled = wider, False
                    if is_numeric(wider):
                        ctx.loop_kinds[site, _key(cell)] = wider
        if settled:
            return kinds, attempt
        ctx.build.end()
        # Part of the discarded work still counts, which bounds the time that retries can take.
        ctx.work, ctx.build.size = before[0] + (ctx.work - before[0]) // 8, before[1]
        while len(ctx.bindings.scalars) > before[2]:
            ctx.bindings.scalars.popitem()
        del ctx.deferred[before[3] :], ctx.sharing[mark:]


def _key(cell: Cell) -> str:
    return cell.name if cell.scope else f" {cell.name}"  # no variable of the user's starts with a space


def loop(
    ctx: Context,
    count: ir.Value,
    body: Callable[[ir.Value], None],
    written: Sequence[Cell],
    targets: Sequence[Cell] = (),
    open_ended: bool = False,
    rolled: bool = False,
) -> None:
    """Run `body` up to `count` times, or until it jumps.

    `written` are variables that it is expected to change; any others are found out. `targets` are set by
    every pass, so they can be read afterwards on condition that there was one.
    """
    build = ctx.build
    runs = ir.TRUE if open_ended else build.op("gt", count, ir.ZERO)
    if runs is ir.FALSE:
        return
    for cell in targets if runs is ir.TRUE else ():
        ctx.journal.set(cell, UNSET)  # so that its old type does not widen its new one
    mark = len(ctx.sharing)
    kinds, last = _settle(ctx, written, body, targets[0].name if len(targets) == 1 else "")

    yields: list[ir.Value] = []
    for cell, kind in kinds.items():
        flatten(ctx, DONT_CARE if last.dead else last.changes[cell], kind, yields)
    # The other variables only pass out of the loop: the flags and slots of exits, and what it sets afresh.
    outgoing: list[tuple[Cell, Value, list[ir.Value]]] = []
    unusable: list[tuple[Cell, Value]] = []
    for cell, value in last.changes.items():
        if cell in kinds and _holds_value(kinds[cell]):
            continue
        if not cell.control:
            value = DONT_CARE if last.dead else value
            if runs is not ir.TRUE and cell not in targets:
                unusable.append((cell, widen(ctx, kinds.get(cell, cell.value), value)))
                continue
        kind = widen(ctx, value, DONT_CARE, cell.saves or cell)
        outgoing.append((cell, kind, flatten(ctx, value, kind, [])))
    block, events = build.end(), take_since(ctx.sharing, mark)

    initial: list[ir.Value] = []
    for cell, kind in kinds.items():
        flatten(ctx, cell.value, kind, initial)
    ctx.sharing += [Repeated(events)] if events else []
    variables = list(last.variables)
    inner = _defined_in(block) | {last.index, *variables}
    places: dict[tuple[ir.Value, bool], int] = {}
    for cell, _, leaves in outgoing:
        is_flag = cell.control and cell.saves is None
        for leaf in leaves:
            if (leaf is not ir.FALSE if is_flag else leaf in inner) and (leaf, is_flag) not in places:
                places[leaf, is_flag] = len(variables)
                variables.append(ir.Variable(leaf.type, cell.name))
                initial.append(ir.FALSE if is_flag else ir.undefined(leaf.type))
                yields.append(leaf)
    block = ir.Block(block.statements, (*yields, last.stop))
    results = build.loop(count, last.index, variables, initial, block, open_ended, rolled)

    carried = iter(results)
    for cell, kind in kinds.items():
        ctx.journal.set(cell, _ended(rebuild(ctx, kind, carried)))
    for cell, kind, leaves in outgoing:
        is_flag = cell.control and cell.saves is None
        numbers = [results[places[leaf, is_flag]] if (leaf, is_flag) in places else leaf for leaf in leaves]
        value = rebuild(ctx, kind, iter(numbers))
        if runs is not ir.TRUE and not cell.control:
            value = choose(ctx, runs, value, NOT_YET_SET) if value is not DONT_CARE else NOT_YET_SET
        ctx.journal.set(cell, value)
    for cell, value in unusable:
        ctx.journal.set(cell, value)
    ctx.dead = last.dead and runs is ir.TRUE


def _ended(value: Value) -> Value:
    if isinstance(value, Scalar):
        value.from_zero = False
    return value
