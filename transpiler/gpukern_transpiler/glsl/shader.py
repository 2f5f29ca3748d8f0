"""Wraps a packed program's statements in a fragment, compute or vertex shader."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeGuard

from .. import ir
from ..building.cost import cost_of
from ..errors import Span
from ..types import INDEX
from .body import ABANDONED, LOOPS_CUT, NO_FAULT, BodyWriter, comment
from .dialect import Dialect, ShaderStage
from .formats import image_format, kind, plane_texels, stored, word_texel
from .layout import Format, LayoutWord, texels_of
from .library import prelude
from .lists import is_long
from .nests import NestWriter
from .passes.addressing import OUTPUT, word
from .relays import MOST_RELAYED
from .spellings import from_bits, operation, type_name, word_count

GROUP_SIZE = (32, 8)
# As a strip, its four vertices cover the viewport, and the first three the lower left half of it.
_CORNER = "gl_Position = vec4((gl_VertexID & 1) * 2 - 1, (gl_VertexID & 2) - 1, 0, 1);"
VERTEX = f"#version 330\nvoid main() {{ {_CORNER} }}\n"
HAS_FAULTED = f"fault != NO_FAULT && fault != {ABANDONED}u"
BUDGET_PROBE = (
    "// Once this driver's loop budget is spent, every loop silently stops after one pass.",
    "int probe = 0;",
    "for (int i = 0; i < int(gk_zero) + 2; i++) probe += i + 1;",
    f"if (probe != 3) fault = min(fault, {LOOPS_CUT}u);",
)

# A fragment's centre is a whole number and a half, so the sum is 2**23 plus that number.
_FRAGMENT_BY_BITS = "floatBitsToInt(gl_FragCoord.xy + 8388607.5) - 0x4B000000"

# How each stage finds its texel. The last two also run for places beyond the edge, where a store is ignored.
_PLACES: dict[ShaderStage, tuple[str, ...]] = {
    "fragment": ("ivec2 texel = {fragment};",),
    "compute": (
        "ivec2 place = ivec2(gl_GlobalInvocationID.xy);",
        "ivec2 texel = min(place, {size} - 1);",
    ),
    "vertex": (
        "gl_Position = vec4(2, 2, 2, 1);  // out of view, so that nothing is rasterised",
        "ivec2 size = {size};",
        "int row = int((float(gl_VertexID) + 0.5) / float(size.x));",
        "ivec2 place = ivec2(gl_VertexID - row * size.x, row);",
        "ivec2 texel = min(place, size - 1);",
    ),
}


@dataclass(frozen=True, slots=True)
class Shader:
    """GLSL, and what the host has to bind to run it.

    A shader that `reports` writes its lowest fault code to `status[slot]`, or without storage buffers
    discards the fragment; drawn again with `diagnose` set, it then writes each fragment's code as the first
    four bytes of its first output.
    """

    text: str
    uniforms: tuple[ir.Uniform, ...]  # in the uniform array `words`, where one of 64 bits takes two
    corners: str  # the vertex shader that goes with `text`, if that is a fragment shader
    corners_fetch: bool  # whether it reads textures
    samplers: tuple[tuple[str, int], ...]  # the name of each, and which of the program's arrays it reads
    planes: tuple[int, ...]  # of each output. Like samplers, they take units in turn
    faults: tuple[ir.Fault, ...]  # by code, from FIRST_CHECK
    added: tuple[int, ...]  # the axes that its first output adds. With none, a texel is four elements
    by_element: bool  # it runs once for each element of a wide result, and not for each texel
    reports: bool
    open_ended: bool  # has a `while` loop
    first_loop: Span | None  # or long list, or call of a native function, which may hold one
    may_waste_passes: bool  # it has several loops, so a thrifty dialect may make fewer passes
    natives: tuple[ir.Native, ...]
    cost: float  # of a texel, in additions
    inline_text: str | None  # the same work with a vertex for each texel, if the dialect asks for that


def write_shader(
    program: ir.Program, dialect: Dialect, lists: Mapping[int, ir.Table] | None = None
) -> Shader:
    """With `lists`, the program yields all the texels of a wide element, and then their places.

    The outputs that it names are read from those tables instead.
    """
    body = NestWriter(program, dialect)
    body.block(program.body)
    numbers = iter(
        [None if type(value) is ir.Undefined else body.atom(value) for value in program.body.yields]
    )
    by_element = lists is not None
    count = len(texels_of(program.outputs[0].shape)) if by_element else 1
    texels: list[tuple[Format, Sequence[str]]] = []  # for each plane
    for number, output in enumerate(program.outputs):
        own = [plane_texels(output.type, list(islice(numbers, 4 * output.type.parts))) for _ in range(count)]
        if lists and number in lists:
            row_texels, length = (output.shape[-1] + 3) // 4, output.shape[-1]
            first = f"k / {row_texels} * {length} + k % {row_texels} * 4"
            own = [
                plane_texels(output.type, [body.item_at(lists[number], f"{first} + {n}") for n in range(4)])
            ]
        texels += [(body.format_of(output.type), plane) for plane in zip(*own, strict=True)]
    size, places = "imageSize(result0)", ["place"]
    if by_element:
        lasts = [body.atom(word(OUTPUT, last)) for last in (LayoutWord.LAST_COLUMN, LayoutWord.LAST_ROW)]
        size = f"(ivec2({', '.join(lasts)}) + 1)"
        places = [f"ivec2({next(numbers)}, {next(numbers)})" for _ in range(count)]
    loops = [s for s in ir.walk(program.body) if may_loop(s) and s.span is not None]
    open_ended = any(isinstance(loop, ir.Loop) and loop.open_ended for loop in loops)
    watch_budget = dialect.loop_budget is not None and bool(loops)
    reports = bool(body.faults) or watch_budget or open_ended

    samplers = tuple((name, array) for array, names in body.arrays.items() for name in names)
    formats = [body.format_of(array.type.element) for array in program.arrays]
    head = [f"uniform {kind(formats[array])}sampler2D {name};" for name, array in samplers]
    vectors = (sum(word_count(uniform.type) for uniform in body.uniforms) + 3) // 4
    relayed = vectors if dialect.relays_words and not dialect.compute and vectors <= MOST_RELAYED else 0
    start: list[str] = []
    fragment = _FRAGMENT_BY_BITS if dialect.slow_conversions else "ivec2(gl_FragCoord.xy)"

    end = list(BUDGET_PROBE) if watch_budget else []
    if reports:
        add_report(dialect, open_ended, texels[0][0], head, start, end)

    def text_for(stage: ShaderStage) -> str:
        numbers, loads = host_numbers(body, vectors, relay=stage == "fragment" and relayed > 0)
        outputs, stores = _outputs(stage, texels, places)
        numbers += _steady_texels(body, stage)
        natives = [text for text, _ in body.natives.values()]
        place = [line.format(size=size, fragment=fragment) for line in _PLACES[stage]]
        main = [*indent(*loads, *place, *start), *body.lines, *indent(*stores, *end)]
        text = "\n".join([*head, *numbers, *outputs, *natives, "", "void main() {", *main, "}", ""])
        title = comment(f"kernel {program.name}")
        return f"#version {dialect.version}\n{title}\n{prelude(text, dialect)}\n{text}"

    return Shader(
        text_for(dialect.stage),
        tuple(body.uniforms),
        _corners(body, vectors, relayed > 0),
        bool(body.steady_fetches),
        samplers,
        tuple(Format.of(output.type).planes for output in program.outputs),
        tuple(body.faults),
        program.outputs[0].shape,
        by_element,
        reports,
        open_ended,
        loops[0].span if loops else None,
        sum(line.lstrip().startswith("for (") for line in body.lines) + len(body.natives) > 1,
        tuple(body.natives),
        cost_of(program.body),
        text_for("vertex") if dialect.inline and not any(map(may_loop, ir.walk(program.body))) else None,
    )


def indent(*lines: str) -> list[str]:
    return [f"    {line}" for line in lines]


def host_numbers(body: BodyWriter, vectors: int, relay: bool) -> tuple[list[str], list[str]]:
    """The declaration of the numbers that come from the host, and the statements that read them."""
    qualifier, array = ("flat in", "relayed") if relay else ("uniform", "words")
    words = (f"{array}[{vector}].{component}" for vector in range(vectors) for component in "xyzw")
    loads = []
    for uniform, name in body.uniforms.items():
        bits = next(words) if word_count(uniform.type) == 1 else f"uvec2({next(words)}, {next(words)})"
        loads.append(f"{type_name(uniform.type)} {name} = {from_bits(uniform.type, bits)};")
    return [f"{qualifier} uvec4 {array}[{vectors}];"] if vectors else [], loads


def _steady_texels(body: BodyWriter, stage: ShaderStage) -> list[str]:
    if not body.steady_fetches:
        return []
    if stage != "fragment":
        return ["#define gk_steady(number, fetch) fetch"]
    return [
        f"flat in uvec4 fetched[{len(body.steady_fetches)}];",
        "#define gk_steady(number, fetch) fetched[number]",
    ]


def _corners(body: BodyWriter, vectors: int, relay: bool) -> str:
    """The vertex shader, with whatever it passes on to the fragments."""
    fetches = body.steady_fetches
    if not relay and not fetches:
        return VERTEX
    head, loads = host_numbers(body, vectors, relay=False)
    main = [_CORNER]
    if relay:
        head.append(f"flat out uvec4 relayed[{vectors}];")
        main.append("relayed = words;")
    if fetches:
        samplers = dict.fromkeys(body.arrays[fetch.array][fetch.plane] for fetch in fetches)
        head += [f"uniform usampler2D {name};" for name in samplers]
        head.append(f"flat out uvec4 fetched[{len(fetches)}];")
        main += [load for load, uniform in zip(loads, body.uniforms, strict=True) if uniform.type is INDEX]
        for op in body.steady_ops:
            main.append(f"int {body.atom(op)} = {operation(op, list(map(body.atom, op.args)))};")
        main += [f"fetched[{number}] = {body.texel(fetch)};" for number, fetch in enumerate(fetches)]
    text = "\n".join([*head, "void main() {", *indent(*main), "}", ""])
    return f"#version {body.dialect.version}\n{prelude(text, body.dialect)}{text}"


def _outputs(
    stage: ShaderStage, texels: list[tuple[Format, Sequence[str]]], places: list[str]
) -> tuple[list[str], list[str]]:
    """The declarations of the outputs, and the statements that write them.

    A plane has a texel for each place, or else one that is an expression for the `k`-th.
    """
    head = []
    if stage == "fragment":
        declare, store = "layout(location = {0}) out {1}vec4 result{0};", "result{0} = {1};"
    else:
        declare = "layout(binding = {0}, {2}) writeonly uniform {1}image2D result{0};"
        store = "imageStore(result{0}, {2}, {1});"
    if stage == "compute":
        head.append(f"layout(local_size_x = {GROUP_SIZE[0]}, local_size_y = {GROUP_SIZE[1]}) in;")
    head += [
        declare.format(number, kind(format), image_format(format))
        for number, (format, _) in enumerate(texels)
    ]
    stores = []
    for number, (format, own) in enumerate(texels):
        if len(own) == len(places):
            stores += [store.format(number, stored(format, own[k]), place) for k, place in enumerate(places)]
            continue
        stores += [  # an element's texels follow each other, and `gk_zero` keeps the loop from being unrolled
            f"place = {places[0]};",
            f"for (int k = 0; k < {len(places)} + int(gk_zero); k++) {{",
            f"    {store.format(number, stored(format, own[0]), 'place')}",
            f"    if (++place.x == imageSize(result{number}).x) place = ivec2(0, place.y + 1);",
            "}",
        ]
    return head, stores


def may_loop(statement: ir.Statement) -> TypeGuard[ir.Loop | ir.Call | ir.Table]:
    return is_long(statement) if type(statement) is ir.Table else isinstance(statement, ir.Loop | ir.Call)


def add_report(
    dialect: Dialect, open_ended: bool, first: Format, head: list[str], start: list[str], end: list[str]
) -> None:
    head.append(f"const uint NO_FAULT = {NO_FAULT:#x}u;")
    start.append("uint fault = NO_FAULT;")
    if not dialect.storage_buffers:
        head.append("uniform bool diagnose;")
        end += [
            f"if (diagnose) result0 = {word_texel(first, 'fault')};",
            "else if (fault != NO_FAULT) discard;",
        ]
        return
    head += ["layout(std430, binding = 0) coherent buffer Status { uint status[]; };", "uniform int slot;"]
    if open_ended:
        start.append(f"if (status[slot] != NO_FAULT) fault = {ABANDONED}u;  // the call has failed already")
    end.append(f"if ({HAS_FAULTED}) atomicMin(status[slot], fault);")
