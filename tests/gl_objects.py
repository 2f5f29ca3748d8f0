"""Counts a context's objects by asking the driver, so that leak tests need not trust gpukern's figures."""

from collections import Counter
from ctypes import byref, c_int, c_ubyte, c_uint, c_void_p

TEXTURE_2D, BOUND_2D, WIDTH, HEIGHT, RED_SIZE = 0x0DE1, 0x8069, 0x1000, 0x1001, 0x805C
# Some drivers hand out ever higher names. The others fill gaps, so the next name may be below live ones.
BEYOND_NEXT_NAME = 2048


def gl_objects(gpu):
    """How many objects of each kind the GPU's context has, and the `bytes` of its textures."""
    if gpu.mode != "gpu":
        return Counter()
    gpu.memory()  # which lets go of what was dropped
    backend = gpu._engine.backend
    return gpu._engine.perform(backend.batch, count_objects, backend.context.function)


def count_objects(function):
    """The same for the current context. `function(name, result, *parameters)` loads a GL function."""

    def names(kind, next_name):
        exists = function(f"glIs{kind}", c_ubyte, c_uint)
        return [name for name in range(1, next_name + BEYOND_NEXT_NAME) if exists(name)]

    found = {}
    for kind in ("Texture", "Framebuffer", "Buffer", "VertexArray"):
        name = c_uint()
        function(f"glGen{kind}s", None, c_int, c_void_p)(1, byref(name))
        function(f"glDelete{kind}s", None, c_int, c_void_p)(1, byref(name))
        found[kind] = names(kind, name.value)
    program = function("glCreateProgram", c_uint)()
    function("glDeleteProgram", None, c_uint)(program)
    found |= {kind: names(kind, program) for kind in ("Program", "Shader")}
    counts = Counter({kind: len(live) for kind, live in found.items()})

    bind = function("glBindTexture", None, c_uint, c_uint)
    describe = function("glGetTexLevelParameteriv", None, c_uint, c_int, c_uint, c_void_p)
    bound, width, height, bits = c_int(), c_int(), c_int(), c_int()
    function("glGetIntegerv", None, c_uint, c_void_p)(BOUND_2D, byref(bound))
    for texture in found["Texture"]:
        bind(TEXTURE_2D, texture)
        describe(TEXTURE_2D, 0, WIDTH, byref(width))
        describe(TEXTURE_2D, 0, HEIGHT, byref(height))
        describe(TEXTURE_2D, 0, RED_SIZE, byref(bits))
        counts["bytes"] += 4 * bits.value // 8 * width.value * height.value
    bind(TEXTURE_2D, bound.value)
    return counts


def assert_driver_agrees(gpu):
    """The driver has exactly the texture memory that `memory()` accounts for."""
    if gpu.mode == "gpu":
        memory, objects = gpu.memory(), gl_objects(gpu)
        scratch = 16  # the one texel that the back end keeps bound
        assert objects["bytes"] == memory.bytes_in_use + memory.bytes_pooled + scratch
