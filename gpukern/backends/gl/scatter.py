"""Adding values into bins, which no kernel can do: each is drawn as a point, and blending adds them up.

Blending works only on floats, and rounds at every step. Counts are exact, for the 2**22 points that one draw
may have. Weights take two draws. The first finds the sum of each bin's magnitudes, and with it a step so
coarse that sums of its multiples are exact. The second splits each weight into such a multiple, one of a
finer step, and a rest. It rounds up or down by a hash, so that what is left over cancels and stays small.
"""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import c_float, c_int, c_uint, c_void_p
from math import prod
from typing import Any

import moderngl

from gpukern_transpiler.glsl.formats import kind
from gpukern_transpiler.glsl.shader import VERTEX
from gpukern_transpiler.types import BOOL, F32, I32, U8, U16, U32

from ...core.form import in_bytes
from ...errors import OutOfMemoryError
from ...storage.storage import Footprint, Storage
from . import enums
from .context import Context
from .session import Session
from .shaders import link

_BATCH = 1024  # points to an instance: on softpipe, `gl_VertexID` starts again after every 4096
_KINDS = {F32: 0, I32: 1, U32: 2, BOOL: 2, U8: 2, U16: 2}

_POINTS = """#version 330
uniform INDICES indices;
uniform WEIGHTS weights;
uniform usampler2D magnitudes;
uniform int mode, kind, first, count, batch;
uniform ivec2 size;
flat out vec4 amounts;

ivec2 place(int width, int number) {  // an array of one axis folds at a power of two
    return ivec2((number >> 2) & (width - 1), (number >> 2) / width);
}

uint pick(uvec4 words, int number) {
    return (number & 2) == 0 ? (number & 1) == 0 ? words.x : words.y : (number & 1) == 0 ? words.z : words.w;
}

uint pick(vec4 fractions, int number) { return pick(uvec4(ivec4(fractions * 255.0 + 0.5)), number); }

#define word(array, number) pick(texelFetch(array, place(textureSize(array, 0).x, number), 0), number)

vec2 weight_of(uint bits) {  // as a float, and what that leaves of an integer
    if (kind == 0) return vec2(uintBitsToFloat(bits), 0.0);
    float near = kind == 1 ? float(int(bits)) : min(float(bits), 4294967040.0);
    uint whole = uint(abs(near));
    return vec2(near, float(int(near < 0.0 ? bits + whole : bits - whole)));
}

float chance(uint n) {
    n = (n ^ (n >> 16)) * 0x9e3779b1u;
    n = (n ^ (n >> 15)) * 0x85ebca77u;
    n = (n ^ (n >> 13)) * 0xc2b2ae3du;
    return float(n >> 8) / 16777216.0;
}

float multiple_near(float value, uint exponent, uint draw) {  // of the power of two with that exponent
    float steps = value * uintBitsToFloat((254u - exponent) << 23), below = floor(steps);
    return (steps - below > chance(draw) ? below + 1.0 : below) * uintBitsToFloat(exponent << 23);
}

vec3 split(float weight, uint magnitude, int point) {
    uint exponent = (magnitude >> 23) & 255u, draw = 2u * uint(point);
    if (exponent >= 254u) return vec3(weight, 0.0, 0.0);  // infinite, NaN, or too large to round up
    exponent = max(exponent, 33u) - 22u;  // 2**24 of these steps are at least twice the magnitude
    float coarse = multiple_near(weight, exponent, draw);
    // `mode - 2` is zero, which keeps the driver from merging the two subtractions.
    float rest = uintBitsToFloat(floatBitsToUint(weight - coarse) ^ uint(mode - 2));
    float fine = multiple_near(rest, exponent - 10u, draw + 1u);  // the rests stray by about 2**10 steps
    return vec3(coarse, fine, rest - fine);
}

void main() {
    int number = gl_InstanceID * batch + gl_VertexID, point = first + min(number, count - 1);
    int bin = int(word(indices, point)), texel = mode == 2 ? bin : bin >> 2;
    vec2 weight = mode == 0 ? vec2(1.0, 0.0) : weight_of(word(weights, point));
    if (mode == 2) amounts = vec4(split(weight.x, word(magnitudes, bin), point), weight.y);
    else amounts = mix(vec4(0.0), vec4(abs(weight.x)), equal(ivec4(bin & 3), ivec4(0, 1, 2, 3)));
    if (number >= count) amounts = vec4(0.0);  // the rest of the last batch
    vec2 centre = vec2(texel & (size.x - 1), texel / size.x) + 0.5;
    gl_Position = vec4(2.0 * centre / vec2(size) - 1.0, 0.0, 1.0);
    gl_PointSize = 1.0;  // a host program may have left the size to the shader
}
"""
_AMOUNTS = "#version 330\nflat in vec4 amounts;\nout vec4 result;\nvoid main() { result = amounts; }"
_COPY = """#version 330
uniform sampler2D cells;
uniform bool whole;
out uvec4 result;
void main() {
    vec4 sums = texelFetch(cells, ivec2(gl_FragCoord.xy), 0);
    result = whole ? uvec4(sums) : floatBitsToUint(sums);
}
"""


