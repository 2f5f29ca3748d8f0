"""Living with a host program's OpenGL: beside its context, and inside it.

The host is on EGL, or with GPUKERN_TEST_HOST=glx on GLX; the last tests set that up under Xvfb.
"""

import ctypes
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_double, c_float, c_int, c_ubyte, c_uint, c_void_p

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import ArgumentError, BackendError, KernelIndexError, thread
from tests.gl_objects import count_objects
from tests.injection import at_every_point, interrupt

PATIENCE = 60
ON_EGL = sys.platform == "linux" and os.environ.get("GPUKERN_TEST_HOST") != "glx"

# Numbers from the OpenGL registry, written out apart from gpukern's own lists.
SWITCHES = {
    "BLEND": 0x0BE2, "CULL_FACE": 0x0B44, "DEPTH_TEST": 0x0B71, "STENCIL_TEST": 0x0B90,
    "SCISSOR_TEST": 0x0C11, "RASTERIZER_DISCARD": 0x8C89, "COLOR_LOGIC_OP": 0x0BF2, "CLIP_DISTANCE0": 0x3000,
    "POLYGON_SMOOTH": 0x0B41, "POLYGON_OFFSET_FILL": 0x8037, "DEPTH_CLAMP": 0x864F,
    "FRAMEBUFFER_SRGB": 0x8DB9, "SAMPLE_ALPHA_TO_COVERAGE": 0x809E, "PRIMITIVE_RESTART": 0x8F9D,
    "PROGRAM_POINT_SIZE": 0x8642,
}  # fmt: skip
PIXEL_STORE = {
    "UNPACK_SWAP_BYTES": 0x0CF0, "UNPACK_ROW_LENGTH": 0x0CF2, "UNPACK_SKIP_ROWS": 0x0CF3,
    "UNPACK_SKIP_PIXELS": 0x0CF4, "UNPACK_ALIGNMENT": 0x0CF5, "PACK_SWAP_BYTES": 0x0D00,
    "PACK_ROW_LENGTH": 0x0D02, "PACK_SKIP_ROWS": 0x0D03, "PACK_SKIP_PIXELS": 0x0D04, "PACK_ALIGNMENT": 0x0D05,
}  # fmt: skip
STATE = SWITCHES | PIXEL_STORE | {
    "VIEWPORT": 0x0BA2, "SCISSOR_BOX": 0x0C10, "COLOR_WRITEMASK": 0x0C23, "DEPTH_WRITEMASK": 0x0B72,
    "POLYGON_MODE": 0x0B40, "POINT_SIZE": 0x0B11, "CULL_FACE_MODE": 0x0B45, "FRONT_FACE": 0x0B46,
    "LOGIC_OP_MODE": 0x0BF0, "COLOR_CLEAR_VALUE": 0x0C22, "BLEND_SRC_RGB": 0x80C9, "BLEND_DST_RGB": 0x80C8,
    "BLEND_SRC_ALPHA": 0x80CB, "BLEND_DST_ALPHA": 0x80CA, "BLEND_EQUATION_RGB": 0x8009,
    "BLEND_EQUATION_ALPHA": 0x883D, "CURRENT_PROGRAM": 0x8B8D, "VERTEX_ARRAY_BINDING": 0x85B5,
    "ARRAY_BUFFER_BINDING": 0x8894, "PIXEL_PACK_BUFFER_BINDING": 0x88ED,
    "PIXEL_UNPACK_BUFFER_BINDING": 0x88EF,
    "DRAW_FRAMEBUFFER_BINDING": 0x8CA6, "READ_FRAMEBUFFER_BINDING": 0x8CAA, "RENDERBUFFER_BINDING": 0x8CA7,
    "DRAW_BUFFER0": 0x8825, "READ_BUFFER": 0x0C02, "ACTIVE_TEXTURE": 0x84E0, "UNIFORM_BUFFER_BINDING": 0x8A28,
}  # fmt: skip
TEXTURE0, TEXTURE_BINDING_2D, SAMPLER_BINDING = 0x84C0, 0x8069, 0x8919
STORAGE_BINDING, STORAGE_START, STORAGE_SIZE, IMAGE_NAME, IMAGE_FORMAT = (
    0x90D3,
    0x90D4,
    0x90D5,
    0x8F3A,
    0x906E,
)

VERTEX = """#version 330
void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }
"""
FRAGMENT = """#version 330
uniform sampler2D source;
out vec4 result;
void main() { result = 2 * texelFetch(source, ivec2(gl_FragCoord.xy), 0); }
"""


