"""Makes llvmpipe let go of textures that have been deleted.

Each stage keeps the textures of its last draw until it draws with others, which may be never. So each is
given a draw that reads no texture and writes one texel.
"""

from __future__ import annotations

from ctypes import c_uint, c_uint64, c_void_p

from gpukern_transpiler.glsl.dialect import Dialect, ShaderStage

from . import enums
from .buffers import Buffer
from .context import Context
from .shaders import Program
from .signals import signals_deferred

_SHADER = """#version {version}
uniform usampler2D nothing;
{head}
void main() {{ uvec4 texel = texelFetch(nothing, ivec2(0), 0); {body}; }}"""
_PARTS: dict[ShaderStage, tuple[str, str]] = {
    "fragment": ("out uvec4 result;", "result = texel"),
    "vertex": ("", "gl_Position = vec4(2, 2, texel.x, 1)"),
    "geometry": (
        "layout(triangles) in; layout(points, max_vertices = 1) out; flat out uint gk_place, gk_value;",
        "gk_place = gk_value = texel.x; gl_Position = vec4(2, 2, 2, 1); EmitVertex()",
    ),
    "compute": (
        "layout(local_size_x = 1) in; layout(binding = 0, rgba32ui) writeonly uniform uimage2D result;",
        "imageStore(result, ivec2(0), texel)",
    ),
}

_SLOW = """#version 330
uniform int passes;
out uvec4 result;
void main() {
    float x = gl_FragCoord.x;
    for (int i = 0; i < passes; i++) x = sin(sin(sin(sin(x + 1.0))));
    result = uvec4(x);
}"""
_MOST_SCENES = 64
_MOST_TRIES = 4


@signals_deferred()
def evict(context: Context, dialect: Dialect, scratch: Buffer, geometry: bool) -> None:
    """The context is current, and `scratch` is its target. This is rare, so its programs are not kept."""
    if context.llvmpipe is None:
        return
    context.reserve(1, 1)
    context.unbind_texture(0)
    use_program = context.function("glUseProgram", None, c_uint)
    use_program(0)  # Mesa holds on to a program that is in use, or that took a stage away from another
    used = {
        "fragment": True,
        "vertex": dialect.inline or dialect.normalised_bytes,
        "geometry": geometry,
        "compute": dialect.compute,
    }
    for stage, (head, body) in _PARTS.items():
        if not used[stage]:
            continue
        program = Program(context.gl, _SHADER.format(version=dialect.version, head=head, body=body), stage)
        try:
            if stage == "compute":
                scratch.textures[0].bind_to_image(0, read=False)
                program.linked.run()
            else:
                program.cover()
            if dialect.compute:
                context.gl.memory_barrier()  # `scratch` is both a target and an image
        finally:
            use_program(0)
            program.release()


@signals_deferred()
def empty_scenes(context: Context) -> None:
    """Do this after `evict`. It takes some tens of milliseconds.

    llvmpipe records draws in up to 64 scenes. Each keeps its textures until it is used again, and that
    only happens while all the scenes before it are busy. So 64 small draws are sent in behind a slow one.
    """
    if context.llvmpipe is None:
        return
    flush = context.function("glFlush", None)
    new_fence = context.function("glFenceSync", c_void_p, c_uint, c_uint)
    poll = context.function("glClientWaitSync", c_uint, c_void_p, c_uint, c_uint64)
    delete_fence = context.function("glDeleteSync", None, c_void_p)
    slow = Program(context.gl, _SLOW)
    try:
        for attempt in range(_MOST_TRIES):
            context.wait()
            slow.linked["passes"].value = 60_000  # under the 65,535 at which older releases stop a loop
            for _ in range(4**attempt):
                slow.cover()
            fence = new_fence(enums.SYNC_GPU_COMMANDS_COMPLETE, 0)
            slow.linked["passes"].value = 0
            for _ in range(_MOST_SCENES - 1):
                flush()
                slow.cover()
            was_busy = poll(fence, 0, 0) == enums.TIMEOUT_EXPIRED
            delete_fence(fence)
            if was_busy:
                break
        context.wait()
    finally:
        context.function("glUseProgram", None, c_uint)(0)
        slow.release()
