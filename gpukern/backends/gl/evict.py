"""Makes llvmpipe let go of textures that have been deleted.

Each stage keeps the textures of its last draw until it draws with others, which may be never. So each is
given a draw that reads no texture and writes one texel.
"""

from __future__ import annotations

from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.shader import Stage

from .buffers import Buffer
from .context import Context
from .shaders import Program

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


class Evictor:
    def __init__(self, context: Context, dialect: Dialect) -> None:
        self.context, self.version = context, dialect.version
        used = {"fragment": True, "vertex": dialect.inline, "compute": dialect.compute}
        self.stages = [stage for stage in _PARTS if used[stage] and context.llvmpipe]
        self.programs: dict[Stage, Program] = {}

    def evict(self, scratch: Buffer) -> None:
        """The context is current, and `scratch` is its target."""
        context = self.context
        context.reserve(1, 1)
        context.unbind_texture(0)
        for stage in self.stages:
            if stage not in self.programs:
                head, body = _PARTS[stage]
                text = _SHADER.format(version=self.version, head=head, body=body)
                self.programs[stage] = Program(context.gl, text, stage)
            if stage == "compute":
                scratch.texture.bind_to_image(0, read=False)
                self.programs[stage].linked.run()
            else:
                self.programs[stage].cover()

    def release(self) -> None:
        for program in self.programs.values():
            program.release()
