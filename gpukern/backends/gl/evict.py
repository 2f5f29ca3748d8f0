"""Makes llvmpipe let go of textures that have been deleted.

Each stage keeps the textures of its last draw until it draws with others, which may be never. So each is
given a draw that reads no texture and writes one texel.
"""

from __future__ import annotations

from ctypes import c_uint

from gpukern_transpiler.glsl.dialect import Dialect, Stage

from .buffers import Buffer
from .context import Context
from .shaders import Program
from .signals import signals_deferred

_SHADER = """#version {version}
uniform usampler2D nothing;
{head}
void main() {{ uvec4 texel = texelFetch(nothing, ivec2(0), 0); {body}; }}"""
_PARTS: dict[Stage, tuple[str, str]] = {
    "fragment": ("out uvec4 result;", "result = texel"),
    "vertex": ("", "gl_Position = vec4(2, 2, texel.x, 1)"),
    "compute": (
        "layout(local_size_x = 1) in; layout(binding = 0, rgba32ui) writeonly uniform uimage2D result;",
        "imageStore(result, ivec2(0), texel)",
    ),
}


@signals_deferred()
def evict(context: Context, dialect: Dialect, scratch: Buffer) -> None:
    """The context is current, and `scratch` is its target. This is rare, so its programs are not kept."""
    if context.llvmpipe is None:
        return
    context.reserve(1, 1)
    context.unbind_texture(0)
    use_program = context.function("glUseProgram", None, c_uint)
    use_program(0)  # Mesa holds on to a program that is in use, or that took a stage away from another
    used = {"fragment": True, "vertex": dialect.inline, "compute": dialect.compute}
    for stage, (head, body) in _PARTS.items():
        if not used[stage]:
            continue
        program = Program(context.gl, _SHADER.format(version=dialect.version, head=head, body=body), stage)
        try:
            if stage == "compute":
                scratch.texture.bind_to_image(0, read=False)
                program.linked.run()
            else:
                program.cover()
            if dialect.compute:
                context.gl.memory_barrier()  # `scratch` is both a target and an image
        finally:
            use_program(0)
            program.release()