class Host:
    """A program that doubles a texture, and relies on its bindings staying as it left them."""

    def __init__(self):
        import moderngl

        self.gl = gl = moderngl.create_context(standalone=True, **({"backend": "egl"} if ON_EGL else {}))
        self.values = np.arange(16, dtype=np.float32).reshape(2, 2, 4)
        self.source, self.target = (
            gl.texture((2, 2), 4, self.values, dtype="f4"),
            gl.texture((2, 2), 4, dtype="f4"),
        )
        self.framebuffer = gl.framebuffer([self.target])
        self.triangle = gl.vertex_array(gl.program(VERTEX, FRAGMENT), [])
        self.framebuffer.use()
        self.source.use(0)

    def function(self, name, result, *parameters):
        address = self.gl.mglo._context.load_opengl_function(name)
        return getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(result, *parameters)(address)

    def call(self, name, *numbers):
        self.function(name, None, *(c_float if type(n) is float else c_int for n in numbers))(*numbers)

    def assert_works(self):
        self.values += 1
        self.source.write(self.values)
        self.triangle.render(vertices=3)
        assert_array_equal(np.frombuffer(self.target.read(), np.float32), 2 * self.values.ravel())
        assert self.gl.error == "GL_NO_ERROR"

    def become_hostile(self):
        gl, call = self.gl, self.call
        self.triangle.render(vertices=3)
        buffer, other = gl.buffer(reserve=4096), gl.framebuffer([gl.texture((1, 1), 4)])
        sampler, textures = (
            gl.sampler(filter=(gl.LINEAR, gl.LINEAR)),
            [gl.texture((1, 1), 4) for _ in range(9)],
        )
        for unit, texture in zip([*range(8), gl.default_texture_unit], textures, strict=True):
            texture.use(unit)
            sampler.use(unit)
        if gl.version_code >= 430:
            buffer.bind_to_storage_buffer(0, offset=256, size=512)
            buffer.bind_to_storage_buffer(1, offset=512, size=256)
            for unit in range(3):
                textures[unit].bind_to_image(unit)
        for target in (0x8892, 0x88EB, 0x88EC, 0x8A11):  # array, pixel pack, pixel unpack, uniform
            call("glBindBuffer", target, buffer.glo)
        for switch in SWITCHES.values():
            call("glEnable", switch)
        for name, number in PIXEL_STORE.items():
            call("glPixelStorei", number, 8)
            assert name.endswith("BYTES") or self.get(number)[0] == 8
        call("glDisablei", SWITCHES["BLEND"], 1)
        call("glBindFramebuffer", 0x8CA8, other.glo)  # for reading only
        call("glBlendFuncSeparate", 0, 1, 0x0302, 0x0303)
        call("glBlendEquationSeparate", 0x800A, 0x8008)
        call("glCullFace", 0x0408)  # both faces
        call("glLogicOp", 0x1500)  # clear
        call("glPolygonMode", 0x0408, 0x1B01)  # lines
        call("glViewport", 1, 1, 1, 1)
        call("glScissor", 1, 0, 0, 0)
        call("glColorMask", 0, 1, 0, 0)
        call("glColorMaski", 1, 0, 0, 1, 0)
        call("glDepthMask", 0)
        call("glPointSize", 3.0)
        call("glActiveTexture", TEXTURE0 + 3)
        assert gl.error == "GL_NO_ERROR"

    def get(self, name, *index):
        values = (c_int * 4)() if index else (c_double * 4)()
        getter = "glGetIntegeri_v" if index else "glGetDoublev"
        self.function(getter, None, *[c_uint] * (1 + len(index)), c_void_p)(name, *index, values)
        return list(values)

    def state(self):
        state = {name: self.get(number) for name, number in STATE.items()}
        for unit in [*range(8), self.gl.default_texture_unit]:
            self.call("glActiveTexture", TEXTURE0 + unit)
            state[f"unit {unit}"] = self.get(TEXTURE_BINDING_2D), self.get(SAMPLER_BINDING)
        self.call("glActiveTexture", int(state["ACTIVE_TEXTURE"][0]))
        for n in range(4):
            blends = self.function("glIsEnabledi", c_ubyte, c_uint, c_uint)(SWITCHES["BLEND"], n)
            state[f"target {n}"] = blends, self.get(STATE["COLOR_WRITEMASK"], n)
            if self.gl.version_code >= 430:
                names = STORAGE_BINDING, STORAGE_START, STORAGE_SIZE, IMAGE_NAME, IMAGE_FORMAT
                state[f"storage {n}"] = self.get(STORAGE_BINDING), [self.get(name, n) for name in names]
        return state | {"moderngl": (self.gl.fbo, self.gl.mglo.fbo), "error": self.gl.error}


@pytest.fixture
def host(gl_gpu):
    host = Host()
    yield host
    host.gl.release()


