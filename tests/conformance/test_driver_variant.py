"""CI names a driver in GPUKERN_TEST_VARIANT. If its settings had no effect, the usual one would pass."""

import os
import re
from dataclasses import astuple

import numpy as np
import pytest

import gpukern
from gpukern import thread

NEWER_THAN_41 = ["shader_storage_buffer_object", "shader_image_load_store", "shading_language_420pack"]
NEWER_THAN_33 = [*NEWER_THAN_41, "gpu_shader5", "gpu_shader_fp64"]


def shader_of(gpu):
    double = gpu.kernel(lambda a: 2 * a[thread.x])
    assert double(np.float32([1, 2])).tolist() == [2, 4]
    return double.glsl(np.float32([1, 2]))


def accepted(gpu, extensions):
    """Those of the extensions that the driver lists, or that its compiler lets a shader require."""
    import moderngl

    from gpukern.backends.gl.shaders import VERTEX

    backend = gpu._engine.backend

    def compiles(header):
        try:
            backend.context.gl.program(VERTEX, f"#version 330\n{header}\nvoid main() {{}}").release()
        except moderngl.Error:
            return False
        return True

    def has(name):
        return name in backend.context.gl.extensions or compiles(f"#extension {name} : require")

    assert backend.batch(has, "GL_ARB_explicit_attrib_location")
    return [name for name in ["compute_shader", *extensions] if backend.batch(has, f"GL_ARB_{name}")]


def gl41(gpu):
    assert gpu.info.version.startswith("4.1 ")
    assert shader_of(gpu).startswith("#version 400\n")
    assert accepted(gpu, NEWER_THAN_41) == []


def softpipe(gpu):
    assert "softpipe" in gpu.info.renderer
    assert gpu.info.version.startswith("3.3 ")
    assert shader_of(gpu).startswith("#version 330\n")
    assert accepted(gpu, NEWER_THAN_33) == []


def fp64(gpu):
    assert shader_of(gpu).startswith("#version 330\n")
    assert accepted(gpu, NEWER_THAN_33) == ["gpu_shader_fp64"]
    assert gpu._engine.backend.has_doubles


def mesa(gpu):
    assert "llvmpipe" in gpu.info.renderer
    assert int(re.search(r"Mesa (\d+)", gpu.info.version)[1]) >= 25


def fragment(gpu):
    assert gpu.info.stage == "fragment"
    assert "inline" not in gpu.kernel(lambda a: a[thread.x]).explain([1.0])


def compute(gpu):
    assert gpu.info.stage == "compute"
    assert "local_size_x" in shader_of(gpu)


def unoptimised(gpu):
    assert gpu.mode == "gpu"
    assert not any(astuple(gpu._engine.backend.optimisations))


def nogl(gpu):
    assert gpu.info.stage == "llvm"
    assert not gpukern.is_gpu_supported()


def avx2(gpu):
    assert "AVX2" in gpu.info.renderer and gpu.info.limits["lanes"] == 8


def sse2(gpu):
    assert "SSE2" in gpu.info.renderer and gpu.info.limits["lanes"] == 4


def wine(gpu):
    assert gpu._engine.backend.context.system.name == "WGL"


CHECKS = {
    check.__name__: check
    for check in (gl41, softpipe, fp64, mesa, fragment, compute, unoptimised, nogl, avx2, sse2, wine)
}


@pytest.mark.skipif("GPUKERN_TEST_VARIANT" not in os.environ, reason="no driver variant is named")
def test_the_named_driver_is_the_one_in_use(gpu):
    CHECKS[os.environ["GPUKERN_TEST_VARIANT"]](gpu)
