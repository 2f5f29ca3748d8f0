"""What a kernel that writes takes of OpenGL 4.3, and the rules that llvmpipe is too lenient to show."""

from dataclasses import replace

import numpy as np
import pytest

import gpukern
from gpukern import BackendError, OutOfMemoryError, thread
from gpukern.backends.gl import enums
from gpukern.backends.gl.context import Context
from gpukern.backends.gl.session import Session
from gpukern.backends.gl.shaders import Program


@pytest.fixture(autouse=True)
def has_atomics(gl_gpu):
    if gl_gpu._engine.backend.dialect.version < 430:
        pytest.skip("atomic operations need OpenGL 4.3")


def spread(cells, step):
    cells[thread.x * step] += 0.5


def test_the_ledger_is_counted_reused_and_freed():
    with gpukern.GPU("gpu") as gpu:
        kernel, cells = gpu.kernel(spread, shape=4096), np.zeros(4096, np.float32)
        kernel(cells, 1)
        first = gpu.memory()
        for _ in range(5):
            kernel(cells, 1)
        assert (cells == 3).all() and first.peak_bytes == 5 * cells.nbytes
        assert (gpu.memory().allocations, gpu.memory().bytes_in_use) == (first.allocations, 0)
        gpu.trim()
        assert gpu._engine.backend.session.memory.buffers == {gpu._engine.backend.session.memory.scratch}


def test_a_ledger_past_the_memory_limit_changes_nothing():
    cells = np.ones(4096, np.float32)
    with gpukern.GPU("gpu", memory_limit=2 * cells.nbytes) as gpu:
        with pytest.raises(OutOfMemoryError, match="memory_limit"):
            gpu.kernel(spread, shape=4096)(cells, 1)
        assert (cells == 1).all() and gpu.memory().bytes_in_use == 0


def test_a_few_writes_to_a_large_array_borrow_little():
    cells = np.zeros(2**20, np.float32)
    with gpukern.GPU("gpu") as gpu:
        gpu.kernel(spread, shape=100)(cells, 4096)
        assert gpu.memory().peak_bytes < 1.05 * cells.nbytes
    assert np.flatnonzero(cells).tolist() == list(range(0, 409600, 4096)) and cells.sum() == 50


@pytest.mark.parametrize("stage", ["fragment", "compute"])
def test_barriers_lie_between_clearing_surveying_entering_and_settling(stage, monkeypatch):
    import moderngl

    events = []

    def record(owner, name, event):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: (events.append(event), real(*args)))

    with gpukern.GPU("gpu", stage=stage) as gpu:
        record(Program, "cover", "draw")
        record(Session, "dispatch", "dispatch")
        record(moderngl.Context, "memory_barrier", "barrier")
        gpu.kernel(spread, shape=3)(np.zeros(3, np.float32), 1)
    assert events[:8] == ["draw", *["barrier", "dispatch"] * 3, "barrier"]


def test_with_too_few_images_the_writes_are_listed(monkeypatch):
    def swap(a, b):
        a[thread.x], b[thread.x] = b[thread.x], a[thread.x]

    real, limit = Context.integer, enums.MAX_COMPUTE_IMAGE_UNIFORMS
    monkeypatch.setattr(Context, "integer", lambda self, name: 2 if name == limit else real(self, name))
    a, b = np.arange(5, dtype=np.int32), np.zeros(5, np.int32)
    with gpukern.GPU("gpu") as gpu:
        gpu.kernel(swap)(a, b)
        assert "imageLoad" not in gpu.kernel(swap).glsl(a, b)
    assert not a.any() and b.tolist() == [0, 1, 2, 3, 4]


def test_with_too_large_a_ledger_the_writes_are_listed():
    cells = np.ones(4096, np.float32)
    with gpukern.GPU("gpu") as gpu:
        backend = gpu._engine.backend
        backend.limits = replace(backend.limits, texels=2048)
        kernel = gpu.kernel(spread, shape=4096)
        kernel(cells, 1)
        assert "lists the writes" in kernel.explain(cells, 1) and (cells == 1.5).all()


def test_more_elements_than_a_shader_can_number_are_refused(gl_gpu):
    def count(total):
        total[0] += thread.x - thread.y

    with pytest.raises(BackendError, match="536,870,912 elements"):
        gl_gpu.kernel(count, shape=(2**29, 1))(np.zeros(1, np.int32))