@pytest.fixture(params=["fragment", "compute"])
def guest(request, host):
    if request.param == "compute" and host.gl.version_code < 430:
        pytest.skip("compute shaders need OpenGL 4.3")
    return lambda **settings: gpukern.GPU(context=host.gl, stage=request.param, **settings)


def increment(v):
    return v[thread.x] + 1


def test_a_context_made_and_used_between_calls_harms_nobody(gl_gpu):
    import moderngl

    k = gl_gpu.kernel(increment, pipeline=True)
    t = k(np.zeros(16))
    host = Host()
    for _ in range(3):
        host.assert_works()
        t = k(t)
        t.to_array()
    with gpukern.GPU("gpu", pool_limit=0) as another:
        host.assert_works()
        assert list(another.kernel(increment)([1])) == [2]
    host.assert_works()
    assert moderngl.get_context() is host.gl
    host.gl.release()
    assert list(k(t)) == [5] * 16


def test_an_interrupt_anywhere_gives_the_thread_back_to_the_host(gl_gpu, host):
    t = gl_gpu.upload([1.0])
    for _ in at_every_point(t.to_array, interrupt):
        host.assert_works()
    assert list(t) == [1]


def everything(gpu):
    """Each kind of work that touches GL, checked, with a pause after each."""
    values = np.arange(35, dtype=np.float32).reshape(5, 7)
    t = gpu.upload(values)
    yield
    assert_array_equal(t, values)
    yield

    def many(a, b, c, d, e):
        i = thread.index
        return {"sum": a[i] + b[i] + c[i] + d[i] + e[i], "first": a[i], "last": e[i]}

    results = gpu.kernel(many, pipeline=True)(t, t, t, t, 2 * values)
    yield
    assert_array_equal([results[key] for key in ("sum", "first", "last")], [6 * values, values, 2 * values])
    with pytest.raises(KernelIndexError):
        gpu.kernel(lambda a: a[a[thread.x]])([0, 5])
    yield
    for dtype in ("uint8", "complex64"):  # in several bands, of one plane and of two
        pixels = (np.arange(301 * 303 * 3) % 251).astype(dtype).reshape(301, 303, 3)
        flip = gpu.kernel(lambda a: a[-1 - thread.z][thread.y][thread.x], dtype=dtype)
        assert_array_equal(flip(pixels), pixels[::-1], strict=True)
        yield
    assert_array_equal(gpukern.bincount(gpu.upload([1, 3, 3, 0])), [1, 1, 0, 2])
    assert t.sum() == values.sum()
    assert gpu.kernel(lambda: 7, shape=(512, 512))().min() == 7  # long enough to be watched
    yield
    t.clear()
    assert_array_equal(t, 0 * values)
    gpukern.dispose([t, results])
    gpu.upload(np.zeros(2**23, np.float32)).delete()  # enough for the driver to be made to let go
    assert gpu.trim() == 0 and gpu.info.mode == "gpu"
    gpu.finish()
    yield
    gpu.reset()
    assert list(gpu.kernel(increment)([1])) == [2]
    yield
    gpu.destroy()
    yield


def test_a_hosts_hostile_state_changes_no_result_and_is_left_as_found(host, guest):
    host.become_hostile()
    state = host.state()
    gpu = guest()
    assert host.state() == state
    for _ in everything(gpu):
        assert host.state() == state


def test_a_host_goes_on_drawing_and_gets_back_every_object(host, guest):
    host.assert_works()
    objects = count_objects(host.function)
    for _ in everything(guest()):
        host.assert_works()
    assert count_objects(host.function) == objects


def test_units_first_used_by_a_fused_draw_are_restored_too(host, guest):
    host.become_hostile()
    state = host.state()
    with guest() as gpu:
        add = gpu.kernel(lambda a, b: a[thread.x] + b[thread.x])
        total = gpukern.combine(lambda a, b, c, d: list(add(add(a, b), add(c, d))))
        assert total(*(gpu.upload([n]) for n in (1.0, 2.0, 3.0, 4.0))) == [10]
        assert host.state() == state


def test_the_compute_shader_of_a_wide_result_leaves_a_host_as_found(host):
    host.become_hostile()
    objects = count_objects(host.function)
    state, a = host.state(), np.arange(50_000)
    with gpukern.GPU(context=host.gl) as gpu:
        result = gpu.kernel(lambda a: [a[thread.x] + k for k in range(9)])(a)
        assert_array_equal(result, a[:, None] + np.arange(9))
        assert host.state() == state
    assert host.state() == state
    assert count_objects(host.function) == objects


def test_a_hosts_pending_error_or_released_framebuffer_is_not_a_lost_context(host, guest):
    host.framebuffer.release()
    with guest() as gpu:
        host.call("glEnable", 0)
        assert list(gpu.kernel(increment)([1])) == [2]


