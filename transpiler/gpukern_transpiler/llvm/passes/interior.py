"""Simplifies a program for the interior of a row, and says which elements of the row that is.

The pass guesses: that an index is in range, that a clamp does nothing, that `x == 0` is false. Each guess
adds conditions on `thread.x` and on values that are the same for the whole row. The generated code solves
them once for a row, and gives the elements outside to the general program. So a bad guess only costs time.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ... import ir
from ...passes.prune import prune
from ...passes.rewrite import Rewriter
from ...types import INDEX, INT_MAX, INT_MIN
from ..affine import Affine, AffineForms, X, Y, combined

_WIDEST_BORDER = 32  # a larger literal that is compared with `thread.x` may be either end, or the middle
_DEEPEST_TWIN = 6  # operations
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


@dataclass(frozen=True, slots=True)
class Interior:
    """`program` is right for the elements at which no condition is negative."""

    program: ir.Program
    conditions: tuple[Affine, ...] = ()
    # The axes of accesses whose index is in range for such an element, even in an arm that it does not take.
    inside: frozenset[tuple[ir.Statement, int]] = frozenset()
    steady: tuple[ir.Value, ...] = ()  # what the whole row shares, and so can be computed ahead of it
    interleaved: frozenset[ir.Load] = frozenset()  # see `channels.py`
    leftovers: frozenset[ir.Statement] = frozenset()  # the reads of the few passes after a loop's last strip


def interior_of(program: ir.Program) -> Interior:
    guesser = _Guesser(program)
    result = prune(guesser.program(program))
    steady = [s for s in result.body.statements if isinstance(s, ir.Value) and s in guesser.steady]
    return Interior(result, tuple(guesser.conditions.values()), frozenset(guesser.inside), tuple(steady))


def _is_size(value: ir.Value) -> bool:
    return type(value) is ir.Uniform and value.source.kind in ("length", "extent")


def _is_position(index: ir.Value) -> bool:
    return isinstance(index, ir.Coord | ir.Const)


def _extremes(form: Affine) -> tuple[int, int]:
    """The least and the most that a form can be in any call."""
    least = most = form.constant
    for value, factor in form.terms.items():
        low = 0 if type(value) is ir.Coord or _is_size(value) else INT_MIN
        ends = low * factor, (INT_MAX - (type(value) is ir.Coord)) * factor
        least, most = least + min(ends), most + max(ends)
    return least, most


def _fits(*forms: Affine) -> list[Affine]:
    return [side for form in forms for side in (form - INT_MIN, form * -1 + INT_MAX)]


def _in_range(index: Affine, length: Affine) -> list[Affine]:
    return [index, length - index - 1, length * -1 + INT_MAX]


class _Guesser(Rewriter):
    def __init__(self, program: ir.Program) -> None:
        super().__init__()
        statements = list(ir.walk(program.body))
        indices = [i for s in statements if isinstance(s, ir.Load | ir.Recall | ir.Write) for i in s.indices]
        self.arrays = program.arrays
        self.addressing = ir.reachable(indices, {op: op.args for op in statements if type(op) is ir.Op})
        self.forms = AffineForms()
        # The statements that are the same for a whole row, and whether each depends on `thread.y`.
        self.steady: dict[ir.Value, bool] = {}
        self.counts: dict[ir.Value, Affine] = {}  # of the enclosing loops, by index, from the outermost
        self.guards = 0  # enclosing branches and loops that may stop early
        self.conditions: dict[object, Affine] = {}
        self.inside: set[tuple[ir.Statement, int]] = set()

    def is_steady(self, value: ir.Value) -> bool:
        return value in self.steady or (
            value is not X and isinstance(value, ir.Const | ir.Uniform | ir.Coord)
        )

    def noted(self, value: ir.Value) -> ir.Value:
        """Record whether a new value is steady. The builder may have made some of its operands too."""
        if isinstance(value, ir.Op | ir.Load) and value not in self.steady:
            operands = ir.operands_of(value)
            for node in (*[operand for operand in operands if type(operand) is ir.Op], value):
                if all(map(self.is_steady, ir.operands_of(node))):
                    self.steady[node] = bool(self.tile_axes(ir.operands_of(node)))
        return value

    def tile_axes(self, values: Iterable[ir.Value]) -> set[ir.Value]:
        """Those of a tile's two axes on which any of these depend. Each is `thread.x`, steady or an index."""
        return {Y if self.steady.get(value) else value for value in values}.intersection((X, Y))

    def moves(self, form: Affine) -> bool:
        """Whether a guess about it is worth making. A guard may be there to keep a loop's index in range."""
        return X in form.terms or (not self.guards and any(index in form.terms for index in self.counts))

    def assume(self, forms: Sequence[Affine], even_idle: bool = False) -> bool:
        """Make it a condition that none of these is negative on any pass of a loop, if that can be done.

        `even_idle` includes the passes that an element sits out, while others of its tile make them.
        """
        pending, accepted = list(forms), []
        while pending:
            form = pending.pop()
            for index, count in reversed(self.counts.items()):
                factor, form = form.factor(index), form.without(index)
                if factor < 0:
                    if even_idle and self.tile_axes(form.terms) & self.tile_axes(count.terms):
                        return False
                    form += (count - 1) * factor
                    pending.append(count - INT_MIN)  # else it would wrap, to more than its form
            if not form.is_modest or not all(v is X or self.is_steady(v) for v in form.terms):
                return False
            least, most = _extremes(form)
            if most < 0:
                return False
            if least < 0:
                accepted.append(form)
        for form in accepted:
            key = frozenset(form.terms.items())
            if form.constant <= self.conditions.get(key, form).constant:
                self.conditions[key] = form
        return True

    def op(self, op: ir.Op) -> ir.Value:
        args = self.each(op.args)
        guess = None
        if args[0].type.is_signed and args[0].type.is_wide and op in self.addressing:
            guess = self.narrow_position(op.name, args)
        elif len(args) == 2 and args[0].type is INDEX and op.name not in ("add", "sub", "mul"):
            a, b = self.forms[args[0]], self.forms[args[1]]
            if self.moves(a) or self.moves(b):
                if op.type.is_bool:
                    guess = self.outcome(op.name, a, b)
                elif op in self.addressing:
                    guess = self.position(op.name, *args)
        return self.noted(guess or self.build.op(op.name, *args))

    def outcome(self, name: str, a: Affine, b: Affine) -> ir.Value | None:
        if name == "in_range":
            return ir.TRUE if self.assume(_in_range(a, b)) else None
        if name in ("add_fits", "sub_fits", "mul_fits"):
            exact = combined(name.removesuffix("_fits"), a, b)
            return ir.TRUE if exact is not None and self.assume(_fits(a, b, exact)) else None
        sign = self.usual_sign(a - b) if name in _COMPARISONS else 0
        if sign < 0:
            name, a, b = _MIRRORED.get(name, name), b, a
        if sign and self.assume([a - b - (name not in ("lt", "ge")), *_fits(a, b)]):
            return ir.TRUE if name in ("gt", "ge", "ne") else ir.FALSE
        return None

    def usual_sign(self, difference: Affine) -> int:
        """The sign away from the ends of a row, or 0 if the difference does not look like a test for one."""
        step = difference.factor(X)
        others = [v for v in difference.terms if v is not X and v not in self.counts]
        sizes = [difference.factor(value) for value in others if _is_size(value)]
        if abs(step) != 1 or abs(difference.constant) > _WIDEST_BORDER:
            return 0
        if any(type(value) is not ir.Uniform for value in others):
            return 0
        if sizes:
            return -step if sizes == [-step] else 0
        return step if not others or any(index in difference.terms for index in self.counts) else 0

    def position(self, name: str, first: ir.Value, second: ir.Value) -> ir.Value | None:
        """What a clamp, a wrap or a count from the end gives in the interior."""
        a, b = self.forms[first], self.forms[second]
        if name in ("min", "max") and (X in a.terms) != (X in b.terms):
            moving, (index, limit) = (first, (a, b)) if X in a.terms else (second, (b, a))
            if name == "min" and not limit.terms and limit.constant < _WIDEST_BORDER:
                return None
            margin = limit - index if name == "min" else index - limit
            return moving if self.assume([margin, *_fits(a, b)]) else None
        if name in ("min", "max") and a.factor(X) * b.factor(X) < 0:  # an index and its mirror image
            forward, (index, image) = (first, (a, b)) if a.factor(X) > 0 else (second, (b, a))
            margin = image - index if name == "min" else index - image
            return forward if self.assume([margin, *_fits(a, b)]) else None
        if name == "from_end":
            if a.constant < 0 and all(factor < 0 for factor in a.terms.values()):
                counts_back = self.assume([a * -1 - 1, *_fits(a)])
                return self.build.op("add", first, second) if counts_back else None
            return first if self.assume([a, *_fits(a)]) else None
        if name in ("mod", "natural_mod") and X in a.terms and type(second) is ir.Uniform:
            return first if self.assume(_in_range(a, b)) else None
        return None

    def narrow_position(self, name: str, args: Sequence[ir.Value]) -> ir.Value | None:
        """The same for int64 arithmetic that no proof has narrowed. The guess is that it fits an int32."""
        if name not in ("clamp_to_index", "min", "max", "mod") or all(map(self.is_steady, args)):
            return None
        twins = [twin for arg in args if (twin := self.twin(arg)) is not None]
        if len(twins) < len(args):
            return None
        if name == "clamp_to_index":
            return twins[0]
        position = self.position(name, *twins)
        return position and self.build.op("to_int64", position)

    def twin(self, wide: ir.Value, depth: int = 0) -> ir.Value | None:
        """An int32 that equals an int64 in the interior."""
        if type(wide) is ir.Const:
            return ir.const(INDEX, wide.value) if INDEX.holds(wide.value) else None
        if type(wide) is ir.Op and wide.name == "to_int64" and wide.args[0].type is INDEX:
            return wide.args[0]
        if type(wide) is ir.Op and wide.name in ("add", "sub", "neg", "mul") and depth < _DEEPEST_TWIN:
            twins = [twin for arg in wide.args if (twin := self.twin(arg, depth + 1)) is not None]
            forms = [self.forms[twin] for twin in twins]
            exact = combined(wide.name, *forms) if len(twins) == len(wide.args) else None
            if exact is not None and self.assume(_fits(*forms, exact)):
                return self.noted(self.build.op(wide.name, *twins))
        if not self.is_steady(wide):
            return None
        clamped = self.noted(self.build.op("clamp_to_index", wide))
        return clamped if self.assume(_fits(self.forms[clamped] - 1, self.forms[clamped] + 1)) else None

    def load(self, load: ir.Load) -> ir.Value:
        result = self.noted(super().load(load))
        assert isinstance(result, ir.Load)
        self.guess_inside(result)
        return result

    def recall(self, recall: ir.Recall) -> ir.Value:
        result = super().recall(recall)
        assert isinstance(result, ir.Recall)
        self.guess_inside(result)
        return result

    def write(self, write: ir.Write) -> None:
        result = replace(
            write, indices=tuple(self.each(write.indices)), values=tuple(self.each(write.values))
        )
        self.build.add(result)
        self.guess_inside(result)

    def guess_inside(self, access: ir.Load | ir.Recall | ir.Write) -> None:
        forms, use = [self.forms[index] for index in access.indices], self.arrays[access.array].use
        lengths = [self.forms[ir.length(access.array, axis)] for axis in range(len(forms))]
        # Lanes that read different rows fetch several neighbours at once, which must all be there.
        in_windows = any(X in form.terms or not all(map(self.is_shared, form.terms)) for form in forms[:-1])
        in_windows = in_windows and use in (None, "own")
        for axis, (form, length) in enumerate(zip(forms, lengths, strict=True)):
            wanted = self.moves(form) or (in_windows and axis == len(forms) - 1)
            # A load's index can be forced into range, but a write's would need a mask.
            wanted = wanted or (use is not None and (not self.guards or _is_position(access.indices[axis])))
            if wanted and self.assume([*_in_range(form, length), *[n - 1 for n in lengths]], even_idle=True):
                self.inside.add((access, axis))

    def is_shared(self, value: ir.Value) -> bool:
        return value in self.counts or self.is_steady(value)

    def branch(self, branch: ir.If) -> Sequence[ir.Value]:
        is_guard = type(self.value(branch.condition)) is not ir.Const
        self.guards += is_guard
        results = super().branch(branch)
        self.guards -= is_guard
        return [self.noted(result) for result in results]

    def one_pass(self, loop: ir.Loop, index: ir.Value, carried: Sequence[ir.Value]) -> list[ir.Value]:
        may_stop = loop.body.yields[-1] is not ir.FALSE
        if not loop.open_ended:
            self.counts[index] = self.forms[self.value(loop.count)]
        self.guards += may_stop
        yields = super().one_pass(loop, index, carried)
        self.guards -= may_stop
        self.counts.pop(index, None)
        return yields
