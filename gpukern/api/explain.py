"""The text of `Kernel.explain` and `Kernel.glsl`."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import Optimisations, apply_facts, only_outputs
from gpukern_transpiler.errors import Span
from gpukern_transpiler.passes.prove import prove

from ..calls.plans import Plan
from ..core.compiling import with_deep_recursion
from ..core.form import in_bytes
from ..storage.storage import Footprint

_USUAL_SIDE = 16384
_USES: dict[ir.Use | None, str] = {
    "own": "; written, each element in its own part",
    "store": "; written anywhere, and the last store stays",
    "add": "; added to anywhere",
    **dict.fromkeys(("min", "minimum", "fmin"), "; lowered anywhere, to a minimum"),
    **dict.fromkeys(("max", "maximum", "fmax"), "; raised anywhere, to a maximum"),
}


def _stored(footprint: Footprint | None) -> str:
    if footprint is None:
        return "its values are not read"
    layout = footprint.layout
    where = f"{layout.size[0]}x{layout.size[1]} texels, {layout.packing.value}, " if layout else ""
    return where + in_bytes(footprint.nbytes)


def _at(span: Span | None, text: str) -> str:
    return f"  line {span.line} of {span.function} (`{span.text.strip()}`): {text}" if span else f"  {text}"


def shader_text(plan: Plan) -> str:
    if plan.routine is not None and plan.routine.shaders:
        return "\n".join(shader.text for shader, _ in plan.routine.shaders)
    return with_deep_recursion(_text_for_opengl_33, plan)


def _text_for_opengl_33(plan: Plan) -> str:
    # Only here, so that a program without OpenGL never loads that target.
    from gpukern_transpiler.glsl.dialect import Dialect
    from gpukern_transpiler.glsl.layout import lay_out
    from gpukern_transpiler.glsl.pipeline import output_groups, to_shader

    inputs = [lay_out(form.shape, _USUAL_SIDE).packing for form in plan.forms]
    texts = []
    facts = prove(plan.program, plan.known).facts if all(plan.shape) else ()
    whole = plan.program
    if plan.written:
        from gpukern_transpiler.glsl.listing import parts
        from gpukern_transpiler.glsl.listing.geometry import to_listing

        whole, facts = apply_facts(whole, facts), ()
        memories = parts.plan_memories(whole, [form.shape for form in plan.forms], (), Dialect())
        writes = parts.only_writes(whole, memories, plan.written)
        texts.append(to_listing(writes, inputs, Dialect(), Optimisations()).shader.text)
        whole = parts.only_results(whole, memories, ())
    for numbers in output_groups(whole):
        output = lay_out(plan.outputs[numbers[0]].form.shape, _USUAL_SIDE).packing
        program = only_outputs(whole, numbers)
        texts.append(to_shader(program, facts, output, inputs, Dialect(), Optimisations())[0].text)
    return "\n".join(texts)


def explain(plan: Plan, double: bool, mode: str) -> str:
    program = plan.program
    precision = ", in double precision" if double else ""
    lines = [f"kernel {program.name} over {plan.shape}, in {mode} mode{precision}"]
    for array, form, footprint in zip(program.arrays, plan.forms, plan.inputs, strict=True):
        lines.append(f"  {array.name}: {form}; {_stored(footprint)}{_USES.get(array.use, '')}")
    lines += [f"  {scalar.name}: {scalar.type.name}" for scalar in program.scalars]
    for output, footprint in zip(program.outputs, plan.outputs, strict=True):
        lines.append(f"  -> {output.key or 'result'}: {footprint.form}; {_stored(footprint)}")
    if plan.routine is None:
        return "\n".join(lines)

    written = sum(type(statement) is ir.Check for statement in ir.walk(program.body))
    if (code := plan.routine.machine_code) is not None:
        threads = f"up to {code.threads} threads" if code.threads > 1 else "one thread"
        but = ", apart from what follows" if plan.routine.declined else ""
        lines.append(f"machine code on {threads}, vectorised with {code.lanes} lanes{but}")
    if plan.routine.declined:
        lines.append("not vectorised:")
        lines += dict.fromkeys(_at(note.span, note.reason) for note in plan.routine.declined)
    if code is not None:
        lines += _checks(code.faults, written, "the machine code")
    if plan.routine.inline:
        lines.append("small, so run inline: the same code as a vertex shader, which wakes no driver thread")
    lines += plan.routine.remarks
    for shader, declined in plan.routine.shaders:
        if "EmitVertex" in shader.text:
            pass  # it lists writes, and fills no texels
        elif shader.by_element:
            lines.append(f"each element: computed once, with {shader.text.count('texelFetch(')} fetches")
        elif len(shader.added) > 1 or prod(shader.added) > 4:
            lines.append("each texel: computes its whole element, which only a compute shader can avoid")
        elif not any(note.span is None for note in declined):
            together = "one vector" if shader.added else "four elements together (vectorised)"
            lines.append(f"each texel: {together}, with {shader.text.count('texelFetch(')} fetches")
        if declined:
            lines.append("declined to share work between neighbouring elements:")
            lines += dict.fromkeys(_at(note.span, note.reason) for note in declined)
        lines += _checks(shader.faults, written, "the shader")
    return "\n".join(lines)


def _checks(faults: Sequence[ir.Fault], written: int, where: str) -> list[str]:
    if not faults:
        return [f"all {written} checks were settled on the host"] if written else []
    places = dict.fromkeys(_at(fault.span, fault.cause) for fault in faults)
    return [f"checked in {where}, since the sizes do not rule it out:", *places]
