"""When recorded work is run: when a value is needed, or enough of it has piled up.

A cell is what an array and its views share. Reading takes its node, and writing replaces it. Whenever
anything is run, the nodes of all live cells are stored with it. So work on the same arrays can be fused, and
nothing is held for longer than a batch. Only a broadcast stays pending, since it may never need the room.

Work that has piled up is not all run: the batch ends where `cuts.py` says, and the rest starts the next one.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from weakref import ref

from gpukern_transpiler import ir

from ..calls.plans import Planner
from ..core.compiling import with_deep_recursion
from ..core.sites import Site, caller
from ..errors import DeletedTextureError, GpuKernError
from ..runtime.engine import Engine
from ..runtime.ownership import hand_over, open_scope
from ..storage.pool import Pool
from ..storage.storage import Reference
from .cuts import Timeline
from .interpreter import Interpreted
from .lowering import fingerprint
from .nodes import NEVER, Node, Number, Source
from .patches import with_patches
from .schedules import Compiled
from .steps import Step, in_order, outline, spread, steps_of

T = TypeVar("T")

_BATCH = 384  # operations
_SHORTEST_BATCH = _BATCH // 4
_LONGEST_PENDING = 48  # steps of a broadcast that is left pending
LARGEST_INTERPRETED = 1024  # elements; up to here machine code would never repay its compiling
_MOST_HELD = 2**24  # bytes that pending work may hold on to
_MOST_SCHEDULES = 128
_MOST_LOWERED = 2048  # programs in all of them. A loop whose slices grow has new ones for each pass
_MOST_PLANNERS = 256


class Cell:
    """Made by `new_cell`."""

    __slots__ = ("__weakref__", "engine", "node", "reference")
    engine: Engine
    node: Node
    reference: Reference | None  # to no storage: it is how a scope knows the cell

    def assign(self, node: Node) -> None:
        self.node = node
        graph = graph_of(self.engine)
        node.time = graph.start + len(graph.cells)
        graph.cells.append(ref(self))
        if len(graph.cells) > _BATCH:
            graph.keep_up(self.engine)

    def end(self, reason: str) -> None:
        """`reason` completes the sentence "this array ...", in the error for any later use."""
        if type(self) is Cell:
            form = self.node.form
            self.node = Node(Source(form), (), f"this {form} array {reason}")
            self.__class__ = EndedCell
            self.engine.catch_up()


class EndedCell(Cell):
    __slots__ = ()

    @property
    def node(self) -> Node:
        raise DeletedTextureError(vars(Cell)["node"].__get__(self).value)

    @node.setter
    def node(self, node: Node) -> None:
        raise DeletedTextureError(vars(Cell)["node"].__get__(self).value)


def new_cell(engine: Engine, node: Node) -> Cell:
    """It belongs to the scope that is open, if there is one."""
    cell = Cell()
    cell.engine, cell.node, cell.reference = engine, node, None
    if (owner := open_scope.get()) is not None:
        cell.reference = reference = Reference(cell, engine.pool.on_drop)
        reference.storage = reference.site = reference.scope = reference.end_reason = None
        hand_over(reference, owner)
    graph = engine.notes.get(Graph) or graph_of(engine)
    cells = graph.cells
    node.time = graph.start + (count := len(cells))
    cells.append(ref(cell))
    if count >= _BATCH:
        graph.keep_up(engine)
    return cell


class Batch(NamedTuple):
    schedule: Compiled | Interpreted
    following: int  # the slot of the first step that it leaves for the next batch, or -1


class Graph:
    """What an engine knows of its pending work, and the schedules that it has made."""

    def __init__(self) -> None:
        self.cells: list[ref[Cell]] = []  # one entry for each node that they have been given
        self.left: list[ref[Cell]] = []  # those whose broadcasts were left pending, and some that have gone
        self.most_left = _BATCH  # before those are weeded out
        self.start = 0  # the time of the first entry in `cells`
        self.in_use = 0  # the fewest bytes that the pool has been seen to lend since the last batch
        self.schedules: dict[Hashable, Batch] = {}
        self.planners: dict[Hashable, Planner] = {}

    def keep_up(self, engine: Engine) -> None:
        engine.perform(engine.backend.batch, self.run, engine, (), caller(), True)

    def run(self, engine: Engine, needed: Sequence[Node], site: Site, may_cut: bool = False) -> None:
        """Store the needed nodes, and those of the live cells. This runs through `Engine.perform`."""
        references, start, self.cells = self.cells, self.start, []
        self.start += len(references)
        batch, nodes = self.prepare(engine, needed, pending(references), start if may_cut else None)
        if batch is not None:
            done = (
                max(nodes[batch.following].time - start, _SHORTEST_BATCH) if batch.following >= 0 else NEVER
            )
            batch.schedule.run(engine, nodes, site)
            references, rest = references[:done], references[done:]
            self.cells[:0] = rest
            self.start -= len(rest)
            engine.pool.collect()
        self.in_use = engine.pool.bytes_in_use
        self.left += [ref(cell) for cell in pending(references) if type(cell.node.operation) is not Number]
        if len(self.left) > self.most_left:
            self.left = list(map(ref, dict.fromkeys(pending(self.left))))
            self.most_left = 2 * len(self.left) + _BATCH

    def holds_too_much(self, pool: Pool) -> bool:
        grown = pool.bytes_in_use - self.in_use
        if grown <= 0:
            self.in_use += grown
            return False
        return grown >= allowance(pool)

    def let_go(self, engine: Engine, site: Site) -> None:
        if self.holds_too_much(engine.pool):  # which by now has taken back what was dropped
            self.run(engine, (), site)

    def prepare(
        self, engine: Engine, needed: Sequence[Node], cells: Sequence[Cell], start: int | None = None
    ) -> tuple[Batch | None, list[Node]]:
        """The batch, if there is anything to do, and the node for each of its slots.

        Given the time at which it starts, it may leave the latest work for the next.
        """
        nodes = list(dict.fromkeys([node for node in needed if node.reference is None]))
        count = len(nodes)
        nodes = list(dict.fromkeys(nodes + [cell.node for cell in cells]))
        if not nodes:
            return None, nodes
        if engine.backend.in_host_memory and engine.verdicts.pending:
            engine.settle()
        held, items = len(nodes), outline(nodes)

        def make() -> Batch:
            steps = [step._replace(time=node.time) for step, node in zip(steps_of(items), nodes, strict=True)]
            wanted, following = (range(held), -1) if start is None else _cut(steps, range(held), start)
            kept = self.schedules
            while sum(batch.schedule.programs for batch in kept.values()) > _MOST_LOWERED:
                del kept[next(iter(kept))]
            return Batch(self.schedule(engine, steps, wanted, count), following)

        return _remembered(self.schedules, (count, held, start is None, items), make, _MOST_SCHEDULES), nodes

    def schedule(
        self, engine: Engine, steps: list[Step], held: Sequence[int], needed: int
    ) -> Compiled | Interpreted:
        backend = engine.backend
        order = in_order(steps, held)
        broadcasts = spread(steps, order)

        def may_wait(slot: int) -> bool:
            if type(steps[slot].operation) is Number:
                return True
            if slot not in broadcasts:
                return False
            own = in_order(steps, [slot])
            if len(own) > _LONGEST_PENDING or any(steps[each].operation.fault for each in own):
                return False
            # `outer(a[0], a[1])` would hold on to all of `a`.
            sizes = [steps[each].operation.form.nbytes for each in own if each not in broadcasts]
            return max(sizes, default=0) <= steps[slot].operation.form.nbytes

        def planner_of(program: ir.Program) -> Planner:
            key = fingerprint(program)
            return _remembered(self.planners, key, lambda: Planner(backend, program, None), _MOST_PLANNERS)

        wanted = [slot for slot in held if slot < needed or not may_wait(slot)]
        if backend.in_host_memory:
            steps, patched = with_patches(steps, wanted)
            wanted = list(dict.fromkeys(wanted + patched))
        operations = [steps[slot].operation for slot in in_order(steps, wanted)]
        is_small = all(operation.work <= LARGEST_INTERPRETED for operation in operations)
        suits_numpy = not backend.compiles or (is_small and backend.optimisations.interpret)
        if backend.in_host_memory and suits_numpy and all(operation.has_numpy for operation in operations):
            return Interpreted(steps, wanted)
        return with_deep_recursion(Compiled, backend, steps, wanted, planner_of)


def _cut(steps: Sequence[Step], held: Sequence[int], start: int) -> tuple[Sequence[int], int]:
    """The slots that a batch stores, and `Batch.following`."""
    line = Timeline(steps, held)
    late = range(start + _SHORTEST_BATCH, NEVER)
    places = [place for place, slot in enumerate(line.slots) if steps[slot].time in late]
    place = line.narrowest([*places, len(line.slots)])
    empty = [slot for slot in held if not steps[slot].operation.form.size]  # the line lacks their operands
    passing = list(dict.fromkeys(line.passing(place) + empty))
    return passing, line.slots[place] if place < len(line.slots) else -1


def pending(references: Sequence[ref[Cell]]) -> list[Cell]:
    """Those that are live, and whose nodes are not stored."""
    return [cell for each in references if type(cell := each()) is Cell and cell.node.reference is None]


def _remembered(table: dict[Any, T], key: Hashable, make: Callable[[], T], most: int) -> T:
    """From a table that keeps the most recently used."""
    found = table.pop(key, None) or make()
    table[key] = found
    if len(table) > most:
        del table[next(iter(table))]
    return found


def graph_of(engine: Engine) -> Graph:
    graph: Graph = engine.notes.get(Graph) or engine.notes.setdefault(Graph, Graph())
    return graph


def allowance(pool: Pool) -> int:
    """How many bytes it may cost to put work off."""
    return _MOST_HELD if pool.memory_limit is None else min(pool.memory_limit // 8, _MOST_HELD)


def make_room(engine: Engine) -> None:
    """Before something is stored outside a batch: run the pending work, if that may hold much of its like."""
    graph = graph_of(engine)
    if graph.holds_too_much(engine.pool):
        with suppress(GpuKernError):  # the array that it concerns raises it when it is read
            engine.perform(engine.backend.batch, graph.let_go, engine, caller())


def compute(engine: Engine, *nodes: Node) -> None:
    """Have these nodes stored, and make room for what is about to be made from them."""
    if all(node.reference is not None for node in nodes):
        make_room(engine)
        return
    graph, site = graph_of(engine), caller()
    has_others = bool(graph.cells)
    try:
        engine.perform(engine.backend.batch, graph.run, engine, nodes, site)
        return
    except GpuKernError:
        if not has_others or engine.ended:
            raise
    # The cause may be some other array's, which will raise again if it is read.
    engine.perform(engine.backend.batch, graph.run, engine, nodes, site)


def compute_all(engine: Engine) -> None:
    """Have every live array stored, apart from the broadcasts that have already served their purpose."""
    if (graph := engine.notes.get(Graph)) is not None:
        engine.perform(engine.backend.batch, graph.run, engine, (), caller())
        cells = pending(graph.left)
        for first in range(0, len(cells), _BATCH):
            compute(engine, *[cell.node for cell in cells[first : first + _BATCH] if not cell.node.seen])
