"""What gpukern does only on hardware drivers, tried on whatever driver is here."""

import moderngl
import pytest

import gpukern
from gpukern.backends.gl import context, probes


@pytest.mark.parametrize(("margin", "stage"), [(0.0, "compute"), (float("inf"), "fragment")])
def test_on_hardware_the_stage_follows_the_probe(gl_gpu, monkeypatch, margin, stage):
    monkeypatch.setattr(context, "_SOFTWARE", ())
    monkeypatch.setattr(probes, "_CLEARLY", margin)
    with gpukern.GPU("gpu") as gpu:
        assert gpu.info.stage == (stage if gpu._engine.backend.dialect.version >= 430 else "fragment")
        assert gpu.kernel("lambda a: a[thread.x] * 2")([1, 2, 3, 4, 5]).tolist() == [2, 4, 6, 8, 10]


@pytest.mark.parametrize(("best", "asked"), [(460, [430]), (410, [430, 400]), (330, [430, 400, 330])])
def test_the_newest_useful_version_is_asked_for_first(gl_gpu, monkeypatch, best, asked):
    """NVIDIA's driver gives no more than it is asked for."""
    requests, create = [], moderngl.create_context

    def limited(version, **settings):
        requests.append(version)
        if version > best:
            raise Exception("eglCreateContext failed (0x3009)")
        return create(330, **settings)

    monkeypatch.setattr(moderngl, "create_context", limited)
    gpukern.GPU("gpu", device=0, stage="fragment").destroy()
    assert requests == asked