def test_an_interrupt_anywhere_leaves_a_hosts_state_as_found(host):
    host.become_hostile()
    state = host.state()
    with gpukern.GPU(context=host.gl) as gpu:
        k, t = gpu.kernel(increment, pipeline=True), gpu.upload([1.0])
        k(t)
        for _ in at_every_point(lambda: k(t), interrupt, stride=11):
            assert host.state() == state
        assert list(k(t)) == [2]


def test_a_gpu_in_a_hosts_context_raises_on_any_other_thread(host):
    with gpukern.GPU(context=host.gl, pool_limit=0) as gpu, ThreadPoolExecutor(1) as elsewhere:
        k = gpu.kernel(increment, pipeline=True)
        t, spare = k([1.0]), gpu.upload([0.0])
        for use in (lambda: k([5.0]), t.to_array, t.clear, gpu.finish, gpu.trim, gpu.reset, gpu.destroy):
            with pytest.raises(BackendError, match="not current on this thread"):
                elsewhere.submit(use).result(PATIENCE)
        assert "GL_RENDERER" in host.gl.info  # which moderngl now has cached
        with pytest.raises(BackendError, match="must be current on this thread"):
            elsewhere.submit(gpukern.GPU, context=host.gl).result(PATIENCE)
        elsewhere.submit(spare.delete).result(PATIENCE)
        assert (list(t), gpu.memory().bytes_in_use) == ([2], 16)


def test_a_gpu_raises_while_another_context_is_current_or_after_its_own_has_gone(host):
    gpu = gpukern.GPU(context=host.gl)
    t = gpu.upload([1.0])
    second = Host()
    with pytest.raises(BackendError, match="not current"):
        t.to_array()
    host.gl.release()
    with pytest.raises(BackendError, match="has released"):
        t.to_array()
    second.gl.__enter__()
    gpu.destroy()
    second.assert_works()
    second.gl.release()


def test_a_forgotten_gpu_gives_its_objects_back_when_the_next_starts(host):
    host.assert_works()
    objects = count_objects(host.function)
    assert list(gpukern.GPU(context=host.gl).kernel(increment, pipeline=True)([1])) == [2]
    gc.collect()
    gpukern.GPU("cpu")
    assert count_objects(host.function) == objects


def test_a_context_that_cannot_be_used_is_refused_with_the_reason(host):
    with ThreadPoolExecutor(1) as elsewhere, pytest.raises(BackendError, match="this thread, and none is"):
        elsewhere.submit(gpukern.GPU, context=host.gl).result(PATIENCE)
    second = Host()
    if ON_EGL:
        with pytest.raises(BackendError, match="this thread, and another one is"):
            gpukern.GPU(context=host.gl)
    second.assert_works()
    second.gl.release()
    with pytest.raises(BackendError, match="has been released"):
        gpukern.GPU(context=second.gl)


def test_a_hosts_occlusion_query_is_left_running(host):
    with gpukern.GPU(context=host.gl, stage="fragment") as gpu:
        query = host.gl.query(samples=True)
        with query:
            assert gpu.kernel(lambda: 7, shape=(512, 512))().min() == 7
            host.assert_works()
        assert query.samples >= 4 and host.gl.error == "GL_NO_ERROR"


def test_a_context_is_a_moderngl_context(gl_gpu):
    with pytest.raises(ArgumentError, match="moderngl.Context, not str"):
        gpukern.GPU(context="egl")


@pytest.mark.slow
def test_all_of_that_holds_for_a_host_on_glx(gl_gpu, linux, display, python):
    arguments = [__file__, "-q", "-m", "not slow", "-p", "no:cacheprovider"]
    python(f"import pytest; sys.exit(pytest.main({arguments}))", DISPLAY=display, GPUKERN_TEST_HOST="glx")


@pytest.mark.slow
def test_gpukerns_own_context_can_be_on_glx_beside_a_host_on_egl(gl_gpu, linux, display, python):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        from gpukern.backends.gl.devices import list_devices
        from tests.injection import at_every_point, interrupt
        from tests.backends.gl.test_other_contexts import Host

        host, devices = Host(), list_devices()
        assert devices[-1].startswith("GLX"), devices
        with gpukern.GPU("gpu", device=len(devices) - 1) as gpu, ThreadPoolExecutor(1) as elsewhere:
            k = gpu.kernel(increment, pipeline=True)
            t = k([0.0])
            host.assert_works()
            for _ in at_every_point(t.to_array, interrupt):
                host.assert_works()
            assert list(t) == [1] and elsewhere.submit(lambda: list(k(t))).result() == [2]
        host.assert_works()
    """
    python(script, DISPLAY=display)
