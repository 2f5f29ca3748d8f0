"""What a kernel that writes leaves in the process, below OpenGL 4.3."""

import pytest


def test_trim_gives_back_the_textures_that_a_geometry_shader_read(gl_gpu, linux, python):
    if "llvmpipe" not in gl_gpu.info.renderer:
        pytest.skip("it needs textures in the process's memory")
    script = """
        def add_up(values, total):
            total[0] += values[thread.x]

        gpu, total = gpukern.GPU("gpu", stage="fragment"), np.zeros(1, np.float32)
        fill = gpu.kernel(lambda value: value, shape=2**25, pipeline=True)
        kernel = gpu.kernel(add_up, shape=3)
        assert "EmitVertex" in kernel.glsl(np.ones(3, np.float32), total)
        before = resident()
        with gpukern.scope():
            kernel(fill(1.0), total)  # 128 MiB
            print(resident() - before)
        del fill
        gpu.trim()
        print(resident() - before, int(total[0]))
    """
    done = python(script, MESA_GL_VERSION_OVERRIDE="4.1", MESA_GLSL_VERSION_OVERRIDE="410")
    held, left, total = map(int, done.stdout.split())
    assert held >= 128 * 2**20 and left < 48 * 2**20 and total == 3
