"""The GPUs that tests run on.

GPUKERN_TEST_MODES narrows the modes ("gpu,cpu,dev"), and GPUKERN_STAGE picks the kind of shader, or that of
cpu mode. With "gpu" among the modes, a missing driver is a failure, never a skip.
"""

import gc
import os

import pytest

import gpukern

MODES = os.environ.get("GPUKERN_TEST_MODES", "gpu,cpu,dev").split(",")
STAGE = os.environ.get("GPUKERN_STAGE", "auto")
_GPU_FIXTURES = ("gpu", "compiled_gpu", "gl_gpu", "new_gpu")


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would go through all the tests, and many tests ask for some


def stage_for(mode):
    return "auto" if mode == "gpu" and STAGE in ("llvm", "numpy") else STAGE


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Machine code is cached for this run alone, also by the processes that tests start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUKERN_CACHE_DIR", str(tmp_path_factory.mktemp("machine-code")))
        yield


@pytest.fixture(scope="session")
def _shared():
    """One GPU per mode for the whole run: a context is slow to make."""
    gpus = {}

    def get(mode):
        if mode not in gpus:
            gpus[mode] = gpukern.GPU(mode, stage=stage_for(mode))
        return gpus[mode]

    yield get
    for gpu in gpus.values():
        gpu.destroy()


@pytest.fixture(params=MODES)
def gpu(request, _shared):
    return _shared(request.param)


@pytest.fixture(params=[mode for mode in MODES if mode != "dev"])
def compiled_gpu(request, _shared):
    """The modes whose arithmetic is 32-bit."""
    return _shared(request.param)


@pytest.fixture(params=[mode for mode in MODES if mode == "gpu"])
def gl_gpu(request, _shared):
    return _shared(request.param)


@pytest.fixture
def doubles(request, _shared):
    """Skips a test that runs on OpenGL, if the driver has no doubles."""
    chosen = getattr(request.node, "callspec", None)
    modes = [chosen.params[name] for name in _GPU_FIXTURES if name in chosen.params] if chosen else []
    if "gpu" in (modes or MODES) and not _shared("gpu")._engine.backend.has_doubles:
        pytest.skip("this driver has no doubles")


@pytest.fixture(params=MODES)
def new_gpu(request):
    """Makes GPUs that are the test's own, for counts that start from nothing: `new_gpu(pool_limit=0)`."""
    made = []

    def make(**settings):
        made.append(gpukern.GPU(request.param, **{"stage": stage_for(request.param), **settings}))
        return made[-1]

    make.mode = request.param
    yield make
    for gpu in made:
        gpu.destroy()


@pytest.fixture
def worker(new_gpu, monkeypatch):
    """A new default GPU, which is where unpickled kernels and textures arrive."""
    gpu = new_gpu()
    monkeypatch.setattr(gpukern.api.default, "_default", gpu)
    return gpu