class _Shaders:
    """An entry of the program cache."""

    def __init__(self, context: Context, points: str) -> None:
        gl: Any = context.gl
        # moderngl's own way to clear would change a host program's clear colour.
        self.clear = context.function("glClearBufferfv", None, c_uint, c_int, c_void_p)
        self.points = link(gl.program, points, _AMOUNTS)
        self.copy = link(gl.program, VERTEX, _COPY)
        self.point_array, self.strip = (gl.vertex_array(program, []) for program in (self.points, self.copy))
        for unit, name in enumerate(("indices", "weights", "magnitudes")):
            self.points[name].value = unit

    def release(self) -> None:
        for resource in (self.point_array, self.strip, self.points, self.copy):
            resource.release()


def canvas_for(result: Footprint) -> Footprint:
    """What to borrow from the pool to blend on. Its key keeps it apart from ordinary storage."""
    return Footprint(result.form, ("blended", result.key), result.nbytes, result.layout)


def draw(
    session: Session, points: range, inputs: Sequence[Storage], canvas: Storage, result: Storage
) -> None:
    """Does what `Backend.scatter` says. The context is current."""
    gl: Any = session.gl
    bound = [inputs[min(unit, len(inputs) - 1)].buffer for unit in range(3)]
    text = _POINTS.replace("INDICES", f"{kind(bound[0].format)}sampler2D")
    text = text.replace("WEIGHTS", f"{kind(bound[1].format)}sampler2D")
    shaders: _Shaders = session.cached(text, lambda: _Shaders(session.context, text))
    if canvas.buffer.textures[0].dtype != "f4":
        _make_blendable(session, canvas)
    uniforms = {
        "mode": len(inputs) - 1,
        "kind": _KINDS[inputs[1].footprint.form.element] if inputs[1:] else 0,
        "first": points.start,
        "count": len(points),
        "batch": _BATCH,
        "size": result.footprint.layout.size,
    }
    for name, value in uniforms.items():
        shaders.points[name].value = value
    shaders.copy["whole"].value = len(inputs) == 1
    session.context.reserve(3, 1)
    session.await_fragments()
    for unit, buffer in enumerate(bound):
        buffer.bind(unit)
    target = session.framebuffer([canvas.buffer])
    target.viewport = (0, 0, *target.size)
    target.use()
    shaders.clear(enums.COLOR, 0, (c_float * 4)())
    watch, batches = session.fragment_watch, -(-len(points) // _BATCH)
    try:
        gl.enable_direct(enums.BLEND)
        gl.blend_func, gl.blend_equation, gl.point_size = (gl.ONE, gl.ONE), gl.FUNC_ADD, 1.0
        watch.draw("bincount", len(points), shaders.point_array.render, gl.POINTS, _BATCH, 0, batches)
    finally:
        gl.disable_direct(enums.BLEND)
    canvas.buffer.textures[0].use(0)
    session.framebuffer([result.buffer]).use()
    watch.draw("bincount", prod(target.size), shaders.strip.render, gl.TRIANGLE_STRIP, 4)
    session.before_image_stores()


def _make_blendable(session: Session, canvas: Storage) -> None:
    """The pool hands out textures of integers. Put one of floats, of the same size, in its place."""
    buffer = canvas.buffer
    session.use_scratch()
    buffer.release()
    buffer.framebuffer = None
    texture = session.gl.texture(canvas.footprint.layout.size, 4, dtype="f4")
    if session.context.get_error():
        texture.release()
        raise OutOfMemoryError(f"the driver refused {in_bytes(canvas.footprint.nbytes)} for bincount's bins")
    texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
    buffer.textures = [texture]
