"""Small experiments on the driver, for what no version number tells. The context is current."""

from __future__ import annotations

import time

import numpy as np

from gpukern_transpiler.glsl.layout import WORDS
from gpukern_transpiler.glsl.shader import GROUP_SIZE

from .buffers import Buffer
from .context import Context
from .shaders import Program, groups_over
from .signals import signals_deferred
from .watch import dropped

_STEPS = 100_000
_COUNT = """#version 330
uniform uvec4 words[1];
out uvec4 result;
void main() {
    uint steps = 0u;
    for (uint i = 0u; i < words[0].x; i++) steps += (i ^ words[0].y) < words[0].x ? 1u : 0u;
    result = uvec4(steps);
}
"""
_WORK = """
uvec4 work(vec2 place) {
    vec4 z = place.xyyx * 1e-4;
    for (int i = 0; i < 48; i++) z = z * z.yzwx + place.xyxy * 1e-5;
    return floatBitsToUint(z);
}
"""
_FRAGMENT = f"#version 430\n{_WORK}out uvec4 result;\nvoid main() {{ result = work(gl_FragCoord.xy); }}"
_COMPUTE = f"""#version 430
{_WORK}layout(local_size_x = {GROUP_SIZE[0]}, local_size_y = {GROUP_SIZE[1]}) in;
layout(binding = 0, rgba32ui) writeonly uniform uimage2D result;
void main() {{ imageStore(result, ivec2(gl_GlobalInvocationID.xy), work(vec2(gl_GlobalInvocationID.xy))); }}
"""
_CLEARLY = 2.0


@signals_deferred()
def loop_budget(context: Context, scratch: Buffer) -> int | None:
    """After how many passes the driver silently ends a loop, as llvmpipe did before Mesa 25."""
    program = Program(context.gl, _COUNT)
    assert scratch.framebuffer is not None
    program.set_words(np.array([_STEPS, 0, 0, 0], np.uint32).tobytes())
    scratch.textures[0].write(bytes(16))
    scratch.framebuffer.use()
    program.cover()
    steps = int(np.frombuffer(scratch.textures[0].read(), np.uint32)[0])
    program.release()
    if not steps:
        raise dropped("a test of its loops")
    return steps if steps < _STEPS else None


@signals_deferred()
def compute_is_ahead(context: Context, scratch: Buffer) -> bool:
    """On data-centre GPUs only a few of the processors can run fragment shaders."""
    gl, size = context.gl, (1024, 1024)
    target = Buffer(size, WORDS)
    target.allocate(gl)
    target.framebuffer = gl.framebuffer(target.textures)
    target.framebuffer.use()
    target.textures[0].bind_to_image(0, read=False)
    best = []
    for text in (_FRAGMENT, _COMPUTE):
        program, times = Program(gl, text, "compute" if text is _COMPUTE else "fragment"), []
        for _ in range(4):
            start = time.perf_counter()
            program.linked.run(*groups_over(size)) if text is _COMPUTE else program.cover()
            gl.memory_barrier()
            context.wait()
            times.append(time.perf_counter() - start)
        best.append(min(times))
        program.release()
    assert scratch.framebuffer is not None
    scratch.framebuffer.use()
    target.release()
    return best[0] > _CLEARLY * best[1]
