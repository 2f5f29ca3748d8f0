"""The compute shaders of a kernel that writes: its own, and one that settles each account in the ledger."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ... import ir
from ...building.cost import cost_of
from ...compiler import Declined, Optimisations
from ...errors import Span
from ...passes.hoist import hoist
from ...passes.prove import Fact
from ...passes.prune import prune
from ...passes.specialise import specialise
from ..body import FIRST_CHECK, comment
from ..dialect import Dialect
from ..formats import image_format, kind, plane_texels, stored, texel_numbers
from ..layout import WORDS, LayoutWord, Packing
from ..library import prelude
from ..nests import NestWriter
from ..passes.addressing import word
from ..passes.by_four import unroll_by_four
from ..passes.expand import expand
from ..passes.pack import suits_lock_step
from ..shader import BUDGET_PROBE, VERTEX, Shader, add_report, host_numbers, indent, may_loop
from ..spellings import to_bits, type_name, word_count
from .ledger import AccountWord, Cell, Keeping, Rule, rule_for
from .outputs import outputs_as_arrays
from .own import pack, shares_texels

_GROUP, _GROUP_WITH_LOOPS = 256, 64  # invocations; smaller groups spread a few long elements over more cores
PRIVATE_GROUP = 8
_INVOCATION = (
    "int(gl_GlobalInvocationID.x + gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x)"
)


@dataclass(frozen=True, slots=True)
class WritingShader:
    """It does the texels, or elements, whose numbers are in the uniform `gk_range`.

    The ledger is image 0, and the planes of its `images` follow.
    """

    shader: Shader
    group: int  # invocations in a work group
    images: tuple[int, ...]  # the arrays that it changes where they lie
    surveys: bool = False  # it is run twice, first with the uniform `gk_surveying` set
    rehearsed: tuple[int, ...] = ()  # those images that the survey changes too, and so needs copies of
    declined: Sequence[Declined] = ()


def kernel_shader(
    program: ir.Program,
    facts: Collection[Fact],
    inputs: Sequence[Packing],
    keeping: Mapping[int, Keeping],
    dialect: Dialect,
    optimisations: Optimisations,
) -> WritingShader:
    """The outputs count as further arrays, after the program's own. `keeping` has each that is not "own"."""
    program = expand(prune(specialise(program, facts)), optimisations.hoist)
    program = outputs_as_arrays(program)
    statements = list(ir.walk(program.body))
    recalled = {statement.array for statement in statements if type(statement) is ir.Recall}
    loops = any(map(may_loop, statements))
    # Four elements together share their fetches, but with loops they would only have fewer to run beside.
    together = optimisations.lanes and suits_lock_step(program) and "hashed" not in keeping.values()
    by_element = not shares_texels(program) and (loops or not together)
    if optimisations.by_four:
        program = unroll_by_four(program, dialect.thrifty, set(program.written).difference(keeping))
    program, declined = pack(program, inputs, by_element, optimisations.lanes, optimisations.windows)
    program = prune(program)
    program = hoist(program) if optimisations.hoist else program

    surveys = any(rule_for(program.arrays[array], how).marks for array, how in keeping.items())
    rehearsed = recalled & _loaded_after_stores(program.body) if surveys else set()
    body = _Writer(program, replace(dialect, thrifty=False), keeping, surveys, rehearsed)
    body.block(program.body)
    group = PRIVATE_GROUP if body.takes_turns else _GROUP_WITH_LOOPS if loops else _GROUP
    shader = body.finish(f"kernel {program.name}", group, by_element)
    rehearsed_images = tuple(array for array in body.images if array in rehearsed)
    return WritingShader(shader, group, tuple(body.images), surveys, rehearsed_images, declined)


def settling_shader(program: ir.Program, array: int, keeping: Keeping, dialect: Dialect) -> WritingShader:
    """It runs over the array's texels, or the slots of its hash table."""
    empty = replace(program, outputs=(), body=ir.Block((), ()))
    body = _Writer(empty, replace(dialect, loop_budget=None), {}, False, ())
    body.settle(array, keeping)
    shader = body.finish(f"kernel {program.name}: settling {program.arrays[array].name}", _GROUP_WITH_LOOPS)
    return WritingShader(shader, _GROUP_WITH_LOOPS, (array,))


def _loaded_after_stores(body: ir.Block) -> set[int]:
    """The arrays of which an invocation may load a texel that it has stored."""
    written: set[int] = set()
    found = set()
    for statement in ir.walk(body):
        if type(statement) is ir.Loop:
            written.update(inner.array for inner in ir.walk(statement.body) if type(inner) is ir.Write)
        elif type(statement) is ir.Write:
            written.add(statement.array)
        elif type(statement) is ir.Recall and statement.array in written:
            found.add(statement.array)
    return found


