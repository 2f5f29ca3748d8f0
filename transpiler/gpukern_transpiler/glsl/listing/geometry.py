"""The geometry shader that lists a program's writes, for transform feedback to record in order.

It is given points, each an element's number, the first of its writes to list, and the ends of the stretch of
its steps in which to count them (`stretches.py`). It emits a record for each write: the array's number, the
place in its textures, and the words of the value. Where the array's number would be, a record may have a
`Note` instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from math import inf

from ... import ir
from ...building.cost import cost_of
from ...compiler import Optimisations
from ...passes.hoist import hoist
from ...passes.prune import prune
from ...passes.rewrite import Rewriter
from ...types import INDEX, MAX_RANK, U32, Type
from ..body import NO_FAULT, comment
from ..dialect import Dialect
from ..formats import kind
from ..layout import LayoutWord, Packing
from ..library import prelude
from ..nests import NestWriter
from ..passes import addressing
from ..passes.expand import expand
from ..shader import BUDGET_PROBE, Shader, host_numbers, indent, may_loop
from ..spellings import to_bits, type_name, word_count
from ..texels import texel_builder
from .stretches import END_STEP, FIRST_STEP, in_stretches

FIRST_TRY = -1  # as the first write to list: start from the first, and say if there are too many
LAST_POINT = -1  # as an element's number

# Every driver lets one run of a geometry shader emit this much.
_MOST_VERTICES, _MOST_WORDS = 256, 1024
_POINTS = """#version 330
layout(location = 0) in ivec4 given;
flat out ivec4 point;
void main() { point = given; }
"""


class Note(IntEnum):
    FAULT = 2**32 - 1  # the record's place is the fault's code
    MORE = 2**32 - 2  # its place is an element that has more writes than a batch, and its value their count
    STEPS = 2**32 - 4  # follows MORE if there are steps: the first of the point's, and the element's last
    END = 2**32 - 3  # the answer to the last point, which shows that the draw was not cut short


@dataclass(frozen=True, slots=True)
class Listing:
    shader: Shader
    words: int  # of a record
    batch: int  # the most writes that are listed for one point
    notes: int  # the most that follow them


def words_of(element: Type) -> int:
    return element.parts * word_count(element.carrier)


def to_listing(
    program: ir.Program, packings: Sequence[Packing], dialect: Dialect, optimisations: Optimisations
) -> Listing:
    """The program has neither outputs nor a `Recall`."""
    written = [program.arrays[s.array].type.element for s in ir.walk(program.body) if type(s) is ir.Write]
    words = max(map(words_of, written), default=1)
    room = min(_MOST_VERTICES, _MOST_WORDS // (4 if words <= 2 else 8))
    most = _most_writes(program.body)
    program = expand(in_stretches(program) if most >= room else program, optimisations.hoist)
    program = prune(_Addressing(program, packings).program(program))
    program = hoist(program) if optimisations.hoist else program
    statements = list(ir.walk(program.body))
    notes = 1 + len(program.body.yields)
    batch = max(int(min(most, room - notes)), 1)

    # softpipe runs a geometry shader for one point at a time, and so has no neighbours to mistake it for.
    body = _ListWriter(program, replace(dialect, indexed_stores=True), words)
    body.block(program.body)
    loops = [s for s in statements if may_loop(s) and s.span is not None]
    open_ended = any(type(loop) is ir.Loop and loop.open_ended for loop in loops)
    watch_budget = dialect.loop_budget is not None and bool(loops)

    samplers = tuple((name, array) for array, names in body.arrays.items() for name in names)
    formats = [body.format_of(array.type.element) for array in program.arrays]
    vectors = (sum(word_count(uniform.type) for uniform in body.uniforms) + 3) // 4
    numbers, loads = host_numbers(body, vectors, relay=False)
    value = body.value_type
    main = [
        f"if (point[0].x == {LAST_POINT}) gk_emit({Note.END:#x}u, 0u, {value}(0u));",
        "else gk_element(point[0].x);",
    ]
    end = [
        *(BUDGET_PROBE if watch_budget else ()),
        f"if (fault != NO_FAULT) gk_emit({Note.FAULT:#x}u, fault, {value}(0u));",
        f"else if (gk_writes > {batch} && point[0].y == {FIRST_TRY}) {{",
        f"    gk_emit({Note.MORE:#x}u, uint(element), {value}(gk_writes));",
        *(
            f"    gk_emit({Note.STEPS:#x}u, uint(point[0].z), {value}({body.atom(last)}));"
            for last in program.body.yields
        ),
        "}",
    ]
    lines = [
        "layout(points) in;",
        f"layout(points, max_vertices = {batch + notes}) out;",
        "flat in ivec4 point[];",
        "flat out uvec2 gk_place;",
        f"flat out {value} gk_value;",
        *(f"uniform {kind(formats[array])}sampler2D {name};" for name, array in samplers),
        *numbers,
        f"const uint NO_FAULT = {NO_FAULT:#x}u;",
        "int gk_writes = 0;",
        f"void gk_emit(uint array, uint place, {value} value) {{",
        *indent("gk_place = uvec2(array, place);", "gk_value = value;", "EmitVertex();"),
        "}",
        f"void gk_list(uint array, int place, {value} value) {{",
        f"    if (uint(gk_writes++ - max(point[0].y, 0)) < {batch}u) gk_emit(array, uint(place), value);",
        "}",
        *(text for text, _ in body.natives.values()),
        "",
        "void gk_element(int element) {",
        *indent(*loads, "uint fault = NO_FAULT;"),
        *body.lines,
        *indent(*end),
        "}",
        "void main() {",
        *indent(*main),
        "}",
        "",
    ]
    text, title = "\n".join(lines), comment(f"kernel {program.name}")
    shader = Shader(
        text=f"#version {dialect.version}\n{title}\n{prelude(text, dialect)}\n{text}",
        uniforms=tuple(body.uniforms),
        corners=_POINTS,
        corners_fetch=False,
        samplers=samplers,
        planes=(),
        faults=tuple(body.faults),
        added=(),
        by_element=True,
        reports=bool(body.faults) or watch_budget or open_ended,
        open_ended=open_ended,
        first_loop=loops[0].span if loops else None,
        may_waste_passes=False,
        natives=tuple(body.natives),
        cost=cost_of(program.body),
        inline_text=None,
    )
    return Listing(shader, 2 + words, batch, notes)


def _most_writes(block: ir.Block) -> float:
    most: float = 0
    for statement in block.statements:
        if type(statement) is ir.Write:
            most += 1
        elif type(statement) is ir.If:
            most += max(map(_most_writes, ir.blocks_of(statement)))
        elif type(statement) is ir.Loop and (each := _most_writes(statement.body)):
            most += each * (max(statement.count.value, 0) if type(statement.count) is ir.Const else inf)
    return most


class _Addressing(Rewriter):
    """In the result, coordinate 0 is the element's number, and a `Write` has one index: its place."""

    def __init__(self, program: ir.Program, packings: Sequence[Packing]) -> None:
        super().__init__(texel_builder())
        pairs = zip(program.arrays, packings, strict=True)
        self.arrays = [addressing.Stored(array.type.element, packing) for array, packing in pairs]

    def program(self, program: ir.Program) -> ir.Program:
        build = self.build
        rest: ir.Value = ir.coord(0)
        for axis in range(MAX_RANK):
            quotient = build.op("natural_div", rest, ir.extent(axis)) if axis < program.rank - 1 else ir.ZERO
            self.values[ir.coord(axis)] = build.op("sub", rest, build.op("mul", quotient, ir.extent(axis)))
            rest = quotient
        return replace(program, body=build.end(self.inline(program.body)))

    def load(self, load: ir.Load) -> ir.Value:
        build, (*leading, last) = self.build, self.each(load.indices or [ir.ZERO])
        words = addressing.fetch(
            build, load, self.arrays[load.array], leading, addressing.texel_index(build, last)
        )
        return addressing.pick(build, words, last)

    def write(self, write: ir.Write) -> None:
        """In every packing, the rows of the array follow each other through the texture, each padded."""
        build, indices = self.build, self.each(write.indices or [ir.ZERO])
        pitch = build.op("mul", addressing.word(write.array, LayoutWord.ROW_TEXELS), ir.const(INDEX, 4))
        lengths = [ir.length(write.array, axis) for axis in range(len(indices) - 1)]
        place = addressing.flat_index(build, indices, [*lengths, pitch])
        build.write(write.array, [place], self.each(write.values))


class _ListWriter(NestWriter):
    def __init__(self, program: ir.Program, dialect: Dialect, words: int) -> None:
        super().__init__(program, dialect)
        self.words, self.value_type = words, type_name(U32, words)
        self.names.update({ir.coord(0): "element", FIRST_STEP: "point[0].z", END_STEP: "point[0].w"})
        self.steady_fetches = []  # there are no corners to make them

    def access(self, statement: ir.Load | ir.Recall | ir.Write | ir.TargetOp) -> None:
        assert type(statement) is ir.Write
        words = [to_bits(value.type, self.atom(value)) for value in statement.values]
        words += ["0u"] * (self.words - words_of(self.program.arrays[statement.array].type.element))
        place = self.atom(statement.indices[0])
        self.line(f"gk_list({statement.array}u, {place}, {self.value_type}({', '.join(words)}));")
