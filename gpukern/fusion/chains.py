"""Inside `combine`, a call is put off until something needs its result, in case the next can absorb it.

A texture's storage is then only a promise, with a `Recipe`. All of this runs through `Engine.perform`.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from .. import debug, profiling
from ..backends.base import Scalars
from ..calls import launch
from ..calls.plans import Plan
from ..engine import Engine
from ..operands import HostArray, Operand
from ..pool import Claim, Storage, is_handle
from ..sites import Site
from ..texture import Texture, make_claim, make_texture
from .steps import Pattern, Step, plan_together

# Limits on one fused shader, which keep its size and the memory that it holds up bounded.
_MOST_STEPS = 64
_MOST_STATEMENTS = 400
_MOST_SOURCES = 6
_MOST_PATTERNS = 64  # remembered for one last step

_NOTHING: frozenset[Any] = frozenset()


@dataclass
class Allowance:
    """The fused programs that one combined function may still compile.

    Calls in an order that never repeats would otherwise spend far more on compiling than they save.
    """

    compiles: int = 32


class Recipe:
    """A call that has not been drawn, with claims on what it reads.

    `steps`, `size`, `loops` and `sources` are totals over it and the calls that it may absorb. The sources
    are storages, and the plans of the steps that uploaded a host array.
    """

    __slots__ = (
        *("__weakref__", "combination", "debug", "engine", "holds", "loops", "promises", "scalars", "size"),
        *("sources", "step", "steps"),
    )

    def __init__(
        self, combination: Combination, engine: Engine, step: Step, scalars: Scalars, debug: bool
    ) -> None:
        self.combination, self.engine, self.step, self.scalars = combination, engine, step, scalars
        self.debug = debug
        self.steps, self.size, self.loops, self.sources = 1, step.size, step.loops, _NOTHING
        self.holds: list[Claim | None] = []
        self.promises: list[Storage] = []

    def absorb(self, other: Recipe) -> bool:
        sources = self.sources | other.sources if self.sources else other.sources
        if (
            self.steps + other.steps > _MOST_STEPS
            or self.size + other.size > _MOST_STATEMENTS
            or len(sources) > _MOST_SOURCES
            or (self.loops and other.loops)
            or self.step.plan in other.sources  # a loop that uploads on each pass would hold every copy
            or self.step.plan.shape != other.step.plan.shape
        ):
            return False
        self.steps += other.steps
        self.size += other.size
        self.loops |= other.loops
        self.sources = sources
        return True

    def draw(self) -> None:
        """Make its promises good, in one draw with the earlier calls that nothing else can still read."""
        pattern: list[tuple[Step, tuple[int, ...]]] = []
        sources: dict[object, int] = {}
        recipes: list[Recipe] = []
        self._gather(pattern, sources, recipes)
        plan = self._fused_plan(tuple(pattern), len(sources)) if len(recipes) > 1 else None
        if plan is None:
            for recipe in recipes:
                recipe._run(
                    recipe.step.plan,
                    recipe.scalars,
                    [hold.storage if hold else None for hold in recipe.holds],
                )
                recipe._finish()
            return
        scalars = tuple([scalar for recipe in recipes for scalar in recipe.scalars])
        self._run(plan, scalars, [source if isinstance(source, Storage) else None for source in sources])
        # As `_finish` for each, but no promise among them needs telling that it is no longer wanted.
        for recipe in recipes:
            recipe.combination.pending.pop(recipe, None)
            for hold in recipe.holds:
                if hold is not None and (storage := hold.storage) is not None:
                    if storage.recipe is None:
                        self.engine.pool.release(hold)
                    else:
                        storage.claims.clear()
            recipe.holds = recipe.promises = ()  # type: ignore[assignment]

    def _gather(
        self, pattern: list[tuple[Step, tuple[int, ...]]], sources: dict[object, int], recipes: list[Recipe]
    ) -> None:
        links: list[int] = []
        absorbed: dict[Storage, int] = {}
        holds = self.holds
        for hold in holds:
            storage = hold.storage if hold else None
            if storage is not None and storage.recipe is not None:
                if storage not in absorbed and (len(storage.claims) == 1 or storage.claims.issubset(holds)):
                    storage.recipe._gather(pattern, sources, recipes)
                    absorbed[storage] = ~(len(recipes) - 1)
                if storage in absorbed:
                    links.append(absorbed[storage])
                    continue
                storage.recipe.draw()
                storage = hold.storage if hold else None
            links.append(sources.setdefault(storage or object(), len(sources)))
        pattern.append((self.step, tuple(links)))
        recipes.append(self)

    def _fused_plan(self, pattern: Pattern, sources: int) -> Plan | None:
        fused, allowance, backend = self.step.fused, self.combination.allowance, self.engine.backend
        plan = fused.get(pattern)
        if plan is None and allowance.compiles > 0 and sources <= 2 * _MOST_SOURCES:
            if len(fused) >= _MOST_PATTERNS:
                del fused[next(iter(fused))]
            before, start = backend.programs.compiles, perf_counter()
            plan = fused[pattern] = plan_together(backend, pattern)
            profiling.charge(plan.program.name, compile=perf_counter() - start)
            allowance.compiles -= backend.programs.compiles - before
            if self.debug and backend.programs.compiles > before:
                debug.log(f"compile: {len(pattern)} calls of {plan.program.name}, fused, over {plan.shape}")
        return plan

    def _run(self, plan: Plan, scalars: Scalars, inputs: Sequence[Storage | None]) -> None:
        outputs = [self.engine.pool.acquire(footprint) for footprint in plan.outputs]
        launch.draw(self.engine, plan, scalars, inputs, outputs)
        for promise, storage in zip(self.promises, outputs, strict=True):
            storage.claims = promise.claims
            for claim in storage.claims:
                claim.storage = storage
            if not storage.claims:
                self.engine.pool.give_back(storage)

    def _finish(self) -> None:
        if self.combination.pending.pop(self, False) is None:
            for hold in self.holds:
                if hold is not None:
                    self.engine.pool.release(hold)
            self.holds, self.promises = [], []

    def claims(self) -> list[Claim]:
        return [claim for promise in self.promises for claim in list(promise.claims)]

    def abandon(self) -> None:
        """Nothing can read its result any more. If it might fault it is still drawn, for `finish()`."""
        combination = self.combination
        if self in combination.pending and self.step.can_fault and combination.open:
            combination.unwanted.append(self)
        else:
            self._finish()


class Combination:
    """One run of a combined function."""

    def __init__(self, allowance: Allowance) -> None:
        self.allowance = allowance
        self.open = True
        self.pending: dict[Recipe, None] = {}
        self.unwanted: list[Recipe] = []

    def call(
        self,
        engine: Engine,
        plan: Plan,
        scalars: Scalars,
        operands: Sequence[Operand],
        site: Site,
        debug: bool,
    ) -> list[Texture]:
        backend = engine.backend
        if backend.runs_function or plan.routine is None or not backend.optimisations.fusion:
            trails = launch.trails_for(plan, {})  # new ones: the kernel's previous result plays no part
            return launch.to_textures(engine, plan, scalars, operands, trails, True, site, [])
        if self.unwanted:
            self._draw_unwanted(engine)
        step = plan.notes.get(Step) or plan.notes.setdefault(Step, Step(plan))
        recipe = Recipe(self, engine, step, scalars, debug)
        holds = recipe.holds
        for operand in operands:
            number = len(holds)
            if type(operand) is Texture:
                claim = operand._claim
                source = claim.storage
                if source is None or claim.fate or operand._engine is not engine:
                    source = launch.storage_of(engine, operand, plan.program.arrays[number].name)
                if source.recipe is None or not (step.in_place[number] and recipe.absorb(source.recipe)):
                    source = operand._drawn()
                    recipe.sources |= {source}
            elif footprint := plan.inputs[number]:
                assert isinstance(operand, HostArray)
                source = launch.upload(engine, operand, footprint, plan.program.name)
                recipe.sources |= {source, plan}
            else:
                source = None
            holds.append(make_claim(recipe, engine, source, None) if source else None)
        textures = []
        for footprint in plan.outputs:
            recipe.promises.append(promise := Storage(None, footprint))
            promise.recipe = recipe
            textures.append(make_texture(engine, promise, site))
        self.pending[recipe] = None
        if len(textures) > 1:
            recipe.draw()
        return textures

    def _draw_unwanted(self, engine: Engine) -> None:
        for recipe in [recipe for recipe in self.unwanted if recipe.engine is engine]:
            self.unwanted.remove(recipe)
            if recipe in self.pending:
                recipe.draw()

    def draw_all(self) -> None:
        """Latest first, so that each may still absorb those before it."""
        while self.pending:
            recipe = next(reversed(self.pending))
            if recipe.engine.ended is None:
                recipe.engine.perform(self._draw_if_pending, recipe)
                continue
            # Its GPU was reset or destroyed meanwhile. As for any texture, that only matters if it is used.
            self.pending.pop(recipe, None)
            for claim in recipe.claims():
                claim.storage = None

    def _draw_if_pending(self, recipe: Recipe) -> None:
        if recipe in self.pending:
            recipe.draw()

    def close(self) -> None:
        """What is still pending, after an exception, is drawn if and when it is read."""
        self.open = False
        for recipe in self.unwanted:
            if recipe.engine.ended is None:
                recipe.engine.perform(recipe.abandon)
        self.unwanted.clear()


open_combination: ContextVar[Combination | None] = ContextVar("gpukern combination", default=None)


def draw_put_off() -> None:
    """Draw the calls that the running combined function, if any, has made so far."""
    if (combination := open_combination.get()) is not None and combination.open:
        combination.draw_all()


def promised_claims(engine: Engine) -> list[Claim]:
    """Those of the running combined function's live handles that the pool does not know of yet."""
    combination = open_combination.get()
    recipes = [] if combination is None else list(combination.pending)
    return [c for recipe in recipes if recipe.engine is engine for c in recipe.claims() if is_handle(c)]