class _Writer(NestWriter):
    def __init__(
        self,
        program: ir.Program,
        dialect: Dialect,
        keeping: Mapping[int, Keeping],
        surveys: bool,
        rehearsed: Collection[int],
    ) -> None:
        super().__init__(program, dialect)
        self.names[ir.coord(0)] = "number"
        self.keeping, self.surveys, self.rehearsed = keeping, surveys, rehearsed
        self.takes_turns = "private" in keeping.values()  # few invocations share all the elements
        self.images: dict[int, list[str]] = {}  # the image of each plane
        self.depth = 2
        self._loaded: dict[object, list[str]] = {}  # the numbers of the texels loaded since the last store
        self._probing: list[Span] = []  # the writes that search a hash table

    def block(self, block: ir.Block) -> None:
        self._loaded.clear()
        super().block(block)
        self._loaded.clear()

    def access(self, statement: ir.Load | ir.Recall | ir.Write | ir.TargetOp) -> None:
        if type(statement) is ir.Recall:
            position = f"ivec2({', '.join(map(self.atom, statement.indices))})"
            self.names[statement] = self._load(statement.array, position, statement.part)
        elif type(statement) is not ir.Write:
            super().access(statement)
        elif statement.array in self.keeping:
            self._enter(statement)
        else:
            position = f"ivec2({', '.join(map(self.atom, statement.indices))})"
            when = "if (!surveying) " if self.surveys and statement.array not in self.rehearsed else ""
            self._store_texel(statement.array, position, list(map(self.atom, statement.values)), when)

    def _planes(self, array: int) -> list[str]:
        if array not in self.images:
            source = self.program.arrays[array]
            planes = range(self.format_of(source.type.element).planes)
            self.images[array] = [self.name((array, plane), source.name) for plane in planes]
        return self.images[array]

    def _load(self, array: int, position: str, number: int) -> str:
        """One of the numbers of a texel."""
        element, planes = self.program.arrays[array].type.element, self._planes(array)
        plane, place = divmod(number, 4 * element.parts // len(planes))
        if (key := (planes[plane], position)) not in self._loaded:
            texel = f"imageLoad({planes[plane]}, {position})"
            declaration, parts = texel_numbers(element, self.format_of(element), texel)
            name = self.name(object(), self.program.arrays[array].name)
            self.line(declaration.format(name))
            self._loaded[key] = [part.format(name) for part in parts]
        return self._loaded[key][place]

    def _store_texel(self, array: int, position: str, numbers: Sequence[str], when: str = "") -> None:
        element = self.program.arrays[array].type.element
        self._loaded.clear()
        for image, texel in zip(self._planes(array), plane_texels(element, numbers), strict=True):
            self.line(f"{when}imageStore({image}, {position}, {stored(self.format_of(element), texel)});")

    def _word(self, array: int, number: int) -> str:
        return self.atom(word(array, number))

    def _cell(self, array: int, rule: Rule, cell: str, copy: str | None = None) -> Cell:
        total = f"{self._word(array, AccountWord.TOTALS)} + {rule.words} * {cell}"
        if copy is not None:
            total += f" + {copy} * {self._word(array, AccountWord.COPY_WORDS)}"
        mark = f"{self._word(array, AccountWord.MARKS)} + {rule.marks} * {cell}" if rule.marks else ""
        self.line(f"int {(name := self.name(object(), 'total'))} = {total};")
        return Cell(mark, name)

    def _enter(self, write: ir.Write) -> None:
        array, keeping = write.array, self.keeping[write.array]
        rule, values = rule_for(self.program.arrays[array], keeping), list(map(self.atom, write.values))
        texel, place, turn = map(self.atom, write.indices)
        copy = None
        if keeping == "hashed":
            texel = self._slot(array, texel)
            self._probing.append(write.span or Span("<gpukern>", 1, 0, 0, "", self.program.name))
        elif keeping == "private":
            copy = "invocation"
        elif rule.array.use == "add":
            shift, last = (self._word(array, n) for n in (AccountWord.GROUP_SHIFT, AccountWord.LAST_COPY))
            copy = f"(int(gl_WorkGroupID.x) >> {shift} & {last})"
        self.line(f"int {(name := self.name(object(), 'cell'))} = 4 * {texel} + {place};")
        cell = self._cell(array, rule, name, copy)
        arms = [("", rule.enter(cell, values, turn))]
        if self.surveys:
            arms = [("if (surveying) ", rule.survey(cell, values, turn)), ("else ", arms[0][1])]
        for head, lines in arms:
            for line in (head + "{", *indent(*lines), "}") if head else lines:
                self.line(line)

    def _slot(self, array: int, texel: str) -> str:
        """No invocation waits for another, and the table is never full, so the search ends."""
        keys, last = (self._word(array, n) for n in (AccountWord.KEYS, AccountWord.LAST_SLOT))
        slot = self.name(object(), "slot")
        self.line(f"int {slot} = int(uint({texel}) * 0x9E3779B9u >> (31 - findMSB({last})));")
        self.break_chain()
        self.line(f"for (int tries = 0; tries < {last}; tries++) {{")
        self.line(f"    if (gk_claim({keys} + {slot}, uint({texel}) + 1u)) break;")
        self.line(f"    {slot} = ({slot} + 1) & {last};")
        self.line("}")
        return slot

    def settle(self, array: int, keeping: Keeping) -> None:
        source = self.program.arrays[array]
        rule, element, line = rule_for(source, keeping), source.type.element, self.line
        if keeping == "hashed":
            line(f"int texel = int(gk_entry({self._word(array, AccountWord.KEYS)} + number)) - 1;")
        else:
            line("int texel = number;")
        line(
            f"uint width = uint({self._word(array, LayoutWord.LAST_COLUMN)} + 1), row = uint(texel) / width;"
        )
        line("ivec2 place = ivec2(uint(texel) - row * width, row);")
        line("bool changed = false, overflow = false;")
        before = [self._load(array, "place", k) for k in range(4 * element.parts)]
        values = [f"value{k}" for k in range(len(before))]
        for value, old in zip(values, before, strict=True):
            line(f"{type_name(element.carrier)} {value} = {old};")
        last, step = (self._word(array, n) for n in (AccountWord.LAST_COPY, AccountWord.COPY_WORDS))
        for place in range(4):
            line("{")
            self.depth += 1
            cell = self._cell(array, rule, f"(4 * number + {place})")
            each_copy = f"for (int copy = 0; copy <= {last}; copy++, {cell.total} += {step})"
            own = values[place * element.parts : (place + 1) * element.parts]
            for statement in rule.settle(cell, own, each_copy):
                line(statement)
            self.depth -= 1
            line("}")
        for value, old in zip(values, before, strict=True):
            line(
                f"changed = changed || {to_bits(element.carrier, value)} != {to_bits(element.carrier, old)};"
            )
        self._store_texel(array, "place", values, "if (changed && texel >= 0) ")
        if source.overflow is not None:
            self.faults.append(source.overflow)
            line(f"if (overflow) fault = {FIRST_CHECK}u;")

    def finish(self, title: str, group: int, by_element: bool = False) -> Shader:
        program, dialect = self.program, self.dialect
        start = [
            f"int invocation = {_INVOCATION};",
            "int number = gk_range.x + invocation, end = gk_range.y;",
        ]
        each = "if (number < end) {"
        if self.takes_turns:
            each = "for (; number < end; number += int(gl_NumWorkGroups.x * gl_WorkGroupSize.x)) {"
        loops = [s for s in ir.walk(program.body) if may_loop(s) and s.span is not None]
        spans = [*(loop.span for loop in loops if loop.span), *self._probing]
        open_ended = any(isinstance(loop, ir.Loop) and loop.open_ended for loop in loops)
        end = list(BUDGET_PROBE) if dialect.loop_budget is not None and spans else []

        formats = [self.format_of(array.type.element) for array in program.arrays]
        samplers = tuple((name, array) for array, names in self.arrays.items() for name in names)
        head = [f"layout(local_size_x = {group}) in;", "uniform ivec2 gk_range;"]
        head += [f"uniform {kind(formats[array])}sampler2D {name};" for name, array in samplers]
        images = [(name, formats[array]) for array, names in self.images.items() for name in names]
        for unit, (name, format) in enumerate(images, 1):
            head.append(
                f"layout(binding = {unit}, {image_format(format)}) uniform {kind(format)}image2D {name};"
            )
        head += ["uniform bool gk_surveying;"] if self.surveys else []
        start += ["bool surveying = gk_surveying;"] if self.surveys else []
        if reports := bool(self.faults or end or open_ended):
            add_report(dialect, open_ended, WORDS, head, start, end)
        vectors = (sum(word_count(uniform.type) for uniform in self.uniforms) + 3) // 4
        numbers, loads = host_numbers(self, vectors, relay=False)
        natives = [text for text, _ in self.natives.values()]
        main = [*indent(*loads, *start, each), *self.lines, *indent("}", *end)]
        text = "\n".join([*head, *numbers, *natives, "", "void main() {", *main, "}", ""])
        return Shader(
            text=f"#version {dialect.version}\n{comment(title)}\n{prelude(text, dialect)}\n{text}",
            uniforms=tuple(self.uniforms),
            corners=VERTEX,
            corners_fetch=False,
            samplers=samplers,
            planes=(1, *map(len, self.images.values())),
            faults=tuple(self.faults),
            added=(),
            by_element=by_element,
            reports=reports,
            open_ended=open_ended,
            first_loop=spans[0] if spans else None,
            may_waste_passes=False,
            natives=tuple(self.natives),
            cost=cost_of(program.body),
            inline_text=None,
        )
